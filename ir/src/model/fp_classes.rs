//! The meaning of `nofpclass(...)`.

bitflags::bitflags! {
    /// Classes of floating-point values, with the bits that `llvm.is.fpclass` gives them.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct FpClasses: u16 {
        /// `snan`
        const SIGNALING_NAN = 1;
        /// `qnan`
        const QUIET_NAN = 1 << 1;
        /// `ninf`
        const NEGATIVE_INFINITY = 1 << 2;
        /// `nnorm`
        const NEGATIVE_NORMAL = 1 << 3;
        /// `nsub`
        const NEGATIVE_SUBNORMAL = 1 << 4;
        /// `nzero`
        const NEGATIVE_ZERO = 1 << 5;
        /// `pzero`
        const POSITIVE_ZERO = 1 << 6;
        /// `psub`
        const POSITIVE_SUBNORMAL = 1 << 7;
        /// `pnorm`
        const POSITIVE_NORMAL = 1 << 8;
        /// `pinf`
        const POSITIVE_INFINITY = 1 << 9;

        /// `nan`
        const NAN = Self::SIGNALING_NAN.bits() | Self::QUIET_NAN.bits();
        /// `inf`
        const INFINITY = Self::NEGATIVE_INFINITY.bits() | Self::POSITIVE_INFINITY.bits();
        /// `zero`
        const ZERO = Self::NEGATIVE_ZERO.bits() | Self::POSITIVE_ZERO.bits();
        /// `sub`
        const SUBNORMAL = Self::NEGATIVE_SUBNORMAL.bits() | Self::POSITIVE_SUBNORMAL.bits();
        /// `norm`
        const NORMAL = Self::NEGATIVE_NORMAL.bits() | Self::POSITIVE_NORMAL.bits();
    }
}

impl FpClasses {
    /// Each word comes before those for its parts.
    const WORDS: [(Self, &str); 16] = [
        (Self::all(), "all"),
        (Self::NAN, "nan"),
        (Self::SIGNALING_NAN, "snan"),
        (Self::QUIET_NAN, "qnan"),
        (Self::INFINITY, "inf"),
        (Self::NEGATIVE_INFINITY, "ninf"),
        (Self::POSITIVE_INFINITY, "pinf"),
        (Self::ZERO, "zero"),
        (Self::NEGATIVE_ZERO, "nzero"),
        (Self::POSITIVE_ZERO, "pzero"),
        (Self::SUBNORMAL, "sub"),
        (Self::NEGATIVE_SUBNORMAL, "nsub"),
        (Self::POSITIVE_SUBNORMAL, "psub"),
        (Self::NORMAL, "norm"),
        (Self::NEGATIVE_NORMAL, "nnorm"),
        (Self::POSITIVE_NORMAL, "pnorm"),
    ];

    /// Reads the text between the parentheses: words, or a mask. What is not understood rules out
    /// nothing.
    pub(crate) fn parse(text: &str) -> Self {
        let classes = text.split_whitespace().filter_map(|word| match word.parse() {
            Ok(mask) => Self::from_bits(mask),
            Err(_) => {
                Self::WORDS.iter().find(|(_, known)| *known == word).map(|&(classes, _)| classes)
            }
        });
        classes.collect()
    }

    /// The text between the parentheses.
    pub fn spell(mut self) -> String {
        let mut words = Vec::new();
        for (classes, word) in Self::WORDS {
            if self.contains(classes) {
                words.push(word);
                self -= classes;
            }
        }
        words.join(" ")
    }
}
