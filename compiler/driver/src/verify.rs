//! Verifying what a tool has read, and what it does about a broken module.

use crate::input::{DEBUG_INFO_VERSION, InputFlags, debug_info_version};
use crate::{Reported, Run};
use litkit_ir::Module;
use litkit_tool::Stream;
use litkit_verify::{Options, verify_module};

#[derive(clap::Args)]
pub(crate) struct VerifyFlags {
    /// Do not verify the input or the output
    #[arg(long)]
    pub(crate) disable_verify: bool,
    /// Require that no declaration of an alias scope dominates another of the same scope
    #[arg(long, hide = true)]
    verify_noalias_scope_decl_dom: bool,
}

impl VerifyFlags {
    pub(crate) fn options(&self, input: &InputFlags) -> Options {
        Options {
            merges_debug_types: !input.disable_debug_info_type_map,
            scope_declaration_dominance: self.verify_noalias_scope_decl_dom,
        }
    }

    /// Refuses a module that has just been read, if it is broken. Broken debug info is only
    /// dropped, and so a module that has any is checked even with `-disable-verify`.
    pub(crate) fn check_input(
        &self,
        run: &mut Run,
        module: &mut Module,
        input: &InputFlags,
    ) -> Result<(), Reported> {
        let options = self.options(input);
        if debug_info_version(module) == DEBUG_INFO_VERSION {
            let Err(broken) = verify_module(module, options) else { return Ok(()) };
            run.host.print(Stream::Stderr, broken.messages);
            if !broken.only_debug_info {
                run.host.print(
                    Stream::Stderr,
                    "LLVM ERROR: Broken module found, compilation aborted!\n",
                );
                return Err(Reported);
            }
            run.host.print(
                Stream::Stderr,
                [b"warning: ignoring invalid debug info in ", &module.id[..], b"\n"].concat(),
            );
            module.strip_debug_info();
        }
        if self.disable_verify {
            return Ok(());
        }
        verify_module(module, options).map_err(|broken| {
            run.host.print(Stream::Stderr, broken.messages);
            run.fail(format!("{}: error: input module is broken!", input.input.display()))
        })
    }
}
