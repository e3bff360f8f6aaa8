//! Prim's algorithm on the complete graph, for callers who depend on the order it takes ties in.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::data::Row;
use crate::distance::{Accuracy, Space, stride};
use crate::error::Result;
use crate::runtime::Job;
use crate::runtime::simd::larger;

/// Which of several equally near rows joins next.
#[derive(Clone, Copy, PartialEq)]
pub enum Ties {
    LowestRow,
    /// The lowest of those whose neighbour in the tree joined first.
    OldestNeighbor,
    /// The one whose edge has the lowest ends. That is Kruskal's tree, after a stable sort.
    LowestEdge,
}

/// How a row joined the tree. The first has weight 0 and is its own neighbour.
#[derive(Clone, Copy)]
pub struct Joint {
    /// Its position in the list of rows.
    pub at: usize,
    pub weight: f64,
    /// The step at which its neighbour joined.
    pub neighbor: usize,
    /// The position of its neighbour.
    pub from: usize,
}

/// The joints in order from position `start`. An edge weighs at least the `cores` of its ends.
pub fn prim(
    job: &Job,
    space: &dyn Space,
    rows: &[Row],
    cores: &[f64],
    start: usize,
    ties: Ties,
) -> Result<Vec<Joint>> {
    let mut joints: Vec<Joint> = (0..rows.len())
        .map(|at| Joint { at, weight: f64::INFINITY, neighbor: 0, from: start })
        .collect();
    let key = |&Joint { at, weight, neighbor, from }: &Joint| {
        let rank = match ties {
            Ties::LowestRow => (0, 0),
            Ties::OldestNeighbor => (neighbor, 0),
            Ties::LowestEdge => (at.min(from), at.max(from)),
        };
        (weight.to_bits(), rank, at)
    };
    let by_edge = ties == Ties::LowestEdge;
    // A row whose weight is down to its core needs no more distances, and waits in the heap.
    // By edge none does, since a later neighbour may still win the tie.
    let (mut open, mut settled) = ((0..rows.len()).collect::<Vec<_>>(), BinaryHeap::new());
    let (mut order, mut asked, mut distances) = (Vec::new(), Vec::new(), Vec::new());
    let mut next = Some(start);
    joints[start].weight = 0.0;
    job.plan(rows.len());
    while let Some(last) = next {
        job.check()?;
        job.advance(1);
        let gains = |joint: &Joint, weight: f64| {
            weight < joint.weight || (by_edge && weight == joint.weight && last < joint.from)
        };
        let may_gain =
            |joint: &Joint| joint.at != last && gains(joint, larger(cores[last], cores[joint.at]));
        asked.clear();
        asked.extend(open.iter().filter(|&&at| may_gain(&joints[at])).map(|&at| rows[at]));
        fill_line(space, rows[last], &asked, &mut distances)?;
        let (mut answers, mut nearest) = (distances.iter(), None);
        open.retain(|&at| {
            let joint = &mut joints[at];
            if let Some(distance) = may_gain(joint).then(|| answers.next()).flatten() {
                let weight = distance.max(cores[last]).max(cores[at]);
                if gains(joint, weight) {
                    (joint.weight, joint.neighbor, joint.from) = (weight, order.len(), last);
                }
            }
            if at == last {
                return false;
            }
            if joint.weight <= cores[at] && !by_edge {
                settled.push(Reverse(key(joint)));
                return false;
            }
            if nearest.is_none_or(|nearest| key(joint) < nearest) {
                nearest = Some(key(joint));
            }
            true
        });
        order.push(joints[last]);
        if settled.peek().is_some_and(|top| nearest.is_none_or(|nearest| top.0 < nearest)) {
            nearest = settled.pop().map(|top| top.0);
        }
        next = nearest.map(|key| key.2);
    }
    Ok(order)
}

/// Packing a panel for one row pays only where each request is slow.
fn fill_line(space: &dyn Space, row: Row, columns: &[Row], out: &mut Vec<f64>) -> Result<()> {
    out.clear();
    if space.is_remote() && !columns.is_empty() {
        out.resize(stride(columns.len()), 0.0);
        return space.panel(columns, Accuracy::Exact).fill(&[row], out);
    }
    out.resize(columns.len(), 0.0);
    space.distances(row, columns, out);
    Ok(())
}
