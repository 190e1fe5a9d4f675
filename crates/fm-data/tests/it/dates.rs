//! Dates and times as programs and people write them.

use fm_data::ColumnType::{Category, Date, Identifier, Integer};
use fm_data::Table;
use jiff::civil::{DateTime, date};
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::{SignedDuration, Timestamp, ToSpan};

use crate::cells::{given, read, read_like, samples, written};

/// 2024-01-31 at midnight, and the seconds until 15:04:05.
const DAY: f64 = 1_706_659_200.0;
const TIME: f64 = 54_245.0;

/// Moments in two years, at all hours and with milliseconds.
fn moments() -> impl Iterator<Item = DateTime> {
    let start = date(2022, 1, 1).at(0, 0, 0, 0);
    (0..200).map(move |row| start + SignedDuration::from_millis(row * 313_717_125))
}

fn spelled(pattern: &str) -> Vec<String> {
    moments().map(|moment| strtime::format(pattern, moment).unwrap()).collect()
}

fn values(table: &Table) -> Vec<f64> {
    table.column(0).collect()
}

/// The offset of central Europe in hours, by the rule of the last Sundays in March and October.
fn berlin(utc: DateTime) -> i64 {
    let change = |month| {
        let sunday =
            date(utc.year(), month, 1).nth_weekday_of_month(-1, jiff::civil::Weekday::Sunday);
        sunday.unwrap().at(1, 0, 0, 0)
    };
    1 + i64::from((change(3)..change(10)).contains(&utc))
}

fn in_berlin(utc: DateTime) -> String {
    format!("{}+0{}:00", (utc + berlin(utc).hours()).strftime("%F %T"), berlin(utc))
}

#[test]
fn every_spelling_gives_its_moment() {
    let cases = [
        (DAY, "20240131T000000|31JAN2024|31jan2024|31-JAN-24|2024-Jan-31|2024. 1. 31.|31. 1. 2024"),
        (DAY, "Wednesday, January 31, 2024|Wed 31/01/2024|January 31st, 2024|31st of January 2024"),
        (DAY, "31. Januar 2024|mercredi 31 janvier 2024|31 janv. 2024|31 de enero de 2024"),
        (DAY, "2024年1月31日|2024년 1월 31일|01.31.2024|Jan. 31, 2024|2024-01-30 24:00:00"),
        (DAY - 30.0 * 86_400.0, "2024-01|2024/01|01/2024|2024M01|2024年1月|January 2024"),
        (DAY - 30.0 * 86_400.0, "2024Q1|2024-Q1|Q1 2024|2024-W01"),
        (DAY + TIME, "20240131T150405Z|20240131_150405|20240131 15:04:05|2024:01:31 15:04:05"),
        (DAY + TIME, "1/31/2024 3:04:05\u{202f}PM|1/31/2024 3:04:05pm|31/01/2024 3:04:05 p. m."),
        (DAY + TIME, "2024-01-31 오후 3:04:05|31JAN2024:15:04:05|Jan 31, 2024 at 3:04:05 PM"),
        (DAY + TIME, "Wed Jan 31 15:04:05 2024|Wed Jan 31 15:04:05 UTC 2024|31.01.2024 15.04.05"),
        (DAY + TIME, "Wed, 31 Jan 2024 15:04:05 GMT|31/Jan/2024:16:04:05 +0100"),
        (DAY + TIME, "2024-01-31 16:04:05 +01:00|2024-01-31 16:04:05+01|2024-01-31 10:04:05 EST"),
        (DAY + TIME, "2024-01-31 16:04:05 +0100 CET|2024-01-31T16:04:05+01:00[Europe/Paris]"),
        (DAY + TIME, "Wed Jan 31 2024 16:04:05 GMT+0100 (Central European Standard Time)"),
        (DAY + TIME + 0.25, "2024-01-31 15:04:05,250|2024-01-31 03:04:05.250000 PM"),
        (DAY + TIME + 0.25, "2024-01-31-15.04.05.250000|31-JAN-24 03.04.05.250000000 PM"),
        (DAY + TIME + 0.25, "2024-01-31 15:04:05.2500000 +00:00|Jan 31 2024  3:04:05:250PM"),
        (TIME, "15:04:05|3:04:05 PM"),
    ];
    for (seconds, cells) in cases {
        for cell in cells.split('|') {
            let table = read("a", &[cell; 3]).unwrap_or_else(|error| panic!("{cell}: {error}"));
            assert_eq!((table.schema().kind(0), table.get(0, 0)), (Date, seconds), "{cell}");
            let again = read("a", &written(&table)).unwrap();
            assert_eq!(again.get(0, 0), seconds, "{cell} as {}", written(&table)[0]);
        }
    }
}

