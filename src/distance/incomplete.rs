//! Rows with missing values: the Euclidean distance over the features that both rows have, scaled
//! up to all features (Dixon 1979).

use std::sync::OnceLock;

use super::dense::panel_len;
use super::kernels::Columns;
use super::panel::loosen;
use super::sets::{SetColumns, Sets};
use super::term::Term;
use super::{Accuracy, Panel, STRIP, Space, stride};
use crate::data::{Points, Row, Values};
use crate::error::{Error, Result};
use crate::runtime::simd::*;
use crate::runtime::{Job, memory};

pub struct Incomplete {
    /// Row-major, with NaN for what is missing.
    values: Vec<f64>,
    present: Sets,
    p: usize,
    failure: OnceLock<Error>,
}

impl Incomplete {
    pub fn new(job: &Job, points: &Points) -> Result<Self> {
        let (n, p) = (points.n, points.p);
        let mut values = memory::reserve(n * p + LANES, "a row-major copy of X")?;
        // The values that are there get the usual checks.
        let filled = points.copy(0..n, &mut values);
        filled.iter_mut().for_each(|value| *value = if value.is_nan() { 0.0 } else { *value });
        Points::new("X", Values::of(filled, p))?.magnitude(job)?;
        points.copy(0..n, &mut values);
        let present = Sets::new(job, points, |value| !value.is_nan())?;
        Ok(Self { values, present, p, failure: OnceLock::new() })
    }

    /// The values from a row on.
    fn from(&self, row: Row) -> &[f64] {
        &self.values[row as usize * self.p..]
    }
}

#[inline(always)]
fn scaled(total: f64, shared: f64, p: f64) -> f64 {
    (total / shared * p).sqrt()
}

impl Space for Incomplete {
    fn distance(&self, i: Row, j: Row) -> f64 {
        let shared = self.present.shared(i, j);
        if shared > 0.0 {
            let total = Term::Present.total(self.from(i), self.from(j), self.p);
            return scaled(total, shared, self.p as f64);
        }
        if i != j {
            let (i, j) = (i.min(j), i.max(j));
            self.failure.get_or_init(|| {
                Error::Invalid(format!(
                    "rows {i} and {j} of X have no feature that both have a value for, so nan_euclidean gives them no distance"
                ))
            });
        }
        0.0
    }

    fn panel<'s>(&'s self, columns: &'s [Row], accuracy: Accuracy) -> Box<dyn Panel + 's> {
        let copy =
            |j: usize, out: &mut [f64]| out.copy_from_slice(&self.from(columns[j])[..self.p]);
        Box::new(IncompletePanel {
            space: self,
            columns,
            accuracy,
            packed: Columns::pack(columns.len(), self.p, copy),
            present: self.present.columns(columns),
            strip: vec![0.0; STRIP * self.p],
            shared: vec![0.0; stride(columns.len())],
        })
    }

    fn block_len(&self) -> usize {
        panel_len(8 * self.p)
    }

    fn check(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }
}

struct IncompletePanel<'a> {
    space: &'a Incomplete,
    columns: &'a [Row],
    accuracy: Accuracy,
    packed: Columns<f64>,
    present: SetColumns<'a>,
    strip: Vec<f64>,
    shared: Vec<f64>,
}

impl Panel for IncompletePanel<'_> {
    fn fill_after(&mut self, skip: usize, rows: &[Row], out: &mut [f64]) -> Result<()> {
        let (space, p, width) = (self.space, self.space.p, self.columns.len());
        for (rows, out) in rows.chunks(STRIP).zip(out.chunks_exact_mut(STRIP * stride(width))) {
            for (&row, out) in rows.iter().zip(self.strip.chunks_exact_mut(p)) {
                out.copy_from_slice(&space.from(row)[..p]);
            }
            self.packed.totals(Term::Present, &self.strip, skip, out);
            for (&row, line) in rows.iter().zip(out.chunks_exact_mut(stride(width))) {
                self.present.shared(row, skip, &mut self.shared);
                let (line, shared) = (&mut line[skip..width], &self.shared[skip..width]);
                vectorized!(simd => {
                    for (total, &shared) in line.iter_mut().zip(shared) {
                        *total = scaled(*total, shared, p as f64);
                    }
                    if least(simd, shared) == 0.0 {
                        for (value, &column) in line.iter_mut().zip(&self.columns[skip..]).filter(|pair| pair.0.is_nan()) {
                            *value = space.distance(row, column);
                        }
                    }
                });
            }
        }
        space.check()
    }

    fn limit(&self, distance: f64) -> f64 {
        loosen(distance, self.accuracy, 1e-10)
    }
}
