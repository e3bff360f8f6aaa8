//! The one search: a batch of queries walks the tree, nearest boxes first, and each query is
//! offered the rows within its radius.

use super::scan_narrow::{Narrow, shaped};
use super::scan_wide::Tiles;
use super::{LEAF, Tree};
use crate::data::Row;
use crate::distance::Gauge;
use crate::error::Result;
use crate::runtime::Job;
use crate::runtime::simd::*;

/// Covers the rounding between a distance and its total.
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
    /// No row within `radius` of another is farther than this by the gauge.
    #[inline(always)]
    pub(super) fn reach(&self, radius: f64) -> f64 {
        self.guide.as_ref().map_or(radius, |guide| guide.reach(radius) * SLACK)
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
            let mut probe = Probe { reach: self.reach(radius), found: false };
            batch.walk(&mut probe, &corners, &mut stack)?;
            if !probe.found {
                return Ok(());
            }
        }
        for piece in self.pieces(queries, 0) {
            job.check()?;
            (batch.first, batch.queries) = (piece.start, &queries[piece]);
            self.enclose(batch.queries.iter().map(|&q| q as usize), &mut corners);
            vectorized!(simd => shaped!(self, P => {
                batch.walk(&mut Narrow::<_, P>::new(simd, &batch), &corners, &mut stack)
            }))?;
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
    /// The largest total at which any query could still find something.
    fn reach(&self) -> f64;
    #[inline(always)]
    fn gap(&self, tree: &Tree, node: usize, low: &[f64], high: &[f64]) -> f64 {
        tree.gap(node, low, high)
    }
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
        stack.push((tree.root, 0.0));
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
            let (a, b) = ((a, scan.gap(tree, a, low, high)), (b, scan.gap(tree, b, low, high)));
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
    pub fn limit(&self, query: usize, convert: impl Fn(f64) -> f64) -> f64 {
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
