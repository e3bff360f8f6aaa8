//! Register-tiled loops over a strip of rows and packed columns. All `unsafe` is here.

use aligned_vec::{AVec, avec};
use fearless_simd::dispatch;

use super::ahead::{Ahead, Pace};
use super::roots::root;
use super::term::{Term, specialized};
use super::{STRIP, stride};
use crate::data::Real;
use crate::runtime::simd::{self, *};

/// Points transposed so that one vector holds one feature of several points.
pub struct Columns<E> {
    values: AVec<E>,
    level: Level,
    p: usize,
    stride: usize,
    /// Vectors across the points.
    groups: usize,
}

impl<E: Real> Columns<E> {
    /// `point(i, out)` writes the `p` features of point `i`.
    pub fn pack(count: usize, p: usize, mut point: impl FnMut(usize, &mut [E])) -> Self {
        fn lanes<S: Simd, E: Real>(_: S) -> usize {
            E::Native::<S>::LEN
        }
        let level = simd::level();
        let lanes = dispatch!(level, simd => lanes::<_, E>(simd));
        let groups = count.div_ceil(lanes);
        let (mut values, mut points) =
            (avec![E::default(); groups * lanes * p], vec![E::default(); lanes * p]);
        for (first, values) in (0..count).step_by(lanes).zip(values.chunks_exact_mut(lanes * p)) {
            (first..count).zip(points.chunks_exact_mut(p)).for_each(|(at, out)| point(at, out));
            points[lanes.min(count - first) * p..].fill(E::default());
            dispatch!(level, simd => transpose(simd, &points, values));
        }
        Self { values, level, p, stride: stride(count), groups }
    }

    /// Runs `kernel` on a strip of rows, in the largest register tiles that fit. It may leave out
    /// the first `skip` columns.
    #[inline(always)]
    fn run<S: Simd, K: Kernel<S, E>>(
        &self,
        simd: S,
        kernel: K,
        rows: &[E],
        skip: usize,
        out: &mut [f64],
    ) {
        self.run_paced(simd, (kernel, &mut ()), rows, skip, out);
    }

    /// The same, in parts between which it keeps a `pace`.
    #[inline(always)]
    fn run_paced<S: Simd, K: Kernel<S, E>>(
        &self,
        simd: S,
        (kernel, pace): (K, &mut impl Pace),
        rows: &[E],
        skip: usize,
        out: &mut [f64],
    ) {
        let many_registers =
            E::Native::<S>::LEN * size_of::<E>() == 64 || cfg!(target_arch = "aarch64");
        let mut group = skip / E::Native::<S>::LEN;
        while group < self.groups {
            let left = self.groups - group;
            group += match many_registers {
                true if left == 2 || left == 4 => {
                    self.tiles::<S, K, _, 8, 2>(simd, (kernel, pace), rows, group, out)
                }
                true if left >= 3 => {
                    self.tiles::<S, K, _, 8, 3>(simd, (kernel, pace), rows, group, out)
                }
                true => self.tiles::<S, K, _, 8, 1>(simd, (kernel, pace), rows, group, out),
                // 4 × 3 would need all 16 registers, and the compiler then spills a total.
                false if left >= 2 => {
                    self.tiles::<S, K, _, 4, 2>(simd, (kernel, pace), rows, group, out)
                }
                false => self.tiles::<S, K, _, 8, 1>(simd, (kernel, pace), rows, group, out),
            };
        }
    }

