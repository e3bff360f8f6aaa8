//! The three proximity graphs. Each contains the one before it.

use strum::{EnumString, VariantNames};

use super::ties::{Ties, scattered};
use super::{lunes, shadows, spanning_edges, triples};
use crate::data::Row;
use crate::distance::{Dataset, Distinct, Settled, Space};
use crate::ensure;
use crate::error::Result;
use crate::runtime::math::pair_key;
use crate::runtime::simd::*;
use crate::runtime::{Bound, Job, forced, memory};
use crate::spatial::{Edge, Tree};

#[derive(Clone, Copy, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Proximity {
    Mst,
    Rng,
    Gabriel,
}

/// What an edge takes here and, meanwhile, as NumPy arrays.
const EDGE_BYTES: usize = 40;

/// More rows whose distances tie would take too large a table.
const MOST_TIED: usize = 1 << 14;
/// The pairs by which an algorithm is chosen.
const SAMPLE: usize = 128;

/// Edges with the lower row first, sorted.
pub struct Graph(pub Vec<Edge>);

impl Graph {
    pub fn new(data: &Dataset, kind: Proximity) -> Result<Self> {
        ensure!(
            kind != Proximity::Gabriel || data.is_euclidean(),
            "the Gabriel graph is only defined for the Euclidean metric"
        );
        let (job, space) = (data.job, data.space()?);
        let mut edges = if kind == Proximity::Mst {
            spanning_edges(job, space, &data.rows(), None)?
        } else {
            let distinct = Distinct::new(job, space, &data.rows())?;
            let edges = Rule::edges(job, space, &distinct.rows, kind, None)?;
            if !distinct.copies.is_empty() {
                return with_copies(job, edges, &distinct.copies, data.n()).map(Self);
            }
            edges
        };
        job.sort_by(&mut edges, |x, y| pair_key(x.a, x.b).cmp(&pair_key(y.a, y.b)))?;
        Ok(Self(edges))
    }
}

/// The longest edge of the graph on `rows` alone, or 0 if it has none.
pub fn longest_edge(job: &Job, space: &dyn Space, rows: &[Row], kind: Proximity) -> Result<f64> {
    let edges = match kind {
        _ if rows.len() < 2 => Vec::new(),
        Proximity::Mst => spanning_edges(job, space, rows, None)?,
        _ => {
            let distinct = Distinct::new(job, space, rows)?;
            Rule::edges(job, space, &distinct.rows, kind, Some(&Bound::new(0.0)))?
        }
    };
    Ok(edges.iter().map(|edge| edge.weight).fold(0.0, f64::max))
}

/// A copy blocks nothing that its original does not, so it has the same edges, and one to it.
/// They come back sorted.
fn with_copies(job: &Job, edges: Vec<Edge>, copies: &[(Row, Row)], n: usize) -> Result<Vec<Edge>> {
    let mut firsts: Vec<Row> = (0..n as Row).collect();
    copies.iter().for_each(|&(first, copy)| firsts[copy as usize] = first);
    let mut sets = vec![Vec::new(); n];
    (0..).zip(&firsts).for_each(|(row, &first)| sets[first as usize].push(row));
    let size = |row: Row| sets[row as usize].len();
    let cliques = sets.iter().map(|set| set.len() * set.len().saturating_sub(1) / 2);
    let count: usize = edges.iter().map(|edge| size(edge.a) * size(edge.b)).chain(cliques).sum();
    let what =
        format!("the graph's {count} edges (all duplicates of a row are joined to each other)");
    memory::probe(count.saturating_mul(EDGE_BYTES), &what)?;

    // Only the edges of each set's first row are sorted. Its copies have the later of those.
    let mut ends: Vec<Vec<(Row, f64)>> = vec![Vec::new(); n];
    let loops = (0..n as Row).map(|row| (row, row, 0.0));
    let both = edges.into_iter().flat_map(|Edge { a, b, weight }| [(a, b, weight), (b, a, weight)]);
    for (own, other, weight) in loops.chain(both) {
        let later = sets[other as usize].iter().filter(|&&row| row > own);
        memory::grow(&mut ends[own as usize], later.clone().count(), &what)?;
        ends[own as usize].extend(later.map(|&row| (row, weight)));
    }
    job.map(ends.chunks_mut(256), |lists| {
        lists.iter_mut().for_each(|ends| ends.sort_unstable_by_key(|end| end.0));
        Ok(())
    })?;
    let mut all = memory::reserve(count, &what)?;
    for (a, &first) in (0..).zip(&firsts) {
        job.check()?;
        let ends = &ends[first as usize];
        let later = &ends[ends.partition_point(|end| end.0 <= a)..];
        all.extend(later.iter().map(|&(b, weight)| Edge { a, b, weight }));
    }
    Ok(all)
}

/// When a third row, the witness, blocks an edge of the RNG or the Gabriel graph.
#[derive(Clone, Copy)]
pub(super) struct Rule<'a> {
    pub space: &'a dyn Space,
    pub gabriel: bool,
    pub ties: Ties,
    /// If only the longest edge is wanted: the longest so far.
    longest: Option<&'a Bound>,
}

impl<'a> Rule<'a> {
    /// A relative difference that rounding cannot explain.
    pub const MARGIN: f64 = 1e-10;

    /// The edges among distinct rows. With `longest`, only some, that one among them.
    fn edges(
        job: &Job,
        space: &'a dyn Space,
        rows: &[Row],
        kind: Proximity,
        longest: Option<&'a Bound>,
    ) -> Result<Vec<Edge>> {
        let gabriel = kind == Proximity::Gabriel;
        Self { space, gabriel, ties: Ties::new(space, rows), longest }.apply(job, rows)
    }

