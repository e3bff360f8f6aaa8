//! Shortlists of neighbours in a narrow tree, for a leaf of queries at a time.

use super::scan_narrow::{Narrow, shaped};
use super::search::{Batch, SLACK, Scan};
use super::shortlist::{EMPTY, Keys, insert};
use super::{LEAF, Seeker, Tree};
use crate::distance::{Gauge, gauged, is_whole};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Job, Octet, spans};

struct Lanes<'a, S: Simd, const P: usize> {
    narrow: Narrow<S, P>,
    keys: Keys,
    /// Equally long for every eight queries.
    lists: &'a mut [Octet],
    /// Which place of a list bounds its search.
    last: usize,
    positions: [f64; LEAF],
    places: Option<&'a [u32]>,
}

/// The lists keep their own radii.
struct Unlimited;

impl Seeker for Unlimited {
    fn radius(&self, _: usize) -> f64 {
        f64::INFINITY
    }

    fn offer(&mut self, _: usize, _: usize, _: f64) {}
}

impl Tree<'_> {
    /// Whether it is narrow, and its totals give the distances but for rounding.
    pub(super) fn suits_leaves(&self) -> bool {
        self.is_narrow() && self.guide.is_some_and(|guide| guide.is_exact())
    }

    /// Whether those totals are whole numbers that keys hold in full.
    pub(super) fn has_coarse_totals(&self) -> bool {
        let (low, high) = self.corners(0);
        let largest = (0..self.p).fold(0.0, |total, f| self.gauge.add(total, high[f] - low[f]));
        let are_whole = |values| all_pass(values, is_whole);
        largest * (self.len() as f64) < 1e14
            && (0..self.p).all(|f| self.feature(f, 0).chunks(256).all(are_whole))
    }

    /// Gives `take` the numbers of every eight `queries`, and their lists of `len` keys, of which
    /// `k` are wanted. If there are `places`, keys hold those instead of the positions.
    pub(super) fn shortlists_by_leaves(
        &self,
        job: &Job,
        queries: &[u32],
        (keys, k, len): (Keys, usize, usize),
        places: Option<&[u32]>,
        mut take: impl FnMut(std::ops::Range<usize>, &[Octet]),
    ) -> Result<()> {
        let (mut corners, mut stack) = (vec![0.0; 2 * self.p], Vec::new());
        let mut lists = vec![EMPTY; LEAF / LANES * len];
        for piece in self.pieces(queries, 0) {
            job.check()?;
            let mut batch = Batch {
                job,
                tree: self,
                queries: &queries[piece.clone()],
                first: 0,
                groups: None,
                seeker: &mut Unlimited,
            };
            self.enclose(batch.queries.iter().map(|&q| q as usize), &mut corners);
            lists.fill(EMPTY);
            let positions =
                std::array::from_fn(|query| batch.queries.get(query).map_or(-1.0, |&q| q.into()));
            vectorized!(simd => shaped!(self, P => {
                let narrow = Narrow::<_, P>::new(simd, &batch);
                let mut scan = Lanes { narrow, keys, lists: &mut lists, last: k - 1, positions, places };
                batch.walk(&mut scan, &corners, &mut stack)
            }))?;
            spans(piece, LANES)
                .zip(lists.chunks(len))
                .for_each(|(queries, lists)| take(queries, lists));
        }
        Ok(())
    }
}

impl<S: Simd, const P: usize> Scan for Lanes<'_, S, P> {
    #[inline(always)]
    fn reach(&self) -> f64 {
        self.narrow.reach
    }

    #[inline(always)]
    fn gap(&self, tree: &Tree, node: usize, low: &[f64], high: &[f64]) -> f64 {
        self.narrow.gap(tree, node, low, high)
    }

    #[inline(always)]
    fn enters(&self, tree: &Tree, node: usize) -> bool {
        self.narrow.enters(tree, node)
    }

    #[inline(always)]
    fn leaf<Q: Seeker>(&mut self, batch: &mut Batch<Q>, node: usize) -> Result<()> {
        // Copies, since fields would be read again after each store.
        let (tree, narrow, keys, places) = (batch.tree, &mut self.narrow, self.keys, self.places);
        let (simd, span, reaching) = (narrow.simd, tree.span(node), narrow.reaching(tree, node));
        if reaching == 0 {
            return Ok(());
        }
        let leaf = narrow.leaf_at(tree, span.start);
        let mut hits = [0; LEAF / LANES];
        if narrow.reach == f64::INFINITY {
            hits[..batch.queries.len().div_ceil(LANES)].fill(u64::MAX);
        } else {
            gauged!(gauge = narrow.gauge() => for query in set_bits(reaching) {
                hits[query / LANES % hits.len()] |= narrow.hits(gauge, &leaf, query).1;
            });
        }
        let groups = self.lists.chunks_exact_mut(self.lists.len() / hits.len());
        for ((first, hits), lists) in (0..LEAF).step_by(LANES).zip(hits).zip(groups) {
            let hits = hits & ((1 << span.len()) - 1);
            if hits == 0 {
                continue;
            }
            let own = load(simd, &self.positions[first..]) - span.start as f64;
            gauged!(gauge = narrow.gauge() => for at in set_bits(hits) {
                let mut totals = f64x8::splat(simd, 0.0);
                for (values, own) in leaf[..narrow.p()].iter().zip(&narrow.features) {
                    totals = gauge.add_eight(totals, load(simd, &own[first..]) - values[at % LEAF]);
                }
                let place = places.map_or(span.start + at, |places| places[span.start + at] as usize);
                let is_own = own.simd_eq(f64::from(at as u32));
                insert(lists, is_own.select(f64x8::splat(simd, f64::INFINITY), keys.of_plain(totals, place)));
            });
            let limits = &mut narrow.limits[first..];
            let radii = keys.ceiling(simd, &lists[self.last]);
            store((radii * SLACK).min(load(simd, limits)), limits);
        }
        narrow.reach = greatest(simd, &narrow.limits);
        Ok(())
    }
}
