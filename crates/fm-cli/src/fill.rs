//! `fm fill`.

use std::path::PathBuf;
use std::time::Instant;

use fm_core::text::counted;
use fm_model::{Result, Run, Statistics};
use serde_json::json;

use crate::common::Common;
use crate::method_args::{self, MethodArgs};
use crate::progress::Progress;
use crate::read_args::ReadArgs;
use crate::report::{Report, describe, note};

/// The draws behind an average, unless `--draws` says.
const AVERAGED_DRAWS: u32 = 20;

#[derive(clap::Args)]
pub struct Args {
    /// A folder made by `fm train`
    run: PathBuf,
    /// Rows with the model's columns; a missing value is a NaN in an array, transparent in a picture, and ? or a final * in a line
    file: PathBuf,
    /// A .csv, .tsv, .txt, .npy or .png file, or a folder for images [default: CSV on standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write the rows this many times, each with other draws, numbered in a column `draw`
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    draws: Option<u32>,
    /// Write the rows once, with the mean or the commonest of the draws [20 unless --draws says]
    #[arg(long)]
    average: bool,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    method: MethodArgs,
}

pub fn run(args: &Args, common: &Common) -> Result<Report> {
    let run = Run::open_trained(&args.run)?;
    let inputs = [Some(args.file.as_path()), args.read.labels.as_deref()];
    let destination = common.destination(args.out.as_deref(), &run, &inputs)?;
    let schema = run.spec().codec.schema();
    let sampling = args.method.sampling(run.spec(), common)?;
    let file = run.spec().read_rows_to_fill(&args.file, &args.read.options())?;
    let draws = args.draws.unwrap_or(if args.average { AVERAGED_DRAWS } else { 1 }) as usize;
    let (engine, generator) =
        common.load(&run, file.table().count(), draws * run.spec().recipe.nfe)?;
    let filler = generator.filler(file.table())?;
    common.asked.refuse(&filler.idle())?;
    let rows = filler.rows();
    let cells = filler.cells();

    let started = Instant::now();
    let mut progress = Progress::start();
    let mut statistics = Statistics::default();
    let mut done = 0;
    let on_progress = &mut |so_far: Statistics| {
        let share = (done * rows + so_far.rows) as f64 / (draws * rows) as f64;
        statistics = so_far;
        done += usize::from(so_far.rows == rows);
        progress.update(share, String::new);
        Ok(())
    };
    if args.average {
        destination.write_filled(
            &file,
            run.spec(),
            1,
            [filler.average(draws, &sampling, on_progress)].into_iter(),
        )?;
    } else {
        destination.write_filled(
            &file,
            run.spec(),
            draws,
            (0..draws).map(|draw| filler.draw(draw, &sampling, on_progress)),
        )?;
    }
    let seconds = started.elapsed().as_secs_f64();
    drop(progress);
    note!(
        "{} in {} in {seconds:.2} s with {}: {}",
        counted(cells, "cell"),
        counted(rows, "row"),
        describe(&engine),
        method_args::work(statistics)
    );
    let left = (0..schema.dim())
        .filter(|&column| schema.kind(column).is_placeholder() && file.table().has_missing(column));
    left.for_each(|column| {
        note!(
            "'{}' is not modelled, so its empty cells stay empty",
            schema.label(column).escape_debug()
        )
    });
    for unseen in filler.unseen_categories() {
        note!("{unseen}; such cells stay, and tell the model nothing");
    }
    let json = json!({ "rows": file.table().count(), "cells": cells, "draws": draws, "nfe": method_args::count(statistics.nfe), "fill_seconds": seconds });
    Ok(Report::new(&engine, json))
}
