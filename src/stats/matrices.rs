//! Determinants and solutions of symmetric matrices. nalgebra's own are compiled for SSE alone,
//! and take several times as long.

use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Job, Sheet, join, spans};

pub type Matrix = nalgebra::DMatrix<f64>;

/// A feature that the others explain to within this share of its variance adds no dimension.
pub const DEPENDENT: f64 = 1e-12;

/// Columns that are factorised together.
const BAND: usize = 8 * LANES;

/// A square matrix in some rising `features`, which may be all that it has.
pub fn restricted(matrix: Matrix, features: &[usize]) -> Matrix {
    if matrix.nrows() == features.len() {
        matrix
    } else {
        matrix.select_rows(features).select_columns(features)
    }
}

/// The transpose of the Cholesky factor L of a matrix that is not singular.
pub struct Factor(Matrix);

impl Factor {
    /// Singularity is judged feature by feature, so units do not matter.
    pub fn new(matrix: &Matrix) -> Option<Self> {
        let (p, mut upper) = (matrix.nrows(), matrix.clone());
        for block in spans(0..p, LANES) {
            // The columns of a band meet all earlier bands together, which threads can share.
            let band = block.start / BAND * BAND;
            let (done, later) = upper.as_mut_slice().split_at_mut(block.start * p);
            if band == block.start {
                let columns = &mut later[..BAND.min(p - band) * p];
                by_blocks(columns, p, &|columns| substitute(done, 0..0, columns, p));
            }
            let columns = &mut later[..block.len() * p];
            substitute(&done[band * p..], 0..band, columns, p);
            for f in block.clone() {
                let (done, column) =
                    columns[..(f + 1 - block.start) * p].split_at_mut((f - block.start) * p);
                substitute(done, 0..block.start, column, p);
                let rest = column[f] - vectorized!(simd => dot(simd, &column[..f], &column[..f]));
                column[f] = (rest > DEPENDENT * matrix[(f, f)]).then(|| rest.sqrt())?;
            }
        }
        Some(Self(upper))
    }

    pub fn log_det(&self) -> f64 {
        2.0 * self.0.diagonal().iter().map(|side| side.ln()).sum::<f64>()
    }

    /// L⁻¹ times some columns. Their squared norms are xᵀ M⁻¹ x.
    pub fn whiten(&self, mut columns: Matrix) -> Matrix {
        let p = self.0.nrows();
        by_blocks(columns.as_mut_slice(), p, &|block| {
            let zeros = |column: &[f64]| column.iter().take_while(|&&value| value == 0.0).count();
            let first = block.chunks(p).map(zeros).min().unwrap_or(0);
            substitute(&self.0.as_slice()[first * p..], first..first, block, p);
        });
        columns
    }

    /// The transpose of L⁻¹, which does that to rows.
    pub fn whitening(&self) -> Result<Sheet> {
        let p = self.0.nrows();
        let (inverse, mut upper) = (self.whiten(Matrix::identity(p, p)), Sheet::zeros(p, p)?);
        vectorized!(simd => upper.fill(simd, p, |f, first| padded(simd, &inverse.as_slice()[f * p + first..])));
        Ok(upper)
    }
}

/// An upper triangular U with UUᵀ = `matrix`: the factor of its features in reverse order.
pub fn upper_root(matrix: &Matrix) -> Result<Option<Sheet>> {
    let p = matrix.nrows();
    let reversed = Matrix::from_iterator(p, p, matrix.iter().rev().copied());
    let Some(Factor(factor)) = Factor::new(&reversed) else { return Ok(None) };
    let entry = |f, g| if (f..p).contains(&g) { factor[(p - 1 - g, p - 1 - f)] } else { 0.0 };
    let mut upper = Sheet::zeros(p, p)?;
    vectorized!(simd => upper.fill(simd, p, |f, first| f64x8::from_fn(simd, |lane| entry(f, first + lane))));
    Ok(Some(upper))
}

/// Runs `task` on every eight of some `columns` of length `p`: side by side, if they are long.
fn by_blocks(columns: &mut [f64], p: usize, task: &(impl Fn(&mut [f64]) + Sync)) {
    let blocks = columns.len().div_ceil(LANES * p);
    if blocks < 2 || p < 2 * BAND {
        return columns.chunks_mut(LANES * p).for_each(task);
    }
    let (low, high) = columns.split_at_mut(blocks / 2 * LANES * p);
    join(|| by_blocks(low, p, task), || by_blocks(high, p, task));
}

/// Forward substitution in `columns` of length `p`, by the `rows` of L that follow those `solved`.
/// Before those, the columns are zero.
fn substitute(rows: &[f64], solved: std::ops::Range<usize>, columns: &mut [f64], p: usize) {
    if p <= LANES {
        // Too short for vectors. The columns side by side hide the waits for the divisions.
        for (f, row) in (solved.end..).zip(rows.chunks_exact(p)) {
            for column in columns.chunks_exact_mut(p) {
                let known: f64 = (solved.start..f).map(|g| row[g] * column[g]).sum();
                column[f] = (column[f] - known) / row[f];
            }
        }
        return;
    }
    vectorized!(simd => for (f, row) in (solved.end..).zip(rows.chunks_exact(p)) {
        let known = &row[solved.start..f];
        let mut fours = columns.chunks_exact_mut(4 * p);
        for four in &mut fours {
            let sums = dots(simd, known, [0, 1, 2, 3].map(|at| &four[at * p + solved.start..]));
            (0..4).for_each(|at| four[at * p + f] = (four[at * p + f] - sums[at]) / row[f]);
        }
        for column in fours.into_remainder().chunks_exact_mut(p) {
            column[f] = (column[f] - dot(simd, known, &column[solved.start..f])) / row[f];
        }
    });
}

