//! `cargo xtask bench-backends`.

use crate::Result;
use crate::fm::{Fm, Shape};
use crate::process::{self, number};
use crate::table::{Table, figure};

const REFERENCE: &str = "flex";
const AGREEMENT_SHAPE: Shape = Shape { batch: 256, width: 64 };

#[derive(clap::Args)]
pub struct Args {
    /// The sizes to measure, as BATCHxWIDTH
    #[arg(long, value_delimiter = ',', default_value = "256x64,512x128,2048x256")]
    shapes: Vec<Shape>,
    /// Time a software adapter too, though each size takes it many minutes
    #[arg(long)]
    all: bool,
}

pub fn run(fm: &Fm, args: &Args) -> Result<()> {
    let (mut usable, mut notes) = (Vec::new(), Vec::new());
    let header = ["Backend", "Whole process, s", "Same run", "Own run"];
    let title = format!(
        "Start-up and agreement: 20 steps at {AGREEMENT_SHAPE}, then the largest difference from {REFERENCE}'s\nsamples, when sampling {REFERENCE}'s run and when sampling the backend's own"
    );
    let table = Table::new(&title, &header);
    for backend in [REFERENCE, "ndarray", "wgpu"] {
        let report = match fm.json(&Fm::plain(backend, AGREEMENT_SHAPE, 20, backend)) {
            Ok(report) => report,
            Err(error) if backend == "wgpu" => {
                notes.push(format!("Skipped wgpu: {error}"));
                continue;
            }
            Err(error) => return Err(error),
        };
        let is_software = report["software_adapter"] == true;
        if let Some(adapter) = report["adapter"].as_str() {
            let warning = if is_software {
                "; it is software on the CPU, so its times say nothing about a GPU"
            } else {
                ""
            };
            notes.push(format!("wgpu adapter: {adapter}{warning}."));
        }
        let expected = samples(fm, REFERENCE, REFERENCE)?;
        let difference = |run| -> Result<String> {
            let differences =
                samples(fm, run, backend)?.into_iter().zip(&expected).map(|(a, b)| (a - b).abs());
            Ok(format!("{:.1e}", differences.fold(0.0, f64::max)))
        };
        table.row(&[
            backend.into(),
            figure(number(&report, "seconds")?),
            difference(REFERENCE)?,
            difference(backend)?,
        ]);
        if is_software && !args.all {
            notes.push("Skipped wgpu's speed: each size takes a software adapter many minutes; --all includes it.".into());
        } else {
            usable.push(backend);
        }
    }

    let header = [
        "Batch x width",
        "Backend",
        "Training, ms/step",
        "Training, rows/s",
        "Sampling, us/row/NFE",
        "Samples/s at 16 NFE",
    ];
    let table = Table::new("Speed, with the plain recipe", &header);
    for &shape in &args.shapes {
        for &backend in &usable {
            let (step, eval) = (fm.step_ms(backend, shape)?, fm.eval_us(backend, 512)?);
            let figures =
                [step, 1e3 * shape.batch as f64 / step, eval, 1e6 / 16.0 / eval].map(figure);
            table.row(&[&[shape.to_string(), backend.into()], figures.as_slice()].concat());
        }
    }
    println!("\n{}", notes.join("\n"));
    Ok(())
}

fn samples(fm: &Fm, run: &str, backend: &str) -> Result<Vec<f64>> {
    let text = process::output(
        &mut fm.command(&format!("sample {run} --backend {backend} -n 500 --nfe 16"))?,
    )?;
    Ok(text
        .lines()
        .skip(1)
        .flat_map(|line| line.split(','))
        .map(str::parse)
        .collect::<std::result::Result<_, _>>()?)
}
