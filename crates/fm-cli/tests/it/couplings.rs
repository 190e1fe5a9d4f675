//! Couplings, conditions and few-step models.

use fm_core::{Distribution, Key, StandardNormal};
use fm_testkit::{assert_close, gpu, moments};

use crate::{Shell, TINY};

/// Writes `rows` lines, each made from its index and two standard normal numbers.
fn write_rows(
    shell: &Shell,
    name: &str,
    header: &str,
    rows: usize,
    line: impl Fn(usize, f32, f32) -> String,
) {
    let noise = StandardNormal(2).draw(rows, &mut Key::new(rows as u64).rng());
    let lines: String = noise
        .chunks(2)
        .enumerate()
        .map(|(row, noise)| line(row, noise[0], noise[1]) + "\n")
        .collect();
    shell.write(name, format!("{header}\n{lines}"));
}

/// Two modes at -3 and 3, with the deviation 0.3.
fn write_modes(shell: &Shell) {
    write_rows(shell, "modes.csv", "x", 20_000, |_, side, noise| {
        (3.0 * side.signum() + 0.3 * noise).to_string()
    });
}

#[track_caller]
fn assert_two_modes(samples: &[f64], tolerance: f64) {
    let on_a_mode = samples.iter().filter(|x| (x.abs() - 3.0).abs() < 0.9).count() as f64
        / samples.len() as f64;
    assert_close(
        &[on_a_mode, moments(samples.iter().map(|x| x.signum()))[0] / 2.0],
        &[1.0, 0.0],
        tolerance,
    );
}

#[test]
fn classes_and_values_steer_the_samples_and_come_back_as_given() {
    let shell = Shell::new();
    write_rows(&shell, "a.csv", "kind,dose,y", 8000, |row, dose, noise| {
        let (kind, offset) = if row % 4 == 0 { ("\"=rare, odd\"", 10.0) } else { ("usual", 0.0) };
        format!("{kind},{dose},{}", offset + 2.0 * dose + 0.5 * noise)
    });
    for coupling in ["independent", "ot"] {
        shell.run(&format!("train a.csv --condition kind,dose --coupling {coupling} --recipe quick --steps 1200 --out run --force"));
        let ys = |options: &str, prefix: &str| -> Vec<f64> {
            let text = shell.run(&format!("sample run -n 3000 {options}"));
            text.lines()
                .filter_map(|line| line.strip_prefix(prefix)?.rsplit(',').next()?.parse().ok())
                .collect()
        };
        assert_close(
            &moments(ys("--given kind=usual,dose=0.75", "usual,0.75,")),
            &[1.5, 0.5],
            0.07,
        );
        let rare = ys("", "\"'=rare, odd\",");
        assert_close(&[rare.len() as f64 / 3000.0, moments(rare)[0]], &[0.25, 10.0], 0.04);
        assert_close(&moments(ys("--given kind=usual", "usual,")), &[0.0, 2.06], 0.12);
    }
    shell.write("given.csv", "dose,kind\n-1,usual\n1,\"=rare, odd\"\n");
    let text = shell.run("sample run --given-file given.csv");
    let lines: Vec<&str> = text.lines().collect();
    assert!(
        lines.len() == 3
            && lines[0] == "kind,dose,y"
            && lines[1].starts_with("usual,-1,-")
            && lines[2].contains(",1,1"),
        "{text}"
    );
    shell.write("rows.csv", "kind,dose,y\nusual,0,0\nusual,0,10\n");
    let scores = shell.columns("score run rows.csv").remove(0);
    assert!((scores[0] + 0.226).abs() < 0.3 && scores[1] < -10.0, "{scores:?}");
    assert!(shell.json("eval run")["metrics"]["precision"]["model"].as_f64() > Some(0.9));
    shell.fails("sample run --given kind=other", 1, "it knows '=rare, odd','usual'");
    shell.fails("sample run --given size=1", 1, "the model's are kind,dose");
}

#[test]
fn guidance_sharpens_a_label_and_counts_twice() {
    let shell = Shell::new();
    write_rows(&shell, "a.csv", "x", 8000, |row, noise, _| (noise + (row % 2) as f32).to_string());
    shell.write("labels.txt", "cat\ndog\n".repeat(4000));
    shell.run("train a.csv --labels labels.txt --recipe quick --steps 800 --out run");
    let mean = |options: &str| {
        let text = shell.run(&format!("sample run -n 4000 --given label=dog {options}"));
        moments(
            text.lines().skip(1).map(|line| line.strip_suffix(",dog").unwrap().parse().unwrap()),
        )[0]
    };
    assert_close(&[mean("--guidance 0"), mean("")], &[0.5, 1.0], 0.06);
    assert!(mean("--guidance 3") > mean("--guidance 3 --guidance-interval 0,0.4").max(1.5));
    let nfe = |options: &str| {
        shell.json(&format!("sample run -n 5 --guidance 2 --out a.npy --force {options}"))["nfe"]
            .clone()
    };
    assert_eq!(
        [nfe("--solver euler --nfe 7"), nfe("--solver euler --nfe 7 --guidance-interval 0,0.3")],
        [6, 7]
    );
}

