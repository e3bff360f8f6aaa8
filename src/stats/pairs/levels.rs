//! How often each distance occurs, where there are only a few: among ratings, categories and sets.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::values::{BOTH, Line, PairValues, Side};
use crate::error::Result;
use crate::runtime::forced;

/// The rows whose pairs show whether there are few.
const TRIAL: usize = 256;
const MOST_LEVELS: usize = 1 << 17;
const SLOTS: usize = 1 << 14;

/// By the bits of a distance: its pairs within clusters, and those between them.
pub type Levels = BTreeMap<u64, [usize; 2]>;

impl PairValues<'_> {
    /// `None` if there are too many.
    pub fn levels(&self) -> Result<Option<Levels>> {
        let n = self.rows.len();
        if !forced::shortcut(n > 2 * TRIAL) {
            return Ok(None);
        }
        let sample = self.thinned((n / TRIAL).max(12));
        let pairs = sample.count(Side::Within) + sample.count(Side::Between);
        let are_few = sample.count_levels()?.is_some_and(|counts| 8 * counts.len() < pairs);
        let counts = if forced::shortcut(are_few) { self.count_levels()? } else { None };
        Ok(counts.map(Levels::from_iter))
    }

    fn count_levels(&self) -> Result<Option<HashMap<u64, [usize; 2]>>> {
        let add = |counter: &mut Counter, line: &Line| {
            counter.add(line);
            [0.0; 2]
        };
        let mut all = Counter::default();
        for counter in self.scan(BOTH, add)?.1 {
            if counter.is_full() {
                return Ok(None);
            }
            counter.recent.into_iter().chain(counter.others).for_each(|level| all.file(level));
        }
        Ok(Some(all.others))
    }
}

type Level = (u64, [usize; 2]);

#[derive(Default)]
struct Counter {
    /// A slot for each hash, which nearly always holds the distance at hand.
    recent: Vec<Level>,
    /// What has had to leave its slot.
    others: HashMap<u64, [usize; 2]>,
}

impl Counter {
    fn is_full(&self) -> bool {
        self.others.len() > MOST_LEVELS
    }

    fn add(&mut self, line: &Line) {
        if self.is_full() {
            return;
        }
        let (mut recent, side) = (std::mem::take(&mut self.recent), line.side as usize);
        recent.resize(SLOTS, Level::default());
        let slots = &mut recent[..SLOTS];
        for (at, value) in line.values.iter().enumerate() {
            let bits = value.to_bits();
            let slot = &mut slots
                [(bits.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOTS.ilog2())) as usize];
            if slot.0 != bits {
                self.file(std::mem::replace(slot, (bits, [0; 2])));
            }
            slot.1[side] += line.count(at);
        }
        self.recent = recent;
    }

    #[cold]
    fn file(&mut self, (bits, [within, between]): Level) {
        if within + between > 0 {
            let counts = self.others.entry(bits).or_default();
            *counts = [counts[0] + within, counts[1] + between];
        }
    }
}
