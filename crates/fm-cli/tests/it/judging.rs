use burn::tensor::Device;
use fm_core::{AffinePath, Component, Distribution, ExactField, Key, Mixture};
use fm_testkit::{assert_close, moments, values};
use serde_json::Value;

use crate::{Shell, TINY};

const SCALES: [f64; 3] = [1e-3, 1.0, 5e4];

/// Writes rows of a mixture whose columns have very different scales, and gives their log-densities.
fn write_mixture(shell: &Shell, name: &str, rows: usize, seed: u64) -> Vec<f64> {
    let component = |weight, mean: [f64; 3], deviation: [f64; 3]| Component {
        weight,
        mean: mean.into(),
        deviation: deviation.into(),
    };
    let data = Mixture::new(&[
        component(0.4, [-2.0, 0.0, 1.0], [0.5, 1.0, 0.3]),
        component(0.6, [1.5, 2.0, -1.0], [0.8, 0.4, 0.6]),
    ])
    .unwrap();
    let x = data.sequence(Key::new(seed), 0..rows, &Device::flex());
    let lines: String = values(&x)
        .chunks(3)
        .map(|row| {
            format!("{},{},{}\n", row[0] * SCALES[0], row[1] * SCALES[1], row[2] * SCALES[2])
        })
        .collect();
    shell.write(name, format!("a,<img src=x onerror=alert(1)>,c\n{lines}"));
    values(
        &(ExactField::new(data, AffinePath::linear()).log_density(1.0, &x).unwrap()
            - SCALES.iter().product::<f64>().ln()),
    )
}

#[test]
fn scores_are_log_densities_in_the_files_units_and_the_report_keeps_names_as_text() {
    let shell = Shell::new();
    write_mixture(&shell, "train.csv", 20_000, 0);
    let truth = write_mixture(&shell, "test.csv", 2000, 1);
    shell.run("train train.csv --recipe quick --out run");
    let scores = shell.columns("score run test.csv").remove(0);
    let [bias, spread] = moments(scores.iter().zip(&truth).map(|(score, truth)| score - truth));
    assert!(bias.abs() < 0.05 && spread < 0.25, "{bias} {spread}");

    shell.write("odd.csv", "note,c,a,<img src=x onerror=alert(1)>\nusual,5e4,-0.002,0\nodd,5e4,0.002,-3\nhuge,1e300,0,0\nsentinel,0,99999,0\n");
    let odd = shell.columns("score run odd.csv").remove(0);
    assert!(
        odd[0] > odd[1] + 5.0 && odd[2] == f64::NEG_INFINITY && (-1e20..-1e9).contains(&odd[3]),
        "{odd:?}"
    );
    shell.run("sample run -n 50 --log-density --tolerance 1e-5 --out drawn.csv");
    assert_close(
        &shell.columns("score run drawn.csv")[0],
        &shell.columns("sample run -n 50 --log-density --tolerance 1e-5")[3],
        5e-3,
    );

    let metrics = &shell.json("eval run test.csv")["metrics"];
    for key in [
        "w2_squared",
        "sliced_wasserstein",
        "precision",
        "coverage",
        "mode_coverage",
        "nearness",
        "nll",
    ] {
        assert_close(
            &[metrics[key]["model"].as_f64().unwrap()],
            &[metrics[key]["real"].as_f64().unwrap()],
            0.05,
        );
    }
    // Between n and m rows of one law, the estimate has the deviation (1/n + 1/m) sqrt(2 v), where
    // v is the variance of the centred kernel: 0.04 for this mixture.
    let bound = 4.0 * (1.0 / 2000.0 + 1.0 / 10_000.0) * (2.0 * 0.04f64).sqrt();
    let mmd2 = |metrics: &Value, side: &str| metrics["mmd2"][side].as_f64().unwrap();
    assert!(
        mmd2(metrics, "model").abs() < bound && mmd2(metrics, "real").abs() < bound,
        "{metrics}"
    );
    let rough = &shell.json("eval run test.csv --solver euler --nfe 4")["metrics"];
    assert!(mmd2(rough, "model") > bound, "{rough}");
    let report = String::from_utf8(shell.read("run/report.html")).unwrap();
    assert!(
        report.contains("&lt;img src=x")
            && !report.contains("<img src=x")
            && report.matches("data:image/png").count() == 3
    );
    shell.write("run/report.html", "annotated");
    assert!(shell.json("eval run")["report"].is_null());
    assert_eq!(shell.read("run/report.html"), b"annotated");
}

