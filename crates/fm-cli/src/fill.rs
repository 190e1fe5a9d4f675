//! `fm fill`.

use std::path::PathBuf;
use std::time::Instant;

use fm_data::Sheet;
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
    /// Rows with the model's columns; a gap is a NaN in an array, transparent in a picture, and ? or a final * in a line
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
    let options = args.read.like(&args.file, run.spec(), common)?;
    let sampling = args.method.sampling(run.spec(), common)?;
    let sheet = Sheet::open(&args.file, schema, &options)?;
    let draws = args.draws.unwrap_or(if args.average { AVERAGED_DRAWS } else { 1 }) as usize;
    let (engine, generator) =
        common.load(&run, sheet.table().count(), draws * run.spec().recipe.nfe)?;
    let filler = generator.filler(sheet.table())?;
    common.asked.refuse(&filler.idle())?;
    let (rows, cells) = (filler.rows(), filler.cells());

    let (started, mut progress, mut statistics, mut done) =
        (Instant::now(), Progress::start(), Statistics::default(), 0);
    let watch = &mut |so_far: Statistics| {
        let share = (done * rows + so_far.rows) as f64 / (draws * rows) as f64;
        (statistics, done) = (so_far, done + usize::from(so_far.rows == rows));
        progress.update(share, String::new);
        Ok(())
    };
    if args.average {
        destination.write_sheet(
            &sheet,
            run.spec(),
            1,
            [filler.average(draws, &sampling, watch)].into_iter(),
        )?;
    } else {
        destination.write_sheet(
            &sheet,
            run.spec(),
            draws,
            (0..draws).map(|draw| filler.draw(draw, &sampling, watch)),
        )?;
    }
    let seconds = started.elapsed().as_secs_f64();
    drop(progress);
    note!(
        "{cells} cells in {rows} rows in {seconds:.2} s with {}: {}",
        describe(&engine),
        method_args::work(statistics)
    );
    let left = (0..schema.dim())
        .filter(|&column| schema.kind(column).is_placeholder() && sheet.table().has_gap(column));
    left.for_each(|column| {
        note!("'{}' is not modelled, so its gaps stay", schema.label(column).escape_debug())
    });
    for unseen in filler.unseen_categories() {
        note!("{unseen}; such cells stay, and tell the model nothing");
    }
    let json = json!({ "rows": sheet.table().count(), "cells": cells, "draws": draws, "nfe": method_args::count(statistics.nfe), "fill_seconds": seconds });
    Ok(Report::new(&engine, json))
}
