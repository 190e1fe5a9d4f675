use fm_core::{Distribution, Key, StandardNormal};

use crate::Shell;

const PENGUINS: &str = include_str!("../../../../examples/data/penguins.csv");

fn rows(text: &str) -> Vec<Vec<&str>> {
    text.lines().skip(1).map(|line| line.split(',').collect()).collect()
}

fn share(rows: &[Vec<&str>], test: impl Fn(&[&str]) -> bool) -> f64 {
    rows.iter().filter(|row| test(row)).count() as f64 / rows.len() as f64
}

fn number(cell: &str) -> f64 {
    cell.parse().unwrap_or(f64::NAN)
}

#[test]
fn penguins_are_sampled_given_filled_and_judged() {
    let shell = Shell::new();
    shell.write("penguins.csv", PENGUINS);
    let report = shell.json("train penguins.csv --out run");
    let types: Vec<_> = report["columns"]
        .as_array()
        .unwrap()
        .iter()
        .map(|column| column["type"].as_str().unwrap())
        .collect();
    assert_eq!(
        types,
        ["category", "category", "number", "number", "integer", "integer", "category", "integer"]
    );
    assert!(
        report["nearness"]["samples"].as_f64().unwrap()
            > 0.75 * report["nearness"]["held_out"].as_f64().unwrap()
    );

    let text = shell.run("sample run -n 4000");
    let samples = rows(&text);
    assert_eq!(text.lines().next(), PENGUINS.lines().next());
    assert!(share(&samples, |row| row[0] == "Gentoo" && row[1] != "Biscoe") < 0.03);
    assert!((share(&samples, |row| row[6] == "NA") - 11.0 / 344.0).abs() < 0.02);
    assert!(samples.iter().all(|row| row[2..6] == ["NA"; 4]
        || number(row[5]) % 25.0 == 0.0 && (32.1..=59.6).contains(&number(row[2]))));

    let text = shell.run("sample run -n 500 --given species=Chinstrap");
    assert!(share(&rows(&text), |row| row[..2] == ["Chinstrap", "Dream"]) > 0.9);
    let text = shell.run("sample run -n 500 --given body_mass_g=5812");
    assert!(share(&rows(&text), |row| row[0] == "Gentoo" && row[5] == "5812") > 0.85);
    shell.write("wanted.csv", "sex,species\nmale,Adelie\n,Gentoo\n");
    let text = shell.run("sample run --given-file wanted.csv");
    assert_eq!(
        [rows(&text)[0][0], rows(&text)[0][6], rows(&text)[1][0]],
        ["Adelie", "male", "Gentoo"]
    );
    shell.fails("sample run --given species=Emperor", 1, "it knows 'Adelie','Chinstrap','Gentoo'");
    shell.fails("sample run --given body_mass_g=9000", 1, "ran from 2750 to 6250");
    shell.fails("sample run --out a.npy", 1, "'species' has the type category");
    assert_eq!(shell.run("score run penguins.csv").lines().count(), PENGUINS.lines().count());

    let header = format!("note,{}", PENGUINS.lines().next().unwrap());
    shell.write(
        "gaps.csv",
        format!("{header}\n=1+1,,Biscoe,47.30,14.0,220,NA,unsure,2008\n,,,,,,,,\n"),
    );
    let text = shell.run("fill run gaps.csv --draws 3");
    let filled = rows(&text);
    assert!(
        text.starts_with(&format!("{header},draw\n"))
            && filled.len() == 6
            && filled[1] != filled[3]
    );
    assert!(filled.iter().all(|row| row[1..].iter().all(|cell| !["", "NA"].contains(cell))));
    let text = shell.run("fill run gaps.csv --average");
    let best = &rows(&text)[0];
    assert_eq!(
        [&best[..6], &best[7..]].concat(),
        ["'=1+1", "Gentoo", "Biscoe", "47.30", "14.0", "220", "unsure", "2008"]
    );
    assert!((4400.0..5600.0).contains(&number(best[6])));

    let judged = shell.json("eval run");
    assert!(judged["metrics"]["detection_auc"]["model"].as_f64().unwrap() < 0.7);
    assert_eq!(
        (judged["columns"].as_array().unwrap().len(), judged["pairs"].as_array().unwrap().len()),
        (8, 10)
    );
    assert!(String::from_utf8(shell.read("run/report.html")).unwrap().contains("worst pairs"));
}

