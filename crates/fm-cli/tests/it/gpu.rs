//! `--backend wgpu`, which is a software adapter in CI.

use fm_model::{Backend, Run};
use fm_testkit::{assert_close, deviation, gpu};

use crate::{Shell, TINY, kinds};

#[test]
fn steps_read_nothing_back_and_have_the_losses_of_the_cpu() {
    let Some(_) = gpu() else { return };
    let shell = kinds::with_data();
    shell.write("small.toml", "waves = 16\nheld_out = 0\n");
    shell.write("table.toml", "waves = 16\nheld_out = 0\ncorrelated = false\n");
    let tried = ["fourier", "table", "sphere", "token-mlp"];
    for (name, options) in kinds::TRAINED.into_iter().filter(|kind| tried.contains(&kind.0)) {
        let options = if name == "table" { &options.replace("small", "table") } else { options };
        let [cpu, gpu] = ["flex", "wgpu"].map(|backend| {
            shell.json(&format!(
                "train {options} --steps 12 --batch-size 16 --backend {backend} --force --out run"
            ))
        });
        assert_close(&[gpu["loss"].as_f64().unwrap()], &[cpu["loss"].as_f64().unwrap()], 1e-3);
        // The last step does, and on a slow machine the one after a checkpoint.
        assert!(gpu["steps_reading_back"].as_u64().unwrap() <= 3, "{name}: {gpu}");
    }
    // A table's known numbers are worked into its correlations on the host.
    let [cpu, gpu] = ["flex", "wgpu"].map(|backend| {
        let train = "train places.csv --hidden 8 --steps 12 --batch-size 16 --force --out run";
        shell.json(&format!("{train} --backend {backend}"))["loss"].as_f64().unwrap()
    });
    assert_close(&[gpu], &[cpu], 1e-3);
}

#[test]
fn half_precision_gives_nearly_the_same_samples_and_needs_a_gpu() {
    let shell = Shell::new();
    shell.run("train moons --recipe quick --steps 200 --out run");
    shell.fails("sample run --half --backend flex", 1, "half precision needs");
    if gpu().is_some() && shell.json("info")["adapters"][0]["has_half"] == true {
        let sample =
            |options| shell.columns(&format!("sample run -n 50 --nfe 4 {options}")).concat();
        let error = deviation(&sample("--half --backend wgpu"), &sample(""));
        assert!((1e-5..0.02).contains(&error), "{error}");
    }
}

#[test]
fn a_tensor_too_large_for_the_adapter_says_what_to_lower() {
    let (shell, Some(_)) = (Shell::new(), gpu()) else { return };
    if shell.json("info")["adapters"][0]["buffer_bytes"].as_u64().unwrap() < 1 << 30 {
        let train =
            "train --recipe plain --batch-size 100000 --hidden 3000 --steps 1 --backend wgpu";
        shell.fails(&format!("{train} --out run"), 1, "lower the batch size");
    }
}

#[test]
fn a_trial_ranks_a_software_adapter_behind_the_cpu() {
    let (shell, Some(gpu)) = (Shell::new(), gpu()) else { return };
    shell.run(&format!("train {TINY} --steps 1 --out run"));
    let run = Run::open(shell.path("run")).unwrap();
    let cpu = Backend::Flex.open().unwrap().device;
    if shell.json("info --backend wgpu")["software_adapter"] == true {
        for work in [run.spec().training_workload(), run.spec().workload(1000, 16.0)] {
            assert!(work.seconds_per_row(&cpu).unwrap() < work.seconds_per_row(&gpu).unwrap());
        }
    }
}
