//! Integer labels, and their renumbering from 0.

use foldhash::HashMap;

use crate::error::Result;
use crate::runtime::{Job, add_up, memory, tally};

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

    pub fn get(&self, row: usize) -> i64 {
        match self {
            Self::Narrow(labels) => labels[row].into(),
            Self::Wide(labels) => labels[row],
        }
    }

    /// A quick upper bound on the number of clusters.
    pub fn most_clusters(&self) -> usize {
        let (low, high) = match self {
            Self::Narrow(labels) => extent(labels),
            Self::Wide(labels) => extent(labels),
        };
        high.abs_diff(low).saturating_add(1).min(self.len() as u64) as usize
    }

    pub fn encode(&self, job: &Job) -> Result<Encoded> {
        match self {
            Self::Narrow(labels) => encode(job, labels),
            Self::Wide(labels) => encode(job, labels),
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

fn encode<T: Label>(job: &Job, labels: &[T]) -> Result<Encoded> {
    let len = (labels.len() / 32).max(1 << 13);
    let extents = job.map(labels.chunks(len), |labels| Ok(extent(labels)))?;
    let (low, high) =
        extents.into_iter().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
    let most = high.abs_diff(low).min(labels.len() as u64) as usize;
    memory::probe(5 * labels.len() + 80 * most, "numbering the labels")?;
    let count =
        |slots, codes: &[u32]| tally(slots, codes.len(), |at| (codes[at] as usize, 1_usize));
    // First a slot for each value that may occur: its offset if they lie close, else by hashing.
    let mut codes = vec![0; labels.len()];
    let (slots, counts): (Vec<i64>, _) = if most < labels.len() {
        let len = len.max(16 * most);
        let counts = job.map(codes.chunks_mut(len).zip(labels.chunks(len)), |(codes, labels)| {
            vectorized!(_ => {
                // A copy, since a captured value would be read again after each store.
                let (low, codes) = (low, &mut codes[..]);
                codes.iter_mut().zip(labels).for_each(|(code, &label)| *code = (label.into() - low) as u32);
            });
            Ok(count(most + 1, codes))
        })?;
        ((low..=high).collect(), add_up(counts))
    } else {
        let (mut seen, mut slots) = (HashMap::default(), Vec::new());
        for (code, &label) in codes.iter_mut().zip(labels) {
            *code = *seen.entry(label.into()).or_insert_with(|| {
                slots.push(label.into());
                slots.len() as u32 - 1
            });
        }
        let counts = count(slots.len(), &codes);
        (slots, counts)
    };
    let mut used: Vec<usize> = (0..slots.len()).filter(|&slot| counts[slot] > 0).collect();
    used.sort_unstable_by_key(|&slot| slots[slot]);
    if !used.iter().copied().eq(0..used.len()) {
        let mut code_of = vec![0; slots.len()];
        for (code, &slot) in (0..).zip(&used) {
            code_of[slot] = code;
        }
        job.map(codes.chunks_mut(len), |codes| {
            codes.iter_mut().for_each(|code| *code = code_of[*code as usize]);
            Ok(())
        })?;
    }
    let (names, sizes) = used.iter().map(|&slot| (slots[slot], counts[slot])).unzip();
    Ok(Encoded { codes, names, sizes })
}
