//! The table of two labelings against each other, which all external indices share.

use std::ops::Deref;

use super::counting::{Cells, Counted, count};
use crate::data::{Labels, MAX_ROWS, Points, Values, Weights, places};
use crate::ensure;
use crate::error::Result;
use crate::runtime::math::sum_of_logs;
use crate::runtime::{Job, Lazy, memory};

pub struct Table {
    /// (true cluster, predicted cluster, weight) of the cells that are not empty, sorted.
    pub cells: Cells,
    /// The sizes of the true clusters, and of the predicted ones.
    pub sizes: [Vec<f64>; 2],
    pub n: f64,
}

/// A table within a call, for the statistics that take long.
pub struct Contingency<'a> {
    pub job: &'a Job,
    table: &'a Table,
    pub(crate) matched: Lazy<f64>,
}

impl Deref for Contingency<'_> {
    type Target = Table;

    fn deref(&self) -> &Table {
        self.table
    }
}

/// Unordered pairs of rows, by which labelings put them together.
#[derive(Clone, Copy)]
pub struct PairCounts {
    pub both: u128,
    pub true_only: u128,
    pub predicted_only: u128,
    pub neither: u128,
}

impl Table {
    pub fn new(
        job: &Job,
        truth: Labels,
        predicted: Labels,
        weights: Option<&[f64]>,
    ) -> Result<Self> {
        let n = truth.len();
        ensure!(
            n == predicted.len(),
            "Found input variables with inconsistent numbers of samples: [{n}, {}]",
            predicted.len()
        );
        ensure!(n <= MAX_ROWS, "there are {n} labels; the limit is {MAX_ROWS}");
        Self::of(count(job, truth, predicted, Weights::new(weights, n)?)?)
    }

    /// From counts that the user has. As in scikit-learn, their fractions are dropped.
    pub fn given(job: &Job, counts: &Points) -> Result<Self> {
        let (mut cells, mut buffer) = (Cells::new(), Vec::new());
        let width = if let Values::Sparse(_) = counts.values { 0 } else { counts.p };
        let columns = Vec::from_iter(0..width as u32);
        for row in 0..counts.n {
            job.check()?;
            let (columns, values) = match counts.values {
                Values::Sparse(csr) => csr.row(row),
                _ => (&columns[..], counts.read(row..row + 1, &mut buffer)),
            };
            memory::grow(&mut cells, values.len(), "the contingency table")?;
            for (&column, &count) in columns.iter().zip(values) {
                ensure!(
                    (0.0..=1e15).contains(&count),
                    "contingency must hold counts from 0 to 1e15, not {count} at row {row}, column {column}"
                );
                cells.extend((count >= 1.0).then_some((row as u32, column, (count as i64) as f64)));
            }
        }
        Self::of(Counted { cells, width: counts.p })
    }

    fn of(Counted { mut cells, width }: Counted) -> Result<Self> {
        let columns = memory::filled(0.0, width, "the contingency table")?;
        let mut sizes = [Vec::with_capacity(cells.len().min(width)), columns];
        for (row, run) in (0..).zip(cells.chunk_by_mut(|a, b| a.0 == b.0)) {
            sizes[0].push(run.iter().map(|cell| cell.2).sum());
            for cell in run {
                cell.0 = row;
                sizes[1][cell.1 as usize] += cell.2;
            }
        }
        if sizes[1].contains(&0.0) {
            let used: Vec<u32> = (0..).zip(&sizes[1]).filter(|x| *x.1 > 0.0).map(|x| x.0).collect();
            let columns = places(&used, width);
            cells.iter_mut().for_each(|cell| cell.1 = columns[cell.1 as usize]);
            sizes[1].retain(|&size| size > 0.0);
        }
        Ok(Self { n: sizes[0].iter().sum(), cells, sizes })
    }

    /// Whether the two labelings differ only in their names.
    pub fn is_one_to_one(&self) -> bool {
        self.sizes.iter().all(|sizes| sizes.len() == self.cells.len())
    }

