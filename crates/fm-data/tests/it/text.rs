use fm_data::{DecimalMark, Format, ReadOptions, Schema, Table};

use crate::{columns, load, written};

const CLEAN: &str = "x,y\n1.5,-2\n1200.25,4\n0.5,6\n";
const VALUES: [f64; 6] = [1.5, -2.0, 1200.25, 4.0, 0.5, 6.0];

fn read(text: impl AsRef<[u8]>) -> Result<Table, String> {
    load("points.csv", text, &ReadOptions::default())
}

/// `table` without its styles, which say how it was spelled.
fn plain(table: Result<Table, String>) -> Result<Table, String> {
    table.map(|table| {
        Table::new(
            Schema { styles: Default::default(), ..table.schema().clone() },
            table.values().into(),
        )
        .unwrap()
    })
}

#[test]
fn files_as_people_save_them_equal_the_clean_one() {
    let expected = Table::new(Schema::named(["x", "y"]), VALUES.into()).unwrap();
    let variants = [
        CLEAN.to_owned(),
        CLEAN.trim_end().to_owned(),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "  "),
        CLEAN.replace(',', ", "),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', "\n\n,\n"),
        CLEAN.replace("1200.25", "\"1,200.25\"").replace("-2", "\u{2212}2"),
        CLEAN.replace("1200.25", "1.20025E+3").replace("x,y", "\"x\", \"y\""),
        format!("# {CLEAN}"),
        format!("# made by a logger, v2\n# 2024\n{CLEAN}# the end\n"),
        format!("Survey of 2024\n\n{CLEAN}"),
        format!("Survey,\n,\n{CLEAN}"),
    ];
    for text in variants {
        assert_eq!(plain(read(&text)).as_ref(), Ok(&expected), "{text:?}");
    }
    let utf16: Vec<u8> =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(plain(read(utf16)), Ok(expected));
}

#[test]
fn a_header_is_told_from_a_first_row() {
    let shape = |table: Result<Table, String>| {
        table.map(|table| (table.schema().names.is_some(), table.count())).unwrap()
    };
    assert_eq!(
        plain(read(&CLEAN[4..])),
        Ok(Table::new(Schema::unnamed(2), VALUES.into()).unwrap())
    );
    assert_eq!(shape(read("height\n1\n2\n3\n")), (true, 3));
    assert_eq!(shape(read("1\n2\n3\n")), (false, 3));
    assert_eq!(shape(read("0,1\n0.5,0.25\n1.5,2.5\n")), (true, 2));
    assert_eq!(shape(read("0,1\n5,2\n1,2\n")), (false, 3));
    assert_eq!(shape(read("size,2020\n5,2\n1,2\n")), (true, 2));
    assert_eq!(shape(load("a.csv", "M,0.5\nF,0.7\nF,0.1\n", &columns("2"))), (false, 3));
    let forced = ReadOptions { header: Some(true), ..ReadOptions::default() };
    assert_eq!(shape(load("a.csv", "10,20\n5,2\n1,2\n", &forced)), (true, 2));
}

#[test]
fn columns_are_picked_by_name_number_or_range() {
    let text = "id,a,b,c\nx,1,2,3\ny,4,5,\nz,7,8,9\n";
    let table = plain(load("a.csv", text, &columns("b,a"))).unwrap();
    assert_eq!(
        table,
        Table::new(Schema::named(["b", "a"]), vec![2.0, 1.0, 5.0, 4.0, 8.0, 7.0]).unwrap()
    );
    assert_eq!(plain(load("a.csv", text, &columns("3,2"))), Ok(table));
    assert_eq!(
        plain(load("a.csv", text, &columns("2-3"))).unwrap().schema(),
        &Schema::named(["a", "b"])
    );
    assert!(load("a.csv", text, &columns("d")).unwrap_err().contains("the columns are id,a,b,c"));
    assert!(load("a.csv", text, &columns("a,2")).unwrap_err().contains("twice"));
}

#[test]
fn errors_name_the_file_the_row_and_the_column() {
    let cases = [
        ("x,y\n1,2\n3,oops\n5,6\n", "row 2 (line 3), column 'y': \"oops\" is not a finite number"),
        ("x,y\r\n1,2\r\n\r\n3,oops\r\n5,6\r\n", "row 2 (line 4), column 'y'"),
        ("x,y\n1,oops\n3,4\n5,6\n7,8\n", "row 1 (line 2), column 'y'"),
        ("x,y\n1,2\n3,inf\n5,6\n", "row 2 (line 3), column 'y'"),
        ("x,y\n#DIV/0!,2\n3,4\n5,6\n7,8\n", "row 1 (line 2), column 'x'"),
        ("x,y\nkg,m\n3,4\n5,6\n7,8\n", "both 'x,y' and 'kg,m' could be the header"),
        ("x,y\n1,2\n3\n5,6\n", "row 2 (line 3) has 1 cells"),
        ("x,y\n1,2\n3,4,5\n5,6\n", "row 2 (line 3) has 3 cells"),
        ("x\n1,5\n2,25\n3,5\n", "one name for each of the 2 columns"),
        ("x,y\n", "no rows below the header"),
        ("", "no rows"),
        ("PK\u{3}\u{4}\0\0", "not a text file"),
    ];
    for (text, expected) in cases {
        let message = read(text).unwrap_err();
        assert!(
            message.contains("points.csv: ") && message.contains(expected),
            "{text:?}: {message}"
        );
    }
}

