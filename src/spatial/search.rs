//! The one search: a batch of queries walks the tree, nearest boxes first, and each query is
//! offered the rows within its radius.

use aligned_vec::{AVec, avec};

use super::{LEAF, MOST_FEATURES, Tree};
use crate::data::Row;
use crate::distance::{Accuracy, Metric, Panel, STRIP, stride};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Job, spans};

/// Covers the rounding between a distance and its square.
pub(super) const SLACK: f64 = 1.0 + 1e-10;

/// What is sought. A `query` is an index into the positions given to [`Tree::search`].
pub trait Seeker {
    /// No row farther than this is of use. It may only shrink, and is negative once none is.
    fn radius(&self, query: usize) -> f64;

    /// Considers the row at position `other`, which is never the query itself.
    fn offer(&mut self, query: usize, other: usize, distance: f64);

    /// Whether a row under `node` could be of use, for reasons other than its distance.
    fn wants(&self, _query: usize, _node: usize) -> bool {
        true
    }
}

/// A group for each position. A query is offered only the rows of other groups.
pub struct Groups<'a> {
    pub of: &'a [u32],
    /// The group of all the rows under each node, or [`Self::MIXED`].
    nodes: Vec<u32>,
}

impl<'a> Groups<'a> {
    const MIXED: u32 = u32::MAX;

    pub fn new(tree: &Tree, of: &'a [u32]) -> Self {
        let common = |a, b| if a == b { a } else { Self::MIXED };
        let leaf = |span: std::ops::Range<usize>| of[span].iter().copied().reduce(common);
        Self { of, nodes: tree.summarize(|span| leaf(span).unwrap_or(Self::MIXED), common) }
    }
}

impl Tree<'_> {
    /// No row within `radius` of another is farther than this by squared Euclidean distance.
    #[inline(always)]
    pub(super) fn squared(&self, radius: f64) -> f64 {
        self.dense.map_or(radius, |dense| dense.metric.squared(radius, dense.p) * SLACK)
    }

    /// Searches for the `queries` of one of [`Tree::tasks`].
    pub fn search(
        &self,
        job: &Job,
        queries: &[u32],
        groups: Option<&Groups>,
        seeker: &mut impl Seeker,
    ) -> Result<()> {
        let (mut corners, mut stack) = (vec![0.0; 2 * self.p], Vec::new());
        let mut batch = Batch { job, tree: self, queries, first: 0, groups, seeker };
        if !self.is_narrow() {
            self.enclose(queries.iter().map(|&q| q as usize), &mut corners);
            let rows: Vec<Row> = queries.iter().map(|&q| self.rows[q as usize]).collect();
            let mut scan = Tiles::new(&batch, &rows);
            return batch.walk(&mut scan, &corners, &mut stack);
        }
        if groups.is_some() && queries.len() > 4 * LEAF {
            // Deep inside a large group, one walk shows that none of the queries can find anything.
            self.enclose(queries.iter().map(|&q| q as usize), &mut corners);
            let radius =
                (0..queries.len()).map(|query| batch.seeker.radius(query)).fold(0.0, larger);
            let mut probe = Probe { reach: self.squared(radius), found: false };
            batch.walk(&mut probe, &corners, &mut stack)?;
            if !probe.found {
                return Ok(());
            }
        }
        for piece in self.pieces(queries, 0) {
            job.check()?;
            (batch.first, batch.queries) = (piece.start, &queries[piece]);
            self.enclose(batch.queries.iter().map(|&q| q as usize), &mut corners);
            vectorized!(simd => {
                // In the plane, loops of a known length pay.
                if self.p == 2 {
                    batch.walk(&mut Narrow::new(simd, &batch, 2), &corners[..4], &mut stack)
                } else {
                    batch.walk(&mut Narrow::new(simd, &batch, self.p), &corners, &mut stack)
                }
            })?;
        }
        Ok(())
    }
}

pub(super) struct Batch<'a, K> {
    pub job: &'a Job,
    pub tree: &'a Tree<'a>,
    pub queries: &'a [u32],
    /// The seeker's number for the first of `queries`.
    pub first: usize,
    pub groups: Option<&'a Groups<'a>>,
    pub seeker: &'a mut K,
}

/// A way to compare the queries with the rows of a leaf.
pub(super) trait Scan {
    /// The largest squared Euclidean distance at which any query could still find something.
    fn reach(&self) -> f64;
    /// Whether to look under an inner node that is within that reach of the queries' box.
    fn enters(&self, _tree: &Tree, _node: usize) -> bool {
        true
    }
    fn leaf<K: Seeker>(&mut self, batch: &mut Batch<K>, node: usize) -> Result<()>;
}

