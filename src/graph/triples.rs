//! The RNG and the Gabriel graph from a table of all the squared distances.
//!
//! A witness then costs an addition, whatever the number of features. That suits few rows, and
//! graphs that are about as large as the table.

use std::ops::Range;

use super::proximity::Rule;
use crate::data::Row;
use crate::distance::{Reducer, Tile, reduce_pairs};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Job, Lazy, Octet, memory, spans};
use crate::spatial::Edge;

/// The near rows that try to block all of a row's edges first.
const SCOUTS: usize = 2 * LANES;
/// The doubtful witnesses of an edge that are settled one by one.
const MOST_TIES: usize = 16;

pub(super) fn edges(job: &Job, rows: &[Row], rule: &Rule) -> Result<Vec<Edge>> {
    let (n, width) = (rows.len(), rows.len().next_multiple_of(SCOUTS) / LANES);
    memory::probe(n * width * size_of::<Octet>(), "a table of all distances")?;
    let blocks =
        reduce_pairs(job, rule.space, rows, rule.ties.accuracy, &Squares { width })?.blocks;
    let table = Table {
        rule,
        rows,
        lines: blocks.iter().flat_map(|block| block.1.chunks(width)).collect(),
        // Squaring keeps exact distances in their strict order, so a tie blocks nothing. Squares that
        // have underflowed are unchanged by this factor, and stay in doubt.
        doubt: if rule.is_exact() { -f64::EPSILON / 2.0 } else { rule.ties.margin },
        clear: if rule.is_exact() { 1.0 } else { 1.0 - rule.ties.margin },
        exact: rows.iter().map(|_| Lazy::default()).collect(),
    };
    let tasks = spans(0..n, (n / 512).clamp(1, 8) * LANES);
    let found = job.map(tasks, |span| vectorized!(simd => table.edges_from(simd, job, span)))?;
    memory::concat(found, "the graph's edges")
}

/// Fills the lines of the table. A row is infinitely far from itself, and so never its own witness.
struct Squares {
    width: usize,
}

impl Reducer for Squares {
    /// The first position, and a line for each.
    type Block = (usize, Vec<Octet>);
    type Worker = ();

    fn block(&self, span: Range<usize>) -> Self::Block {
        (span.start, vec![Octet([f64::INFINITY; LANES]); span.len() * self.width])
    }

    fn visit(
        &self,
        tile: &Tile,
        mut rows: Option<&mut Self::Block>,
        columns: &mut Self::Block,
        _: &mut (),
    ) -> Result<()> {
        vectorized!(simd => for strip in spans(tile.rows.clone(), LANES) {
            for group in spans(tile.columns_from(strip.start), LANES) {
                let mut lines = tile.square(simd, strip.start, group.start);
                let (first, table) = rows.as_deref_mut().unwrap_or(columns);
                for (row, line) in strip.clone().zip(&mut lines) {
                    *line *= *line;
                    store(*line, &mut table[(row - *first) * self.width + group.start / LANES].0);
                }
                for (column, &line) in group.zip(&transposed(lines)) {
                    store(line, &mut columns.1[(column - columns.0) * self.width + strip.start / LANES].0);
                }
            }
        });
        Ok(())
    }
}

struct Table<'a> {
    rule: &'a Rule<'a>,
    rows: &'a [Row],
    lines: Vec<&'a [Octet]>,
    /// By what share a witness's threshold may exceed the square of an edge that it blocks.
    doubt: f64,
    /// Below this share of that square, a threshold surely blocks.
    clear: f64,
    /// The true distances from those rows whose edges have many ties.
    exact: Vec<Lazy<Vec<f64>>>,
}

