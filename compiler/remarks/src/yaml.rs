//! Writing a remark as a YAML document, laid out as LLVM's are.

use crate::{Location, Remark};
use bstr::ByteSlice;
use std::io::Write;

/// The width of a key with its colon and padding.
const KEY_WIDTH: usize = 16;

pub(crate) fn write(remark: &Remark, out: &mut Vec<u8>) {
    let _ = writeln!(out, "--- !{:?}", remark.kind);
    entry(out, "", "Pass", remark.pass.as_bytes());
    entry(out, "", "Name", remark.name.as_bytes());
    location(out, "", &remark.location);
    entry(out, "", "Function", &remark.function);
    if let Some(hotness) = remark.hotness {
        key(out, "", "Hotness");
        let _ = writeln!(out, "{hotness}");
    }
    out.extend(if remark.arguments.is_empty() { &b""[..] } else { b"Args:\n" });
    for argument in &remark.arguments {
        entry(out, "  - ", argument.key, &argument.value);
        location(out, "    ", &argument.location);
    }
    out.extend(b"...\n");
}

fn key(out: &mut Vec<u8>, indent: &str, name: &str) {
    let _ = write!(out, "{indent}{:KEY_WIDTH$} ", format!("{name}:"));
}

fn entry(out: &mut Vec<u8>, indent: &str, name: &str, value: &[u8]) {
    key(out, indent, name);
    scalar(out, value);
    out.push(b'\n');
}

fn location(out: &mut Vec<u8>, indent: &str, location: &Option<Location>) {
    if let Some(Location { file, line, column }) = location {
        key(out, indent, "DebugLoc");
        out.extend(b"{ File: ");
        scalar(out, file);
        let _ = writeln!(out, ", Line: {line}, Column: {column} }}");
    }
}

fn scalar(out: &mut Vec<u8>, value: &[u8]) {
    if value.iter().any(|byte| !matches!(byte, b' '..=b'~' | b'\t')) {
        out.push(b'"');
        for character in value.chars() {
            let _ = match character {
                '"' | '\\' => write!(out, "\\{character}"),
                '\n' => write!(out, "\\n"),
                _ if character.is_control() => write!(out, "\\x{:02X}", u32::from(character)),
                _ => write!(out, "{character}"),
            };
        }
        out.push(b'"');
    } else if is_plain(value) {
        out.extend(value);
    } else {
        out.extend([b"'", &value.replace("'", "''")[..], b"'"].concat());
    }
}

/// Whether it reads back as the same string without quotes.
fn is_plain(value: &[u8]) -> bool {
    let is_safe = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-^. ".contains(byte);
    let lower = value.to_str_lossy().to_ascii_lowercase();
    let is_number = lower.starts_with("0x")
        || lower.starts_with("0o")
        || lower.contains(|c: char| c.is_ascii_digit()) && lower.parse::<f64>().is_ok();
    value.iter().all(is_safe)
        && value.trim_ascii() == value
        && !value.starts_with(b"-")
        && !is_number
        && !matches!(&*lower, "" | "null" | "true" | "false" | ".inf" | ".nan")
}
