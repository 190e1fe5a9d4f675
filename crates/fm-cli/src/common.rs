//! The options that all commands share.

use std::io;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Instant;

use clap::error::ErrorKind;
use fm_model::{Backend, Destination, Engine, Generator, Result, Run, Workload};

use crate::asked::Asked;
use crate::ranks;
use crate::report::note;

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
    #[arg(skip)]
    pub asked: Asked,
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
        self.backend.open_for(work.shared_by(ranks::get().team.ranks()), ranks::get().local_rank)
    }

    /// Loads `run` on the backend that suits `work`.
    pub fn load(&self, run: &Run, work: Workload<'_>) -> Result<(Engine, Generator)> {
        let engine = self.open(work)?;
        let generator = run.generator(&engine.device)?;
        if !generator.summary().is_finished {
            note!(
                "the run is unfinished, at step {}; `fm train --resume` goes on",
                generator.summary().steps
            );
        }
        Ok((engine, generator))
    }

    /// The file `out`, or standard output unless `--json` needs that. It may be none of the command's
    /// `inputs`, nor the data that `run` was trained on.
    pub fn destination(
        &self,
        out: Option<&Path>,
        run: &Run,
        inputs: &[Option<&Path>],
    ) -> Result<Destination> {
        let out = out.filter(|&path| path != fm_data::Dataset::STDIN);
        if out.is_none() && self.json {
            clap::Error::raw(
                ErrorKind::MissingRequiredArgument,
                "--json takes standard output, so the rows need --out\n",
            )
            .exit();
        }
        let Some(path) = out else { return Ok(Destination::STDOUT) };
        run.spec().refuse_to_overwrite(path, inputs)?;
        Destination::file(path, self.force)
    }
}
