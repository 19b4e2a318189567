//! Reading a `target datalayout` string. The messages are LLVM's.

use super::{Aligns, DataLayout, PointerSpec};
use crate::{Align, Context};

type Result<T> = std::result::Result<T, String>;

fn malformed<T>(form: &str) -> Result<T> {
    Err(format!("malformed specification, must be of the form \"{form}\""))
}

fn number(text: &str, bits: u32) -> Option<u32> {
    text.parse().ok().filter(|&value: &u32| value >> bits == 0 && !text.starts_with('+'))
}

fn address_space(text: &str) -> Result<u32> {
    if text.is_empty() {
        return Err("address space component cannot be empty".into());
    }
    number(text, 24).ok_or("address space must be a 24-bit integer".into())
}

fn size(text: &str, what: &str) -> Result<u32> {
    if text.is_empty() {
        return Err(format!("{what} component cannot be empty"));
    }
    let bits = number(text, 24).filter(|&bits| bits != 0);
    bits.ok_or_else(|| format!("{what} must be a non-zero 24-bit integer"))
}

fn alignment(text: &str, what: &str) -> Result<Align> {
    let problem = match number(text, 16) {
        _ if text.is_empty() => "component cannot be empty",
        None => "must be a 16-bit integer",
        Some(0) => "must be non-zero",
        Some(bits) => match Align::new((bits / 8).into()).filter(|_| bits % 8 == 0) {
            Some(align) => return Ok(align),
            None => "must be a power of two times the byte width",
        },
    };
    Err(format!("{what} alignment {problem}"))
}

fn with_preferred(abi: Align, preferred: Option<&&str>) -> Result<Aligns> {
    let preferred = preferred.map_or(Ok(abi), |text| alignment(text, "preferred"))?;
    if preferred < abi {
        return Err("preferred alignment cannot be less than the ABI alignment".into());
    }
    Ok(Aligns { abi, preferred })
}

impl DataLayout {
    pub fn parse(cx: &'static Context, text: &str) -> Result<DataLayout> {
        let mut layout = DataLayout::new(cx);
        if !text.is_empty() {
            text.split('-').try_for_each(|spec| layout.apply(spec))?;
        }
        layout.text = text.to_owned();
        Ok(layout)
    }

    fn apply(&mut self, spec: &str) -> Result<()> {
        if let Some(spaces) = spec.strip_prefix("ni") {
            return self.apply_non_integral(spaces);
        }
        let mut chars = spec.chars();
        let letter = chars.next().ok_or("empty specification is not allowed")?;
        let rest = chars.as_str();
        let parts: Vec<&str> = rest.split(':').collect();
        match letter {
            'i' | 'f' | 'v' => self.apply_primitive(letter, &parts)?,
            'a' => self.apply_aggregate(&parts)?,
            'p' => self.apply_pointer(&parts)?,
            's' => {}
            'e' | 'E' if rest.is_empty() => self.big_endian = letter == 'E',
            'e' | 'E' => return Err("malformed specification, must be just 'e' or 'E'".into()),
            'n' => {
                for part in parts {
                    self.native_ints.push(size(part, "size")?);
                }
            }
            'S' if rest.is_empty() => return malformed("S<size>"),
            'S' => self.stack_align = Some(alignment(rest, "stack natural")?),
            'F' => {
                let adds = match chars.next() {
                    None => return malformed("F<type><abi>"),
                    Some(kind @ ('i' | 'n')) => kind == 'n',
                    Some(kind) => {
                        return Err(format!("unknown function pointer alignment type '{kind}'"));
                    }
                };
                self.function_pointer_align = Some((alignment(chars.as_str(), "ABI")?, adds));
            }
            'P' | 'A' | 'G' if rest.is_empty() => {
                return malformed(&format!("{letter}<address space>"));
            }
            'P' => self.program_address_space = address_space(rest)?,
            'A' => self.alloca_address_space = address_space(rest)?,
            'G' => self.globals_address_space = address_space(rest)?,
            'm' => match rest.strip_prefix(':') {
                None | Some("") => return malformed("m:<mangling>"),
                Some(mode @ ("e" | "l" | "o" | "m" | "w" | "x" | "a")) => {
                    self.mangling = mode.chars().next()
                }
                Some(_) => return Err("unknown mangling mode".into()),
            },
            _ => return Err(format!("unknown specifier '{letter}'")),
        }
        Ok(())
    }

