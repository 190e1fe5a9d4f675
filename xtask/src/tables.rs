//! `cargo xtask bench-tables`: quality and speed on real tables, with the defaults.

use std::path::{Path, PathBuf};
use std::time::Instant;

use crate::Result;
use crate::fm::Fm;
use crate::process::{number, peak_megabytes};
use crate::python::Python;
use crate::table::{Table, figure};

#[derive(clap::Args)]
pub struct Args {
    /// A folder of comma-separated .csv files; without one, two large generated tables are timed
    folder: Option<PathBuf>,
    /// Each seed has its own 80/20 split
    #[arg(long, default_value_t = 3, value_name = "N")]
    seeds: usize,
    /// An interpreter that already has pandas and scikit-learn
    #[arg(long, value_name = "FILE")]
    python: Option<PathBuf>,
}

pub fn run(fm: &Fm, args: &Args) -> Result<()> {
    let python = Python::new(args.python.as_deref())?;
    let Some(folder) = &args.folder else { return large(fm, &python) };
    let mut files: Vec<PathBuf> =
        std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "csv"));
    files.sort();
    let header = [
        "Table          ",
        "Rows",
        "Training, s",
        "Rows/s",
        "Detection AUC",
        "Too close",
        "Test rows",
        "Fill error",
        "IterativeImputer",
    ];
    let table = Table::new(
        &format!("The defaults on an 80/20 split, as the mean of {} seeds", args.seeds),
        &header,
    );
    for file in files {
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        match (0..args.seeds)
            .map(|seed| measure(fm, &python, &file, seed))
            .collect::<Result<Vec<_>>>()
        {
            Ok(seeds) => {
                let mean = |index: usize| {
                    figure(
                        seeds.iter().map(|figures| figures[index]).sum::<f64>()
                            / seeds.len() as f64,
                    )
                };
                table.row(
                    &[name.into()]
                        .into_iter()
                        .chain((0..header.len() - 1).map(mean))
                        .collect::<Vec<_>>(),
                );
            }
            Err(error) => eprintln!("{name}: {error}"),
        }
    }
    Ok(())
}

/// The figures of one row of the table. Both times are of the whole process.
fn measure(fm: &Fm, python: &Python, file: &Path, seed: usize) -> Result<[f64; 8]> {
    const SAMPLES: usize = 100_000;
    std::fs::copy(file, fm.file("table.csv"))?;
    fm.json("train table.csv --steps 1 --out run")?;
    let header = if fm.json("info run")?["schema"]["names"].is_null() { "bare" } else { "header" };
    let split =
        python.json("tables.py", &format!("split {seed} {header}"), &[file, &fm.file("")])?;
    std::fs::remove_file(fm.file("table.csv"))?;

    let training = fm.seconds(&format!("train train.csv --seed {seed} --out run"))?;
    let sampling = fm.seconds(&format!("sample run -n {SAMPLES} --seed {seed} --out many.csv"))?;
    fm.json(&format!("sample run -n 4000 --seed {seed} --out fake.csv"))?;
    let files = ["train.csv", "test.csv", "fake.csv"].map(|name| fm.file(name));
    let judged = python.json("judge_table.py", "", &files.each_ref().map(PathBuf::as_path))?;
    fm.json(&format!("fill run hidden.csv --average --seed {seed} --out filled.csv"))?;
    let filled = python.json("tables.py", "fill", &[&fm.file("")])?;
    let [ours, peer] = ["fm", "peer"].map(|key| filled[key].as_f64().unwrap_or(f64::NAN));
    let [auc, close, close_test] =
        ["detect_auc", "too_close", "too_close_test"].map(|key| number(&judged, key));
    Ok([
        number(&split, "rows")?,
        training,
        SAMPLES as f64 / sampling,
        auc?,
        close?,
        close_test?,
        ours,
        peer,
    ])
}

fn large(fm: &Fm, python: &Python) -> Result<()> {
    python.json("tables.py", "large", &[&fm.file("")])?;
    let table = Table::new(
        "Large tables",
        &["Table          ", "File, MB", "One step, s", "Training, s", "Peak memory, MB"],
    );
    for name in ["million.csv", "categories.csv"] {
        let one_step = fm.seconds(&format!("train {name} --steps 1 --out run"))?;
        let started = Instant::now();
        let peak = peak_megabytes(&mut fm.command(&format!("train {name} --out run"))?)?;
        let training = started.elapsed().as_secs_f64();
        let size = fm.file(name).metadata()?.len() as f64 / 1e6;
        table.row(&[
            name.into(),
            figure(size),
            figure(one_step),
            figure(training),
            peak.map_or("needs Linux".into(), figure),
        ]);
    }
    Ok(())
}
