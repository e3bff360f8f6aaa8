//! The engine's schedule, with more workers than a test machine has cores.

use std::ops::Range;

use clusval_rs::data::{Points, Values};
use clusval_rs::distance::{Accuracy, Dense, Metric, Reducer, Tile, reduce_pairs};
use clusval_rs::error::{Error, Result, undefined};
use clusval_rs::runtime::Job;

const ROWS: usize = 6000;

/// Notes where each block that a block meets starts, and fails at one tile.
struct Meetings {
    fails_at: Option<(usize, usize)>,
}

impl Reducer for Meetings {
    type Block = Vec<usize>;
    type Worker = ();
    const WHOLE_TILES: bool = true;

    fn block(&self, _: Range<usize>) -> Vec<usize> {
        Vec::new()
    }

    fn visit(
        &self,
        tile: &Tile,
        rows: Option<&mut Vec<usize>>,
        columns: &mut Vec<usize>,
        _: &mut (),
    ) -> Result<()> {
        if self.fails_at.is_some_and(|at| tile.rows.contains(&at.0) && tile.columns.contains(&at.1))
        {
            return undefined("this tile");
        }
        // Uneven tiles make the workers overtake each other.
        let pause = (7 * tile.rows.start + 13 * tile.columns.start) % 199;
        std::thread::sleep(std::time::Duration::from_micros(pause as u64));
        rows.into_iter().for_each(|rows| rows.push(tile.columns.start));
        columns.push(tile.rows.start);
        Ok(())
    }
}

fn meetings(threads: usize, fails_at: Option<(usize, usize)>) -> Result<Vec<Vec<usize>>> {
    let (job, values, rows) = (Job::default(), [1.0; ROWS], Vec::from_iter(0..ROWS as u32));
    let space = Dense::new(&job, &Points::new("X", Values::of(&values, 1))?, Metric::Euclidean)?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    pool.install(|| {
        Ok(reduce_pairs(&job, &space, &rows, Accuracy::Sum, &Meetings { fails_at })?.blocks)
    })
}

#[test]
fn each_block_meets_all_blocks_in_order() {
    for threads in [1, 2, 5, 16] {
        let blocks = meetings(threads, None).unwrap();
        let starts = Vec::from_iter((0..ROWS).step_by(blocks[0][1]));
        assert!(starts.len() > 16);
        assert_eq!(blocks, vec![starts.clone(); starts.len()]);
    }
}

#[test]
fn an_error_stops_all_workers() {
    for at in [(0, 0), (1000, 3000), (ROWS - 1, ROWS - 1)] {
        assert!(matches!(meetings(16, Some(at)), Err(Error::Undefined(_))));
    }
}