#[test]
fn every_transport_coupling_needs_few_steps() {
    let shell = Shell::new();
    write_modes(&shell);
    for (coupling, nfe) in [("ot", 1), ("semidiscrete", 1), ("sinkhorn", 16)] {
        shell.run(&format!(
            "train modes.csv --coupling {coupling} --recipe quick --steps 800 --out run --force"
        ));
        assert_two_modes(&shell.columns(&format!("sample run -n 4000 --nfe {nfe}"))[0], 0.08);
    }
}

#[test]
fn a_flow_from_data_to_data_moves_given_points_in_their_units() {
    let shell = Shell::new();
    write_rows(&shell, "from.csv", "x", 9000, |_, noise, _| (1000.0 + 50.0 * noise).to_string());
    write_rows(&shell, "to.csv", "x", 9001, |_, noise, _| (noise.tanh() - 7.0).to_string());
    shell.run("train to.csv --source from.csv --coupling ot --recipe quick --steps 600 --out run");
    shell.write("points.csv", "x\n950\n1000\n1025\n");
    assert_close(
        &shell.columns("sample run --from points.csv")[0],
        &[-1f64, 0.0, 0.5].map(|z| z.tanh() - 7.0),
        0.01,
    );
    std::fs::remove_file(shell.path("from.csv")).unwrap();
    assert_close(&moments(shell.columns("sample run -n 5000").remove(0)), &[-7.0, 0.628], 0.02);
    shell.fails("score run to.csv", 1, "density is unknown");
}

#[test]
fn reflow_distillation_and_meanflow_take_one_step() {
    let shell = Shell::new();
    write_modes(&shell);
    shell.run("train modes.csv --recipe quick --steps 600 --out first");
    shell.run("reflow first --steps 800 --hidden 32,32 --batch-size 256 --out second");
    shell.run("reflow second --distill --steps 800 --hidden 32,32 --batch-size 256 --out third");
    shell.run("train modes.csv --objective meanflow --recipe quick --steps 1500 --out mean");
    for (run, nfe) in [("second", 1), ("second", 5), ("third", 1), ("mean", 1), ("mean", 3)] {
        assert_two_modes(&shell.columns(&format!("sample {run} -n 4000 --nfe {nfe}"))[0], 0.05);
    }
    assert!(moments(shell.columns("sample first -n 1000 --nfe 1").remove(0))[1] < 1.0);
    assert_eq!(shell.json("info third")["reflows"], 2);
    assert!(shell.json("eval third")["metrics"]["nll"].is_null());
    shell.fails("sample third --solver rk4", 1, "only one Euler step");
    shell.fails("sample second --noise 1", 1, "reflow ties each noise to its data");
    shell.fails("reflow first --out first --force", 1, "the run that it learns from");
}

#[test]
fn an_ot_run_resumes_exactly() {
    let shell = Shell::new();
    let train = |options: &str| {
        shell.run(&format!("train moons {TINY} --coupling ot --pool 256 {options}"))
    };
    train("--steps 30 --out whole");
    train("--steps 13 --out parts");
    train("--steps 30 --out parts --resume");
    assert_eq!(shell.read("parts/weights.safetensors"), shell.read("whole/weights.safetensors"));
}

#[test]
fn conditional_meanflow_agrees_across_backends() {
    let shell = Shell::new();
    let samples = |backend: &str| {
        shell.run(&format!("train moons --condition x --objective meanflow {TINY} --steps 5 --backend {backend} --out {backend}"));
        shell.columns(&format!("sample {backend} -n 50 --backend {backend}")).concat()
    };
    let expected = samples("flex");
    ["ndarray"]
        .into_iter()
        .chain(gpu().map(|_| "wgpu"))
        .for_each(|backend| assert_close(&samples(backend), &expected, 1e-3));
}

#[test]
fn wrong_combinations_are_refused_with_their_reason() {
    let shell = Shell::new();
    let trainings = [
        ("--coupling ot --prediction score", "a score needs independent Gaussian noise"),
        ("--source moons --model exact", "the source is a data set"),
        ("--coupling sinkhorn --prediction data", "with a bridge"),
        ("--coupling semidiscrete --condition x", "continuous condition"),
        ("--objective meanflow --prediction source", "mean velocities"),
        ("--time-sampler start", "fm reflow"),
        ("--coupling ot --pool 100000", "at most 16384"),
        ("--source moons --columns x --condition x", "nothing to learn"),
    ];
    for (options, reason) in trainings {
        shell.fails(&format!("train {options} --out run"), 1, reason);
        assert!(!shell.path("run").exists());
    }
    shell.run(&format!("train {TINY} --coupling ot --steps 1 --out run"));
    let samplings = [
        ("--noise 1", "the coupling ot ties noise to data"),
        ("--schedule trig", "a change of schedule needs independent"),
        ("--solver meanflow", "--objective meanflow"),
        ("--guidance 2", "needs a condition"),
        ("--given a=1", "no column 'a'"),
    ];
    samplings
        .iter()
        .for_each(|(options, reason)| shell.fails(&format!("sample run {options}"), 1, reason));
}

#[test]
fn reflow_refuses_changes_that_would_make_its_model_wrong() {
    let shell = Shell::new();
    shell.run(&format!("train {} --steps 5 --out run", crate::TINY));
    shell.fails("reflow run --distill --schedule trig --out next", 1, "along a straight line");
    shell.fails("reflow run --geometry torus --out next", 1, "keeps the first model's geometry");
}
