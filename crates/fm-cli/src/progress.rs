//! Progress on standard error.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::report::note;

const BAR_LENGTH: f64 = 1000.0;

/// Tells how long a task will take from how long it has taken.
pub struct Estimate {
    started: Instant,
    /// Above 0 for a resumed run.
    first_share: Option<f64>,
}

impl Estimate {
    /// For a task that starts now.
    pub fn start() -> Self {
        Self { started: Instant::now(), first_share: None }
    }

    /// The seconds left once `share` is done; `None` until the task has moved.
    pub fn seconds_left(&mut self, share: f64) -> Option<f64> {
        let moved = share - *self.first_share.get_or_insert(share);
        (moved > 0.0).then(|| self.started.elapsed().as_secs_f64() * (1.0 - share) / moved)
    }

    /// The `share` and the `seconds` left, in words.
    pub fn words(share: f64, seconds: f64) -> String {
        let left = seconds.ceil() as u64;
        format!("{:3.0}%  {}:{:02} left", 100.0 * share, left / 60, left % 60)
    }
}

/// A bar on a terminal, and elsewhere a line every ten seconds.
pub struct Progress {
    bar: Option<ProgressBar>,
    estimate: Estimate,
    last_shown: Instant,
}

impl Progress {
    pub fn start() -> Self {
        let style =
            ProgressStyle::with_template("{bar:30} {wide_msg}").expect("the template is valid");
        let bar = (std::io::stderr().is_terminal() && crate::ranks::is_lead())
            .then(|| ProgressBar::new(BAR_LENGTH as u64).with_style(style));
        Self { bar, estimate: Estimate::start(), last_shown: Instant::now() }
    }

    /// Shows that `share` of the work is done.
    pub fn update(&mut self, share: f64, details: impl FnOnce() -> String) {
        let interval =
            if self.bar.is_some() { Duration::from_millis(100) } else { Duration::from_secs(10) };
        if let Some(left) = self.estimate.seconds_left(share)
            && self.last_shown.elapsed() >= interval
        {
            self.last_shown = Instant::now();
            let text = format!("{}  {}", Estimate::words(share, left), details());
            match &self.bar {
                Some(bar) => {
                    bar.set_position((share * BAR_LENGTH) as u64);
                    bar.set_message(text);
                }
                None => note!("{text}"),
            }
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}
