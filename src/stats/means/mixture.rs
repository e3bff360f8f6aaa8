//! Gaussian mixtures with full covariances, by expectation and maximisation.

use std::f64::consts::TAU;

use crate::data::{Points, Row};
use crate::error::{Result, undefined};
use crate::runtime::math::{exp, ln};
use crate::runtime::simd::*;
use crate::runtime::{Job, spans};
use crate::stats::matrices::{Factor, Matrix};

const MOST_STEPS: usize = 100;
/// The gain in mean log likelihood at which a fit ends.
const TOLERANCE: f64 = 1e-3;
/// Added to every variance.
const RIDGE: f64 = 1e-6;
/// And this share of it, so that rounding leaves no wide component singular.
const RELATIVE_RIDGE: f64 = 1e-10;
/// The rows that are weighed together.
const RUN: usize = 64;

/// One feature, or one other figure, of a run of rows.
type Line = [f64; RUN];

struct Component {
    mean: Vec<f64>,
    /// The inverse of the covariance's Cholesky factor.
    whitening: Matrix,
    /// The log of its share times its density at the mean.
    log_peak: f64,
}

pub struct Mixture(Vec<Component>);

/// Rows of a spread of about 1, in runs. The last run is padded with rows of no weight.
pub struct Runs {
    lines: Vec<Line>,
    n: usize,
    p: usize,
}

impl Runs {
    pub fn new(points: &Points) -> Self {
        let (n, p) = (points.n, points.p);
        let line = |first: usize, f| {
            std::array::from_fn(|at| points.value((first + at).min(n - 1) as Row, f))
        };
        let lines = spans(0..n, RUN).flat_map(|rows| (0..p).map(move |f| line(rows.start, f)));
        Self { lines: lines.collect(), n, p }
    }
}

impl Mixture {
    /// The likeliest of the fits from one or more `starts`.
    pub fn best_of<'a>(
        job: &Job,
        rows: &Runs,
        starts: impl Iterator<Item = &'a [f64]>,
    ) -> Result<Self> {
        let fits: Vec<_> =
            starts.map(|start| Self::fit(job, rows, start)).collect::<Result<_>>()?;
        Ok(fits.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).expect("a start").0)
    }

    /// Starts from the rows nearest to each of some flat `centers`. Also returns the mean log
    /// likelihood before the last step.
    fn fit(job: &Job, rows: &Runs, centers: &[f64]) -> Result<(Self, f64)> {
        let narrow = |center: &[f64]| Component {
            mean: center.to_vec(),
            whitening: Matrix::from_diagonal_element(rows.p, rows.p, 1e6),
            log_peak: 0.0,
        };
        let start = Self(centers.chunks(rows.p).map(narrow).collect());
        let (mut mixture, mut likelihood) = (start.step(job, rows)?.0, f64::NEG_INFINITY);
        for _ in 0..MOST_STEPS {
            let before = likelihood;
            (mixture, likelihood) = mixture.step(job, rows)?;
            if (likelihood - before).abs() < TOLERANCE {
                break;
            }
        }
        Ok((mixture, likelihood))
    }

    /// The mean over the `rows`.
    pub fn log_likelihood(&self, job: &Job, rows: &Runs) -> Result<f64> {
        self.weigh(job, rows, |_, _| ())
    }

    /// The next mixture, and the mean log likelihood under this one.
    fn step(&self, job: &Job, rows: &Runs) -> Result<(Self, f64)> {
        // With a last feature of 1, the products hold the sums and the weight too.
        let p = rows.p;
        let mut products = vec![vec![[0.0; LANES]; (p + 1) * (p + 1)]; self.0.len()];
        let mut offsets = vec![[1.0; RUN]; p + 1];
        let likelihood = self.weigh(job, rows, |run, weights| {
            for ((component, weights), products) in self.0.iter().zip(weights).zip(&mut products) {
                component.center(run, &mut offsets);
                add_products(&offsets, weights, products);
            }
        })?;
        let refit = |(component, products): (&Component, Vec<[f64; LANES]>)| {
            let sum = |f: usize, g: usize| -> f64 {
                products[f.max(g) * (p + 1) + f.min(g)].iter().sum()
            };
            let weight = sum(p, p) + f64::EPSILON;
            let shift = Vec::from_iter((0..p).map(|f| sum(p, f) / weight));
            let covariance = Matrix::from_fn(p, p, |f, g| {
                let product = sum(f, g) / weight;
                let ridge = if f == g { RIDGE + RELATIVE_RIDGE * product } else { 0.0 };
                product - shift[f] * shift[g] + ridge
            });
            let Some(factor) = Factor::new(&covariance) else {
                return undefined("a component's covariance is singular");
            };
            let log_volume = (factor.log_det() + p as f64 * TAU.ln()) / 2.0;
            Ok(Component {
                mean: component.mean.iter().zip(shift).map(|(mean, shift)| mean + shift).collect(),
                whitening: factor.whiten(Matrix::identity(p, p)),
                log_peak: (weight / rows.n as f64).ln() - log_volume,
            })
        };
        let components = self.0.iter().zip(products).map(refit);
        Ok((Self(components.collect::<Result<_>>()?), likelihood))
    }

    /// Shows each run with each component's share of its rows. Returns the mean log likelihood.
    fn weigh(
        &self,
        job: &Job,
        rows: &Runs,
        mut visit: impl FnMut(&[Line], &[Line]),
    ) -> Result<f64> {
        let (mut offsets, mut weights) = (vec![[0.0; RUN]; rows.p], vec![[0.0; RUN]; self.0.len()]);
        let mut total = 0.0;
        for (run, span) in rows.lines.chunks(rows.p).zip(spans(0..rows.n, RUN)) {
            job.check()?;
            for (component, out) in self.0.iter().zip(&mut weights) {
                component.center(run, &mut offsets);
                component.log_densities(&offsets, out);
            }
            total += normalize(&mut weights, span.len());
            visit(run, &weights);
        }
        Ok(total / rows.n as f64)
    }
}

