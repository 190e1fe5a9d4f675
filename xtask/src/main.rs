//! `cargo xtask`: benchmarks that build and launch `fm`, and print tables. Nothing here links Burn.

mod backends;
mod fm;
mod images;
mod peers;
mod process;
mod python;
mod ranks;
mod spaces;
mod table;
mod tables;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Benchmarks of fm")]
struct Cli {
    #[command(subcommand)]
    task: Task,
    /// Build fm with --release. CPU speed hardly changes, but a real GPU needs it
    #[arg(long, global = true)]
    release: bool,
    /// Measure this binary, and build none
    #[arg(long, global = true, value_name = "FILE", conflicts_with = "release")]
    fm: Option<PathBuf>,
}

#[derive(Subcommand)]
#[allow(clippy::enum_variant_names)]
enum Task {
    /// Training and sampling speed on each backend, and how far their results agree
    BenchBackends(backends::Args),
    /// fm beside PyTorch on this machine
    BenchPeers(peers::Args),
    /// Two MPI ranks beside one, and an estimate for more
    BenchRanks,
    /// Quality and speed on every table in a folder
    BenchTables(tables::Args),
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let features = if matches!(cli.task, Task::BenchRanks) { "mpi" } else { "" };
    let outcome = fm::Fm::new(cli.fm, cli.release, features).and_then(|fm| match cli.task {
        Task::BenchBackends(args) => backends::run(&fm, &args),
        Task::BenchRanks => ranks::run(&fm),
        Task::BenchTables(args) => tables::run(&fm, &args),
        Task::BenchPeers(args) => peers::run(&fm, &args),
    });
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
