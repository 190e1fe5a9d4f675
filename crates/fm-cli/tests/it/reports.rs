//! The verdict on a table's samples.

use serde_json::Value;

use crate::Shell;
use crate::rules::orders;

/// Training rows in `train.csv`, and others in `test.csv`.
fn split() -> Shell {
    let shell = Shell::new();
    let text = orders(1000);
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    shell.write("train.csv", lines[..701].concat());
    shell.write("test.csv", lines[0].to_owned() + &lines[701..].concat());
    shell
}

fn grades(found: &Value) -> [&str; 3] {
    ["fidelity", "rules", "privacy"].map(|topic| found["verdict"][topic]["grade"].as_str().unwrap())
}

#[test]
fn a_good_model_passes_and_its_report_shows_no_row() {
    let shell = split();
    let lone = "c0,l0,5,987.65,4938.25,938.27,5876.52,voucher,0.00\n";
    shell.write("train.csv", [shell.read("train.csv"), lone.into()].concat());
    shell.run("train train.csv --out run");
    let found = shell.json("eval run test.csv --target paid");
    assert_eq!(grades(&found), ["good"; 3], "{}", found["verdict"]);
    // Cash is just where the tip is 0.
    assert!(found["usefulness"]["samples"].as_f64().unwrap() > 0.98);
    let page = String::from_utf8(shell.read("run/report.html")).unwrap();
    assert!(page.find("Fidelity: good") < page.find("<h2>") && page.contains("<th>cash</th>"));
    assert!(["987.65", "5876", "voucher", "Scatter"].iter().all(|text| !page.contains(&format!("{text}<")) && !page.contains(&format!("\"{text}"))));
}

#[test]
fn a_model_that_memorises_fails_on_privacy() {
    let shell = split();
    shell.run("train train.csv --model exact --out run");
    let found = shell.json("eval run test.csv");
    assert_eq!(grades(&found)[2], "poor");
    let privacy = &found["privacy"];
    assert!(privacy["copies"]["excess"].as_f64().unwrap() > 1.0);
    assert!(
        privacy["membership"]["found"].as_f64().unwrap() > 0.9
            && privacy["too_close"]["found"].as_f64().unwrap() > 0.9
    );
}

#[test]
fn broken_rules_are_reported_with_the_remedy_even_if_they_were_not_sought() {
    let shell = split();
    shell.run("train train.csv --no-rules --steps 50 --out run");
    let found = shell.json("eval run");
    assert_eq!(grades(&found)[1], "poor");
    assert_eq!(found["verdict"]["rules"]["advice"], "Train again, without --no-rules.");
}

#[test]
fn another_tool_is_judged_with_or_without_a_run() {
    let shell = split();
    let real = String::from_utf8(shell.read("train.csv")).unwrap();
    let shifted = real.lines().enumerate().map(|(row, line)| match line.rsplit_once(',') {
        Some((rest, tip)) if row > 0 => format!("{rest},{}\n", tip.parse::<f64>().unwrap() + 7.0),
        _ => format!("{line}\n"),
    });
    shell.write("shifted.csv", shifted.collect::<String>());
    let found = shell.json("eval train.csv --samples shifted.csv --out page.html");
    assert_eq!(grades(&found)[..2], ["poor"; 2]);
    assert_eq!(found["giveaways"][0]["name"], "tip");
    assert!(shell.path("page.html").exists());

    shell.run("train train.csv --steps 5 --out run");
    assert_eq!(grades(&shell.json("eval run --samples test.csv")), ["good"; 3]);
    assert_eq!(grades(&shell.json("eval run test.csv --samples train.csv"))[2], "poor");
    assert!(!shell.path("run/report.html").exists());
    shell.fails("eval run --samples test.csv --nfe 4", 2, "--nfe");
    shell.fails("eval run --out train.csv --force", 1, "input");
}

#[test]
fn a_few_real_rows_or_real_keys_among_another_tools_samples_fail_on_privacy() {
    let shell = Shell::new();
    let all = orders(1600);
    let lines: Vec<&str> = all.lines().collect();
    let write = |name: &str, rows: &mut dyn Iterator<Item = (usize, usize)>| {
        let rows = rows.map(|(mail, row)| format!("u{mail}@firm.com,{}\n", lines[row]));
        shell.write(name, format!("email,{}\n{}", lines[0], rows.collect::<String>()));
    };
    write("train.csv", &mut (1..=800).map(|row| (row, row)));
    write("new.csv", &mut (801..=1600).map(|row| (row, row)));
    write("rows.csv", &mut (741..=1540).map(|row| (row + 1000, row)));
    write("keys.csv", &mut (801..=1600).map(|row| (row - 40, row)));
    let privacy = |file: &str| {
        shell.json(&format!("eval train.csv --samples {file}"))["verdict"]["privacy"].take()
    };
    assert_eq!(privacy("new.csv")["grade"], "good");
    assert_eq!(privacy("rows.csv")["grade"], "poor");
    assert_eq!(privacy("keys.csv")["text"], "5.0% of the samples have a real value of 'email'.");
}
