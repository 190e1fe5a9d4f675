//! Typed files, gzip and code pages. The Python tests check them against other programs.

use std::io::Write;
use std::sync::Arc;

use fm_data::arrow_array::types::{Decimal128Type, TimestampMillisecondType};
use fm_data::arrow_array::{ArrayRef, Float32Array, Int64Array, PrimitiveArray, RecordBatch};
use fm_data::{ColumnType, Dataset, FileToFill, Format, Frame, ReadOptions, Table};

use crate::{load, written};

const TEXT: &str = "city,price,count,paid,day,at,clock\n\
    Zürich,1.25,3,true,2024-01-31,2024-01-31 10:00:00+01:00,08:30:00\n\
    Besançon,,4,false,2024-02-29,2024-07-01 23:59:58+02:00,09:00:01\n\
    Zürich,-7.5,,true,,2024-08-01 00:00:00+02:00,23:15:00\n\
    Besançon,2.75,5,false,1899-12-31,,\n";

fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<Table, String> {
    load(name, bytes, &ReadOptions::default())
}

fn gzipped(parts: &[&[u8]], repeats: usize) -> Vec<u8> {
    let member = |bytes: &[u8]| {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
        packer.write_all(bytes).unwrap();
        packer.finish().unwrap()
    };
    [member(parts[0]), member(parts[1]).repeat(repeats)].concat()
}

#[test]
fn a_table_is_the_same_after_each_format() {
    let table = read("a.csv", TEXT).unwrap();
    let kinds =
        |table: &Table| (0..7).map(|column| table.schema().kind(column)).collect::<Vec<_>>();
    for format in [Format::Parquet, Format::Xlsx, Format::Jsonl] {
        let again = read(&format!("a.{format}"), written(&table, format)).unwrap();
        assert_eq!(kinds(&again), kinds(&table), "{format}");
        assert_eq!(again.fingerprint(), table.fingerprint(), "{format}");
        assert_eq!(again.schema().categories, table.schema().categories, "{format}");
    }
    let (start, end) = TEXT.as_bytes().split_at(50);
    assert_eq!(read("a.csv.gz", gzipped(&[start, end], 1)), Ok(table));
}

#[test]
fn a_long_column_has_the_values_of_its_text() {
    // Past 50,000 distinct values, cells are no longer spelled. Summer time starts after that.
    let rows = || (0..70_000i64).map(|row| row * 7919 % 70_001);
    let singles = rows().map(|row| (row as f32 * 0.37).sin() * 10f32.powi((row % 23) as i32 - 12));
    let decimals =
        PrimitiveArray::<Decimal128Type>::from_iter_values(rows().map(|row| (row - 99).into()));
    let millis = (0..70_000).map(|row| 1_704_067_200_000 + 130_000 * row + row / 69_000 * 250);
    let moments = PrimitiveArray::<TimestampMillisecondType>::from_iter_values(millis);
    let columns: [(_, ArrayRef); 4] = [
        ("weight", Arc::new(Float32Array::from_iter_values(singles))),
        ("price", Arc::new(decimals.with_precision_and_scale(20, 3).unwrap())),
        ("balance", Arc::new(Int64Array::from_iter_values(rows().map(|row| row * row - 10)))),
        ("at", Arc::new(moments.with_timezone("Europe/Paris"))),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let table = fm_data::load(Frame::from(batch.clone()), &ReadOptions::default()).unwrap();
    assert_eq!(table.to_frame().unwrap().batches()[0].column(3), batch.column(3));

    let file =
        FileToFill::open(Frame::from(batch), table.schema(), &ReadOptions::default()).unwrap();
    let mut text = Vec::new();
    file.write::<std::io::Error>(
        &mut text,
        Format::Csv,
        1,
        [Ok(file.table().clone().into())].into_iter(),
    )
    .unwrap();
    let spelled = read("a.csv", text).unwrap();
    for column in 0..4 {
        let differs =
            table.column(column).zip(spelled.column(column)).find(|(own, other)| own != other);
        assert_eq!(differs, None, "column {column}");
    }
}

#[test]
fn a_windows_code_page_is_read_however_late_it_shows() {
    let text =
        "city,n\n".to_owned() + &"Bern,1\n".repeat(1_300_000) + &"Zürich,2\nBesançon,3\n".repeat(2);
    let bytes: Vec<u8> = text.chars().map(|letter| letter as u8).collect();
    let table =
        load("a.csv", bytes, &ReadOptions { entity: vec!["none".into()], ..Default::default() })
            .unwrap();
    assert_eq!(table.schema().categories[&0], ["Bern", "Besançon", "Zürich"]);
    assert!(table.remark().unwrap().contains("windows-1252"));
}

#[test]
fn json_lines_may_omit_keys_and_name_their_faults() {
    let table =
        read("a.jsonl", "{\"b\":1,\"a\":\"750\"}\n\n{\"a\":\"750\",\"c\":2.5,\"b\":null}\r\n")
            .unwrap();
    assert_eq!(table.schema().labels(), ["b", "a", "c"]);
    assert_eq!(table.schema().kind(1), ColumnType::Category);
    assert!(table.get(0, 2).is_nan() && table.get(1, 0).is_nan() && table.get(1, 2) == 2.5);
    for (text, words) in [
        ("{\"a\":1}\n[1]\n", "line 2 is not one JSON object"),
        ("{\"a\":1,\"a\":2}\n", "line 1 has 'a' twice"),
        ("{\"a\":1,\"tags\":[]}\n", "'tags' is nested"),
    ] {
        assert!(read("a.jsonl", text).unwrap_err().contains(words), "{text}");
    }
}

#[test]
fn an_archive_of_one_array_is_that_array() {
    let array = fm_data::Builtin::Moons.table(10, 0);
    let [npy, npz] = [Format::Npy, Format::Npz].map(|format| {
        fm_data::load(Dataset::from_bytes(format, written(&array, format)), &ReadOptions::default())
            .unwrap()
    });
    assert_eq!(npy, npz);
}

#[test]
fn a_compressed_file_does_not_get_past_the_limits() {
    let megabyte = |piece: &[u8]| piece.repeat((1 << 20) / piece.len());
    let start = [b"a,b\n".to_vec(), b"1,2\n".repeat(2_200_000)].concat();
    for (name, piece, repeats, words) in [
        ("a.csv.gz", b"1,2\n".as_slice(), 2000, "rows, which is the limit"),
        ("a.csv.gz", b"1", 80, "over 64 MiB long"),
        ("a.jsonl.gz", b"{}\n", 8000, "which is the limit"),
    ] {
        let error = read(name, gzipped(&[&start, &megabyte(piece)], repeats)).unwrap_err();
        assert!(error.contains(words), "{error}");
    }
}
