use fm_data::{Dtype, Format, ReadOptions, Schema, Table, write_rows};
use fm_testkit::{assert_close, gpu};

use crate::Shell;

pub const SIZE: [usize; 2] = [11, 10];

pub fn save(shell: &Shell, name: &str, item_shape: &[usize], dtype: Dtype, values: Vec<f64>) {
    let schema = Schema { item_shape: item_shape.into(), dtype, ..Schema::unnamed(0) };
    let mut bytes = Vec::new();
    write_rows::<std::io::Error>(
        &mut bytes,
        Format::Npy,
        &schema,
        values.len() / schema.dim(),
        [Ok(values)].into_iter(),
    )
    .unwrap();
    shell.write(name, bytes);
}

fn load(shell: &Shell, name: &str) -> Table {
    fm_data::load(shell.path(name), &ReadOptions::default()).unwrap()
}

/// Class 0 has a bright upper half, and class 1 a bright lower half, each of its own brightness.
pub fn halves(count: usize) -> Vec<f64> {
    let pixel = |image: usize, y: usize| {
        if (y < 5) == image.is_multiple_of(2) { (120 + image * 37 % 120) as f64 } else { 0.0 }
    };
    (0..count)
        .flat_map(|image| (0..SIZE[0] * SIZE[1]).map(move |place| pixel(image, place / SIZE[1])))
        .collect()
}

fn with_halves() -> Shell {
    let shell = Shell::new();
    save(&shell, "images.npy", &SIZE, Dtype::U8, halves(400));
    save(
        &shell,
        "labels.npy",
        &[],
        Dtype::U8,
        (0..400).map(|image| f64::from(image % 2)).collect(),
    );
    shell
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

#[test]
fn both_networks_learn_classes_and_inpaint() {
    let shell = with_halves();
    let mut holes = halves(6);
    holes.chunks_mut(10).for_each(|line| line[5..].fill(f64::NAN));
    save(&shell, "holes.npy", &SIZE, Dtype::F32, holes);
    for network in ["--hidden 16,16", "--model dit --hidden 32,32"] {
        shell.run(&format!(
            "train images.npy --labels labels.npy {network} --steps 200 --force --out run"
        ));
        assert_eq!(
            shell.json(
                "sample run -n 20 --given label=1 --guidance 1.5 --nfe 20 --force --out new.npy"
            )["nfe"],
            20
        );
        let samples = load(&shell, "new.npy");
        assert_eq!(
            (samples.schema().dtype, samples.schema().item_shape.as_slice()),
            (Dtype::U8, &SIZE[..])
        );
        assert!(
            samples.rows().all(|image| mean(&image[..50]) < 15.0 && mean(&image[50..]) > 90.0),
            "{network}"
        );

        shell.run("fill run holes.npy --force --out whole.npy");
        let filled = load(&shell, "whole.npy");
        let whole = halves(6);
        let misses = filled.values().chunks(10).zip(whole.chunks(10)).map(|(filled, whole)| {
            assert_eq!(filled[..5], whole[..5]);
            (mean(&filled[5..]) - whole[5]).abs()
        });
        // Single lines miss by up to 75 with some seeds. A wrong class would give a mean of 170.
        let miss = mean(&misses.collect::<Vec<_>>());
        assert!(miss < 25.0, "{network}: {miss}");
    }
    let distance = &shell.json("eval run")["metrics"]["feature_distance"];
    assert!(distance["model"].as_f64().unwrap() < 2.0);
    assert!(
        String::from_utf8(shell.read("run/report.html"))
            .unwrap()
            .contains("Nearest training images")
    );
}

#[test]
fn pictures_go_out_to_a_folder_and_come_back_in() {
    let shell = Shell::new();
    save(
        &shell,
        "planes.npy",
        &[3, 9, 8],
        Dtype::U8,
        (0..40 * 216).map(|index| f64::from(index % 216 / 72 * 100 + index % 7)).collect(),
    );
    shell.run("train planes.npy --hidden 16 --steps 60 --out run");
    shell.run("sample run -n 30 --out pictures");
    shell.run("sample run -n 30 --out sheet.png");
    assert!(
        shell.read("sheet.png").starts_with(b"\x89PNG")
            && shell.read("run/samples.png").starts_with(b"\x89PNG")
    );
    let pictures = load(&shell, "pictures");
    assert_eq!((pictures.count(), pictures.schema().item_shape.as_slice()), (30, &[9, 8, 3][..]));
    let channel = |channel: usize| {
        mean(&pictures.values()[channel..].iter().step_by(3).copied().collect::<Vec<_>>())
    };
    assert!(channel(0) < 40.0 && channel(2) > 160.0);
    shell.fails("sample run --force --out pictures", 1, "must be new or empty");
    shell.run("train pictures --size 12 --hidden 8 --steps 2 --out second");
    shell.run("fill second pictures/000001.png --out same.png");
    shell.fails("train moons --model unet --out third", 1, "needs images");
    shell.fails("train pictures --model dit --hidden 40 --out third", 1, "multiple of 32");
}

#[test]
fn every_method_works_with_both_networks() {
    let shell = with_halves();
    for network in ["--hidden 8,8", "--model dit --hidden 32"] {
        let methods = [
            ("--coupling ot", "--solver dopri5 --tolerance 0.01"),
            ("--coupling semidiscrete --schedule trig", "--solver rk4"),
            ("--source images.npy --bridge 0.1", ""),
            ("--objective meanflow", "--nfe 1"),
            ("--prediction data", "--noise 1 --guidance 2"),
        ];
        for (training, sampling) in methods {
            shell.run(&format!("train images.npy --labels labels.npy {network} {training} --steps 3 --force --out run"));
            assert_eq!(shell.columns(&format!("sample run -n 3 {sampling}")).len(), 111);
        }
        shell.run("sample run -n 2 --force --out two.npy");
        shell.write("two.txt", "0\n1\n");
        assert!(
            shell.columns("score run two.npy --labels two.txt --nfe 4 --probes 1")[0]
                .iter()
                .all(|density| density.is_finite())
        );
        shell.run("reflow run --steps 2 --force --out straight");
    }
}

#[test]
fn short_runs_agree_between_the_backends() {
    let shell = with_halves();
    save(
        &shell,
        "shares.npy",
        &SIZE,
        Dtype::F32,
        halves(40)
            .iter()
            .zip(0..)
            .map(|(value, index)| value / 255.0 + f64::from(index % 13) / 99.0)
            .collect(),
    );
    shell.write("recipe.toml", "held_out = 0\nsteps = 3\nbatch_size = 4\nnfe = 2\n");
    for network in ["--hidden 8,8", "--model dit --hidden 32"] {
        let samples = |backend: &str| {
            shell.run(&format!("train shares.npy --recipe recipe.toml {network} --backend {backend} --force --out run"));
            shell.columns("sample run -n 4").concat()
        };
        let expected = samples("flex");
        assert_close(&samples("ndarray"), &expected, 1e-4);
        if gpu().is_some() {
            assert_close(&samples("wgpu"), &expected, 2e-3);
        }
    }
}
