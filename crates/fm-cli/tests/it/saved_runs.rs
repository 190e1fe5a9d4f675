//! Runs in `tests/runs` were saved by earlier versions. Each must open and give its samples for good,
//! so add to them and never replace one.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use burn::tensor::Device;
use fm_model::{DataKind, Existing, Job, Plan, Run, Training};

use crate::{Shell, kinds};

const OTHERS: [(&str, &str); 5] = [
    ("typed", "typed.parquet --recipe small.toml --hidden 8"),
    ("visits", "visits.csv --recipe small.toml --hidden 8"),
    ("rules", "orders.csv --recipe small.toml --hidden 8"),
    ("exact", "places.csv --columns a,b --model exact"),
    ("source", "places.csv --columns a,b --source places.csv --recipe small.toml --hidden 8"),
];
const SAMPLES: &str = "samples.csv";
const CHECKPOINT: &str = "checkpoint.safetensors";
/// Larger checkpoints are not kept.
const MAX_CHECKPOINT_BYTES: u64 = 40_000;

fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/runs").join(name)
}

fn copy(from: &Path, to: &Path, is_wanted: impl Fn(&Path) -> bool) {
    std::fs::create_dir_all(to).unwrap();
    for file in
        from.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|file| is_wanted(file))
    {
        std::fs::copy(&file, to.join(file.file_name().unwrap())).unwrap();
    }
}

/// Cells may differ by rounding: in their last digit, or by a thousandth.
#[track_caller]
fn assert_same_samples(shell: &Shell, run: &str) {
    shell.run(&format!("sample {run} -n 6 --backend flex --force --out found.csv"));
    let [found, expected] = ["found.csv", &format!("{run}/{SAMPLES}")]
        .map(|name| String::from_utf8(shell.read(name)).unwrap());
    let [found, expected] =
        [&found, &expected].map(|text| text.split([',', '\n']).collect::<Vec<_>>());
    assert_eq!(found.len(), expected.len(), "{run}");
    for (found, expected) in found.into_iter().zip(expected) {
        let has_pixels = ["unet", "dit"].contains(&run);
        let is_near = |(a, b): (f64, f64)| {
            (a - b).abs() <= if has_pixels { 1.0 } else { 1e-3 * (1.0 + b.abs()) }
        };
        assert!(
            found == expected || found.parse().ok().zip(expected.parse().ok()).is_some_and(is_near),
            "{run}: {found} for {expected}"
        );
    }
}

#[test]
fn saved_runs_give_the_samples_that_they_gave_and_resume() {
    let shell = kinds::with_data();
    // `links` has the orders of dates and the links between categories of format 1.
    for name in kinds::TRAINED.iter().chain(&OTHERS).map(|kind| kind.0).chain(["reflow", "links"]) {
        copy(&folder(name), &shell.path(name), |_| true);
        assert_same_samples(&shell, name);
        if shell.path(name).join(CHECKPOINT).exists() {
            let command = if name == "reflow" { "reflow plain" } else { "train" };
            assert_eq!(shell.json(&format!("{command} --resume --out {name}"))["resumed_from"], 30);
            assert_same_samples(&shell, name);
        }
    }
}

#[test]
fn the_first_specs_learn_what_their_models_are() {
    use DataKind::*;
    for (name, kind) in [
        ("fourier", Points),
        ("exact", Points),
        ("reflow", Points),
        ("table", Table),
        ("unet", Image),
        ("token-mlp", Text),
        ("torus", Manifold),
    ] {
        let text = std::fs::read_to_string(folder(name).join("spec.json")).unwrap();
        assert!(!text.contains("is_distilled"), "{name} needs no migration");
        let spec = Run::open(folder(name)).unwrap().spec().clone();
        assert_eq!(spec.kind, kind, "{name}");
        assert_eq!(spec.has_table_network, name == "table", "{name}");
        assert_eq!(spec.is_distilled, name == "reflow", "{name}");
    }
}

#[test]
#[ignore = "saves a run for each kind that has none yet"]
fn save_missing_runs() {
    let shell = kinds::with_data();
    let keep = |name: &str| {
        shell.run(&format!("sample {name} -n 6 --out {name}/{SAMPLES}"));
        copy(&shell.path(name), &folder(name), |file| {
            match file.file_name().unwrap().to_str().unwrap() {
                CHECKPOINT => file.metadata().unwrap().len() < MAX_CHECKPOINT_BYTES,
                name => ["spec.json", "weights.safetensors", SAMPLES].contains(&name),
            }
        });
    };
    for (name, options) in
        kinds::TRAINED.into_iter().chain(OTHERS).filter(|kind| !folder(kind.0).exists())
    {
        shell.run(&format!("train {options} --steps 30 --force --out draft"));
        let draft = Run::open(shell.path("draft")).unwrap();
        let Plan { mut spec, table, source, .. } =
            Training::default().plan(Some(draft.spec())).unwrap();
        let origin = spec.origin.as_mut().unwrap();
        // The same job again, with paths that hold on any machine.
        for path in origin.source.iter_mut().chain([&mut origin.data]) {
            *path = path.file_name().unwrap().into();
        }
        let job = Job::new(spec, &table, source.as_ref(), &Device::flex()).unwrap();
        job.in_folder(shell.path(name), Existing::Refuse)
            .unwrap()
            .run(&mut |_| ControlFlow::Continue(()))
            .unwrap();
        keep(name);
    }
    if !folder("reflow").exists() {
        copy(&folder("plain"), &shell.path("plain"), |_| true);
        shell.run("reflow plain --distill --recipe small.toml --hidden 8 --steps 30 --out reflow");
        keep("reflow");
    }
}
