//! What must hold for any data and any choice of settings.

mod api;
mod combinations;
mod drawing;
mod fuzz;
mod idle;
mod inputs;
mod properties;

use fm_core::{Key, Rng};
use rand::RngExt;

/// Runs `check` on `count` seeded streams, and names the one that fails.
fn for_seeds(count: u64, check: impl Fn(&mut Rng)) {
    for seed in 0..count {
        let run = std::panic::AssertUnwindSafe(|| check(&mut Key::new(seed).rng()));
        assert!(std::panic::catch_unwind(run).is_ok(), "seed {seed} fails");
    }
}

fn pick<T: Clone>(all: &[T], rng: &mut Rng) -> T {
    all[rng.random_range(0..all.len())].clone()
}
