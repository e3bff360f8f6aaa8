//! One pass over all pairs that folds each row's distances cluster by cluster.
//!
//! The rows are sorted by cluster and the engine shows them in order, so a row needs only one
//! running value, however many clusters there are. If it starts within a cluster, it holds on to the
//! end of that until it has come round to the beginning.

use std::ops::Range;

use super::bands::{by_bands, can_serve};
use super::fold::{Fold, across, down, split};
use crate::data::{Members, Partition};
use crate::distance::{Accuracy, Dataset, Reducer, STRIP, Source, Tile, reduce_among, stride};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Bound, forced, memory};

/// What to keep of the rows' values for another cluster, once those are folded over their own.
#[derive(Clone, Copy)]
pub enum Link<'a> {
    None,
    /// A k × k table, by the rows' cluster and the other.
    Table(Fold),
    /// The sum of a function of (the other cluster, the first of some consecutive clusters of rows,
    /// their sums), taken piece by piece. Sums are the same from both sides, so they are only taken
    /// from the later cluster.
    Total(&'a (dyn Fn(usize, usize, &[f64]) -> f64 + Sync)),
    /// For each other cluster, the least value of any row outside it.
    Least(&'a [Bound]),
}

/// One fold of each row's distances, by position in [`Members`].
#[derive(Default)]
pub struct Profile {
    /// Over its own cluster.
    pub own: Vec<f64>,
    /// Over all other clusters.
    pub foreign: Vec<f64>,
    /// Of a sum: the least mean distance to another cluster.
    pub nearest: Vec<f64>,
    /// What the [`Link`] asked for.
    pub links: Vec<f64>,
}

/// Unless the folds go `across` clusters, only [`Profile::own`] has a meaning.
pub fn profiles(
    data: &Dataset,
    partition: &Partition,
    accuracy: Accuracy,
    folds: &[(Fold, Link)],
    across: bool,
) -> Result<Vec<Profile>> {
    let (job, space, members, k) = (data.job, data.space()?, partition.members(), partition.k());
    if across && can_serve(folds, k) && forced::shortcut(true) {
        match &data.source {
            Source::Single(matrix) => return by_bands(job, matrix, partition, folds),
            Source::Double(matrix) => return by_bands(job, matrix, partition, folds),
            _ => {}
        }
    }
    if folds.iter().any(|fold| matches!(fold.1, Link::Table(_))) {
        memory::probe(k.saturating_mul(16 * k), "a table of all pairs of clusters")?;
    }
    let padded = |value: &dyn Fn(usize) -> f64| {
        members.rows.iter().map(|&row| value(row as usize)).chain([0.0; 16]).collect()
    };
    let (clusters, weights) =
        (padded(&|row| partition.codes[row].into()), padded(&|row| partition.weights.of(row)));
    let shares = partition.sizes.iter().map(|size| size.recip()).collect();
    let reducer = Profiles { members, shares, clusters, weights, folds };
    // Small clusters share a tile.
    let mut groups: Vec<Range<usize>> = Vec::new();
    for span in (0..k).map(|cluster| members.span(cluster)) {
        match groups.last_mut() {
            Some(last) if across || span.end - last.start <= 48 => last.end = span.end,
            _ => groups.push(span),
        }
    }
    let reduce = |group| {
        let mut pass = reduce_among(job, space, (&members.rows, group), accuracy, &reducer)?;
        pass.blocks.iter_mut().for_each(|tracks| reducer.finish(tracks));
        Ok(pass.blocks)
    };
    let blocks: Vec<_> = job.map(groups, reduce)?.into_iter().flatten().collect();
    let assemble = |(at, &(_, link)): (usize, &(Fold, Link))| {
        let (links, outer) = match link {
            Link::Table(outer) => (vec![outer.empty(); k * k], outer),
            _ => (vec![0.0], Fold::Sum),
        };
        let column = || Vec::with_capacity(members.rows.len());
        let mut profile = Profile { own: column(), foreign: column(), nearest: column(), links };
        for track in blocks.iter().map(|tracks| &tracks[at]) {
            let (len, values) =
                (track.span.len(), |part: usize| &track.values[part * stride(track.span.len())..]);
            profile.own.extend(&values(OWN)[..len]);
            profile.foreign.extend(&values(FOREIGN)[..len]);
            profile.nearest.extend(&values(NEAREST)[..len]);
            let first = if matches!(link, Link::Table(_)) {
                reducer.cluster(track.span.start) * k
            } else {
                0
            };
            for (total, &value) in profile.links[first..].iter_mut().zip(&track.links) {
                *total = outer.include(*total, value, 1.0);
            }
        }
        profile
    };
    Ok(folds.iter().enumerate().map(assemble).collect())
}

struct Profiles<'a> {
    members: &'a Members,
    /// One over each cluster's size.
    shares: Vec<f64>,
    /// By position, and padded.
    clusters: Vec<f64>,
    weights: Vec<f64>,
    folds: &'a [(Fold, Link<'a>)],
}

