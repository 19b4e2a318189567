//! Checks after each pass.

use super::{Memo, Observer, does_work};
use crate::Unit;
use crate::builtin::verify;
use crate::manager::Label;

/// `-verify-each`
pub(super) struct VerifyEach;

impl Observer for VerifyEach {
    fn after(&self, pass: &Label, unit: &mut dyn Unit, _: Memo) {
        if !does_work(pass) {
            return;
        }
        let module = unit.module();
        let (kind, name) = unit
            .body()
            .map_or(("module", &module.id[..]), |f| ("function", module.name(f.global())));
        if unit.log().options().trace.is_some() {
            unit.log().write(|out| {
                out.extend([b"Verifying ", kind.as_bytes(), b" ", name, b"\n"].concat())
            });
        }
        if !verify::is_valid(unit) {
            let class = &pass.class;
            unit.log().fail(format!(
                "LLVM ERROR: Broken {kind} found after pass \"{class}\", compilation aborted!"
            ));
        }
    }
}

/// `-verify-dom-info` and `-verify-loop-info`
pub(super) struct VerifyAnalyses;

impl Observer for VerifyAnalyses {
    fn after(&self, pass: &Label, unit: &mut dyn Unit, _: Memo) {
        let cache = unit.cache().clone();
        if let Some(stale) = unit.body().and_then(|f| verify::stale_analysis(f, &cache)) {
            unit.log()
                .fail(format!("LLVM ERROR: pass \"{}\" left the {stale} out of date", pass.class));
        }
    }
}
