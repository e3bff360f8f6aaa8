//! Arithmetic on the bits of floats: logarithms, powers and arcs of whole vectors, and sorting keys.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, PI};

use super::simd::*;

/// Adding this to a small number rounds it, and leaves that in the low bits.
pub const SHIFT: f64 = (3_u64 << 51) as f64;

const INVERSE_FACTORIALS: [f64; 14] = {
    let (mut terms, mut n) = ([1.0; 14], 1);
    while n < terms.len() {
        terms[n] = terms[n - 1] / n as f64;
        n += 1;
    }
    terms
};

/// Whole numbers below 2⁵¹. Before AVX-512 no instruction converts them.
#[inline(always)]
pub fn to_floats<S: Simd>(counts: u64x8<S>) -> f64x8<S> {
    f64x8::from_bits(counts + SHIFT.to_bits()) - SHIFT
}

/// Zero in place of magnitudes below `least`. Intel's CPUs take a hundred times as long to multiply
/// a subnormal number, and probabilities are full of those.
#[inline(always)]
pub fn flushed<S: Simd, V: SimdFloat<S>>(values: V, least: V) -> V {
    values.abs().simd_lt(least).select(V::splat(values.token(), Default::default()), values)
}

/// The natural logarithm of positive, normal values, to within a few roundings.
#[inline(always)]
pub fn ln<S: Simd, V: SimdFloat<S, Element = f64>>(x: V) -> V {
    ln_of_parts(ln_parts(x))
}

/// For x = 2ᵉ · m with m between √½ and √2: e, and the (m − 1)/(m + 1) of whose artanh ln m is twice.
#[inline(always)]
fn ln_parts<S: Simd, V: SimdFloat<S, Element = f64>>(x: V) -> [V; 2] {
    let biased = (x.to_bits() + (1.0_f64.to_bits() - FRAC_1_SQRT_2.to_bits())) >> 52;
    let m = V::from_bits(x.to_bits() + 1.0_f64.to_bits() - (biased << 52));
    [V::from_bits(biased + SHIFT.to_bits()) - (SHIFT + 1023.0), (m - 1.0) / (m + 1.0)]
}

#[inline(always)]
fn ln_of_parts<S: Simd, V: SimdFloat<S, Element = f64>>([exponent, ratio]: [V; 2]) -> V {
    let coefficients: [f64; 10] = std::array::from_fn(|term| 2.0 / (2 * term + 1) as f64);
    exponent.mul_add(LN_2, polynomial(coefficients, ratio * ratio) * ratio)
}

/// Of an even number of coefficients, the constant first. The even and the odd terms are two
/// chains, which halves the wait.
#[inline(always)]
fn polynomial<S: Simd, V: SimdFloat<S, Element = f64>, const N: usize>(
    coefficients: [f64; N],
    x: V,
) -> V {
    let (mut even, mut odd) =
        (V::splat(x.token(), coefficients[N - 2]), V::splat(x.token(), coefficients[N - 1]));
    for pair in (0..N / 2 - 1).rev() {
        even = even.mul_add(x * x, coefficients[2 * pair]);
        odd = odd.mul_add(x * x, coefficients[2 * pair + 1]);
    }
    odd.mul_add(x, even)
}

/// Σ factor · ln x of values from 0. In one loop, the series would wait for each division.
#[inline(always)]
pub fn sum_of_logs<S: Simd>(simd: S, factors: &[f64], values: &[f64]) -> f64 {
    let ((whole, rest), (factors, other_rest)) =
        (values.as_chunks::<LANES>(), factors.as_chunks::<LANES>());
    let least = f64x8::splat(simd, f64::MIN_POSITIVE);
    let mut sums = padded(simd, other_rest) * ln(padded(simd, rest).max(least));
    let mut parts = [[sums; 2]; 16];
    for (run, factors) in whole.chunks(parts.len()).zip(factors.chunks(parts.len())) {
        for (parts, values) in parts.iter_mut().zip(run) {
            *parts = ln_parts(load(simd, values).max(least));
        }
        for (&parts, factors) in parts.iter().zip(factors) {
            sums = flushed(load(simd, factors), least).mul_add(ln_of_parts(parts), sums);
        }
    }
    sums.reduce_sum()
}

/// eˣ, which is 0 where it would be subnormal.
#[inline(always)]
pub fn exp<S: Simd, V: SimdFloat<S, Element = f64>>(x: V) -> V {
    let shifted = x.max(-709.0).min(709.7).mul_add(LN_2.recip(), SHIFT);
    let rest = (shifted - SHIFT).mul_add(-LN_2, x).max(-1.0).min(1.0);
    polynomial(INVERSE_FACTORIALS, rest) * V::from_bits((shifted.to_bits() + 1023) << 52)
}

/// `base` from 0, to a positive power: by multiplying for whole and half exponents.
#[inline(always)]
pub fn power<S: Simd, V: SimdFloat<S, Element = f64>>(base: V, exponent: f64) -> V {
    if exponent == 2.0 {
        return base * base;
    }
    let halves = (2.0 * exponent) as u32;
    if f64::from(halves) != 2.0 * exponent {
        return base
            .simd_ge(f64::MIN_POSITIVE)
            .select(exp(ln(base) * exponent), V::splat(base.token(), 0.0));
    }
    if halves < 2 {
        return base.sqrt();
    }
    let (whole, mut result) = (halves / 2, base);
    for bit in (0..whole.ilog2()).rev() {
        result *= result;
        if whole >> bit & 1 == 1 {
            result *= base;
        }
    }
    if halves % 2 == 1 { result * base.sqrt() } else { result }
}

/// The angle 2·asin(chord/2) of each chord of the unit circle, from its square.
#[inline(always)]
pub fn arcs<S: Simd>(squares: f64x8<S>) -> f64x8<S> {
    /// Of (asin x / x − 1)/x² in x², up to x = ½: its power series, cut short in Chebyshev's basis.
    const SERIES: [f64; 12] = [
        0.166_666_666_666_666_46,
        0.075_000_000_000_219_78,
        0.044_642_857_101_464_97,
        0.030_381_947_490_254_527,
        0.022_372_043_664_706_378,
        0.017_355_334_434_132_383,
        0.013_928_781_847_841_392,
        0.011_882_032_645_784_928,
        0.007_771_439_764_541_445_6,
        0.016_129_764_409_156_828,
        -0.010_908_304_349_000_406,
        0.028_285_381_520_428_275,
    ];
    let (mut squares, mut chords, is_long) = (squares, squares.sqrt(), squares.simd_gt(1.0));
    // A long chord's arc follows from the short one of half the rest of the semicircle.
    if is_long.any_true() {
        squares = is_long.select((-chords + 2.0).max(0.0), squares);
        chords = squares.sqrt();
    }
    let squares = squares * 0.25;
    let arcs = (chords * squares).mul_add(polynomial(SERIES, squares), chords);
    is_long.select(arcs * -2.0 + PI, arcs)
}

/// An integer that sorts as the float does.
#[inline(always)]
pub fn sortable(value: f64) -> i64 {
    let bits = value.to_bits() as i64;
    bits ^ (((bits >> 63) as u64) >> 1) as i64
}

/// An integer that sorts as the pair does, in one comparison.
#[inline(always)]
pub fn pair_key(first: u32, second: u32) -> u64 {
    u64::from(first) << 32 | u64::from(second)
}
