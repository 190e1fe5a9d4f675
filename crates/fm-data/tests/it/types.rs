use fm_data::ColumnType::{self, *};
use fm_data::{DateOrder, Format, ReadOptions, Table};

use crate::{load, written};

/// A file with a column of that name and these cells, beside one of numbers.
fn beside_numbers(name: &str, cell: impl Fn(usize) -> String) -> String {
    (0..120).fold(format!("{name},x\n"), |text, row| text + &format!("{},{row}.5\n", cell(row)))
}

fn read(text: &str) -> Result<Table, String> {
    load("a.csv", text, &ReadOptions::default())
}

fn text_of(table: &Table) -> String {
    String::from_utf8(written(table, Format::Csv)).unwrap()
}

type Cells = fn(usize) -> String;

#[test]
fn types_are_inferred_and_cells_are_written_as_they_were() {
    let cases: [(ColumnType, Cells); 12] = [
        (Number, |row| format!("{:.2}", row as f64 / 4.0)),
        (Number, |row| format!("${}.50", row * 7)),
        (Integer, |row| format!("{}%", row % 50)),
        (Integer, |row| if row % 9 == 0 { "NA".into() } else { (row * row).to_string() }),
        (Integer, |row| (1900 + row).to_string()),
        (Category, |row| ["01067", "10115"][usize::from(row < 100)].into()),
        (Category, |row| ["1", "2", "4+"][row % 3].into()),
        (Category, |row| ["None", "Brick", ""][row % 3].into()),
        (Boolean, |row| ["Yes", "No", "?"][row % 3].into()),
        (Date, |row| format!("{:02}/03/2024 17:{:02}", row % 28 + 1, row % 60)),
        (Date, |row| format!("2024-02-{:02}T23:30:00+05:30", row % 28 + 1)),
        (Date, |row| format!("{:02}:15:00", row % 24)),
    ];
    for (kind, cell) in cases {
        let text = beside_numbers("a", cell);
        let table = read(&text).unwrap();
        assert_eq!((table.schema().kind(0), text_of(&table)), (kind, text));
    }
}

#[test]
fn keys_and_free_text_are_not_kept() {
    let cases: [(&str, ColumnType, Cells, &str); 6] = [
        ("a", Identifier, |row| (row + 1).to_string(), "999"),
        ("CustomerID", Identifier, |row| (row / 3 * 977).to_string(), "99999"),
        ("a", Identifier, |row| format!("K-{row}"), "K-"),
        ("a", Identifier, |row| format!("p{}@example.org", row % 5), "@example."),
        ("last name", Identifier, |row| format!("N{}", row / 2), "N"),
        ("a", Text, |row| format!("called about the bill of week {}", row / 2), "synthetic-9"),
    ];
    for (name, kind, cell, part) in cases {
        let table = read(&beside_numbers(name, cell)).unwrap();
        assert_eq!(
            (table.schema().kind(0), table.schema().categories.len()),
            (kind, 0),
            "{}",
            cell(1)
        );
        assert!(table.column(0).all(|value| value == 0.0));
        let text = text_of(&table);
        let first = text.lines().nth(1).unwrap().strip_suffix(",0.5").unwrap();
        let shape = first.replace(|letter: char| letter.is_ascii_digit(), "9");
        assert!(
            shape.contains(part) && (0..table.count()).all(|row| cell(row) != first),
            "{first}"
        );
    }
}

#[test]
fn a_type_can_be_overridden() {
    let typed = |kind, text: &str| {
        load(
            "a.csv",
            text,
            &ReadOptions { types: [("A".into(), kind)].into(), ..ReadOptions::default() },
        )
    };
    let text = beside_numbers("a", |row| format!("{row:03}"));
    assert_eq!(typed(Number, &text).unwrap().get(7, 0), 7.0);
    assert_eq!(typed(Category, &text).unwrap().schema().categories[&0].len(), 120);
    assert!(typed(Date, &text).unwrap_err().contains("row 1 (line 2), column 'a'"));
}

