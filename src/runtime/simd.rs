//! Run-time choice of the instruction set, and a few loops over slices.
//!
//! Whatever runs inside [`vectorized!`] must be `#[inline(always)]`, closures included, or it is
//! compiled for the baseline instruction set.

pub use fearless_simd::prelude::*;
pub use fearless_simd::{Level, f32x16, f64x4, f64x8, mask64x8, u64x8};

use super::forced::{self, Kernel};
pub use super::sifting::*;

/// Doubles in an [`f64x8`], which narrower machines split over several registers.
pub const LANES: usize = 8;

/// Compiles the body once for each instruction set, and runs the best that the CPU has.
macro_rules! vectorized {
    ($simd:pat => $body:expr) => {
        fearless_simd::dispatch!($crate::runtime::simd::level(), $simd => $body)
    };
}

/// Repeats the body for 0 to 7. A loop that is not unrolled keeps its arrays out of the registers.
macro_rules! unrolled {
    ($at:ident => $body:block) => {
        unrolled!($at => $body; 0 1 2 3 4 5 6 7)
    };
    ($at:ident => $body:block; $($number:literal)+) => {{$(
        let $at: usize = $number;
        $body
    )+}};
}

#[inline]
pub fn level() -> Level {
    match forced::kernel() {
        Kernel::Best => Level::new(),
        #[cfg(target_arch = "x86_64")]
        Kernel::Avx2 => Level::new().as_avx2().map_or(Level::baseline(), Level::Avx2),
        _ => Level::baseline(),
    }
}

/// The name of the instruction set in use.
pub fn level_name() -> String {
    format!("{:?}", level()).chars().take_while(|&c| c != '(').collect::<String>().to_lowercase()
}

/// The first eight values.
#[inline(always)]
pub fn load<S: Simd>(simd: S, values: &[f64]) -> f64x8<S> {
    f64x8::from_slice(simd, &values[..LANES])
}

/// Up to eight values of either precision, and then zeros. Fewer than eight are slow.
#[inline(always)]
pub fn padded<S: Simd, T: Copy + Into<f64>>(simd: S, values: &[T]) -> f64x8<S> {
    #[cold]
    #[inline(never)]
    fn short<T: Copy + Into<f64>>(values: &[T]) -> [f64; LANES] {
        std::array::from_fn(|lane| values.get(lane).map_or(0.0, |&value| value.into()))
    }
    match values.first_chunk::<LANES>() {
        Some(whole) => f64x8::from_fn(simd, |lane| whole[lane].into()),
        None => load(simd, &short(values)),
    }
}

/// Overwrites the first eight values.
#[inline(always)]
pub fn store<S: Simd>(vector: f64x8<S>, values: &mut [f64]) {
    vector.store_slice(&mut values[..LANES]);
}

/// Overwrites up to eight values.
#[inline(always)]
pub fn store_some<S: Simd>(vector: f64x8<S>, values: &mut [f64]) {
    match values.first_chunk_mut::<LANES>() {
        Some(whole) => store(vector, whole),
        None => values.iter_mut().zip(vector.to_array()).for_each(|(out, value)| *out = value),
    }
}

#[inline(always)]
pub fn lane_numbers<S: Simd>(simd: S) -> f64x8<S> {
    f64x8::from_fn(simd, |lane| lane as f64)
}

/// Swaps the odd runs of `W` lanes in `a` with the even runs in `b`. Unlike an interleaving, that
/// costs at most one shuffle for each register where a vector takes several. Written lane by lane,
/// it may be compiled to scalar moves.
#[inline(always)]
fn exchange<S: Simd, const W: usize>(a: f64x8<S>, b: f64x8<S>) -> (f64x8<S>, f64x8<S>) {
    #[inline(always)]
    fn in_half<S: Simd, const W: usize>(a: f64x4<S>, b: f64x4<S>) -> (f64x4<S>, f64x4<S>) {
        let ((a, next_a), (b, next_b)) = (a.split(), b.split());
        if W == 2 {
            return (a.combine(b), next_a.combine(next_b));
        }
        let (first, second) = (a.interleave(b), next_a.interleave(next_b));
        (first.0.combine(second.0), first.1.combine(second.1))
    }
    let ((a, next_a), (b, next_b)) = (a.split(), b.split());
    if W == 4 {
        return (a.combine(b), next_a.combine(next_b));
    }
    let (first, second) = (in_half::<S, W>(a, b), in_half::<S, W>(next_a, next_b));
    (first.0.combine(second.0), first.1.combine(second.1))
}

