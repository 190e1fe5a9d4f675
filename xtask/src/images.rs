//! The parts of `cargo xtask bench-peers` that are about images.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use serde_json::json;

use crate::Result;
use crate::contest::Contest;
use crate::fm::{self, Fm};
use crate::process::{self, number, peak_megabytes};
use crate::python::Python;
use crate::table::{Table, figure};

/// Where Debian's `dataset-fashion-mnist` puts its files.
pub const FASHION: &str = "/usr/share/datasets/fashion-mnist";

/// The same networks on both sides, each with Adam.
pub fn speed(fm: &Fm, python: &Python, device: &str, backends: &[&str]) -> Result<()> {
    let table = &Contest::table("Images of 28x28 in batches of 64", backends);
    if device == "cpu" {
        let stack = fm::build(&["--workspace", "--example", "bench-layers"])?;
        let peers = json!({ "PyTorch": python.json("images.py", "conv cpu", &[])? });
        Contest { table, peers, backends }.row(
            "convolutions, ms/step".into(),
            "train_ms",
            |backend| {
                number(
                    &process::json(Command::new(&stack).args([backend, "convolutions"]))?,
                    "train_ms",
                )
            },
        )?;
    }
    python.json("images.py", "make", &[&fm.file("")])?;
    std::fs::write(
        fm.file("twin.toml"),
        "optimizer = \"adam\"\nlr = 0.001\nheld_out = 0\nema = 0\nclip = 0\nbatch_size = 64\n",
    )?;
    let mut notes = Vec::new();
    for model in ["unet", "dit"] {
        let train = |backend: &str, steps| {
            format!(
                "train images.npy --model {model} --recipe twin.toml --backend {backend} --steps {steps} --out timed"
            )
        };
        fm.json(&train("flex", 30))?;
        fm.json(&format!(
            "sample timed --backend {} --from noise.npy --solver euler --nfe 2 --out ours.npy",
            backends[0]
        ))?;
        let files = ["timed", "noise.npy", "ours.npy"].map(|name| fm.file(name));
        let difference = number(
            &python.json("images.py", "check", &files.each_ref().map(|file| file.as_path()))?,
            "difference",
        )?;
        notes.push(format!("With the {model}'s weights, PyTorch's samples differ from fm's by at most {difference:.1e}."));
        let peers = python.json("images.py", &format!("step {device}"), &[&files[0]])?;
        let contest = Contest { table, peers, backends };
        contest.row(format!("{model}, ms/step"), "train_ms", |backend| {
            fm.training_ms(|steps| train(backend, steps))
        })?;
        contest.row(format!("{model}, us/image/NFE"), "eval_us", |backend| {
            fm.eval_us(backend, if device == "cpu" { 16 } else { 1024 })
        })?;
    }
    println!("\n{}", notes.join("\n"));
    Ok(())
}

/// Five minutes on Fashion-MNIST with the defaults.
pub fn fashion(fm: &Fm, python: &Python, folder: &Path) -> Result<()> {
    let mut train = fm.command("train --minutes 5 --backend flex --out fashion")?;
    train
        .arg(folder.join("train-images-idx3-ubyte.gz"))
        .arg("--labels")
        .arg(folder.join("train-labels-idx1-ubyte.gz"));
    let peak = peak_megabytes(&mut train)?;
    std::fs::write(
        fm.file("classes.csv"),
        (0..2000).fold("label\n".to_owned(), |text, index| text + &format!("{}\n", index / 200)),
    )?;
    let started = Instant::now();
    fm.json("sample fashion --given-file classes.csv --nfe 20 --backend flex --out fashion.npy")?;
    let seconds = started.elapsed().as_secs_f64();
    let steps = number(&fm.json("info fashion")?, "steps")?;
    let judged = python.json("judge_images.py", "", &[folder, &fm.file("fashion.npy")])?;
    let header =
        ["Steps", "Peak memory, MB", "Sampling, s", "Frechet", "Of real images", "Class accuracy"];
    let scores = ["frechet", "frechet_of_real", "class_accuracy"]
        .map(|key| number(&judged, key).map(figure));
    let cells =
        [Ok(figure(steps)), Ok(peak.map_or("needs Linux".into(), figure)), Ok(figure(seconds))]
            .into_iter()
            .chain(scores);
    Table::new("Fashion-MNIST after five minutes, on 2,000 images at 20 evaluations", &header)
        .row(&cells.collect::<Result<Vec<_>>>()?);
    Ok(())
}
