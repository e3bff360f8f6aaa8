//! The metrics that take a row as the set of its features that are not zero.

use strum::EnumString;

use crate::data::Row;
use crate::runtime::simd::larger;

#[derive(Clone, Copy, Debug, PartialEq, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Boolean {
    /// Only on values of 0 and 1.
    Hamming,
    Jaccard,
    Dice,
    SokalSneath,
    RogersTanimoto,
    RussellRao,
    Yule,
}

impl Boolean {
    /// Between two rows, from the features that they share out of `p`, and the sizes of their
    /// sets. Each is one division of whole numbers, so what ties on paper ties here. 0/0 is 0.
    #[inline(always)]
    pub fn distance(self, shared: f64, [a, b]: [f64; 2], p: f64) -> f64 {
        let (unequal, union) = (a + b - 2.0 * shared, a + b - shared);
        let (above, below) = match self {
            Self::Hamming => (unequal, p),
            Self::Jaccard => (unequal, union),
            Self::Dice => (unequal, a + b),
            Self::SokalSneath => (2.0 * unequal, union + unequal),
            Self::RogersTanimoto => (2.0 * unequal, p + unequal),
            Self::RussellRao => (p - shared, p),
            Self::Yule => {
                let discordant = (a - shared) * (b - shared);
                (2.0 * discordant, shared * (p - union) + discordant)
            }
        };
        above / larger(below, 1.0)
    }

    /// [`Self::distance`] in vectors, for a line of what a row shares with some columns. Each comes
    /// with the size of its set.
    pub fn finish_line(
        self,
        (row, own): (Row, f64),
        (columns, sizes): (&[Row], &[f64]),
        p: f64,
        line: &mut [f64],
    ) {
        macro_rules! finish {
            ($($name:ident)+) => {match self {$(
                Self::$name => for (value, (&size, &column)) in line.iter_mut().zip(sizes.iter().zip(columns)) {
                    let distance = Self::$name.distance(*value, [own, size], p);
                    *value = if Self::$name.joins_copies() || column != row { distance } else { 0.0 };
                },
            )+}};
        }
        vectorized!(_ => finish!(Hamming Jaccard Dice SokalSneath RogersTanimoto RussellRao Yule));
    }

    /// [`Space::has_coarse_screens`](super::Space::has_coarse_screens), which takes denominators
    /// of at most 2¹⁶, for sets of these `sizes` out of `p` features.
    pub fn is_coarse(self, p: usize, sizes: &[f64]) -> bool {
        let most = sizes.iter().copied().fold(0.0, larger);
        let largest_denominator = match self {
            Self::Hamming | Self::RussellRao => return true,
            Self::Jaccard | Self::Dice | Self::SokalSneath => 4.0 * most,
            Self::RogersTanimoto => 2.0 * p as f64,
            Self::Yule => p as f64 * most,
        };
        largest_denominator <= 65_536.0
    }

    /// Whether equal rows are 0 apart. A row is always 0 from itself.
    #[inline(always)]
    pub fn joins_copies(self) -> bool {
        self != Self::RussellRao
    }
}
