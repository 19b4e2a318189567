//! The options of the built-in commands, read and refused as Python's `getopt` does.

use bstr::{BString, ByteSlice};

#[derive(Default)]
pub(super) struct Arguments {
    /// Each option by its letter or long name, with its value if it takes one.
    pub options: Vec<(String, BString)>,
    pub operands: Vec<BString>,
}

impl Arguments {
    /// `short` lists the letters, with a colon after one that takes a value.
    pub(super) fn parse(args: &[BString], short: &str, long: &[&str]) -> Result<Self, String> {
        let mut result = Arguments::default();
        let mut args = args.iter();
        while let Some(arg) = args.next() {
            match arg.as_slice() {
                b"--" => result.operands.extend(args.by_ref().cloned()),
                [b'-', b'-', name @ ..] => {
                    let found = long.iter().find(|option| option.as_bytes().starts_with(name));
                    let found =
                        found.ok_or(format!("option --{} not recognized", name.as_bstr()))?;
                    result.options.push((found.to_string(), BString::default()));
                }
                [b'-', letters @ ..] if !letters.is_empty() => {
                    result.add_letters(letters, short, &mut args)?;
                }
                _ => result.operands.push(arg.clone()),
            }
        }
        Ok(result)
    }

    fn add_letters(
        &mut self,
        letters: &[u8],
        known: &str,
        args: &mut std::slice::Iter<BString>,
    ) -> Result<(), String> {
        for (_, end, letter) in letters.char_indices() {
            let index = known.find(letter).filter(|_| letter != ':');
            let index = index.ok_or(format!("option -{letter} not recognized"))?;
            if known[index + 1..].starts_with(':') {
                let value = match &letters[end..] {
                    [] => args.next().ok_or(format!("option -{letter} requires argument"))?.clone(),
                    attached => attached.into(),
                };
                self.options.push((letter.into(), value));
                break;
            }
            self.options.push((letter.into(), BString::default()));
        }
        Ok(())
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.value(name).is_some()
    }

    pub(super) fn value(&self, name: &str) -> Option<&BString> {
        self.options.iter().rev().find(|(option, _)| option == name).map(|(_, value)| value)
    }
}
