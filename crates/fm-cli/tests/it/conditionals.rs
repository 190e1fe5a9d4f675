//! Distributions of some columns given others, against their closed forms.

use fm_core::{Distribution, Key, StandardNormal};

use super::Shell;

/// A file of so many `rows`, each made by `line` from `N` standard normal numbers.
fn file<const N: usize>(header: &str, rows: usize, line: impl Fn([f64; N]) -> String) -> String {
    let noise = StandardNormal(N).draw(rows, &mut Key::new(3).rng());
    let lines = noise.as_chunks::<N>().0.iter().map(|row| line(row.map(f64::from)) + "\n");
    format!("{header}\n{}", lines.collect::<String>())
}

fn column(text: &str, index: usize) -> Vec<f64> {
    text.lines().skip(1).map(|line| line.split(',').nth(index).unwrap().parse().unwrap()).collect()
}

fn mean_and_deviation(values: &[f64]) -> [f64; 2] {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let squares = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>();
    [mean, (squares / values.len() as f64).sqrt()]
}

/// `y = 2 x + z + noise / 2`, and two columns that have nothing to do with it.
fn linear(rows: usize, is_missing: fn(f64, f64) -> bool) -> String {
    file("x,z,y,u,v,w", rows, |[x, z, noise, u, v, w, luck]| {
        let y = format!("{:.4}", 2.0 * x + z + noise / 2.0);
        format!("{x:.4},{z:.4},{},{u:.4},{v:.4},{w:.4}", if is_missing(x, luck) { "" } else { &y })
    })
}

#[test]
fn a_linear_relation_is_right_before_training_with_either_way_to_give_its_inputs() {
    let shell = Shell::new();
    shell.write("rows.csv", linear(4000, |_, _| false));
    shell.write("asked.csv", "x,z,y,u,v,w\n1,-0.5,,0,0,0\n");
    for options in ["", "--condition x,z"] {
        shell.run(&format!("train rows.csv --steps 1 --lr 1e-9 --force --out run {options}"));
        let text = shell.run("fill run asked.csv --quantiles 0.05,0.5,0.95");
        assert!(text.starts_with("x,z,y,u,v,w,quantile\n"));
        assert_eq!(column(&text, 6), [0.05, 0.5, 0.95]);
        // The fit errs by about 0.015 in each, and 200 stratified draws by less than 0.025 more.
        for (found, score) in column(&text, 2).into_iter().zip([-1.645, 0.0, 1.645]) {
            assert!((found - (1.5 + score / 2.0)).abs() < 0.08, "{options}: {text}");
        }
    }
}

#[test]
fn cells_that_another_column_hides_are_filled_without_bias() {
    let shell = Shell::new();
    shell.write("rows.csv", linear(4000, |x, luck| x + luck > 0.5));
    shell.write("asked.csv", "x,z,y,u,v,w\n1.5,0,,0,0,0\n");
    shell.run("train rows.csv --recipe quick --out run");
    let found = column(&shell.run("fill run asked.csv --average --draws 200"), 2)[0];
    // Some 80 rows near there have a value, which fixes its mean to within 0.06.
    assert!((found - 3.0).abs() < 0.2, "{found}");
}

#[test]
fn a_long_tail_does_not_hide_the_usual_values_of_a_condition() {
    let shell = Shell::new();
    let line = |[a, b]: [f64; 2]| format!("{:.4},{:.6}", a + b / 4.0, (3.0 * a).exp());
    shell.write("rows.csv", file("y,size", 3000, line));
    shell.write("asked.csv", "y,size\n".to_owned() + &",0.05\n".repeat(2000));
    shell.run("train rows.csv --recipe quick --condition size --out run");
    for command in ["sample run -n 2000 --given size=0.05", "fill run asked.csv"] {
        let [mean, deviation] = mean_and_deviation(&column(&shell.run(command), 0));
        // About 150 rows lie within a fifth of a deviation, so three standard errors are 0.06.
        assert!((mean + 1.0).abs() < 0.06 && (deviation - 0.25).abs() < 0.06, "{mean} {deviation}");
    }
    let metrics = &shell.json("eval run")["metrics"];
    // Three standard errors of 300 held-out rows.
    assert!((metrics["interval_coverage"]["model"].as_f64().unwrap() - 0.9).abs() < 0.052);
    assert!(String::from_utf8(shell.read("run/report.html")).unwrap().contains("Calibration"));
}

