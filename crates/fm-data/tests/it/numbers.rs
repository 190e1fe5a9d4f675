//! Numbers with units, in accountants' spellings, and beyond the digits of a float.

use fm_data::ColumnType::{Category, Identifier, Integer};
use fm_data::{Format, ReadOptions};

use crate::cells::{given, read, read_like, samples, written};

fn column(cell: impl Fn(usize) -> String) -> Vec<String> {
    (0..300).map(cell).collect()
}

#[test]
fn every_spelling_gives_its_number() {
    let cases = [
        (3_790_827.0, "₹37,90,827|Rs. 37,90,827|Rs.37,90,827/-|INR 37,90,827.00|37,90,827"),
        (1234.5, "R$ 1.234,50|1 234,50 zł|CHF 1'234.50|1.234,50 EUR|US$1,234.50|kr 1\u{a0}234,50"),
        (-1234.5, "(1,234.50)|$(1,234.50)|($1,234.50)|$ (1,234.50)|(1.234,50) €|USD -1234.5"),
        (-1234.5, "1,234.50-|1.234,50- €|\u{2013}1234.5|-1234.5 °C|(1234.5%)|－１２３４.５"),
        (12.0, "12,- €|CHF 12.–|12 kg|12kg|12 km/h|12 m²|12 m2|12 sq ft|12°|12 µg/m³|12円|pH 12"),
        (12.5, "R 12.50|12.5 l/100km|12.5 m/s^2|12.5 kg CO2e|12.5\"|$12.50/hr|12,5 руб."),
    ];
    for (value, cells) in cases {
        for cell in cells.split('|') {
            let table = read("a", &[cell, ""]).unwrap_or_else(|error| panic!("{cell}: {error}"));
            assert_eq!(
                (table.schema().kind(0).is_numeric(), table.get(0, 0)),
                (true, value),
                "{cell}"
            );
            assert_eq!(read("a", &written(&table)).unwrap().get(0, 0), value, "{cell}");
        }
    }
}

#[test]
fn samples_keep_their_unit() {
    for (before, after) in [("", " kg"), ("", "ms"), ("EUR ", ""), ("$", "M"), ("₹", "")] {
        let cells = column(|row| format!("{before}{}.{}{after}", 50 + row % 41, row % 10));
        let table = read("a", &cells).unwrap();
        assert_eq!(written(&table), cells);
        assert_eq!([given(&table, &cells[1]), given(&table, "51.1")], [Some(51.1); 2]);
        assert_eq!(given(&table, "51.1 lb"), None);
        for cell in samples(&table) {
            let number = cell.strip_prefix(before).and_then(|rest| rest.strip_suffix(after));
            assert!((50.0..91.0).contains(&number.unwrap().parse::<f64>().unwrap()), "{cell}");
        }
    }
    let days = column(|row| format!("{} day{}", row / 3 + 1, if row < 3 { "" } else { "s" }));
    assert_eq!(written(&read("a", &days).unwrap())[299], "100 days");
    let commas = format!("a;b\n{}", column(|row| format!("{row},5 kg;1\n")).concat());
    assert_eq!(crate::load("a.csv", commas, &ReadOptions::default()).unwrap().get(7, 0), 7.5);
}

#[test]
fn codes_and_bands_are_no_measurements() {
    let kind = |cell: fn(usize) -> String| read("a", &column(cell)).unwrap().schema().kind(0);
    assert_eq!(kind(|row| ["36 months", "60 months"][row % 2].into()), Category);
    assert_eq!(kind(|row| ["500 g", "1 kg", "250 ml"][row % 3].into()), Category);
    let keys: [fn(usize) -> String; 8] = [
        |row| format!("{}{}", row / 6 + 1, ["A", "B", "C", "D", "E", "F"][row % 6]),
        |row| format!("{row} Oak St"),
        |row| format!("{row} MAIN ST"),
        |row| format!("{}{}.{}", char::from(b'A' + row as u8 % 26), 10 + row / 26, row % 10),
        |row| format!("{row}.jpg"),
        |row| format!("CAD-{row}"),
        |row| format!("{}Z", 4_000_000 + 977 * row),
        |row| format!("{}{}", if row % 4 == 0 { "PC " } else { "" }, 17_000 + 31 * row),
    ];
    for cell in keys {
        assert_eq!(kind(cell), Identifier, "{}", cell(4));
    }
}

