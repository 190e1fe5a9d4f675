//! `cargo xtask bench-peers`. Each peer is timed right before `fm`, on the same threads.

use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use crate::contest::Contest;
use crate::fm::{Fm, Shape};
use crate::process::{self, number, peak_megabytes};
use crate::python::Python;
use crate::table::{Table, figure, with_ratio};
use crate::{Result, images, package, posteriors, spaces};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    /// Training steps and sampling, with the plain recipe
    Speed,
    /// A network of one's own, from the layers of fm-nn
    Own,
    /// Adaptive sampling and likelihood, against flow_matching on the same weights
    Solvers,
    /// Minibatch optimal transport, against TorchCFM
    Transport,
    /// Peak memory of training and sampling
    Memory,
    /// Time to a good model; the textbook recipe takes PyTorch over five minutes
    Quality,
    /// A convolution stack, the U-Net and the DiT
    Images,
    /// The sphere and tokens, against flow_matching
    Spaces,
    /// The Python package: its matcher against TorchCFM, its calls, and a million rows in and out
    Python,
    /// Five minutes on Fashion-MNIST; it runs only if named
    Fashion,
    /// Posteriors from simulations, against sbi; it runs only if named
    Posteriors,
}

#[derive(clap::Args)]
pub struct Args {
    /// What to measure
    #[arg(
        value_delimiter = ',',
        default_value = "speed,own,solvers,transport,memory,quality,images,spaces,python"
    )]
    parts: Vec<Part>,
    /// The sizes for `speed`, as BATCHxWIDTH; --gpu adds 4096x1024
    #[arg(long, value_delimiter = ',', default_value = "2048x256,900x160,512x128,256x64,300x50")]
    shapes: Vec<Shape>,
    /// The folder with the IDX files of Fashion-MNIST
    #[arg(long, default_value = images::FASHION, value_name = "FOLDER")]
    fashion: PathBuf,
    /// For `speed` and `images`, compare wgpu with PyTorch on CUDA
    #[arg(long)]
    gpu: bool,
    /// An interpreter that already has the peers
    #[arg(long, value_name = "FILE")]
    python: Option<PathBuf>,
    #[command(flatten)]
    posteriors: posteriors::Args,
}

