//! A table that a program builds is the table that a CSV file with the same cells gives.

use fm_data::{Codec, Column, ColumnType, ReadOptions, Schema, Table};

use crate::load;

fn text(rows: usize, cell: impl Fn(usize) -> String) -> Column {
    Column::Text((0..rows).map(cell).collect())
}

fn numbers(rows: usize, value: impl Fn(usize) -> f64) -> Column {
    Column::Numbers((0..rows).map(value).collect())
}

/// Four visits of each patient, with a column of each type.
fn visits(rows: usize) -> Vec<(&'static str, Column)> {
    let paid = |row: usize| (!row.is_multiple_of(7)).then_some(row % 3 == 1);
    vec![
        (
            "patient_id",
            Column::Integers((0..rows).map(|row| Some(7000 + row as i64 / 4)).collect()),
        ),
        ("email", text(rows, |row| format!("user{}@example.org", row / 4))),
        ("ward", text(rows, |row| ["north", " south ", "", "east"][row * row % 7 % 4].into())),
        ("day", text(rows, |row| format!("{}/{}/2024", 1 + row % 28, 1 + row % 12))),
        ("booked", numbers(rows, |row| (20_240_101 + 100 * (row % 12) + row % 27) as f64)),
        ("fee", text(rows, |row| format!("${}.50", 20 + row * 37 % 900))),
        ("dose", numbers(rows, |row| if row % 11 == 0 { f64::NAN } else { (row as f64).sin() })),
        ("pulse", numbers(rows, |row| (55 + row * 13 % 50) as f64)),
        ("paid", Column::Booleans((0..rows).map(paid).collect())),
    ]
}

fn csv(columns: &[(&str, Column)], rows: usize) -> String {
    let cell = |column: &Column, row: usize| match column {
        Column::Numbers(all) if all[row].is_nan() => None,
        Column::Numbers(all) => Some(all[row].to_string()),
        Column::Integers(all) => all[row].map(|value| value.to_string()),
        Column::Booleans(all) => all[row].map(|value| value.to_string()),
        Column::Text(all) => Some(all[row].clone()),
        _ => unreachable!(),
    };
    let mut text = columns.iter().map(|column| column.0).collect::<Vec<_>>().join(",");
    for row in 0..rows {
        let cells = columns.iter().map(|column| cell(&column.1, row).unwrap_or_default());
        text += &format!("\n{}", cells.collect::<Vec<_>>().join(","));
    }
    text
}

#[test]
fn columns_get_the_types_entities_and_encoding_of_a_file() {
    let declared = ReadOptions {
        conditions: vec!["pulse".into()],
        types: [("booked".into(), ColumnType::Integer)].into(),
        gaps: vec!["east".into()],
        ..ReadOptions::default()
    };
    // Past 50,000 distinct cells, a column is read in another way.
    for (rows, options) in
        [(400, ReadOptions::default()), (400, declared), (60_000, <_>::default())]
    {
        let columns = visits(rows);
        let built = Table::from_columns(&columns, &options).unwrap();
        let read = load("visits.csv", csv(&columns, rows), &options).unwrap();
        assert_eq!(built.schema(), read.schema());
        assert_eq!(built.fingerprint(), read.fingerprint());
        assert_eq!(built.remark(), read.remark());
        assert_eq!(built.entities().entity().count, rows / 4);
        assert_eq!(Codec::tabular(&built).unwrap(), Codec::tabular(&read).unwrap());
    }
    use ColumnType::*;
    let table = Table::from_columns(&visits(400), &ReadOptions::default()).unwrap();
    let types: Vec<_> = (0..9).map(|column| table.schema().kind(column)).collect();
    assert_eq!(
        types,
        [Identifier, Identifier, Category, Date, Date, Number, Number, Integer, Boolean]
    );
}

#[test]
fn columns_come_back_and_are_read_like_a_models() {
    let columns = visits(400);
    let table = Table::from_columns(&columns, &ReadOptions::default()).unwrap();
    let mut back = table.to_columns();
    assert_eq!(back[7].1, columns[7].1);
    assert_ne!(back[1].1, columns[1].1);
    back.reverse();
    let again = Table::from_columns_like(&back, table.schema(), &ReadOptions::default()).unwrap();
    assert_eq!(again.fingerprint(), table.fingerprint());
}

#[test]
fn a_decimal_comma_in_text_leaves_numbers_alone() {
    let columns =
        [("a", text(30, |row| format!("{row},25"))), ("b", numbers(30, |row| row as f64 + 0.125))];
    let table = Table::from_columns(&columns, &ReadOptions::default()).unwrap();
    assert_eq!([table.get(1, 0), table.get(1, 1)], [1.25, 1.125]);
}

#[test]
fn named_numbers_get_types_and_keep_their_meaning() {
    let mut schema = Schema::named(["customer_id", "day", "pet"]);
    schema.categories.insert(2, vec!["dog".into(), "cat".into()]);
    let row = |row: usize| [5000 + row / 2, 20_240_101 + row % 28, row % 2].map(|at| at as f64);
    let table = Table::new(schema, (0..400).flat_map(row).collect()).unwrap();
    let profiled = table.profiled().unwrap();
    assert_eq!(profiled.schema().kind(0), ColumnType::Identifier);
    assert_eq!(profiled.entities().entity().count, 200);
    assert_eq!(profiled.gather(0..2), [0.0, 20_240_101.0, 0.0, 0.0, 20_240_102.0, 1.0]);
    assert_eq!(profiled.schema().categories[&2], ["dog", "cat"]);

    let array = Table::new(Schema::unnamed(3), table.values().into()).unwrap();
    assert!(!array.profiled().unwrap().schema().is_typed());
}

#[test]
fn faults_are_named_by_column_and_row() {
    let usual = ReadOptions::default;
    let infinite = numbers(30, |row| if row == 4 { f64::INFINITY } else { row as f64 + 0.5 });
    let short = || ("a", numbers(3, |row| row as f64));
    for (columns, options, expected) in [
        (vec![], usual(), "no rows"),
        (vec![short(), ("b", numbers(2, |_| 0.0))], usual(), "'b' has 2 rows, but 'a' has 3"),
        (vec![("a", infinite)], usual(), "row 5, column 'a': \"inf\" is not a finite number"),
        (vec![short()], ReadOptions { header: Some(true), ..usual() }, "`header` cannot apply"),
    ] {
        let message = Table::from_columns(&columns, &options).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
