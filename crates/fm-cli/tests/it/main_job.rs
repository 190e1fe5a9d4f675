use fm_testkit::{assert_close, gpu, moments};

use crate::{Shell, TINY};

#[test]
fn no_arguments_print_a_command_to_copy() {
    assert!(Shell::new().run("").starts_with("fm train checkerboard --out"));
}

#[test]
fn the_quick_recipe_learns_the_checkerboard() {
    let shell = Shell::new();
    let report = shell.json("train --recipe quick --out run");
    assert_eq!((&report["backend"], &report["resumed_from"]), (&"flex".into(), &0.into()));
    assert!(shell.read("run/samples.png").starts_with(b"\x89PNG"));
    let points = shell.columns("sample run -n 20000 --nfe 16");
    let is_stray =
        |(x, y): &(&f64, &f64)| x.abs().max(y.abs()) >= 2.0 || (x.floor() + y.floor()) % 2.0 != 0.0;
    let stray = points[0].iter().zip(&points[1]).filter(is_stray).count();
    assert!(stray < 1300, "{stray} of 20000 are stray");
}

#[test]
fn samples_come_back_in_the_units_of_the_file() {
    let shell = Shell::new();
    let rows = (0..3000).map(|i| {
        format!("{},{:e},0.25,text\n", 1_700_000_000_000i64 + i, 1e-12 * (i as f64).sin())
    });
    shell.write("a.csv", format!("time,tiny,same,note\n{}", rows.collect::<String>()));
    shell.run("train a.csv --columns time,tiny,same --recipe quick --steps 600 --out run");
    assert!(shell.run("sample run -n 1").starts_with("time,tiny,same\n"));
    let columns = shell.columns("sample run -n 5000");
    assert!(
        columns[0].iter().all(|time| time.fract() == 0.0)
            && columns[2].iter().all(|&same| same == 0.25)
    );
    assert_close(
        &moments(columns[0].iter().map(|time| (time - 1.7e12) / 3000.0)),
        &[0.5, 0.289],
        0.03,
    );
    assert_close(&moments(columns[1].iter().map(|tiny| tiny * 1e12)), &[0.0, 0.707], 0.06);
    shell.run("train a.csv --columns tiny --recipe quick --steps 300 --out single");
    assert_close(
        &moments(shell.columns("sample single -n 5000")[0].iter().map(|tiny| tiny * 1e12)),
        &[0.0, 0.707],
        0.06,
    );
}

#[test]
fn a_run_from_any_backend_samples_alike_on_any_other() {
    let shell = Shell::new();
    let backends: Vec<&str> =
        ["flex", "ndarray"].into_iter().chain(gpu().map(|_| "wgpu")).collect();
    let samples = |run: &str, backend: &str| {
        shell.columns(&format!("sample {run} -n 300 --nfe 8 --backend {backend}")).concat()
    };
    for backend in backends {
        let report = shell
            .json(&format!("train moons {TINY} --steps 10 --backend {backend} --out {backend}"));
        assert_eq!(report["backend"], backend);
        assert_close(&samples(backend, "flex"), &samples("flex", "flex"), 1e-4);
        assert_close(&samples("flex", backend), &samples("flex", "flex"), 1e-5);
    }
}

#[test]
fn a_sample_depends_on_its_seed_and_index_alone() {
    let shell = Shell::new();
    shell.run(&format!("train {TINY} --steps 5 --out run"));
    let many = shell.run("sample run -n 20000 --nfe 4");
    assert!(many.starts_with(&shell.run("sample run -n 9001 --nfe 4 --threads 1")));
    assert!(!many.starts_with(&shell.run("sample run -n 5 --nfe 4 --seed 1")));
}

#[test]
fn the_measured_evaluations_stay_within_the_budget() {
    let shell = Shell::new();
    shell.run(&format!("train {TINY} --steps 5 --out run"));
    let nfe = |options: &str| {
        shell.json(&format!("sample run -n 10 --out a.npy --force {options}"))["nfe"].clone()
    };
    assert_eq!(
        [nfe(""), nfe("--nfe 1"), nfe("--nfe 50 --solver rk4"), nfe("--nfe 7 --solver heun")],
        [200, 1, 48, 6]
    );
    shell.fails("sample run --solver rk4 --nfe 3", 1, "rk4 needs at least 4");
}

#[test]
fn a_toml_recipe_changes_a_preset_and_options_change_it() {
    let shell = Shell::new();
    shell.write("a.toml", "base = 'quick'\nhidden = [8]\nsteps = 30\nschedule = 'vp'\nlr = 1\n");
    shell.run("train --recipe a.toml --lr 0.002 --out run");
    let info = shell.json("info run");
    assert_eq!(
        (&info["steps"], &info["recipe"]["schedule"], &info["recipe"]["lr"]),
        (&30.into(), &"vp".into(), &0.002.into())
    );
    let printed = shell.run("info run");
    shell.write("b.toml", &printed[printed.find('#').unwrap()..]);
    shell.run("train --recipe b.toml --out again");
    assert_eq!(shell.read("again/weights.safetensors"), shell.read("run/weights.safetensors"));
}

#[test]
fn bad_requests_are_refused_before_anything_is_written() {
    let shell = Shell::new();
    shell.write("typo.toml", "batchsize = 3");
    shell.write("bad.csv", "x,y\n1,2\n3,oops\n5,6\n");
    let cases = [
        ("bad.csv", 1, "bad.csv: row 2 (line 3), column 'y'"),
        ("missing.csv", 1, "missing.csv: No such file"),
        ("checkers", 1, "built-in set (checkerboard,"),
        ("--recipe typo.toml", 1, "did you mean 'batch_size'"),
        ("--recipe fast", 1, "default, quick, plain"),
        ("--lr 0", 1, "learning rate must be a positive number"),
        ("--hidden 100000,100000", 1, "limit"),
        ("--batch-size 99999999999", 1, "limit"),
        ("--schedule polynomial:0.5", 2, "exponent from 1"),
        ("--steps 0", 2, "--steps"),
    ];
    for (options, code, expected) in cases {
        shell.fails(&format!("train {options} --out run"), code, expected);
        assert!(!shell.path("run").exists());
    }
}

#[test]
#[cfg(target_os = "linux")]
fn wgpu_without_an_adapter_is_a_clear_error() {
    let shell = Shell::new();
    let mut command = shell.command("train --backend wgpu --steps 1 --out run");
    let no_drivers = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES", "__EGL_VENDOR_LIBRARY_FILENAMES"]
        .map(|name| (name, shell.path("none.json")));
    let output = command.envs(no_drivers).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("no usable GPU adapter"));
}
