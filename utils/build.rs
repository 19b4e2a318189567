//! Links the binary so that it starts quickly: `docs/architecture.md` gives the reasons.

use std::env::var;

fn main() {
    let order = concat!(env!("CARGO_MANIFEST_DIR"), "/start-up/order.ld");
    println!("cargo::rerun-if-changed={order}");
    let is_linux = var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu"));
    // Some linkers that a user may choose, such as mold, cannot read the script.
    let has_own_linker = var("RUSTC_LINKER").is_ok()
        || var("CARGO_ENCODED_RUSTFLAGS").is_ok_and(|flags| flags.contains("link"));
    if is_linux && !has_own_linker {
        // A build that has not seen `.cargo/config.toml` gets a fixed address too.
        for argument in ["-no-pie", "-T", order] {
            println!("cargo::rustc-link-arg-bins={argument}");
        }
    }
}
