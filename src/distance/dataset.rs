//! The data of one call, with its metric.

use super::incomplete::Incomplete;
use super::sets::BySets;
use super::sparse::Sparse;
use super::whitened::{Whitened, Whitening};
use super::whole::is_binary;
use super::{Boolean, Dense, Metric, Space};
use crate::data::{Dissimilarities, Points, Row, Values};
use crate::error::{Error, Result};
use crate::runtime::{Job, Lazy, forced};

pub enum Source<'a> {
    Points(Points<'a>, Metric),
    Single(Dissimilarities<'a, f32>),
    Double(Dissimilarities<'a, f64>),
    Whitened(Whitening<'a>),
    /// Dense rows in which NaN is a missing value.
    Incomplete(Points<'a>),
    /// Distances that the caller computes on request, among `n` rows of `p` features.
    Remote {
        space: &'a dyn Space,
        n: usize,
        p: usize,
    },
}

impl Source<'_> {
    pub fn n(&self) -> usize {
        match self {
            Self::Points(rows, _)
            | Self::Whitened(Whitening { rows, .. })
            | Self::Incomplete(rows) => rows.n,
            Self::Single(matrix) => matrix.n,
            Self::Double(matrix) => matrix.n,
            Self::Remote { n, .. } => *n,
        }
    }

    /// The number of features, if it is known.
    pub fn p(&self) -> Option<usize> {
        match self {
            Self::Points(rows, _)
            | Self::Whitened(Whitening { rows, .. })
            | Self::Incomplete(rows) => Some(rows.p),
            Self::Remote { p, .. } => Some(*p),
            _ => None,
        }
    }
}

pub struct Dataset<'a> {
    pub job: &'a Job,
    pub source: Source<'a>,
    space: Lazy<Box<dyn Space + 'a>>,
}

impl<'a> Dataset<'a> {
    pub fn new(job: &'a Job, source: Source<'a>) -> Self {
        Self { job, source, space: Lazy::default() }
    }

    pub fn n(&self) -> usize {
        self.source.n()
    }

    pub fn rows(&self) -> Vec<Row> {
        (0..self.n() as Row).collect()
    }

    pub fn metric(&self) -> Option<Metric> {
        if let Source::Points(_, metric) = self.source { Some(metric) } else { None }
    }

    pub fn is_euclidean(&self) -> bool {
        self.metric() == Some(Metric::Euclidean)
    }

    pub fn is_dense(&self) -> bool {
        self.points().is_ok_and(|points| !matches!(points.values, Values::Sparse(_)))
    }

    /// The coordinates. Their values may not have been checked yet.
    pub fn points(&self) -> Result<&Points<'a>> {
        match &self.source {
            Source::Points(points, _) => Ok(points),
            _ => Err(Error::Unsupported("it needs coordinates, not only distances".into())),
        }
    }

    /// The distances, validated on first use.
    pub fn space(&self) -> Result<&dyn Space> {
        let job = self.job;
        let build = || -> Result<Box<dyn Space + 'a>> {
            Ok(match &self.source {
                Source::Points(points, metric) => space_of(job, points, *metric)?,
                Source::Single(matrix) => matrix.check(job).map(|()| Box::new(*matrix))?,
                Source::Double(matrix) => matrix.check(job).map(|()| Box::new(*matrix))?,
                Source::Whitened(whitening) => Box::new(Whitened::new(job, whitening)?),
                Source::Incomplete(points) => Box::new(Incomplete::new(job, points)?),
                Source::Remote { .. } => unreachable!("a remote space is used as it is"),
            })
        };
        match self.source {
            Source::Remote { space, .. } => Ok(space),
            _ => Ok(self.space.get(build)?.as_ref()),
        }
    }

    /// [`Space::check`], if any distance was asked for.
    pub fn check(&self) -> Result<()> {
        let is_used = self.space.is_set() || matches!(self.source, Source::Remote { .. });
        if is_used && let Ok(space) = self.space() { space.check() } else { Ok(()) }
    }
}

fn space_of<'a>(job: &Job, points: &Points<'a>, metric: Metric) -> Result<Box<dyn Space + 'a>> {
    metric.check_range(points.magnitude(job)?, points.p)?;
    if let Values::Sparse(csr) = points.values {
        // With an entry for so many cells, a dense copy is under three times the size.
        let cells = if matches!(metric, Metric::Boolean(_)) { 64 } else { 4 };
        let is_full = cells * csr.values.len() >= points.n * points.p && forced::shortcut(true);
        if metric != Metric::Haversine && !is_full {
            return Ok(Box::new(Sparse::new(job, csr, metric)?.with_frequent_first()?));
        }
    }
    Ok(match metric {
        Metric::Boolean(metric) => Box::new(BySets::new(job, points, metric)?),
        Metric::Hamming if forced::shortcut(true) && points.all(is_binary) => {
            Box::new(BySets::new(job, points, Boolean::Hamming)?)
        }
        _ => Box::new(Dense::new(job, points, metric)?.with_wholes(job, points)?),
    })
}
