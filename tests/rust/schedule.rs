//! How work is shared out, with more workers than a test machine has cores.

use std::ops::Range;

use clusval_rs::data::{Points, Values};
use clusval_rs::distance::{Accuracy, Dense, Metric, Reducer, Tile, reduce_pairs};
use clusval_rs::error::{Error, Result, undefined};
use clusval_rs::runtime::Job;
use clusval_rs::spatial::Tree;

/// A pass over these many is a wave.
const ROWS: usize = 7000;

/// Notes where each block that a block meets starts, and fails at one tile.
struct Meetings<const COLUMNS_ONLY: bool> {
    fails_at: Option<(usize, usize)>,
}

impl<const COLUMNS_ONLY: bool> Reducer for Meetings<COLUMNS_ONLY> {
    type Block = Vec<usize>;
    type Worker = ();
    const WHOLE_TILES: bool = true;
    const COLUMNS_ONLY: bool = COLUMNS_ONLY;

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

fn on<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

fn meetings<const COLUMNS_ONLY: bool>(
    n: usize,
    threads: usize,
    fails_at: Option<(usize, usize)>,
) -> Result<Vec<Vec<usize>>> {
    let (job, values, rows) = (Job::default(), vec![1.0; n], Vec::from_iter(0..n as u32));
    let space = Dense::new(&job, &Points::new("X", Values::of(&values, 1))?, Metric::Euclidean)?;
    on(threads, || {
        Ok(reduce_pairs(
            &job,
            &space,
            &rows,
            Accuracy::Sum,
            &Meetings::<COLUMNS_ONLY> { fails_at },
        )?
        .blocks)
    })
}

#[test]
fn each_block_meets_all_blocks_in_order() {
    for threads in [1, 2, 5, 16] {
        let blocks = meetings::<false>(ROWS, threads, None).unwrap();
        let starts = Vec::from_iter((0..ROWS).step_by(blocks[0][1]));
        assert!(starts.len() > 16);
        assert_eq!(blocks, vec![starts.clone(); starts.len()]);
        let earlier = Vec::from_iter((0..starts.len()).map(|block| &starts[..=block]));
        assert_eq!(meetings::<true>(ROWS, threads, None).unwrap(), earlier);
    }
}

#[test]
fn in_a_small_pass_each_block_goes_round_from_its_own_start() {
    for (n, threads) in [(100, 2), (300, 2), (500, 1), (700, 5), (4900, 16), (5000, 16)] {
        let mut starts = Vec::from_iter((0..n).step_by(192));
        let blocks = meetings::<false>(n, threads, None).unwrap();
        assert_eq!(blocks.len(), starts.len());
        for met in blocks {
            assert_eq!(met, starts);
            starts.rotate_right(1);
        }
    }
}

#[test]
fn an_error_stops_all_workers() {
    for n in [4000, ROWS] {
        for at in [(0, 0), (1000, 3000), (n - 1, n - 1)] {
            assert!(matches!(meetings::<false>(n, 16, Some(at)), Err(Error::Undefined(_))));
            assert!(matches!(meetings::<true>(n, 16, Some(at)), Err(Error::Undefined(_))));
        }
    }
}

#[test]
fn a_shared_sort_agrees_with_the_standard_one() {
    let (mut rng, len) = (fastrand::Rng::with_seed(0), 400_003);
    let inputs = [
        Vec::from_iter((0..len).map(|_| rng.u32(..))),
        Vec::from_iter((0..len).map(|_| rng.u32(..3))),
        Vec::from_iter(0..len),
        Vec::from_iter((0..len).rev()),
    ];
    for input in inputs {
        let mut expected = input.clone();
        expected.sort_unstable();
        for threads in [2, 5, 16] {
            let mut items = input.clone();
            on(threads, || Job::default().sort_by(&mut items, u32::cmp)).unwrap();
            assert!(items == expected, "with {threads} threads");
        }
    }
}

#[test]
fn a_large_tree_is_divided_alike_by_any_threads() {
    let (job, mut rng) = (Job::default(), fastrand::Rng::with_seed(0));
    let (rows, values) =
        (Vec::from_iter(0..150_001), Vec::from_iter((0..150_001).map(|_| rng.f64())));
    let points = Points::new("X", Values::of(&values, 1)).unwrap();
    let space = Dense::new(&job, &points, Metric::Euclidean).unwrap();
    let [one, many] =
        [1, 16].map(|threads| on(threads, || Tree::new(&job, &space, &rows).unwrap()));
    assert!(one.rows == many.rows);
    let mut nodes = vec![0];
    while let Some(node) = nodes.pop() {
        if let Some([low, high]) = many.children(node) {
            assert!(many.corners(low).1[0] <= many.corners(high).0[0]);
            nodes.extend([low, high]);
        }
    }
}

#[test]
fn leaves_are_small_only_where_rows_fill_few_dimensions() {
    let (job, mut rng, rows) =
        (Job::default(), fastrand::Rng::with_seed(0), Vec::from_iter(0..5000));
    for (filled, is_narrow) in [(2, true), (20, false)] {
        let spread = |at: usize| if at % 20 < filled { 1.0 } else { 1e-3 };
        let values = Vec::from_iter((0..20 * rows.len()).map(|at| spread(at) * rng.f64()));
        let points = Points::new("X", Values::of(&values, 20)).unwrap();
        let space = Dense::new(&job, &points, Metric::Euclidean).unwrap();
        let tree = Tree::new(&job, &space, &rows).unwrap().suited(&job, 10).unwrap();
        assert_eq!(tree.is_narrow(), is_narrow);
    }
}
