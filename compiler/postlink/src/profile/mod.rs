//! From the text of a profile to counts on blocks and edges.
//!
//! A pre-aggregated profile has addresses. A [`Map`] turns those into the records of an `.fdata`
//! file, which name a function and an offset, and only those are attached. The map of a rewritten
//! program leads to the offsets of the original, so its profile needs nothing else.

mod attach;
mod map;
mod text;

pub(crate) use map::{Map, SECTION, Span};

use crate::elf::Elf;
use crate::{Program, Result};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    PreAggregated,
    Fdata,
}

/// A function's number and an offset in it. Anything else is `None`.
type Place = Option<(usize, u64)>;

struct Branch {
    from: Place,
    to: Place,
    count: u64,
    mispredicted: u64,
}

#[derive(Default)]
struct Records {
    branches: Vec<Branch>,
    samples: Vec<(Place, u64)>,
    /// Whether a block gets more samples for being longer.
    measures_time: bool,
    /// The records for code that the program should have and has not.
    strays: usize,
}

impl Program<'_> {
    /// The error starts with the number of the line.
    pub fn add_profile(&mut self, text: &[u8], format: Format) -> Result<()> {
        let records = match format {
            Format::PreAggregated => Map::of(self).records(&self.elf, text)?,
            Format::Fdata => {
                let all = self.functions.all.iter().enumerate();
                let names =
                    all.flat_map(|(number, f)| f.names.iter().map(move |name| (&name[..], number)));
                text::read_fdata(text, &names.collect::<FxHashMap<_, _>>())?
            }
        };
        attach::attach(self, &records);
        Ok(())
    }
}

/// Turns a pre-aggregated profile of a program, rewritten or not, into `.fdata` for the original.
/// The outer error is about the program, and the inner one about the profile.
pub fn translate(program: &[u8], profile: &[u8]) -> Result<Result<String>> {
    let elf = Elf::parse(program)?;
    let map = match elf.section(SECTION) {
        Some(section) => Map::decode(section.bytes)?,
        None if crate::read::is_rewritten(&elf) => {
            return Err(
                "it was rewritten without -enable-bat, so its profile cannot be translated".into(),
            );
        }
        None => Map::of(&Program::read(program)?),
    };
    Ok(map.records(&elf, profile).map(|records| text::write_fdata(&records, &map.names)))
}
