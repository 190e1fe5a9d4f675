//! Progress on standard error.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::report::note;

const BAR_LENGTH: f64 = 1000.0;

/// A bar on a terminal, and elsewhere a line every ten seconds.
pub struct Progress {
    bar: Option<ProgressBar>,
    started: Instant,
    last_shown: Instant,
    /// Above 0 for a resumed run.
    first_share: Option<f64>,
}

impl Progress {
    pub fn start() -> Self {
        let style =
            ProgressStyle::with_template("{bar:30} {wide_msg}").expect("the template is valid");
        let bar = (std::io::stderr().is_terminal() && crate::ranks::is_lead())
            .then(|| ProgressBar::new(BAR_LENGTH as u64).with_style(style));
        Self { bar, started: Instant::now(), last_shown: Instant::now(), first_share: None }
    }

    /// Shows that `share` of the work is done.
    pub fn update(&mut self, share: f64, details: impl FnOnce() -> String) {
        let first_share = *self.first_share.get_or_insert(share);
        let interval =
            if self.bar.is_some() { Duration::from_millis(100) } else { Duration::from_secs(10) };
        if self.last_shown.elapsed() >= interval && share > first_share {
            self.last_shown = Instant::now();
            let left = (self.started.elapsed().as_secs_f64() * (1.0 - share)
                / (share - first_share))
                .ceil() as u64;
            let text = format!(
                "{:3.0}%  {}:{:02} left  {}",
                100.0 * share,
                left / 60,
                left % 60,
                details()
            );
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
