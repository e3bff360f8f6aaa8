//! The RNG and the Gabriel graph under any metric, in about n².
//!
//! For a few rows at a time, a table holds their distances to all rows. With it, the nearest
//! neighbours of the far end block nearly every pair. The pairs that are left meet all possible
//! witnesses, nearest first.

use aligned_vec::avec;

use super::proximity::Rule;
use crate::data::Row;
use crate::distance::{STRIP, stride};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Job, memory, spans};
use crate::spatial::{Edge, Neighbors, Tree};

/// Rows in one table.
const WIDTH: usize = 48;
const NEIGHBORS: usize = 16;

/// A row, after its distance from the one whose edges are sought.
type Other = (f64, Row);

/// Orders the witnesses in ever larger batches, each the nearest of those that are left. Returns
/// where each ends and the least distance after it, from the last batch to the first.
fn batches(witnesses: &mut [Other]) -> Vec<(usize, f64)> {
    let sizes = std::iter::successors(Some(4 * NEIGHBORS), |size| Some(4 * size));
    let sizes: Vec<usize> = sizes.take_while(|&size| size < witnesses.len()).collect();
    let mut ends = vec![(witnesses.len(), f64::INFINITY)];
    // Cutting the largest first keeps it linear.
    for size in sizes.into_iter().rev() {
        let rest = &mut witnesses[..ends[ends.len() - 1].0];
        ends.push((size, rest.select_nth_unstable_by_key(size, |witness| witness.0.to_bits()).1.0));
    }
    ends
}

pub(super) fn edges(job: &Job, tree: &Tree, rule: &Rule) -> Result<Vec<Edge>> {
    let neighbors = Neighbors::of_all(job, tree, &tree.rows, NEIGHBORS)?;
    // Each task refills one table: fresh memory for every few rows would cost more than filling it.
    let found = job.map(
        spans(0..tree.len(), (tree.len() / 128).next_multiple_of(WIDTH).max(WIDTH)),
        |task| {
            let len = tree.len().next_multiple_of(STRIP) * WIDTH;
            let values = memory::zeroed(len, "a table of distances")?;
            let (mut table, mut edges) =
                (Table { job, tree, rule, values, stride: WIDTH }, Vec::new());
            for span in spans(task, WIDTH) {
                table.fill(&tree.rows[span.clone()])?;
                table.collect(span, &neighbors, &mut edges)?;
            }
            Ok(edges)
        },
    )?;
    memory::concat(found, "the graph's edges")
}

struct Table<'a> {
    job: &'a Job,
    tree: &'a Tree<'a>,
    rule: &'a Rule<'a>,
    /// A line of distances for each position, with a column for each of the table's rows.
    values: Vec<f64>,
    stride: usize,
}

