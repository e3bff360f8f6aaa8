//! A k-d tree over some rows of a space.
//!
//! Where they fill a few dimensions it is *narrow*: leaves are small, and it keeps its own copy of
//! the coordinates to scan them. Otherwise a leaf is as large as a tile. Without coordinates the
//! boxes have no dimensions, nothing is pruned, and a search is a plain pass over tiles.

use std::ops::Range;

use super::builder::{Builder, Node};
use crate::data::Row;
use crate::distance::{Dense, Gauge, Guide, Metric, Space, gauged};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Job, append, forced, memory, tabulate};

/// The most rows in a leaf of a narrow tree.
pub const LEAF: usize = 32;
/// Up to here a tree is narrow without a trial, and its sums have the bits of `Space::distance`.
pub const FEW_FEATURES: usize = 8;
/// The most features of a narrow tree.
pub(super) const MOST_FEATURES: usize = 48;

pub struct Tree<'a> {
    pub space: &'a dyn Space,
    /// The rows in the order of the leaves. An index into it is called a position.
    pub rows: Vec<Row>,
    pub(super) guide: Option<Guide<'a>>,
    /// The guide's, at hand for the inner loops.
    pub(super) gauge: Gauge,
    /// Whether it is narrow, and its totals give the distances under this metric.
    pub(super) exact: Option<Metric>,
    /// The dimensions of a box.
    pub p: usize,
    nodes: Vec<Node>,
    /// The node at which searches start.
    pub(super) root: usize,
    /// The lower, then the upper corner of each node.
    boxes: Vec<f64>,
    /// In a narrow tree, each feature by position, padded by a leaf. Otherwise empty.
    features: Vec<Vec<f64>>,
    /// Where each leaf ends, and its node.
    leaves: Vec<(u32, u32)>,
}

impl<'a> Tree<'a> {
    /// `rows` must not be empty.
    pub fn new(job: &Job, space: &'a dyn Space, rows: &[Row]) -> Result<Self> {
        Self::of_parts(job, space, &[rows])
    }

    /// `guests` can be queries, but are never found.
    pub fn with_guests(
        job: &Job,
        space: &'a dyn Space,
        rows: &[Row],
        guests: &[Row],
    ) -> Result<Self> {
        let root = usize::from(!guests.is_empty());
        Ok(Self { root, ..Self::of_parts(job, space, &[rows, guests])? })
    }

    /// For searches between groups, whose `rows` lie side by side. Where boxes prune little, the
    /// pairs within a large group are worth skipping, so it gets a subtree of its own.
    pub fn of_groups(
        job: &Job,
        space: &'a dyn Space,
        rows: &[Row],
        group: impl Fn(Row) -> u32,
    ) -> Result<Self> {
        if may_be_narrow(space, FEW_FEATURES) {
            return Self::new(job, space, rows);
        }
        let (large, small): (Vec<_>, Vec<_>) = rows
            .chunk_by(|&a, &b| group(a) == group(b))
            .partition(|members| 5 * members.len() >= rows.len());
        Self::of_parts(job, space, &[&[&small.concat()[..]], &large[..]].concat())
    }

    /// Each part has its own subtree.
    fn of_parts(job: &Job, space: &'a dyn Space, parts: &[&[Row]]) -> Result<Self> {
        Self::build(job, space, parts, may_be_narrow(space, FEW_FEATURES))
    }

