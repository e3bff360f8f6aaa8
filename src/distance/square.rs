//! All the distances among some rows, written out as a square matrix.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::{Accuracy, Reducer, STRIP, Space, Tile, reduce_pairs, stride};
use crate::data::Row;
use crate::error::Result;
use crate::runtime::{Job, spans};

pub fn fill_square(job: &Job, space: &dyn Space, rows: &[Row], out: &mut [f64]) -> Result<()> {
    if space.favors_own_order() {
        return spread(job, space, rows, out);
    }
    let lines = Lines(out.chunks_mut(rows.len()).map(Mutex::new).collect());
    reduce_pairs(job, space, rows, Accuracy::Exact, &lines).map(drop)
}

/// The lines of the matrix, until their block takes them.
struct Lines<'a>(Vec<Mutex<&'a mut [f64]>>);

impl<'a> Reducer for Lines<'a> {
    type Block = Vec<&'a mut [f64]>;
    type Worker = ();
    const WHOLE_TILES: bool = true;

    fn block(&self, positions: Range<usize>) -> Self::Block {
        let take = |line: &Mutex<&'a mut [f64]>| {
            std::mem::take(&mut *line.lock().unwrap_or_else(PoisonError::into_inner))
        };
        self.0[positions].iter().map(take).collect()
    }

    fn visit(
        &self,
        tile: &Tile,
        rows: Option<&mut Self::Block>,
        columns: &mut Self::Block,
        _: &mut (),
    ) -> Result<()> {
        for (i, line) in tile.rows.clone().zip(rows.into_iter().flatten()) {
            line[tile.columns.clone()].copy_from_slice(tile.part(i, tile.columns.clone()));
        }
        for (j, line) in columns.iter_mut().enumerate() {
            let pairs = line[tile.rows.clone()].iter_mut().zip(tile.values.chunks(tile.stride));
            pairs.for_each(|(out, values)| *out = values[j]);
        }
        Ok(())
    }
}

/// A user's matrix is read in its own order, and spread over so few lines that they stay cached.
fn spread(job: &Job, space: &dyn Space, rows: &[Row], out: &mut [f64]) -> Result<()> {
    let (mut lines, width) =
        (Vec::from_iter(out.chunks_mut(rows.len()).enumerate()), space.block_len());
    lines.sort_unstable_by_key(|line| rows[line.0]);
    let (places, rows): (Vec<_>, Vec<_>) = lines.iter().map(|line| (line.0, rows[line.0])).unzip();
    job.map(rows.chunks(2 * STRIP).zip(lines.chunks_mut(2 * STRIP)), |(band, lines)| {
        let mut values = vec![0.0; 2 * STRIP * stride(width)];
        for columns in spans(0..rows.len(), width) {
            space.panel(&rows[columns.clone()], Accuracy::Exact).fill(band, &mut values)?;
            for ((_, out), line) in lines.iter_mut().zip(values.chunks(stride(columns.len()))) {
                let places = places[columns.clone()].iter();
                places.zip(line).for_each(|(&place, &value)| out[place] = value);
            }
        }
        Ok(())
    })
    .map(drop)
}
