//! Counts the rows of each pair of labels.

use std::hint::black_box;

use crate::data::{Label, Labels, Weights, extent};
use crate::ensure;
use crate::error::Result;
use crate::runtime::{Job, Tally, forced, join, memory, spans, ways};

/// Labels whose extents give the first table.
const BLOCK: usize = 1 << 11;
/// Labels whose places are found together, before they are counted.
const RUN: usize = 64;

/// The true label, the predicted one and the weight of each pair that occurs, sorted.
type Counted = Vec<(i64, i64, f64)>;

pub fn count(job: &Job, truth: Labels, predicted: Labels, weights: Weights) -> Result<Counted> {
    let counted = match (truth, predicted) {
        _ if weights.0.is_some() || !forced::shortcut(true) => None,
        (Labels::Narrow(a), Labels::Narrow(b)) => count_directly(job, a, b)?,
        (Labels::Narrow(a), Labels::Wide(b)) => count_directly(job, a, b)?,
        (Labels::Wide(a), Labels::Narrow(b)) => count_directly(job, a, b)?,
        (Labels::Wide(a), Labels::Wide(b)) => count_directly(job, a, b)?,
    };
    counted.map_or_else(|| count_by_sorting(job, truth, predicted, weights), Ok)
}

/// Counts in a small dense table with one reading of memory, or `None` if the labels lie too
/// far apart for one.
fn count_directly<A: Label, B: Label>(
    job: &Job,
    truth: &[A],
    predicted: &[B],
) -> Result<Option<Counted>> {
    let chunk = truth.len().div_ceil(16).max(1 << 16);
    let parts = job.map(spans(0..truth.len(), chunk), |span| {
        let mut grid = Grid::default();
        let (mut truth, mut predicted, mut ahead) =
            (&truth[span.clone()], &predicted[span.clone()], BLOCK);
        while !truth.is_empty() {
            let len = ahead.min(truth.len());
            if !grid.cover([extent(&truth[..len]), extent(&predicted[..len])], span.len())? {
                return Ok(None);
            }
            let done = grid.count(truth, predicted);
            // It looks further each time, so that sorted labels do not keep widening the table.
            (truth, predicted, ahead) = (&truth[done..], &predicted[done..], 8 * len);
        }
        grid.flush();
        Ok(Some(grid.cells))
    })?;
    let Some(parts) = parts.into_iter().collect::<Option<Vec<_>>>() else { return Ok(None) };
    let mut cells = memory::concat(parts, "the contingency table")?;
    if cells.is_sorted_by(|a, b| (a.0, a.1) < (b.0, b.1)) {
        return Ok(Some(cells));
    }
    cells.sort_by_key(|cell| (cell.0, cell.1));
    cells.dedup_by(|cell, kept| {
        let is_same = (cell.0, cell.1) == (kept.0, kept.1);
        kept.2 += if is_same { cell.2 } else { 0.0 };
        is_same
    });
    Ok(Some(cells))
}

/// A dense table that widens as it meets new labels.
#[derive(Default)]
struct Grid {
    /// The lowest and the highest label of each side.
    extents: Option<[(i64, i64); 2]>,
    width: usize,
    counts: Tally<u32>,
    /// What was counted before it last widened.
    cells: Counted,
}

impl Grid {
    /// Widens to take in these extents, unless that is too large a table for so many `rows`.
    fn cover(&mut self, extents: [(i64, i64); 2], rows: usize) -> Result<bool> {
        let old = self.extents.unwrap_or(extents);
        let wider =
            [0, 1].map(|side| (old[side].0.min(extents[side].0), old[side].1.max(extents[side].1)));
        let [height, width] =
            wider.map(|(low, high)| high.abs_diff(low).saturating_add(1) as usize);
        let size = height.saturating_mul(width);
        if size <= 4 * rows && Some(wider) != self.extents {
            memory::probe(size * 4 + size.min(rows) * 128, "the contingency table")?;
            self.flush();
            // Labelings that agree fill few of the cells, so it is the longer side that counts.
            let ways = ways(height.max(width), rows).min(1 << (rows / (2 * size)).max(1).ilog2());
            (self.extents, self.width, self.counts) =
                (Some(wider), width, Tally::with_ways(size, ways));
        }
        Ok(size <= 4 * rows)
    }

