//! `lit.toml`, and `lit.local.toml` for a subfolder.

use super::{Config, inherited_names};
use crate::cli::Failures;
use crate::pattern::Pattern;
use crate::script::substitute::{Style, Substitution};
use crate::script::{Command, paths};
use crate::session::Session;
use crate::text::{as_path, bytes_of, normalize, os_error, owned_bytes};
use crate::{files, process, shell};
use bstr::{BString, ByteSlice};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::env;
use std::ops::Range;
use std::path::Path;
use toml::Spanned;

const PROBE_SECONDS: f64 = 60.0;

type Text = Spanned<String>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    name: Option<Text>,
    source_root: Option<Text>,
    exec_root: Option<Text>,
    suffixes: Option<Vec<String>>,
    excludes: Vec<String>,
    unsupported: Option<bool>,
    shell: Option<Shell>,
    pipefail: Option<bool>,
    timeout: Option<Spanned<f64>>,
    retries: Option<u32>,
    lint: Option<bool>,
    failures: Option<Failures>,
    paths: Vec<Text>,
    pass_environment: Vec<String>,
    parameters: BTreeMap<String, String>,
    environment: BTreeMap<String, Text>,
    substitutions: BTreeMap<String, Text>,
    features: BTreeMap<String, Feature>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Shell {
    Internal,
    Bash,
}

/// Holds if all its conditions do.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, remote = "Self")]
struct Feature {
    #[serde(skip)]
    is_off: bool,
    platform: Option<Text>,
    parameter: Option<Text>,
    tool: Option<Text>,
    probe: Option<Text>,
}

impl<'de> Deserialize<'de> for Feature {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl<'de> serde::de::Visitor<'de> for Visitor {
            type Value = Feature;
            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("true, false, or a table with platform, parameter, tool or probe")
            }
            fn visit_bool<E>(self, is_on: bool) -> Result<Feature, E> {
                Ok(Feature { is_off: !is_on, ..Feature::default() })
            }
            fn visit_map<A: serde::de::MapAccess<'de>>(self, map: A) -> Result<Feature, A::Error> {
                Feature::deserialize(serde::de::value::MapAccessDeserializer::new(map))
            }
        }
        deserializer.deserialize_any(Visitor)
    }
}

type Problem = (Range<usize>, String);

/// Reads the config of a suite or, given its `parent`, of a subfolder.
pub(crate) fn load(
    path: &Path,
    parent: Option<&Config>,
    session: &Session,
) -> Result<Config, String> {
    let bytes = files::read(path).map_err(|error| format!("error: {}", os_error(&error, path)))?;
    let folder = path.parent().unwrap_or(path);
    let read = || {
        let text = bytes.to_str().map_err(|error| {
            (error.valid_up_to()..0, "this is not UTF-8; save the file as UTF-8".to_owned())
        })?;
        let file: File = toml::from_str(text).map_err(|error| {
            (error.span().unwrap_or_default(), with_suggestion(error.message()))
        })?;
        let config = match parent {
            Some(parent) => parent.clone(),
            None => defaults(folder, session).map_err(|why| (0..0, why))?,
        };
        Loader { config, folder, session }.apply(file, parent.is_none())
    };
    read().map_err(|(span, message): Problem| {
        let before = &bytes[..span.start.min(bytes.len())];
        let line = before.split_str("\n").count();
        let column = before.rsplit_str("\n").next().map_or(0, |text| text.chars().count()) + 1;
        format!("{}:{line}:{column}: error: {message}", path.display())
    })
}

/// Turns serde's "unknown field `a`, expected one of `b`, `c`" into a suggestion.
fn with_suggestion(message: &str) -> String {
    let mut names = message.split('`').skip(1).step_by(2);
    let Some(key) = names.next().filter(|_| message.starts_with("unknown field")) else {
        return message.to_owned();
    };
    let known: Vec<_> = names.collect();
    let likeness = |name: &&&str| (strsim::jaro_winkler(key, name) * 100.0) as u32;
    let help = match known.iter().max_by_key(likeness).filter(|name| likeness(name) >= 75) {
        Some(name) => format!("did you mean '{name}'?"),
        None => format!("the keys here are {}", known.join(", ")),
    };
    format!("unknown key '{key}'\n  help: {help}")
}

