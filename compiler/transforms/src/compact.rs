//! Frees what a function's erased instructions take up. The IR stays as it is.

use litkit_passes::{FunctionPass, Preserved};

pub(crate) const PASS: FunctionPass = FunctionPass::new("compact", "CompactPass", |unit| {
    let is_sparse = 4 * unit.function.all_insts().count() < 3 * unit.function.inst_bound();
    if is_sparse {
        unit.function.compact();
    }
    Preserved::NONE.if_changed(is_sparse)
});
