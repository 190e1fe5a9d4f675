//! `cargo xtask bench-backends`.

use serde_json::Value;

use crate::Result;
use crate::fm::{Fm, Shape};
use crate::process::{self, number};
use crate::table::{Table, figure};

const REFERENCE: &str = "flex";
/// The two runs whose difference gives the launches of a step.
const STEPS: [usize; 2] = [1, 11];

#[derive(clap::Args)]
pub struct Args {
    /// The sizes of the plain MLP, as BATCHxWIDTH
    #[arg(long, value_delimiter = ',', default_value = "256x64,512x128,2048x256,4096x1024")]
    shapes: Vec<Shape>,
    /// Time a software adapter too, though that takes hours
    #[arg(long)]
    all: bool,
}

struct Network {
    name: String,
    /// The arguments of `fm train` that choose it.
    arguments: String,
    batch: usize,
}

impl Network {
    fn train(&self, backend: &str, batch: usize, steps: usize, run: &str) -> String {
        let arguments = &self.arguments;
        format!(
            "train {arguments} --backend {backend} --batch-size {batch} --steps {steps} --out {run}"
        )
    }
}

fn networks(fm: &Fm, shapes: &[Shape]) -> Result<Vec<Network>> {
    // Floats, since samples of bytes would be rounded and hide the differences.
    let pixel = |index: u32| ((index % 28 * (index / 784 % 9 + 1)) as f32 / 253.0).to_bits();
    let words = [0x0d03, 2000, 28, 28].into_iter().chain((0..2000 * 28 * 28).map(pixel));
    std::fs::write(fm.file("ramps.idx"), words.flat_map(u32::to_be_bytes).collect::<Vec<_>>())?;
    std::fs::write(fm.file("whole.toml"), "held_out = 0\nnfe = 4\n")?;
    std::fs::write(fm.file("plain.toml"), "base = \"plain\"\nnfe = 4\n")?;
    let plain = shapes.iter().map(|&shape @ Shape { batch, width }| Network {
        name: format!("MLP {shape}"),
        arguments: format!("checkerboard --recipe plain.toml --hidden {width},{width},{width}"),
        batch,
    });
    let others = [
        ("Default MLP", "checkerboard", 768),
        ("U-Net", "ramps.idx --model unet", 64),
        ("DiT", "ramps.idx --model dit", 64),
    ];
    let others = others.map(|(name, data, batch)| Network {
        name: name.into(),
        arguments: format!("{data} --recipe whole.toml"),
        batch,
    });
    Ok(plain.chain(others).collect())
}

pub fn run(fm: &Fm, args: &Args) -> Result<()> {
    let networks = networks(fm, &args.shapes)?;
    let mut backends = vec![REFERENCE, "ndarray"];
    let mut timed = backends.clone();
    match fm.json("info --backend wgpu") {
        Err(error) => println!("Skipped wgpu: {error}"),
        Ok(report) => {
            let is_software = report["software_adapter"] == true;
            println!("wgpu adapter: {}", report["adapter"].as_str().unwrap_or_default());
            if is_software {
                println!(
                    "It is software on the CPU, so its times say nothing about a GPU. Only --all times its steps."
                );
            }
            backends.push("wgpu");
            timed.extend((args.all || !is_software).then_some("wgpu"));
        }
    }
    agreement(fm, &networks, &backends)?;
    speed(fm, &networks, &timed)
}

fn agreement(fm: &Fm, networks: &[Network], backends: &[&str]) -> Result<()> {
    let title = format!(
        "Start-up is a second process, up to its first checkpoint. Differences are the largest from\n{REFERENCE}'s samples, of {REFERENCE}'s run and of the backend's own, after {} steps of small batches",
        STEPS[1]
    );
    let header = [
        "Network        ",
        "Backend",
        "Start-up, s",
        "Same run",
        "Own run",
        "Launches/step",
        "Steps that read back",
    ];
    let table = Table::new(&title, &header);
    for network in networks {
        for &backend in backends {
            let batch = if network.batch > 64 { 32 } else { 2 };
            let train = |steps, run| fm.json(&network.train(backend, batch, steps, run));
            let long = train(STEPS[1], backend)?;
            let short = train(STEPS[0], "short")?;
            let expected = samples(fm, REFERENCE, REFERENCE)?;
            let difference = |run| -> Result<String> {
                let found = samples(fm, run, backend)?;
                let differences = found.iter().zip(&expected).map(|(a, b)| (a - b).abs());
                Ok(format!("{:.1e}", differences.fold(0.0, f64::max)))
            };
            let [launches, reads] = traffic(&short, &long).unwrap_or(["-"; 2].map(String::from));
            table.row(&[
                network.name.clone(),
                backend.into(),
                figure(number(&short, "trained_after")?),
                difference(REFERENCE)?,
                difference(backend)?,
                launches,
                reads,
            ]);
        }
    }
    Ok(())
}

fn traffic(short: &Value, long: &Value) -> Option<[String; 2]> {
    let launches = long["launches"].as_f64()? - short["launches"].as_f64()?;
    Some([
        format!("{:.0}", launches / (STEPS[1] - STEPS[0]) as f64),
        format!("{} of {}", long["steps_reading_back"], STEPS[1]),
    ])
}

fn speed(fm: &Fm, networks: &[Network], backends: &[&str]) -> Result<()> {
    let header = [
        "Network        ",
        "Backend",
        "Training, ms/step",
        "Training, rows/s",
        "Sampling, us/row/NFE",
        "Samples/s at 16 NFE",
    ];
    let table = Table::new("Speed", &header);
    for network in networks {
        for &backend in backends {
            let step =
                fm.training_ms(|steps| network.train(backend, network.batch, steps, "timed"))?;
            let eval = fm.eval_us(backend, network.batch / 4)?;
            let figures =
                [step, 1e3 * network.batch as f64 / step, eval, 1e6 / 16.0 / eval].map(figure);
            table.row(&[&[network.name.clone(), backend.into()], figures.as_slice()].concat());
        }
    }
    Ok(())
}

fn samples(fm: &Fm, run: &str, backend: &str) -> Result<Vec<f64>> {
    let text =
        process::output(&mut fm.command(&format!("sample {run} --backend {backend} -n 8"))?)?;
    let cells = text.lines().skip(1).flat_map(|line| line.split(','));
    Ok(cells.map(str::parse).collect::<std::result::Result<_, _>>()?)
}