    /// Exact, for whole weights.
    pub fn pair_counts(&self) -> PairCounts {
        // Signed, which converts in one instruction.
        let pairs =
            |count: f64| (i128::from(count as i64) * i128::from(count as i64 - 1)) as u128 / 2;
        let both: u128 = self.cells.iter().map(|cell| pairs(cell.2)).sum();
        let [truth, predicted] =
            [0, 1].map(|side| self.sizes[side].iter().map(|&size| pairs(size)).sum::<u128>());
        PairCounts {
            both,
            true_only: truth - both,
            predicted_only: predicted - both,
            neither: pairs(self.n) + both - truth - predicted,
        }
    }

    /// Of the true labels (side 0) or the predicted ones (side 1), in nats.
    pub fn entropy(&self, side: usize) -> f64 {
        self.sizes[side]
            .iter()
            .map(|&size| size / self.n * (self.n / size).ln())
            .fold(0.0, |a, b| a + b)
    }

    /// The entropy of one side given the other.
    pub fn conditional_entropy(&self, side: usize) -> f64 {
        let term = |&(row, column, count): &(u32, u32, f64)| {
            count / self.n * (self.sizes[1 - side][[column, row][side] as usize] / count).ln()
        };
        self.cells.iter().map(term).fold(0.0, |a, b| a + b)
    }

    pub fn mutual_information(&self) -> f64 {
        const LEN: usize = 64;
        let (mut counts, mut ratios, mut total) = ([0.0; LEN], [0.0; LEN], 0.0);
        vectorized!(simd => for cells in self.cells.chunks(LEN) {
            for (at, &(row, column, count)) in cells.iter().enumerate() {
                let expected = self.sizes[0][row as usize] * self.sizes[1][column as usize];
                (counts[at], ratios[at]) = (count, count * self.n / expected);
            }
            total += sum_of_logs(simd, &counts[..cells.len()], &ratios[..cells.len()]);
        });
        (total / self.n).max(0.0)
    }
}

impl<'a> Contingency<'a> {
    pub fn new(job: &'a Job, table: &'a Table) -> Self {
        Self { job, table, matched: Lazy::default() }
    }

    /// The mean of the mutual information over all shuffles of one labeling.
    pub fn expected_information(&self) -> Result<f64> {
        // Clusters of one size contribute alike.
        let [rows, columns] = self.sizes.clone().map(|mut sizes| {
            sizes.sort_unstable_by(f64::total_cmp);
            sizes.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as f64)).collect::<Vec<_>>()
        });
        let logs: Vec<f64> =
            (0..(self.n as usize).min(4096)).map(|count| (count.max(1) as f64).ln()).collect();
        let of_row = |&(a, times): &(f64, f64)| {
            Ok(times
                * columns
                    .iter()
                    .map(|&(b, times)| times * expected_term(a, b, self.n, &logs))
                    .sum::<f64>())
        };
        Ok(self.job.map(&rows, of_row)?.iter().sum::<f64>() / self.n)
    }
}

/// The mean of x log(nx/ab) for a hypergeometric x. Its probabilities are built up by their ratios
/// from the mode outwards, until they no longer matter.
fn expected_term(a: f64, b: f64, n: f64, logs: &[f64]) -> f64 {
    let offset = (n / (a * b)).ln();
    let term = |x: f64| x * (offset + logs.get(x as usize).copied().unwrap_or_else(|| x.ln()));
    let (lowest, highest) = ((a + b - n).max(0.0), a.min(b));
    let mode = ((a + 1.0) * (b + 1.0) / (n + 2.0)).floor().clamp(lowest, highest);
    let (mut total, mut sum) = (1.0, term(mode));
    for step in [1.0, -1.0] {
        let (mut x, mut chance) = (mode, 1.0);
        while chance > 1e-18 && (lowest..=highest).contains(&(x + step)) {
            let low = x.min(x + step);
            let (up, down) = ((a - low) * (b - low), (low + 1.0) * (n - a - b + low + 1.0));
            chance *= if step > 0.0 { up / down } else { down / up };
            x += step;
            (total, sum) = (total + chance, sum + chance * term(x));
        }
    }
    sum / total
}