#[test]
fn samples_are_valid_dates_in_the_spelling_of_their_column() {
    let patterns = [
        "%Y%m%d",
        "%d%m%Y",
        "%m%d%Y",
        "%y%m%d",
        "%Y%m",
        "%Y%m%d%H%M",
        "%Y%m%d%H%M%S",
        "%Y%m%d%H%M%S%3f",
        "%H%M%S",
        "%Y.%m",
        "%Y_%m_%d",
        "%Y%m%d%H%M%S.%3f",
        "%Y%m%d%H%M%S+0100",
        "%Y%m%dT%H%M%SZ",
        "%FT%T.%3fZ",
        "%F %T,%3f",
        "%F %T.%7f",
        "%F %I:%M:%S.%6f %p",
        "%m/%d/%Y %I:%M:%S\u{202f}%p",
        "%F %T +01:00",
        "%y/%m/%d",
        "%b-%y",
        "%d-%^b-%y",
        "%A, %B %d, %Y",
        "%a %b %d %T %Y",
    ];
    for pattern in patterns {
        let cells = spelled(pattern);
        let table = read("datetime", &cells).unwrap_or_else(|error| panic!("{pattern}: {error}"));
        assert_eq!((table.schema().kind(0), &written(&table)), (Date, &cells), "{pattern}");
        assert_eq!(given(&table, &cells[77]), Some(table.get(77, 0)), "{pattern}");
        assert_eq!(
            values(&read_like(&table, &cells[..3]).unwrap()),
            values(&table)[..3],
            "{pattern}"
        );
        for cell in samples(&table) {
            let parts = BrokenDownTime::parse(pattern, &cell).unwrap();
            assert_eq!(parts.to_string(pattern).unwrap(), cell);
            assert!(parts.year().is_none_or(|year| (2022..=2023).contains(&year)), "{cell}");
            assert!(parts.day().is_none() || parts.to_date().is_ok(), "{cell}");
        }
    }
}

#[test]
fn a_fraction_has_one_width_even_if_the_data_drops_its_zeros() {
    let table = read("a", &spelled("%F %T%.f")).unwrap();
    assert_eq!(written(&table), spelled("%F %T.%3f"));
    let never = ["2024-01-31 10:00:00.001", "9999-12-31 23:59:59.999"];
    assert_eq!(written(&read("a", &never).unwrap()), never);
}

#[test]
fn names_of_months_stay_in_their_language() {
    let cells = ["03. Januar 2024", "15. Mai 2024", "31. Oktober 2024"];
    let table = read("a", &cells).unwrap();
    assert_eq!(written(&table), cells);
    assert_eq!(table.schema().cell(0, DAY + 31.0 * 86_400.0), "02. März 2024");
}

#[test]
fn digits_are_dates_only_if_the_whole_column_shows_it() {
    let kind = |name: &str, cell: fn(usize) -> String| {
        read(name, &(0..120).map(cell).collect::<Vec<_>>()).unwrap().schema().kind(0)
    };
    assert_eq!(read("a", &spelled("%Y%m%d")).unwrap().schema().kind(0), Date);
    assert_eq!(kind("price", |row| (19_000_101 + 16_411 * row).to_string()), Integer);
    assert_eq!(kind("pressure", |row| (101_001 + row / 2).to_string()), Integer);
    assert_eq!(kind("birth_year", |row| (1950 + row / 2).to_string()), Integer);
    assert_eq!(kind("a", |row| format!("SET-{}", 10 + row % 30)), Category);
    assert_eq!(kind("a", |row| format!("0{}:00-11:00", 6 + row % 3)), Category);
    assert_eq!(kind("a", |row| format!("INV-2024-{row}")), Identifier);

    let mut cells = spelled("%Y%m%d.0");
    cells[3] = "0".into();
    let table = read("a", &cells).unwrap();
    assert!(table.get(3, 0).is_nan() && table.get(0, 0) == 1_640_995_200.0);
    cells[5] = "20230231".into();
    assert!(read("a", &cells).unwrap_err().contains("row 6 (line 7), column 'a': \"20230231\""));
    for stray in ["2024", "45322"] {
        assert!(read("a", &["2024-01-31", "2024-02-01", stray]).unwrap_err().contains(stray));
    }
}

#[test]
fn local_midnights_stay_midnights() {
    let midnights = |offset: &dyn Fn(DateTime) -> i64| -> Vec<String> {
        let days = moments().map(|moment| moment.start_of_day());
        days.map(|day| format!("{}{:+03}:00", day.strftime("%F %T"), offset(day))).collect()
    };
    let cells = midnights(&berlin);
    let table = read("a", &cells).unwrap();
    assert_eq!(written(&table), cells);
    for cell in samples(&table) {
        let day: DateTime = cell[..10].parse().unwrap();
        assert_eq!(cell, in_berlin(day - berlin(day).hours()));
    }
    // No zone has either rule.
    let by_month = midnights(&|day| i64::from((4..=10).contains(&day.month())) - 5);
    let scattered = midnights(&|day| i64::from(day.day() % 17) - 8);
    for cells in [by_month, scattered] {
        let table = read("a", &cells).unwrap();
        assert!(samples(&table).iter().all(|cell| &cell[11..19] == "00:00:00"));
        assert!(written(&table).iter().zip(&cells).all(|(own, cell)| own[..19] == cell[..19]));
        assert_eq!(values(&read_like(&table, &cells).unwrap()), values(&table));
    }
}