    /// Fills `C` vectors of every row of the strip, `R` rows at a time, and returns `C`.
    #[inline(always)]
    #[allow(unsafe_code, clippy::needless_range_loop)]
    fn tiles<S: Simd, K: Kernel<S, E>, P: Pace, const R: usize, const C: usize>(
        &self,
        simd: S,
        (kernel, pace): (K, &mut P),
        rows: &[E],
        group: usize,
        out: &mut [f64],
    ) -> usize {
        let (p, lanes) = (self.p, E::Native::<S>::LEN);
        let columns = &self.values[group * lanes * p..][..C * lanes * p];
        let out = &mut out[group * lanes..][..(STRIP - 1) * self.stride + C * lanes];
        for first in (0..STRIP).step_by(R) {
            let rows = &rows[first * p..][..R * p];
            let mut totals = [[E::Native::<S>::splat(simd, E::default()); C]; R];
            for r in 0..R {
                for c in 0..C {
                    totals[r][c] = kernel.start(simd, first + r, (group + c) * lanes);
                }
            }
            let zeros = [[E::Native::<S>::splat(simd, E::default()); C]; R];
            let (mut done, mut earlier) = (0, zeros);
            while done < p {
                pace.step((R * C) as f32 * P::DEPTH as f32 / (self.groups * p) as f32);
                let end = p.min(done.saturating_add(P::DEPTH.min(K::CHAIN)));
                for f in done..end {
                    let mut b = [totals[0][0]; C];
                    for c in 0..C {
                        let at = (c * p + f) * lanes;
                        // SAFETY: c < C and f < p, and `columns` was cut to C · p · lanes values.
                        b[c] = SimdBase::from_slice(simd, unsafe {
                            columns.get_unchecked(at..at + lanes)
                        });
                    }
                    for r in 0..R {
                        // SAFETY: r < R and f < p, and `rows` was cut to R · p values.
                        let a = SimdBase::splat(simd, unsafe { *rows.get_unchecked(r * p + f) });
                        for c in 0..C {
                            totals[r][c] = kernel.add(totals[r][c], a, b[c]);
                        }
                    }
                }
                done = end;
                if p > K::CHAIN && (done % K::CHAIN == 0 || done == p) {
                    for r in 0..R {
                        for c in 0..C {
                            earlier[r][c] += totals[r][c];
                        }
                    }
                    totals = if done == p { earlier } else { zeros };
                }
            }
            unrolled!(r => {
                for c in 0..if r < R { C } else { 0 } {
                    let at = (first + r) * self.stride + c * lanes;
                    // SAFETY: first + r < STRIP and c < C, and `out` was cut to hold those.
                    let out = unsafe { out.get_unchecked_mut(at..at + lanes) };
                    kernel.finish(totals[r % R][c], [first + r, (group + c) * lanes], c, out);
                }
            });
        }
        C
    }
}

/// Writes a vector for each feature of as many `points` as it has lanes.
#[inline(always)]
fn transpose<S: Simd, E: Real>(simd: S, points: &[E], out: &mut [E]) {
    const MOST_LANES: usize = 16;
    let lanes = E::Native::<S>::LEN;
    let p = points.len() / lanes;
    if p < lanes {
        for (lane, point) in points.chunks_exact(p).enumerate() {
            out.chunks_exact_mut(lanes).zip(point).for_each(|(out, &feature)| out[lane] = feature);
        }
        return;
    }
    // The last square overlaps the one before.
    for first in (0..p).step_by(lanes).map(|first| first.min(p - lanes)) {
        let mut lines = [E::Native::<S>::splat(simd, E::default()); MOST_LANES];
        for (lane, line) in lines[..lanes].iter_mut().enumerate() {
            *line = SimdBase::from_slice(simd, &points[lane * p + first..][..lanes]);
        }
        unrolled!(round => {
            let old = lines;
            for r in 0..if 1 << round < lanes { lanes / 2 } else { 0 } {
                (lines[2 * r], lines[2 * r + 1]) = old[r].interleave(old[r + lanes / 2]);
            }
        }; 0 1 2 3);
        for (line, out) in
            lines.iter().zip(out[first * lanes..][..lanes * lanes].chunks_exact_mut(lanes))
        {
            line.store_slice(out);
        }
    }
}

impl Columns<f64> {
    /// The totals of `term` between each of [`STRIP`] rows and each column after `skip`.
    pub fn totals(&self, term: Term, rows: &[f64], skip: usize, out: &mut [f64]) {
        dispatch!(self.level, simd => specialized!(term => {
            self.run(simd, Differences(term, Root::None), rows, skip, out)
        }));
    }

    /// Euclidean distances: the `exact` roots of [`Term::Square`], or to within a rounding or two.
    /// Taken here, the roots overlap with the next tile's sums.
    pub fn lengths(&self, exact: bool, rows: &[f64], skip: usize, out: &mut [f64]) {
        dispatch!(self.level, simd => match exact {
            true => self.run(simd, Differences(Term::Square, Root::Exact), rows, skip, out),
            false => self.run(simd, Differences(Term::FusedSquare, Root::Quick), rows, skip, out),
        });
    }
}

/// The squares |a|² + |b|² + a · (−2b), or their roots, times `scale`. The columns hold −2b.
#[derive(Clone, Copy)]
pub struct Products<'a, E> {
    pub row_norms: &'a [E],
    pub column_norms: &'a [E],
    pub root: bool,
    pub scale: f64,
}