#[test]
fn nothing_of_one_row_reaches_samples_or_the_run_folder() {
    let shell = Shell::new();
    let line = |row: usize| {
        let job = if row == 7 { "SECRETjob" } else { ["=clerk", "nurse"][row % 2] };
        let who = if row == 7 { "SECRETwho".into() } else { format!("w{row}x{row}") };
        format!(
            "{who},{job},a SECRET note about this one person {row},0{},{}.5\n",
            1067 + row % 3,
            row * 37 % 101
        )
    };
    shell.write(
        "people.csv",
        (0..200).map(line).fold("who,job,note,zip,score\n".to_owned(), |text, line| text + &line),
    );
    for options in ["", "--condition job", "--coupling ot", "--recipe plain --hidden 16"] {
        shell.run(&format!("train people.csv --steps 20 --force --out run {options}"));
        shell.run("eval run");
        let text = shell.run("sample run -n 300");
        assert!(
            text.contains("\nsynthetic-300,")
                && text.contains(",'=clerk,")
                && text.contains(",01067,")
        );
        let files = std::fs::read_dir(shell.path("run"))
            .unwrap()
            .map(|entry| std::fs::read(entry.unwrap().path()).unwrap());
        assert!(
            files
                .chain([text.into()])
                .all(|bytes| !bytes.windows(6).any(|window| window == b"SECRET"))
        );
    }
}

#[test]
fn types_come_from_an_option_or_the_recipe_and_a_run_keeps_them() {
    let shell = Shell::new();
    shell.write("penguins.csv", PENGUINS);
    shell.write("recipe.toml", "steps = 5\n[types]\nyear = \"category\"\nsex = \"text\"\n");
    let report =
        shell.json("train penguins.csv --recipe recipe.toml --type sex=identifier --out run");
    assert_eq!(
        [&report["columns"][6]["type"], &report["columns"][7]["type"]],
        ["identifier", "category"]
    );
    assert_eq!(shell.json("train --resume --out run")["resumed_from"], 5);
    shell.fails(
        "train penguins.csv --type sex=colour --out other",
        2,
        "choose from number, integer",
    );
    shell.run("reflow run --steps 5 --out straight");
    shell.fails("fill straight penguins.csv", 1, "cannot draw some columns to fit others");
}

#[test]
fn a_skewed_table_is_scored_in_its_own_units() {
    let shell = Shell::new();
    let noise = StandardNormal(2).draw(5000, &mut Key::new(0).rng());
    let mut text = "price,rate\n".to_owned();
    let mut expected = 0.0;
    for &[a, b] in noise.as_chunks().0 {
        let (a, b) = (f64::from(a), f64::from(b));
        let price = 1e4 * a.exp();
        let rate = 1e-3 * (0.8 * a + 0.6 * b);
        text += &format!("{price:.2},{rate:.9}\n");
        expected -=
            (0.5 * (a * a + b * b) + (std::f64::consts::TAU * price * 0.6e-3).ln()) / 5000.0;
    }
    shell.write("rows.csv", text);
    shell.run("train rows.csv --steps 400 --hidden 32,32 --out run");
    assert_eq!(shell.json("info run")["recipe"]["tabular"], true);
    let mean =
        shell.json("score run rows.csv --out scores.csv")["mean_log_density"].as_f64().unwrap();
    assert!((mean - expected).abs() < 0.05, "{mean} against {expected}");
}

