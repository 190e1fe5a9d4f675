//! `cargo xtask`: benchmarks and checks that build and launch `fm`. Nothing here links Burn.

mod backends;
mod contest;
mod fm;
mod images;
mod install;
mod package;
mod peers;
mod posteriors;
mod process;
mod published;
mod python;
mod ranks;
mod sizes;
mod spaces;
mod table;
mod tables;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Benchmarks and checks of fm")]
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
enum Task {
    /// Training and sampling speed on each backend, and how far their results agree
    BenchBackends(backends::Args),
    /// fm beside PyTorch on this machine
    BenchPeers(peers::Args),
    /// Two MPI ranks beside one, and an estimate for more
    BenchRanks,
    /// Quality and speed on every table in a folder
    BenchTables(tables::Args),
    /// Tables on the protocol of the published models
    BenchPublished(published::Args),
    /// Every command on tables from 50 to a million rows, and from 1 to 1,000 columns
    BenchSizes,
    /// Builds the Python package without pip, and prints the folder to put on PYTHONPATH
    PythonPackage,
    /// Packages every crate, and installs and uses the last commit as others would
    CheckInstall {
        /// Check only the Python wheel
        #[arg(long)]
        wheel: bool,
    },
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let fm = |features| fm::Fm::new(cli.fm.clone(), cli.release, features);
    let outcome = match &cli.task {
        Task::BenchBackends(args) => fm("").and_then(|fm| backends::run(&fm, args)),
        Task::BenchPeers(args) => fm("").and_then(|fm| peers::run(&fm, args, cli.release)),
        Task::BenchRanks => fm("mpi").and_then(|fm| ranks::run(&fm)),
        Task::BenchTables(args) => fm("").and_then(|fm| tables::run(&fm, args)),
        Task::BenchPublished(args) => fm("").and_then(|fm| published::run(&fm, args)),
        Task::BenchSizes => fm("").and_then(|fm| sizes::run(&fm)),
        Task::PythonPackage => {
            package::stage(cli.release).map(|folder| println!("{}", folder.display()))
        }
        Task::CheckInstall { wheel } => install::run(*wheel),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