/// The products of `a` with the starts of four others, which share its loads.
#[inline(always)]
fn dots<S: Simd>(simd: S, a: &[f64], others: [&[f64]; 4]) -> [f64; 4] {
    let ((whole, rest), mut totals) = (a.as_chunks::<LANES>(), [0.0; 4]);
    if !whole.is_empty() {
        let (mut sums, mut chunks) = ([f64x8::splat(simd, 0.0); 4], [whole; 4]);
        (0..4).for_each(|at| chunks[at] = &others[at].as_chunks::<LANES>().0[..whole.len()]);
        for (chunk, values) in whole.iter().enumerate() {
            for at in 0..4 {
                sums[at] = load(simd, values).mul_add(load(simd, &chunks[at][chunk]), sums[at]);
            }
        }
        for at in 0..4 {
            totals[at] = sums[at].reduce_sum();
        }
    }
    for (f, value) in (a.len() - rest.len()..).zip(rest) {
        (0..4).for_each(|at| totals[at] += value * others[at][f]);
    }
    totals
}

/// `values -= factor · others`.
#[inline(always)]
fn take_away(values: &mut [f64], factor: f64, others: &[f64]) {
    values.iter_mut().zip(others).for_each(|(value, other)| *value -= factor * other);
}

/// log det(I + BᵀB), by Gram–Schmidt on B stacked over I. Forming BᵀB could swamp the I.
pub fn log_det_above_identity(job: &Job, b: Matrix) -> Result<f64> {
    let b = if b.ncols() > b.nrows() { b.transpose() } else { b };
    let (top, count) = b.shape();
    let (len, mut stacked, mut total) = (top + count, b.resize_vertically(top + count, 0.0), 0.0);
    for at in 0..count {
        job.check()?;
        let (own, later) = stacked.as_mut_slice()[at * len..].split_at_mut(len);
        // The 1 of each column is left unwritten, since no earlier column reaches its row.
        let own = &mut own[..top + at];
        // Its largest entry is kept apart, so that a row that dwarfs the others does not cancel.
        let row = (0..own.len()).max_by_key(|&row| own[row].abs().to_bits()).unwrap_or(0);
        let largest = std::mem::take(&mut own[row]);
        vectorized!(simd => {
            let others = dot(simd, own, own);
            let rest = others + largest * largest;
            total += rest.ln_1p();
            for column in later.chunks_exact_mut(len) {
                let part = dot(simd, own, &column[..own.len()]) / (1.0 + rest);
                let share = part + largest / (1.0 + rest) * column[row];
                take_away(column, share, own);
                column[row] = column[row] * ((1.0 + others) / (1.0 + rest)) - largest * part;
                column[own.len()] = -share;
            }
        });
    }
    Ok(total)
}

/// The subspace in which a scatter matrix has variance.
pub struct Span {
    /// Features that determine all the others there, in rising order.
    pub features: Vec<usize>,
    /// The log of a volume in the subspace, less that of its shadow on those features.
    pub log_stretch: f64,
}

impl Span {
    pub fn new(job: &Job, scatter: &Matrix) -> Result<Self> {
        let p = scatter.nrows();
        let (mut features, lower) = pivoted_factor(job, scatter)?;
        let dependent: Vec<usize> = (0..p).filter(|f| !features.contains(f)).collect();
        if dependent.is_empty() {
            return Ok(Self { features: (0..p).collect(), log_stretch: 0.0 });
        }
        // Back substitution gives each dependent feature as a combination of the chosen ones.
        let mut slopes = lower.select_rows(&dependent);
        for (at, &pivot) in features.iter().enumerate().rev() {
            job.check()?;
            let (own, later) =
                slopes.as_mut_slice()[at * dependent.len()..].split_at_mut(dependent.len());
            vectorized!(_ => for (column, &f) in later.chunks_exact(own.len()).zip(&features[at + 1..]) {
                take_away(own, lower[(f, at)], column);
            });
            own.iter_mut().for_each(|slope| *slope /= lower[(pivot, at)]);
        }
        features.sort_unstable();
        Ok(Self { features, log_stretch: log_det_above_identity(job, slopes)? / 2.0 })
    }
}

/// Cholesky's factor, taking next the feature of which the largest share is unexplained. Returns
/// the features taken, and a column for each.
fn pivoted_factor(job: &Job, scatter: &Matrix) -> Result<(Vec<usize>, Matrix)> {
    let (p, variances) = (scatter.nrows(), scatter.diagonal());
    let (mut pivots, mut lower, mut rests) = (Vec::new(), Vec::new(), variances.clone());
    loop {
        job.check()?;
        let open = (0..p).filter(|&f| rests[f] > DEPENDENT * variances[f]);
        let share = |f: usize| rests[f] / variances[f];
        let Some(pivot) = open.max_by(|&f, &g| share(f).total_cmp(&share(g))) else {
            let lower = Matrix::from_vec(p, pivots.len(), lower);
            return Ok((pivots, lower));
        };
        let (mut column, side) =
            (scatter.as_slice()[pivot * p..][..p].to_vec(), rests[pivot].sqrt());
        vectorized!(_ => for earlier in lower.chunks_exact(p) {
            take_away(&mut column, earlier[pivot], earlier);
        });
        for (value, rest) in column.iter_mut().zip(&mut rests) {
            *value /= side;
            *rest -= *value * *value;
        }
        rests[pivot] = 0.0;
        pivots.push(pivot);
        lower.extend(column);
    }
}
