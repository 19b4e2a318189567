//! Sets of points, as the words of a bit set that are not empty.

use smallvec::SmallVec;

/// The number of a word, and its bits.
pub(super) type Word = (u32, u64);

#[derive(Clone, Default)]
pub(super) struct Points(SmallVec<[Word; 1]>);

/// The bits of a word that are among the points from `first` to `last`.
#[inline]
pub(super) fn bits_within(word: u32, first: u32, last: u32) -> u64 {
    let low = if first / 64 == word { u64::MAX << (first % 64) } else { u64::MAX };
    if last / 64 == word { low & u64::MAX >> (63 - last % 64) } else { low }
}

#[inline]
pub(super) fn words_within(first: u32, last: u32) -> impl Iterator<Item = Word> + Clone {
    (first / 64..last / 64 + 1).map(move |word| (word, bits_within(word, first, last)))
}

impl Points {
    #[inline]
    pub(super) fn words(&self) -> impl ExactSizeIterator<Item = Word> + Clone {
        self.0.iter().copied()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn len(&self) -> u32 {
        self.words().map(|(_, bits)| bits.count_ones()).sum()
    }

    /// The first and the last of a set that is not empty.
    #[inline]
    pub(super) fn bounds(&self) -> (u32, u32) {
        let (first, last) = (self.0[0], self.0[self.0.len() - 1]);
        (first.0 * 64 + first.1.trailing_zeros(), last.0 * 64 + last.1.ilog2())
    }

    /// The words must come in order.
    #[inline]
    pub(super) fn push(&mut self, (word, bits): Word) {
        match self.0.last_mut() {
            _ if bits == 0 => {}
            Some(last) if last.0 == word => last.1 |= bits,
            _ => self.0.push((word, bits)),
        }
    }

    #[inline]
    fn starting_at(&self, word: u32) -> &[Word] {
        &self.0[self.0.partition_point(|known| known.0 < word)..]
    }

    #[inline]
    pub(super) fn bits_of(&self, word: u32) -> u64 {
        self.starting_at(word).first().filter(|found| found.0 == word).map_or(0, |found| found.1)
    }

    #[inline]
    pub(super) fn has(&self, point: u32) -> bool {
        self.bits_of(point / 64) >> (point % 64) & 1 != 0
    }

    #[inline]
    pub(super) fn within(&self, first: u32, last: u32) -> impl Iterator<Item = Word> + Clone {
        let words =
            self.starting_at(first / 64).iter().take_while(move |known| known.0 <= last / 64);
        words.map(move |&(word, bits)| (word, bits & bits_within(word, first, last)))
    }

    /// The first point that is not before this one.
    pub(super) fn next(&self, point: u32) -> Option<u32> {
        self.within(point, u32::MAX)
            .find(|found| found.1 != 0)
            .map(|(word, bits)| word * 64 + bits.trailing_zeros())
    }

    pub(super) fn meets(&self, other: &Points) -> bool {
        let (few, many) = if self.0.len() < other.0.len() { (self, other) } else { (other, self) };
        few.words().any(|(word, bits)| many.bits_of(word) & bits != 0)
    }

    pub(super) fn absorb(&mut self, mut other: Points) {
        if self.0.len() < other.0.len() {
            std::mem::swap(self, &mut other);
        }
        let known = self.0.len();
        for (word, bits) in other.words() {
            match self.0[..known].binary_search_by_key(&word, |known| known.0) {
                Ok(at) => self.0[at].1 |= bits,
                Err(_) => self.0.push((word, bits)),
            }
        }
        if known > 0 && self.0.get(known).is_some_and(|added| added.0 < self.0[known - 1].0) {
            self.0.sort_by_key(|word| word.0);
        }
    }

    pub(super) fn without(&self, other: &Points) -> Points {
        self.words().map(|(word, bits)| (word, bits & !other.bits_of(word))).collect()
    }

    /// The first and the last of each run of consecutive points. A run ends with its word.
    pub(super) fn runs(&self) -> impl Iterator<Item = (u32, u32)> {
        self.words().flat_map(|(word, mut bits)| {
            std::iter::from_fn(move || {
                let start = (bits != 0).then(|| bits.trailing_zeros())?;
                let len = (bits >> start).trailing_ones();
                bits &= bits.wrapping_add(1 << start);
                Some((word * 64 + start, word * 64 + start + len - 1))
            })
        })
    }
}

impl Extend<Word> for Points {
    #[inline]
    fn extend<I: IntoIterator<Item = Word>>(&mut self, words: I) {
        words.into_iter().for_each(|word| self.push(word));
    }
}

impl FromIterator<Word> for Points {
    #[inline]
    fn from_iter<I: IntoIterator<Item = Word>>(words: I) -> Points {
        let mut points = Points::default();
        points.extend(words);
        points
    }
}
