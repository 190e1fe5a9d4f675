use fm_data::{Dtype, Format, ReadOptions, Schema, Table};
use strum::VariantArray;

use crate::{columns, load, written};

/// An NPY file, built by hand from the format's description.
fn npy(descr: &str, is_fortran: bool, shape: &str, data: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let order = if is_fortran { "True" } else { "False" };
    let header = format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}\n");
    let length = (header.len() as u16).to_le_bytes();
    b"\x93NUMPY\x01\x00"
        .iter()
        .chain(&length)
        .chain(header.as_bytes())
        .copied()
        .chain(data)
        .collect()
}

fn read(bytes: Vec<u8>) -> Result<Table, String> {
    load("a.npy", bytes, &ReadOptions::default())
}

#[test]
fn every_element_type_and_shape_makes_a_round_trip() {
    for (&dtype, item_shape) in
        Dtype::VARIANTS.iter().zip([vec![], vec![3], vec![2, 3]].into_iter().cycle())
    {
        let values =
            (0..12).map(|i| f64::from(if dtype == Dtype::Bool { i % 2 } else { i })).collect();
        let table = Table::new(Schema { item_shape, dtype, ..Schema::unnamed(0) }, values).unwrap();
        assert_eq!(read(written(&table, Format::Npy)), Ok(table));
    }
}

#[test]
fn big_endian_and_fortran_arrays_are_read() {
    let table = read(npy(">i2", true, "(2, 2, 3)", (0..12i16).flat_map(i16::to_be_bytes))).unwrap();
    assert_eq!(table.values(), [0.0, 4.0, 8.0, 2.0, 6.0, 10.0, 1.0, 5.0, 9.0, 3.0, 7.0, 11.0]);
    assert_eq!(
        load("a.npy", npy("|u1", false, "(2, 3)", 0..6), &columns("3,1")).unwrap().values(),
        [2.0, 0.0, 5.0, 3.0]
    );
}

#[test]
fn bad_arrays_are_refused_with_their_cause() {
    let cases = [
        (
            npy(
                "<f4",
                false,
                "(2, 2)",
                [0.0, 1.0, f32::NAN, 2.0].into_iter().flat_map(f32::to_le_bytes),
            ),
            "row 2, column 1",
        ),
        (npy("<f8", false, "(100000, 2)", [0; 16]), "cut short"),
        (npy("<f8", false, "(2, 2)", [0; 24]), "cut short"),
        (npy("<f8", false, "(1000000000000, 2)", []), "limit"),
        (npy("<c8", false, "(1,)", [0; 8]), "not a real number"),
        (npy("<f8", false, "(0, 2)", []), "no rows"),
        (b"x,y\n1,2\n".to_vec(), "not an NPY array"),
    ];
    for (bytes, expected) in cases {
        let message = read(bytes).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_header_of_nested_brackets_is_refused_at_once() {
    let bytes = [b"\x93NUMPY\x01\0\x40\0".as_slice(), &[b'('; 64]].concat();
    let message = crate::load("nested.npy", bytes, &ReadOptions::default()).unwrap_err();
    assert!(message.contains("nests too deeply"), "{message}");
}

#[test]
fn options_for_other_files_are_refused() {
    let plain = ReadOptions::default;
    let cases = [
        (
            ReadOptions { gaps: vec!["-999".into()], ..plain() },
            "`gaps` cannot apply: it is only for tables",
        ),
        (
            ReadOptions { tokens: "words".parse().ok(), ..plain() },
            "`tokens` cannot apply: it is only for text",
        ),
        (
            ReadOptions { size: "32".parse().ok(), ..plain() },
            "`size` cannot apply: it is only for picture",
        ),
    ];
    for (options, expected) in cases {
        let message = load("a.npy", npy("|u1", false, "(2, 3)", 0..6), &options).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
}
