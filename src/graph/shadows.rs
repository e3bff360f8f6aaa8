//! The RNG and the Gabriel graph in a few dimensions, in about n log n.
//!
//! Seen from a point, each other point casts a shadow: the half-space behind it. Whatever lies
//! there is blocked in both graphs. A walk over the tree, nearest first, skips the boxes in
//! shadow and meets few candidates, each of which is then tested against the definition.

use super::proximity::Rule;
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Job, memory, spans};
use crate::spatial::{Edge, LEAF, MOST_FEATURES, Tree};

type Point = [f64; MOST_FEATURES];

pub(super) fn edges(job: &Job, tree: &Tree, rule: &Rule) -> Result<Vec<Edge>> {
    let found = job.map(spans(0..tree.len(), 256), |span| {
        let mut edges = Vec::new();
        vectorized!(simd => {
            // In the plane, loops of a known length pay.
            if tree.p == 2 {
                View::new(simd, tree, rule, 2).collect(span, &mut edges)
            } else {
                View::new(simd, tree, rule, tree.p).collect(span, &mut edges)
            }
        })?;
        Ok(edges)
    })?;
    memory::concat(found, "the graph's edges")
}

/// A point that is in no earlier shadow.
struct Candidate {
    position: usize,
    /// Where it lies from the origin, and the squared length of that.
    offset: Point,
    square: f64,
}

struct View<'a, S> {
    simd: S,
    tree: &'a Tree<'a>,
    rule: &'a Rule<'a>,
    p: usize,
    origin: Point,
    candidates: Vec<Candidate>,
    stack: Vec<usize>,
}

impl<'a, S: Simd> View<'a, S> {
    #[inline(always)]
    fn new(simd: S, tree: &'a Tree<'a>, rule: &'a Rule<'a>, p: usize) -> Self {
        Self {
            simd,
            tree,
            rule,
            p,
            origin: Point::default(),
            candidates: Vec::new(),
            stack: Vec::new(),
        }
    }

    #[inline(always)]
    fn collect(&mut self, span: std::ops::Range<usize>, edges: &mut Vec<Edge>) -> Result<()> {
        let (tree, rule) = (self.tree, self.rule);
        for own in span {
            self.origin = self.point(own);
            self.look_around(own);
            for at in 0..self.candidates.len() {
                let Candidate { position, square, .. } = self.candidates[at];
                if position > own {
                    let weight = tree.finish(square);
                    if weight >= rule.floor() && !self.is_blocked(own, position, square) {
                        rule.accept(tree.rows[own], tree.rows[position], weight, edges)?;
                    }
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn point(&self, position: usize) -> Point {
        let mut point = Point::default();
        for (f, coordinate) in point[..self.p].iter_mut().enumerate() {
            *coordinate = self.tree.feature(f, position)[0];
        }
        point
    }

    #[inline(always)]
    fn gap(&self, node: usize, point: &Point) -> f64 {
        self.tree.gap(node, &point[..self.p], &point[..self.p])
    }

    #[inline(always)]
    fn look_around(&mut self, own: usize) {
        self.candidates.clear();
        self.stack.push(0);
        while let Some(node) = self.stack.pop() {
            // An edge is found from its lower end, so earlier nodes are of no interest.
            if self.tree.span(node).end <= own || self.is_in_shadow(node) {
                continue;
            }
            match self.tree.children(node) {
                None => self.scan(own, node),
                Some([a, b]) => {
                    let a_first = self.tree.span(a).contains(&own)
                        || self.gap(a, &self.origin) <= self.gap(b, &self.origin);
                    self.stack.extend(if a_first { [b, a] } else { [a, b] });
                }
            }
        }
    }

    #[inline(always)]
    fn is_in_shadow(&self, node: usize) -> bool {
        let (low, high) = self.tree.corners(node);
        let (mut sides, mut farthest) = ([(0.0, 0.0); MOST_FEATURES], 0.0);
        for f in 0..self.p {
            sides[f] = (low[f] - self.origin[f], high[f] - self.origin[f]);
            farthest += larger(-sides[f].0, sides[f].1).powi(2);
        }
        let mut hidden = false;
        for Candidate { offset, square, .. } in &self.candidates {
            let mut depth = -square;
            for f in 0..self.p {
                depth += smaller(sides[f].0 * offset[f], sides[f].1 * offset[f]);
            }
            hidden |= depth > Rule::MARGIN * farthest;
        }
        hidden
    }

    /// Adds the leaf's points that are in no shadow, nearest first, so that they hide the rest.
    #[inline(always)]
    fn scan(&mut self, own: usize, node: usize) {
        let (simd, span) = (self.simd, self.tree.span(node));
        let mut squares = [0.0; LEAF];
        for first in (0..LEAF).step_by(LANES) {
            let positions = lane_numbers(simd) + (span.start + first) as f64;
            let wanted = positions.simd_lt(span.end as f64) & positions.simd_ne(own as f64);
            let found = self.tree.squares(simd, &self.origin[..self.p], span.start + first);
            store(wanted.select(found, f64x8::splat(simd, f64::INFINITY)), &mut squares[first..]);
        }
        let mut cast = 0;
        loop {
            for first in (0..LEAF).step_by(LANES) {
                let mut lit = load(simd, &squares[first..]);
                for Candidate { offset, square, .. } in &self.candidates[cast..] {
                    let mut depth = f64x8::splat(simd, -square);
                    for (f, &offset) in offset[..self.p].iter().enumerate() {
                        depth += (load(simd, self.tree.feature(f, span.start + first))
                            - self.origin[f])
                            * offset;
                    }
                    lit = depth
                        .simd_gt(lit * Rule::MARGIN)
                        .select(f64x8::splat(simd, f64::INFINITY), lit);
                }
                store(lit, &mut squares[first..]);
            }
            cast = self.candidates.len();
            let square = least(simd, &squares);
            if square == f64::INFINITY {
                return;
            }
            let at = squares.iter().take_while(|&&other| other != square).count();
            squares[at] = f64::INFINITY;
            let mut offset = self.point(span.start + at);
            (0..self.p).for_each(|f| offset[f] -= self.origin[f]);
            self.candidates.push(Candidate { position: span.start + at, offset, square });
        }
    }

    /// Whether any point at all blocks the edge, whose squared length is `square`.
    #[inline(always)]
    fn is_blocked(&mut self, own: usize, other: usize, square: f64) -> bool {
        let (simd, tree, rule, end) = (self.simd, self.tree, self.rule, self.point(other));
        self.stack.push(0);
        while let Some(node) = self.stack.pop() {
            let (a, b) = (self.gap(node, &self.origin), self.gap(node, &end));
            if if rule.gabriel { a + b } else { larger(a, b) } > square {
                continue;
            }
            if let Some(children) = tree.children(node) {
                self.stack.extend(children);
                continue;
            }
            for chunk in spans(tree.span(node), LANES) {
                let a = tree.squares(simd, &self.origin[..self.p], chunk.start);
                let b = tree.squares(simd, &end[..self.p], chunk.start);
                let inside = rule.threshold(a, b).simd_le(square) & a.max(b).simd_lt(square);
                for lane in set_bits(inside.to_bitmask() & ((1 << chunk.len()) - 1)) {
                    if rule.blocks(tree.rows[own], tree.rows[other], tree.rows[chunk.start + lane])
                    {
                        self.stack.clear();
                        return true;
                    }
                }
            }
        }
        false
    }
}
