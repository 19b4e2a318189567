//! A set of bytes: what one position of a pattern accepts.

#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub(crate) struct ByteSet([u64; 4]);

impl ByteSet {
    pub(super) const ALL: ByteSet = ByteSet([!0; 4]);
    /// What `.` matches.
    pub(super) const NOT_NEWLINE: ByteSet = ByteSet([!(1 << b'\n'), !0, !0, !0]);

    pub(super) fn of(bytes: impl IntoIterator<Item = u8>) -> ByteSet {
        let mut set = ByteSet::default();
        bytes.into_iter().for_each(|byte| set.insert(byte));
        set
    }

    pub(super) fn insert(&mut self, byte: u8) {
        self.0[usize::from(byte >> 6)] |= 1 << (byte & 63);
    }

    #[inline]
    pub(super) fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte >> 6)] >> (byte & 63) & 1 != 0
    }

    pub(super) fn union(self, other: ByteSet) -> ByteSet {
        ByteSet(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    pub(super) fn only_byte(&self) -> Option<u8> {
        let mut words = self.0.iter().zip([0, 64, 128, 192]).filter(|(word, _)| **word != 0);
        let (word, base) = words.next().filter(|(word, _)| word.is_power_of_two())?;
        words.next().is_none().then_some(base + word.trailing_zeros() as u8)
    }

    /// What `[^…]` matches: never a newline.
    pub(super) fn negated(self) -> ByteSet {
        ByteSet(std::array::from_fn(|word| !self.0[word] & Self::NOT_NEWLINE.0[word]))
    }

    /// The set with the lower-case form of each of its letters.
    pub(super) fn with_lower_case(self) -> ByteSet {
        let capitals = (b'A'..=b'Z').filter(|&letter| self.contains(letter));
        self.union(ByteSet::of(capitals.map(|letter| letter.to_ascii_lowercase())))
    }

    /// The length of the longest prefix of `text` that is made of the set's bytes.
    #[inline]
    pub(super) fn span(&self, text: &[u8]) -> usize {
        let outsider = if *self == Self::NOT_NEWLINE {
            memchr::memchr(b'\n', text)
        } else {
            text.iter().position(|&byte| !self.contains(byte))
        };
        outsider.unwrap_or(text.len())
    }
}
