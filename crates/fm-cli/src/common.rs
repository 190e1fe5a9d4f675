//! What all commands share.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Instant;

use clap::error::ErrorKind;
use fm_model::{Backend, Destination, Engine, Generator, Result, Run, Traffic, Workload};
use serde_json::Value;

use crate::ranks;

/// Prints a line to standard error, on the lead rank. Unlike `eprintln!`, it survives a closed pipe.
macro_rules! note {
    ($($text:tt)*) => {{
        use std::io::Write;
        if $crate::ranks::is_lead() {
            writeln!(std::io::stderr(), $($text)*).ok();
        }
    }};
}
pub(crate) use note;

/// When the process began.
pub static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);

#[derive(clap::Args)]
#[command(next_help_heading = "Options of all commands")]
pub struct Common {
    /// auto, ndarray, flex or wgpu; auto takes a real GPU for a long job, if a trial finds it faster
    #[arg(long, global = true, default_value_t, value_name = "NAME")]
    pub backend: Backend,
    /// The seed of all randomness [default: 0]
    #[arg(long, global = true, value_name = "N")]
    pub seed: Option<u64>,
    /// CPU threads [default: all]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Replace an existing run or output file
    #[arg(long, global = true)]
    pub force: bool,
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
}

impl Common {
    pub fn start_threads(&self) -> io::Result<()> {
        // Rayon takes 0 for all.
        let threads = self.threads.map(usize::from).or(ranks::get().cores).unwrap_or(0);
        let failure = |error| {
            io::Error::other(format!("no threads could be started ({error}); lower --threads"))
        };
        rayon::ThreadPoolBuilder::new().num_threads(threads).build_global().map_err(failure)
    }

    /// Opens the backend for this rank's part of `work`.
    pub fn open(&self, work: Workload<'_>) -> Result<Engine> {
        self.backend.open_for(work.shared_by(ranks::get().team.ranks()), ranks::get().seat)
    }

    /// Loads `run` on the backend that suits `calls` network calls on `rows` rows.
    pub fn load(&self, run: &Run, rows: usize, calls: usize) -> Result<(Engine, Generator)> {
        let engine = self.open(run.spec().workload(rows, calls as f64))?;
        let generator = run.generator(&engine.device)?;
        if !generator.summary().is_finished {
            note!(
                "the run is unfinished, at step {}; `fm train --resume` goes on",
                generator.summary().steps
            );
        }
        Ok((engine, generator))
    }

    /// The file `out`, or standard output unless `--json` needs that.
    pub fn destination(&self, out: Option<&Path>) -> Result<Destination> {
        if out.is_none() && self.json {
            clap::Error::raw(
                ErrorKind::MissingRequiredArgument,
                "--json takes standard output, so the rows need --out\n",
            )
            .exit();
        }
        out.map_or(Ok(Destination::STDOUT), |path| Destination::file(path, self.force))
    }
}

/// The backend, in words.
pub fn describe(engine: &Engine) -> String {
    let each = match (&engine.adapter, rayon::current_num_threads()) {
        (Some(gpu), _) if gpu.is_software() => format!("wgpu ({}, a software adapter)", gpu.name),
        (Some(gpu), _) => format!("wgpu ({})", gpu.name),
        (None, 1) => format!("{} (1 thread)", engine.backend),
        (None, threads) => format!("{} ({threads} threads)", engine.backend),
    };
    match ranks::get().team.ranks() {
        1 => each,
        ranks => format!("{each} on each of {ranks} ranks"),
    }
}

/// What a command prints on standard output, in either form.
#[derive(Default)]
pub struct Report {
    pub json: Value,
    pub text: String,
}

impl Report {
    /// `json`, which must be an object, with the backend added.
    pub fn new(engine: &Engine, mut json: Value) -> Self {
        json["backend"] = engine.backend.to_string().into();
        if let Some(adapter) = &engine.adapter {
            let Traffic { launches, read_backs } = Traffic::so_far();
            json["adapter"] = adapter.name.as_str().into();
            json["software_adapter"] = adapter.is_software().into();
            (json["launches"], json["read_backs"]) = (launches.into(), read_backs.into());
        }
        json["ranks"] = ranks::get().team.ranks().into();
        Self { json, text: String::new() }
    }

    /// Adds a table, whose first row is its header, and notes on it to the text.
    pub fn table(&mut self, rows: &[Vec<String>], notes: &[String]) {
        self.text += &format!("{}\n", aligned(rows));
        notes.iter().for_each(|note| self.text += &format!("{note}\n"));
    }

    /// Adds a line with the files that were written.
    pub fn files(&mut self, files: &[PathBuf]) {
        self.line(
            "files",
            files.iter().map(|file| file.display().to_string()).collect::<Vec<_>>().join("  "),
        );
    }

    /// Adds a labelled line to the text.
    pub fn line(&mut self, label: &str, value: impl std::fmt::Display) {
        self.text += &format!("{label:<14}{value}\n");
    }
}

/// Lines with the cells of `rows` in columns. A user's text cannot steer the terminal.
pub fn aligned(rows: &[Vec<String>]) -> String {
    let shown = |cell: &String| {
        cell.chars()
            .map(|letter| if letter.is_control() { ' ' } else { letter })
            .collect::<String>()
    };
    let widths: Vec<usize> = (0..rows[0].len())
        .map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0))
        .collect();
    let line = |row: &Vec<String>| {
        let cells: String = row
            .iter()
            .zip(&widths)
            .map(|(cell, &width)| format!("{:<width$}  ", shown(cell)))
            .collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}
