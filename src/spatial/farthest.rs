//! The two rows that lie farthest apart.

use std::ops::Range;

use super::Edge;
use crate::data::Row;
use crate::distance::{Accuracy, Distinct, Guide, Reducer, Space, Tile, gauged, reduce_pairs};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Bound, Job, forced};

/// The farthest pair of `rows`, and the lowest of those that tie. It raises `floor`, and is
/// `None` if every pair is nearer than that.
pub fn farthest_pair(
    job: &Job,
    space: &dyn Space,
    rows: &[Row],
    floor: &Bound,
) -> Result<Option<Edge>> {
    if rows.len() < 2 {
        return Ok(None);
    }
    let guide = space.guide().filter(|_| forced::shortcut(rows.len() > 64));
    let (rows, radii) = match &guide {
        Some(guide) => outermost(job, space, guide, rows, floor)?,
        None => (rows.to_vec(), Vec::new()),
    };
    let reducer = Farthest { space, guide, rows: &rows, radii: &radii, floor };
    let found = reduce_pairs(job, space, &rows, Accuracy::Far, &reducer)?.workers;
    Ok(found.into_iter().fold(None, |best, edge| edge.map_or(best, |edge| farther(best, edge))))
}

fn farther(best: Option<Edge>, edge: Edge) -> Option<Edge> {
    let key = |edge: &Edge| (-edge.weight, edge.a, edge.b);
    best.filter(|best| key(best) < key(&edge)).or(Some(edge))
}

/// What the radii of two rows must add up to, for them to be as far apart as the floor.
fn span_needed(guide: &Guide, floor: &Bound) -> f64 {
    guide.span(floor.get()) * (1.0 - 1e-9)
}

/// The distinct rows that are far enough from the mean to matter, outermost first, with their radii.
fn outermost(
    job: &Job,
    space: &dyn Space,
    guide: &Guide,
    rows: &[Row],
    floor: &Bound,
) -> Result<(Vec<Row>, Vec<f64>)> {
    let Guide { dense, gauge, .. } = *guide;
    let mut point = vec![0.0; dense.p];
    let mut radii_about = |center: &[f64], rows: &[Row]| {
        let mut radii = vec![0.0; rows.len()];
        vectorized!(simd => gauged!(gauge = gauge => for (radius, &row) in radii.iter_mut().zip(rows) {
            dense.load(row, &mut point);
            *radius = gauge.length(gauge.between(simd, &point, center));
        }));
        radii
    };
    let mut survey = |center: &[f64]| {
        let radii = Vec::from_iter(radii_about(center, rows).into_iter().zip(rows.iter().copied()));
        let outermost = radii.iter().fold(radii[0], |a, &b| if b.0 > a.0 { b } else { a });
        (radii, outermost)
    };
    let (mean, mut edge) = (dense.mean(rows), vec![0.0; dense.p]);
    let (mut radii, (largest, outer)) = survey(&mean);
    dense.load(outer, &mut edge);
    floor.raise(space.distance(outer, survey(&edge).1.1));
    let needed = span_needed(guide, floor);
    radii.retain(|&(radius, _)| radius + largest >= needed);
    radii.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    let rows =
        Distinct::new(job, space, &radii.iter().map(|&(_, row)| row).collect::<Vec<_>>())?.rows;
    let radii = radii_about(&mean, &rows);
    Ok((rows, radii))
}

struct Farthest<'a> {
    space: &'a dyn Space,
    guide: Option<Guide<'a>>,
    rows: &'a [Row],
    radii: &'a [f64],
    floor: &'a Bound,
}

impl Reducer for Farthest<'_> {
    type Block = ();
    type Worker = Option<Edge>;

    fn block(&self, _: Range<usize>) {}

    fn wants(&self, rows: &Range<usize>, columns: &Range<usize>) -> bool {
        let span = || self.radii[rows.start] + self.radii[columns.start];
        self.guide.is_none_or(|guide| span() >= span_needed(&guide, self.floor))
    }

    fn visit(
        &self,
        tile: &Tile,
        _: Option<&mut ()>,
        _: &mut (),
        best: &mut Option<Edge>,
    ) -> Result<()> {
        let mut limit = tile.panel.limit(self.floor.get());
        vectorized!(simd => for i in tile.rows.clone() {
            let line = tile.part(i, i + 1..usize::MAX);
            let top = greatest(simd, line);
            if top < limit {
                continue;
            }
            let mut consider = |value: f64, other: Row| if value >= limit {
                let distance = self.space.settle_screened(value, self.rows[i], other);
                tile.panel.note_pass(distance, self.floor.get());
                if distance >= self.floor.get() {
                    *best = farther(*best, Edge::sorted(self.rows[i], other, distance));
                    self.floor.raise(distance);
                    limit = tile.panel.limit(distance);
                }
            };
            let others = line.iter().zip(&self.rows[tile.columns.end - line.len()..]);
            if !self.space.has_exact_tiles() {
                others.for_each(|(&value, &other)| consider(value, other));
            } else if !line.is_empty() {
                // Among categories, most pairs can tie for the farthest.
                let tied = others.map(|(&value, &other)| if value == top { other } else { Row::MAX });
                consider(top, tied.fold(Row::MAX, Row::min));
            }
        });
        Ok(())
    }
}
