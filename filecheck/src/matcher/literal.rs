//! Finds literals in the input, by scanning it, or through an index once scanning has cost more
//! than an index would. That keeps thousands of `CHECK-DAG` or `CHECK-NOT` over one range linear.

use memchr::memmem;
use std::cell::{Cell, OnceCell};
use std::ops::Range;

/// An index costs about as much as this many scans of the whole text.
const SCANS_PER_INDEX: usize = 128;
/// In a shorter range, a scan is as quick as a look-up.
const SHORT_RANGE: usize = 2048;

pub(super) struct LiteralSearch<'t> {
    text: &'t [u8],
    /// For needles of at least 8 bytes, and of at least 4.
    tiers: [Tier; 2],
}

struct Tier {
    gram: usize,
    scanned: Cell<usize>,
    index: OnceCell<Index>,
}

impl<'t> LiteralSearch<'t> {
    pub(super) fn new(text: &'t [u8]) -> Self {
        let tier = |gram| Tier { gram, scanned: Cell::new(0), index: OnceCell::new() };
        LiteralSearch { text, tiers: [tier(8), tier(4)] }
    }

    fn tier(&self, needle: &[u8]) -> Option<&Tier> {
        self.tiers.iter().find(|tier| needle.len() >= tier.gram)
    }

    /// Smaller for a needle that is likely to occur less often.
    pub(super) fn frequency(&self, needle: &[u8]) -> (usize, isize) {
        let index = self.tier(needle).and_then(|tier| tier.index.get());
        // Without an index, a needle counts as rare: scanning for it is what gets one built.
        let unknown = if self.tier(needle).is_some() { 0 } else { usize::MAX };
        let is_indexed = self.tiers.iter().any(|tier| tier.index.get().is_some());
        let count = index.map_or(unknown, |index| index.rarest_gram(needle).1.len());
        (if is_indexed { count } else { 0 }, -needle.len().cast_signed())
    }

    pub(super) fn finder<'a>(&'a self, needle: &'a [u8], range: &Range<usize>) -> Finder<'a> {
        let tier = self.tier(needle).filter(|_| range.len() > SHORT_RANGE);
        let worn_out = |tier: &&Tier| {
            tier.scanned.get() / SCANS_PER_INDEX > self.text.len()
                && u32::try_from(self.text.len()).is_ok()
        };
        let index =
            tier.filter(worn_out).map(|t| t.index.get_or_init(|| Index::new(self.text, t.gram)));
        let method = match index.map(|index| index.rarest_gram(needle)) {
            // Checking a candidate costs as much as scanning some dozens of bytes.
            Some((offset, positions)) if positions.len() < self.text.len() / 64 => {
                Method::Indexed { offset, positions }
            }
            _ => Method::Scan(OnceCell::new(), tier.map(|tier| &tier.scanned)),
        };
        Finder { text: self.text, needle, method }
    }
}

pub(super) struct Finder<'a> {
    text: &'a [u8],
    needle: &'a [u8],
    method: Method<'a>,
}

enum Method<'a> {
    Scan(OnceCell<Box<memmem::Finder<'a>>>, Option<&'a Cell<usize>>),
    /// Where the gram at `offset` in the needle may occur.
    Indexed {
        offset: usize,
        positions: &'a [u32],
    },
}

impl Finder<'_> {
    /// Most matches follow the previous one closely, and are found before a scan could be set up.
    fn find_nearby(&self, window: &[u8]) -> Option<usize> {
        let mut starts =
            memchr::memchr_iter(self.needle[0], &window[..window.len().min(256)]).take(12);
        let last = self.needle.len() - 1;
        starts.find(|&at| {
            window.get(at + last) == self.needle.last() && window[at..].starts_with(self.needle)
        })
    }

    /// The start of the first occurrence that lies wholly in the range.
    pub(super) fn find(&self, range: Range<usize>) -> Option<usize> {
        let window = self.text.get(range.clone())?;
        match &self.method {
            Method::Scan(finder, scanned) => {
                let found = match finder.get() {
                    Some(finder) => finder.find(window),
                    None => self.find_nearby(window).or_else(|| {
                        finder
                            .get_or_init(|| Box::new(memmem::Finder::new(self.needle)))
                            .find(window)
                    }),
                };
                if let Some(scanned) = scanned {
                    scanned.set(scanned.get() + found.unwrap_or(window.len()));
                }
                Some(range.start + found?)
            }
            Method::Indexed { offset, positions } => {
                let skipped = positions.partition_point(|&at| (at as usize) < range.start + offset);
                let starts = positions[skipped..].iter().map(|&at| at as usize - offset);
                let mut starts = starts.take_while(|start| start + self.needle.len() <= range.end);
                starts.find(|&start| self.text[start..].starts_with(self.needle))
            }
        }
    }
}

/// The positions of the text, grouped by a hash of the `gram` bytes that start there.
struct Index {
    gram: usize,
    bits: u32,
    /// Where each group starts in `positions`, and where the last one ends.
    bounds: Vec<u32>,
    positions: Vec<u32>,
}

impl Index {
    fn new(text: &[u8], gram: usize) -> Index {
        let bits = (text.len() / 8).max(2).ilog2();
        let mut index = Index { gram, bits, bounds: Vec::new(), positions: Vec::new() };
        let mut bounds = vec![0; (1 << bits) + 1];
        text.windows(gram).for_each(|bytes| bounds[index.group(bytes)] += 1);
        let mut total = 0;
        for bound in &mut bounds {
            total += *bound;
            *bound = total;
        }
        let mut positions = vec![0; total as usize];
        for (at, bytes) in text.windows(gram).enumerate().rev() {
            let bound = &mut bounds[index.group(bytes)];
            *bound -= 1;
            positions[*bound as usize] = at as u32;
        }
        (index.bounds, index.positions) = (bounds, positions);
        index
    }

    #[inline]
    fn group(&self, bytes: &[u8]) -> usize {
        let word = |bytes: Option<&[u8; 4]>| u64::from(bytes.map_or(0, |b| u32::from_le_bytes(*b)));
        let gram = word(bytes.first_chunk()) << 32 | word(bytes.last_chunk());
        (gram.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - self.bits)) as usize
    }

    fn rarest_gram(&self, needle: &[u8]) -> (usize, &[u32]) {
        let positions = needle.windows(self.gram).map(|bytes| {
            let group = self.group(bytes);
            &self.positions[self.bounds[group] as usize..self.bounds[group + 1] as usize]
        });
        positions.enumerate().min_by_key(|(_, positions)| positions.len()).unwrap_or_default()
    }
}
