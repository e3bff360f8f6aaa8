//! Scans the small leaves of a narrow tree.

use super::search::{Batch, Scan};
use super::{LEAF, MOST_FEATURES, Seeker, Tree};
use crate::distance::{Gauge, gauged};
use crate::error::Result;
use crate::runtime::simd::*;

pub(super) struct Narrow<S> {
    pub simd: S,
    pub p: usize,
    pub features: [[f64; LEAF]; MOST_FEATURES],
    pub limits: [f64; LEAF],
    pub reach: f64,
    queries: usize,
}

impl<S: Simd> Narrow<S> {
    #[inline(always)]
    pub fn new<K: Seeker>(simd: S, batch: &Batch<K>, p: usize) -> Self {
        let (features, limits) = ([[0.0; LEAF]; MOST_FEATURES], [f64::NEG_INFINITY; LEAF]);
        let mut scan = Self { simd, p, features, limits, reach: 0.0, queries: batch.queries.len() };
        for (query, &position) in batch.queries.iter().enumerate() {
            for (f, feature) in scan.features[..p].iter_mut().enumerate() {
                feature[query] = batch.tree.feature(f, position as usize)[0];
            }
            scan.refresh(batch, query);
        }
        scan.reach = greatest(simd, &scan.limits);
        scan
    }

    #[inline(always)]
    fn refresh<K: Seeker>(&mut self, batch: &Batch<K>, query: usize) {
        self.limits[query] = batch.limit(query, |radius| batch.tree.reach(radius));
    }

    /// A query's totals with the rows of a leaf, and which of those are within its limit.
    #[inline(always)]
    pub fn hits(
        &self,
        tree: &Tree,
        gauge: Gauge,
        span: std::ops::Range<usize>,
        query: usize,
    ) -> ([f64; LEAF], u64) {
        let mut totals = [f64x8::splat(self.simd, 0.0); LEAF / LANES];
        for f in 0..self.p {
            let values = &tree.feature(f, span.start)[..LEAF];
            for (chunk, total) in totals.iter_mut().enumerate() {
                let gap = load(self.simd, &values[chunk * LANES..]) - self.features[f][query];
                *total = gauge.add_eight(*total, gap);
            }
        }
        let (mut line, mut hits) = ([0.0; LEAF], 0);
        for (chunk, total) in totals.into_iter().enumerate() {
            store(total, &mut line[chunk * LANES..]);
            hits |= total.simd_le(self.limits[query]).to_bitmask() << (chunk * LANES);
        }
        (line, hits & ((1 << span.len()) - 1))
    }

    /// The queries whose radius reaches the node's box.
    #[inline(always)]
    pub fn reaching(&self, tree: &Tree, node: usize) -> u64 {
        let ((low, high), mut mask) = (tree.corners(node), 0);
        gauged!(gauge = tree.gauge => for first in (0..LEAF).step_by(LANES) {
            if first >= self.queries {
                break;
            }
            let mut total = f64x8::splat(self.simd, 0.0);
            for f in 0..self.p {
                let x = load(self.simd, &self.features[f][first..]);
                total = gauge.add_eight(total, x - x.max(low[f]).min(high[f]));
            }
            mask |= total.simd_le(load(self.simd, &self.limits[first..])).to_bitmask() << first;
        });
        mask
    }
}

impl<S: Simd> Scan for Narrow<S> {
    #[inline(always)]
    fn reach(&self) -> f64 {
        self.reach
    }

    /// Beyond the plane, the queries' balls fill little of the box around them.
    #[inline(always)]
    fn enters(&self, tree: &Tree, node: usize) -> bool {
        self.p <= 2 || self.reaching(tree, node) != 0
    }

    #[inline(always)]
    fn leaf<K: Seeker>(&mut self, batch: &mut Batch<K>, node: usize) -> Result<()> {
        let (tree, simd) = (batch.tree, self.simd);
        let span = tree.span(node);
        for query in set_bits(self.reaching(tree, node)) {
            if !batch.seeker.wants(batch.first + query, node) {
                continue;
            }
            let (line, hits) =
                gauged!(gauge = tree.gauge => self.hits(tree, gauge, span.clone(), query));
            let own = batch.queries[query] as usize;
            for at in set_bits(hits) {
                let other = span.start + at;
                let foreign =
                    batch.groups.map_or(own != other, |groups| groups.of[own] != groups.of[other]);
                if foreign && line[at] <= self.limits[query] {
                    let distance = match tree.exact {
                        Some(metric) => metric.finish(line[at], self.p),
                        None => tree.distance(own, other),
                    };
                    batch.seeker.offer(batch.first + query, other, distance);
                    self.refresh(batch, query);
                }
            }
        }
        self.reach = greatest(simd, &self.limits);
        Ok(())
    }
}
