//! `fm fill`.

use std::path::PathBuf;
use std::time::Instant;

use fm_core::text::counted;
use fm_model::{Draws, Result, Run};
use serde_json::json;

use crate::common::Common;
use crate::method_args::{self, MethodArgs};
use crate::progress::Progress;
use crate::read_args::ReadArgs;
use crate::report::{Report, describe, note};

#[derive(clap::Args)]
pub struct Args {
    /// A folder made by `fm train`
    run: PathBuf,
    /// Rows with the model's columns; a missing value is a NaN in an array, transparent in a picture, and ? or a final * in a line
    file: PathBuf,
    /// A .csv, .tsv, .txt, .jsonl, .parquet, .xlsx, .npy, .npz or .png file, or a folder for images [default: CSV on standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write the rows this many times, each with other draws, numbered in a column `draw`
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    draws: Option<u32>,
    /// Write the rows once, with the mean or the commonest of the draws [20 unless --draws says]
    #[arg(long)]
    average: bool,
    /// Write the rows once for each of these quantiles of the draws, named in a column `quantile` [200 draws unless --draws says]
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    quantiles: Vec<f64>,
    /// Give the best guess, and add a column with the probability of each value of a missing category [200 draws unless --draws says]
    #[arg(long)]
    probabilities: bool,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    method: MethodArgs,
}

pub fn run(args: &Args, common: &Common) -> Result<Report> {
    let run = Run::open_trained(&args.run)?;
    let inputs = [Some(args.file.as_path()), args.read.labels.as_deref()];
    let destination = common.destination(args.out.as_deref(), &run, &inputs)?;
    let sampling = args.method.sampling(run.spec(), common)?;
    let file = run.spec().read_rows_to_fill(&args.file, &args.read.options())?;
    let draws = Draws {
        count: args.draws.map(|count| count as usize),
        is_averaged: args.average,
        quantiles: args.quantiles.clone(),
        has_probabilities: args.probabilities,
    };
    let rows = file.table().count();
    let (engine, generator) =
        common.load(&run, run.spec().sampling_workload(rows * draws.count(), &sampling))?;
    let filler = generator.filler(file.table())?;

    let started = Instant::now();
    let mut progress = Progress::start();
    let statistics = filler.write(&file, &draws, &sampling, &destination, &mut |share| {
        progress.update(share, String::new);
        Ok(())
    })?;
    let seconds = started.elapsed().as_secs_f64();
    drop(progress);
    note!(
        "{} in {} in {seconds:.2} s with {}: {}",
        counted(filler.cells(), "cell"),
        counted(filler.rows(), "row"),
        describe(&engine),
        method_args::work(statistics)
    );
    filler.remarks().iter().for_each(|remark| note!("{remark}"));
    let json = json!({ "rows": rows, "cells": filler.cells(), "draws": draws.count(), "fill_seconds": seconds });
    let mut report = Report::new(&engine, json);
    report.extend(statistics.to_json());
    Ok(report)
}
