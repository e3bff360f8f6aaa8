//! The groups of Borůvka's algorithm, and the edges that have joined them.
//!
//! Near positions lie together, and groups are numbered in order of appearance. So most edges join
//! groups of one chunk, and only the few others are left to one thread.

use crate::error::Result;
use crate::runtime::{Job, forced, tabulate};
use crate::spatial::{Edge, UnionFind};

pub struct Forest {
    /// By position.
    pub groups: Vec<u32>,
    pub count: usize,
    /// How many positions, or groups, a task takes. It is a power of two.
    pub chunk: usize,
    /// For each chunk of positions, the highest group in it.
    highest: Vec<u32>,
    pub edges: Vec<Edge>,
}

impl Forest {
    pub fn new(n: usize) -> Self {
        let chunk = if forced::shortcut(true) { 1 << 14 } else { 16 };
        let highest = (1..=n.div_ceil(chunk)).map(|at| (n.min(at * chunk) - 1) as u32).collect();
        let groups = tabulate(n, |position| position as u32);
        Self { groups, count: n, chunk, highest, edges: Vec::with_capacity(n) }
    }

    /// For each chunk of positions, the groups that first appear in it: the lowest of them, and
    /// their part of `values`.
    pub fn share<'v, T>(
        &self,
        mut values: &'v mut [T],
    ) -> impl Iterator<Item = (u32, &'v mut [T])> {
        let mut first = 0;
        self.highest.iter().map(move |&highest| {
            let len = (highest + 1).saturating_sub(first);
            first += len;
            (first - len, values.split_off_mut(..len as usize).unwrap_or_default())
        })
    }

    /// Joins each group along its edge in `best`, unless that closes a cycle.
    pub fn join(&mut self, job: &Job, best: &[Edge]) -> Result<()> {
        let (groups, chunk) = (&self.groups, self.chunk);
        let parts = job.map((0..).step_by(chunk).zip(best.chunks(chunk)), |(first, best)| {
            let (mut sets, mut joins, mut leaving) =
                (UnionFind::new(best.len()), Vec::with_capacity(best.len()), Vec::new());
            for (own, &edge) in (0..).zip(best).filter(|edge| edge.1.exists()) {
                let other = groups[edge.b as usize].wrapping_sub(first);
                if other as usize >= best.len() {
                    leaving.push(edge);
                } else if sets.union(own, other) {
                    joins.push(edge);
                }
            }
            Ok((sets.into_labels(), joins, leaving))
        })?;
        let (mut labels, mut total) = (Vec::with_capacity(parts.len()), 0);
        for ((local, count), ..) in &parts {
            labels.push((total as u32, &local[..]));
            total += count;
        }
        let joined = |group: u32| {
            let (offset, local) = labels[group as usize >> chunk.trailing_zeros()];
            offset + local[group as usize & (chunk - 1)]
        };
        let mut sets = UnionFind::new(total);
        for (_, joins, leaving) in &parts {
            let end = |position: u32| joined(groups[position as usize]);
            self.edges.extend(joins);
            self.edges.extend(leaving.iter().filter(|edge| sets.union(end(edge.a), end(edge.b))));
        }
        let (merged, count) = sets.into_labels();
        self.highest = job.map(self.groups.chunks_mut(chunk), |groups| {
            Ok(groups.iter_mut().fold(0, |highest, group| {
                *group = merged[joined(*group) as usize];
                highest.max(*group)
            }))
        })?;
        self.count = count;
        Ok(())
    }
}
