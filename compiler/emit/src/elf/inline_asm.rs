//! Inline assembly, as far as it is instructions, labels and `.inst`.

use crate::{Address, Code, Item, Label, Place, SymbolId, Unit};
use litkit_aarch64::{Inst, Op, Operand, Part};
use rustc_hash::FxHashMap;

fn refusal(statement: &str) -> String {
    format!("cannot assemble '{statement}' into an object file: emit assembly, with -filetype=asm")
}

/// Without comments and blank lines.
fn statements(text: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(text);
    let mut parts = text.split("/*");
    let first = parts.next().unwrap_or_default();
    let text: String = [first]
        .into_iter()
        .chain(parts.map(|part| part.split_once("*/").map_or("", |(_, after)| after)))
        .collect();
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let lines = lines.flat_map(|line| line.split("//").next().unwrap_or_default().split(';'));
    lines.map(str::trim).filter(|line| !line.is_empty()).map(String::from).collect()
}

/// The labels at the start of a statement, and the rest.
fn split_labels(mut statement: &str) -> (Vec<&str>, &str) {
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.$".contains(c))
    };
    let mut labels = Vec::new();
    while let Some((label, rest)) = statement.split_once(':').filter(|(label, _)| is_name(label)) {
        labels.push(label);
        statement = rest.trim_start();
    }
    (labels, statement)
}

fn number(text: &str) -> Option<i64> {
    let (digits, radix) =
        text.trim().strip_prefix("0x").map_or((text.trim(), 10), |digits| (digits, 16));
    i64::from_str_radix(digits, radix).ok()
}

/// The names in a module's own assembly, which may only declare symbols.
pub(super) fn declared_globals(text: &[u8]) -> Result<Vec<String>, String> {
    let declared = |statement: String| match statement.split_whitespace().collect::<Vec<_>>()[..] {
        [".globl" | ".global", name] => Ok(name.to_owned()),
        _ => Err(refusal(&statement)),
    };
    statements(text).into_iter().map(declared).collect()
}

struct Assembler<'a> {
    unit: &'a Unit,
    function: SymbolId,
    addresses: &'a mut Vec<Address>,
    /// All labels of the function's assembly, in order. Each is a temporary label.
    labels: Vec<String>,
    first_temporary: u32,
    defined: usize,
}

impl Assembler<'_> {
    fn place(&self, name: &str) -> Option<Place> {
        let (before, after) = self.labels.split_at(self.defined);
        let numbered = |direction| {
            name.strip_suffix(direction).filter(|digits: &&str| digits.parse::<u32>().is_ok())
        };
        let own = match (numbered('b'), numbered('f')) {
            (Some(digits), _) => before.iter().rposition(|label| label == digits),
            (_, Some(digits)) => {
                after.iter().position(|label| label == digits).map(|at| at + self.defined)
            }
            _ => self.labels.iter().position(|label| label == name),
        };
        let block = || {
            name.strip_prefix(&format!(".LBB{}_", self.unit[self.function].number))?.parse().ok()
        };
        let label = own
            .map(|at| Label::Temporary(self.first_temporary + at as u32))
            .or_else(|| block().map(Label::Block));
        let symbol =
            || self.unit.symbols.iter().position(|symbol| *symbol.name == *name.as_bytes());
        label.map(Place::Label).or_else(|| symbol().map(|at| Place::Symbol(SymbolId(at as u32))))
    }

    fn operand(&mut self, text: &str, part: Part) -> Option<Operand> {
        let (name, offset) = text
            .split_once('+')
            .map_or(Some((text, 0)), |(name, offset)| Some((name.trim(), number(offset)?)))?;
        if name == "." {
            return Operand::holds(offset).then(|| offset.into());
        }
        let place = self.place(name)?;
        self.addresses.push(Address { place, offset });
        Some(Operand::address(self.addresses.len() as u32 - 1, part))
    }
}

/// Replaces each [`Item::Asm`]. Returns the words that are given as numbers, by their item.
pub(super) fn assemble(unit: &Unit, code: &mut Code) -> Result<FxHashMap<usize, u32>, String> {
    let mut words = FxHashMap::default();
    let texts = code
        .items
        .iter()
        .filter_map(|item| if let Item::Asm(text) = item { Some(statements(text)) } else { None });
    let texts: Vec<_> = texts.collect();
    if texts.is_empty() {
        return Ok(words);
    }
    let labels = texts
        .iter()
        .flatten()
        .flat_map(|statement| split_labels(statement).0)
        .map(String::from)
        .collect();
    let after =
        |item: &Item| if let Item::Label(Label::Temporary(number)) = item { number + 1 } else { 0 };
    let first_temporary = code.items.iter().map(after).max().unwrap_or(0);
    let mut assembler = Assembler {
        unit,
        function: code.symbol,
        addresses: &mut code.addresses,
        labels,
        first_temporary,
        defined: 0,
    };
    let mut texts = texts.iter();
    for item in std::mem::take(&mut code.items) {
        let Item::Asm(_) = item else {
            code.items.push(item);
            continue;
        };
        for statement in texts.next().into_iter().flatten() {
            let (labels, statement) = split_labels(statement);
            for _ in labels {
                code.items.push(Item::Label(Label::Temporary(
                    first_temporary + assembler.defined as u32,
                )));
                assembler.defined += 1;
            }
            let inst = match statement.split_once(char::is_whitespace) {
                _ if statement.is_empty() => continue,
                Some((".arch" | ".arch_extension" | ".cpu", _)) => continue,
                Some((".inst" | ".word" | ".long", value)) => {
                    number(value).and_then(|word| word.try_into().ok()).map(|word| {
                        words.insert(code.items.len(), word);
                        Inst::plain(Op::Nop, ())
                    })
                }
                _ => litkit_aarch64::parse(statement, &mut |text, part| {
                    assembler.operand(text, part)
                }),
            };
            code.items.push(Item::Inst(inst.ok_or_else(|| refusal(statement))?));
        }
    }
    Ok(words)
}
