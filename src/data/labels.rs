//! Integer labels, and their renumbering from 0.

use foldhash::HashMap;

use crate::error::Result;
use crate::runtime::{memory, tally};

#[derive(Clone, Copy)]
pub enum Labels<'a> {
    Narrow(&'a [i32]),
    Wide(&'a [i64]),
}

/// What [`Labels`] hold.
pub trait Label: Copy + Ord + std::ops::BitOr<Output = Self> + Into<i64> + Default + Sync {}
impl Label for i32 {}
impl Label for i64 {}

/// Labels renumbered 0..k in rising order.
pub struct Encoded {
    pub codes: Vec<u32>,
    /// The label that each code stands for.
    pub names: Vec<i64>,
    pub sizes: Vec<usize>,
}

impl Labels<'_> {
    pub fn len(&self) -> usize {
        match self {
            Self::Narrow(labels) => labels.len(),
            Self::Wide(labels) => labels.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A quick upper bound on the number of clusters.
    pub fn most_clusters(&self) -> usize {
        let (low, high) = match self {
            Self::Narrow(labels) => extent(labels),
            Self::Wide(labels) => extent(labels),
        };
        high.abs_diff(low).saturating_add(1).min(self.len() as u64) as usize
    }

    pub fn encode(&self) -> Result<Encoded> {
        match self {
            Self::Narrow(labels) => encode(labels),
            Self::Wide(labels) => encode(labels),
        }
    }
}

/// Bounds on the labels: the smallest and the largest, or for a few labels from 0, up to twice that.
pub fn extent<T: Label>(labels: &[T]) -> (i64, i64) {
    // This takes a quarter of the time of comparing 64-bit integers.
    let bits =
        vectorized!(_ => labels.iter().fold(T::default(), |bits, &label| bits | label)).into();
    if (0..labels.len().min(1 << 14).isqrt() as i64).contains(&bits) {
        return (0, bits);
    }
    let first = labels.first().copied().unwrap_or_default();
    vectorized!(_ => {
        let (mut low, mut high) = (first, first);
        for &label in labels {
            (low, high) = (low.min(label), high.max(label));
        }
        (low.into(), high.into())
    })
}

fn encode<T: Label>(labels: &[T]) -> Result<Encoded> {
    let (low, high) = extent(labels);
    let most = high.abs_diff(low).min(labels.len() as u64) as usize;
    memory::probe(4 * labels.len() + 80 * most, "numbering the labels")?;
    // First a slot for each value that may occur: its offset if they lie close, else by hashing.
    let (mut codes, slots): (Vec<u32>, Vec<i64>) = if high.abs_diff(low) < labels.len() as u64 {
        let mut codes = vec![0; labels.len()];
        vectorized!(_ => for (code, &label) in codes.iter_mut().zip(labels) {
            *code = (label.into() - low) as u32;
        });
        (codes, (low..=high).collect())
    } else {
        let (mut seen, mut slots) = (HashMap::default(), Vec::new());
        let slot = |&label: &T| {
            *seen.entry(label.into()).or_insert_with(|| {
                slots.push(label.into());
                slots.len() as u32 - 1
            })
        };
        (labels.iter().map(slot).collect(), slots)
    };
    let counts = tally(slots.len(), codes.len(), |row| (codes[row] as usize, 1_usize));
    let mut used: Vec<usize> = (0..slots.len()).filter(|&slot| counts[slot] > 0).collect();
    used.sort_unstable_by_key(|&slot| slots[slot]);
    if !used.iter().copied().eq(0..used.len()) {
        let mut code_of = vec![0; slots.len()];
        for (code, &slot) in (0..).zip(&used) {
            code_of[slot] = code;
        }
        codes.iter_mut().for_each(|code| *code = code_of[*code as usize]);
    }
    let (names, sizes) = used.iter().map(|&slot| (slots[slot], counts[slot])).unzip();
    Ok(Encoded { codes, names, sizes })
}