pub(crate) fn defaults(folder: &Path, session: &Session) -> Result<Config, String> {
    let system = if cfg!(target_os = "macos") { "darwin" } else { env::consts::OS };
    let mut config = Config {
        name: folder.file_name().unwrap_or_default().to_string_lossy().into(),
        source_root: owned_bytes(folder),
        exec_root: owned_bytes(folder),
        suffixes: vec![".test".into()],
        excludes: ["Inputs".into()].into(),
        pipefail: true,
        lint: true,
        failures: Failures::Brief,
        features: [format!("system-{system}"), format!("target-{}", env::consts::ARCH)].into(),
        ..Config::default()
    };
    config.features.extend(session.options.valgrind_features().map(String::from));
    inherit(&mut config, inherited_names());
    let search_path = [owned_bytes(session.tools.links_folder()?), process::own_search_path()];
    config.environment.insert("PATH".into(), bstr::join(":", search_path).into());
    config.environment.insert("LLVM_DISABLE_CRASH_REPORT".into(), "1".into());
    Ok(config)
}

fn inherit<'a>(config: &mut Config, names: impl Iterator<Item = &'a str>) {
    let values = names.filter_map(|name| Some((name.into(), owned_bytes(env::var_os(name)?))));
    config.environment.extend(values);
}

struct Loader<'a> {
    config: Config,
    folder: &'a Path,
    session: &'a Session,
}