impl Table<'_> {
    /// The edges from some positions to later ones. They share each reading of the far end's line.
    #[inline(always)]
    fn edges_from<S: Simd>(&self, simd: S, job: &Job, span: Range<usize>) -> Result<Vec<Edge>> {
        let (mut edges, mut scouts) = (Vec::new(), Vec::with_capacity(span.len()));
        for own in span.clone() {
            scouts.push(self.scouts(simd, own));
        }
        for group in spans(span.start..self.rows.len(), LANES) {
            job.check()?;
            for (strip, scouts) in
                spans(span.start..span.end.min(group.end), LANES).zip(scouts.chunks(LANES))
            {
                let mut open = 0;
                for (r, (own, scouts)) in strip.clone().zip(scouts).enumerate() {
                    let unblocked = self.unblocked(simd, own, scouts, group.start / LANES);
                    open |= (unblocked & ((1 << group.len()) - 1)) << (r * LANES);
                }
                let is_dense = self.rule.gabriel && open.count_ones() > 24;
                let sure = if is_dense { self.surely_edges(simd, &strip, &group) } else { 0 };
                for (own, shift) in strip.zip((0..).step_by(LANES)).filter(|_| open != 0) {
                    let (mut ends, mut weights, mut count) = ([0; LANES], [0.0; LANES], 0);
                    for at in set_bits(open >> shift & 0xff) {
                        let (other, is_sure) = (group.start + at, sure >> (shift + at) & 1 == 1);
                        if own < other && (is_sure || self.is_edge(simd, own, other)?) {
                            (ends[count], count) = (self.rows[other], count + 1);
                        }
                    }
                    if count > 0 {
                        self.rule.space.distances(self.rows[own], &ends[..count], &mut weights);
                    }
                    for (&end, weight) in ends[..count].iter().zip(weights) {
                        self.rule.accept(self.rows[own], end, weight, &mut edges)?;
                    }
                }
            }
        }
        Ok(edges)
    }

    /// The nearest of every [`SCOUTS`]th position, as (square, position), nearest first.
    #[inline(always)]
    fn scouts<S: Simd>(&self, simd: S, own: usize) -> [(f64, usize); SCOUTS] {
        let mut best = [(f64x8::splat(simd, f64::INFINITY), f64x8::splat(simd, own as f64)); 2];
        let mut positions = lane_numbers(simd);
        for pair in self.lines[own].as_chunks::<2>().0 {
            for (best, values) in best.iter_mut().zip(pair) {
                let values = load(simd, &values.0);
                *best = (best.0.min(values), values.simd_lt(best.0).select(positions, best.1));
                positions += LANES as f64;
            }
        }
        let mut scouts: [_; SCOUTS] = std::array::from_fn(|at| {
            (best[at / LANES].0[at % LANES], best[at / LANES].1[at % LANES] as usize)
        });
        scouts.sort_unstable_by_key(|scout| scout.0.to_bits());
        scouts
    }

    /// Which of eight edges from `own` are long enough, and blocked by none of its `scouts`.
    #[inline(always)]
    fn unblocked<S: Simd>(&self, simd: S, own: usize, scouts: &[(f64, usize)], at: usize) -> u64 {
        let squares = load(simd, &self.lines[own][at].0);
        let mut open = squares.simd_ge(self.rule.floor().powi(2)).to_bitmask();
        for scouts in scouts.chunks(4) {
            if open == 0 {
                break;
            }
            for &(near, scout) in scouts {
                let threshold = self
                    .rule
                    .threshold(f64x8::splat(simd, near), load(simd, &self.lines[scout][at].0));
                open &= threshold.simd_ge(squares * self.clear).to_bitmask();
            }
        }
        open
    }

    #[inline(always)]
    fn thresholds<S: Simd>(&self, simd: S, near: &Octet, far: &Octet) -> f64x8<S> {
        self.rule.threshold(load(simd, &near.0), load(simd, &far.0))
    }

    /// Which of the 8 × 8 pairs no witness comes near to blocking. Each load serves four of them.
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    fn surely_edges<S: Simd>(&self, simd: S, rows: &Range<usize>, columns: &Range<usize>) -> u64 {
        let (width, mut sure) = (self.lines[0].len(), 0);
        let four = |span: &Range<usize>, first: usize| {
            [0, 1, 2, 3].map(|at| &self.lines[(span.start + first + at).min(span.end - 1)][..width])
        };
        for (top, left) in [(0, 0), (0, 4), (4, 4), (4, 0)] {
            let (near, far, mut least) =
                (four(rows, top), four(columns, left), [[f64x8::splat(simd, f64::INFINITY); 4]; 4]);
            for at in 0..width {
                for r in 0..4 {
                    for c in 0..4 {
                        // The Gabriel graph's threshold. Only that graph is ever dense.
                        least[r][c] =
                            least[r][c].min(load(simd, &near[r][at].0) + load(simd, &far[c][at].0));
                    }
                }
            }
            for r in 0..4 {
                for c in 0..4 {
                    let square = near[r][columns.start / LANES].0[left + c];
                    sure |= u64::from(
                        least[r][c].simd_gt(square * (1.0 + self.rule.ties.margin)).all_true(),
                    ) << ((top + r) * LANES + left + c);
                }
            }
        }
        sure
    }

    #[inline(always)]
    fn is_edge<S: Simd>(&self, simd: S, own: usize, other: usize) -> Result<bool> {
        const STEP: usize = 16;
        let (rule, square) = (self.rule, self.lines[own][other / LANES].0[other % LANES]);
        if !rule.is_wanted(self.rows[own], self.rows[other], square.sqrt()) {
            return Ok(false);
        }
        let mut ties = 0;
        for (step, (near, far)) in
            self.lines[own].chunks(STEP).zip(self.lines[other].chunks(STEP)).enumerate()
        {
            let mut least = [f64x8::splat(simd, f64::INFINITY); 2];
            for (near, far) in near.as_chunks::<2>().0.iter().zip(far.as_chunks::<2>().0) {
                least = [
                    least[0].min(self.thresholds(simd, &near[0], &far[0])),
                    least[1].min(self.thresholds(simd, &near[1], &far[1])),
                ];
            }
            let least = least[0].min(least[1]);
            if least.simd_le(square * (1.0 + self.doubt)).all_false() {
                continue;
            }
            if least.simd_lt(square * self.clear).any_true() {
                return Ok(false);
            }
            for (at, (near, far)) in (step * STEP..).zip(near.iter().zip(far)) {
                for lane in set_bits(
                    self.thresholds(simd, near, far)
                        .simd_le(square * (1.0 + self.rule.ties.margin))
                        .to_bitmask(),
                ) {
                    if rule.blocks(self.rows[own], self.rows[other], self.rows[at * LANES + lane]) {
                        return Ok(false);
                    }
                    ties += 1;
                    if ties == MOST_TIES || (self.exact[own].is_set() && self.exact[other].is_set())
                    {
                        return self.is_edge_exactly(own, other);
                    }
                }
            }
        }
        Ok(true)
    }

    /// Copies and discrete data can put most rows on the edge of a lune, but not inside it.
    fn is_edge_exactly(&self, own: usize, other: usize) -> Result<bool> {
        let [near, far] = [own, other].map(|end| {
            self.exact[end].get(|| {
                let mut line = memory::filled(0.0, self.rows.len(), "a table of all distances")?;
                self.rule.space.distances(self.rows[end], self.rows, &mut line);
                Ok(line)
            })
        });
        let (near, far) = (near?, far?);
        let (length, blocks) =
            (near[other], |&row: &Row| self.rule.blocks(self.rows[own], self.rows[other], row));
        let sphere =
            if self.rule.gabriel { length * length * (1.0 + Rule::MARGIN) } else { f64::INFINITY };
        let inside = |near: f64, far: f64| {
            (larger(near, far) < length) & (near * near + far * far <= sphere)
        };
        let is_empty = vectorized!(simd => sum_of(simd, near, far, |near, far| f64::from(inside(near, far))))
            == 0.0;
        let mut witnesses = near.iter().zip(far).zip(self.rows).filter(|w| inside(*w.0.0, *w.0.1));
        Ok(is_empty || !witnesses.any(|witness| blocks(witness.1)))
    }
}
