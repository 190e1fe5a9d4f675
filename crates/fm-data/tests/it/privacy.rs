use std::collections::HashSet;

use fm_core::{Distribution, Key, Rng, StandardNormal};
use fm_data::ColumnType::{self, Category, Identifier, Integer};
use fm_data::{Codec, Format, ReadOptions, Table, write_rows};
use rand::RngExt;

use crate::load;

fn rng(purpose: &str, index: usize) -> Rng {
    Key::new(7).purpose(purpose).index(index as u64).rng()
}

/// A number below `end` that depends on `purpose` and `index` alone.
fn pick(purpose: &str, index: usize, end: u64) -> u64 {
    rng(purpose, index).random_range(0..end)
}

fn text(header: &str, rows: usize, line: impl Fn(usize) -> String) -> String {
    (0..rows).fold(format!("{header}\n"), |text, row| text + &line(row) + "\n")
}

fn table(header: &str, rows: usize, line: impl Fn(usize) -> String) -> Table {
    load("a.csv", text(header, rows, line), &ReadOptions::default()).unwrap()
}

fn date(purpose: &str, index: usize, [first_year, years]: [u64; 2]) -> String {
    let day = pick(purpose, index, years * 336);
    format!("{}-{:02}-{:02}", first_year + day / 336, day % 336 / 28 + 1, day % 28 + 1)
}

/// A name that no list has.
fn invented_name(index: usize) -> String {
    let word = |purpose: &str| {
        let letter = |letters: &[u8], at: usize| {
            char::from(letters[pick(purpose, 9 * index + at, 5) as usize])
        };
        format!(
            "{}{}{}{}x",
            letter(b"BDKQZ", 0),
            letter(b"aeiou", 1),
            letter(b"fgvwz", 2),
            letter(b"aeiou", 3)
        )
    };
    format!("{} {}", word("first"), word("last"))
}

fn entity_of(table: &Table) -> (Vec<String>, usize) {
    let entity = table.entities().entity();
    (entity.columns.iter().map(|&column| table.schema().label(column)).collect(), entity.count)
}

/// What the codec makes of pure noise: each column's own distribution.
fn marginal(codec: &Codec, column: usize) -> Vec<f64> {
    let codes = StandardNormal(codec.width()).draw(200_000, &mut Key::new(0).rng());
    codec.decode(&codes).chunks(codec.schema().dim()).map(|row| row[column]).collect()
}

/// Every number that the codec keeps.
fn stored_numbers(codec: &Codec) -> Vec<f64> {
    let text = format!("{codec:?}");
    text.split([' ', ',', '(', ')', '[', ']']).filter_map(|word| word.parse().ok()).collect()
}

type Cells = fn(usize) -> String;

#[test]
fn personal_columns_are_private_however_often_they_repeat() {
    let cases: [(&str, usize, Cells); 15] = [
        ("patient", 6, invented_name),
        ("who", 40, invented_name),
        ("a", 4, |one| ["Anna Berg", "Li, Peter", "Dr. Okafor", "John Q. Voss"][one].into()),
        ("surname", 3, |one| ["Berg", "Voss", "Okafor"][one].into()),
        ("tel", 5, |one| format!("030 55{one} 1234")),
        ("phone", 5, |one| (4_409_834_919 + 7919 * one).to_string()),
        ("a", 5, |one| format!("+49155563613{one}4")),
        ("a", 5, |one| format!("DE7178852415835330848{one}")),
        ("a", 5, |one| format!("{} Meyer Street", one + 3)),
        ("a", 5, |one| format!("Lindenweg {}", one + 3)),
        ("a", 5, |one| format!("192.0.2.{one}")),
        ("mrn", 12, |one| (8_000_000 + pick("mrn", one, 999_999)).to_string()),
        ("acctno", 12, |one| (5 + one).to_string()),
        ("a", 30, |one| (2_000_000_000 + pick("a", one, 7_000_000_000)).to_string()),
        ("a", 30, |one| format!("HX-{:06}", pick("a", one, 999_999))),
    ];
    for (name, people, cell) in cases {
        let table =
            table(&format!("{name},x"), 1200, |row| format!("\"{}\",{row}.5", cell(row % people)));
        assert_eq!(table.schema().kind(0), Identifier, "{name}: {}", cell(0));
        assert!(table.schema().categories.is_empty() && table.column(0).all(|value| value == 0.0));
        assert!(table.remark().unwrap().contains(&format!("`types: {name}=category`")));
    }
}

