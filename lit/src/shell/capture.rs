//! The start and the end of a stream, in bounded memory.

use std::collections::VecDeque;
use std::fs::File;
use std::os::unix::fs::FileExt;

pub(super) struct Capture {
    pub limit: usize,
    pub total: u64,
    head: Vec<u8>,
    tail: VecDeque<u8>,
}

impl Capture {
    pub(super) fn new(limit: usize) -> Self {
        Capture { limit, total: 0, head: Vec::new(), tail: VecDeque::new() }
    }

    /// Reads only the parts of `file` that are kept.
    pub(super) fn of_file(file: &File, limit: usize) -> Self {
        let mut capture = Capture::new(limit);
        let total = file.metadata().map_or(0, |metadata| metadata.len());
        let kept = total.min(limit as u64);
        let head = kept.min(limit.div_ceil(2) as u64);
        for (offset, length) in [(0, head), (total - (kept - head), kept - head)] {
            let mut bytes = vec![0; length as usize];
            if file.read_exact_at(&mut bytes, offset).is_ok() {
                capture.push(&bytes);
            }
        }
        Capture { total, ..capture }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        let room = self.limit.div_ceil(2) - self.head.len();
        let (head, rest) = bytes.split_at(room.min(bytes.len()));
        self.head.extend(head);
        let rest = &rest[rest.len().saturating_sub(self.limit / 2)..];
        self.tail.drain(..(self.tail.len() + rest.len()).saturating_sub(self.limit / 2));
        self.tail.extend(rest);
    }

    pub(super) fn is_truncated(&self) -> bool {
        self.total > self.limit as u64
    }

    pub(super) fn is_blank(&self) -> bool {
        !self.is_truncated() && self.head.iter().chain(&self.tail).all(u8::is_ascii_whitespace)
    }

    /// What was kept, with a line in the place of what was not.
    pub(super) fn text(&self) -> Vec<u8> {
        let mut text = self.head.clone();
        if self.is_truncated() {
            text.pop_if(|last| *last == b'\n');
            text.extend(format!("\n[{} bytes left out]\n", self.total - self.limit as u64).bytes());
        }
        text.extend(&self.tail);
        text
    }
}
