use std::collections::HashSet;

use fm_data::{Format, ReadOptions, Table};

use crate::{load, written};

/// The first so many `rows` of placeholders for the column `name`, whose real cells are `real`.
fn invented(name: &str, real: &[String], rows: usize, seed: u64) -> Vec<String> {
    let lines = real.iter().enumerate().map(|(row, cell)| format!("\"{cell}\",{row}.5\n"));
    let table =
        load("a.csv", format!("{name},x\n{}", lines.collect::<String>()), &ReadOptions::default())
            .unwrap();
    let samples = Table::new(table.schema().clone().for_seed(seed), vec![0.0; 2 * rows]).unwrap();
    let text = String::from_utf8(written(&samples, Format::Csv)).unwrap();
    text.lines()
        .skip(1)
        .map(|line| line.rsplit_once(',').unwrap().0.trim_matches('"').into())
        .collect()
}

#[test]
fn invented_details_are_plausible_unique_and_never_real() {
    type Spelling = fn(usize) -> String;
    type Check<'a> = &'a dyn Fn(&str) -> bool;
    let digits = |cell: &str| cell.replace(|letter: char| letter.is_ascii_digit(), "9");
    let kinds: [(&str, Spelling, Check); 7] = [
        (
            "name",
            |row| {
                format!("Anna {}son", ["Ab", "Ce", "Di", "Fo", "Gu"][row % 5].repeat(1 + row / 5))
            },
            &|cell| cell.split(' ').count() >= 2 && !cell.contains(char::is_numeric),
        ),
        ("patient", |row| format!("{}SON, PAUL", "BA".repeat(1 + row)), &|cell| {
            cell.contains(", ") && cell == cell.to_uppercase()
        }),
        ("email", |row| format!("u{row}@firm.com"), &|cell| cell.contains("@example.")),
        ("address", |row| format!("{} Mill Road", row + 1), &|cell| {
            cell.starts_with(char::is_numeric)
        }),
        ("tel", |row| format!("(415) 555-{:04}", 37 * row), &|cell| {
            digits(cell) == "(999) 999-9999" && cell.starts_with("(415)")
        }),
        ("contact", |row| format!("+49 151 {:07}", 7919 * row), &|cell| {
            digits(cell) == "+999999999999" && cell.starts_with("+49")
        }),
        ("order_id", |row| format!("OR-{row:06}"), &|cell| digits(cell) == "OR-999999"),
    ];
    for (name, spelling, is_plausible) in kinds {
        // What was invented for one table is the likeliest to come up again for the next.
        let real = invented(name, &(0..40).map(spelling).collect::<Vec<_>>(), 3000, 0);
        assert!(real.iter().all(|cell| is_plausible(cell)), "{name}: {:?}", &real[..3]);
        let new = [0, 1].map(|seed| invented(name, &real, 20_000, seed)).concat();
        let all: HashSet<&String> = real.iter().chain(&new).collect();
        assert_eq!(all.len(), real.len() + new.len(), "{name}");
    }
}

#[test]
fn first_names_repeat_but_are_none_of_the_real_ones() {
    let real = invented(
        "first_name",
        &["Anna", "Paul", "Ravi"]
            .map(String::from)
            .into_iter()
            .cycle()
            .take(30)
            .collect::<Vec<_>>(),
        400,
        0,
    );
    let new = invented("first_name", &real, 3000, 0);
    assert!(new.iter().all(|name| !real.contains(name) && name.chars().all(char::is_alphabetic)));
    assert!(new.iter().collect::<HashSet<_>>().len() > 100);
}

#[test]
fn keys_start_as_the_real_ones_do() {
    type Spelling = fn(usize) -> String;
    let kinds: [(&str, Spelling, &[&str]); 4] = [
        ("invoice_no", |row| format!("INV-2024-{row:05}"), &["INV-2024-"]),
        ("ticket_id", |row| format!("{}-{:05}", ["EU", "US"][row % 2], 37 * row), &["EU-", "US-"]),
        ("card_number", |row| format!("4{:015}", 3_333_333_333_331 * row), &["4"]),
        (
            "phone",
            |row| format!("({}) 555-{:04}", [212, 617][row % 2], 31 * row),
            &["(212)", "(617)"],
        ),
    ];
    for (name, spelling, starts) in kinds {
        let real: Vec<String> = (0..300).map(spelling).collect();
        let new = invented(name, &real, 400, 0);
        let counts =
            starts.iter().map(|start| new.iter().filter(|cell| cell.starts_with(start)).count());
        assert!(
            counts.clone().sum::<usize>() == 400 && counts.min() > Some(150),
            "{:?}",
            &new[..5]
        );
        assert!(new.iter().all(|cell| cell.len() == real[0].len()));
        assert_eq!(real.iter().chain(&new).collect::<HashSet<_>>().len(), 700, "{name}");
    }
}
