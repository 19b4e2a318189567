//! Flags that tune a pass, such as `-inline-threshold`. A pass declares its own.

use crate::Log;

#[derive(Clone, Copy)]
pub struct Setting {
    pub flag: &'static str,
    pub help: &'static str,
    /// Otherwise it takes a number.
    pub is_switch: bool,
}

impl Setting {
    pub const fn number(flag: &'static str, help: &'static str) -> Setting {
        Setting { flag, help, is_switch: false }
    }

    pub const fn switch(flag: &'static str, help: &'static str) -> Setting {
        Setting { flag, help, is_switch: true }
    }
}

impl Log {
    /// What the command line says, if anything.
    pub fn number(&self, setting: Setting) -> Option<i64> {
        let given = &self.options().settings;
        given.iter().find(|(flag, _)| *flag == setting.flag).map(|&(_, value)| value)
    }

    pub fn switch(&self, setting: Setting) -> Option<bool> {
        self.number(setting).map(|value| value != 0)
    }
}
