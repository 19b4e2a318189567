//! The flags that say what machine a module is for.

use crate::{Reported, Run};
use litkit_ir::{Attribute, Context, DataLayout, Module, Triple};
use litkit_tool::Stream;

const DENORMAL_MODES: [&str; 4] = ["ieee", "preserve-sign", "positive-zero", "dynamic"];
const FRAME_POINTERS: [&str; 5] = ["all", "non-leaf", "non-leaf-no-reserve", "reserved", "none"];

#[derive(clap::Args)]
pub(crate) struct TargetFlags {
    /// Replace the module's target triple
    #[arg(long, value_name = "triple")]
    mtriple: Option<String>,
    /// The architecture, which must be that of the triple if there is one
    #[arg(long, value_name = "name")]
    march: Option<String>,
    /// Replace the module's data layout
    #[arg(long, value_name = "layout", value_parser = valid_layout)]
    data_layout: Option<String>,
    /// The processor, for functions that name none
    #[arg(long, value_name = "cpu")]
    mcpu: Option<String>,
    /// Features to add to each function's own
    #[arg(long, value_name = "+a1,-a2,...", value_delimiter = ',', allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// Which functions keep a frame pointer, unless they say so themselves
    #[arg(long, value_name = "kind", value_parser = FRAME_POINTERS)]
    frame_pointer: Option<String>,
    /// How denormal numbers are treated, in functions that do not say
    #[arg(long, value_name = "mode", value_parser = DENORMAL_MODES)]
    denormal_fp_math: Option<String>,
    /// The same, for `float` alone
    #[arg(long, value_name = "mode", value_parser = DENORMAL_MODES)]
    denormal_fp_math_f32: Option<String>,
}

fn valid_layout(text: &str) -> Result<String, String> {
    DataLayout::parse(Context::new(), text).map(|_| text.to_owned())
}

impl TargetFlags {
    pub(crate) fn triple(&self) -> Option<Triple> {
        self.mtriple.as_deref().filter(|text| !text.is_empty()).map(Triple::normalized)
    }

    pub(crate) fn data_layout(&self) -> Option<String> {
        self.data_layout.clone().filter(|text| !text.is_empty())
    }

    /// Checks the module's architecture, and writes the flags into its functions' attributes.
    pub(crate) fn apply(&self, run: &mut Run, module: &mut Module) -> Result<(), Reported> {
        let triple = &module.triple;
        if !triple.0.is_empty() && module.layout.text().is_empty() {
            let warning = format!(
                "{}: warning: failed to infer data layout from target triple\n",
                run.program
            );
            run.host.print(Stream::Stderr, warning);
        }
        if !triple.has_known_arch() && !matches!(triple.arch(), "" | "unknown") {
            return Err(
                run.fail(format!("unrecognized architecture '{}' provided.", triple.arch()))
            );
        }
        if let Some(name) =
            self.march.as_ref().filter(|name| triple.has_known_arch() && !is_arch_of(name, triple))
        {
            return Err(run.fail(format!(
                "-march={name} is not the architecture of '{}': use -mtriple",
                triple.0
            )));
        }
        if self.mcpu.as_deref() == Some("native") {
            return Err(run.fail("-mcpu=native is not supported: name the processor"));
        }
        let both_ways = |mode: &Option<String>| mode.as_ref().map(|mode| format!("{mode},{mode}"));
        let defaults = [
            (
                "target-cpu",
                self.mcpu.clone().filter(|cpu| triple.has_known_arch() && !cpu.is_empty()),
            ),
            ("frame-pointer", self.frame_pointer.clone()),
            ("denormal-fp-math", both_ways(&self.denormal_fp_math)),
            ("denormal-fp-math-f32", both_ways(&self.denormal_fp_math_f32)),
        ];
        let features = if triple.has_known_arch() { self.features() } else { String::new() };
        if !features.is_empty() || defaults.iter().any(|(_, value)| value.is_some()) {
            set_attributes(module, &defaults, &features);
        }
        Ok(())
    }

    fn features(&self) -> String {
        let signed = |feature: &String| {
            let sign = if feature.starts_with(['+', '-']) { "" } else { "+" };
            format!("{sign}{}", feature.to_lowercase())
        };
        self.mattr
            .iter()
            .filter(|feature| !feature.is_empty())
            .map(signed)
            .collect::<Vec<_>>()
            .join(",")
    }
}

fn is_arch_of(name: &str, triple: &Triple) -> bool {
    match name {
        "aarch64" | "arm64" => triple.is_aarch64(),
        "x86-64" => triple.is_x86_64(),
        "x86" => triple.is_x86_32(),
        _ => triple.arch().starts_with(name),
    }
}

fn set_attributes(module: &Module, defaults: &[(&str, Option<String>)], features: &str) {
    let cx = module.cx;
    let attribute = |key: &str, value: &[u8]| Attribute::String(cx.symbol(key), cx.symbol(value));
    for function in module.functions().iter().map(|&global| &module[global]) {
        let own = function.attrs().function(cx);
        let missing = defaults.iter().filter(|(key, _)| own.string(cx, key).is_none());
        let missing =
            missing.filter_map(|(key, value)| Some(attribute(key, value.as_ref()?.as_bytes())));
        let features = (!features.is_empty()).then(|| match own.string(cx, "target-features") {
            None | Some(b"") => attribute("target-features", features.as_bytes()),
            Some(first) => {
                attribute("target-features", &[first, b",", features.as_bytes()].concat())
            }
        });
        function
            .set_attrs(function.attrs().with_function(cx, own.with(cx, missing.chain(features))));
    }
}
