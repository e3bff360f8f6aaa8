//! Shortlists of neighbours in a wide tree, from a pass in which each tile serves both its sides.

use std::ops::Range;

use super::Tree;
use super::search::SLACK;
use super::shortlist::{EMPTY, Keys, insert};
use crate::distance::{Accuracy, Reducer, STRIP, Tile, reduce_pairs};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Bound, Job, Octet, forced, spans};

/// With more rows, asking about every pair of blocks can cost more than a search.
pub(super) const MOST_TILED: usize = 1 << 18;
/// The squares of a strip that one mask covers.
const SQUARES: usize = u64::BITS as usize;
/// Most keys are wanted by only one of eight lists. Before lists of at least that length, they wait
/// in so many places, until a pass through the lists serves most of the eight.
const QUEUE: usize = 6;
const LEAST_QUEUED: usize = 40;

impl Tree<'_> {
    pub(super) fn suits_tiles(&self) -> bool {
        !self.is_narrow() && !self.space.is_remote() && forced::shortcut(self.len() <= MOST_TILED)
    }

    /// Lists of `len` keys for every eight positions. `cores` are in the units of the screen, and
    /// may be left out. A row's key is at least its own core, and just that within the query's.
    /// If there are `places`, keys hold those instead of the positions, and ties go by them.
    pub(super) fn shortlists_by_tiles(
        &self,
        job: &Job,
        keys: Keys,
        len: usize,
        mut cores: Vec<f64>,
        places: Option<&[u32]>,
    ) -> Result<Vec<Octet>> {
        let has_cores = !cores.is_empty();
        cores.resize(self.len().next_multiple_of(LANES), 0.0);
        let reaches = spans(0..self.len(), LANES).map(|_| Bound::new(f64::INFINITY)).collect();
        let queue = if forced::shortcut(len >= LEAST_QUEUED) { QUEUE } else { 0 };
        let len = queue + len;
        let reducer =
            Shortlists { tree: self, keys, len, queue, has_cores, cores, places, reaches };
        let blocks = reduce_pairs(job, self.space, &self.rows, Accuracy::Near, &reducer)?.blocks;
        let mut drained = Vec::with_capacity(self.len().div_ceil(LANES) * (len - queue));
        for mut block in blocks {
            vectorized!(simd => for lists in block.lists.chunks_mut(len) {
                let (waiting, lists) = lists.split_at_mut(queue);
                for keys in waiting {
                    insert(lists, load(simd, &keys.0));
                }
                drained.extend_from_slice(lists);
            });
        }
        Ok(drained)
    }
}

struct Shortlists<'a> {
    tree: &'a Tree<'a>,
    keys: Keys,
    /// The places of each list, of which the first are its `queue`.
    len: usize,
    queue: usize,
    has_cores: bool,
    cores: Vec<f64>,
    places: Option<&'a [u32]>,
    /// For every eight positions, the total beyond which they want nothing.
    reaches: Vec<Bound>,
}

struct Block {
    span: Range<usize>,
    lists: Vec<Octet>,
}

