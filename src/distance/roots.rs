//! Square roots, which are the bottleneck in few dimensions.

use crate::runtime::simd::*;

/// The divider gets only slot 0 of a register tile, and the others refine an estimate on the
/// multipliers meanwhile.
#[inline(always)]
pub fn root<S: Simd>(squares: S::f64s, slot: usize) -> S::f64s {
    #[cfg(target_arch = "x86_64")]
    if let (Level::Avx512(avx512), 1..) = (squares.token().level(), slot) {
        fearless_simd::kernel!(
            #[inline(always)]
            fn estimate(
                avx512: Avx512,
                x: f64x8<fearless_simd::Avx512>,
            ) -> f64x8<fearless_simd::Avx512> {
                std::arch::x86_64::_mm512_rsqrt14_pd(x.into()).simd_into(avx512)
            }
        );
        let x = load(avx512, squares.as_slice());
        let inverse = estimate(avx512, x.max(f64::MIN_POSITIVE));
        let rough = x * inverse;
        // √x = rough / √(1 − e), and e < 2⁻¹³, so three terms of the series reach full precision.
        let e = (-rough).mul_add(inverse, 1.0);
        let roots = (rough * e).mul_add(e.mul_add(e.mul_add(0.3125, 0.375), 0.5), rough);
        return SimdBase::from_slice(squares.token(), roots.as_slice());
    }
    #[cfg(target_arch = "x86_64")]
    if let (Level::Avx2(_), 1..) = (squares.token().level(), slot) {
        // Halving the exponent's bits gives 1/√x to 4%, and a step of Newton's to e < 2⁻⁸.
        let halved = squares.to_bits() >> 1;
        let guess = S::f64s::from_bits(!halved + 0x5FE6_EB50_C7B5_37AA);
        let inverse = guess * (squares * guess).mul_add(guess * -0.5, 1.5);
        let rough = squares * inverse;
        let e = (-rough).mul_add(inverse, 1.0);
        let series = e.mul_add(63.0 / 256.0, 35.0 / 128.0).mul_add(e, 0.3125).mul_add(e, 0.375);
        return (rough * e).mul_add(series.mul_add(e, 0.5), rough);
    }
    let _ = slot;
    squares.sqrt()
}