/// Each vector's lanes, merged into one lane of the result.
#[inline(always)]
pub fn merge_each<S: Simd>(
    mut vectors: [f64x8<S>; LANES],
    merge: impl Fn(f64x8<S>, f64x8<S>) -> f64x8<S>,
) -> f64x8<S> {
    macro_rules! halve {
        ($($len:literal)+) => {$(for r in 0..$len {
            let (low, high) = exchange::<S, $len>(vectors[r], vectors[r + $len]);
            vectors[r] = merge(low, high);
        })+};
    }
    halve!(4 2 1);
    vectors[0]
}

#[inline(always)]
pub fn sum_each<S: Simd>(vectors: [f64x8<S>; LANES]) -> f64x8<S> {
    merge_each(
        vectors,
        #[inline(always)]
        |a, b| a + b,
    )
}

/// Folds `term(sums, a, b)` over the first `p` values of a row and each of some others, lane by
/// lane. Their slices should run on past that, so that the last vector is one load.
#[inline(always)]
#[allow(clippy::needless_range_loop)]
pub fn partial_sums<S: Simd, const N: usize>(
    simd: S,
    p: usize,
    a: &[impl Copy + Into<f64>],
    others: [&[impl Copy + Into<f64>]; N],
    term: impl Fn(f64x8<S>, f64x8<S>, f64x8<S>) -> f64x8<S>,
) -> [f64x8<S>; N] {
    let (mut sums, mut chunks) = ([f64x8::splat(simd, 0.0); N], [&[][..]; N]);
    let (whole, rest) = (&a.as_chunks::<LANES>().0[..p / LANES], p - p % LANES);
    for at in 0..N {
        chunks[at] = &others[at].as_chunks::<LANES>().0[..whole.len()];
    }
    for chunk in 0..whole.len() {
        let a = padded(simd, &whole[chunk]);
        for at in 0..N {
            sums[at] = term(sums[at], a, padded(simd, &chunks[at][chunk]));
        }
    }
    if rest < p {
        let is_real = lane_numbers(simd).simd_lt(f64::from((p % LANES) as u32));
        let a = padded(simd, &a[rest..]);
        for at in 0..N {
            sums[at] =
                is_real.select(term(sums[at], a, padded(simd, &others[at][rest..])), sums[at]);
        }
    }
    sums
}

/// Writes Σ `term` for each of some pairs of rows, as in [`partial_sums`].
#[inline(always)]
pub fn sum_rows<'a, S: Simd, A: Copy + Into<f64> + 'a, B: Copy + Into<f64> + 'a>(
    simd: S,
    p: usize,
    out: &mut [f64],
    pair: impl Fn(usize) -> (&'a [A], &'a [B]),
    term: impl Fn(f64, f64) -> f64,
) {
    // Rows of a few values are quicker without vectors.
    macro_rules! short {
        ($($len:literal)+) => {$(if p == $len {
            for (row, out) in out.iter_mut().enumerate() {
                let (a, b) = pair(row);
                *out = a[..$len].iter().zip(&b[..$len]).map(|(&a, &b)| term(a.into(), b.into())).sum();
            }
            return;
        })+};
    }
    short!(1 2 3 4);
    let (zero, whole) = (f64x8::splat(simd, 0.0), out.len() - out.len() % LANES);
    // Rows of one vector or two take no loop, unless their slices end too soon.
    macro_rules! medium {
        ($vectors:literal) => {
            'rows: {
                let is_real = lane_numbers(simd).simd_lt((p - ($vectors - 1) * LANES) as f64);
                for (top, out) in (0..).step_by(LANES).zip(out.as_chunks_mut::<LANES>().0) {
                    let mut sums = [zero; LANES];
                    unrolled!(row => {
                        let ((a, b), sums) = (pair(top + row), &mut sums[row]);
                        let (Some(a), Some(b)) = (
                            a.first_chunk::<{ $vectors * LANES }>(),
                            b.first_chunk::<{ $vectors * LANES }>(),
                        ) else {
                            break 'rows top;
                        };
                        let last = ($vectors - 1) * LANES;
                        *sums = is_real.select(
                            lanewise(padded(simd, &a[last..]), padded(simd, &b[last..]), &term),
                            zero,
                        );
                        if last > 0 {
                            *sums += lanewise(padded(simd, a), padded(simd, b), &term);
                        }
                    });
                    store(sum_each(sums), out);
                }
                whole
            }
        };
    }
    let done = match p.div_ceil(LANES) {
        1 => medium!(1),
        2 => medium!(2),
        _ => 0,
    };
    let mut sums = [zero; LANES];
    for (top, out) in (done..).step_by(LANES).zip(out[done..].chunks_mut(LANES)) {
        for (row, sums) in (top..top + out.len()).zip(&mut sums) {
            let (a, b) = pair(row);
            [*sums] = partial_sums(
                simd,
                p,
                a,
                [b],
                #[inline(always)]
                |sums, a, b| sums + lanewise(a, b, &term),
            );
        }
        store_some(sum_each(sums), out);
    }
}

