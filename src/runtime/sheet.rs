//! Tables laid out for matrix products, which give scatter matrices and weighted sums.

use std::ops::Range;

use super::simd::*;
use super::{join, memory, spans};
use crate::error::Result;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Octet(pub [f64; LANES]);

/// A table in panels of eight columns. The last panel is padded with zeros.
#[derive(Clone)]
pub struct Sheet {
    values: Vec<Octet>,
    pub rows: usize,
    pub p: usize,
    /// From one panel to the next. It is odd, so that panels do not crowd the same cache sets.
    stride: usize,
}

/// Runs the body with the `R` rows and `C` vectors of the largest register tile that fits in
/// `$panels`.
macro_rules! tiled {
    ($panels:expr, $r:ident, $c:ident => $body:expr) => {
        match if S::f64s::LEN == LANES { $panels } else { 0 } {
            0 => tiled!($r = 4, $c = 1 => $body),
            1 => tiled!($r = 8, $c = 1 => $body),
            2 => tiled!($r = 8, $c = 2 => $body),
            _ => tiled!($r = 8, $c = 3 => $body),
        }
    };
    ($r:ident = $rows:literal, $c:ident = $vectors:literal => $body:expr) => {{
        const $r: usize = $rows;
        const $c: usize = $vectors;
        $body
    }};
}

impl Sheet {
    /// The rows with which three panels of one factor stay in the L1 cache.
    pub const DEPTH: usize = 160;

    /// Among how many totals of this many `values` to share some `rows`, each with at least `least`.
    /// Large totals are few, since their products are parallel by themselves.
    pub fn chunks(rows: usize, least: usize, values: usize) -> usize {
        (rows / least).clamp(1, ((1 << 22) / values).clamp(2, 64)).next_power_of_two()
    }

    pub fn zeros(rows: usize, p: usize) -> Result<Self> {
        let stride = rows.next_multiple_of(LANES) + 1;
        let values = memory::filled(Octet::default(), stride * p.div_ceil(LANES), "a matrix")?;
        Ok(Self { values, rows, p, stride })
    }

    pub fn panels(&self) -> usize {
        self.p.div_ceil(LANES)
    }

    #[inline(always)]
    pub fn panel(&self, panel: usize) -> &[Octet] {
        &self.values[panel * self.stride..][..self.rows]
    }