#[test]
fn every_prediction_trains_and_samples_under_other_schedules_and_with_noise() {
    let shell = Shell::new();
    shell.write(
        "a.csv",
        format!(
            "x\n{}",
            (0..4000).map(|i| format!("{}\n", f64::from(i) / 4000.0)).collect::<String>()
        ),
    );
    for (prediction, schedule) in
        [("data", "trig"), ("source", "linear"), ("score", "vp"), ("velocity", "linear-vp")]
    {
        shell.run(&format!("train a.csv --recipe quick --steps 400 --prediction {prediction} --schedule {schedule} --out run --force"));
        for options in
            ["", "--solver dopri5", "--schedule linear --solver rk4", "--noise 1 --nfe 64"]
        {
            assert_close(
                &moments(shell.columns(&format!("sample run -n 3000 {options}")).remove(0)),
                &[0.5, 0.289],
                0.025,
            );
        }
    }
}

#[test]
fn the_exact_model_gives_back_its_rows_and_has_no_density() {
    let shell = Shell::new();
    shell.write("a.csv", "x,y\n0.5,1.5\n-2.5,0.25\n0.51,1.5\n");
    assert_eq!(shell.json("train a.csv --model exact --out run")["steps"], 0);
    let mut seen: Vec<i64> =
        shell.columns("sample run -n 300")[0].iter().map(|x| (x * 1e4).round() as i64).collect();
    seen.sort_unstable();
    seen.dedup();
    assert_eq!(seen, [-25_000, 5000, 5100]);
    shell.fails("score run a.csv", 1, "no density");
}

#[test]
fn a_column_of_few_whole_numbers_is_refused_by_score() {
    let shell = Shell::new();
    shell.write("a.csv", "x,flag\n0.5,1\n-2.5,0\n0.7,1\n");
    shell.run(&format!("train a.csv {TINY} --steps 1 --out run"));
    shell.fails("score run a.csv", 1, "'flag' takes only a few whole numbers");
}

#[test]
fn both_studies_give_a_table_a_csv_and_a_plot() {
    let shell = Shell::new();
    write_mixture(&shell, "a.csv", 1000, 0);
    shell.run("train a.csv --recipe quick --steps 200 --out run");
    let results =
        shell.json("compare solvers run --solvers euler,rk4 --nfe 2,18 --out solvers")["results"]
            .clone();
    let rows: Vec<_> = results
        .as_array()
        .unwrap()
        .iter()
        .map(|row| (row["choice"].as_str().unwrap(), row["nfe"].as_u64()))
        .collect();
    assert_eq!(
        rows,
        [("euler", Some(2)), ("euler", Some(18)), ("rk4", Some(16)), ("real rows", None)]
    );
    let error = |row: usize| results[row]["solver_error"].as_f64().unwrap();
    assert!(error(2) < error(0));
    shell.fails("compare solvers run --out solvers", 1, "--force");

    shell.fails("compare training a.csv --try schedule=wavy --out training", 1, "unknown schedule");
    let table = shell.run("compare training a.csv --steps 30 --seeds 2 --nfe 8 --try time_sampler=beta:2,1 --out training");
    assert!(table.contains('±') && !table.contains("loss"));
    assert_eq!(String::from_utf8(shell.read("training/compare.csv")).unwrap().lines().count(), 4);
    assert!(shell.read("training/compare.png").starts_with(b"\x89PNG"));
}

#[test]
fn a_study_survives_a_choice_that_diverges_and_refuses_one_that_moves_its_judge() {
    let shell = Shell::new();
    let study = "compare training --steps 5 --seeds 1 --nfe 2 --out study";
    shell.fails(&format!("{study} --try held_out=0.5"), 1, "held_out=0.5 changes the rows");
    let report = shell.json(&format!("{study} --try lr=1e30 --try lr=0.1"));
    assert_eq!(report["results"][1]["choice"], "lr=0.1");
    assert!(report["notes"][1].as_str().unwrap().starts_with("Left out lr=1e30"));
}
