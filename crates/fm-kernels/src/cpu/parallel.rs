//! Fork and join for work that lasts only tens of microseconds.
//!
//! Waking a sleeping thread costs as much as a small training step. So the caller does a share of
//! the work itself, and the helpers look for more for a moment before they go back to sleep.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError, RwLock};
use std::time::{Duration, Instant};

pub use rayon::ThreadPool;
use rayon::{ThreadPoolBuildError, ThreadPoolBuilder, Yield};

const LINGER: Duration = Duration::from_micros(300);

/// As much as a main thread usually has.
const STACK_BYTES: usize = 8 << 20;

/// Multiply-adds below which a share is not worth handing to another thread.
const MIN_SHARE: usize = 200_000;

/// A number of threads, and the helpers that make it up beside a caller.
struct Crew {
    threads: usize,
    helpers: OnceLock<Option<ThreadPool>>,
}

thread_local!(static CREW: Cell<Option<&'static Crew>> = const { Cell::new(None) });

impl Crew {
    /// That of this thread's [`pool`], or else the process's own.
    fn current() -> &'static Self {
        static SHARED: LazyLock<Crew> = LazyLock::new(Crew::new);
        CREW.get().unwrap_or_else(|| &SHARED)
    }

    fn new() -> Self {
        Self { threads: rayon::current_num_threads(), helpers: OnceLock::new() }
    }

    fn helpers(&'static self) -> Option<&'static ThreadPool> {
        let start = || {
            let builder =
                ThreadPoolBuilder::new().num_threads(self.threads - 1).panic_handler(drop);
            builder.start_handler(move |_| CREW.set(Some(self))).build().ok()
        };
        self.helpers.get_or_init(|| (self.threads > 1).then(start).flatten()).as_ref()
    }
}

/// A pool of so many `threads`, or of rayon's default number for 0. Work in it uses no other threads,
/// so a forked process, which has lost its parent's, can make its own. Its helpers never end.
pub fn pool(threads: usize) -> Result<ThreadPool, ThreadPoolBuildError> {
    let pool = ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build()?;
    let crew: &Crew = Box::leak(pool.install(Crew::new).into());
    pool.broadcast(|_| CREW.set(Some(crew)));
    Ok(pool)
}

/// How many threads the kernels use: the size of rayon's pool when they first ran, or of their [`pool`].
pub fn threads() -> usize {
    Crew::current().threads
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
    if shares <= 1 {
        return items.into_iter().map(work).collect();
    }
    let items: Vec<T> = items.into_iter().collect();
    let helpers = shares.min(items.len()).saturating_sub(1);
    let Some(pool) = Crew::current().helpers().filter(|_| helpers > 0) else {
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
    with_help(pool, helpers, &|| drain(next()), || drain(first));
    let results = results.into_inner().expect("no work runs under the lock");
    results.into_iter().map(|result| result.expect("a helper thread panicked")).collect()
}

/// Calls `work` with the index and the contents of each row of `values`. One row has `cols` values
/// and takes `row_work` multiply-adds.
pub fn for_rows<T: Send>(
    values: &mut [T],
    cols: usize,
    row_work: usize,
    work: impl Fn(usize, &mut [T]) + Sync,
) {
    let rows = values.len() / cols;
    let shares = shares(rows * row_work);
    let block_rows = rows.div_ceil(shares).max(1);
    map(shares, values.chunks_mut(block_rows * cols).enumerate(), |(block, values)| {
        (block * block_rows..)
            .zip(values.chunks_exact_mut(cols))
            .for_each(|(index, row)| work(index, row));
    });
}

/// `len` values, and the results of `work` on the index and the contents of each `chunk` of them. A
/// chunk starts as zeros, written by the thread that then fills it, so it is in that one's cache.
#[allow(unsafe_code)]
pub fn build<R: Send>(
    shares: usize,
    [len, chunk]: [usize; 2],
    work: impl Fn(usize, &mut [f32]) -> R + Sync,
) -> (Vec<f32>, Vec<R>) {
    let mut values = Vec::with_capacity(len);
    let results = map(
        shares,
        values.spare_capacity_mut()[..len].chunks_mut(chunk).enumerate(),
        |(index, chunk)| {
            chunk.fill(MaybeUninit::new(0.0));
            // SAFETY: the line above has written every value.
            work(index, unsafe { chunk.assume_init_mut() })
        },
    );
    // SAFETY: `map` returns only once every chunk has been written.
    unsafe { values.set_len(len) };
    (values, results)
}

/// `rows` new rows, each written by `work` as in [`for_rows`].
pub fn build_rows(
    [rows, cols]: [usize; 2],
    row_work: usize,
    work: impl Fn(usize, &mut [f32]) + Sync,
) -> Vec<f32> {
    const CACHED_VALUES: usize = 1 << 13;
    let shares = shares(rows * row_work);
    let block_rows = CACHED_VALUES.div_ceil(cols).min(rows.div_ceil(shares)).max(1);
    let fill = |block: usize, values: &mut [f32]| {
        (block * block_rows..)
            .zip(values.chunks_exact_mut(cols))
            .for_each(|(index, row)| work(index, row))
    };
    build(shares, [rows * cols, block_rows * cols], fill).0
}

/// Lets a helper run `job` when one is free. With a single thread it is dropped, so the caller must
/// be able to do without.
pub fn offer(job: impl FnOnce() + Send + 'static) {
    if let Some(pool) = Crew::current().helpers() {
        pool.spawn(job);
    }
}

type Help<'a> = &'a (dyn Fn() + Sync);

/// Runs `own`, while each of `helpers` threads that turns up in time runs `help`.
///
/// A rayon scope would also wait for the helpers that have not started, which on a busy machine
/// costs a time slice at every call.
#[allow(unsafe_code)]
fn with_help(pool: &ThreadPool, helpers: usize, help: Help<'_>, own: impl FnOnce()) {
    /// Helpers work under the read lock. Dropping this waits for them, and withdraws the offer.
    struct Offer(Arc<RwLock<Option<Help<'static>>>>);
    impl Drop for Offer {
        fn drop(&mut self) {
            let start = Instant::now();
            while self.0.try_write().is_err() && start.elapsed() < LINGER {
                pause();
            }
            *self.0.write().unwrap_or_else(PoisonError::into_inner) = None;
        }
    }
    // SAFETY: `help` is used only under the lock of `offer`, which is emptied before this function
    // returns or unwinds.
    let help = unsafe { std::mem::transmute::<Help<'_>, Help<'static>>(help) };
    let offer = Offer(Arc::new(RwLock::new(Some(help))));
    for _ in 0..helpers {
        let offer = Arc::clone(&offer.0);
        pool.spawn(move || {
            if let Ok(Some(help)) = offer.read().as_deref() {
                help();
            }
            linger();
        });
    }
    own();
}

/// Keeps this helper looking for jobs until none has come for a while.
fn linger() {
    thread_local!(static LINGERING: Cell<bool> = const { Cell::new(false) });
    if LINGERING.replace(true) {
        return;
    }
    let mut last_job = Instant::now();
    while last_job.elapsed() < LINGER {
        match rayon::yield_now() {
            Some(Yield::Executed) => last_job = Instant::now(),
            _ => pause(),
        }
    }
    LINGERING.set(false);
}

/// Waits for under a microsecond. Yielding instead would hand a busy machine a whole time slice.
fn pause() {
    (0..16).for_each(|_| std::hint::spin_loop());
}