#[test]
fn summer_time_keeps_clocks_offsets_and_order() {
    let cells: Vec<String> = moments().map(in_berlin).collect();
    let table = read("a", &cells).unwrap();
    assert_eq!(written(&table), cells);
    let noon = given(&table, "2023-07-01 12:00").unwrap();
    assert_eq!(given(&table, "2023-07-01T10:00:00Z"), Some(noon));
    assert_eq!(table.schema().cell(0, noon), "2023-07-01 12:00:00+02:00");
    let skipped = given(&table, "2023-03-26 02:30").unwrap();
    assert_eq!(table.schema().cell(0, skipped), "2023-03-26 03:00:00+02:00");
    // The clocks go back between these.
    let night =
        ["2023-10-29 02:50:00+02:00", "2023-10-29 02:10:00+01:00", "2023-10-29 03:05:00+01:00"];
    assert!(values(&read_like(&table, &night).unwrap()).is_sorted());

    let named = |cell: &String| cell.replace("+01:00", " CET").replace("+02:00", " CEST");
    let cells: Vec<String> = cells.iter().map(named).collect();
    assert_eq!(written(&read("a", &cells).unwrap()), cells);
}

#[test]
fn times_from_many_zones_keep_their_moments() {
    let cell =
        |moment: DateTime| format!("{}{:+03}:00", moment.strftime("%FT%T"), moment.day() % 9 - 4);
    let cells: Vec<String> = moments().map(cell).collect();
    let instants = |cells: &[String]| -> Vec<Timestamp> {
        cells.iter().map(|cell| cell.parse().unwrap()).collect()
    };
    assert_eq!(instants(&written(&read("a", &cells).unwrap())), instants(&cells));
}

#[test]
fn nobody_is_born_in_the_future() {
    let dates = |name: &str, years: &[i16], pattern: &str| {
        let cell = |&year: &i16| date(year, 12, 31).strftime(pattern).to_string();
        read(name, &years.iter().map(cell).collect::<Vec<_>>()).unwrap()
    };
    let now = jiff::tz::Offset::UTC.to_datetime(Timestamp::now()).year();
    let cases: [(&str, &[i16]); 5] = [
        ("DOB", &[1941, 1950, 1955]),
        ("date_of_birth", &[now - 99, 1950, 1990, now - 1]),
        ("Geburtsdatum", &[1950, 1985]),
        ("a", &[1960, 1962, 1990]),
        ("expires", &[now, now + 5, now + 30]),
    ];
    for (name, years) in cases {
        let [short, long] = ["%m/%d/%y", "%F"].map(|pattern| dates(name, years, pattern));
        assert_eq!(values(&short), values(&long), "{name}");
    }
    let young = dates("born", &[1980, 1990, 2000], "%m/%d/%y");
    assert_eq!(given(&young, "12/31/55"), given(&young, "1955-12-31"));
}

#[test]
fn dates_that_cannot_be_read_are_an_error_and_never_placeholders() {
    let with_strays = |(row, cell): (usize, String)| match row % 5 {
        4 => format!("ask {}", ["Ann", "Bo", "Cy", "Di", "Ed", "Flo"][row % 6]),
        _ => cell,
    };
    let columns = [
        (spelled("%F").into_iter().enumerate().map(with_strays).collect(), "row 5 (line 6)"),
        (spelled("%d stycznia %Y %T"), "row 1 (line 2)"),
        (spelled("%j days %T"), "row 1 (line 2)"),
    ];
    for (cells, place) in columns {
        let message = read("when", &cells).unwrap_err();
        assert!(message.contains(&format!("{place}, column 'when': \"")), "{message}");
        assert!(message.contains("`types: when=identifier`"), "{message}");
    }
}

#[test]
fn dates_can_name_columns_and_fill_a_file_alone() {
    let load = |text: &str| crate::load("a.csv", text, &Default::default()).unwrap();
    let wide = load("Sales\nshop,Jan-24,2024-02,Q2 2024\na,1,2,3\nb,4,5,6\na,7,8,9\n");
    assert_eq!((wide.schema().label(1).as_str(), wide.count()), ("Jan-24", 3));
    assert_eq!(load("day\n31 Jan 2024\n1 Feb 2024\n").values(), [DAY, DAY + 86_400.0]);
}

#[test]
fn a_file_is_read_as_its_model_was_even_if_its_cells_suggest_more() {
    let trained = read("a", &["2024-01-31 01:00:00+01:00"; 3]).unwrap();
    let table = read_like(&trained, &["2024-01-31 01:00+01:00", "2024-07-01 01:00+02:00"]).unwrap();
    assert_eq!(values(&table), [DAY, DAY + 152.0 * 86_400.0 - 3600.0]);

    let trained = read("date", &["5", "7", "7"]).unwrap();
    assert_eq!(read_like(&trained, &spelled("%Y%m%d")).unwrap().get(0, 0), 20_220_101.0);
    assert_eq!(read_like(&trained, &["9223372036854775809"]).unwrap().get(0, 0), 2f64.powi(63));
}