#[test]
fn filled_points_lie_on_the_moons() {
    let shell = Shell::new();
    shell.run("train moons --recipe quick --out run");
    shell.write(
        "gaps.csv",
        (0..600).fold("x,y\n".to_owned(), |text, row| {
            text + &format!("{},\n", f64::from(row) / 200.0 - 1.0)
        }),
    );
    let columns = shell.columns("fill run gaps.csv");
    let from_arc =
        |x: f64, y: f64| if y < 0.0 { (x.abs() - 1.0).hypot(y) } else { (x.hypot(y) - 1.0).abs() };
    let strays = columns[0]
        .iter()
        .zip(&columns[1])
        .filter(|&(&x, &y)| from_arc(x, y).min(from_arc(1.0 - x, 0.5 - y)) > 0.15);
    assert!(strays.count() <= 12 && columns[0][300] == 0.5);
}

#[test]
fn sentinels_and_values_a_rounding_apart_can_be_plotted() {
    let shell = Shell::new();
    let row = |row: usize| {
        let far = if row.is_multiple_of(10) { f64::MAX } else { row as f64 / 7.0 };
        format!("{far:e},{}\n", [1.5e10, 1.5e10f64.next_up()][row % 2])
    };
    shell.write("odd.csv", format!("far,near\n{}", (0..200).map(row).collect::<String>()));
    shell.run("train odd.csv --steps 2 --out run");
    assert!(shell.read("run/samples.png").starts_with(b"\x89PNG"));
}

#[test]
fn filling_a_file_with_decimal_commas_keeps_its_codes_and_long_keys() {
    let shell = Shell::new();
    let row = |row: usize| format!("{},5;{},25\n", row % 37, row % 23);
    shell.write("train.csv", format!("a;b\n{}", (0..100).map(row).collect::<String>()));
    shell.write("gaps.csv", "a;b;zip;key\n1.234,5;;01067;12345678901234567891\n");
    shell.run("train train.csv --steps 2 --out run");
    let text = shell.run("fill run gaps.csv");
    assert!(
        text.contains("\n1234.5,") && text.ends_with(",01067,12345678901234567891\n"),
        "{text}"
    );
}

#[test]
fn a_declared_gap_matches_its_number_in_any_spelling() {
    let shell = Shell::new();
    let cell = |row: u32| if row.is_multiple_of(5) { -999.0 } else { f64::from(row) / 7.0 };
    let rows: String = (0..60).map(|row| format!("{:.1},{}\n", cell(row), row % 7)).collect();
    shell.write("data.csv", format!("\"w, kg\",b\n{rows}"));
    shell.run("train data.csv --gap -999 --steps 5 --out run");
    shell.run("sample run -n 200 --out new.csv");
    let text = String::from_utf8(shell.read("new.csv")).unwrap();
    let cells: Vec<&str> = text.lines().skip(1).filter_map(|line| line.split(',').next()).collect();
    // A sentinel that was learnt as a number would pull other samples below the real ones.
    assert!(cells.iter().all(|cell| *cell == "-999.0" || !cell.starts_with('-')));
    assert_eq!(shell.json("score run data.csv --out scores.csv")["blank_rows"], 0);
}

#[test]
fn a_filled_date_keeps_its_order_beyond_the_training_range() {
    let shell = Shell::new();
    let row = |row: u32| {
        let [month, day] = [1 + row % 12, 1 + row % 19];
        format!("2020-{month:02}-{day:02},2020-{month:02}-{:02}\n", day + row % 5)
    };
    shell.write("data.csv", format!("ordered,shipped\n{}", (0..200).map(row).collect::<String>()));
    shell.write("late.csv", "ordered,shipped\n2026-01-01,\n");
    shell.run("train data.csv --entity none --steps 5 --out run");
    shell.run("fill run late.csv --out whole.csv");
    assert!(String::from_utf8(shell.read("whole.csv")).unwrap().contains("2026-01-01,2026-01-"));
}