    /// Chooses the algorithm.
    fn apply(&self, job: &Job, rows: &[Row]) -> Result<Vec<Edge>> {
        let (n, dense) = (rows.len(), self.space.coordinates());
        let euclidean = dense.filter(|dense| dense.is_euclidean());
        let is_flat = euclidean.is_some_and(|dense| dense.p <= 4);
        let has_table = forced::is_auto() && !self.space.is_remote();
        let is_large = n > if is_flat { 200 } else { 2048 };
        if has_table && !is_large {
            return self.by_table(job, rows);
        }
        let (tree, whole) = (Tree::new(job, self.space, rows)?, Rule { longest: None, ..*self });
        let ties = self.ties_abound() && has_table && n <= MOST_TIED && self.longest.is_none();
        let dense_share = (n as f64 / 1e5).min(0.125);
        let has_shadows = tree.is_narrow() && euclidean.is_some();
        if has_shadows && forced::shortcut((is_flat && !ties) || shadows::pay(&tree, &whole)?) {
            shadows::edges(job, &tree, self)
        } else if is_large && (self.density(job, rows)? > dense_share || ties) && has_table {
            self.by_table(job, rows)
        } else {
            lunes::edges(job, &tree, self)
        }
    }

    /// Equal distances put witnesses on the edge of a lune, but leave the Gabriel sphere empty.
    fn ties_abound(&self) -> bool {
        self.ties.has_clumps || (self.ties.is_discrete && !self.gabriel)
    }

    /// Where ties abound, an exact table leaves the RNG nothing to measure again.
    fn by_table(&self, job: &Job, rows: &[Row]) -> Result<Vec<Edge>> {
        let is_settled = self.ties_abound() && !self.gabriel && !self.is_exact();
        let space = if is_settled { &Settled(self.space) } else { self.space };
        triples::edges(job, rows, &Rule { space, ..*self })
    }

    /// About the share of pairs that the whole Gabriel graph joins, or else 0. A graph too large
    /// for memory is refused here, before it is built.
    fn density(&self, job: &Job, rows: &[Row]) -> Result<f64> {
        if !self.gabriel || self.longest.is_some() {
            return Ok(0.0);
        }
        let n = rows.len() as f64;
        let pairs = scattered(rows, 0.754_877_666).zip(scattered(rows, 0.569_840_291));
        let are_edges = job.map(pairs.skip(1).take(SAMPLE), |(x, y)| {
            let limit = self.space.total(x, y) * (1.0 + Self::MARGIN);
            let (mut near, mut far) = ([0.0; 64], [0.0; 64]);
            Ok(!rows.chunks(near.len()).any(|rows| {
                self.space.totals(x, rows, &mut near);
                self.space.totals(y, rows, &mut far);
                (0..rows.len()).any(|at| near[at] + far[at] <= limit && self.blocks(x, y, rows[at]))
            }))
        })?;
        let share = |hits: usize| hits as f64 / SAMPLE as f64;
        let hits = are_edges.iter().filter(|&&is_edge| is_edge).count();
        // A few edges in the sample can be luck.
        let count = (n * (n - 1.0) / 2.0 * share(hits.saturating_sub(4))) as usize;
        let what = format!(
            "the Gabriel graph is nearly complete in this many dimensions: about {count} edges"
        );
        memory::probe(count.saturating_mul(EDGE_BYTES), &what)?;
        Ok(share(hits))
    }

    /// Whether the values of tiles decide what blocks an edge.
    pub fn is_exact(&self) -> bool {
        self.space.has_exact_tiles() && !self.gabriel
    }

    /// A length, exact or from a tile, below which an edge is not worth proving.
    #[inline(always)]
    pub fn floor(&self) -> f64 {
        self.longest.map_or(0.0, |longest| longest.get() * (1.0 - self.ties.margin))
    }

    /// Whether an edge of about this `length` could still matter. One that ties with the longest
    /// does not, and where many do, each would be proved against all the others.
    #[inline(always)]
    pub fn is_wanted(&self, a: Row, b: Row, length: f64) -> bool {
        self.longest.map(Bound::get).is_none_or(|longest| {
            let is_clear = self.space.has_exact_tiles()
                || (length - longest).abs() > self.ties.margin * length;
            (if is_clear { length } else { self.space.distance(a, b) }) > longest
        })
    }

    pub fn accept(&self, a: Row, b: Row, weight: f64, edges: &mut Vec<Edge>) -> Result<()> {
        if let Some(longest) = self.longest {
            longest.raise(weight);
        }
        memory::grow(edges, 1, "the graph's edges")?;
        edges.push(Edge::sorted(a, b, weight));
        Ok(())
    }

    /// The squared length above which an edge is blocked by a witness at these squared distances
    /// from its ends, but for rounding.
    #[inline(always)]
    pub fn threshold<S: Simd>(&self, a: f64x8<S>, b: f64x8<S>) -> f64x8<S> {
        if self.gabriel { a + b } else { a.max(b) }
    }

    /// The definition, to the last bit.
    pub fn blocks(&self, x: Row, y: Row, witness: Row) -> bool {
        let space = self.space;
        let in_lune = witness != x
            && witness != y
            && space.distance(x, witness).max(space.distance(y, witness)) < space.distance(x, y);
        in_lune
            && (!self.gabriel
                || space.total(x, witness) + space.total(y, witness) <= space.total(x, y))
    }
}