impl Loader<'_> {
    fn apply(mut self, file: File, is_suite: bool) -> Result<Config, Problem> {
        for (name, default) in &file.parameters {
            let given = self.session.options.parameter(name).unwrap_or(default);
            self.config.parameters.insert(name.clone(), given.to_owned());
        }
        self.set_identity(&file, is_suite)?;
        self.set_environment(&file, is_suite)?;
        self.set_substitutions(&file)?;
        for (name, feature) in &file.features {
            match self.holds(feature)? {
                true => self.config.features.insert(name.clone()),
                false => self.config.features.remove(name),
            };
        }
        let mut config = self.config;
        if let Some(suffixes) = file.suffixes {
            config.suffixes = suffixes.into_iter().map(BString::from).collect();
        }
        if let Some(timeout) = file.timeout {
            if !(0.0..).contains(timeout.get_ref()) {
                return Err((
                    timeout.span(),
                    "a timeout is a number of seconds, or 0 for none".into(),
                ));
            }
            config.timeout = timeout.into_inner();
        }
        config.excludes.extend(file.excludes.into_iter().map(BString::from));
        config.unsupported = file.unsupported.unwrap_or(config.unsupported);
        config.pipefail = file.pipefail.unwrap_or(config.pipefail);
        config.lint = file.lint.unwrap_or(config.lint);
        config.failures = file.failures.unwrap_or(config.failures);
        config.declared_features.extend(file.features.into_keys());
        config.retries = file.retries.or(config.retries);
        config.format.external =
            file.shell.map_or(config.format.external, |shell| shell == Shell::Bash);
        Ok(config)
    }

    fn set_identity(&mut self, file: &File, is_suite: bool) -> Result<(), Problem> {
        let given = [&file.name, &file.source_root, &file.exec_root].into_iter().flatten().next();
        if let Some(text) = given.filter(|_| !is_suite) {
            return Err((text.span(), "only the suite's own config can set this".into()));
        }
        if let Some(name) = &file.name {
            self.config.name = self.expand(name, |value| value.into())?.to_string();
        }
        if let Some(root) = &file.source_root {
            self.config.source_root = self.path(root)?;
        }
        if let Some(root) = &file.exec_root {
            self.config.exec_root = self.path(root)?;
        }
        Ok(())
    }

    fn set_environment(&mut self, file: &File, is_suite: bool) -> Result<(), Problem> {
        inherit(
            &mut self.config,
            file.pass_environment.iter().map(String::as_str).filter(|n| *n != "PATH"),
        );
        for (name, value) in &file.environment {
            let value = self.expand(value, |value| value.into())?;
            self.config.environment.insert(name.as_str().into(), value);
        }
        let given = self.session.options.path.iter().filter(|_| is_suite);
        let mut folders: Vec<_> =
            given.map(|path| owned_bytes(normalize(&self.session.cwd, path))).collect();
        for path in &file.paths {
            folders.push(self.path(path)?);
        }
        let search_path = self.config.environment.entry("PATH".into()).or_default();
        *search_path = bstr::join(":", folders.iter().chain([&*search_path])).into();
        Ok(())
    }

    /// They apply in the order written, a subfolder's new ones first.
    fn set_substitutions(&mut self, file: &File) -> Result<(), Problem> {
        let mut written: Vec<_> = file.substitutions.iter().collect();
        written.sort_by_key(|(_, value)| std::cmp::Reverse(value.span().start));
        for (name, value) in written {
            if name.is_empty() {
                return Err((value.span(), "a substitution needs a name".into()));
            }
            let pattern = Pattern::intern(whole_word(name).as_bytes());
            let replacement = self.expand(value, paths::protect)?;
            let new = Substitution { pattern, replacement, style: Style::Text };
            let all = &mut self.config.substitutions;
            match all.iter_mut().find(|old| old.pattern.source == pattern.source) {
                Some(old) => *old = new,
                None => all.insert(0, new),
            }
        }
        Ok(())
    }

    fn holds(&self, feature: &Feature) -> Result<bool, Problem> {
        let mut holds = !feature.is_off;
        if let Some(platform) = &feature.platform {
            let known = "linux macos freebsd netbsd openbsd windows x86_64 x86 aarch64 arm riscv64 \
                         powerpc64 s390x loongarch64";
            for part in platform.get_ref().split('-') {
                if !known.split_whitespace().any(|name| name == part) {
                    return Err((
                        platform.span(),
                        format!("unknown platform '{part}'\n  help: one of {known}"),
                    ));
                }
                holds &= [env::consts::OS, env::consts::ARCH].contains(&part);
            }
        }
        if let Some(name) = &feature.parameter {
            let value = self.parameter(name.get_ref(), name.span())?.to_lowercase();
            let is_bare_flag = self.session.options.parameter(name.get_ref()) == Some("");
            holds &= is_bare_flag || !["", "0", "false", "no", "off"].contains(&value.as_str());
        }
        if let Some(tool) = &feature.tool {
            let tool = self.expand(tool, |value| value.into())?;
            holds &= process::which(&tool, &self.config.environment[&b"PATH"[..]]).is_some();
        }
        match &feature.probe {
            Some(probe) if holds => self.probe(probe),
            _ => Ok(holds),
        }
    }

    fn probe(&self, probe: &Text) -> Result<bool, Problem> {
        let text = paths::unprotect(&self.expand(probe, paths::protect)?);
        let setup = shell::Setup {
            tools: &self.session.tools,
            watch: self.session.stop.watch(PROBE_SECONDS),
            cwd: self.folder.to_owned(),
            environment: self.config.environment.clone(),
            pipefail: true,
            output_limit: 1000,
            has_timeout: false,
            is_raw: false,
            style: shell::Style::default(),
        };
        match shell::run(&[Command { label: None, text }], setup) {
            finished if finished.timed_out => Err((probe.span(), "the probe did not end".into())),
            finished if finished.is_unresolved => Err((
                probe.span(),
                format!("the probe cannot be run\n{}", finished.out.trim_ascii().as_bstr()),
            )),
            finished => Ok(finished.status == 0),
        }
    }

    fn path(&self, text: &Text) -> Result<BString, Problem> {
        Ok(owned_bytes(normalize(self.folder, as_path(&self.expand(text, |value| value.into())?))))
    }

    fn parameter(&self, name: &str, span: Range<usize>) -> Result<&String, Problem> {
        let help = "give it a default under [parameters]";
        self.config
            .parameters
            .get(name)
            .ok_or((span, format!("unknown parameter '{name}'\n  help: {help}")))
    }

    /// Expands `${parameter}`, `${dir}` and `$$`.
    fn expand(&self, text: &Text, quote_path: fn(&[u8]) -> BString) -> Result<BString, Problem> {
        let (mut result, mut rest) = (BString::default(), text.get_ref().as_str());
        while let Some((before, after)) = rest.split_once('$') {
            result.extend(before.bytes());
            let Some((name, after)) = after.strip_prefix('{').and_then(|name| name.split_once('}'))
            else {
                result.push(b'$');
                rest = after.strip_prefix('$').unwrap_or(after);
                continue;
            };
            match name {
                "dir" => result.append(&mut quote_path(bytes_of(self.folder))),
                _ => result.extend(self.parameter(name, text.span())?.bytes()),
            }
            rest = after;
        }
        result.extend(rest.bytes());
        Ok(result)
    }
}

/// `%cc` is no part of `%cc1`, nor `opt` of `llvm-opt-report` or `bin/opt`.
fn whole_word(name: &str) -> String {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    if name.starts_with("%{") {
        return name.to_owned(); // As `REDEFINE:` spells it.
    }
    let escaped = regex::escape(name);
    match (name.starts_with(is_word), name.ends_with(is_word)) {
        (true, _) => format!("(?<![-A-Za-z0-9_./%]){escaped}(?![-A-Za-z0-9_./])"),
        (false, true) => format!("{escaped}(?![A-Za-z0-9_])"),
        (false, false) => escaped,
    }
}