#[test]
fn spellings_of_one_value_agree() {
    let values = |cells: [&str; 3]| {
        let table =
            read(&format!("a,x\n{}\n", cells.map(|cell| format!("\"{cell}\",1.5")).join("\n")))
                .unwrap();
        table.column(0).map(|value| if value.is_nan() { -1.0 } else { value }).collect::<Vec<_>>()
    };
    for day in [
        "2024-01-31",
        "31/01/2024",
        "1/31/2024",
        "31.01.2024",
        "2024/01/31",
        "31 Jan 2024",
        "January 31, 2024",
        "31-Jan-24",
        "2024-01-31T01:00:00+01:00",
        "1/31/24 12:00 AM",
    ] {
        assert_eq!(values([day, "n/a", day]), [1_706_659_200.0, -1.0, 1_706_659_200.0], "{day}");
    }
    assert_eq!(values(["(1,200.50)", "null", "-$3"]), [-1200.5, -1.0, -3.0]);
    assert_eq!(values(["caf\u{e9}", "cafe\u{301}", "Caf\u{e9}"]), [0.0; 3]);
}

#[test]
fn what_is_ambiguous_names_its_remedy() {
    let text = "day,x\n01/02/2024,1\n03/04/2024,2\n";
    assert!(read(text).unwrap_err().contains("pass `dates: day-first` or `dates: month-first`"));
    let first = |order| {
        load("a.csv", text, &ReadOptions { dates: Some(order), ..ReadOptions::default() })
            .unwrap()
            .get(0, 0)
    };
    assert_eq!(first(DateOrder::DayFirst) - first(DateOrder::MonthFirst), 30.0 * 86_400.0);
    assert!(read("from,to\n01/02/2024,25/02/2024\n03/04/2024,05/04/2024\n").is_ok());

    let stray =
        beside_numbers(
            "a",
            |row| if row % 40 == 5 { "unknown".into() } else { format!("{row}.25") },
        );
    assert!(read(&stray).unwrap_err().contains("row 6 (line 7), column 'a': \"unknown\" is not a finite number; correct it, pass it to `gaps`"));
    assert!(
        load(
            "a.csv",
            &stray,
            &ReadOptions { gaps: vec!["unknown".into()], ..ReadOptions::default() }
        )
        .unwrap()
        .get(5, 0)
        .is_nan()
    );
    assert!(read("a,b\n$1,1\n€2,2\n$3,3\n").unwrap_err().contains("another unit"));
    assert!(read("a,b\nx,1\nx,2\nTotal,3\n").unwrap_err().contains("row 3 (line 4) holds totals"));
}

#[test]
fn tables_of_words_find_their_header_and_delimiter() {
    let shape = |text: &str| {
        read(text)
            .map(|table| (table.schema().names.clone().map(|names| names.join("+")), table.count()))
    };
    let rows = "red,a|b\nred,c|d\nblue,a|b\n";
    let expected = Ok((Some("colour+tags".to_owned()), 3));
    assert_eq!(shape(&format!("colour,tags\n{rows}")), expected);
    assert_eq!(shape(&format!("A survey\n\ncolour,tags\n{rows}")), expected);
    assert_eq!(shape("red,a\nred,c\nblue,a\n"), Ok((None, 3)));
    assert_eq!(
        shape("Exported,2024-01-31,\n,,\nname,x,y\nann,1,2\nann,3,4\nbo,5,6\n"),
        Ok((Some("name+x+y".into()), 3))
    );
}

#[test]
fn long_columns_settle_early_and_too_many_categories_are_refused() {
    let rows = |cell: Cells| {
        (0..160_000)
            .fold("a,b\n".to_owned(), |text, row| text + &format!("{},{}.5\n", cell(row), row))
    };
    let table = read(&rows(|row| format!("u{row}"))).unwrap();
    assert_eq!((table.schema().kind(0), table.get(159_999, 1)), (Identifier, 159_999.5));
    assert!(
        read(&rows(|row| format!("c{}", row / 3)))
            .unwrap_err()
            .contains("more than 50000 categories")
    );
}
