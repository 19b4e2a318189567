//! Which remarks are wanted, and where.

use crate::{Kind, Remark, yaml};

/// Picks passes by a part of their name.
#[derive(Clone)]
pub struct Pattern(regex::Regex);

impl Pattern {
    pub fn new(text: &str) -> Result<Pattern, String> {
        regex::Regex::new(text).map(Pattern).map_err(|error| {
            let message = error.to_string();
            message.lines().last().unwrap_or_default().trim_start_matches("error: ").into()
        })
    }
}

#[derive(Clone, Default)]
pub struct Policy {
    /// The passes whose remarks are shown as text, for each [`Kind`].
    pub shown: [Option<Pattern>; 3],
    /// Whether remarks are written as YAML.
    pub records: bool,
    /// Limits that to some passes.
    pub recorded: Option<Pattern>,
    pub with_hotness: bool,
    /// Colder remarks are dropped.
    pub hotness_threshold: u64,
}

impl Policy {
    /// Whether it is worth making such a remark.
    #[inline]
    pub fn wants(&self, kind: Kind, pass: &str) -> bool {
        self.shows(kind, pass) || self.keeps_record_of(pass)
    }

    #[inline]
    fn shows(&self, kind: Kind, pass: &str) -> bool {
        self.shown[kind as usize].as_ref().is_some_and(|pattern| pattern.0.is_match(pass))
    }

    #[inline]
    fn keeps_record_of(&self, pass: &str) -> bool {
        self.records && self.recorded.as_ref().is_none_or(|pattern| pattern.0.is_match(pass))
    }

    /// Appends a remark to what is shown and to what is recorded, as far as it is wanted there.
    pub fn write(&self, mut remark: Remark, text: &mut Vec<u8>, record: &mut Vec<u8>) {
        remark.hotness = remark.hotness.filter(|_| self.with_hotness);
        if remark.hotness.unwrap_or(0) < self.hotness_threshold {
            return;
        }
        if self.shows(remark.kind, remark.pass) && (!remark.is_verbose || remark.hotness.is_some())
        {
            remark.write_text(text);
        }
        if self.keeps_record_of(remark.pass) {
            yaml::write(&remark, record);
        }
    }
}