const RUNNING: usize = 0;
const OWN: usize = 1;
const FOREIGN: usize = 2;
const NEAREST: usize = 3;
const HELD: usize = 4;

/// One fold of one block.
struct Track {
    span: Range<usize>,
    /// Once it has started, the cluster that it started within, if any.
    cut: Option<Option<usize>>,
    /// The five parts named above, each padded like a line of a tile.
    values: Vec<f64>,
    links: Vec<f64>,
}

impl Track {
    #[inline(always)]
    fn part(&mut self, part: usize, local: usize) -> &mut [f64] {
        &mut self.values[part * stride(self.span.len()) + local..]
    }
}

/// The finished values of eight positions, as in a [`Profile`].
pub(super) struct Filed<S: Simd> {
    own: f64x8<S>,
    foreign: f64x8<S>,
    nearest: f64x8<S>,
}

impl<S: Simd> Filed<S> {
    #[inline(always)]
    pub fn empty(simd: S, fold: Fold) -> Self {
        let none = f64x8::splat(simd, fold.empty());
        Self { own: none, foreign: none, nearest: f64x8::splat(simd, f64::INFINITY) }
    }

    #[inline(always)]
    pub fn append_to(&self, profile: &mut Profile) {
        profile.own.extend(self.own.as_slice());
        profile.foreign.extend(self.foreign.as_slice());
        profile.nearest.extend(self.nearest.as_slice());
    }

    #[inline(always)]
    fn load(simd: S, track: &mut Track, local: usize) -> Self {
        Self {
            own: load(simd, track.part(OWN, local)),
            foreign: load(simd, track.part(FOREIGN, local)),
            nearest: load(simd, track.part(NEAREST, local)),
        }
    }

    #[inline(always)]
    fn store(&self, track: &mut Track, local: usize) {
        store(self.own, track.part(OWN, local));
        store(self.foreign, track.part(FOREIGN, local));
        store(self.nearest, track.part(NEAREST, local));
    }

    /// Takes the `totals` over a cluster, of which each row has this `share`.
    #[inline(always)]
    pub fn add(&mut self, fold: Fold, totals: f64x8<S>, is_own: mask64x8<S>, share: f64) {
        self.own = is_own.select(totals, self.own);
        self.foreign = is_own.select(self.foreign, fold.merge(self.foreign, totals));
        if fold == Fold::Sum {
            self.nearest = is_own.select(self.nearest, self.nearest.min(totals * share));
        }
    }
}

impl Reducer for Profiles<'_> {
    type Block = Vec<Track>;
    type Worker = ();

    fn block(&self, span: Range<usize>) -> Vec<Track> {
        let track = |&(fold, link): &(Fold, Link)| {
            let mut values = vec![fold.empty(); 5 * stride(span.len())];
            values[NEAREST * stride(span.len())..HELD * stride(span.len())].fill(f64::INFINITY);
            let clusters = self.cluster(span.end - 1) + 1 - self.cluster(span.start);
            let links = match link {
                Link::None | Link::Least(_) => Vec::new(),
                Link::Table(outer) => vec![outer.empty(); clusters * self.shares.len()],
                Link::Total(..) => vec![0.0],
            };
            Track { span: span.clone(), cut: None, values, links }
        };
        self.folds.iter().map(track).collect()
    }

    fn visit(
        &self,
        tile: &Tile,
        mut rows: Option<&mut Vec<Track>>,
        columns: &mut Vec<Track>,
        _: &mut (),
    ) -> Result<()> {
        for (at, (&(fold, link), columns)) in self.folds.iter().zip(columns).enumerate() {
            let mut rows = rows.as_mut().map(|tracks| &mut tracks[at]);
            columns.cut.get_or_insert_with(|| self.cut_at(tile.rows.start));
            if let Some(rows) = &mut rows {
                rows.cut.get_or_insert_with(|| self.cut_at(tile.columns.start));
            }
            vectorized!(simd => match fold {
                Fold::Sum => self.fold(simd, Fold::Sum, link, tile, rows, columns),
                Fold::Squares => self.fold(simd, Fold::Squares, link, tile, rows, columns),
                Fold::Min => self.fold(simd, Fold::Min, link, tile, rows, columns),
                Fold::Max => self.fold(simd, Fold::Max, link, tile, rows, columns),
            });
        }
        Ok(())
    }
}

