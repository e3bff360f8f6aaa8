//! The one wrapper around every computation: threads, the GIL, Ctrl-C, progress and errors.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use super::threads::{borrow_pool, recent_thread_count, return_pool};
use crate::error::{Error, Result};
use crate::runtime::{Job, forced};

pyo3::create_exception!(
    clusval_rs,
    UndefinedIndexError,
    PyValueError,
    "The input is valid, but the index has no value on it: 0/0, a singular matrix, too few clusters."
);

/// Work of fewer nanoseconds than this is over before other threads would wake.
const SMALL_WORK: f64 = 150_000.0;
/// Work of fewer than this keeps the GIL, which a busy thread would not hand back for milliseconds.
const TINY_WORK: f64 = 5_000.0;
const POLL: Duration = Duration::from_millis(40);
/// How long a call runs before it shows a bar unasked.
const QUIET: Duration = Duration::from_secs(2);

/// `(n_jobs, progress)`.
#[derive(Clone, Copy, Default, FromPyObject)]
pub struct Run(Option<isize>, Option<bool>);

impl Run {
    /// For one of many tasks that run side by side.
    pub const ALONE: Self = Self(Some(1), Some(false));
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        match error {
            Error::Invalid(_) | Error::Unsupported(_) => PyValueError::new_err(message),
            Error::Undefined(_) => UndefinedIndexError::new_err(message),
            Error::Memory(_) => PyMemoryError::new_err(message),
            Error::Cancelled => PyKeyboardInterrupt::new_err(message),
            Error::Callback(cause) => match cause.downcast_ref::<PyErr>() {
                Some(cause) => Python::attach(|py| cause.clone_ref(py)),
                None => PyRuntimeError::new_err(message),
            },
        }
    }
}

/// Runs `task` without the GIL. `work` estimates its nanoseconds on one core.
pub fn call<T: Send>(
    py: Python,
    run: Run,
    work: f64,
    task: impl FnOnce(&Job) -> Result<T> + Send,
) -> PyResult<T> {
    if run.0 == Some(0) {
        return Err(PyValueError::new_err(
            "n_jobs is 0; expected a number of threads, or -1 for all",
        ));
    }
    let job = Job::default();
    if forced::shortcut(true) && work < TINY_WORK {
        return Ok(task(&job)?);
    }
    if forced::shortcut(work < SMALL_WORK) && work < 100.0 * SMALL_WORK {
        return Ok(py.detach(|| task(&job))?);
    }
    let age = if work < 20.0 * SMALL_WORK { POLL } else { Duration::ZERO };
    let pool = borrow_pool(py, recent_thread_count(py, run.0, age))?;
    let mut watcher = Watcher { job: &job, progress: run.1, started: Instant::now(), bar: None };
    let (mut result, mut watched) = (Err(Error::Cancelled), Ok(()));
    py.detach(|| {
        pool.in_place_scope(|scope| {
            let (running, finished) = channel::<()>();
            scope.spawn(|_| {
                let _running = running;
                result = task(&job);
            });
            while watched.is_ok() && finished.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                watched = Python::attach(|py| watcher.tick(py));
            }
            job.cancel();
        });
    });
    return_pool(py, pool);
    if let Some(bar) = watcher.bar {
        bar.call_method0(py, "close")?;
    }
    watched?;
    Ok(result?)
}

struct Watcher<'a> {
    job: &'a Job,
    progress: Option<bool>,
    started: Instant,
    bar: Option<Py<PyAny>>,
}

impl Watcher<'_> {
    fn tick(&mut self, py: Python) -> PyResult<()> {
        py.check_signals()?;
        if self.bar.is_none() && self.progress.unwrap_or(self.started.elapsed() >= QUIET) {
            let bar =
                py.import("clusval_rs._progress")?.call_method1("StepBar", (self.progress,))?;
            self.bar = Some(bar.unbind());
        }
        if let Some(bar) = &self.bar {
            bar.call_method1(py, "show", self.job.progress())?;
        }
        Ok(())
    }
}