#[test]
fn a_gap_keeps_its_row() {
    let cases = [
        ("x,y\n1,2\n#N/A,4\n5,6\n", [1, 0]),
        ("name,x\nann,\nbob,2\ncy,3\n", [0, 1]),
        ("x,y\nNA,NA\n3,4\n5,6\n", [0, 0]),
        ("1,2\n3,\n5,6\n", [1, 1]),
        ("x\n1\n\"\"\n3\n", [1, 0]),
    ];
    for (text, [row, column]) in cases {
        let table = read(text).unwrap();
        assert!(table.count() == 3 && table.get(row, column).is_nan(), "{text:?}");
    }
}

#[test]
fn an_ambiguous_mark_needs_an_option() {
    let text = "a;b\n1,250;3\n2,500;4\n";
    assert!(read(text).unwrap_err().contains("`decimal: "));
    let with = |mark| {
        load("a.csv", text, &ReadOptions { decimal: Some(mark), ..ReadOptions::default() })
            .unwrap()
            .values()[0]
    };
    assert_eq!((with(DecimalMark::Comma), with(DecimalMark::Point)), (1.25, 1250.0));
}

#[test]
fn written_text_reads_back_and_holds_no_formula() {
    assert_eq!(written(&read(CLEAN).unwrap(), Format::Csv), CLEAN.as_bytes());
    let table = Table::new(Schema::named(["=1+1", "a,b", "-3"]), vec![1e-12, 1.7e18, 0.1]).unwrap();
    assert_eq!(
        String::from_utf8(written(&table, Format::Csv)).unwrap(),
        "'=1+1,\"a,b\",-3\n1e-12,1.7e+18,0.1\n"
    );
}

#[test]
fn a_quote_that_is_never_closed_does_not_swallow_the_file() {
    let text = format!("a,b\n{}1,\"x\n{}", "1,x\n".repeat(100), "2,y\n".repeat(100));
    let message = load("open.csv", text, &ReadOptions::default()).unwrap_err();
    assert!(message.contains("row 101 opens a quote"), "{message}");
}

#[test]
fn a_decimal_mark_that_first_matters_late_in_the_file_is_asked_for() {
    let text = format!("a;b\n{}1,997;2\n", "1;2\n".repeat(3000));
    assert!(load("late.csv", text, &ReadOptions::default()).unwrap_err().contains("`decimal: "));
}

#[test]
fn the_last_day_of_the_calendar_comes_back() {
    let text = "until,n\n2024-01-31,1\n9999-12-31,2\n";
    let table = load("dates.csv", text, &ReadOptions::default()).unwrap();
    assert_eq!(crate::written(&table, fm_data::Format::Csv), text.as_bytes());
}

#[test]
fn a_stray_zero_in_front_leaves_fractions_numbers() {
    let rows: String = (0..100).map(|row| format!("{row}.5\n")).collect();
    let table = load("slip.csv", format!("size\n{rows}05\n"), &ReadOptions::default()).unwrap();
    assert_eq!(table.get(100, 0), 5.0);
}

#[test]
fn years_and_counts_can_be_names() {
    let names =
        |text: &str| read(text).unwrap().schema().names.clone().map(|names| names.join(","));
    for header in ["country,2021,2022", "country,2010,2000", "# of items,a,b"] {
        let first = if header.starts_with('#') { "7" } else { "fr" };
        let text = format!("{header}\n{first},45,57\n{first},62,56\n{first},3000,1\n");
        assert_eq!(names(&text).as_deref(), Some(header));
    }
    assert_eq!(names("ann,2021,2022\nbob,1990,2004\ncy,2001,2003\n"), None);
    assert_eq!(names("fr,2021\nfr,5\nde,7\n"), None);
}

#[test]
fn an_accountants_dash_is_zero() {
    assert_eq!(read("amount\n $-   \n $37.17 \n $ - \n").unwrap().values(), [0.0, 37.17, 0.0]);
}

#[test]
fn two_digit_years_stay_together() {
    let dates = |years: &[u32], digits: u32| {
        let lines = years.iter().map(|year| format!("03/19/{:02}\n", year % 10u32.pow(digits)));
        read(format!("born\n{}", lines.collect::<String>())).unwrap()
    };
    for years in [[1940, 1955, 1968, 1971, 1994, 2003], [1970, 2021, 2022, 2023, 2024, 2025]] {
        assert_eq!(dates(&years, 2).values(), dates(&years, 4).values());
    }
    let trained = dates(&[1940, 1955, 1968, 1971], 2);
    let given =
        |cell: &str| trained.schema().parse_given(&[("born".into(), cell.into())]).unwrap()[0].1;
    assert_eq!([given("03/19/55"), given("1955-03-19")], [trained.get(1, 0); 2]);
    assert!(given("2055-03-19") > trained.get(3, 0));
}
