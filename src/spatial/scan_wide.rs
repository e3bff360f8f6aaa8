//! Screens a leaf with tiles, and computes the distance only of the pairs that pass.

use aligned_vec::{AVec, avec};

use super::Seeker;
use super::search::{Batch, Scan};
use crate::data::Row;
use crate::distance::{Accuracy, Guide, Panel, STRIP, stride};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::spans;

pub(super) struct Tiles<'a> {
    panel: Box<dyn Panel + 'a>,
    values: AVec<f64>,
    /// By query, in the units of the screen, padded like a line of a tile.
    limits: Vec<f64>,
    /// Each query's group, or its position if there are no groups.
    keys: Vec<f64>,
    reach: f64,
    /// Room for a query's coordinates.
    point: Vec<f64>,
}

impl<'a> Tiles<'a> {
    pub fn new<K: Seeker>(batch: &Batch<'a, K>, rows: &'a [Row]) -> Self {
        let (space, stride) = (batch.tree.space, stride(rows.len()));
        let height = space.strip_len();
        let mut keys: Vec<f64> =
            batch.queries.iter().map(|&q| Self::key(batch, q as usize)).collect();
        keys.resize(stride, 0.0);
        let (values, limits) = (avec![0.0; height * stride], vec![f64::NEG_INFINITY; stride]);
        let (panel, point) = (space.panel(rows, Accuracy::Near), vec![0.0; batch.tree.p]);
        let mut scan = Self { panel, values, limits, keys, reach: 0.0, point };
        scan.measure_reach(batch);
        scan
    }

    fn key<K>(batch: &Batch<K>, position: usize) -> f64 {
        batch.groups.map_or(position as u32, |groups| groups.of[position]).into()
    }

    fn measure_reach<K: Seeker>(&mut self, batch: &Batch<K>) {
        let radius =
            (0..batch.queries.len()).map(|query| batch.seeker.radius(query)).fold(-1.0, larger);
        self.reach = if radius < 0.0 { radius } else { batch.tree.reach(radius) };
    }

    /// Whether any query reaches a leaf's box. Queries in several clumps have a large box together.
    fn reaches<K: Seeker>(&mut self, batch: &Batch<K>, node: usize) -> bool {
        let (tree, point) = (batch.tree, &mut self.point);
        let Some(Guide { dense, .. }) = tree.guide else { return true };
        batch.queries.iter().enumerate().any(|(query, &own)| {
            dense.load(tree.rows[own as usize], point);
            tree.gap(node, point, point) <= batch.limit(query, |radius| tree.reach(radius))
        })
    }

    /// Offers what passes the screen among up to [`STRIP`] positions, whose lines start at `at`.
    #[inline(always)]
    fn strip<S: Simd, K: Seeker>(
        &mut self,
        simd: S,
        batch: &mut Batch<K>,
        others: std::ops::Range<usize>,
        at: usize,
    ) {
        let (tree, stride) = (batch.tree, self.limits.len());
        let values = &self.values[at..][..STRIP * stride];
        for first in (0..batch.queries.len()).step_by(LANES) {
            let mut nearest = load(simd, &values[first..]);
            for r in 1..STRIP {
                nearest = nearest.min(load(simd, &values[r * stride + first..]));
            }
            if nearest.simd_le(load(simd, &self.limits[first..])).all_false() {
                continue;
            }
            for (other, line) in others.clone().zip(values.chunks_exact(stride)) {
                let near = load(simd, &line[first..]).simd_le(load(simd, &self.limits[first..]));
                let foreign = load(simd, &self.keys[first..]).simd_ne(Self::key(batch, other));
                for query in set_bits((near & foreign).to_bitmask()).map(|lane| first + lane) {
                    // Another query of the group may have shrunk the radius since.
                    if line[query] <= batch.limit(query, |radius| self.panel.limit(radius)) {
                        let own = tree.rows[batch.queries[query] as usize];
                        let distance =
                            tree.space.settle_screened(line[query], own, tree.rows[other]);
                        self.panel.note_pass(distance, batch.seeker.radius(query));
                        batch.seeker.offer(query, other, distance);
                    }
                    self.limits[query] = batch.limit(query, |radius| self.panel.limit(radius));
                }
            }
        }
    }
}

impl Scan for Tiles<'_> {
    fn reach(&self) -> f64 {
        self.reach
    }

    fn leaf<K: Seeker>(&mut self, batch: &mut Batch<K>, node: usize) -> Result<()> {
        if !self.reaches(batch, node) {
            return Ok(());
        }
        for query in 0..batch.queries.len() {
            let limit = batch.limit(query, |radius| self.panel.limit(radius));
            self.limits[query] =
                if batch.seeker.wants(query, node) { limit } else { f64::NEG_INFINITY };
        }
        let stride = self.limits.len();
        for tile in spans(batch.tree.span(node), self.values.len() / stride) {
            batch.job.check()?;
            let ahead = &batch.tree.rows[tile.end..];
            self.panel.expect(&ahead[..STRIP.min(ahead.len())]);
            self.panel.fill(&batch.tree.rows[tile.clone()], &mut self.values)?;
            for strip in spans(tile.clone(), STRIP) {
                let at = (strip.start - tile.start) * stride;
                vectorized!(simd => self.strip(simd, batch, strip, at));
            }
        }
        self.measure_reach(batch);
        Ok(())
    }
}
