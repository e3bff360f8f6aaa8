//! A little of a cluster's shape, which bounds the mean distance to it from below.
//!
//! Both bounds follow from convexity: a mean of distances is at least the distance to the mean.

use super::rivals::Query;
use crate::data::{Row, Weights};
use crate::distance::Dense;
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Job, Lazy, Sheet, forced};
use crate::spatial::Tree;
use crate::stats::matrices::{Matrix, upper_root};
use crate::stats::scatter::MOST_FEATURES;
use crate::stats::{Centers, Clustering};

/// With more features, a few dozen cells are hardly smaller than their cluster.
const MOST_CUT: usize = 4;
const CELLS: usize = 32;

pub enum Sketch {
    /// The means of some cells of the cluster, and their shares of its weight.
    Cells(Centers, Vec<f64>),
    /// With v the row and y a member, both less the `mean`, E‖v − y‖ is at least √(‖v‖² + h²). The
    /// members' mean distance h from the line through v is at least E‖y‖ − E[(v·y)²/‖y‖]/‖v‖².
    /// That is `spread` times 1 − ‖v·root‖²/‖v‖².
    Ellipsoid { mean: Vec<f64>, spread: f64, root: Sheet },
}

impl Sketch {
    /// The bound for some rows of `block`, which has `p` features.
    pub fn floors(
        &self,
        job: &Job,
        (block, p): (&[f64], usize),
        queries: &[Query],
    ) -> Result<Vec<f64>> {
        let (mut floors, row) = (vec![0.0; queries.len()], |query: &Query| &block[query.0 * p..]);
        match self {
            Self::Cells(means, shares) => {
                let rows: Vec<f64> =
                    queries.iter().flat_map(|query| &row(query)[..p]).copied().collect();
                vectorized!(simd => means.each(&rows, #[inline(always)] |at, squares| {
                    floors[at] = sum_of(simd, squares, shares, |square, share| share * square.sqrt());
                }));
            }
            Self::Ellipsoid { mean, spread, root } => {
                let mut offsets = Sheet::zeros(p, Sheet::DEPTH.min(queries.len()))?;
                for (queries, out) in
                    queries.chunks(Sheet::DEPTH).zip(floors.chunks_mut(Sheet::DEPTH))
                {
                    job.check()?;
                    vectorized!(simd => offsets.fill_transposed(simd, queries.len(), #[inline(always)] |at, first| {
                        padded(simd, &row(&queries[at])[first..]) - load(simd, &mean[first..])
                    }));
                    offsets.transformed_norms(root, &[], f64::INFINITY, out);
                    for (out, &(_, square)) in out.iter_mut().zip(queries) {
                        // At the mean itself this is 0/0, which becomes 0.
                        let height = (spread * (1.0 - *out / square)).max(0.0);
                        *out = (square + height * height).sqrt();
                    }
                }
            }
        }
        Ok(floors)
    }
}

/// The sketch of each cluster that is large enough for one, made when a row first needs it.
pub struct Sketches {
    /// What one bound costs, in pairs of rows.
    pub cost: usize,
    each: Vec<Lazy<Option<Sketch>>>,
    /// For each row, its weight over its distance to its mean.
    pulls: Lazy<Vec<f64>>,
}

impl Sketches {
    pub fn new(c: &Clustering) -> Result<Self> {
        let (p, speed) = (c.points()?.p, c.data()?.space()?.coordinates().map_or(1, Dense::speed));
        let cost = if p <= MOST_CUT { 2 * CELLS } else { speed * (p + 16) / 2 };
        Ok(Self {
            cost,
            each: (0..c.k()).map(|_| Lazy::default()).collect(),
            pulls: Lazy::default(),
        })
    }

    pub fn get(&self, c: &Clustering, cluster: usize) -> Result<Option<&Sketch>> {
        let make = || {
            let (members, p) = (c.partition.members(), c.moments()?.p);
            let (rows, n) = (members.of(cluster), members.rows.len());
            // The trial may yet reject the bounds, so all sketches must cost only a few percent.
            let is_cheap = rows.len() * n > 60 * rows.len() * self.cost + 1_000_000;
            match p <= MOST_FEATURES && forced::shortcut(is_cheap && rows.len() > 3 * self.cost) {
                true if p <= MOST_CUT => cells(c, rows).map(Some),
                true => self.ellipsoid(c, cluster),
                false => Ok(None),
            }
        };
        Ok(self.each[cluster].get(make)?.as_ref())
    }

    fn ellipsoid(&self, c: &Clustering, cluster: usize) -> Result<Option<Sketch>> {
        let (moments, partition) = (c.moments()?, &c.partition);
        let pull = |(row, &radius): (usize, &f64)| {
            if radius > 0.0 { partition.weights.of(row) / radius } else { 0.0 }
        };
        let pulls = self.pulls.get(|| Ok(c.radii()?.iter().enumerate().map(pull).collect()))?;
        let (by_row, rows) =
            ((&partition.codes[..], Weights(Some(pulls))), partition.members().of(cluster));
        let scatter = moments.scatter(c.job, c.points()?, by_row, Some(rows))?;
        let (mean, trace) = ([moments.mean(cluster), &[0.0; LANES]].concat(), scatter.trace());
        // The ridge only lowers the bound. It covers rounding, and gives flat clusters a root.
        let ridge = Matrix::from_diagonal_element(moments.p, moments.p, 1e-6);
        let (spread, root) =
            (trace / partition.sizes[cluster], upper_root(&(scatter / trace + ridge))?);
        Ok(root.map(|root| Sketch::Ellipsoid { mean, spread, root }))
    }
}

/// Rows that follow each other in a tree lie close together.
fn cells(c: &Clustering, rows: &[Row]) -> Result<Sketch> {
    let (tree, moments) = (Tree::new(c.job, c.data()?.space()?, rows)?, c.moments()?);
    let (p, mut means, mut shares, mut buffer) = (moments.p, Vec::new(), Vec::new(), Vec::new());
    let weight = |row: &Row| c.partition.weights.of(*row as usize);
    let size: f64 = rows.iter().map(weight).sum();
    for cell in tree.rows.chunks(rows.len().div_ceil(CELLS)) {
        let (block, total) =
            (c.points()?.gather(cell, &mut buffer), cell.iter().map(weight).sum::<f64>());
        moments.frame.shift(block);
        // About its heaviest row, so that the sum does not round by more than the mean does.
        let heaviest = (0..cell.len()).max_by_key(|&at| weight(&cell[at]).to_bits()).unwrap_or(0);
        means.extend(block[heaviest * p..][..p].iter().enumerate().map(|(f, pivot)| {
            let offsets = block.chunks(p).zip(cell).map(|(x, row)| weight(row) * (x[f] - pivot));
            pivot + offsets.sum::<f64>() / total
        }));
        shares.push(total / size);
    }
    Ok(Sketch::Cells(Centers::new(&means, p), shares))
}