impl Args {
    /// PyTorch's device, and the backends that stand beside it.
    fn sides(&self) -> (&'static str, &'static [&'static str]) {
        if self.gpu { ("cuda", &["wgpu"]) } else { ("cpu", &["flex", "ndarray"]) }
    }
}

pub fn run(fm: &Fm, args: &Args, is_release: bool) -> Result<()> {
    let python = Python::new(args.python.as_deref())?;
    args.parts.iter().try_for_each(|part| match part {
        Part::Speed => speed(fm, &python, args),
        Part::Own => own_network(&python),
        Part::Solvers => solvers(fm, &python),
        Part::Transport => transport(fm, &python),
        Part::Images => images::speed(fm, &python, args.sides().0, args.sides().1),
        Part::Fashion => images::fashion(fm, &python, &args.fashion),
        Part::Spaces => spaces::speed(fm, &python),
        Part::Python => package::speed(fm, &python, is_release),
        Part::Posteriors => posteriors::run(fm, &python, &args.posteriors),
        Part::Memory => memory(fm),
        Part::Quality => quality(fm, &python),
    })
}

fn speed(fm: &Fm, python: &Python, args: &Args) -> Result<()> {
    let (device, backends) = args.sides();
    let table = Contest::table("The plain recipe; a peer samples at its best chunk size", backends);
    let large = args.gpu.then_some(Shape { batch: 4096, width: 1024 });
    for &shape in args.shapes.iter().chain(&large) {
        let Shape { batch, width } = shape;
        let arguments = format!("mlp --batch {batch} --width {width} --device {device}");
        let mut peers = python.json("baseline.py", &arguments, &[])?;
        if !args.gpu {
            for (name, job) in [("JAX", "jax"), ("ONNX Runtime", "onnxruntime")] {
                peers[name] =
                    python.json("compilers.py", &format!("{job} {batch} {width}"), &[])?;
            }
        }
        let contest = Contest { table: &table, peers, backends };
        contest
            .row(format!("{shape}, ms/step"), "train_ms", |backend| fm.step_ms(backend, shape))?;
        contest.row(format!("{shape}, us/row/NFE"), "eval_us", |backend| {
            fm.eval_us(backend, if args.gpu { 1 << 16 } else { 512 })
        })?;
    }
    Ok(())
}

fn own_network(python: &Python) -> Result<()> {
    let example = crate::fm::build(&["--workspace", "--example", "bench-layers"])?;
    let backends = &["flex", "ndarray"];
    let table = Contest::table("A residual network from the layers of fm-nn", backends);
    for Shape { batch, width } in
        [Shape { batch: 512, width: 128 }, Shape { batch: 200, width: 72 }]
    {
        let arguments = format!("residual --batch {batch} --width {width}");
        let peers = python.json("baseline.py", &arguments, &[])?;
        let contest = Contest { table: &table, peers, backends };
        for (unit, key) in [("ms/step", "train_ms"), ("us/row/NFE", "eval_us")] {
            contest.row(format!("{batch} x {width}, {unit}"), key, |backend| {
                let sizes = [batch, width].map(|size| size.to_string());
                number(
                    &process::json(Command::new(&example).args([backend, "residual"]).args(sizes))?,
                    key,
                )
            })?;
        }
    }
    Ok(())
}

fn solvers(fm: &Fm, python: &Python) -> Result<()> {
    const TOLERANCE: &str = "1e-5";
    let header = [
        "Width",
        "Measure",
        "flow_matching, s",
        "fm, s          ",
        "fm's NFE",
        "Error of flow_matching",
        "Error of fm",
    ];
    let title = format!(
        "dopri5 at {TOLERANCE} on 16,384 rows; errors are RMS differences from a solution at 1e-7"
    );
    let table = Table::new(&title, &header);
    for width in [64, 128, 256] {
        fm.json(&Fm::plain("flex", Shape { batch: 512, width }, 3000, "solve"))?;
        let peer = python.json(
            "solvers.py",
            TOLERANCE,
            &[&fm.file("solve/weights.safetensors"), &fm.file("")],
        )?;
        let jobs = [
            ("sampling", "sample solve --from noise.npy", "sample_seconds", "samples.npy"),
            ("likelihood", "score solve samples.npy", "score_seconds", "scores.npy"),
        ];
        for (measure, command, key, theirs) in jobs {
            let run = |tolerance, out| {
                fm.json(&format!(
                    "{command} --backend flex --solver dopri5 --tolerance {tolerance} --out {out}"
                ))
            };
            // The best of three, as the peer gets the best of its three chunk sizes.
            let reports = [(); 3]
                .map(|()| run(TOLERANCE, "ours.npy"))
                .into_iter()
                .collect::<Result<Vec<_>>>()?;
            let seconds = reports
                .iter()
                .filter_map(|report| report[key].as_f64())
                .fold(f64::INFINITY, f64::min);
            run("1e-7", "converged.npy")?;
            let error = |file| -> Result<String> {
                let score = python.json(
                    "judge_points.py",
                    "rms",
                    &[&fm.file(file), &fm.file("converged.npy")],
                )?;
                Ok(format!("{:.1e}", number(&score, "rms")?))
            };
            let peer_seconds = number(&peer, key)?;
            let nfe = figure(number(&reports[0], "nfe")?);
            table.row(&[
                width.to_string(),
                measure.into(),
                figure(peer_seconds),
                with_ratio(seconds, peer_seconds),
                nfe,
                error(theirs)?,
                error("ours.npy")?,
            ]);
        }
    }
    Ok(())
}

fn transport(fm: &Fm, python: &Python) -> Result<()> {
    let table = Table::new(
        "Minibatch optimal transport",
        &["Measure                      ", "Batch", "TorchCFM, ms", "fm, ms         "],
    );
    // Matching is timed here as a whole step of a network with one hidden unit, which only adds to it.
    let jobs = [("step", 256, "64,64,64"), ("step", 1024, "64,64,64"), ("match", 1024, "1")];
    for (job, batch, hidden) in jobs {
        let peer = number(
            &python.json("transport.py", &format!("{job} {batch}"), &[&fm.file("pairs.npy")])?,
            "ms",
        )?;
        let ours = fm.training_ms(|steps| {
            format!("train pairs.npy --recipe plain --coupling ot --backend flex --batch-size {batch} --hidden {hidden} --steps {steps} --out pairs")
        })?;
        let measure =
            if job == "step" { "training step at width 64" } else { "matching in 784 dimensions" };
        table.row(&[measure.into(), batch.to_string(), figure(peer), with_ratio(ours, peer)]);
    }
    Ok(())
}

fn memory(fm: &Fm) -> Result<()> {
    let table = Table::new("Peak memory of fm", &["Job                        ", "MB"]);
    let jobs = [
        ("train 2048 x 256", Fm::plain("flex", Shape { batch: 2048, width: 256 }, 300, "memory")),
        ("train 256 x 64", Fm::plain("flex", Shape { batch: 256, width: 64 }, 300, "memory")),
        (
            "sample 100,000 rows",
            "sample memory -n 100000 --nfe 4 --backend flex --out memory.csv".into(),
        ),
        (
            "sample 10,000,000 rows",
            "sample memory -n 10000000 --nfe 4 --backend flex --out memory.csv".into(),
        ),
    ];
    for (job, arguments) in jobs {
        table.row(&[
            job.into(),
            peak_megabytes(&mut fm.command(&arguments)?)?.map_or("needs Linux".into(), figure),
        ]);
    }
    Ok(())
}

fn quality(fm: &Fm, python: &Python) -> Result<()> {
    let header = ["Recipe                     ", "Whole process, s", "NFE", "Stray, %", "TV"];
    let table =
        Table::new("Time to quality on the checkerboard, judged on 100,000 samples", &header);
    let samples = fm.file("board.npy");
    let row = |recipe: String, seconds: String, nfe: &str| -> Result<()> {
        let score = python.json("judge_points.py", "checkerboard", &[&samples])?;
        table.row(&[
            recipe,
            seconds,
            nfe.into(),
            figure(100.0 * number(&score, "stray")?),
            figure(number(&score, "tv")?),
        ]);
        Ok(())
    };
    // The peer is charged for its training loop alone, and fm for its whole process.
    let peer_seconds =
        number(&python.json("baseline.py", "checkerboard --out", &[&samples])?, "train_seconds")?;
    row("PyTorch, textbook".into(), figure(peer_seconds), "200")?;
    for (recipe, seed) in
        ["quick", "default"].into_iter().flat_map(|recipe| (0..3).map(move |seed| (recipe, seed)))
    {
        let started = Instant::now();
        fm.json(&format!(
            "train checkerboard --recipe {recipe} --seed {seed} --backend flex --out board"
        ))?;
        let seconds = started.elapsed().as_secs_f64();
        fm.json("sample board -n 100000 --nfe 16 --backend flex --out board.npy")?;
        row(format!("fm {recipe}, seed {seed}"), with_ratio(seconds, peer_seconds), "16")?;
    }
    Ok(())
}
