//! The `fm` binary, and how its speed is measured.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{fmt, str::FromStr};

use serde_json::Value;

use crate::Result;
use crate::process::{self, number};

/// A timed run lasts about this long, and each figure is the median of three.
const TIMED_SECONDS: f64 = 1.0;

/// The batch size and the width of the three hidden layers.
#[derive(Clone, Copy)]
pub struct Shape {
    pub batch: usize,
    pub width: usize,
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} x {}", self.batch, self.width)
    }
}

impl FromStr for Shape {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let shape = text.split_once('x').and_then(|(batch, width)| {
            Some(Self { batch: batch.parse().ok()?, width: width.parse().ok()? })
        });
        shape.ok_or_else(|| format!("'{text}' is not BATCHxWIDTH, such as 512x128"))
    }
}

pub struct Fm {
    binary: PathBuf,
    scratch: PathBuf,
}

impl Fm {
    /// Uses `binary`, or builds the workspace's with these `features`.
    pub fn new(binary: Option<PathBuf>, release: bool, features: &str) -> Result<Self> {
        let binary = binary.map_or_else(
            || {
                build(&[
                    "--package",
                    "fm-cli",
                    "--features",
                    features,
                    "--profile",
                    if release { "release" } else { "dev" },
                ])
            },
            Ok,
        )?;
        let scratch = std::env::temp_dir().join(format!("fm-bench-{}", std::process::id()));
        std::fs::create_dir(&scratch)?;
        Ok(Self { binary, scratch })
    }

    /// A path in a folder that is removed at the end.
    pub fn file(&self, name: &str) -> PathBuf {
        self.scratch.join(name)
    }

    /// `fm` with these space-separated arguments, in the scratch folder.
    pub fn command(&self, arguments: &str) -> Result<Command> {
        let mut command = Command::new(std::path::absolute(&self.binary)?);
        command.args(arguments.split_whitespace()).arg("--force").current_dir(&self.scratch);
        Ok(command)
    }

    pub fn json(&self, arguments: &str) -> Result<Value> {
        process::json(self.command(arguments)?.arg("--json"))
    }

    /// The time of the whole process.
    pub fn seconds(&self, arguments: &str) -> Result<f64> {
        let started = Instant::now();
        self.json(arguments)?;
        Ok(started.elapsed().as_secs_f64())
    }

    /// The arguments that train the textbook recipe into the folder `run`.
    pub fn plain(backend: &str, Shape { batch, width }: Shape, steps: usize, run: &str) -> String {
        format!(
            "train checkerboard --recipe plain --backend {backend} --batch-size {batch} --hidden {width},{width},{width} --steps {steps} --out {run}"
        )
    }

    /// Milliseconds per training step. Leaves a run of this shape in the folder `timed`.
    pub fn step_ms(&self, backend: &str, shape: Shape) -> Result<f64> {
        self.training_ms(|steps| Self::plain(backend, shape, steps, "timed"))
    }

    /// Milliseconds per step of the training command that `arguments` gives for a number of steps.
    pub fn training_ms(&self, arguments: impl Fn(usize) -> String) -> Result<f64> {
        Ok(1e3
            * marginal_seconds(4, |steps| number(&self.json(&arguments(steps))?, "train_seconds"))?)
    }

    /// Microseconds per row and network evaluation for the run `timed`, noise and writing included.
    pub fn eval_us(&self, backend: &str, first_rows: usize) -> Result<f64> {
        self.solver_us(backend, "euler", first_rows)
    }

    /// The same with a solver of one evaluation a step.
    pub fn solver_us(&self, backend: &str, solver: &str, first_rows: usize) -> Result<f64> {
        const NFE: usize = 32;
        let sample = |rows| {
            format!(
                "sample timed --backend {backend} -n {rows} --solver {solver} --nfe {NFE} --out timed.npy"
            )
        };
        Ok(1e6 / NFE as f64
            * marginal_seconds(first_rows, |rows| {
                number(&self.json(&sample(rows))?, "sample_seconds")
            })?)
    }
}

impl Drop for Fm {
    fn drop(&mut self) {
        std::fs::remove_dir_all(&self.scratch).ok();
    }
}

/// The time that one more unit of work takes. It is the difference between a long and a short
/// run, so a GPU's start-up is not in it.
fn marginal_seconds(short: usize, run: impl Fn(usize) -> Result<f64>) -> Result<f64> {
    let base = run(short)?.min(run(short)?);
    let mut long = 2 * short;
    let mut extra = run(long)? - base;
    while extra < 0.7 * TIMED_SECONDS.max(base) {
        let growth = (TIMED_SECONDS.max(base) / extra.max(1e-9)).clamp(1.5, 30.0);
        long = short + ((long - short) as f64 * growth) as usize + 1;
        extra = run(long)? - base;
    }
    let mut extras = [extra, run(long)? - base, run(long)? - base];
    extras.sort_by(f64::total_cmp);
    Ok(extras[1] / (long - short) as f64)
}

/// The workspace's folder: cargo names it at run time, and a copied binary uses the current one.
pub fn root() -> PathBuf {
    std::env::var_os("CARGO_MANIFEST_DIR")
        .map_or_else(|| ".".into(), |folder| Path::new(&folder).join(".."))
}

pub fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// The executable that cargo builds for these arguments.
pub fn build(target: &[&str]) -> Result<PathBuf> {
    let executable = |message: &Value| Some(message["executable"].as_str()?.into());
    build_messages(target)?
        .iter()
        .find_map(executable)
        .ok_or_else(|| "cargo built no executable".into())
}

/// What cargo says about each thing that it builds for these arguments.
pub fn build_messages(target: &[&str]) -> Result<Vec<Value>> {
    let mut cargo = cargo();
    cargo.args(["build", "--message-format", "json-render-diagnostics"]);
    cargo.args(target).current_dir(root()).stderr(std::process::Stdio::inherit());
    let messages = process::output(&mut cargo).map_err(|_| "fm could not be built")?;
    Ok(messages.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
}
