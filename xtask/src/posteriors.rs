//! The part of `cargo xtask bench-peers` that is about posteriors from simulations.

use std::path::{Path, PathBuf};

use crate::Result;
use crate::fm::Fm;
use crate::process::number;
use crate::python::Python;
use crate::table::{Table, figure};

const SCRIPT: &str = "posteriors.py";
const DRAWS: usize = 10_000;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// For `posteriors`, a folder with one for each task of sbibm, which has N.csv and N-reference.csv.gz
    #[arg(long, value_name = "FOLDER")]
    tasks: Option<PathBuf>,
    /// The simulations for each of them
    #[arg(long, default_value_t = 10_000, value_name = "N")]
    simulations: usize,
}

pub fn run(fm: &Fm, python: &Python, args: &Args) -> Result<()> {
    let tasks = args.tasks.as_ref().ok_or("`posteriors` needs --tasks")?;
    let header = ["Task            ", "Method             ", "Training, s", "C2ST"];
    let table = Table::new(&format!("Posteriors from {} simulations", args.simulations), &header);
    let simulations = fm.file("simulations.csv");
    for folder in entries(tasks)? {
        let task = folder.file_name().unwrap_or_default().to_string_lossy();
        let row = |method: &str, seconds: f64, c2st: f64| {
            table.row(&[task.to_string(), method.into(), figure(seconds), figure(c2st)]);
        };
        python.json(SCRIPT, &format!("simulate {task} {}", args.simulations), &[&simulations])?;
        for method in ["npe", "fmpe"] {
            let peer = python.json(SCRIPT, method, &[&simulations, &folder])?;
            row(&format!("sbi {method}"), number(&peer, "seconds")?, number(&peer, "c2st")?);
        }
        for options in ["--recipe quick", "", "--minutes 2"] {
            let seconds = own(fm, &folder, options)?;
            let judged = python.json(SCRIPT, "judge", &[&fm.file(""), &folder])?;
            row(&format!("fm {options}"), seconds, number(&judged, "c2st")?);
        }
    }
    Ok(())
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut entries = entries.collect::<Result<Vec<_>>>()?;
    entries.sort();
    Ok(entries)
}

/// Trains with these `options`, leaves samples for each observation of `folder` under its name, and gives
/// the time of training.
fn own(fm: &Fm, folder: &Path, options: &str) -> Result<f64> {
    let mut seconds = None;
    for file in entries(folder)?
        .iter()
        .filter(|file| file.extension().is_some_and(|ending| ending == "csv"))
    {
        let text = std::fs::read_to_string(file)?;
        let (names, values) = text.trim().split_once('\n').ok_or("an observation has two lines")?;
        if seconds.is_none() {
            seconds = Some(fm.seconds(&format!(
                "train simulations.csv --condition {names} {options} --out run"
            ))?);
        }
        let cells = names.trim().split(',').zip(values.split(','));
        let given =
            cells.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(",");
        let name = file.file_name().unwrap_or_default().display();
        fm.json(&format!("sample run -n {DRAWS} --given {given} --out {name}"))?;
    }
    Ok(seconds.ok_or("a task has no observation")?)
}