    fn apply_non_integral(&mut self, spaces: &str) -> Result<()> {
        let Some(spaces) = spaces.strip_prefix(':') else {
            return malformed("ni:<address space>[:<address space>]...");
        };
        for space in spaces.split(':') {
            match address_space(space)? {
                0 => return Err("address space 0 cannot be non-integral".into()),
                space => self.non_integral.push(space),
            }
        }
        Ok(())
    }

    fn apply_primitive(&mut self, letter: char, parts: &[&str]) -> Result<()> {
        if !(2..=3).contains(&parts.len()) {
            return malformed(&format!("{letter}<size>:<abi>[:<pref>]"));
        }
        let (bits, abi) = (size(parts[0], "size")?, alignment(parts[1], "ABI")?);
        if letter == 'i' && bits == 8 && abi != Align::ONE {
            return Err("i8 must be 8-bit aligned".into());
        }
        let row = (bits, with_preferred(abi, parts.get(2))?);
        let table = match letter {
            'i' => &mut self.ints,
            'f' => &mut self.floats,
            _ => &mut self.vectors,
        };
        match table.binary_search_by_key(&bits, |row| row.0) {
            Ok(index) => table[index] = row,
            Err(index) => table.insert(index, row),
        }
        Ok(())
    }

    fn apply_aggregate(&mut self, parts: &[&str]) -> Result<()> {
        if !(2..=3).contains(&parts.len()) {
            return malformed("a:<abi>[:<pref>]");
        }
        if !parts[0].is_empty() && number(parts[0], 24) != Some(0) {
            return Err("size must be zero".into());
        }
        let abi =
            if number(parts[1], 16) == Some(0) { Align::ONE } else { alignment(parts[1], "ABI")? };
        self.aggregate = with_preferred(abi, parts.get(2))?;
        Ok(())
    }

    fn apply_pointer(&mut self, parts: &[&str]) -> Result<()> {
        if !(3..=5).contains(&parts.len()) {
            return malformed("p[<n>]:<size>:<abi>[:<pref>[:<idx>]]");
        }
        let address_space = self.apply_pointer_prefix(parts[0])?;
        let bits = size(parts[1], "pointer size")?;
        let aligns = with_preferred(alignment(parts[2], "ABI")?, parts.get(3))?;
        let index_bits = parts.get(4).map_or(Ok(bits), |text| size(text, "index size"))?;
        if index_bits > bits {
            return Err("index size cannot be larger than the pointer size".into());
        }
        let spec = PointerSpec { address_space, bits, index_bits, aligns };
        match self.pointers.iter_mut().find(|old| old.address_space == address_space) {
            Some(old) => *old = spec,
            None => self.pointers.push(spec),
        }
        Ok(())
    }

    /// `[<flags>][<address space>][(<name>)]`
    fn apply_pointer_prefix(&mut self, prefix: &str) -> Result<u32> {
        let rest = prefix.trim_start_matches(|c: char| c.is_ascii_alphabetic());
        let flags = &prefix[..prefix.len() - rest.len()];
        if let Some(flag) = flags.chars().find(|flag| !matches!(flag, 'u' | 'e')) {
            return Err(format!("'{flag}' is not a valid pointer specification flag"));
        }
        let named = rest.strip_suffix(')').and_then(|rest| rest.split_once('('));
        let digits = named.map_or(rest, |(digits, _)| digits);
        let space = if digits.is_empty() { 0 } else { address_space(digits)? };
        if !flags.is_empty() {
            if space == 0 {
                return Err("address space 0 cannot be unstable or have external state".into());
            }
            self.non_integral.push(space);
        }
        match named.map(|(_, name)| name) {
            Some("") => return Err("address space name cannot be empty".into()),
            Some(name @ ("A" | "G" | "P")) => {
                return Err(format!(
                    "cannot use predefined address space names P/G/A in data layout: {name}"
                ));
            }
            Some(name)
                if self.named_address_space(name.as_bytes()).is_some_and(|old| old != space) =>
            {
                return Err(format!("address space name `{name}` already used"));
            }
            Some(name) => self.address_space_names.push((name.to_owned(), space)),
            None => {}
        }
        Ok(space)
    }
}
