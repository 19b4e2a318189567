//! The flags that passes declare for themselves.

use clap::{Arg, ArgMatches, Command};
use litkit_passes::Setting;
use litkit_tool::flags;
use litkit_transforms::REGISTRY;

/// Those that were given, with their values.
pub(crate) struct SettingFlags(pub Vec<(&'static str, i64)>);

fn all() -> impl Iterator<Item = &'static Setting> {
    REGISTRY.settings.iter().copied().flatten()
}

fn declare(setting: &Setting) -> Arg {
    let arg = Arg::new(setting.flag).long(setting.flag).help(setting.help);
    let arg = arg.help_heading("Tuning Options");
    if setting.is_switch {
        let parse = |text: &str| flags::boolean(text).map(i64::from);
        arg.value_name("bool").num_args(0..=1).default_missing_value("true").value_parser(parse)
    } else {
        let parse = |text: &str| {
            flags::unsigned(text).map(i64::from).or_else(|_| flags::signed(text).map(i64::from))
        };
        arg.value_name("number").value_parser(parse)
    }
}

impl clap::Args for SettingFlags {
    fn augment_args(command: Command) -> Command {
        command.args(all().map(declare))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for SettingFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |setting: &Setting| Some((setting.flag, *matches.get_one(setting.flag)?));
        Ok(SettingFlags(all().filter_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}
