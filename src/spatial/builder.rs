//! Cuts rows in two, again and again, into the nodes of a tree.

use super::{FEW_FEATURES, LEAF};
use crate::data::Row;
use crate::distance::Dense;
use crate::error::Result;
use crate::runtime::{Job, join};

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub start: u32,
    pub end: u32,
    /// How far after this node its second child is, or 0 in a leaf. The first comes next.
    pub second: u32,
}

pub(super) struct Builder<'a> {
    pub job: &'a Job,
    pub dense: Option<&'a Dense<'a>>,
    pub leaf: usize,
    /// The fewest rows of a node that a task takes. The tree must not depend on the threads.
    pub piece: usize,
}

/// A row, after the coordinate on which it is being split.
type Item = (f64, Row);

impl Builder<'_> {
    /// Orders the `items`, which begin at position `start`, and adds their subtree to the `nodes`.
    pub fn split(
        &self,
        items: &mut [Item],
        start: usize,
        nodes: &mut Vec<Node>,
        scratch: &mut [f64],
    ) -> Result<()> {
        let (own, len) = (nodes.len(), items.len());
        nodes.push(Node { start: start as u32, end: (start + len) as u32, second: 0 });
        if len <= self.leaf {
            return Ok(());
        }
        self.job.check()?;
        let middle = self.dense.map_or(Ok(len / 2), |dense| self.divide(dense, items, scratch))?;
        let (low, high) = items.split_at_mut(middle);
        if len < 64 * self.leaf {
            self.split(low, start, nodes, scratch)?;
            nodes[own].second = (nodes.len() - own) as u32;
            return self.split(high, start + middle, nodes, scratch);
        }
        let (mut later, mut other_scratch) = (Vec::new(), scratch.to_vec());
        let (first, second) = join(
            || self.split(low, start, nodes, scratch),
            || self.split(high, start + middle, &mut later, &mut other_scratch),
        );
        nodes[own].second = (nodes.len() - own) as u32;
        nodes.append(&mut later);
        first.and(second)
    }

    /// The widest feature of a sample, and its width. For small leaves in many features, one of two
    /// levels counts as wider: a box that mixes one-hot categories is near all of them.
    fn widest(&self, dense: &Dense, items: &[Item], scratch: &mut [f64]) -> (usize, f64) {
        let sample = items.iter().step_by((items.len() / 32).max(4)).map(|item| item.1);
        let (low, high) = scratch.split_at_mut(dense.p);
        dense.enclose(sample.clone(), low, high);
        let favors_levels = self.leaf == LEAF && dense.p > FEW_FEATURES;
        let width = |f: usize| {
            let is_at_end = |row| [low[f], high[f]].contains(&dense.value(row, f));
            let is_binary = favors_levels && sample.clone().all(is_at_end);
            (f, (high[f] - low[f]) * if is_binary { 8.0 } else { 1.0 })
        };
        (0..dense.p)
            .map(width)
            .fold((0, 0.0), |best, next| if next.1 > best.1 { next } else { best })
    }

    /// Partitions the items across their widest feature, and returns the boundary.
    fn divide(&self, dense: &Dense, items: &mut [Item], scratch: &mut [f64]) -> Result<usize> {
        let len = items.len();
        let (widest, width) = self.widest(dense, items, scratch);
        let read = |items: &mut [Item]| {
            items.iter_mut().fold(0.0, |sum, item| {
                item.0 = dense.value(item.1, widest);
                sum + item.0
            })
        };
        let sum = match len < 2 * self.piece {
            true => read(items),
            false => {
                self.job.map(items.chunks_mut(self.piece), |items| Ok(read(items)))?.iter().sum()
            }
        };
        if width == 0.0 {
            // Copies go by their rows, like their ranks, so that lists of neighbours need no sorting.
            items.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            return Ok(len / 2);
        }
        // The mean tends to fall between clusters, and needs no search.
        let mean = sum / len as f64;
        // A category, or a class among probabilities, is a small share that its feature cuts off
        // whole. Halving would scatter the others.
        let few = if dense.p > FEW_FEATURES { (len / 128).max(12).min(len / 8) } else { len / 8 };
        self.job.divide(items, (self.piece, few), |item| item.0 < mean, |a, b| a.0.total_cmp(&b.0))
    }
}
