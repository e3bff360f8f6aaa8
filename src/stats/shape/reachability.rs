//! DBCV's terms: the sparsest place inside each cluster, and the densest between two.

use std::ops::Range;

use foldhash::HashMap;

use crate::data::Row;
use crate::distance::{Accuracy, Distinct, Reducer, STRIP, Space, Tile, reduce_pairs, stride};
use crate::error::{Result, undefined};
use crate::graph::boruvka;
use crate::require;
use crate::runtime::Job;
use crate::runtime::math::power;
use crate::runtime::simd::*;
use crate::spatial::{Edge, EdgeOrder, Goal, Tree, closest_pairs};
use crate::stats::Clustering;

pub struct Reach {
    pub cluster: usize,
    pub sparseness: f64,
    pub separation: f64,
    /// The largest ratio of a row's core distance to one of its positive distances.
    pub stretch: f64,
}

impl Reach {
    pub fn score(&self) -> f64 {
        let (gap, sparse) = (self.separation, self.sparseness);
        if gap == sparse { 0.0 } else { (gap - sparse) / gap.max(sparse) }
    }
}

/// What is kept of one cluster's reachability tree.
pub(crate) struct Skeleton {
    pub sparseness: f64,
    /// The inner rows, with their cores.
    pub inner: Vec<(Row, f64)>,
    pub stretch: f64,
}

impl Clustering<'_, '_> {
    /// The terms of each cluster that is not noise and has two rows or more.
    pub fn reachability(&self) -> Result<Vec<Reach>> {
        let (job, data) = (self.job, self.data()?);
        let dimension = self.options.dimension.or(data.source.p());
        require!(
            dimension.is_some(),
            "with precomputed distances it needs dimension=, the number of features"
        );
        let (space, ranks) = (data.space()?, self.shared.ranks(data)?);
        self.reach_terms(self.dense_clusters()?, |rows| {
            let mut rows = rows.to_vec();
            rows.sort_unstable_by_key(|&row| ranks[row as usize]);
            let (cores, stretch) =
                core_distances(job, space, &rows, -(dimension.unwrap_or(1) as f64))?;
            let (sparseness, inner) = skeleton(job, space, &rows, &cores, ranks)?;
            Ok(Skeleton { sparseness, inner, stretch })
        })
    }

    /// The clusters that DBCV scores.
    pub(crate) fn dense_clusters(&self) -> Result<Vec<usize>> {
        let members = self.partition.members();
        let clusters: Vec<usize> = (0..self.k())
            .filter(|&c| !self.partition.is_noise(c) && members.of(c).len() > 1)
            .collect();
        if clusters.len() < 2 {
            return undefined(format!(
                "it needs 2 clusters of 2 or more rows apart from noise, and there are {}",
                clusters.len()
            ));
        }
        Ok(clusters)
    }

    /// The terms of two or more `clusters`, given a way to make the skeleton of a cluster's rows.
    pub(crate) fn reach_terms(
        &self,
        clusters: Vec<usize>,
        skeleton: impl Fn(&[Row]) -> Result<Skeleton> + Sync,
    ) -> Result<Vec<Reach>> {
        let (job, space, members) = (self.job, self.data()?.space()?, self.partition.members());
        let skeletons = job.map(&clusters, |&cluster| skeleton(members.of(cluster)))?;
        let mut inner: HashMap<Row, (u32, f64)> = HashMap::default();
        for (group, skeleton) in (0..).zip(&skeletons) {
            inner.extend(skeleton.inner.iter().map(|&(row, core)| (row, (group, core))));
        }
        let rows: Vec<Row> = skeletons
            .iter()
            .flat_map(|skeleton| skeleton.inner.iter().map(|node| node.0))
            .collect();
        let tree = Tree::new(job, space, &rows)?;
        let (groups, cores): (Vec<u32>, Vec<f64>) = tree.rows.iter().map(|row| inner[row]).unzip();
        let order = EdgeOrder::by_reachability(&tree, &tree.rows, &cores);
        let bridges = closest_pairs(job, &order, &groups, clusters.len(), Goal::Lightest)?;
        let terms = clusters.into_iter().zip(skeletons).zip(bridges);
        Ok(terms
            .map(|((cluster, Skeleton { sparseness, stretch, .. }), bridge)| Reach {
                cluster,
                sparseness,
                separation: bridge.weight,
                stretch,
            })
            .collect())
    }
}