#[test]
fn conditions_come_from_a_model_that_keeps_their_relation_and_none_of_their_rows() {
    let shell = Shell::new();
    let text = file("a,b,g,y", 2000, |[a, noise, y]| {
        format!("{a:.5},{:.5},{},{y:.5}", a + noise / 2.0, if y > 0.0 { "p" } else { "q" })
    });
    shell.write("rows.csv", &text);
    shell.run("train rows.csv --recipe quick --condition a,b,g --out run");
    let samples = shell.run("sample run -n 5000");
    let pairs = |text: &str| -> std::collections::HashSet<_> {
        column(text, 0)
            .into_iter()
            .zip(column(text, 1))
            .map(|(a, b)| [a, b].map(f64::to_bits))
            .collect()
    };
    assert!(pairs(&samples).is_disjoint(&pairs(&text)) && pairs(&samples).len() == 5000);
    assert_eq!(
        shell.run("sample run -n 5"),
        samples.split_inclusive('\n').take(6).collect::<String>()
    );
    let [mean, deviation] =
        mean_and_deviation(&column(&shell.run("sample run -n 2000 --given a=1"), 1));
    assert!((mean - 1.0).abs() < 0.1 && (deviation - 0.5).abs() < 0.1, "{mean} {deviation}");
}

#[test]
fn a_learnt_likelihood_mends_a_poor_flow() {
    let shell = Shell::new();
    // The posterior of p is normal with mean x / 1.01 and variance 0.01 / 1.01.
    shell.write(
        "rows.csv",
        file("p,x", 4000, |[p, noise]| format!("{p:.5},{:.5}", p + noise / 10.0)),
    );
    shell.write("poor.toml", "steps = 40\nhidden = [4]\n");
    shell.run("train rows.csv --recipe poor.toml --condition x --out run");
    let (text, message, _) = shell.with("sample run -n 2000 --given x=1", &[]);
    assert!(message.contains("Metropolis steps"), "{message}");
    let [mean, deviation] = mean_and_deviation(&column(&text, 0));
    assert!((mean - 0.99).abs() < 0.03 && (deviation - 0.0995).abs() < 0.02, "{mean} {deviation}");
}

#[test]
fn a_category_gets_its_probabilities() {
    let shell = Shell::new();
    // Given x, `high` has the probability that a standard normal number is below x.
    let line = |[x, noise]: [f64; 2]| format!("{x:.4},{}", if noise < x { "high" } else { "low" });
    shell.write("rows.csv", file("x,level", 4000, line));
    shell.write("asked.csv", "x,level\n1,\n-1,\n0,low\n");
    shell.run("train rows.csv --recipe quick --out run");
    let text = shell.run("fill run asked.csv --probabilities");
    let names: Vec<&str> = text.lines().next().unwrap().split(',').collect();
    let found = column(&text, names.iter().position(|name| *name == "level=high").unwrap());
    // 200 draws alone have a standard error of 0.026.
    assert!(
        (found[0] - 0.841).abs() < 0.09 && (found[1] - 0.159).abs() < 0.09 && found[2] == 0.0,
        "{text}"
    );
    assert!(text.contains("\n1,high,") && text.contains("\n-1,low,"), "{text}");

    shell.write("numbers.csv", "x,level\n,low\n");
    for (command, cause) in [
        ("fill run numbers.csv --probabilities", "no missing cell is a category"),
        ("fill run numbers.csv --quantiles 5", "between 0 and 1"),
        ("fill run numbers.csv --quantiles 0.001", "at least 500"),
        ("fill run numbers.csv --quantiles 0.5 --average", "choose one"),
    ] {
        let (_, message, is_done) = shell.with(command, &[]);
        assert!(!is_done && message.contains(cause), "{command}: {message}");
    }
}

#[test]
fn known_values_outside_the_data_are_reported() {
    let shell = Shell::new();
    shell.write("rows.csv", linear(300, |_, _| false));
    shell.write("far.csv", "x,z,y,u,v,w\n0,0,0,0,0,0\n40,0,0,0,0,\n");
    shell.write("near.csv", "x,z,y,u,v,w\n0,0,0,0,0,\n");
    for options in ["", "--condition x"] {
        shell.run(&format!("train rows.csv --steps 5 --force --out run {options}"));
        for command in ["fill", "score"] {
            let (_, message, is_done) = shell.with(&format!("{command} run far.csv"), &[]);
            assert!(is_done && message.contains("1 row; in row 2, 'x' is 40"), "{message}");
            assert!(!shell.with(&format!("{command} run near.csv"), &[]).1.contains("outside"));
        }
    }
    assert!(shell.with("sample run --given x=40", &[]).1.contains("'x' is 40"));
}
