//! Long lists of neighbours, for which keeping the order at each step would be quadratic.

use super::Seeker;

/// Each query collects up to 2k candidates, and then keeps the better half.
pub struct Pools<'a> {
    k: usize,
    ranks: &'a [u32],
    /// A candidate's distance, rank and position, which sort as one number.
    keys: Vec<Vec<u128>>,
    radii: Vec<f64>,
}

impl<'a> Pools<'a> {
    pub fn new(queries: usize, k: usize, ranks: &'a [u32]) -> Self {
        Self { k, ranks, keys: vec![Vec::new(); queries], radii: vec![f64::INFINITY; queries] }
    }

    /// Writes `k` positions and distances for each query, nearest first.
    pub fn finish(mut self, others: &mut [u32], distances: &mut [f64]) {
        let lists = others.chunks_mut(self.k).zip(distances.chunks_mut(self.k));
        for (query, (others, distances)) in lists.enumerate() {
            self.halve(query);
            let mut keys = std::mem::take(&mut self.keys[query]);
            keys.sort_unstable();
            for ((key, other), distance) in keys.into_iter().zip(others).zip(distances) {
                (*other, *distance) = (key as u32, distance_of(key));
            }
        }
    }

    fn halve(&mut self, query: usize) {
        let keys = &mut self.keys[query];
        if keys.len() >= self.k {
            self.radii[query] = distance_of(*keys.select_nth_unstable(self.k - 1).1);
            keys.truncate(self.k);
        }
    }
}

impl Seeker for Pools<'_> {
    #[inline(always)]
    fn radius(&self, query: usize) -> f64 {
        self.radii[query]
    }

    #[inline(always)]
    fn offer(&mut self, query: usize, other: usize, distance: f64) {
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
