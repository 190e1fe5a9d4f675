//! `cargo xtask bench-published`: tables on the protocol of the TabDiff and TabPC papers.

use std::path::PathBuf;

use crate::Result;
use crate::fm::Fm;
use crate::process::number;
use crate::python::Python;
use crate::table::{Table, figure};

#[derive(clap::Args)]
pub struct Args {
    /// A folder with NAME-train.csv and NAME-test.csv for each table
    folder: PathBuf,
    /// Train for so long [default: as long as `fm train` chooses]
    #[arg(long, value_name = "M")]
    minutes: Option<f64>,
    /// An interpreter that already has pandas, scikit-learn, XGBoost and SDMetrics 0.24
    #[arg(long, value_name = "FILE")]
    python: Option<PathBuf>,
}

pub fn run(fm: &Fm, args: &Args) -> Result<()> {
    let python = Python::new(args.python.as_deref())?;
    let mut names = Vec::new();
    for entry in std::fs::read_dir(&args.folder)? {
        let file = entry?.file_name();
        names.extend(file.to_string_lossy().strip_suffix("-train.csv").map(String::from));
    }
    names.sort();
    let table = Table::new(
        "As many samples as training rows",
        &[
            "Table    ",
            "Training, s",
            "Rows/s",
            "XGBoost AUC",
            "Shape, %",
            "Trend, %",
            "Closer to train",
        ],
    );
    let minutes = args.minutes.map_or(String::new(), |minutes| format!("--minutes {minutes}"));
    for name in names {
        let [train, test] =
            ["train", "test"].map(|part| args.folder.join(format!("{name}-{part}.csv")));
        std::fs::copy(&train, fm.file("train.csv"))?;
        let training = fm.seconds(&format!("train train.csv {minutes} --out run"))?;
        let rows = number(&fm.json("info run")?, "rows")?;
        let sampling = fm.seconds(&format!("sample run -n {rows} --out samples.csv"))?;
        let judged =
            python.json("judge_published.py", "", &[&train, &test, &fm.file("samples.csv")])?;
        let mut cells = vec![name, figure(training), figure(rows / sampling)];
        for key in ["auc", "shape", "trend", "closer_to_train"] {
            cells.push(figure(number(&judged, key)?));
        }
        table.row(&cells);
    }
    Ok(())
}