/// The floats that [`Products`] can be taken in.
pub trait Multiplied: Real {
    fn products(
        columns: &Columns<Self>,
        products: Products<Self>,
        ahead: Option<&mut Ahead>,
        rows: &[Self],
        skip: usize,
        out: &mut [f64],
    );
}

macro_rules! multiplied {
    ($($float:ty),+) => {$(
        impl Multiplied for $float {
            fn products(columns: &Columns<Self>, products: Products<Self>, ahead: Option<&mut Ahead>, rows: &[Self], skip: usize, out: &mut [f64]) {
                dispatch!(columns.level, simd => match (ahead, products.root) {
                    (Some(ahead), _) => columns.run_paced(simd, (products, ahead), rows, skip, out),
                    (None, true) => columns.run(simd, Products { root: true, ..products }, rows, skip, out),
                    (None, false) => columns.run(simd, Products { root: false, ..products }, rows, skip, out),
                });
            }
        }
    )+};
}
multiplied!(f32, f64);

/// Two 16-bit integers, which are packed and moved as the bits of a float.
pub type Pair = f32;

/// |a|² + |b|² + (a · b + `slack`) times both steps. Each array is of the rows, then the columns.
#[derive(Clone, Copy)]
pub struct RoundedProducts<'a> {
    pub norms: [&'a [f64]; 2],
    pub steps: [&'a [f64]; 2],
    pub slack: i32,
}

/// The exact squares |a|² + |b|² − 2a · b, or their roots. The norms are of the rows, then the columns.
#[derive(Clone, Copy)]
pub struct WholeProducts<'a> {
    pub norms: [&'a [i32]; 2],
    pub root: bool,
}

impl Columns<Pair> {
    pub fn whole_products(
        &self,
        products: WholeProducts,
        rows: &[Pair],
        skip: usize,
        out: &mut [f64],
    ) {
        dispatch!(self.level, simd => match products.root {
            true => self.run(simd, WholeProducts { root: true, ..products }, rows, skip, out),
            false => self.run(simd, WholeProducts { root: false, ..products }, rows, skip, out),
        });
    }

    pub fn rounded_products(
        &self,
        products: RoundedProducts,
        ahead: Option<&mut Ahead>,
        rows: &[Pair],
        skip: usize,
        out: &mut [f64],
    ) {
        match ahead {
            Some(ahead) => {
                dispatch!(self.level, simd => self.run_paced(simd, (products, ahead), rows, skip, out))
            }
            None => dispatch!(self.level, simd => self.run(simd, products, rows, skip, out)),
        }
    }
}

trait Kernel<S: Simd, E: Real>: Copy {
    /// The most features that are added one after the other. Equal terms all round the same way.
    const CHAIN: usize = usize::MAX;

    fn start(self, simd: S, row: usize, column: usize) -> E::Native<S>;
    fn add(self, total: E::Native<S>, a: E::Native<S>, b: E::Native<S>) -> E::Native<S>;
    /// `at` is the row and the first column, and `slot` the vector's place in the register tile.
    fn finish(self, total: E::Native<S>, at: [usize; 2], slot: usize, out: &mut [f64]);
}

#[derive(Clone, Copy)]
struct Differences(Term, Root);

#[derive(Clone, Copy)]
enum Root {
    None,
    Exact,
    Quick,
}

impl<S: Simd> Kernel<S, f64> for Differences {
    #[inline(always)]
    fn start(self, simd: S, _: usize, _: usize) -> S::f64s {
        SimdBase::splat(simd, 0.0)
    }

    #[inline(always)]
    fn add(self, total: S::f64s, a: S::f64s, b: S::f64s) -> S::f64s {
        self.0.add(total, a, b)
    }

    #[inline(always)]
    fn finish(self, total: S::f64s, _: [usize; 2], slot: usize, out: &mut [f64]) {
        match self.1 {
            Root::None => total,
            Root::Exact => total.sqrt(),
            Root::Quick => root::<S>(total, slot),
        }
        .store_slice(out);
    }
}

/// What [`Products`] does differently in each precision.
trait Widen: Real {
    fn store<S: Simd>(
        squares: Self::Native<S>,
        products: Products<Self>,
        slot: usize,
        out: &mut [f64],
    );
}

impl Widen for f64 {
    #[inline(always)]
    fn store<S: Simd>(squares: S::f64s, products: Products<f64>, slot: usize, out: &mut [f64]) {
        debug_assert!(products.scale == 1.0);
        if products.root { root::<S>(squares.max(0.0), slot) } else { squares }.store_slice(out);
    }
}

impl Widen for f32 {
    #[inline(always)]
    fn store<S: Simd>(squares: S::f32s, products: Products<f32>, _: usize, out: &mut [f64]) {
        let (low, high) = if products.root { squares.max(0.0).sqrt() } else { squares }.widen();
        let (first, second) = out.split_at_mut(S::f64s::LEN);
        (low * products.scale).store_slice(first);
        (high * products.scale).store_slice(second);
    }
}

impl<S: Simd, E: Widen> Kernel<S, E> for Products<'_, E> {
    const CHAIN: usize = if size_of::<E>() == 4 { 512 } else { usize::MAX };

    #[inline(always)]
    fn start(self, simd: S, row: usize, column: usize) -> E::Native<S> {
        let norms = &self.column_norms[column..][..E::Native::<S>::LEN];
        E::Native::<S>::from_slice(simd, norms) + self.row_norms[row]
    }

    #[inline(always)]
    fn add(self, total: E::Native<S>, a: E::Native<S>, b: E::Native<S>) -> E::Native<S> {
        a.mul_add(b, total)
    }

    #[inline(always)]
    fn finish(self, total: E::Native<S>, _: [usize; 2], slot: usize, out: &mut [f64]) {
        E::store::<S>(total, self, slot, out);
    }
}

