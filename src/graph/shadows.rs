//! The RNG and the Gabriel graph in a few dimensions, in about n log n.
//!
//! Seen from a point, each other point casts a shadow, in which it blocks every edge. In the Gabriel
//! graph that is the half-space behind it. In the RNG it starts halfway there, but spares what is
//! nearer. A walk over the tree, nearest first, skips the boxes in shadow and meets few candidates,
//! each of which is then tested against the definition.

use super::proximity::Rule;
use crate::distance::Gauge;
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Job, memory, spans};
use crate::spatial::{Edge, FEW_FEATURES, LEAF, Tree};

/// The rows from which a trial walks.
const TRIAL: usize = 48;

type Point = [f64; FEW_FEATURES];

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

/// Whether the walks beat a pass over all pairs, by a trial. That depends on how many dimensions
/// the rows fill, and on their clusters. The `rule` must be for the whole graph.
pub(super) fn pay(tree: &Tree, rule: &Rule) -> Result<bool> {
    let (n, step) = (tree.len(), tree.len().div_ceil(TRIAL));
    vectorized!(simd => {
        let mut view = View::new(simd, tree, rule, tree.p);
        for own in (step / 2..n).step_by(step) {
            view.collect(own..own + 1, &mut Vec::new())?;
            // A visit takes as long as two pairs of that pass for each feature.
            if view.visits * 2 * tree.p > TRIAL * n {
                return Ok(false);
            }
        }
        Ok(true)
    })
}

/// The shadows of eight candidates, or of fewer and then of none.
#[derive(Clone, Copy)]
struct Shadows {
    /// Where each lies from the origin, by feature.
    offsets: [[f64; LANES]; FEW_FEATURES],
    /// The squared length of that.
    squares: [f64; LANES],
}

impl Shadows {
    const NONE: Self =
        Self { offsets: [[0.0; LANES]; FEW_FEATURES], squares: [f64::INFINITY; LANES] };
}

