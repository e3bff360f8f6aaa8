//! Shortlists of neighbours in an exact tree, for a leaf of queries at a time.

use super::scan_narrow::Narrow;
use super::search::{Batch, SLACK, Scan};
use super::shortlist::{EMPTY, Keys};
use super::{LEAF, Seeker, Tree};
use crate::distance::gauged;
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Job, Octet, spans};

struct Lanes<'a, S: Simd> {
    narrow: Narrow<S>,
    keys: Keys,
    /// Equally long for every eight queries.
    lists: &'a mut [Octet],
    positions: [f64; LEAF],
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
    /// Gives `take` the numbers of every eight `queries`, and their lists of `len` keys.
    pub(super) fn shortlists_by_leaves(
        &self,
        job: &Job,
        queries: &[u32],
        (keys, len): (Keys, usize),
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
            vectorized!(simd => {
                let positions = std::array::from_fn(|query| batch.queries.get(query).map_or(-1.0, |&q| q.into()));
                let mut scan = Lanes { narrow: Narrow::new(simd, &batch, self.p), keys, lists: &mut lists, positions };
                batch.walk(&mut scan, &corners, &mut stack)
            })?;
            spans(piece, LANES)
                .zip(lists.chunks(len))
                .for_each(|(queries, lists)| take(queries, lists));
        }
        Ok(())
    }
}

impl<S: Simd> Scan for Lanes<'_, S> {
    #[inline(always)]
    fn reach(&self) -> f64 {
        self.narrow.reach
    }

    #[inline(always)]
    fn enters(&self, tree: &Tree, node: usize) -> bool {
        self.narrow.enters(tree, node)
    }

    #[inline(always)]
    fn leaf<Q: Seeker>(&mut self, batch: &mut Batch<Q>, node: usize) -> Result<()> {
        let (tree, narrow) = (batch.tree, &mut self.narrow);
        let (simd, span, reaching) = (narrow.simd, tree.span(node), narrow.reaching(tree, node));
        let mut hits = [0; LEAF / LANES];
        gauged!(gauge = tree.gauge => for query in set_bits(reaching) {
            hits[query / LANES % hits.len()] |= narrow.hits(tree, gauge, span.clone(), query).1;
        });
        let groups = self.lists.chunks_exact_mut(self.lists.len() / hits.len());
        for ((first, hits), lists) in (0..).step_by(LANES).zip(hits).zip(groups) {
            if hits == 0 {
                continue;
            }
            let (own, none) =
                (load(simd, &self.positions[first..]), f64x8::splat(simd, f64::INFINITY));
            gauged!(gauge = tree.gauge => for other in set_bits(hits).map(|at| span.start + at) {
                let mut totals = f64x8::splat(simd, 0.0);
                for (f, feature) in narrow.features[..narrow.p].iter().enumerate() {
                    let gap = load(simd, &feature[first..]) - tree.feature(f, other)[0];
                    totals = gauge.add_eight(totals, gap);
                }
                let is_own = own.simd_eq(f64::from(other as u32));
                self.keys.insert(lists, is_own.select(none, totals), other);
            });
            let limits = &mut narrow.limits[first..];
            // The last place is only there to show a tie with the one before it.
            let radii = self.keys.ceiling(simd, &lists[lists.len() - 2]);
            store((radii * SLACK).min(load(simd, limits)), limits);
        }
        narrow.reach = greatest(simd, &narrow.limits);
        Ok(())
    }
}