#[test]
fn mixed_scales_and_unread_numbers_are_errors_that_name_the_cell() {
    let mixed = |usual: fn(usize) -> String, other: fn(usize) -> String| {
        column(|row| if row % 3 == 2 { other(row) } else { usual(row) })
    };
    let cases = [
        (mixed(|row| format!("0.{}", row + 1), |row| format!("{}%", row % 100)), "percentages"),
        (mixed(|row| format!("{}%", row + 100), |row| format!("1.{row}")), "percentages"),
        (mixed(|row| format!("{row}.5 kg"), |row| format!("{row} lb")), "another unit"),
        (mixed(|row| format!("{row}.5k"), |row| row.to_string()), "with and without a suffix"),
        (mixed(|row| format!("{row}.5"), |row| format!("<{row}")), "not a finite number"),
        (mixed(|row| (row * 77).to_string(), |row| format!("about {row}")), "not a finite number"),
    ];
    for (cells, fault) in cases {
        let message = read("a", &cells).unwrap_err();
        let place = format!("row 3 (line 4), column 'a': {:?}", cells[2]);
        assert!(message.contains(&place) && message.contains(fault), "{message}");
    }
    let unread: [fn(usize) -> String; 3] = [
        |row| format!("{row}.5 ± 0.1"),
        |row| format!("x{row}.25"),
        |row| format!("{} {row}", ["USD", "EUR", "GBP", "CHF", "JPY", "CAD"][row % 6]),
    ];
    for cell in unread {
        assert!(read("a", &column(cell)).unwrap_err().contains("column 'a'"), "{}", cell(0));
    }
    let marks = crate::load("a.csv", "a;b\n1.5;2.5\n2.5;3,5\n", &ReadOptions::default());
    assert!(marks.unwrap_err().contains("\"3,5\" has another decimal mark"));
    let slip = column(|row| if row == 9 { "12x".into() } else { format!("{row}.5") });
    assert!(read("a", &slip).unwrap_err().contains("\"12x\" is not a finite number"));
    assert_eq!(written(&read("a", &["93%", "91", "0"]).unwrap()), ["93%", "91%", "0%"]);
    let kilos = read("a", &column(|row| format!("{row} kg"))).unwrap();
    assert!(read_like(&kilos, &["160 lb"]).unwrap_err().contains("another unit"));
}

#[test]
fn huge_whole_numbers_keep_their_digits_and_vary_as_the_data_does() {
    let cases: [(i128, i128); 6] = [
        (1 << 63, 3),
        (u64::MAX as i128 - 1000, 3),
        (i64::MIN.into(), 7),
        (10i128.pow(30) + 12_345, 11),
        (1_700_000_000_000_000_123, 3_333_333_331),
        // A year of nanoseconds in whole seconds.
        (1_700_000_000_000_000_000, 100_003 * 1_000_000_000),
    ];
    for (first, step) in cases {
        let cells = column(|row| (first + step * row as i128).to_string());
        let table = read("y", &cells).unwrap();
        assert_eq!((table.schema().kind(0), &written(&table)), (Integer, &cells));
        assert_eq!(given(&table, &cells[5]), Some(table.get(5, 0)));
        assert_eq!(read_like(&table, &cells[200..]).unwrap().get(0, 0), table.get(200, 0));
        assert_ne!(table.schema().styles[&0].origin(), Some(first));

        let drawn: Vec<i128> = samples(&table).iter().map(|cell| cell.parse().unwrap()).collect();
        let steps = || drawn.iter().map(|value| (value - first) as f64 / step as f64);
        // Uniform on 0 to 299, so the mean of 2,000 has a deviation of 1.9.
        assert!((steps().sum::<f64>() / 2000.0 - 149.5).abs() < 8.0, "{first}");
        assert!(step % 1_000_000_000 != 0 || drawn.iter().all(|value| value % 1_000_000_000 == 0));

        let array = crate::written(&table, Format::Npy);
        let array = crate::load("a.npy", array, &ReadOptions::default()).unwrap();
        assert!((array.get(0, 0) / first as f64 - 1.0).abs() <= f64::EPSILON);
    }
    let wide =
        ["0", "-1", "1700000000000000000", "9223372036854775807", &format!("1{}", "0".repeat(45))];
    assert_eq!(written(&read("y", &wide).unwrap()), wide);
}

#[test]
fn a_long_column_of_nanoseconds_keeps_its_digits() {
    let cells: Vec<String> = (0..60_000i64)
        .map(|row| (1_700_000_000_000_000_001 + 1_000_003 * row).to_string())
        .collect();
    assert_eq!(written(&read("y", &cells).unwrap()), cells);
}
