//! Where a distance falls among many sorted ones, mostly without a search.

use crate::error::Result;
use crate::runtime::{Job, memory};

/// Cells that fit in the L2 cache together, as a power of two.
pub const REGION_BITS: u32 = 14;
const BIN_BITS: u32 = 9;

/// Cuts a range into cells of about one value each, however skewed the values: first into bins
/// of equally many bit patterns, and then each bin into as many equal cells as it has values.
pub struct Grid {
    /// The bits of the range's ends.
    base: u64,
    top: u64,
    /// Moves the bits of an offset from `base` to the top.
    shift: u32,
    bins: Box<[Bin; 1 << BIN_BITS]>,
}

#[derive(Default)]
struct Bin {
    first_cell: u32,
    count: u32,
    /// In place of equal cells, where the values crowd together, as those between categories do.
    finer: Option<Box<Grid>>,
}

impl Grid {
    /// `values` are sorted.
    pub fn new(values: &[f64], first_cell: u32) -> Self {
        let top = values.last().map_or(0, |value| value.to_bits());
        let positive = values.get(values.partition_point(|&value| value == 0.0));
        let least = positive.map_or(top, |value| value.to_bits());
        // A little lower, so that zeros have a bin to themselves.
        let base = least.saturating_sub(((top - least) >> (BIN_BITS - 2)) + 1);
        let shift = ((top - base) | 1).leading_zeros();
        let bins = Box::new(std::array::from_fn(|_| Bin::default()));
        let mut grid = Self { base, top, shift, bins };
        for values in values.chunks(64) {
            let first = grid.split(values[0]).0;
            if first == grid.split(values[values.len() - 1]).0 {
                grid.bins[first].count += values.len() as u32;
            } else {
                values.iter().for_each(|&value| grid.bins[grid.split(value).0].count += 1);
            }
        }
        let (mut next, width) = (0, u64::MAX >> BIN_BITS >> shift);
        for bin in grid.bins.iter_mut() {
            let own = &values[next..][..bin.count as usize];
            bin.first_cell = first_cell + next as u32;
            bin.finer = is_crowded(own, width).then(|| Box::new(Self::new(own, bin.first_cell)));
            next += own.len();
        }
        grid
    }

    /// How many of its `values` lie before each cell, and before the two that follow the last.
    pub fn starts(&self, job: &Job, values: &[f64]) -> Result<Vec<u32>> {
        const LEN: usize = 1 << REGION_BITS;
        let mut starts = memory::filled(0, values.len() + 3, "the index of a slab of distances")?;
        job.map((0..).step_by(LEN).zip(starts[1..].chunks_mut(LEN)), |(first, ends)| {
            let before = |cell| values.partition_point(|&value| self.cell(value) < cell);
            let own = before(first)..before(first + LEN);
            own.clone().for_each(|at| ends[self.cell(values[at]) - first] = at as u32 + 1);
            let mut last = own.start as u32;
            for end in ends {
                last = last.max(*end);
                *end = last;
            }
            Ok(())
        })?;
        Ok(starts)
    }

    /// A value's bin, and how far into it the value lies, out of 2³².
    #[inline(always)]
    fn split(&self, value: f64) -> (usize, u64) {
        let both = value.to_bits().min(self.top).saturating_sub(self.base) << self.shift;
        ((both >> (64 - BIN_BITS)) as usize, both << BIN_BITS >> 32)
    }

    /// It never falls as the value rises.
    #[inline(always)]
    pub fn cell(&self, value: f64) -> usize {
        let mut grid = self;
        loop {
            let (bin, part) = grid.split(value);
            let Bin { first_cell, count, finer } = &grid.bins[bin];
            match finer {
                Some(finer) => grid = finer,
                None => return *first_cell as usize + ((part * u64::from(*count)) >> 32) as usize,
            }
        }
    }
}

/// Whether a quarter of many `values`, not all equal, lie in a sliver of their bin's `width`.
fn is_crowded(values: &[f64], width: u64) -> bool {
    let eighth = values.len() / 8;
    let span = |at: usize| values[(at + 2) * eighth - 1].to_bits() - values[at * eighth].to_bits();
    values.len() > 1 << 12
        && values.first() != values.last()
        && (0..7).any(|at| span(at) < width / 64)
}