/// Adds the products of [`Pair`]s to 32-bit integers, which are also the bits of floats.
#[inline(always)]
fn add_pairs<S: Simd>(total: S::f32s, a: S::f32s, b: S::f32s) -> S::f32s {
    let products = a.bitcast::<S::i16s>().pairwise_dot_product(b.bitcast::<S::i16s>());
    (total.bitcast::<S::i32s>() + products).bitcast()
}

impl<S: Simd> Kernel<S, Pair> for WholeProducts<'_> {
    #[inline(always)]
    fn start(self, simd: S, _: usize, _: usize) -> S::f32s {
        SimdBase::splat(simd, 0.0)
    }

    #[inline(always)]
    fn add(self, total: S::f32s, a: S::f32s, b: S::f32s) -> S::f32s {
        add_pairs::<S>(total, a, b)
    }

    #[inline(always)]
    fn finish(self, total: S::f32s, [row, column]: [usize; 2], _: usize, out: &mut [f64]) {
        let (simd, len, products) = (total.token(), S::f64s::LEN, total.bitcast::<S::i32s>());
        let norms = S::i32s::from_slice(simd, &self.norms[1][column..][..2 * len]);
        let squares = norms + self.norms[0][row] - products - products;
        for at in [0, len] {
            let squares = S::f64s::from_fn(
                simd,
                #[inline(always)]
                |lane| squares[at + lane].into(),
            );
            if self.root { squares.sqrt() } else { squares }.store_slice(&mut out[at..][..len]);
        }
    }
}

impl<S: Simd> Kernel<S, Pair> for RoundedProducts<'_> {
    #[inline(always)]
    fn start(self, simd: S, _: usize, _: usize) -> S::f32s {
        S::i32s::splat(simd, self.slack).bitcast()
    }

    #[inline(always)]
    fn add(self, total: S::f32s, a: S::f32s, b: S::f32s) -> S::f32s {
        add_pairs::<S>(total, a, b)
    }

    #[inline(always)]
    fn finish(self, total: S::f32s, [row, column]: [usize; 2], _: usize, out: &mut [f64]) {
        let (simd, len) = (total.token(), S::f64s::LEN);
        let (low, high) = S::f32s::float_from(total.bitcast::<S::i32s>()).widen();
        let (norms, steps) =
            (&self.norms[1][column..][..2 * len], &self.steps[1][column..][..2 * len]);
        for (at, products) in [(0, low), (len, high)] {
            let norms = S::f64s::from_slice(simd, &norms[at..][..len]) + self.norms[0][row];
            let steps = S::f64s::from_slice(simd, &steps[at..][..len]) * self.steps[0][row];
            products.mul_add(steps, norms).store_slice(&mut out[at..][..len]);
        }
    }
}
