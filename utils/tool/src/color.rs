//! Colour with the same escape sequences as LLVM's tools, since tests match on their output.

use crate::{Host, Stream};
use std::io::{self, Write};
use termcolor::{Color, ColorSpec, WriteColor};

/// Whether a stream is a terminal that shows colour.
pub fn shows_color(host: &dyn Host, stream: Stream) -> bool {
    host.is_terminal(stream) && host.env("TERM").is_some_and(|name| name != "dumb")
}

/// A writer that passes colour on, or drops it.
pub struct Colored<W> {
    out: W,
    enabled: bool,
}

impl<W: Write> Colored<W> {
    pub fn new(out: W, enabled: bool) -> Self {
        Colored { out, enabled }
    }
}

impl<W: Write> Write for Colored<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

impl<W: Write> WriteColor for Colored<W> {
    fn supports_color(&self) -> bool {
        self.enabled
    }

    /// Every style is bold, and has at most one colour.
    fn set_color(&mut self, style: &ColorSpec) -> io::Result<()> {
        use Color::{Black, Blue, Cyan, Green, Magenta, Red, Yellow};
        let code = |color: &Color| {
            let known = [Black, Red, Green, Yellow, Blue, Magenta, Cyan];
            known.iter().position(|known| known == color).unwrap_or(known.len())
        };
        match (style.fg(), style.bg()) {
            _ if !self.enabled => Ok(()),
            (Some(color), _) => write!(self.out, "\x1b[0;1;3{}m", code(color)),
            (None, Some(color)) => write!(self.out, "\x1b[0;1;4{}m", code(color)),
            (None, None) => self.out.write_all(b"\x1b[1m"),
        }
    }

    fn reset(&mut self) -> io::Result<()> {
        if self.enabled { self.out.write_all(b"\x1b[0m") } else { Ok(()) }
    }
}

/// Writes bold text, in a colour or in the terminal's own.
pub fn paint(out: &mut dyn WriteColor, color: Option<Color>, text: &[u8]) -> io::Result<()> {
    out.set_color(ColorSpec::new().set_bold(true).set_fg(color))?;
    out.write_all(text)?;
    out.reset()
}
