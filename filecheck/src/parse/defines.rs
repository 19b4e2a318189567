//! The `-D` definitions. They are written into a text of their own, for errors to point into.

use super::cursor::{Cursor, Errors};
use super::names::Names;
use super::numeric;
use crate::Text;
use crate::checks::{DEFINES_TEXT, Diagnostic};
use crate::number::Problem;
use crate::variables::Value;
use bstr::{BString, ByteSlice, ByteVec};
use std::ops::Range;

/// The text, and where each definition is in it.
pub(super) fn write_out(defines: &[BString]) -> (Text, Vec<Range<usize>>) {
    let (mut bytes, mut spans) = (Vec::new(), Vec::new());
    for (define, number) in defines.iter().zip(1..) {
        bytes.push_str(format!("Global define #{number}: "));
        let (before, parsed, after) = match define.starts_with(b"#") {
            true => (message!(define, " (parsed as: [["), define.replacen("=", ":", 1), "]])\n"),
            false => (BString::default(), define.to_vec(), "\n"),
        };
        bytes.push_str(before);
        spans.push(bytes.len()..bytes.len() + parsed.len());
        bytes.push_str(message!(parsed, after));
    }
    (Text { name: "Global defines".into(), bytes }, spans)
}

/// Gives the variables their values, and returns what is wrong with any definition.
pub(super) fn define<'a>(
    text: &'a Text,
    spans: &[Range<usize>],
    names: &mut Names<'a>,
) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for span in spans {
        let mut definition = Cursor::new(&text.bytes, span.clone());
        let mut problems = Vec::new();
        let result = match definition.eat("#") {
            true => define_number(definition, names, &mut problems),
            false => define_string(definition, names),
        };
        diagnostics.extend(
            result.err().into_iter().flat_map(|e| super::located(e.spaced(), DEFINES_TEXT)),
        );
        diagnostics.extend(problems.into_iter().map(|problem| {
            let message = match problem {
                Problem::Undefined(name) => message!("undefined variable: ", name.of(&text.bytes)),
                Problem::Overflow(_) => "overflow error".into(),
            };
            Diagnostic { place: None, message, spaced: false }
        }));
    }
    diagnostics
}

fn define_number<'a>(
    text: Cursor<'a>,
    names: &mut Names<'a>,
    problems: &mut Vec<Problem>,
) -> Result<(), Errors> {
    let block = numeric::parse_block(text, names, None, false)?;
    let (Some((_, variable)), Some(expression)) = (block.definition, block.expression) else {
        return text.error("a numeric definition needs a name and a value, as in -D#NAME=1");
    };
    if let Some(value) = expression.evaluate(&names.variables, problems) {
        names.variables.set(variable, Value::Number(value));
    }
    Ok(())
}

fn define_string<'a>(mut value: Cursor<'a>, names: &mut Names<'a>) -> Result<(), Errors> {
    let whole = value.take_while(|byte| byte != b'=');
    value.eat("=");
    let mut rest = whole;
    let name = rest.take_name()?;
    if name.starts_with("@") || !rest.is_empty() {
        return whole.error(message!(
            "invalid name in string variable definition '",
            whole.rest,
            "'"
        ));
    }
    let variable = names.define_string(name)?;
    // The first definition holds, unlike for numbers.
    if names.variables.get(variable).is_none() {
        names.variables.set(variable, Value::Defined(value.span()));
    }
    Ok(())
}