#[test]
fn ordinary_columns_stay_real() {
    let cases: [(&str, ColumnType, Cells); 10] = [
        ("pickup_zone", Category, |row| invented_name(row % 60)),
        ("product_name", Category, |row| invented_name(row % 40)),
        ("name", Category, |row| ["setosa", "virginica"][row % 2].into()),
        ("card", Category, |row| ["Visa", "American Express", "Maestro"][row % 3].into()),
        ("customer", Category, |row| ["Loyal Customer", "New Customer"][row % 2].into()),
        ("zip", Category, |row| format!("0{}", 1067 + row % 60)),
        ("band", Category, |row| ["10000-49999", "50000-99999"][row % 2].into()),
        ("phone_calls", Integer, |row| pick("calls", row, 90).to_string()),
        ("price", Integer, |row| (100_000 + pick("price", row, 900_000)).to_string()),
        ("logged", Integer, |row| (1_700_000_000 + pick("logged", row, 9_000_000)).to_string()),
    ];
    for (name, kind, cell) in cases {
        let table = table(&format!("{name},x"), 1200, |row| format!("{},{row}.5", cell(row)));
        assert_eq!((table.schema().kind(0), table.remark()), (kind, None), "{name}");
    }
}

/// The details of one of 150 people, and then what differs between their visits.
fn visit(row: usize) -> String {
    let one = row % 150;
    let zip = pick("zip", one, 40);
    let sex = pick("sex", one, 2);
    let visited = date("visit", row, [2023, 2]);
    format!(
        "0{},s{sex},d{},{visited},{}",
        1000 + zip,
        pick("ill", one, 6),
        50 + pick("pulse", row, 60)
    )
}

#[test]
fn the_entity_is_a_key_or_the_columns_that_repeat_together() {
    let found = |first: &str, cell: Cells| {
        let header = format!("{first},zip,sex,illness,day,pulse");
        entity_of(&table(&header, 1800, |row| format!("{},{}", cell(row), visit(row))))
    };
    let with_doctors = |row| format!("{row},{},{}", row % 150, invented_name(row % 29));
    assert_eq!(found("visit_id,patient_id,doctor", with_doctors), (vec!["patient_id".into()], 150));
    let without_keys: [(&str, Cells); 3] = [
        ("a", |row| date("born", row % 150, [1930, 70])),
        ("a", |row| format!("k{}", row % 150)),
        ("a,b", |row| format!("{},{}", pick("age", row % 150, 50), pick("height", row % 150, 40))),
    ];
    for (first, cell) in without_keys {
        let (columns, count) = found(first, cell);
        assert!(count == 150 && columns.contains(&"zip".into()), "{}: {columns:?}", cell(0));
    }
}

#[test]
fn the_person_is_found_behind_other_keys_and_blank_ones() {
    let count = |header: &str, keys: Cells| {
        let line = |row: usize| {
            let one = row / 2 % 150;
            format!(
                "{},{},{},{row}.5",
                keys(row),
                date("a", one, [1930, 70]),
                30_000 + pick("b", one, 90_000)
            )
        };
        entity_of(&table(&format!("{header},a,b,x"), 1800, line)).1
    };
    assert_eq!(count("order_id,buyer", |row| format!("{},b{}", row / 2, row / 2 % 150)), 150);
    assert_eq!(count("visit_id", |row| (row / 2).to_string()), 150);
    assert_eq!(
        count("user_id,Kundennr", |row| format!("{},{}", pick("clerk", row, 40), row / 2 % 150)),
        150
    );
    let sometimes =
        |row| if pick("blank", row, 3) == 0 { String::new() } else { (row / 2 % 150).to_string() };
    assert_eq!(count("employee_id", sometimes), 150);
}

