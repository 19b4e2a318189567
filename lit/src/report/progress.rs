//! The progress bar: redrawn in place on a terminal, and a growing line of dots in a log.

use super::streams::{has_colour, is_terminal, paint};
use crate::cli::{Level, Options};
use crate::discovery::Test;
use crate::outcome::Outcome;
use std::time::Instant;
use termcolor::Color;

const ERASE: &str = "\r\x1b[K";
/// A log's whole bar; each character is two percent.
const DOTS: &str = " 0.. 10.. 20.. 30.. 40.. 50.. 60.. 70.. 80.. 90.. ";

pub(super) struct Progress {
    is_terminal: bool,
    has_colour: bool,
    /// Tests, and their expected seconds: done, and in all.
    tests: (usize, usize),
    work: (f64, f64),
    usual_time: f64,
    failures: usize,
    start: Instant,
    interval: f64,
    /// When the bar on this line was last drawn, and how many dots it has.
    drawn: Option<(Instant, usize)>,
}

impl Progress {
    pub(super) fn new(tests: &[Test], options: &Options) -> Option<Self> {
        let is_terminal = is_terminal();
        let is_usual = is_terminal && options.print_result_after == Level::All;
        if !options.progress_bar && (!is_usual || options.no_progress_bar) {
            return None;
        }
        let known = || tests.iter().filter_map(|test| test.last_time).map(f64::abs);
        let usual_time = (known().sum::<f64>() / known().count().max(1) as f64).max(1e-6);
        let mut progress = Progress {
            is_terminal,
            has_colour: has_colour(),
            tests: (0, tests.len()),
            work: (0.0, 0.0),
            usual_time,
            failures: 0,
            start: Instant::now(),
            interval: options.min_output_interval.unwrap_or(0.0),
            drawn: None,
        };
        progress.work.1 = tests.iter().map(|test| progress.expected_time(test)).sum();
        Some(progress)
    }

    fn expected_time(&self, test: &Test) -> f64 {
        test.last_time.map_or(self.usual_time, f64::abs).max(1e-6)
    }

    pub(super) fn advance(&mut self, test: &Test, outcome: &Outcome) -> String {
        self.tests.0 += 1;
        self.work.0 += self.expected_time(test);
        self.failures += usize::from(outcome.code.is_failure);
        let is_recent =
            self.drawn.is_some_and(|(time, _)| time.elapsed().as_secs_f64() < self.interval);
        if is_recent && self.tests.0 < self.tests.1 { String::new() } else { self.draw() }
    }

    pub(super) fn draw(&mut self) -> String {
        let (done, total) = self.tests;
        let dots = DOTS.len() * done / total;
        // A number is never shown by half.
        let dots = dots + usize::from(dots % 5 == 1);
        match self.drawn.replace((Instant::now(), dots)) {
            _ if self.is_terminal => self.bar(),
            Some((_, shown)) => DOTS[shown..dots].to_owned(),
            None => format!("Testing: {}", &DOTS[..dots]),
        }
    }

    fn bar(&self) -> String {
        let ((done, total), share) = (self.tests, (self.work.0 / self.work.1).min(1.0));
        let mut status = format!("{done}/{total}");
        if self.failures > 0 {
            status += &format!(", {} failed", self.failures);
        }
        if share > 0.0 {
            let left = (self.start.elapsed().as_secs_f64() * (1.0 - share) / share).ceil() as u64;
            status += &format!(", ETA {:02}:{:02}:{:02}", left / 3600, left / 60 % 60, left % 60);
        }
        let columns = rustix::termios::tcgetwinsize(std::io::stdout())
            .map_or(0, |size| usize::from(size.ws_col));
        let width =
            if columns == 0 { 80 } else { columns }.saturating_sub(status.len() + 10).min(40);
        let filled = "=".repeat((width as f64 * share) as usize);
        let colour = if self.failures > 0 { Color::Red } else { Color::Green };
        let bar = paint(&format!("{filled:-<width$}"), self.has_colour.then_some(colour));
        format!("{ERASE}{:3.0}% [{bar}] {status}", share * 100.0)
    }

    /// Makes room for a line of other text.
    pub(super) fn clear(&mut self) -> &'static str {
        match self.drawn.take() {
            None => "",
            Some(_) if self.is_terminal => ERASE,
            Some(_) => "\n",
        }
    }

    pub(super) fn finish(mut self, is_cut_short: bool) -> &'static str {
        if is_cut_short && self.drawn.is_some() { "\n" } else { self.clear() }
    }
}
