//! No real person comes back.

use std::collections::HashSet;

use fm_core::Key;
use rand::RngExt;

use crate::Shell;

fn pick(purpose: &str, index: usize, end: usize) -> usize {
    Key::new(3).purpose(purpose).index(index as u64).rng().random_range(0..end)
}

fn text(header: &str, rows: usize, line: impl Fn(usize) -> String) -> String {
    (0..rows).fold(format!("{header}\n"), |text, row| text + &line(row) + "\n")
}

/// The date of birth, postcode, sex and illness of a person.
fn details(one: usize) -> String {
    let born = format!(
        "{}-{:02}-{:02}",
        1930 + pick("year", one, 70),
        1 + pick("month", one, 12),
        1 + pick("day", one, 28)
    );
    format!(
        "{born},0{},s{},d{}",
        1000 + pick("zip", one, 30),
        pick("sex", one, 2),
        pick("ill", one, 6)
    )
}

/// Five measurements of a person.
fn measurements(one: usize) -> String {
    ["a", "b", "c", "d", "e"].map(|name| (10 + pick(name, one, 25)).to_string()).join(",")
}

/// How many `samples` start with the details of one of the people with these numbers.
fn matches(samples: &str, people: std::ops::Range<usize>, details: fn(usize) -> String) -> usize {
    let real: HashSet<String> = people.map(details).collect();
    let cells = details(0).split(',').count();
    let start = |line: &str| line.split(',').take(cells).collect::<Vec<_>>().join(",");
    samples.lines().filter(|line| real.contains(&start(line))).count()
}

#[test]
fn a_patient_with_many_visits_does_not_come_back() {
    let shell = Shell::new();
    let visit = |row: usize| format!("{},{}", details(row % 100), 50 + pick("pulse", row, 60));
    let named =
        |row: usize| format!("{},SECRET Person{},{}", visit(row), row % 100, 8_765_400 + row % 100);
    shell.write("plain.csv", text("born,zip,sex,illness,pulse", 2500, visit));
    shell.write("named.csv", text("born,zip,sex,illness,pulse,patient,mrn", 2500, named));
    for file in ["plain.csv", "named.csv"] {
        let report = shell.json(&format!("train {file} --force --out run"));
        assert_eq!(report["entity"]["count"], 100);
        let samples = shell.run("sample run -n 4000");
        // Chance gives 4000 * 100 / (23520 * 360) = 0.05 matches.
        assert!(matches(&samples, 0..100, details) <= 2);
        let files = ["run/spec.json", "run/preview.csv"]
            .map(|name| String::from_utf8(shell.read(name)).unwrap());
        for text in files.iter().chain([&samples]) {
            let mut words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '.');
            assert!(
                !words.any(|word| word == "SECRET" || word.len() == 7 && word.starts_with("87654"))
            );
        }
    }
    shell.write(
        "few.csv",
        text("born,zip,sex,illness,pulse,patient", 800, |row| {
            format!("{},{row},p{}", details(row % 4), row % 4)
        }),
    );
    shell.fails("train few.csv --out few", 1, "a model of 4 entities");
    shell.fails("train named.csv --condition patient --out given", 1, "'patient' looks personal");
}

#[test]
fn a_model_that_copies_gives_way_to_an_earlier_one() {
    let shell = Shell::new();
    shell.write("rows.csv", text("a,b,c,d,e", 800, |row| measurements(row % 40)));
    shell.write(
        "long.toml",
        "held_out = 0\nsteps = 1500\nmuon_weight_decay = 0.0\nhidden = [64, 64]\n",
    );
    let report = shell.json("train rows.csv --recipe long.toml --out run");
    assert_eq!(report["copies"]["fell_back"], true);
    assert!(report["model_step"].as_u64().unwrap() < 1500);
    let samples = shell.run("sample run -n 2000");
    // The check allows 1% of copies.
    assert!(matches(&samples, 0..40, measurements) <= 20);

    shell.run("train --resume --out run");
    assert_eq!(shell.run("sample run -n 2000"), samples);
    std::fs::remove_file(shell.path("run/weights.safetensors")).unwrap();
    shell.fails("train --resume --out run", 1, "the model copies its training rows");
    shell.fails("sample run", 1, "no weights");
}

#[test]
fn a_condition_is_not_kept_exactly() {
    let shell = Shell::new();
    let salary = |row| 30_000 + 100 * row + pick("salary", row, 100);
    shell.write(
        "rows.csv",
        text("salary,x", 600, |row| format!("{},{}.5", salary(row), pick("x", row, 500))),
    );
    shell.run("train rows.csv --condition salary --steps 20 --out run");
    let real: HashSet<usize> = (0..600).map(salary).collect();
    let drawn: HashSet<usize> =
        shell.columns("sample run -n 3000")[0].iter().map(|&value| value as usize).collect();
    // One whole number in a hundred is real, so 29 are expected, with a standard error of 5.4.
    assert!(drawn.len() > 2000 && drawn.intersection(&real).count() < 51);
}