impl Component {
    fn center(&self, run: &[Line], offsets: &mut [Line]) {
        vectorized!(_ => for ((out, line), mean) in offsets.iter_mut().zip(run).zip(&self.mean) {
            out.iter_mut().zip(line).for_each(|(out, value)| *out = value - mean);
        });
    }

    fn log_densities(&self, offsets: &[Line], out: &mut Line) {
        out.fill(self.log_peak);
        // Four vectors at a time stay in the registers.
        vectorized!(simd => for g in 0..offsets.len() {
            for first in (0..RUN).step_by(4 * LANES) {
                let mut images = [f64x8::splat(simd, 0.0); 4];
                for (f, line) in offsets[..=g].iter().enumerate() {
                    for (at, image) in images.iter_mut().enumerate() {
                        *image = load(simd, &line[first + at * LANES..]).mul_add(self.whitening[(g, f)], *image);
                    }
                }
                for (image, out) in images.into_iter().zip(out[first..].as_chunks_mut::<LANES>().0) {
                    store((image * -0.5).mul_add(image, load(simd, out)), out);
                }
            }
        });
    }
}

/// Turns the log densities of `len` rows into shares, and returns the sum of the logs of their totals.
fn normalize(lines: &mut [Line], len: usize) -> f64 {
    vectorized!(simd => {
        let (zero, mut logs) = (f64x8::splat(simd, 0.0), 0.0);
        for first in (0..RUN).step_by(LANES) {
            let (mut highest, mut total) = (f64x8::splat(simd, f64::MIN), zero);
            for line in &*lines {
                highest = highest.max(load(simd, &line[first..]));
            }
            for line in &mut *lines {
                // A smaller share would only make slow, subnormal products.
                let density = exp((load(simd, &line[first..]) - highest).max(-300.0));
                store(density, &mut line[first..]);
                total += density;
            }
            let is_real = (lane_numbers(simd) + first as f64).simd_lt(len as f64);
            let scale = is_real.select(f64x8::splat(simd, 1.0) / total, zero);
            for line in &mut *lines {
                store(load(simd, &line[first..]) * scale, &mut line[first..]);
            }
            logs += is_real.select(highest + ln(total), zero).reduce_sum();
        }
        logs
    })
}

/// Adds the weighted products of every two lines to the lower triangle of `products`.
fn add_products(lines: &[Line], weights: &Line, products: &mut [[f64; LANES]]) {
    vectorized!(simd => for (f, products) in products.chunks_exact_mut(lines.len()).enumerate() {
        for first in (0..RUN).step_by(4 * LANES) {
            let mut weighted = [f64x8::splat(simd, 0.0); 4];
            for (at, weighted) in (first..).step_by(LANES).zip(&mut weighted) {
                *weighted = load(simd, &lines[f][at..]) * load(simd, &weights[at..]);
            }
            for (line, out) in lines[..=f].iter().zip(&mut *products) {
                let mut sum = load(simd, out);
                for (at, weighted) in (first..).step_by(LANES).zip(weighted) {
                    sum = load(simd, &line[at..]).mul_add(weighted, sum);
                }
                store(sum, out);
            }
        }
    });
}
