//! A pass with parameters, from the pipeline's text to its run.

use litkit_ir::Module;
use litkit_passes::{ModuleLevel, ModulePass, Options, Pipeline, Preserved, Registry, Run};

const GREET: ModulePass = ModulePass::with_parameters("greet", "GreetPass", "loud;times=N", make);

fn make(parameters: &[&str]) -> Result<Run<ModuleLevel>, String> {
    let (mut word, mut times) = ("hi", 1);
    for &parameter in parameters {
        match parameter.strip_prefix("times=").map(str::parse) {
            Some(Ok(count)) => times = count,
            None if parameter == "loud" => word = "HI",
            _ => return Err(format!("invalid greet parameter '{parameter}'")),
        }
    }
    Ok(Box::new(move |unit| {
        unit.log.write(|out| out.extend(word.repeat(times).bytes()));
        Preserved::ALL
    }))
}

fn run(pipeline: &str) -> Result<String, String> {
    let registry = Registry { module: &[GREET], ..Registry::default() };
    assert!(registry.listing().contains("Module passes with params:\n  greet<loud;times=N>\n"));
    let mut said = Vec::new();
    Pipeline::parse(pipeline, &registry)?.run(
        &mut Module::default(),
        Options::default(),
        &mut said,
    );
    Ok(String::from_utf8(said).unwrap())
}

#[test]
fn each_use_of_a_pass_has_its_own_parameters() {
    assert_eq!(run("greet,greet<times=2;loud>").unwrap(), "hiHIHI");
}

#[test]
fn a_wrong_parameter_is_named() {
    assert_eq!(run("greet<softly>").unwrap_err(), "invalid greet parameter 'softly'");
}