    /// Counts up to the first run with a label that it does not cover, and returns how many.
    fn count<A: Label, B: Label>(&mut self, truth: &[A], predicted: &[B]) -> usize {
        let [(top, bottom), (left, right)] = self.extents.unwrap_or_default();
        let shape = [top, left, bottom - top, right - left];
        vectorized!(_ => {
            // Captured values would be read again after each store, one at a time.
            let (shape, mut counts, mut places) = (shape, std::mem::take(&mut self.counts), [0; RUN]);
            let ((runs, rest), (others, other_rest)) = (truth.as_chunks::<RUN>(), predicted.as_chunks::<RUN>());
            let mut done = 0;
            while done < runs.len() && add_run(&runs[done], &others[done], shape, &mut places, &mut counts) {
                done += 1;
            }
            let is_whole = done == runs.len() && add_run(rest, other_rest, shape, &mut places, &mut counts);
            self.counts = counts;
            if is_whole { truth.len() } else { done * RUN }
        })
    }

    fn flush(&mut self) {
        let Some([(top, _), (left, _)]) = self.extents else { return };
        let counts = std::mem::take(&mut self.counts).into_sums();
        self.cells.reserve(counts.len().min(256));
        for (row, line) in (0..).zip(counts.chunks(self.width)) {
            for (first, counts) in (0..).step_by(16).zip(line.chunks(16)) {
                if counts.iter().fold(0, |any, count| any | count) > 0 {
                    let filled = (first..).zip(counts).filter(|cell| *cell.1 > 0);
                    self.cells.extend(
                        filled.map(|(column, &count)| (top + row, left + column, count.into())),
                    );
                }
            }
        }
    }
}

/// Counts a run of labels, unless one lies outside the table.
#[inline(always)]
fn add_run<A: Label, B: Label>(
    truth: &[A],
    predicted: &[B],
    [top, left, last_row, last_column]: [i64; 4],
    places: &mut [u64; RUN],
    counts: &mut Tally<u32>,
) -> bool {
    // A sign bit is set once a label lies outside. That is quicker than comparing.
    let (mut signs, width) = (0, u64::from(last_column as u32 + 1));
    for ((place, &a), &b) in places.iter_mut().zip(truth).zip(predicted) {
        let (row, column) = (a.into().wrapping_sub(top), b.into().wrapping_sub(left));
        signs |= row | column | last_row.wrapping_sub(row) | last_column.wrapping_sub(column);
        *place = (u64::from(row as u32) * width).wrapping_add(column as u64);
    }
    if signs >= 0 {
        // From memory: taking them out of their vectors one by one is slower.
        let places = &black_box(places)[..truth.len()];
        counts.add(places.len(), |at| (places[at] as usize, 1));
    }
    signs >= 0
}

fn count_by_sorting(
    job: &Job,
    truth: Labels,
    predicted: Labels,
    weights: Weights,
) -> Result<Counted> {
    memory::probe(truth.len().saturating_mul(160), "the working memory")?;
    let (rows, columns) = join(|| truth.encode(job), || predicted.encode(job));
    let (rows, columns) = (rows?, columns?);
    let keys = (rows.codes.iter().zip(&columns.codes))
        .map(|(&row, &column)| u64::from(row) << 32 | u64::from(column));
    let cell = |key: u64, count: f64| {
        (rows.names[(key >> 32) as usize], columns.names[key as u32 as usize], count)
    };
    let Some(weights) = weights.0 else {
        let mut keys: Vec<u64> = keys.collect();
        job.sort_by(&mut keys, u64::cmp)?;
        return Ok(keys.chunk_by(u64::eq).map(|run| cell(run[0], run.len() as f64)).collect());
    };
    for weight in weights {
        ensure!(
            weight.fract() == 0.0,
            "external indices count rows, so sample_weight must be whole, not {weight}"
        );
    }
    let mut entries: Vec<(u64, f64)> =
        keys.zip(weights.iter().copied()).filter(|entry| entry.1 > 0.0).collect();
    job.sort_by(&mut entries, |a, b| a.0.cmp(&b.0))?;
    let runs = entries.chunk_by(|a, b| a.0 == b.0);
    let cells: Counted =
        runs.map(|run| cell(run[0].0, run.iter().map(|entry| entry.1).sum())).collect();
    ensure!(
        cells.iter().map(|cell| cell.2).sum::<f64>() <= 1e15,
        "sample_weight must sum to at most 1e15"
    );
    Ok(cells)
}
