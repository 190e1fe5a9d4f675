//! No cell that is written can be run by a spreadsheet.

use fm_data::{FileToFill, Format, ReadOptions, write_cells};

use crate::{cells, load, written};

const ATTACKS: [&str; 16] = [
    "=1+1",
    "+A1",
    "-A1",
    "@A1",
    "＝1+1",
    "＋A1",
    "－A1",
    "＠A1",
    "a;=1+1",
    "a,=1+1",
    "a\t=1+1",
    "a\n=1+1",
    "a; @A1",
    "a;\"=1+1",
    "=1+2\";=1+2",
    "=1+2'\" ;,=1+2",
];

/// Whatever a spreadsheet takes for delimiters and quotes, no cell starts with a formula's sign.
#[track_caller]
fn assert_inert(bytes: Vec<u8>) {
    let text = String::from_utf8(bytes).unwrap();
    assert!(text.contains("'=1+1"), "{text}");
    for cell in text.split([',', ';', '\t', '\r', '\n']) {
        let cell = cell.trim_start_matches([' ', '"']);
        assert!(
            !cell.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']),
            "{cell:?} in {text}"
        );
    }
}

#[test]
fn categories_names_and_kept_cells_stay_text() {
    let text = cells::file("＝name", &ATTACKS.repeat(3));
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.csv");
    std::fs::write(&path, text).unwrap();
    let table = fm_data::load(&path, &ReadOptions::default()).unwrap();
    let file = FileToFill::open(&path, table.schema(), &ReadOptions::default()).unwrap();
    for format in [Format::Csv, Format::Tsv, Format::Txt] {
        assert_inert(written(&table, format));
        let mut filled = Vec::new();
        let fillings = [Ok(table.clone().into())].into_iter();
        file.write::<std::io::Error>(&mut filled, format, 1, fillings).unwrap();
        assert_inert(filled);
    }
    let again = load("b.csv", written(&table, Format::Csv), &ReadOptions::default()).unwrap();
    assert_eq!(again.schema().categories, table.schema().categories);
}

#[test]
fn lines_of_text_stay_text_in_a_table_and_as_they_are_in_a_text_file() {
    let lines = ATTACKS.join("\n") + "\n";
    let options = ReadOptions { tokens: Some(Default::default()), ..ReadOptions::default() };
    let table = load("a.txt", &lines, &options).unwrap();
    assert_inert(written(&table, Format::Csv));
    assert_inert(written(&table, Format::Tsv));
    assert_eq!(written(&table, Format::Txt), lines.as_bytes());
}

#[test]
fn only_what_could_run_gets_an_apostrophe() {
    let spelled = |cell: &str| {
        let mut bytes = Vec::new();
        write_cells(&mut bytes, b'|', &[vec![cell.into()]]).unwrap();
        String::from_utf8(bytes).unwrap().trim_end().trim_matches('"').to_owned()
    };
    for cell in ["-3", "+1.5", "-", "a-b", "a=b", "me@host", "(-2.5, -1.0]", "O'Neil"] {
        assert_eq!(spelled(cell), cell);
    }
    for cell in ["\ta", "\ra", "\na", "\0a"] {
        assert_eq!(spelled(cell), format!("'{cell}"));
    }
}