impl Profiles<'_> {
    #[inline(always)]
    fn cluster(&self, position: usize) -> usize {
        self.clusters[position] as u32 as usize
    }

    /// The cluster that a start at this position cuts in two, if any.
    fn cut_at(&self, start: usize) -> Option<usize> {
        Some(self.cluster(start)).filter(|&cluster| self.members.span(cluster).start < start)
    }

    /// Joins the two parts of that cluster.
    fn finish(&self, tracks: &mut [Track]) {
        for (&(fold, link), track) in self.folds.iter().zip(tracks) {
            let Some(cluster) = track.cut.flatten() else { continue };
            vectorized!(simd => {
                for at in (0..track.span.len()).step_by(LANES) {
                    let held = load(simd, track.part(HELD, at));
                    let running = track.part(RUNNING, at);
                    store(fold.merge(load(simd, running), held), running);
                }
                self.close(simd, fold, track, cluster, 0..track.span.len());
                self.link(simd, link, track, cluster, track.span.clone());
            });
        }
    }

    /// Splits positions by cluster, as (cluster, positions, whether the cluster ends there).
    #[inline(always)]
    fn runs(&self, mut span: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>, bool)> {
        std::iter::from_fn(move || {
            let cluster = self.cluster(span.clone().next()?);
            let end = self.members.span(cluster).end;
            let run = span.start..end.min(span.end);
            span.start = run.end;
            Some((cluster, run, end <= span.end))
        })
    }

    #[inline(always)]
    fn fold<S: Simd>(
        &self,
        simd: S,
        fold: Fold,
        link: Link,
        tile: &Tile,
        mut rows: Option<&mut Track>,
        columns: &mut Track,
    ) {
        for strip in crate::runtime::spans(tile.rows.clone(), STRIP) {
            let lines = &tile.values[(strip.start - tile.rows.start) * tile.stride..]
                [..STRIP * tile.stride];
            let (facing, stride) = (tile.columns_from(strip.start), tile.stride);
            let skip = facing.start - tile.columns.start;
            for (cluster, run, ends) in self.runs(strip.clone()) {
                let lines = (&lines[(run.start - strip.start) * stride + skip..], stride);
                down(simd, fold, lines, &self.weights[run], &mut columns.values[skip..stride]);
                if ends {
                    if columns.cut.flatten() == Some(cluster) {
                        columns.values.copy_within(skip..stride, HELD * stride + skip);
                    } else {
                        self.close(simd, fold, columns, cluster, skip..tile.columns.len());
                        self.link(simd, link, columns, cluster, facing.clone());
                    }
                    columns.values[skip..stride].fill(fold.empty());
                }
            }
            let track = rows.as_deref_mut().unwrap_or(columns);
            let local = strip.start - track.span.start;
            let mut totals = load(simd, track.part(RUNNING, local));
            let (mut filed, clusters) =
                (Filed::load(simd, track, local), load(simd, &self.clusters[strip.start..]));
            let (lines, cut) = (split(lines, stride), track.cut.flatten());
            for (cluster, run, ends) in self.runs(tile.columns_from(strip.end)) {
                let first = run.start - tile.columns.start;
                totals = across(simd, fold, &lines, first, &self.weights[run], totals);
                if !ends {
                    break;
                }
                if cut == Some(cluster) {
                    store(totals, track.part(HELD, local));
                } else {
                    filed.add(fold, totals, clusters.simd_eq(cluster as f64), self.shares[cluster]);
                    if !matches!(link, Link::None) {
                        store(totals, track.part(RUNNING, local));
                        self.link(simd, link, track, cluster, strip.clone());
                    }
                }
                totals = f64x8::splat(simd, fold.empty());
            }
            store(totals, track.part(RUNNING, local));
            filed.store(track, local);
        }
    }

    /// Files the running values at some of a track's `places`, which are finished for a cluster.
    #[inline(always)]
    fn close<S: Simd>(
        &self,
        simd: S,
        fold: Fold,
        track: &mut Track,
        cluster: usize,
        places: Range<usize>,
    ) {
        let (len, stride) = (places.len().div_ceil(LANES), stride(track.span.len()) / LANES);
        let first = track.span.start + places.start;
        let clusters = &self.clusters[first..].as_chunks::<LANES>().0[..len];
        let (running, rest) =
            track.values[places.start..].as_chunks_mut::<LANES>().0.split_at_mut(stride);
        let (own, rest) = rest.split_at_mut(stride);
        let (foreign, nearest) = rest.split_at_mut(stride);
        let (running, own, foreign, nearest) =
            (&running[..len], &mut own[..len], &mut foreign[..len], &mut nearest[..len]);
        // Of many small clusters, nearly none has a row among these.
        let mixed = self.members.span(cluster).end.saturating_sub(first).div_ceil(LANES).min(len);
        let share = self.shares[cluster];
        macro_rules! file {
            ($at:ident, $is_own:expr) => {{
                let mut filed = Filed {
                    own: load(simd, &own[$at]),
                    foreign: load(simd, &foreign[$at]),
                    nearest: load(simd, &nearest[$at]),
                };
                filed.add(fold, load(simd, &running[$at]), $is_own, share);
                store(filed.foreign, &mut foreign[$at]);
                if fold == Fold::Sum {
                    store(filed.nearest, &mut nearest[$at]);
                }
                filed.own
            }};
        }
        for at in 0..mixed {
            store(file!(at, load(simd, &clusters[at]).simd_eq(cluster as f64)), &mut own[at]);
        }
        for at in mixed..len {
            file!(at, mask64x8::splat(simd, false));
        }
    }

    /// Takes the finished running values of those `positions` that are not in the `other` cluster.
    #[inline(always)]
    fn link<S: Simd>(
        &self,
        simd: S,
        link: Link,
        track: &mut Track,
        other: usize,
        positions: Range<usize>,
    ) {
        let own = self.members.span(other);
        let before = match link {
            Link::None => return,
            Link::Total(_) => 0..0,
            _ => positions.start..positions.end.min(own.start),
        };
        for part in [before, positions.start.max(own.end)..positions.end] {
            if part.is_empty() {
                continue;
            }
            let first = self.cluster(part.start);
            let values = &mut track.values[part.start - track.span.start..][..part.len()];
            match link {
                Link::None => {}
                Link::Least(bounds) => _ = bounds[other].lower(least(simd, values)),
                Link::Total(function) => {
                    track.links[0] +=
                        function(other, first, self.by_cluster(Fold::Sum, part, values));
                }
                Link::Table(outer) => {
                    let k = self.shares.len();
                    let cells =
                        &mut track.links[(first - self.cluster(track.span.start)) * k + other..];
                    for (cell, &value) in
                        cells.iter_mut().step_by(k).zip(self.by_cluster(outer, part, values))
                    {
                        *cell = outer.include(*cell, value, 1.0);
                    }
                }
            }
        }
    }

    /// Overwrites the `values` of some positions with their fold over each cluster.
    #[inline(always)]
    fn by_cluster<'v>(
        &self,
        fold: Fold,
        positions: Range<usize>,
        values: &'v mut [f64],
    ) -> &'v [f64] {
        let mut count = 0;
        for (_, run, _) in self.runs(positions.clone()) {
            let include = |total, at: usize| {
                fold.include(total, values[at - positions.start], self.weights[at])
            };
            (values[count], count) = (run.fold(fold.empty(), include), count + 1);
        }
        &values[..count]
    }
}