    pub(super) fn build(
        job: &Job,
        space: &'a dyn Space,
        parts: &[&[Row]],
        narrow: bool,
    ) -> Result<Self> {
        let guide = space.guide();
        let dense = guide.map(|guide| guide.dense);
        let p = dense.map_or(0, |dense| dense.p);
        let len = parts.iter().map(|part| part.len()).sum();
        let leaf = if narrow { LEAF } else { tile_len(space, len) };
        let builder = Builder { job, dense, leaf, piece: (len / 16).max(1 << 15) };
        let mut items = memory::reserve(len, "a search tree")?;
        let (mut nodes, scratch) = (Vec::new(), &mut vec![0.0; 2 * p]);
        for part in parts.iter().filter(|part| !part.is_empty()) {
            let start = items.len();
            append(&mut items, part.len(), |at| (0.0, part[at]));
            // A fork between this part and those after it.
            let fork = (items.len() < len).then_some(nodes.len());
            nodes.extend(fork.map(|_| Node { start: start as u32, end: len as u32, second: 0 }));
            builder.split(&mut items[start..], start, &mut nodes, scratch)?;
            if let Some(fork) = fork {
                nodes[fork].second = (nodes.len() - fork) as u32;
            }
        }
        let rows = tabulate(len, |at| items[at].1);
        drop(items);
        let features = dense
            .filter(|_| narrow)
            .map_or(Ok(Vec::new()), |dense| by_feature(job, dense, &rows))?;
        let leaves = nodes
            .iter()
            .zip(0..)
            .filter(|node| node.0.second == 0)
            .map(|(node, at)| (node.end, at))
            .collect();
        let (gauge, boxes) = (guide.map_or(Gauge::Squares, |guide| guide.gauge), Vec::new());
        let exact = guide
            .filter(|guide| narrow && p <= FEW_FEATURES && guide.is_exact())
            .map(|guide| guide.dense.metric);
        let mut tree =
            Self { space, rows, guide, gauge, exact, p, nodes, root: 0, boxes, features, leaves };
        tree.boxes = tree.enclose_nodes(job)?;
        Ok(tree)
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn is_narrow(&self) -> bool {
        !self.features.is_empty()
    }

    #[inline(always)]
    pub fn span(&self, node: usize) -> Range<usize> {
        self.nodes[node].start as usize..self.nodes[node].end as usize
    }

    #[inline(always)]
    pub fn children(&self, node: usize) -> Option<[usize; 2]> {
        let second = self.nodes[node].second as usize;
        if second == 0 { None } else { Some([node + 1, node + second]) }
    }

    #[inline(always)]
    pub fn corners(&self, node: usize) -> (&[f64], &[f64]) {
        self.boxes[2 * self.p * node..][..2 * self.p].split_at(self.p)
    }

    /// The total from a node's box to another box.
    #[inline(always)]
    pub fn gap(&self, node: usize, low: &[f64], high: &[f64]) -> f64 {
        self.gap_by(self.gauge, node, low, high)
    }

    /// The same, where the caller has the `gauge` as a constant.
    #[inline(always)]
    pub fn gap_by(&self, gauge: Gauge, node: usize, low: &[f64], high: &[f64]) -> f64 {
        let (own_low, own_high) = self.corners(node);
        let mut total = 0.0;
        gauged!(gauge = gauge => for f in 0..low.len() {
            let gap = larger(larger(own_low[f] - high[f], low[f] - own_high[f]), 0.0);
            total = gauge.add(total, gap);
        });
        total
    }

    /// One feature of a narrow tree, from a position on.
    #[inline(always)]
    pub fn feature(&self, f: usize, position: usize) -> &[f64] {
        &self.features[f][position..]
    }

    /// In a narrow tree, the squared distances from `point` to eight positions.
    #[inline(always)]
    pub fn squares<S: Simd>(&self, simd: S, point: &[f64], first: usize) -> f64x8<S> {
        let mut total = f64x8::splat(simd, 0.0);
        for (f, &coordinate) in point.iter().enumerate() {
            let gap = load(simd, self.feature(f, first)) - coordinate;
            total += gap * gap;
        }
        total
    }

    /// In an exact tree, the distance that a total stands for.
    #[inline(always)]
    pub fn finish(&self, total: f64) -> f64 {
        self.exact.map_or(total, |metric| metric.finish(total, self.p))
    }

    /// A value for each node: `leaf` of its positions, or `merge` of its children's values.
    pub fn summarize<T: Copy + Default + Send>(
        &self,
        leaf: impl Fn(Range<usize>) -> T + Sync,
        merge: impl Fn(T, T) -> T,
    ) -> Vec<T> {
        let mut values = tabulate(self.nodes.len(), |node| {
            self.children(node).map_or_else(|| leaf(self.span(node)), |_| T::default())
        });
        for node in (0..values.len()).rev() {
            if let Some([first, second]) = self.children(node) {
                values[node] = merge(values[first], values[second]);
            }
        }
        values
    }

    /// Which of the leaves holds a position.
    fn leaf_number(&self, position: u32) -> usize {
        self.leaves.partition_point(|leaf| leaf.0 <= position)
    }

    /// The node of that leaf.
    pub(super) fn leaf_of(&self, position: u32) -> usize {
        self.leaves[self.leaf_number(position)].1 as usize
    }

    /// The leaves that hold some positions, each with its part of them.
    pub(super) fn leaves(
        &self,
        positions: Range<usize>,
    ) -> impl Iterator<Item = (usize, Range<usize>)> {
        let first = self.leaf_number(positions.start as u32);
        self.leaves[first..].iter().map_while(move |&(end, node)| {
            let part = self.span(node as usize).start.max(positions.start)
                ..positions.end.min(end as usize);
            (!part.is_empty()).then_some((node as usize, part))
        })
    }

    /// The distance between two positions.
    #[inline(always)]
    pub fn distance(&self, a: usize, b: usize) -> f64 {
        if self.exact.is_none() {
            return self.space.distance(self.rows[a], self.rows[b]);
        }
        let gaps = self.features.iter().map(|values| values[a] - values[b]);
        self.finish(gaps.fold(0.0, |total, gap| self.gauge.add(total, gap)))
    }

    /// Writes the same from one position to several.
    #[inline(always)]
    pub fn distances(&self, own: usize, others: &[u32], out: &mut [f64]) {
        if self.exact.is_none() {
            let mut rows = [0; 16];
            for (others, out) in others.chunks(rows.len()).zip(out.chunks_mut(rows.len())) {
                rows.iter_mut().zip(others).for_each(|(row, &b)| *row = self.rows[b as usize]);
                self.space.distances(self.rows[own], &rows[..others.len()], out);
            }
            return;
        }
        out.fill(0.0);
        gauged!(gauge = self.gauge => for values in &self.features {
            let (values, own) = (&values[..], values[own]);
            for (total, &other) in out.iter_mut().zip(others) {
                *total = gauge.add(*total, own - values[other as usize]);
            }
        });
        if self.exact != Some(Metric::Euclidean) {
            return out.iter_mut().for_each(|total| *total = self.finish(*total));
        }
        vectorized!(simd => {
            let (fours, rest) = out.as_chunks_mut::<4>();
            for four in fours {
                f64x4::from_slice(simd, four).sqrt().store_slice(four);
            }
            rest.iter_mut().for_each(|total| *total = total.sqrt());
        });
    }

    /// Cuts rising positions into pieces of whole leaves: at most `most` positions, or one leaf.
    pub(super) fn pieces(&self, positions: &[u32], most: usize) -> Vec<Range<usize>> {
        let (mut pieces, mut at, mut leaf) = (Vec::<Range<usize>>::new(), 0, None);
        while let Some(&first) = positions.get(at) {
            let leaf = leaf.get_or_insert_with(|| self.leaf_number(first));
            while self.leaves[*leaf].0 <= first {
                *leaf += 1;
            }
            let end =
                at + positions[at..].iter().take_while(|&&q| q < self.leaves[*leaf].0).count();
            match pieces.last_mut() {
                Some(last) if end - last.start <= most => last.end = end,
                _ => pieces.push(at..end),
            }
            at = end;
        }
        pieces
    }

    /// Shares rising positions out among parallel searches.
    pub fn tasks(&self, positions: &[u32]) -> Vec<Range<usize>> {
        let narrow_task = (positions.len() / 64).clamp(128, 2048);
        self.pieces(
            positions,
            if self.is_narrow() {
                narrow_task
            } else {
                tile_len(self.space, self.len()).max(self.space.screen_len().min(192))
            },
        )
    }

    /// Writes the corners of the box around some positions.
    pub(super) fn enclose(
        &self,
        positions: impl Iterator<Item = usize> + Clone,
        corners: &mut [f64],
    ) {
        let (low, high) = corners.split_at_mut(self.p);
        if self.is_narrow() {
            for (f, values) in self.features.iter().enumerate() {
                let widen =
                    |(low, high), q: usize| (smaller(low, values[q]), larger(high, values[q]));
                (low[f], high[f]) =
                    positions.clone().fold((f64::INFINITY, f64::NEG_INFINITY), widen);
            }
        } else if let Some(Guide { dense, .. }) = self.guide {
            dense.enclose(positions.map(|q| self.rows[q]), low, high);
        }
    }

    fn enclose_nodes(&self, job: &Job) -> Result<Vec<f64>> {
        let (p, len) = (self.p, 2 * self.p);
        let (mut boxes, count) = (vec![0.0; len * self.nodes.len()], (1024 / len.max(1)).max(2));
        job.map(
            (0..).step_by(count).zip(boxes.chunks_mut(count * len.max(1))),
            |(first, boxes)| {
                (first..)
                    .zip(boxes.chunks_exact_mut(len))
                    .filter(|node| self.children(node.0).is_none())
                    .for_each(|(node, corners)| self.enclose(self.span(node), corners));
                Ok(())
            },
        )?;
        for node in (0..self.nodes.len()).rev() {
            let Some([first, second]) = self.children(node) else { continue };
            for f in 0..len {
                let (a, b) = (boxes[len * first + f], boxes[len * second + f]);
                boxes[len * node + f] = if f < p { smaller(a, b) } else { larger(a, b) };
            }
        }
        Ok(boxes)
    }
}

pub(super) fn may_be_narrow(space: &dyn Space, most_features: usize) -> bool {
    let is_flat = |guide: Guide| guide.is_tight() && guide.dense.p <= most_features;
    space.guide().is_some_and(is_flat) && forced::shortcut(true)
}

/// Each feature of some rows, padded by a leaf. A row lies anywhere, so it is fetched only once.
fn by_feature(job: &Job, dense: &Dense, rows: &[Row]) -> Result<Vec<Vec<f64>>> {
    const RUN: usize = 1 << 12;
    // The boxes take a fifth as much again.
    memory::probe(10 * dense.p * rows.len(), "a search tree")?;
    let mut features: Vec<_> = (0..dense.p).map(|_| vec![0.0; rows.len() + LEAF]).collect();
    let mut runs: Vec<_> = features.iter_mut().map(|values| values.chunks_mut(RUN)).collect();
    let next = |rows| (rows, runs.iter_mut().filter_map(Iterator::next).collect::<Vec<_>>());
    job.map(rows.chunks(RUN).map(next), |(rows, mut runs): (&[Row], _)| {
        for (at, &row) in rows.iter().enumerate() {
            runs.iter_mut().enumerate().for_each(|(f, run)| run[at] = dense.value(row, f));
        }
        Ok(())
    })?;
    Ok(features)
}

/// Smaller tiles prune better and share out more evenly, and larger ones run faster.
fn tile_len(space: &dyn Space, n: usize) -> usize {
    if space.fills_whole_tiles() {
        space.block_len()
    } else {
        (n / 24).max(96).min(space.screen_len())
    }
}
