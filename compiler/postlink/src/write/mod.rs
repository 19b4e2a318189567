//! Makes the output: the old file with its references changed, and the new segments above it.

pub(crate) mod code;
mod debug;
mod exceptions;
mod file;
mod patch;
mod symbols;
mod unwind;

use crate::profile::{Map, SECTION};
use crate::{Program, Result};
use file::{Added, File};

#[derive(Clone, Copy)]
pub struct Output {
    /// Whether to record the way from new addresses back to old ones.
    pub has_map: bool,
    /// Whether debug info follows the code, rather than being removed.
    pub has_debug_info: bool,
}

/// The stretches of a file, by their offsets. It is zero between them.
pub type Image = Vec<(u64, Vec<u8>)>;

impl Program<'_> {
    /// The passes have run.
    pub fn write(&mut self, output: Output) -> Result<Image> {
        let mut warnings = Vec::new();
        let image = self.image(output, &mut warnings);
        self.warnings.append(&mut warnings);
        image
    }

    fn image(&self, output: Output, warnings: &mut Vec<String>) -> Result<Image> {
        let placement = &self.placement;
        let has_debug_info =
            output.has_debug_info && self.elf.sections.iter().any(|s| s.is_debug());
        let mut encoder = code::Encoder::new(self);
        let mut frames = unwind::Frames::new(self, encoder.tables_end());
        let mut spans = Vec::new();
        for f in self.functions.all.iter().filter(|f| !f.moves()) {
            frames.add_kept(f);
        }
        for &number in &self.order {
            let f = &self.functions.all[number];
            let origins = encoder
                .function(f)
                .map_err(|fault| format!("in function {}: {fault}", f.name()))?;
            frames.add_moved(f, &origins);
            if output.has_map || has_debug_info {
                code::add_spans(number, f, &origins, &mut spans);
            }
        }
        let (mut hot, tables) = encoder.finish()?;
        let cold = hot.split_off((placement.cold.start - placement.hot.start) as usize);

        let mut added = vec![
            Added::code(".text", placement.hot.start, hot),
            Added::code(".text.cold", placement.cold.start, cold),
            Added::data(".rodata.tables", placement.headers.end, tables),
        ];
        added.extend(frames.finish()?);
        if output.has_map {
            added.push(Added::unloaded(SECTION, Map::of_rewritten(self, &spans).encode()));
        }
        if has_debug_info {
            added.extend(debug::rewrite(self, spans, warnings));
        }
        File::new(self, patch::old_contents(self)?, added).finish()
    }
}