/// A cluster's sparseness, and the inner rows of its reachability tree with their cores.
/// `rows` and `cores` are in the order of `ranks`.
fn skeleton(
    job: &Job,
    space: &dyn Space,
    rows: &[Row],
    cores: &[f64],
    ranks: &[u32],
) -> Result<(f64, Vec<(Row, f64)>)> {
    let distinct = Distinct::new(job, space, rows)?;
    let tree = Tree::new(job, space, &distinct.rows)?;
    let place =
        |row: Row| rows.partition_point(|&other| ranks[other as usize] < ranks[row as usize]);
    let places: Vec<u32> = tree.rows.iter().map(|&row| place(row) as u32).collect();
    let cores: Vec<f64> = places.iter().map(|&place| cores[place as usize]).collect();
    let order = EdgeOrder::by_reachability(&tree, &places, &cores);
    let edges = boruvka(job, &order, None)?;

    let (mut degrees, mut firsts) = (vec![0; tree.len()], vec![Edge::NONE; tree.len()]);
    for edge in edges.iter().flat_map(|&edge| [edge, Edge { a: edge.b, b: edge.a, ..edge }]) {
        degrees[edge.a as usize] += 1;
        if order.is_less(&edge, &firsts[edge.a as usize]) {
            firsts[edge.a as usize] = edge;
        }
    }
    // A copy is a leaf. It hangs from its original, unless that has an edge which comes before.
    let mut copies = vec![0; rows.len()];
    distinct.copies.iter().for_each(|&(original, _)| copies[place(original)] += 1);
    for (own, first) in firsts.iter().enumerate() {
        let comes_before = first.weight == cores[own] && cores[first.b as usize] < cores[own];
        degrees[if comes_before { first.b as usize } else { own }] += copies[places[own] as usize];
    }

    Ok(inner_part(&edges, &degrees, &tree.rows, &cores))
}

/// A tree's sparseness, and its inner rows with their cores. All but `edges` are by position.
pub(crate) fn inner_part(
    edges: &[Edge],
    degrees: &[usize],
    rows: &[Row],
    cores: &[f64],
) -> (f64, Vec<(Row, f64)>) {
    let is_inner = |position: u32| degrees[position as usize] > 1;
    let heaviest =
        |edges: &mut dyn Iterator<Item = &Edge>| edges.map(|edge| edge.weight).reduce(f64::max);
    let between_inner =
        heaviest(&mut edges.iter().filter(|edge| is_inner(edge.a) && is_inner(edge.b)));
    let sparseness = between_inner.or(heaviest(&mut edges.iter())).unwrap_or(0.0);
    let none_is_inner = !(0..rows.len() as u32).any(is_inner);
    let nodes = (0..rows.len()).filter(|&at| none_is_inner || is_inner(at as u32));
    (sparseness, nodes.map(|at| (rows[at], cores[at])).collect())
}

