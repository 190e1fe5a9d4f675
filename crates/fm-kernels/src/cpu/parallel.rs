//! Fork and join for work that lasts only tens of microseconds.
//!
//! Waking a sleeping thread costs as much as a small training step. So the caller does a share of
//! the work itself, and the helpers look for more for a moment before they go back to sleep.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder, Yield};

const LINGER: Duration = Duration::from_micros(300);

/// Multiply-adds below which a share is not worth handing to another thread.
const MIN_SHARE: usize = 200_000;

static THREADS: LazyLock<usize> = LazyLock::new(rayon::current_num_threads);

static HELPERS: LazyLock<Option<ThreadPool>> =
    LazyLock::new(|| ThreadPoolBuilder::new().num_threads(threads() - 1).build().ok());

/// How many threads the kernels use: the size of rayon's pool when they first ran.
pub fn threads() -> usize {
    *THREADS
}

/// Into how many shares to split `work` multiply-adds.
pub fn shares(work: usize) -> usize {
    (work / MIN_SHARE).clamp(1, threads())
}

/// Applies `work` to every item, on at most `shares` threads, and keeps the items' order.
pub fn map<T: Send, R: Send>(
    shares: usize,
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let items: Vec<T> = items.into_iter().collect();
    let helpers = shares.min(items.len()).saturating_sub(1);
    let Some(pool) = (helpers > 0).then(|| HELPERS.as_ref()).flatten() else {
        return items.into_iter().map(work).collect();
    };
    let results = Mutex::new(items.iter().map(|_| None).collect::<Vec<Option<R>>>());
    let queue = Mutex::new(items.into_iter().enumerate());
    let next = || queue.lock().ok()?.next();
    let drain = |mut claimed: Option<(usize, T)>| {
        while let Some((index, item)) = claimed {
            let result = Some(work(item));
            results.lock().expect("no work runs under the lock")[index] = result;
            claimed = next();
        }
    };
    // The caller always takes the first item, so its data stays in the same core's cache.
    let first = next();
    let busy = AtomicUsize::new(helpers);
    pool.in_place_scope(|scope| {
        for _ in 0..helpers {
            scope.spawn(|_| {
                drain(next());
                linger();
                busy.fetch_sub(1, Ordering::Release);
            });
        }
        drain(first);
        // Leaving the scope early would put this thread to sleep.
        let start = Instant::now();
        while busy.load(Ordering::Acquire) > 0 && start.elapsed() < LINGER {
            pause(start);
        }
        pause(Instant::now());
    });
    results.into_inner().expect("no work runs under the lock").into_iter().flatten().collect()
}

/// Keeps this helper awake once its current job ends.
fn linger() {
    thread_local!(static LINGERING: Cell<bool> = const { Cell::new(false) });
    if LINGERING.get() {
        return;
    }
    rayon::spawn(|| {
        if LINGERING.replace(true) {
            return;
        }
        let mut last_job = Instant::now();
        while last_job.elapsed() < LINGER {
            match rayon::yield_now() {
                Some(Yield::Executed) => last_job = Instant::now(),
                _ => pause(last_job),
            }
        }
        LINGERING.set(false);
    });
}

/// Waits for about a microsecond. A wait that has dragged on `since` then gives way to other threads.
fn pause(since: Instant) {
    if since.elapsed() > LINGER / 2 {
        std::thread::yield_now();
    } else {
        (0..16).for_each(|_| std::hint::spin_loop());
    }
}
