//! Ctrl-C, and SIGTERM and SIGHUP, which mean the same.

use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use fm_train::Partial;

/// Signals this close together are one request: `timeout` and a closing terminal each send two.
const ECHO: Duration = Duration::from_secs(1);

static IS_DEFERRED: AtomicBool = AtomicBool::new(false);
static IS_ASKED: AtomicBool = AtomicBool::new(false);

/// From here on, a signal ends the process and removes the files that it has not finished.
pub fn listen() {
    let mut first: Option<Instant> = None;
    let on_signal = move || match first {
        Some(first) if first.elapsed() < ECHO => {}
        None if IS_DEFERRED.load(Ordering::Relaxed) => {
            first = Some(Instant::now());
            IS_ASKED.store(true, Ordering::Relaxed);
        }
        _ => {
            // A terminal has the progress bar on its last line.
            let start = if std::io::stderr().is_terminal() { "\n" } else { "" };
            writeln!(std::io::stderr(), "{start}error: interrupted").ok();
            Partial::remove_all_and_exit(1)
        }
    };
    let was_ignored = ignore_hangup();
    ctrlc::set_handler(on_signal).ok();
    // `nohup` has asked for that, and `ctrlc` has just undone it.
    if was_ignored {
        ignore_hangup();
    }
}

/// Ignores SIGHUP, and says whether it was ignored before.
#[cfg(unix)]
fn ignore_hangup() -> bool {
    use nix::sys::signal::{SigHandler, Signal, signal};
    // SAFETY: no function is installed, and the earlier one is not called.
    #[allow(unsafe_code)]
    let earlier = unsafe { signal(Signal::SIGHUP, SigHandler::SigIgn) };
    matches!(earlier, Ok(SigHandler::SigIgn))
}

#[cfg(not(unix))]
fn ignore_hangup() -> bool {
    false
}

/// While this lives, the first signal only asks to stop, so that the work can be saved.
pub struct Deferred(());

impl Deferred {
    pub fn start() -> Self {
        IS_DEFERRED.store(true, Ordering::Relaxed);
        Self(())
    }

    pub fn is_asked(&self) -> bool {
        IS_ASKED.load(Ordering::Relaxed)
    }
}

impl Drop for Deferred {
    fn drop(&mut self) {
        IS_DEFERRED.store(false, Ordering::Relaxed);
    }
}
