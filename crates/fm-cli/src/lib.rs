//! The `fm` command: arguments, progress and printing around `fm-model`.

mod allocator;
mod asked;
#[cfg(all(feature = "mpi", target_os = "linux"))]
mod binding;
mod common;
mod compare;
mod eval;
mod fill;
mod info;
mod method_args;
mod progress;
mod ranks;
mod read_args;
mod recipe_args;
mod reflow;
mod report;
mod sample;
mod score;
mod signals;
mod spelling;
mod summary;
mod train;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::sync::LazyLock;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use fm_model::{Error, Result};

use asked::Asked;
use common::{Common, STARTED};
pub use progress::Estimate;
pub use report::aligned;
use report::{Report, note};
pub use train::LISTED_RULES;

const EXAMPLES: &str = "\
fm train checkerboard --out runs/board       # or a table or an array of your own
fm sample runs/board -n 10000 --out new.csv";

/// Flow matching: learn a generative model of a table, an array, images or text, and sample from it.
#[derive(Parser)]
#[command(name = "fm", version, before_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    /// Fit a model to data; ends with figures, samples and a picture
    Train(Box<train::Args>),
    /// Generate new rows from a run
    Sample(sample::Args),
    /// Score each row of a file by how well it fits the model; the lowest are outliers
    Score(score::Args),
    /// Draw the missing cells of a file, and leave the others as they are
    Fill(fill::Args),
    /// Judge a run against held-out data, and write RUN/report.html
    Eval(eval::Args),
    /// Compare solvers, or training choices, at equal numbers of network evaluations
    #[command(subcommand)]
    Compare(Box<compare::Study>),
    /// Straighten a trained flow, so that it needs one step or a few
    Reflow(Box<reflow::Args>),
    /// Show what a run holds and how it was made; without one, the GPUs
    Info(info::Args),
    /// Print the script that completes fm's options in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Does what the `arguments` ask, and gives the exit code. It takes over the process's signals and
/// threads, and may end the process, so call it once and before any other thread starts.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    LazyLock::force(&STARTED);
    if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // Without it, as in a container, Mesa prints errors while wgpu looks for a GPU.
        // SAFETY: there is no other thread yet.
        #[allow(unsafe_code)]
        unsafe {
            std::env::set_var("XDG_RUNTIME_DIR", "/nonexistent")
        };
    }
    signals::listen();
    let mut parser = Cli::command();
    let matches = parser.try_get_matches_from_mut(arguments).unwrap_or_else(|error| error.exit());
    let Cli { command, mut common } =
        Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    common.asked = Asked::of(&parser, &matches);
    let Some(command) = command else {
        Cli::command().print_help().ok();
        return 0;
    };
    match ranks::together(|| print(run(command, &common)?, &common).map_err(Error::of_stdout)) {
        Ok(()) => 0,
        // Whoever read the output, such as `head`, has seen enough.
        Err(Error::Io(error)) if error.kind() == ErrorKind::BrokenPipe => 0,
        Err(error) => {
            note!("error: {error}");
            1
        }
    }
}

fn run(command: Command, common: &Common) -> Result<Report> {
    common.start_threads()?;
    match command {
        Command::Train(args) => train::run(&args, common),
        Command::Sample(args) => sample::run(&args, common),
        Command::Reflow(args) => reflow::run(&args, common),
        // The lead does the other commands alone.
        _ if !ranks::is_lead() => Ok(Report::default()),
        Command::Score(args) => score::run(&args, common),
        Command::Fill(args) => fill::run(&args, common),
        Command::Eval(args) => eval::run(&args, common),
        Command::Compare(study) => compare::run(&study, common),
        Command::Info(args) => info::run(&args, common),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "fm", &mut script);
            let text = String::from_utf8_lossy(&script).into_owned();
            Ok(Report { json: serde_json::json!({ "script": text }), text })
        }
    }
}

fn print(mut report: Report, common: &Common) -> Result<()> {
    if !ranks::is_lead() {
        return Ok(());
    }
    let mut stdout = std::io::stdout().lock();
    if common.json {
        report.json["seconds"] = STARTED.elapsed().as_secs_f64().into();
        writeln!(stdout, "{}", report.json)?;
    } else {
        write!(stdout, "{}", report.text)?;
    }
    Ok(stdout.flush()?)
}