#[inline(always)]
fn lanewise<S: Simd>(a: f64x8<S>, b: f64x8<S>, term: &impl Fn(f64, f64) -> f64) -> f64x8<S> {
    f64x8::from_fn(
        a.simd,
        #[inline(always)]
        |lane| term(a[lane], b[lane]),
    )
}

/// Writes the squared distance between each of some pairs of rows, as in [`partial_sums`].
#[inline(always)]
pub fn squared_distances<'a, S: Simd, A: Copy + Into<f64> + 'a, B: Copy + Into<f64> + 'a>(
    simd: S,
    p: usize,
    out: &mut [f64],
    pair: impl Fn(usize) -> (&'a [A], &'a [B]),
) {
    sum_rows(simd, p, out, pair, |a, b| (a - b) * (a - b));
}

/// The transpose of an 8 × 8 block whose lines start `stride` apart.
#[inline(always)]
pub fn load_transposed<S: Simd>(simd: S, values: &[f64], stride: usize) -> [f64x8<S>; LANES] {
    let mut lines = [f64x8::splat(simd, 0.0); LANES];
    for (r, line) in lines.iter_mut().enumerate() {
        *line = load(simd, &values[r * stride..]);
    }
    transposed(lines)
}

#[inline(always)]
pub fn transposed<S: Simd>(mut lines: [f64x8<S>; LANES]) -> [f64x8<S>; LANES] {
    // In whole registers the compiler may take an exchange apart, but never an interleaving.
    if S::f64s::LEN == LANES {
        for _ in 0..3 {
            let old = lines;
            for r in 0..LANES / 2 {
                (lines[2 * r], lines[2 * r + 1]) = old[r].interleave(old[r + LANES / 2]);
            }
        }
        return lines;
    }
    macro_rules! swap {
        ($len:literal: $($r:literal)+) => {$(
            (lines[$r], lines[$r + $len]) = exchange::<S, $len>(lines[$r], lines[$r + $len]);
        )+};
    }
    swap!(4: 0 1 2 3);
    swap!(2: 0 1 4 5);
    swap!(1: 0 2 4 6);
    lines
}

/// One instruction, where `f64::min` takes three to care for NaN.
#[inline(always)]
pub fn smaller<T: PartialOrd>(a: T, b: T) -> T {
    if a < b { a } else { b }
}

#[inline(always)]
pub fn larger<T: PartialOrd>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

/// `values -= others`. The compiler's own vector loop is for longer rows than most data has.
#[inline(always)]
pub fn subtract<S: Simd>(simd: S, values: &mut [f64], others: &[f64]) {
    let ((whole, rest), (others, other_rest)) =
        (values.as_chunks_mut::<LANES>(), others.as_chunks::<LANES>());
    for (values, others) in whole.iter_mut().zip(others) {
        store(load(simd, values) - load(simd, others), values);
    }
    rest.iter_mut().zip(other_rest).for_each(|(value, other)| *value -= other);
}

/// Whether all the values pass a quick `test`. It reads on past one that fails.
pub fn all_pass(values: &[f64], test: impl Fn(f64) -> bool) -> bool {
    vectorized!(_ => values.iter().fold(true, #[inline(always)] |all, &value| all & test(value)))
}

/// Σ `term(a[i], b[i])`.
#[inline(always)]
pub fn sum_of<S: Simd>(simd: S, a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut total = 0.0;
    if !a.is_empty() {
        // Two chains in turn hide the latency.
        let mut sums = [f64x8::splat(simd, 0.0); 2];
        for (a, b) in a.iter().zip(b) {
            sums = [sums[1], sums[0] + lanewise(load(simd, a), load(simd, b), &term)];
        }
        total = (sums[0] + sums[1]).reduce_sum();
    }
    for (&a, &b) in a_rest.iter().zip(b_rest) {
        total += term(a, b);
    }
    total
}

#[inline(always)]
pub fn sum<S: Simd>(simd: S, values: &[f64]) -> f64 {
    sum_of(simd, values, values, |value, _| value)
}

#[inline(always)]
pub fn dot<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    sum_of(simd, a, b, |a, b| a * b)
}

#[inline(always)]
pub fn squared_distance<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    sum_of(simd, a, b, |a, b| (a - b) * (a - b))
}