struct View<'a, S> {
    simd: S,
    tree: &'a Tree<'a>,
    rule: &'a Rule<'a>,
    p: usize,
    origin: Point,
    /// The positions that are in no earlier shadow.
    candidates: Vec<usize>,
    shadows: Vec<Shadows>,
    stack: Vec<usize>,
    /// To nodes, by all its walks. Where shadows are very many, casting those counts too.
    visits: usize,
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
            shadows: Vec::new(),
            stack: Vec::new(),
            visits: 0,
        }
    }

    #[inline(always)]
    fn collect(&mut self, span: std::ops::Range<usize>, edges: &mut Vec<Edge>) -> Result<()> {
        let (tree, rule) = (self.tree, self.rule);
        for own in span {
            self.origin = self.point(own);
            self.look_around(own);
            for at in 0..self.candidates.len() {
                let (position, square) =
                    (self.candidates[at], self.shadows[at / LANES].squares[at % LANES]);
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
        self.tree.gap_by(Gauge::Squares, node, &point[..self.p], &point[..self.p])
    }

    /// The share of the way to a candidate at which its shadow starts.
    #[inline(always)]
    fn start(&self) -> f64 {
        if self.rule.gabriel { 1.0 } else { 0.5 }
    }

    #[inline(always)]
    fn look_around(&mut self, own: usize) {
        self.candidates.clear();
        self.shadows.clear();
        self.stack.push(0);
        while let Some(node) = self.stack.pop() {
            self.visits += 1;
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
        let (simd, (low, high)) = (self.simd, self.tree.corners(node));
        let (mut sides, mut farthest) = ([(0.0, 0.0); FEW_FEATURES], 0.0);
        for f in 0..self.p {
            sides[f] = (low[f] - self.origin[f], high[f] - self.origin[f]);
            farthest += larger(-sides[f].0, sides[f].1).powi(2);
        }
        let (nearest, start) = (self.gap(node, &self.origin), self.start());
        for Shadows { offsets, squares } in &self.shadows {
            let mut depths = load(simd, squares) * -start;
            for (offsets, &(low, high)) in offsets.iter().zip(&sides[..self.p]) {
                depths += (load(simd, offsets) * low).min(load(simd, offsets) * high);
            }
            let are_nearer = load(simd, squares).simd_lt(nearest * (1.0 - Rule::MARGIN));
            if (depths.simd_gt(Rule::MARGIN * farthest) & are_nearer).any_true() {
                return true;
            }
        }
        false
    }

    /// Adds the leaf's points that are in no shadow, nearest first, so that they hide the rest.
    #[inline(always)]
    fn scan(&mut self, own: usize, node: usize) {
        let (simd, span, none) =
            (self.simd, self.tree.span(node), f64x8::splat(self.simd, f64::INFINITY));
        let mut squares = [f64::INFINITY; LEAF];
        for (first, out) in span.clone().step_by(LANES).zip(squares.as_chunks_mut::<LANES>().0) {
            let positions = lane_numbers(simd) + first as f64;
            let wanted = positions.simd_lt(span.end as f64) & positions.simd_ne(own as f64);
            store(wanted.select(self.tree.squares(simd, &self.origin[..self.p], first), none), out);
        }
        let mut cast = 0;
        loop {
            self.visits += (self.candidates.len() - cast) / 64;
            for (first, lit) in span.clone().step_by(LANES).zip(squares.as_chunks_mut::<LANES>().0)
            {
                store(self.shade(first, load(simd, lit), cast), lit);
            }
            cast = self.candidates.len();
            let square = least(simd, &squares);
            if square == f64::INFINITY {
                return;
            }
            let at = squares.iter().take_while(|&&other| other != square).count();
            squares[at] = f64::INFINITY;
            self.add(span.start + at, square);
        }
    }

    /// The `squares` of eight positions, made infinite in the shadows of the later candidates.
    #[inline(always)]
    fn shade(&self, first: usize, mut squares: f64x8<S>, from: usize) -> f64x8<S> {
        let (simd, none) = (self.simd, f64x8::splat(self.simd, f64::INFINITY));
        let mut points = [none; FEW_FEATURES];
        for (f, points) in points[..self.p].iter_mut().enumerate() {
            *points = load(simd, self.tree.feature(f, first)) - self.origin[f];
        }
        let (margins, reaches) = (squares * Rule::MARGIN, squares * (1.0 - Rule::MARGIN));
        for at in from..self.candidates.len() {
            if at % 4 == 0 && squares.simd_eq(none).all_true() {
                break;
            }
            let (shadows, lane) = (&self.shadows[at / LANES], at % LANES);
            let mut depths = f64x8::splat(simd, shadows.squares[lane] * -self.start());
            for (points, offsets) in points[..self.p].iter().zip(&shadows.offsets) {
                depths = points.mul_add(offsets[lane], depths);
            }
            squares = (depths.simd_gt(margins) & reaches.simd_gt(shadows.squares[lane]))
                .select(none, squares);
        }
        squares
    }

    #[inline(always)]
    fn add(&mut self, position: usize, square: f64) {
        let (at, point) = (self.candidates.len(), self.point(position));
        self.candidates.push(position);
        self.shadows.resize(at / LANES + 1, Shadows::NONE);
        let (shadows, lane) = (&mut self.shadows[at / LANES], at % LANES);
        (0..self.p).for_each(|f| shadows.offsets[f][lane] = point[f] - self.origin[f]);
        shadows.squares[lane] = square;
    }

    /// Whether any point at all blocks the edge, whose squared length is `square`.
    #[inline(always)]
    fn is_blocked(&mut self, own: usize, other: usize, square: f64) -> bool {
        let (simd, tree, rule, end) = (self.simd, self.tree, self.rule, self.point(other));
        self.stack.push(0);
        while let Some(node) = self.stack.pop() {
            self.visits += 1;
            let (a, b) = (self.gap(node, &self.origin), self.gap(node, &end));
            if if rule.gabriel { a + b } else { larger(a, b) } > square {
                continue;
            }
            if let Some([a, b]) = tree.children(node) {
                self.stack.extend(if own < tree.span(b).start { [b, a] } else { [a, b] });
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