impl<K: Seeker> Batch<'_, K> {
    #[inline(always)]
    pub fn walk(
        &mut self,
        scan: &mut impl Scan,
        corners: &[f64],
        stack: &mut Vec<(usize, f64)>,
    ) -> Result<()> {
        let (tree, (low, high)) = (self.tree, corners.split_at(corners.len() / 2));
        let home = self.queries[0] as usize;
        let shared_group = self.groups.filter(|groups| {
            self.queries.iter().all(|&q| groups.of[q as usize] == groups.of[home])
        });
        stack.push((0, 0.0));
        while let Some((node, gap)) = stack.pop() {
            if gap > scan.reach()
                || shared_group.is_some_and(|groups| groups.nodes[node] == groups.of[home])
                || !self.is_wanted(node)
            {
                continue;
            }
            let Some([a, b]) = tree.children(node) else {
                scan.leaf(self, node)?;
                continue;
            };
            if !scan.enters(tree, node) {
                continue;
            }
            let (a, b) = ((a, tree.gap(a, low, high)), (b, tree.gap(b, low, high)));
            let a_first = a.1 < b.1 || (a.1 == b.1 && home < tree.span(b.0).start);
            stack.extend(if a_first { [b, a] } else { [a, b] });
        }
        Ok(())
    }

    #[inline(always)]
    fn is_wanted(&self, node: usize) -> bool {
        for query in self.first..self.first + self.queries.len() {
            if self.seeker.wants(query, node) {
                return true;
            }
        }
        false
    }

    /// A query's radius in the units that `convert` gives, or −∞ if it wants nothing more.
    #[inline(always)]
    fn limit(&self, query: usize, convert: impl Fn(f64) -> f64) -> f64 {
        let radius = self.seeker.radius(self.first + query);
        if radius < 0.0 { f64::NEG_INFINITY } else { convert(radius) }
    }
}

/// Only notes whether there is any leaf to scan.
struct Probe {
    reach: f64,
    found: bool,
}

impl Scan for Probe {
    fn reach(&self) -> f64 {
        if self.found { -1.0 } else { self.reach }
    }

    fn leaf<K: Seeker>(&mut self, _: &mut Batch<K>, _: usize) -> Result<()> {
        self.found = true;
        Ok(())
    }
}

/// Scans the small leaves of a narrow tree, on exact squares.
pub(super) struct Narrow<S> {
    pub simd: S,
    pub p: usize,
    pub metric: Metric,
    pub features: [[f64; LEAF]; MOST_FEATURES],
    pub limits: [f64; LEAF],
    pub reach: f64,
}

impl<S: Simd> Narrow<S> {
    #[inline(always)]
    pub fn new<K: Seeker>(simd: S, batch: &Batch<K>, p: usize) -> Self {
        let metric = batch.tree.dense.map_or(Metric::Euclidean, |dense| dense.metric);
        let (features, limits) = ([[0.0; LEAF]; MOST_FEATURES], [f64::NEG_INFINITY; LEAF]);
        let mut scan = Self { simd, p, metric, features, limits, reach: 0.0 };
        for (query, &position) in batch.queries.iter().enumerate() {
            for f in 0..p {
                scan.features[f][query] = batch.tree.feature(f, position as usize)[0];
            }
            scan.refresh(batch, query);
        }
        scan.reach = greatest(simd, &scan.limits);
        scan
    }

    #[inline(always)]
    fn refresh<K: Seeker>(&mut self, batch: &Batch<K>, query: usize) {
        self.limits[query] =
            batch.limit(query, |radius| self.metric.squared(radius, self.p) * SLACK);
    }

    /// A query's squared distances to the rows of a leaf, and which of those are within its limit.
    #[inline(always)]
    pub fn hits(
        &self,
        tree: &Tree,
        span: std::ops::Range<usize>,
        query: usize,
    ) -> ([f64; LEAF], u64) {
        let mut totals = [f64x8::splat(self.simd, 0.0); LEAF / LANES];
        for f in 0..self.p {
            let values = &tree.feature(f, span.start)[..LEAF];
            for (chunk, total) in totals.iter_mut().enumerate() {
                let gap = load(self.simd, &values[chunk * LANES..]) - self.features[f][query];
                *total += gap * gap;
            }
        }
        let (mut squares, mut hits) = ([0.0; LEAF], 0);
        for (chunk, total) in totals.into_iter().enumerate() {
            store(total, &mut squares[chunk * LANES..]);
            hits |= total.simd_le(self.limits[query]).to_bitmask() << (chunk * LANES);
        }
        (squares, hits & ((1 << span.len()) - 1))
    }

