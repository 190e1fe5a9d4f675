use std::f64::consts::{PI, TAU};

use fm_core::{Distribution, Key, Manifold, Sphere, StandardNormal};
use rand::RngExt;

use crate::Shell;

const KAPPA: f64 = 30.0;
/// Von Mises-Fisher clusters on the north pole, and across the date line.
const CENTRES: [[f64; 3]; 2] = [[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0]];

/// A table of `count` places, longitude first, and their mean log-density.
fn places(count: usize, seed: u64) -> (String, f64) {
    let mut rng = Key::new(seed).rng();
    let mut text = "lon,lat\n".to_owned();
    let mut sum = 0.0;
    for centre in CENTRES.iter().cycle().take(count) {
        let angle = (1.0 + (1.0 - rng.random::<f64>()).ln() / KAPPA).acos();
        let mut v = [0.0; 3];
        Sphere(3).draw(&mut rng, &mut v);
        Sphere(3).project_tangent(centre, &mut v);
        Sphere(3).project(&mut v);
        let x = Sphere(3).exp(centre, &v.map(|part| angle * part));
        text += &format!("{:.4},{:.4}\n", x[1].atan2(x[0]).to_degrees(), x[2].asin().to_degrees());
        sum += (KAPPA / TAU * ((KAPPA * (x[2] - 1.0)).exp() + (KAPPA * (-x[0] - 1.0)).exp()) / 2.0)
            .ln();
    }
    (text, sum / count as f64)
}

#[test]
fn a_density_on_the_sphere_is_right_at_a_pole_and_the_date_line_and_sums_to_one() {
    let shell = Shell::new();
    let (test, expected) = places(1000, 1);
    shell.write("train.csv", places(10_000, 0).0);
    shell.write("test.csv", test);
    shell.run("train train.csv --geometry sphere --recipe quick --out run");
    let found =
        shell.json("score run test.csv --out scores.csv")["mean_log_density"].as_f64().unwrap();
    assert!((expected - found).abs() < 0.08, "{found} against {expected}");

    // A Fibonacci lattice gives every point the same area.
    let point = |index: i32| {
        format!(
            "{},{}\n",
            (f64::from(index) * 137.507_764).rem_euclid(360.0),
            (f64::from(index) / 1500.0 - 2999.0 / 3000.0).asin().to_degrees()
        )
    };
    shell.write(
        "grid.csv",
        (0..3000).map(point).fold("lon,lat\n".to_owned(), |text, line| text + &line),
    );
    let total =
        shell.columns("score run grid.csv")[0].iter().map(|density| density.exp()).sum::<f64>()
            * 4.0
            * PI
            / 3000.0;
    assert!((total - 1.0).abs() < 0.02, "{total}");

    let columns = shell.columns("sample run -n 2000");
    let near = columns[0]
        .iter()
        .zip(&columns[1])
        .filter(|(lon, lat)| **lat > 55.0 || lon.abs() > 140.0 && lat.abs() < 35.0);
    assert!(near.count() > 1940 && columns[0].iter().all(|lon| lon.abs() <= 180.0));
    shell.run("eval run");
    assert!(String::from_utf8(shell.read("run/report.html")).unwrap().contains("<h2>Map</h2>"));
    shell.run("train train.csv --geometry sphere --coupling ot --steps 5 --out paired");
    shell.run("reflow paired --steps 5 --out straight");
    shell.fails("sample run --noise 1", 1, "the rows lie on a sphere");
    shell.fails("train train.csv --geometry torus --out other", 1, "a torus takes radians");
    shell.fails(
        "train train.csv --geometry sphere --objective meanflow --out other",
        1,
        "a sphere takes no other objective",
    );
}

