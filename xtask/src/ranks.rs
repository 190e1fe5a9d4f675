//! `cargo xtask bench-ranks`.

use std::process::Command;

use crate::Result;
use crate::fm::Fm;
use crate::process::{self, number};
use crate::table::{Table, figure, with_ratio};

const BATCH: usize = 4096;
const STEPS: usize = 100;
/// The network that the estimate assumes: 10 Gbit/s, and 25 microseconds a message.
const BYTES_PER_MS: f64 = 1.25e6;
const LATENCY_MS: f64 = 0.025;
const ESTIMATED_RANKS: [f64; 3] = [4.0, 8.0, 16.0];

pub fn run(fm: &Fm) -> Result<()> {
    let header = [
        "Recipe",
        "One rank, ms",
        "Two ranks, ms",
        "Unshared, ms",
        "Exchange, kB",
        "4, estimate",
        "8, estimate",
        "16, estimate",
    ];
    let table = Table::new(&format!("A step of {BATCH} x 256, with one thread to a rank"), &header);
    for (recipe, exchanges) in [("plain", 1.0), ("default", 2.0)] {
        let train = format!(
            "train --recipe {recipe} --batch-size {BATCH} --hidden 256,256,256 --steps {STEPS} --threads 1 --backend flex --out timed --json"
        );
        let rounds = (0..5).map(|_| Ok([step_ms(fm, &train, 1)?, step_ms(fm, &train, 2)?]));
        let mut rounds = rounds.collect::<Result<Vec<_>>>()?;
        rounds.sort_by(|a, b| (a[0] / a[1]).total_cmp(&(b[0] / b[1])));
        let [one, two] = rounds[2];
        let unshared = (2.0 * two - one).max(0.0);
        let bytes =
            4.0 * (exchanges * number(&fm.json("info timed")?, "parameters")? + 2.0 * BATCH as f64);
        let estimate = |ranks: f64| {
            // An all-reduce passes the data twice, and two small gathers follow it. Muon has a second.
            let exchange = 2.0 * (1.0 - ranks.recip()) * bytes / BYTES_PER_MS
                + (2.0 + 2.0 * exchanges) * ranks.log2() * LATENCY_MS;
            format!("{:.1}x", one / (unshared + (one - unshared) / ranks + exchange))
        };
        let measured = [
            recipe.into(),
            figure(one),
            with_ratio(two, one),
            figure(unshared),
            figure(bytes / 1e3),
        ];
        table.row(&[measured.as_slice(), &ESTIMATED_RANKS.map(estimate)].concat());
    }
    Ok(())
}

fn step_ms(fm: &Fm, train: &str, ranks: usize) -> Result<f64> {
    let alone = fm.command(train)?;
    let mut mpirun = Command::new("mpirun");
    mpirun.args(["--allow-run-as-root", "--mca", "btl", "self,vader", "-n", &ranks.to_string()]);
    mpirun.arg(alone.get_program()).args(alone.get_args()).current_dir(fm.file(""));
    Ok(1e3 * number(&process::json(&mut mpirun)?, "train_seconds")? / STEPS as f64)
}