    pub fn column(&self, column: usize) -> impl Iterator<Item = f64> + Clone {
        self.panel(column / LANES).iter().map(move |values| values.0[column % LANES])
    }

    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.values[column / LANES * self.stride + row].0[column % LANES]
    }

    /// Becomes `rows` long, at most as at first. `value(row, column)` gives eight columns from
    /// that one on, and anything past the last.
    #[inline(always)]
    pub fn fill<S: Simd>(
        &mut self,
        simd: S,
        rows: usize,
        mut value: impl FnMut(usize, usize) -> f64x8<S>,
    ) {
        self.rows = rows;
        for (first, panel) in (0..).step_by(LANES).zip(self.values.chunks_exact_mut(self.stride)) {
            let (is_real, zero) =
                (lane_numbers(simd).simd_lt((self.p - first) as f64), f64x8::splat(simd, 0.0));
            for (row, out) in panel[..rows].iter_mut().enumerate() {
                store(is_real.select(value(row, first), zero), &mut out.0);
            }
        }
    }

    /// Becomes `rows` long, each the difference of a pair, as in [`partial_sums`].
    #[inline(always)]
    pub fn fill_differences<'a, S: Simd>(
        &mut self,
        simd: S,
        rows: usize,
        pair: impl Fn(usize) -> (&'a [f64], &'a [f64]),
    ) {
        self.rows = rows;
        let (stride, last, values) = (self.stride, self.panels() - 1, &mut self.values[..]);
        let is_real = lane_numbers(simd).simd_lt((self.p - last * LANES) as f64);
        for row in 0..rows {
            let (a, b) = pair(row);
            let ((a, a_rest), (b, b_rest)) = (a.split_at(last * LANES), b.split_at(last * LANES));
            for (panel, (a, b)) in
                a.as_chunks::<LANES>().0.iter().zip(b.as_chunks::<LANES>().0).enumerate()
            {
                store(load(simd, a) - load(simd, b), &mut values[panel * stride + row].0);
            }
            let rest = is_real
                .select(padded(simd, a_rest) - padded(simd, b_rest), f64x8::splat(simd, 0.0));
            store(rest, &mut values[last * stride + row].0);
        }
    }

    /// Becomes the transpose of a table of `p` rows, at most as many as it had columns at first.
    /// `value(row, column)` is as for [`Self::fill`].
    #[inline(always)]
    pub fn fill_transposed<S: Simd>(
        &mut self,
        simd: S,
        p: usize,
        value: impl Fn(usize, usize) -> f64x8<S>,
    ) {
        self.p = p;
        for (top, panel) in (0..p).step_by(LANES).zip(self.values.chunks_exact_mut(self.stride)) {
            for (first, out) in (0..self.rows).step_by(LANES).zip(panel.as_chunks_mut::<LANES>().0)
            {
                let mut lines = [f64x8::splat(simd, 0.0); LANES];
                unrolled!(r => { lines[r] = value((top + r).min(p - 1), first) });
                let lines = transposed(lines);
                unrolled!(r => { store(lines[r], &mut out[r].0) });
            }
        }
    }

    /// Becomes `other`, with each row less a centre and then times a factor.
    pub fn center(&mut self, other: &Self, center: &[f64], factors: &[f64]) {
        self.rows = other.rows;
        vectorized!(simd => for (panel, out) in self.values.chunks_exact_mut(self.stride).enumerate() {
            let center = padded(simd, &center[panel * LANES..]);
            for ((out, values), &factor) in out.iter_mut().zip(other.panel(panel)).zip(factors) {
                store((load(simd, &values.0) - center) * factor, &mut out.0);
            }
        });
    }

    /// Multiplies each row by a factor.
    pub fn scale(&mut self, factors: impl Iterator<Item = f64> + Clone) {
        vectorized!(simd => for panel in self.values.chunks_exact_mut(self.stride) {
            for (values, factor) in panel.iter_mut().zip(factors.clone()) {
                store(load(simd, &values.0) * factor, &mut values.0);
            }
        });
    }

    /// Adds aᵀb. If that is `symmetric`, entries above the diagonal may be left out.
    pub fn add_product(&mut self, a: &Self, b: &Self, symmetric: bool) {
        Self::add_panels((&mut self.values, self.stride), 0..b.panels(), a, b, symmetric);
    }

    /// The same for some `panels` of the result, which threads share if that takes long.
    fn add_panels(
        (values, stride): (&mut [Octet], usize),
        panels: Range<usize>,
        a: &Self,
        b: &Self,
        symmetric: bool,
    ) {
        let half = (panels.len() / 2).next_multiple_of(3);
        if panels.len() <= 3 || panels.len() * a.panels() * b.rows < 1 << 15 {
            return vectorized!(simd => Self::add_tiles(simd, (values, stride), panels, a, b, symmetric));
        }
        let ((low, high), middle) = (values.split_at_mut(half * stride), panels.start + half);
        join(
            || Self::add_panels((low, stride), panels.start..middle, a, b, symmetric),
            || Self::add_panels((high, stride), middle..panels.end, a, b, symmetric),
        );
    }

    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    fn add_tiles<S: Simd>(
        simd: S,
        (values, stride): (&mut [Octet], usize),
        panels: Range<usize>,
        a: &Self,
        b: &Self,
        symmetric: bool,
    ) {
        let step = if S::f64s::LEN == LANES { 3 } else { 1 };
        // A run of left panels stays in the L2 cache while the right ones pass.
        for (lefts, right) in spans(0..a.panels(), 16)
            .flat_map(|lefts| panels.clone().step_by(step).map(move |right| (lefts.clone(), right)))
        {
            for left in lefts.start.max(if symmetric { right } else { 0 })..lefts.end {
                let end = if symmetric { left + 1 } else { b.panels() };
                tiled!(end - right, R, C => for first in (0..LANES.min(a.p - left * LANES)).step_by(R) {
                    let factors = &a.panel(left)[..b.rows];
                    let tile = b.tile::<S, R, C>(simd, right, b.rows, #[inline(always)] |r, row| factors[row].0[(first + r) % LANES]);
                    for c in 0..C {
                        let out = &mut values[(right + c - panels.start) * stride + left * LANES + first..][..R];
                        for r in 0..R {
                            store(load(simd, &out[r].0) + tile[r][c], &mut out[r].0);
                        }
                    }
                });
            }
        }
    }

    /// For each column x, the squared norm of xᵀ times an `upper` triangular matrix, less `shift`.
    /// One that reaches the `limit` may be left short.
    pub fn transformed_norms(&self, upper: &Self, shift: &[Octet], limit: f64, out: &mut [f64]) {
        vectorized!(simd => self.norms_by_tiles(simd, upper, shift, limit, out));
    }

    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    fn norms_by_tiles<S: Simd>(
        &self,
        simd: S,
        upper: &Self,
        shift: &[Octet],
        limit: f64,
        out: &mut [f64],
    ) {
        let mut panel = 0;
        while panel < self.panels() {
            panel += tiled!(self.panels() - panel, R, C => {
                let mut norms = [f64x8::splat(simd, 0.0); C];
                for first in (0..upper.p).step_by(R) {
                    let factors = &upper.panel(first / LANES)[..upper.p.min(first + R)];
                    let tile = self.tile::<S, R, C>(simd, panel, factors.len(), #[inline(always)] |r, f| factors[f].0[(first + r) % LANES]);
                    let shift = shift.get(first / LANES).unwrap_or(&Octet([0.0; LANES]));
                    for c in 0..C {
                        let mut sum = f64x8::splat(simd, 0.0);
                        for r in 0..R {
                            let part = tile[r][c] - shift.0[(first + r) % LANES];
                            sum = part.mul_add(part, sum);
                        }
                        norms[c] += sum;
                    }
                    let mut least = norms[0];
                    for norms in norms {
                        least = least.min(norms);
                    }
                    if first % (2 * LANES) == LANES && least.simd_ge(limit).all_true() {
                        break;
                    }
                }
                for c in 0..C {
                    store_some(norms[c], &mut out[(panel + c) * LANES..]);
                }
                C
            });
        }
    }

    /// `row` times the table.
    pub fn combine(&self, row: &[f64]) -> Vec<Octet> {
        let entry = |column: usize| self.column(column).zip(row).map(|(a, b)| a * b).sum();
        (0..self.p)
            .step_by(LANES)
            .map(|first| Octet(std::array::from_fn(|lane| entry(first + lane))))
            .collect()
    }

    /// `R` combinations of the first `depth` rows, in `C` panels from `first`.
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    fn tile<S: Simd, const R: usize, const C: usize>(
        &self,
        simd: S,
        first: usize,
        depth: usize,
        factor: impl Fn(usize, usize) -> f64,
    ) -> [[f64x8<S>; C]; R] {
        let (mut totals, mut panels) = ([[f64x8::splat(simd, 0.0); C]; R], [&[][..]; C]);
        for c in 0..C {
            panels[c] = &self.panel(first + c)[..depth];
        }
        for row in 0..depth {
            for r in 0..R {
                let factor = f64x8::splat(simd, factor(r, row));
                for c in 0..C {
                    totals[r][c] = factor.mul_add(load(simd, &panels[c][row].0), totals[r][c]);
                }
            }
        }
        totals
    }
}

impl std::ops::AddAssign for Sheet {
    fn add_assign(&mut self, other: Self) {
        for (own, other) in self.values.iter_mut().zip(other.values) {
            own.0.iter_mut().zip(other.0).for_each(|(own, other)| *own += other);
        }
    }
}