#[test]
fn one_frequent_person_counts_once() {
    let line = |row: usize| match row {
        ..200 => format!("1921-03-17,987654,{row}.5"),
        _ => format!("{},{},{row}.5", date("a", row, [1930, 70]), 30_000 + pick("b", row, 90_000)),
    };
    let table = table("a,b,x", 1000, line);
    assert_eq!(entity_of(&table).1, 801);
    assert!(!stored_numbers(&Codec::tabular(&table).unwrap()).contains(&987_654.0));
}

#[test]
fn a_personal_cell_in_an_ordinary_column_is_left_out() {
    let note = |row: usize| ["write to ann@example.org", "paid", "open", "late", "lost"][row % 5];
    let codec =
        Codec::tabular(&table("note,x", 500, |row| format!("{},{row}.5", note(row)))).unwrap();
    assert_eq!(codec.schema().categories[&0], ["late", "lost", "open", "paid"]);
}

#[test]
fn prices_places_and_calendars_are_no_entities() {
    let sale = |row| {
        let price = 5 + pick("price", row, 60);
        let count = 1 + pick("count", row, 9);
        let zone = pick("zone", row, 80);
        let day = pick("day", row, 28);
        let amounts = format!("{price},{count},{},{}", price * count, 19 * price * count);
        format!(
            "{amounts},z{zone},b{},2024-02-{:02},w{},{}",
            zone % 5,
            day + 1,
            day % 7,
            pick("heat", day as usize, 30)
        )
    };
    let table = table("price,count,total,tax,from,to,day,weekday,heat,x", 5000, |row| {
        format!("{},{row}.5", sale(row))
    });
    assert_eq!(entity_of(&table), (vec![], 5000));
}

#[test]
fn an_unsure_key_is_private_until_it_is_declared_public() {
    let line = |row| {
        let code = pick("code", row, 60) as usize;
        format!("k{code},d{},{}.25,{row}.5", pick("group", code, 5), pick("cost", code, 90))
    };
    let text = text("code,group,cost,x", 1500, line);
    let unsure = load("a.csv", &text, &ReadOptions::default()).unwrap();
    assert_eq!((unsure.schema().kind(0), entity_of(&unsure).1), (Identifier, 60));
    let options =
        ReadOptions { types: [("code".into(), Category)].into(), ..ReadOptions::default() };
    let public = load("a.csv", &text, &options).unwrap();
    assert_eq!(entity_of(&public).1, 1500);
    assert!(
        Codec::tabular(&public).unwrap().schema().categories[&0]
            .iter()
            .all(|word| !word.is_empty())
    );
}

#[test]
fn the_entity_can_be_named_and_a_word_of_one_is_left_out() {
    let line = |row: usize| {
        format!("g{},{},{row}.5", row % 12, if row % 12 == 3 { "rare" } else { "usual" })
    };
    let named = |name: &str| {
        let options = ReadOptions { entity: vec![name.into()], ..ReadOptions::default() };
        load("a.csv", text("group,job,x", 240, line), &options)
    };
    let table = named("group").unwrap();
    assert_eq!((entity_of(&table).1, table.schema().kind(0)), (12, Identifier));
    assert!(!format!("{:?}", Codec::tabular(&table).unwrap()).contains("rare"));
    assert_eq!(entity_of(&named("none").unwrap()).1, 240);
    assert!(named("nobody").unwrap_err().contains("there is no column 'nobody'"));
}

#[test]
fn identical_rows_count_once_unless_chance_explains_them() {
    let measured =
        |row| ["a", "b", "c", "d"].map(|name| format!("{}.5", pick(name, row % 60, 900))).join(",");
    assert_eq!(entity_of(&table("a,b,c,d", 1200, measured)).1, 60);
    let answers = |row| ["a", "b", "c"].map(|name| format!("w{}", pick(name, row, 3))).join(",");
    assert_eq!(entity_of(&table("a,b,c", 1200, answers)).1, 1200);
    let invoice = |row| {
        let count = 1 + pick("count", row, 9);
        let price = 7 + 3 * pick("price", row, 10);
        format!("{count},{price},{},{},w{}", count * price, 19 * count * price, pick("pay", row, 2))
    };
    assert_eq!(entity_of(&table("count,price,total,tax,pay", 1500, invoice)).1, 1500);
}