impl Table<'_> {
    /// No witness this far away can block the edge to a candidate.
    fn reach(&self, candidate: &Other) -> f64 {
        candidate.0 * (1.0 + self.rule.ties.margin)
    }

    fn fill(&mut self, columns: &[Row]) -> Result<()> {
        let mut panel = self.rule.space.panel(columns, self.rule.ties.accuracy);
        self.stride = stride(columns.len());
        let (rows, height) = (&self.tree.rows, self.rule.space.strip_len());
        for strip in spans(0..rows.len(), height) {
            self.job.check()?;
            panel.expect(&rows[strip.end..rows.len().min(strip.end + height)]);
            panel.fill(&rows[strip.clone()], &mut self.values[strip.start * self.stride..])?;
        }
        Ok(())
    }

    /// Finds the edges from the positions of the table's columns to later ones.
    fn collect(
        &self,
        span: std::ops::Range<usize>,
        neighbors: &Neighbors,
        edges: &mut Vec<Edge>,
    ) -> Result<()> {
        let mut candidates = vec![Vec::new(); span.len()];
        vectorized!(simd => for other in span.start + 1..self.tree.len() {
            // The witnesses' lines lie anywhere in a table that is larger than the cache.
            for &witness in neighbors.others.iter().skip((other + 2) * neighbors.k).take(4) {
                memory::prefetch(&self.values[witness as usize * self.stride..][..self.stride]);
            }
            let earlier = (1 << (other - span.start).min(span.len())) - 1;
            for column in set_bits(self.unblocked(simd, other, earlier, neighbors.of(other))) {
                candidates[column].push(self.entry(other, column));
            }
        });
        let mut reaches = [0.0; WIDTH];
        for (column, (own, candidates)) in span.clone().zip(&mut candidates).enumerate() {
            candidates
                .retain(|&(length, other)| self.rule.is_wanted(self.tree.rows[own], other, length));
            let nearest =
                neighbors.of(own).0.iter().map(|&other| self.entry(other as usize, column));
            self.strike(self.tree.rows[own], candidates, &nearest.collect::<Vec<_>>())?;
            reaches[column] =
                candidates.iter().map(|candidate| self.reach(candidate)).fold(0.0, larger);
        }
        for ((own, candidates), witnesses) in span.zip(candidates).zip(self.within(&reaches)) {
            self.prove(self.tree.rows[own], candidates, witnesses, edges)?;
        }
        Ok(())
    }

    /// Those of the `columns` whose edge to `other` none of its neighbours clearly blocks.
    #[inline(always)]
    fn unblocked<S: Simd>(
        &self,
        simd: S,
        other: usize,
        columns: u64,
        neighbors: (&[u32], &[f64]),
    ) -> u64 {
        let mut open = 0;
        for first in (0..self.stride).step_by(LANES) {
            let lengths = load(simd, &self.values[other * self.stride + first..]);
            let limits = lengths * lengths * (1.0 - self.rule.ties.margin);
            let mut mask = lengths.simd_ge(self.rule.floor()).to_bitmask() & (columns >> first);
            for (witnesses, distances) in neighbors.0.chunks(4).zip(neighbors.1.chunks(4)) {
                if mask == 0 {
                    break;
                }
                for (&witness, &distance) in witnesses.iter().zip(distances) {
                    let far = load(simd, &self.values[witness as usize * self.stride + first..]);
                    let near = f64x8::splat(simd, distance * distance);
                    mask &= self.rule.threshold(near, far * far).simd_ge(limits).to_bitmask();
                }
            }
            open |= mask << first;
        }
        open
    }

    fn entry(&self, position: usize, column: usize) -> Other {
        (self.values[position * self.stride + column], self.tree.rows[position])
    }

    /// For each column, the rows nearer than its reach, from one reading of the table.
    fn within(&self, reaches: &[f64; WIDTH]) -> Vec<Vec<Other>> {
        let mut found = vec![Vec::new(); WIDTH];
        vectorized!(simd => for (position, line) in self.values.chunks_exact(self.stride).take(self.tree.len()).enumerate() {
            let mut mask = 0;
            for first in (0..self.stride).step_by(LANES) {
                mask |= load(simd, &line[first..]).simd_lt(load(simd, &reaches[first..])).to_bitmask() << first;
            }
            for column in set_bits(mask) {
                found[column].push(self.entry(position, column));
            }
        });
        found
    }

    /// Accepts the edges from `own` to those `candidates` that none of the `witnesses` blocks.
    fn prove(
        &self,
        own: Row,
        mut candidates: Vec<Other>,
        mut witnesses: Vec<Other>,
        edges: &mut Vec<Edge>,
    ) -> Result<()> {
        let rule = self.rule;
        candidates.retain(|&(length, other)| rule.is_wanted(own, other, length));
        let (ends, mut rest) = (batches(&mut witnesses), witnesses.as_slice());
        let mut start = 0;
        for (end, next) in ends.into_iter().rev() {
            self.strike(own, &mut candidates, rest.split_off(..end - start).unwrap_or_default())?;
            for (length, other) in
                candidates.extract_if(.., |candidate| self.reach(candidate) <= next)
            {
                rule.accept(own, other, rule.space.settle(length, own, other), edges)?;
            }
            start = end;
        }
        Ok(())
    }

    /// Removes the candidates that one of the `witnesses` blocks.
    fn strike(&self, own: Row, candidates: &mut Vec<Other>, witnesses: &[Other]) -> Result<()> {
        let (rule, height, mut kept) = (self.rule, self.rule.space.strip_len(), Vec::new());
        let (mut strip, rows) =
            (Vec::new(), |others: &[Other]| others.iter().map(|other| other.1).collect::<Vec<_>>());
        for group in candidates.chunks(rule.space.block_len()) {
            let (columns, stride) = (rows(group), stride(group.len()));
            let (mut panel, mut values) =
                (rule.space.panel(&columns, rule.ties.accuracy), avec![0.0; height * stride]);
            // The squared length of each edge that is still open, else −1.
            let mut squares: Vec<f64> = group.iter().map(|other| other.0 * other.0).collect();
            squares.resize(stride, -1.0);
            for witnesses in witnesses.chunks(height) {
                self.job.check()?;
                strip.clear();
                strip.extend(witnesses.iter().map(|witness| witness.1));
                panel.fill(&strip, &mut values)?;
                vectorized!(simd => for (&(near, witness), line) in witnesses.iter().zip(values.chunks(stride)) {
                    for first in (0..group.len()).step_by(LANES) {
                        let far = load(simd, &line[first..]);
                        let thresholds = rule.threshold(f64x8::splat(simd, near * near), far * far);
                        let possible = thresholds.simd_lt(load(simd, &squares[first..]) * (1.0 + rule.ties.margin));
                        for lane in set_bits(possible.to_bitmask()) {
                            let at = first + lane;
                            let clear = thresholds[lane] < squares[at] * (1.0 - rule.ties.margin);
                            let blocks = || match rule.is_exact() {
                                true => larger(near, line[at]) < group[at].0,
                                false => rule.blocks(own, columns[at], witness),
                            };
                            // A remote metric may round a pair differently from each of its ends.
                            if witness != own && witness != columns[at] && (clear || blocks()) {
                                squares[at] = -1.0;
                            }
                        }
                    }
                });
            }
            kept.extend(group.iter().zip(squares).filter(|pair| pair.1 >= 0.0).map(|pair| *pair.0));
        }
        *candidates = kept;
        Ok(())
    }
}