impl Shortlists<'_> {
    /// The values below which a row may belong on the lists of the eight positions from `own`.
    #[inline(always)]
    fn limits<S: Simd>(&self, simd: S, own: usize, lists: &[Octet]) -> f64x8<S> {
        match self.places {
            Some(_) => self.keys.ceiling(simd, &lists[self.len - 1]),
            None => self.keys.cutoff(simd, lists).max(load(simd, &self.cores[own..])),
        }
    }

    /// Which of a strip's squares, from the column at `first`, may hold something for the lists of
    /// their `columns`, and which for those of the `rows`. Few do, and a branch cannot tell which.
    #[inline(never)]
    fn hits(&self, tile: &Tile, first: usize, rows: &[Octet], columns: &[Octet]) -> [u64; 2] {
        vectorized!(simd => {
            let (own, mut hits) = (self.limits(simd, tile.rows.start, rows).to_array(), [0; 2]);
            let (stride, start) = (tile.stride, first - tile.columns.start);
            for (at, lists) in columns.chunks_exact(self.len).enumerate() {
                let square = &tile.values[start + at * LANES..][..(STRIP - 1) * stride + LANES];
                let mut nearest = load(simd, square);
                let mut is_near = nearest.simd_lt(own[0]);
                for r in 1..STRIP {
                    let line = load(simd, &square[r * stride..]);
                    (nearest, is_near) = (nearest.min(line), is_near | line.simd_lt(own[r]));
                }
                let limits = self.limits(simd, first + at * LANES, lists);
                hits[0] |= u64::from(nearest.simd_lt(limits).any_true()) << at;
                hits[1] |= u64::from(is_near.any_true()) << at;
            }
            hits
        })
    }

    /// Offers eight positions from `first` to those lists.
    #[inline(always)]
    fn offer<S: Simd>(
        &self,
        simd: S,
        (own, lists): (usize, &mut [Octet]),
        first: usize,
        mut lines: [f64x8<S>; LANES],
    ) {
        if let Some(places) = self.places {
            let (last, mut near) = (load(simd, &lists[self.len - 1].0), 0);
            for (at, (&line, &place)) in lines.iter().zip(&places[first..]).enumerate() {
                near |=
                    u64::from(self.keys.of(line, place as usize).simd_lt(last).any_true()) << at;
            }
            for at in set_bits(near) {
                self.insert(lists, self.keys.of(lines[at % LANES], places[first + at] as usize));
            }
            return;
        }
        if self.has_cores {
            let (cores, zero) = (load(simd, &self.cores[own..]), f64x8::splat(simd, 0.0));
            for (line, &other) in lines.iter_mut().zip(&self.cores[first..]) {
                *line = line.simd_lt(cores).select(zero, *line).max(other);
            }
        }
        let (cutoff, mut near) = (self.keys.cutoff(simd, lists), 0);
        for (at, line) in lines.iter().enumerate() {
            near |= u64::from(line.max(0.0).simd_lt(cutoff).any_true()) << at;
        }
        for at in set_bits(near) {
            self.insert(lists, self.keys.of(lines[at % LANES], first + at));
        }
    }

    #[inline(always)]
    fn insert<S: Simd>(&self, lists: &mut [Octet], keys: f64x8<S>) {
        if self.queue == 0 {
            return insert(lists, keys);
        }
        let (simd, (waiting, lists)) = (keys.simd, lists.split_at_mut(QUEUE));
        let is_wanted = keys.simd_lt(load(simd, &lists[lists.len() - 1].0));
        insert(waiting, is_wanted.select(keys, load(simd, &EMPTY.0)));
        if load(simd, &waiting[QUEUE - 1].0).simd_lt(f64::INFINITY).any_true() {
            insert(lists, load(simd, &waiting[0].0));
            waiting.copy_within(1.., 0);
            waiting[QUEUE - 1] = EMPTY;
        }
    }

    #[inline(always)]
    fn note_reaches<S: Simd>(&self, simd: S, block: &Block) {
        let is_squared = self.tree.space.coordinates().is_some_and(|dense| dense.is_euclidean());
        for (group, lists) in spans(block.span.clone(), LANES).zip(block.lists.chunks(self.len)) {
            let cutoff =
                greatest(simd, &self.limits(simd, group.start, lists).as_slice()[..group.len()]);
            self.reaches[group.start / LANES].lower(if is_squared {
                cutoff * SLACK
            } else {
                self.tree.reach(cutoff)
            });
        }
    }
}

impl Reducer for Shortlists<'_> {
    type Block = Block;
    type Worker = ();
    const OWN_TILE_FIRST: bool = true;

    fn block(&self, span: Range<usize>) -> Block {
        Block { lists: vec![EMPTY; span.len().div_ceil(LANES) * self.len], span }
    }

    fn wants(&self, rows: &Range<usize>, columns: &Range<usize>) -> bool {
        let leaves = |span: &Range<usize>| {
            self.tree.leaves(span.clone()).map(|(node, span)| {
                let reaches = &self.reaches[span.start / LANES..span.end.div_ceil(LANES)];
                (node, reaches.iter().map(Bound::get).fold(0.0, larger))
            })
        };
        leaves(columns).any(|(node, reach)| {
            let (low, high) = self.tree.corners(node);
            leaves(rows).any(|other| self.tree.gap(other.0, low, high) <= larger(reach, other.1))
        })
    }

    fn visit(
        &self,
        tile: &Tile,
        mut rows: Option<&mut Block>,
        columns: &mut Block,
        _: &mut (),
    ) -> Result<()> {
        vectorized!(simd => {
            let top = tile.rows.start;
            let from = |block: &Block| (top - block.span.start) / LANES * self.len;
            let (own, later) = match (from(rows.as_deref().unwrap_or(columns)), &mut rows) {
                (at, Some(rows)) => (&mut rows.lists[at..][..self.len], &mut columns.lists[..]),
                (at, None) => columns.lists[at..].split_at_mut(self.len),
            };
            if tile.columns.contains(&top) {
                self.offer(simd, (top, own), top, tile.square(simd, top, top));
            }
            let firsts = tile.columns_from(top + STRIP).step_by(SQUARES * LANES);
            for (first, later) in firsts.zip(later.chunks_mut(SQUARES * self.len)) {
                let [for_columns, for_rows] = self.hits(tile, first, own, later);
                for at in set_bits(for_columns) {
                    let (left, lists) = (first + at * LANES, &mut later[at * self.len..][..self.len]);
                    self.offer(simd, (left, lists), top, tile.square(simd, top, left));
                }
                for left in set_bits(for_rows).map(|at| first + at * LANES) {
                    self.offer(simd, (top, own), left, transposed(tile.square(simd, top, left)));
                }
            }
            if tile.rows.end == rows.as_ref().map_or(columns.span.end, |rows| rows.span.end) {
                self.note_reaches(simd, columns);
                if let Some(rows) = rows {
                    self.note_reaches(simd, rows);
                }
            }
        });
        Ok(())
    }
}
