//! The two kinds of declaration that recur: typed indices, and enums that have a spelling.

/// A typed index into an arena. It holds the index plus one, so that its `Option` is free.
macro_rules! entity {
    ($(#[$doc:meta])* $vis:vis $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $vis struct $name(std::num::NonZeroU32);

        impl cranelift_entity::EntityRef for $name {
            #[inline]
            fn new(index: usize) -> Self {
                $name(std::num::NonZeroU32::MIN.saturating_add(index as u32))
            }

            #[inline]
            fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                write!(out, "{}({})", stringify!($name), self.0.get() - 1)
            }
        }
    };
}

/// An enum and the word that stands for each variant in text.
macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($(#[$each:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
        pub enum $name { $($(#[$each])* $variant,)* }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$variant,)*];

            #[inline]
            pub const fn name(self) -> &'static str {
                match self { $($name::$variant => $word,)* }
            }

            #[inline]
            pub fn from_name(name: &[u8]) -> Option<Self> {
                $(if name == $word.as_bytes() { return Some($name::$variant); })*
                None
            }
        }
    };
}