#[test]
fn no_value_of_one_entity_is_stored_or_piles_up() {
    let salary = |one| if one == 5 { 2_345_678 } else { 30_000 + pick("salary", one, 60_000) };
    let table = table("employee_id,salary,born,left,bonus", 2000, |row| {
        let one = row % 400;
        let bonus = if one == 9 { "123456.78" } else { "" };
        format!(
            "{one},{},{},{},{bonus}",
            salary(one),
            date("born", one, [1950, 40]),
            date("left", one, [2000, 20])
        )
    });
    let codec = Codec::tabular(&table).unwrap();
    let stored = stored_numbers(&codec);
    for column in 1..5 {
        let values: Vec<f64> =
            table.column(column).take(400).filter(|value| !value.is_nan()).collect();
        let lone =
            values.iter().filter(|&one| values.iter().filter(|&other| other == one).count() == 1);
        assert_eq!(lone.copied().find(|value| stored.contains(value)), None);
    }
    assert!(!marginal(&codec, 1).contains(&2_345_678.0));
    assert!(codec.constant(4).unwrap().is_nan());
    codec.check_given(1, 2_345_678.0).unwrap();

    let points = self::table("x", 500, |row| {
        format!("{:.4}", StandardNormal(1).draw(1, &mut rng("x", row))[0])
    });
    let stored = stored_numbers(&Codec::standardizing(&points).unwrap());
    let extremes = [f64::min, f64::max].map(|extreme| points.column(0).reduce(extreme).unwrap());
    assert!(!extremes.iter().any(|value| stored.contains(value)));
}

#[test]
fn an_outlier_keeps_its_share_and_a_wide_gap_stays_empty() {
    let amount =
        |row| if row == 17 { 1e7 } else { 10.0 + pick("amount", row, 20_000) as f64 / 100.0 };
    let table = table("amount,until", 1000, |row| {
        let until = if row % 4 == 0 {
            "9999-12-31 23:59:59".into()
        } else {
            format!("{} 08:{:02}:00", date("until", row, [2021, 2]), row % 60)
        };
        format!("{:.2},{until}", amount(row))
    });
    let codec = Codec::tabular(&table).unwrap();
    let amounts = marginal(&codec, 0);
    // 200 are expected, and their standard error is 14.
    assert!((150..250).contains(&amounts.iter().filter(|&&amount| amount > 300.0).count()));
    let mean = amounts.iter().sum::<f64>() / amounts.len() as f64;
    assert!((0.6..1.2).contains(&(mean / 1e4)), "{mean}");
    let cells: HashSet<String> =
        marginal(&codec, 1).into_iter().map(|until| codec.schema().cell(1, until)).collect();
    let late: Vec<&String> = cells.iter().filter(|cell| cell.as_str() > "2023-01-03").collect();
    assert_eq!(late, ["9999-12-31 23:59:59"]);
    assert!(cells.iter().all(|cell| cell.contains(" 08:") || cell.starts_with("9999")));
}

#[test]
fn new_keys_are_unique_across_seeds_and_spelled_like_the_real_ones() {
    let cases: [Cells; 4] = [
        |row| (100_000 + row * 599).to_string(),
        |row| format!("OR-{:06}", row * 7919 % 999_983),
        |row| format!("4{:015}", pick("card", row, 1 << 49)),
        |row| format!("{:08x}-{:016x}", pick("a", row, 1 << 32), pick("b", row, u64::MAX)),
    ];
    for cell in cases {
        let table = table("id,x", 1500, |row| format!("{},{row}.5", cell(row)));
        let mut seen: HashSet<String> = (0..1500).map(cell).collect();
        for seed in [0, 1, 42] {
            let mut bytes = Vec::new();
            let schema = table.schema().clone().for_seed(seed);
            let rows = [Ok([0.0; 2].repeat(5000))].into_iter();
            write_rows::<std::io::Error>(&mut bytes, Format::Csv, &schema, 5000, rows).unwrap();
            for line in String::from_utf8(bytes).unwrap().lines().skip(1) {
                let key = line.split(',').next().unwrap();
                assert_eq!((key.len(), key.find('-')), (cell(0).len(), cell(0).find('-')), "{key}");
                assert!(seen.insert(key.into()), "{key}");
            }
        }
    }
}
