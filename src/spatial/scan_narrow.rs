//! Scans the small leaves of a narrow tree.

use super::search::{Batch, Scan};
use super::{LEAF, Seeker, Tree};
use crate::distance::{Gauge, gauged};
use crate::error::Result;
use crate::runtime::simd::*;

/// Runs the body with `$P` as the constant of [`Narrow`] that suits a tree.
macro_rules! shaped {
    ($tree:expr, $P:ident => $body:expr) => {
        match ($tree.gauge, $tree.p) {
            (Gauge::Squares, 2) => shaped!($P = 2 => $body),
            (Gauge::Squares, 3) => shaped!($P = 3 => $body),
            (_, ..=super::FEW_FEATURES) => shaped!($P = super::FEW_FEATURES => $body),
            _ => shaped!($P = super::tree::MOST_FEATURES => $body),
        }
    };
    ($P:ident = $features:expr => $body:expr) => {{
        const $P: usize = $features;
        $body
    }};
}
pub(super) use shaped;

/// Each feature of the rows of a leaf, and of some after them.
pub(super) type Leaf<'a, const P: usize> = [&'a [f64; LEAF]; P];

/// A leaf of queries, with room for `P` features. Up to 3, it sums the squares of all, without loops.
pub(super) struct Narrow<S, const P: usize> {
    pub simd: S,
    gauge: Gauge,
    p: usize,
    pub features: [[f64; LEAF]; P],
    pub limits: [f64; LEAF],
    pub reach: f64,
    queries: usize,
}

impl<S: Simd, const P: usize> Narrow<S, P> {
    #[inline(always)]
    pub fn new<K: Seeker>(simd: S, batch: &Batch<K>) -> Self {
        let (features, limits) = ([[0.0; LEAF]; P], [f64::NEG_INFINITY; LEAF]);
        let (&Tree { gauge, p, .. }, queries) = (batch.tree, batch.queries.len());
        let mut scan = Self { simd, gauge, p, features, limits, reach: 0.0, queries };
        for f in 0..scan.p() {
            let values = batch.tree.feature(f, 0);
            for (out, &position) in scan.features[f].iter_mut().zip(batch.queries) {
                *out = values[position as usize];
            }
        }
        (0..queries).for_each(|query| scan.refresh(batch, query));
        scan.reach = greatest(simd, &scan.limits);
        scan
    }

    #[inline(always)]
    pub fn p(&self) -> usize {
        if P <= 3 { P } else { self.p.min(P) }
    }

    #[inline(always)]
    pub fn gauge(&self) -> Gauge {
        if P <= 3 { Gauge::Squares } else { self.gauge }
    }

    #[inline(always)]
    fn refresh<K: Seeker>(&mut self, batch: &Batch<K>, query: usize) {
        self.limits[query] = batch.limit(query, |radius| batch.tree.reach(radius));
    }

    #[inline(always)]
    pub fn leaf_at<'a>(&self, tree: &'a Tree, start: usize) -> Leaf<'a, P> {
        let mut leaf = [&[0.0; LEAF]; P];
        for (f, values) in leaf[..self.p()].iter_mut().enumerate() {
            *values = tree.feature(f, start).first_chunk().expect("features are padded by a leaf");
        }
        leaf
    }

    /// A query's totals with the rows of a leaf, and which of those are within its limit.
    #[inline(always)]
    pub fn hits(&self, gauge: Gauge, leaf: &Leaf<P>, query: usize) -> ([f64; LEAF], u64) {
        let mut totals = [f64x8::splat(self.simd, 0.0); LEAF / LANES];
        for (values, own) in leaf[..self.p()].iter().zip(&self.features) {
            for (chunk, total) in totals.iter_mut().enumerate() {
                let gap = load(self.simd, &values[chunk * LANES..]) - own[query % LEAF];
                *total = gauge.add_eight(*total, gap);
            }
        }
        let (mut line, mut hits) = ([0.0; LEAF], 0);
        for (chunk, total) in totals.into_iter().enumerate() {
            store(total, &mut line[chunk * LANES..]);
            hits |= total.simd_le(self.limits[query % LEAF]).to_bitmask() << (chunk * LANES);
        }
        (line, hits)
    }

    /// The queries whose radius reaches the node's box.
    #[inline(always)]
    pub fn reaching(&self, tree: &Tree, node: usize) -> u64 {
        let ((low, high), mut mask) = (tree.corners(node), 0);
        let (low, high) = (&low[..self.p()], &high[..self.p()]);
        gauged!(gauge = self.gauge() => for first in (0..LEAF).step_by(LANES) {
            if first >= self.queries {
                break;
            }
            let mut total = f64x8::splat(self.simd, 0.0);
            for f in 0..self.p() {
                let x = load(self.simd, &self.features[f][first..]);
                total = gauge.add_eight(total, x - x.max(low[f]).min(high[f]));
            }
            mask |= total.simd_le(load(self.simd, &self.limits[first..])).to_bitmask() << first;
        });
        mask
    }
}

impl<S: Simd, const P: usize> Scan for Narrow<S, P> {
    #[inline(always)]
    fn reach(&self) -> f64 {
        self.reach
    }

    #[inline(always)]
    fn gap(&self, tree: &Tree, node: usize, low: &[f64], high: &[f64]) -> f64 {
        tree.gap_by(self.gauge(), node, &low[..self.p()], high)
    }

    /// Beyond the plane, the queries' balls fill little of the box around them.
    #[inline(always)]
    fn enters(&self, tree: &Tree, node: usize) -> bool {
        self.p() <= 2 || self.reaching(tree, node) != 0
    }

    #[inline(always)]
    fn leaf<K: Seeker>(&mut self, batch: &mut Batch<K>, node: usize) -> Result<()> {
        let (tree, reaching) = (batch.tree, self.reaching(batch.tree, node));
        if reaching == 0 {
            return Ok(());
        }
        let span = tree.span(node);
        let leaf = self.leaf_at(tree, span.start);
        for query in set_bits(reaching) {
            if !batch.seeker.wants(batch.first + query, node) {
                continue;
            }
            let (line, hits) = gauged!(gauge = self.gauge() => self.hits(gauge, &leaf, query));
            let own = batch.queries[query] as usize;
            for at in set_bits(hits & ((1 << span.len()) - 1)) {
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
        self.reach = greatest(self.simd, &self.limits);
        Ok(())
    }
}
