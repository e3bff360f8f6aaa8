//! The shape of a curve, from which the Python package reads its knee. Its x rises strictly.

use crate::runtime::simd::*;

pub struct Curve<'a> {
    pub x: &'a [f64],
    pub y: &'a [f64],
}

impl Curve<'_> {
    /// The error of the best a + b·xᵖ, over the powers that k-means gives on noise: −2 to 1, and 2.
    pub fn distance_from_power_law(&self) -> f64 {
        /// Powers for each unit.
        const STEPS: usize = 20;
        let Self { x, y } = *self;
        // Where x is not positive, it is moved to start at its first step.
        let (n, first) = (x.len() as f64, if x[0] > 0.0 { x[0] } else { x[1] - x[0] });
        let logs: Vec<f64> = x.iter().map(|at| ((at - x[0]) / first).ln_1p()).collect();
        let mean = y.iter().sum::<f64>() / n;
        let y: Vec<f64> = y.iter().map(|y| y - mean).collect();
        let explained = |curve: &[f64]| {
            vectorized!(simd => {
                let mean = sum(simd, curve) / n;
                sum_of(simd, curve, &y, |x, y| (x - mean) * y).powi(2) / sum_of(simd, curve, curve, |x, _| (x - mean).powi(2))
            })
        };
        // Three points fit some power exactly, whatever they are. The power 0 is the logarithm.
        let has_all = x.len() > 3;
        let mut best = if has_all { explained(&logs) } else { 0.0 };
        // Each curve is xᵖ − 1, which keeps its digits where x is narrow.
        let up: Vec<f64> = logs.iter().map(|log| (log / STEPS as f64).exp_m1()).collect();
        let down: Vec<f64> = up.iter().map(|up| -up / (1.0 + up)).collect();
        for (steps, is_up) in [(up, true), (down, false)] {
            let mut curve = vec![0.0; x.len()];
            for power in 1..=2 * STEPS {
                vectorized!(_ => curve.iter_mut().zip(&steps).for_each(|(value, step)| *value += step + *value * step));
                if power == STEPS || (has_all && (!is_up || power < STEPS || power == 2 * STEPS)) {
                    best = best.max(explained(&curve));
                }
            }
        }
        ((y.iter().map(|y| y * y).sum::<f64>() - best).max(0.0) / n).sqrt()
    }

    /// How far point `b` lies below the line from `a` to `c`.
    fn depth(&self, a: usize, b: usize, c: usize) -> f64 {
        let Self { x, y } = self;
        y[a] + (y[c] - y[a]) * (x[b] - x[a]) / (x[c] - x[a]) - y[b]
    }

    /// About the noise's deviation, from the points above their neighbours. A clean sag has none.
    pub fn noise(&self) -> f64 {
        let mut bumps: Vec<f64> =
            (2..self.x.len()).map(|at| -self.depth(at - 2, at - 1, at)).collect();
        bumps.sort_unstable_by(f64::total_cmp);
        let quantile = |share: f64| {
            let place = share * (bumps.len() - 1) as f64;
            let (low, high) = (bumps[place as usize], bumps[place.ceil() as usize]);
            low + (high - low) * place.fract()
        };
        let high = if self.x.len() > 8 { 0.6 * quantile(0.95) } else { 0.0 };
        (1.2 * quantile(0.75)).max(high).max(0.0)
    }

    /// The corners of the lower convex hull, without those that are shallower than `least`.
    pub fn corners(&self, least: f64) -> Vec<usize> {
        let (Self { x, y }, mut hull) = (self, Vec::new());
        for c in 0..x.len() {
            while let [.., a, b] = hull[..]
                && (y[b] - y[a]) * (x[c] - x[a]) >= (y[c] - y[a]) * (x[b] - x[a])
            {
                hull.pop();
            }
            hull.push(c);
        }
        loop {
            let depths = hull.array_windows().map(|&[a, b, c]| self.depth(a, b, c));
            match depths.zip(1..).min_by(|a, b| a.0.total_cmp(&b.0)) {
                Some((depth, at)) if depth < least - 1e-12 => hull.remove(at),
                _ => return hull,
            };
        }
    }
}