/// The power mean of this `order` of each row's distances to the others. Where the order is
/// negative, the second value is the stretch.
pub(crate) fn core_distances(
    job: &Job,
    space: &dyn Space,
    rows: &[Row],
    order: f64,
) -> Result<(Vec<f64>, f64)> {
    // In few dimensions sums are taken by differences anyway, and their roots are quicker.
    let few = space.coordinates().is_some_and(|dense| dense.p <= 8);
    let (exponent, inverse) = (order.abs(), order < 0.0);
    let reducer = Cores { exponent, inverse, negligible: 1e-280_f64.powf(exponent.recip()) };
    let blocks = reduce_pairs(
        job,
        space,
        rows,
        if few { Accuracy::Sum } else { Accuracy::Exact },
        &reducer,
    )?
    .blocks;
    let core = |(&largest, &sum): (&f64, &f64)| {
        let ratio = (sum / (rows.len() - 1) as f64).powf(order.recip());
        match largest {
            0.0 => 0.0,
            _ if inverse => ratio / largest,
            _ => ratio * largest,
        }
    };
    let of_block = |block: &Sums| {
        block.largest.iter().zip(&block.sums).take(block.span.len()).map(core).collect::<Vec<_>>()
    };
    let mut cores: Vec<f64> = blocks.iter().flat_map(of_block).collect();
    // Cores that are equal on paper, as by symmetry, must tie however they were summed.
    let mut order: Vec<usize> = (0..cores.len()).collect();
    order.sort_unstable_by(|&a, &b| cores[a].total_cmp(&cores[b]));
    for &[lower, upper] in order.array_windows() {
        if cores[upper] <= cores[lower] * (1.0 + 1e-14) {
            cores[upper] = cores[lower];
        }
    }
    let closeness = blocks.iter().flat_map(|block| &block.largest[..block.span.len()]);
    let stretch = closeness.zip(&cores).map(|(closeness, core)| closeness * core).fold(0.0, larger);
    Ok((cores, stretch))
}

/// Sums the powers of terms relative to the largest so far, so that none overflows.
struct Cores {
    exponent: f64,
    /// Whether a term is 1/distance, or the distance itself.
    inverse: bool,
    /// Powers of smaller ratios would be subnormal, which is slow.
    negligible: f64,
}

struct Sums {
    span: Range<usize>,
    largest: Vec<f64>,
    sums: Vec<f64>,
}

impl Cores {
    #[inline(always)]
    fn power<S: Simd>(&self, ratios: f64x8<S>) -> f64x8<S> {
        power(ratios.max(self.negligible), self.exponent)
    }

    /// Adds eight vectors of terms to eight rows, which start at `local` in the block.
    #[inline(always)]
    fn add<S: Simd>(&self, simd: S, block: &mut Sums, local: usize, values: [f64x8<S>; LANES]) {
        let (old, mut sums) =
            (load(simd, &block.largest[local..]), load(simd, &block.sums[local..]));
        let mut new = old;
        for value in values {
            new = new.max(value);
        }
        let scale = new.max(1e-300).recip();
        if new.simd_gt(old).any_true() {
            sums *= new.simd_gt(old).select(self.power(old * scale), f64x8::splat(simd, 1.0));
            store(new, &mut block.largest[local..]);
        }
        let mut added = f64x8::splat(simd, 0.0);
        for value in values {
            added += self.power(value * scale);
        }
        store(sums + added, &mut block.sums[local..]);
    }
}

impl Reducer for Cores {
    type Block = Sums;
    type Worker = ();

    fn block(&self, span: Range<usize>) -> Sums {
        Sums { largest: vec![0.0; stride(span.len())], sums: vec![0.0; stride(span.len())], span }
    }

    fn visit(
        &self,
        tile: &Tile,
        mut rows: Option<&mut Sums>,
        columns: &mut Sums,
        _: &mut (),
    ) -> Result<()> {
        vectorized!(simd => for top in tile.rows.clone().step_by(STRIP) {
            for left in tile.columns_from(top).step_by(LANES) {
                let mut values = tile.square(simd, top, left);
                for value in &mut values {
                    let counts = value.simd_gt(1e-300) & value.simd_lt(f64::INFINITY);
                    let terms = if self.inverse { value.recip() } else { *value };
                    *value = counts.select(terms, f64x8::splat(simd, 0.0));
                }
                self.add(simd, columns, left - tile.columns.start, values);
                if left > top {
                    let rows = rows.as_deref_mut().unwrap_or(columns);
                    self.add(simd, rows, top - rows.span.start, transposed(values));
                }
            }
        });
        Ok(())
    }
}
