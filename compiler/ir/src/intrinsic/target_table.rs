//! The intrinsics of targets, sorted by name.

use super::Row;

macro_rules! rows {
    ($($name:literal $signature:literal $attributes:literal,)*) => {
        pub(super) static ROWS: &[Row] = &[$(($name, $signature, $attributes),)*];
    };
}

rows! {
    "aarch64.neon.ld1x2" "{any;_}(anyptr)" "std arg:r",
    "aarch64.sve.convert.from.svbool" "any(_)" "pure speculatable",
    "aarch64.sve.ptrue" "any(_ immarg)" "pure",
    "aarch64.sve.st1" "void(any, _, _ nocapture)" "std arg:rw",
}
