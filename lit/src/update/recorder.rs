//! `lit --record FOLDER LINE TOOL ARGS…` stands in for a tool: it saves what the tool was given,
//! and succeeds. Being a process, it works in any shell and for anybody's FileCheck.

use crate::authoring::Call;
use crate::files;
use crate::text::{as_path, owned_bytes};
use bstr::ByteSlice;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

pub(crate) const FLAG: &str = "--record";

pub(crate) fn main(args: &[OsString]) -> u8 {
    save(args)
        .map_err(|error| eprintln!("lit: error: cannot record a command: {error}"))
        .is_err()
        .into()
}

fn save(args: &[OsString]) -> io::Result<()> {
    let [folder, line, words @ ..] = args else { return Err(io::ErrorKind::InvalidInput.into()) };
    let (cwd, words) = (std::env::current_dir()?, words.iter().map(owned_bytes));
    let call = Call { args: words.collect(), cwd, ..Call::default() };
    let mut stdin = Vec::new();
    io::stdin().read_to_end(&mut stdin)?;
    let options = owned_bytes(std::env::var_os("FILECHECK_OPTS").unwrap_or_default());
    let mut fields = vec![
        owned_bytes(line),
        bstr::join("\0", &call.args).into(),
        owned_bytes(&call.cwd),
        options,
        stdin.into(),
    ];
    for arg in &call.args {
        let names = [
            Some(&arg[..]),
            arg.split_once_str("=").map(|(_, value)| value),
            arg.strip_prefix(b"@"),
        ];
        for path in names.into_iter().flatten().map(|name| call.locate(as_path(name))) {
            if let Some(bytes) = path.is_file().then(|| files::read(&path).ok()).flatten() {
                fields.extend([owned_bytes(path), bytes.into()]);
            }
        }
    }
    let create = |number: usize| File::create_new(Path::new(folder).join(number.to_string()));
    let is_taken = |result: &io::Result<File>| {
        result.as_ref().is_err_and(|e| e.kind() == io::ErrorKind::AlreadyExists)
    };
    let mut file =
        (0..).map(create).find(|result| !is_taken(result)).expect("numbers do not end")?;
    fields
        .iter()
        .try_for_each(|field| file.write_all(&[&field.len().to_le_bytes(), &field[..]].concat()))
}

/// The calls that were saved in a folder, in their order.
pub(super) fn load(folder: &Path) -> Vec<Call> {
    let call = |bytes: Vec<u8>| {
        let mut rest = &bytes[..];
        let mut field = || {
            let (length, after) = rest.split_first_chunk()?;
            let field;
            (field, rest) = after.split_at_checked(usize::from_le_bytes(*length))?;
            Some(field)
        };
        Some(Call {
            line: field()?.to_str().ok()?.parse().ok()?,
            args: field()?.split_str("\0").map(Into::into).collect(),
            cwd: as_path(field()?).into(),
            options: field()?.into(),
            is_verdict: true,
            stdin: field()?.into(),
            files: std::iter::from_fn(|| Some((as_path(field()?).into(), field()?.into())))
                .collect(),
        })
    };
    (0..)
        .map_while(|number: usize| call(std::fs::read(folder.join(number.to_string())).ok()?))
        .collect()
}
