//! Long lists of neighbours, for which keeping the order at each step would be quadratic.

use super::{Seeker, Tree};
use crate::data::Row;
use crate::distance::{Accuracy, STRIP, stride};
use crate::error::Result;
use crate::runtime::{Job, forced};

/// About so many rows of a sample are among a query's neighbours.
const EXPECTED: usize = 32;
/// So many of them lie within its guessed radius, which is then rarely too short.
const COVERED: usize = 48;

impl Tree<'_> {
    /// Writes `k` positions and distances for each query, nearest first.
    pub(super) fn long_lists(
        &self,
        job: &Job,
        (queries, ranks): (&[u32], &[u32]),
        others: &mut [u32],
        distances: &mut [f64],
    ) -> Result<()> {
        let k = others.len() / queries.len();
        let mut open = Vec::from_iter(0..queries.len());
        for is_guessed in [true, false] {
            let radii = match is_guessed {
                true => self.guesses(queries, k)?,
                false => vec![f64::INFINITY; open.len()],
            };
            let mut pools = Pools::new(k, ranks, radii);
            let positions = Vec::from_iter(open.iter().map(|&query| queries[query]));
            self.search(job, &positions, None, &mut pools)?;
            let mut found = pools.keys.into_iter();
            open.retain(|&query| {
                let Some(mut keys) = found.next().filter(|keys| keys.len() >= k) else {
                    return true;
                };
                keys.select_nth_unstable(k - 1);
                keys[..k].sort_unstable();
                for (at, &key) in (query * k..).zip(&keys[..k]) {
                    (others[at], distances[at]) = (key as u32, distance_of(key));
                }
                false
            });
            if open.is_empty() {
                break;
            }
        }
        Ok(())
    }

    /// Radii that nearly always hold `k` rows. In many dimensions, a search that starts without
    /// one takes the distances of several times as many.
    fn guesses(&self, queries: &[u32], k: usize) -> Result<Vec<f64>> {
        let count = EXPECTED * self.len() / k;
        let pays = !self.is_narrow() && !self.space.is_remote() && count <= 64 * k;
        if count <= COVERED || !forced::shortcut(pays) {
            return Ok(vec![f64::INFINITY; queries.len()]);
        }
        let sample = Vec::from_iter((0..count).map(|at| self.rows[at * self.len() / count]));
        let rows: Vec<Row> = queries.iter().map(|&query| self.rows[query as usize]).collect();
        let (mut lines, mut values) = (vec![Vec::new(); rows.len()], Vec::new());
        for columns in sample.chunks(self.space.block_len()) {
            let stride = stride(columns.len());
            values.resize(rows.len().next_multiple_of(STRIP) * stride, 0.0);
            self.space.panel(columns, Accuracy::Sum).fill(&rows, &mut values)?;
            for (line, values) in lines.iter_mut().zip(values.chunks(stride)) {
                line.extend(values[..columns.len()].iter().map(|value| value.abs().to_bits()));
                if line.len() > COVERED {
                    line.select_nth_unstable(COVERED);
                    line.truncate(COVERED + 1);
                }
            }
        }
        Ok(lines.iter().map(|line| f64::from_bits(line[COVERED])).collect())
    }
}

/// Each query collects up to 2k candidates, and then keeps the better half.
struct Pools<'a> {
    k: usize,
    ranks: &'a [u32],
    /// A candidate's distance, rank and position, which sort as one number.
    keys: Vec<Vec<u128>>,
    radii: Vec<f64>,
}

impl<'a> Pools<'a> {
    fn new(k: usize, ranks: &'a [u32], radii: Vec<f64>) -> Self {
        Self { k, ranks, keys: vec![Vec::new(); radii.len()], radii }
    }

    fn halve(&mut self, query: usize) {
        let keys = &mut self.keys[query];
        self.radii[query] = distance_of(*keys.select_nth_unstable(self.k - 1).1);
        keys.truncate(self.k);
    }
}

impl Seeker for Pools<'_> {
    #[inline(always)]
    fn radius(&self, query: usize) -> f64 {
        self.radii[query]
    }

    #[inline(always)]
    fn offer(&mut self, query: usize, other: usize, distance: f64) {
        // A screen lets some through that are farther, while nearer ones beyond a guess stay out.
        if distance > self.radii[query] {
            return;
        }
        let place = u64::from(self.ranks[other]) << 32 | other as u64;
        let keys = &mut self.keys[query];
        keys.push(u128::from(distance.abs().to_bits()) << 64 | u128::from(place));
        let is_first = keys.len() == self.k && self.radii[query] == f64::INFINITY;
        if is_first || keys.len() == 2 * self.k {
            self.halve(query);
        }
    }
}

fn distance_of(key: u128) -> f64 {
    f64::from_bits((key >> 64) as u64)
}
