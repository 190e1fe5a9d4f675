//! Runs the work on another thread. The caller's thread gives up the GIL, and watches for Ctrl-C.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use fm_cli::Estimate;
use fm_kernels::parallel::{self, ThreadPool};
use fm_model::{Backend, Error, Result};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use crate::error::{exception, with_keywords};

const MAX_THREADS: usize = 1024;
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
/// After Ctrl-C, work has this long to clear up. Then it is left to end by itself.
const GRACE: Duration = Duration::from_millis(500);

/// Only a thread that holds the GIL locks this, so a fork never finds it locked.
static POOLS: Mutex<Vec<Arc<Pool>>> = Mutex::new(Vec::new());

struct Pool {
    threads: ThreadPool,
    /// The number of threads that was asked for, and the process that has them.
    key: (usize, u32),
    is_busy: AtomicBool,
}

impl Pool {
    /// One that has no other work, so that calls from several Python threads do not wait for each other.
    fn claim(threads: usize) -> PyResult<Arc<Self>> {
        let key = (threads, std::process::id());
        let mut pools = POOLS.lock().unwrap_or_else(PoisonError::into_inner);
        let claims =
            |pool: &&Arc<Self>| pool.key == key && !pool.is_busy.swap(true, Ordering::AcqRel);
        if let Some(pool) = pools.iter().find(claims) {
            return Ok(pool.clone());
        }
        let threads = parallel::pool(threads).map_err(|error| {
            PyRuntimeError::new_err(format!(
                "no threads could be started ({error}); lower `threads`"
            ))
        })?;
        Ok(pools.push_mut(Arc::new(Self { threads, key, is_busy: true.into() })).clone())
    }
}

/// The Python side of one call: `flowfm._call.Call`.
#[derive(FromPyObject)]
pub struct Call<'py> {
    threads: Option<usize>,
    backend: String,
    on_progress: Bound<'py, PyAny>,
    on_note: Bound<'py, PyAny>,
}

enum Event {
    Progress(f64, String),
    Note(String),
    Done,
}

/// The work's side of a call.
pub struct Watch {
    pub backend: Backend,
    events: Sender<Event>,
    is_cancelled: Arc<AtomicBool>,
    estimate: Cell<Option<Estimate>>,
    last_shown: Cell<Instant>,
}

impl Watch {
    pub fn note(&self, text: impl std::fmt::Display) {
        self.events.send(Event::Note(with_keywords(text))).ok();
    }

    /// Reports that `share` of the work is done. Fails if the user has asked to stop.
    pub fn progress(&self, share: f64, details: impl FnOnce() -> String) -> Result<()> {
        let mut estimate = self.estimate.take().unwrap_or_else(Estimate::start);
        if let Some(left) = estimate.seconds_left(share)
            && self.last_shown.get().elapsed() >= PROGRESS_INTERVAL
        {
            self.last_shown.set(Instant::now());
            let text = format!("{}  {}", Estimate::words(share, left), details());
            self.events.send(Event::Progress(share, text)).ok();
        }
        self.estimate.set(Some(estimate));
        if self.is_cancelled.load(Ordering::Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }
}

impl<'py> Call<'py> {
    pub fn py(&self) -> Python<'py> {
        self.on_note.py()
    }

    pub fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Watch) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        self.run_saving(false, work)
    }

    /// If the work `has_folder`, Ctrl-C waits for its checkpoint, and only a second one does not.
    pub fn run_saving<T: Send + 'static>(
        &self,
        has_folder: bool,
        work: impl FnOnce(&Watch) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        if self.threads.is_some_and(|threads| !(1..=MAX_THREADS).contains(&threads)) {
            return Err(PyValueError::new_err(format!(
                "`threads` must be from 1 to {MAX_THREADS}"
            )));
        }
        let (events, mut inbox) = mpsc::channel();
        let is_cancelled = Arc::new(AtomicBool::new(false));
        let watch = Watch {
            backend: self.backend.parse().map_err(exception)?,
            events,
            is_cancelled: is_cancelled.clone(),
            estimate: None.into(),
            last_shown: Instant::now().into(),
        };
        let (outbox, outcome) = mpsc::channel();
        let pool = Pool::claim(self.threads.unwrap_or(0))?;
        let own = pool.clone();
        pool.threads.spawn(move || {
            outbox.send(catch_unwind(AssertUnwindSafe(|| work(&watch)))).ok();
            own.is_busy.store(false, Ordering::Release);
            watch.events.send(Event::Done).ok();
        });
        if let Err(interrupt) = self.attend(&mut inbox, None) {
            is_cancelled.store(true, Ordering::Relaxed);
            self.attend(&mut inbox, (!has_folder).then(|| Instant::now() + GRACE))?;
            return Err(interrupt);
        }
        match outcome.try_recv() {
            Ok(Ok(result)) => result.map_err(exception),
            _ => Err(PyRuntimeError::new_err(
                "flowfm met a fault of its own; please report the message above",
            )),
        }
    }

    /// Passes events on to Python until the work is done, or until the `deadline`.
    fn attend(&self, inbox: &mut mpsc::Receiver<Event>, deadline: Option<Instant>) -> PyResult<()> {
        while deadline.is_none_or(|deadline| Instant::now() < deadline) {
            let inbox = &mut *inbox;
            match self.py().detach(move || inbox.recv_timeout(SIGNAL_INTERVAL)) {
                Ok(Event::Done) | Err(RecvTimeoutError::Disconnected) => break,
                Ok(Event::Progress(share, text)) => drop(self.on_progress.call1((share, text))?),
                Ok(Event::Note(text)) => drop(self.on_note.call1((text,))?),
                Err(RecvTimeoutError::Timeout) => {}
            }
            self.py().check_signals()?;
        }
        Ok(())
    }
}