    /// The queries whose radius reaches the node's box.
    #[inline(always)]
    pub fn reaching(&self, tree: &Tree, node: usize) -> u64 {
        let ((low, high), mut mask) = (tree.corners(node), 0);
        for first in (0..LEAF).step_by(LANES) {
            let mut total = f64x8::splat(self.simd, 0.0);
            for f in 0..self.p {
                let x = load(self.simd, &self.features[f][first..]);
                let gap = x - x.max(low[f]).min(high[f]);
                total = gap.mul_add(gap, total);
            }
            mask |= total.simd_le(load(self.simd, &self.limits[first..])).to_bitmask() << first;
        }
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
            let (squares, hits) = self.hits(tree, span.clone(), query);
            let own = batch.queries[query] as usize;
            for at in set_bits(hits) {
                let other = span.start + at;
                let foreign =
                    batch.groups.map_or(own != other, |groups| groups.of[own] != groups.of[other]);
                if foreign && squares[at] <= self.limits[query] {
                    batch.seeker.offer(
                        batch.first + query,
                        other,
                        self.metric.finish(squares[at], self.p),
                    );
                    self.refresh(batch, query);
                }
            }
        }
        self.reach = greatest(simd, &self.limits);
        Ok(())
    }
}

/// Screens a leaf with tiles, and computes the distance only of the pairs that pass.
struct Tiles<'a> {
    panel: Box<dyn Panel + 'a>,
    values: AVec<f64>,
    /// By query, in the units of the screen, padded like a line of a tile.
    limits: Vec<f64>,
    /// Each query's group, or its position if there are no groups.
    keys: Vec<f64>,
    reach: f64,
}

impl<'a> Tiles<'a> {
    fn new<K: Seeker>(batch: &Batch<'a, K>, rows: &'a [Row]) -> Self {
        let (space, stride) = (batch.tree.space, stride(rows.len()));
        let height = space.strip_len();
        let mut keys: Vec<f64> =
            batch.queries.iter().map(|&q| Self::key(batch, q as usize)).collect();
        keys.resize(stride, 0.0);
        let (values, limits) = (avec![0.0; height * stride], vec![f64::NEG_INFINITY; stride]);
        let mut scan =
            Self { panel: space.panel(rows, Accuracy::Near), values, limits, keys, reach: 0.0 };
        scan.measure_reach(batch);
        scan
    }

    fn key<K>(batch: &Batch<K>, position: usize) -> f64 {
        batch.groups.map_or(position as u32, |groups| groups.of[position]).into()
    }

    fn measure_reach<K: Seeker>(&mut self, batch: &Batch<K>) {
        let radius =
            (0..batch.queries.len()).map(|query| batch.seeker.radius(query)).fold(-1.0, larger);
        self.reach = if radius < 0.0 { radius } else { batch.tree.squared(radius) };
    }

    /// Offers what passes the screen among up to [`STRIP`] positions, whose lines start at `at`.
    #[inline(always)]
    fn strip<S: Simd, K: Seeker>(
        &mut self,
        simd: S,
        batch: &mut Batch<K>,
        others: std::ops::Range<usize>,
        at: usize,
    ) {
        let (tree, stride) = (batch.tree, self.limits.len());
        let values = &self.values[at..][..STRIP * stride];
        for first in (0..batch.queries.len()).step_by(LANES) {
            let mut nearest = load(simd, &values[first..]);
            for r in 1..STRIP {
                nearest = nearest.min(load(simd, &values[r * stride + first..]));
            }
            if nearest.simd_le(load(simd, &self.limits[first..])).all_false() {
                continue;
            }
            for (other, line) in others.clone().zip(values.chunks_exact(stride)) {
                let near = load(simd, &line[first..]).simd_le(load(simd, &self.limits[first..]));
                let foreign = load(simd, &self.keys[first..]).simd_ne(Self::key(batch, other));
                for query in set_bits((near & foreign).to_bitmask()).map(|lane| first + lane) {
                    // Another query of the group may have shrunk the radius since.
                    if line[query] <= batch.limit(query, |radius| self.panel.limit(radius)) {
                        let distance = match tree.space.is_remote() {
                            true => line[query],
                            false => tree.space.distance(
                                tree.rows[batch.queries[query] as usize],
                                tree.rows[other],
                            ),
                        };
                        batch.seeker.offer(query, other, distance);
                    }
                    self.limits[query] = batch.limit(query, |radius| self.panel.limit(radius));
                }
            }
        }
    }
}

impl Scan for Tiles<'_> {
    fn reach(&self) -> f64 {
        self.reach
    }

    fn leaf<K: Seeker>(&mut self, batch: &mut Batch<K>, node: usize) -> Result<()> {
        for query in 0..batch.queries.len() {
            let limit = batch.limit(query, |radius| self.panel.limit(radius));
            self.limits[query] =
                if batch.seeker.wants(query, node) { limit } else { f64::NEG_INFINITY };
        }
        let stride = self.limits.len();
        for tile in spans(batch.tree.span(node), self.values.len() / stride) {
            batch.job.check()?;
            let ahead = &batch.tree.rows[tile.end..];
            batch.tree.space.prefetch(&ahead[..STRIP.min(ahead.len())]);
            self.panel.fill(&batch.tree.rows[tile.clone()], &mut self.values)?;
            for strip in spans(tile.clone(), STRIP) {
                let at = (strip.start - tile.start) * stride;
                vectorized!(simd => self.strip(simd, batch, strip, at));
            }
        }
        self.measure_reach(batch);
        Ok(())
    }
}