#[test]
fn a_cluster_across_the_seam_of_a_torus_has_its_density() {
    let shell = Shell::new();
    let noise = StandardNormal(2).draw(6000, &mut Key::new(0).rng());
    let line = |row: &[f32]| {
        format!("{:.5},{:.5}\n", (0.3 * f64::from(row[0])).rem_euclid(TAU) - PI, 0.3 * row[1])
    };
    shell.write(
        "angles.csv",
        noise.chunks(2).map(line).fold("phi,psi\n".to_owned(), |text, line| text + &line),
    );
    shell.run("train angles.csv --geometry torus --recipe quick --steps 1000 --out run");
    let found = shell.json("score run angles.csv --nfe 32 --out scores.csv")["mean_log_density"]
        .as_f64()
        .unwrap();
    assert!((found + 1.0 + (TAU * 0.09).ln()).abs() < 0.08, "{found}");
    let phi = shell.columns("sample run").remove(0);
    assert!(
        phi.iter().all(|angle| angle.abs() <= PI)
            && phi.iter().filter(|angle| angle.abs() > 2.2).count() > 970
    );
}

#[test]
fn lines_obey_their_rule_and_are_completed() {
    // A line of 3 to 6 letters ends in the capital of its first.
    let shell = Shell::new();
    let mut rng = Key::new(0).rng();
    let letters = ['α', 'б', 'é', 'z', 'k', 'm'];
    let mut line = |_| {
        let word: String =
            (0..rng.random_range(2..6)).map(|_| letters[rng.random_range(0..6)]).collect();
        format!("{word}{}\r\n", word.chars().next().unwrap().to_uppercase())
    };
    shell.write(
        "lines.txt",
        format!(
            "\u{feff}{}\n\n",
            (0..2000).map(&mut line).collect::<String>().replace('é', "e\u{301}")
        ),
    );
    let obeys = |line: &&str| {
        (3..=6).contains(&line.chars().count())
            && line.ends_with(&line.chars().next().unwrap().to_uppercase().to_string())
    };
    for (training, sampling) in [
        ("--hidden 32,32 --steps 600", ""),
        (
            "--model mlp --hidden 96,96 --steps 800 --token-source uniform --token-loss generalized-kl",
            "--noise 1 --nfe 60",
        ),
    ] {
        let report = shell.json(&format!("train lines.txt {training} --force --out run"));
        let text = shell.run(&format!("sample run -n 400 {sampling}"));
        assert!(
            text.lines().filter(obeys).count() > 340 && report["new_share"].as_f64() > Some(0.2),
            "{training}: {text}"
        );
    }
    shell.run("train lines.txt --hidden 32,32 --steps 600 --force --out run");
    shell.write("holes.txt", "?zkБ\nαk?\nzz*\nkmK\n");
    let text = shell.run("fill run holes.txt --average");
    assert_eq!([0, 1, 3].map(|index| text.lines().nth(index).unwrap()), ["бzkБ", "αkΑ", "kmK"]);
    assert!(shell.run("fill run holes.txt").lines().nth(2).unwrap().starts_with("zz"));
    assert_eq!(shell.json("sample run --nfe 3 --out new.csv")["nfe"], 3);
    assert!(shell.json("eval run")["metrics"]["detection_auc"]["model"].as_f64().unwrap() < 0.65);
    shell.write("other.txt", "kmK\nq?\n");
    shell.fails("fill run other.txt", 1, "line 2 has \"q\"");
    shell.fails("sample run --solver rk4", 1, "tokens take the solver jump");
    shell.fails("score run lines.txt", 1, "tokens have no density");
    shell.write("long.txt", "a".repeat(300));
    shell.fails("train long.txt --out other", 1, "line 1 has 300 characters, and the limit is 256");
}

#[test]
fn text_has_a_usual_study_and_refuses_a_recipe_with_another_solver() {
    let shell = Shell::new();
    shell.write("words.txt", (100..400).map(|number| format!("n{number}\n")).collect::<String>());
    let tiny = "words.txt --model mlp --hidden 16 --steps 5";
    let study = shell.json(&format!("compare training {tiny} --seeds 1 --nfe 4 --out study"));
    assert_eq!(study["results"].as_array().unwrap().len(), 6);
    shell.run(&format!("train {tiny} --out words"));
    assert!(shell.run("compare solvers words --nfe 2,4 --out jumps").contains("jump"));
    shell.write("rk4.toml", "solver = 'rk4'");
    shell.fails(&format!("train {tiny} --recipe rk4.toml --out run"), 1, "the solver jump");
}
