//! Mutated files and settings must give a result or an error, and never a panic.
//!
//! For a longer search: `FM_FUZZ_ROUNDS=1000000 cargo test --workspace fuzz`.

use std::io::sink;

use burn::tensor::Device;
use fm_core::{Distribution, Rng, StandardNormal};
use fm_data::{Dataset, FileToFill, Format, ReadOptions, Table, Unit, write_rows};
use fm_model::{Generator, Preset, Recipe, Result, Sampling, Spec};
use rand::RngExt;
use strum::VariantArray;

use crate::{for_seeds, pick};

const TABLES: [&str; 6] = [
    "day;at;size;n\n20240131;Mi, 31. März 2024 3:04:05,25 PM CEST;(1,00,000.5 kg);9223372036854775809\n20240229;2024-01-05T00:00+01:00;5kg;9223372036854775900\n0;2024Q1;7.5 kg;\n",
    "id,kind,size,when,ok\n1,a,1.5,2024-01-31,yes\n2,b,,2024-02-29,no\n3,a,-2e3,2023-12-01,yes\n",
    "Report\n\nname;price;day;share\n\"x; y\";1.234,50 €;31.01.2024;5%\nz;(12,00 €);01.02.2024;NA\n",
    "0.1\t2\t1/31/24 1:05 PM\r\n0.3\t4\t2/1/24 11:30 AM\r\n# note\r\n0.5\t6\t12/25/23 0:00 AM\r\n",
    "a|from|to\n01067|2024-01-01T10:00:00+02:00|2024-01-01T10:30:00.5Z\n99|31 Jan 2024|12:00\n",
    "1 2 3\n4.5 5.5 6.5\n7 8 1e-9\n",
];
const PIECES: [&str; 36] = [
    ",",
    ";",
    "\t",
    "|",
    " ",
    "\"",
    "\n",
    "\r",
    "\0",
    "#",
    "-",
    ".",
    "e",
    "0",
    "9999",
    "1e308",
    "-1e308",
    "5e-324",
    "4294967295",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
    "18446744073709551616",
    "NaN",
    "inf",
    "é",
    "\u{feff}",
    "１",
    "9999-12-31",
    "0000-00-00",
    "23:59:60",
    "+25:00",
    "$",
    "(",
    "*",
    "?",
];
const NUMBERS: [&str; 14] = [
    "0",
    "1",
    "-1",
    "2",
    "16",
    "0.5",
    "1e-300",
    "1e300",
    "0.999999999",
    "4096",
    "9223372036854775807",
    "[]",
    "[0, 1]",
    "[1e-300, 1e300]",
];

fn rounds() -> u64 {
    std::env::var("FM_FUZZ_ROUNDS").map_or(1000, |rounds| rounds.parse().unwrap())
}

fn mutated(mut bytes: Vec<u8>, rng: &mut Rng) -> Vec<u8> {
    for _ in 0..rng.random_range(0..5) {
        let start = rng.random_range(0..=bytes.len());
        let end = bytes.len().min(start + pick(&[0, 0, 1, 1, 3, 10, 1000], rng));
        let new = match rng.random_range(0..6) {
            0 => Vec::new(),
            // Offsets in a binary file stay valid.
            5 => (start..end).map(|_| rng.random()).collect(),
            1 => vec![rng.random()],
            2 => bytes[start..end].repeat(rng.random_range(2..30)),
            _ => pick(&PIECES, rng).into(),
        };
        bytes.splice(start..end, new);
    }
    bytes
}

/// All that `fm` does with a file, short of training.
fn exercise(
    name: &str,
    [first, second]: [Vec<u8>; 2],
    options: &ReadOptions,
    rng: &mut Rng,
) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join(name);
    std::fs::write(&path, first)?;
    let table = fm_data::load(&path, options)?;
    let recipe = Recipe { held_out: 0.0, ..Preset::Default.recipe(&table) };
    let codec = Spec::new(&table, None, None, recipe)?.codec;
    let mut codes = codec.encode(table.rows())?;
    codes.extend(StandardNormal(codec.width()).draw(4, rng));
    let values = codec.decode(&codes);
    assert_eq!(values.len(), (table.count() + 4) * table.schema().dim());
    let format = pick(&[Format::Csv, Format::Jsonl, Format::Parquet, Format::Npz], rng);
    write_rows::<std::io::Error>(
        sink(),
        format,
        codec.schema(),
        table.count() + 4,
        [Ok(values)].into_iter(),
    )?;

    std::fs::write(&path, second)?;
    let file = FileToFill::open(&path, codec.schema(), options)?;
    codec.encode(file.table().rows())?;
    file.write(sink(), format, 1, [Ok(file.table().clone().into())].into_iter())
}

fn fuzz_files(name: &str, start: impl Fn(&mut Rng) -> (Vec<u8>, ReadOptions)) {
    let accepted = std::cell::Cell::new(0);
    for_seeds(rounds(), |rng| {
        let (bytes, options) = start(rng);
        let mut files = [(); 2].map(|()| mutated(bytes.clone(), rng));
        // A checksum stops most mutations, and the second file is then never reached.
        if rng.random() {
            files[0] = bytes;
        }
        accepted.update(|count| count + u64::from(exercise(name, files, &options, rng).is_ok()));
    });
    assert!(20 * accepted.get() > rounds(), "too few files get past the reader");
}

#[test]
fn fuzz_tables() {
    fuzz_files("table.csv", |rng| {
        let text = pick(&TABLES, rng);
        let body = text.split_once(['1', '"']).map_or(0, |(head, _)| head.len());
        let some = |rng: &mut Rng| {
            Vec::from_iter(
                rng.random_bool(0.15).then(|| pick(&["1", "2", "1-2", "3-1"], rng).into()),
            )
        };
        let options =
            ReadOptions { columns: some(rng), conditions: some(rng), ..ReadOptions::default() };
        ((text.to_owned() + &text[body..].repeat(rng.random_range(0..12))).into(), options)
    });
}

#[test]
fn fuzz_typed_tables() {
    for format in [Format::Jsonl, Format::Parquet, Format::Xlsx, Format::Npz] {
        let files = [TABLES[0], TABLES[1], TABLES[4]].map(|text| {
            let text = text.to_owned() + &text.split_once('\n').unwrap().1.repeat(9);
            let options = ReadOptions { entity: vec!["none".into()], ..ReadOptions::default() };
            let table =
                fm_data::load(Dataset::from_bytes(Format::Csv, text.into()), &options).unwrap();
            let mut bytes = Vec::new();
            let rows = [Ok(table.values().to_vec())].into_iter();
            write_rows::<std::io::Error>(&mut bytes, format, table.schema(), table.count(), rows)
                .unwrap();
            (bytes, options)
        });
        fuzz_files(&format!("table.{format}"), |rng| {
            files[rng.random_range(0..files.len())].clone()
        });
    }
}

#[test]
fn fuzz_lines() {
    fuzz_files("lines.txt", |rng| {
        let options =
            ReadOptions { tokens: Some(pick(Unit::VARIANTS, rng)), ..ReadOptions::default() };
        ("a cat\r\nthe caf\u{65}\u{301} cat\n\n  a a  \n".into(), options)
    });
}

#[test]
fn fuzz_arrays() {
    fuzz_files("array.idx", |rng| {
        let (code, size) = pick(&[(8, 1), (9, 1), (11, 2), (12, 4), (13, 4), (14, 8)], rng);
        let shape = pick(&[&[5u32][..], &[4, 3], &[2, 8, 8]], rng);
        let header = [0, 0, code, shape.len() as u8]
            .into_iter()
            .chain(shape.iter().flat_map(|side| side.to_be_bytes()));
        let values = (0..shape.iter().product::<u32>() * size).map(|_| rng.random::<u8>());
        (header.chain(values).collect(), ReadOptions::default())
    });
    fuzz_files("array.npy", |rng| {
        let kind = pick(&["<f4", ">i4", "<u4"], rng);
        let order = pick(&["True", "False"], rng);
        let header =
            format!("{{'descr': '{kind}', 'fortran_order': {order}, 'shape': (6, 2, 2), }}\n");
        let start =
            b"\x93NUMPY\x01\0".iter().copied().chain([header.len() as u8, 0]).chain(header.bytes());
        (start.chain((0..96).map(|_| rng.random_range(0..120))).collect(), ReadOptions::default())
    });
}

#[test]
fn fuzz_recipes() {
    let table: Table = fm_data::Builtin::Moons.table(40, 0);
    let small = Recipe {
        hidden: vec![4],
        waves: 16,
        steps: Some(2),
        batch_size: 4,
        nfe: 2,
        ..Preset::Quick.recipe(&table)
    };
    let fields = serde_json::to_value(&small).unwrap();
    let keys: Vec<&String> =
        fields.as_object().unwrap().keys().filter(|key| *key != "steps").collect();
    let names = [
        "polynomial:N",
        "beta:N,N",
        "logit-normal:N,N",
        "power:N",
        "edm:N",
        "shifted:N",
        "custom:0,N,1",
        "ot",
        "sinkhorn",
        "meanflow",
        "exact",
        "dit",
        "sphere",
        "torus",
        "score",
        "vp",
        "jump",
        "tsit5",
        "true",
        "false",
        "N",
        "N",
        "N",
        "N",
    ];
    let trained = std::cell::Cell::new(0);
    for_seeds(rounds(), |rng| {
        let mut recipe = small.clone();
        for _ in 0..20 {
            let value: String = pick(&names, rng)
                .split_inclusive('N')
                .map(|part| part.replace('N', pick(&NUMBERS, rng)))
                .collect();
            let value =
                if rng.random_bool(0.1) { mutated(value.into(), rng) } else { value.into() };
            let change = format!("{}={}", pick(&keys, rng), String::from_utf8_lossy(&value));
            recipe = recipe.with(&change).unwrap_or(recipe);
        }
        let is_quick = recipe.batch_size.max(recipe.pool).max(recipe.nfe) != 4096;
        let generator =
            is_quick.then(|| Generator::fit(&table, recipe, &Device::flex()).ok()).flatten();
        if let Some(Ok(samples)) =
            generator.map(|generator| generator.sample(2, &Sampling::default()))
        {
            assert!(samples.values().iter().all(|value| value.is_finite()));
            trained.update(|count| count + 1);
        }
    });
    assert!(20 * trained.get() > rounds(), "too few recipes are accepted");
}

#[test]
fn any_text_is_an_expression_or_an_error() {
    const WORDS: &str = "a b `b` \"a\" kind when ok 'x' '2024-02-01' 'Mon' true 0 1 -1 2.5 1e308 1e-320 7 days \
        ( ( ( ) ) ) , + - * / = != < <= > >= and or not if then is missing in between decides abs( round( min( \
        coalesce( exactly_one( year( week( date( weekday( days_to_month_end( ' \" ` é \0 . e";
    const VALID: [&str; 5] = [
        "a + b * 2 = 7 or not ok",
        "if kind in ( 'x' , 'y' ) then a is not missing",
        "when - 7 days between '2024-01-01' and when + a",
        "exactly_one( ok , a > 0 , round( b , 1 ) = 2.5 )",
        "weekday( when ) = 'Mon' and 0 < a <= abs( b / a )",
    ];
    let line = |row: usize| {
        format!(
            "{},{row}.5,{},2024-01-{:02},{}\n",
            row % 9,
            ["x", "y"][row % 2],
            1 + row % 28,
            row.is_multiple_of(3)
        )
    };
    let text = format!("a,b,kind,when,ok\n{}", (0..60).map(line).collect::<String>());
    let table =
        fm_data::load(Dataset::from_bytes(Format::Csv, text.into_bytes()), &ReadOptions::default())
            .unwrap();
    let codec = fm_data::Codec::tabular(&table).unwrap();
    let words: Vec<&str> = WORDS.split(' ').collect();
    VALID.iter().for_each(|text| drop(fm_data::Filter::parse(text, &codec).unwrap()));
    for_seeds(5000, |rng| {
        let mut parts: Vec<&str> = pick(&VALID, rng).split(' ').collect();
        for _ in 0..rng.random_range(1..4) {
            let at = rng.random_range(0..parts.len());
            let new = vec![pick(&words, rng); pick(&[0, 1, 1, 1, 2, 40], rng)];
            parts.splice(at..at + rng.random_range(0..2), new);
        }
        let text = parts.join(pick(&[" ", " ", ""], rng));
        let Ok(filter) = fm_data::Filter::parse(&text, &codec) else { return };
        let _ = table.rows().filter(|row| filter.takes(row)).count();
        let options = fm_data::RuleOptions { given: vec![text], no_search: true };
        if let Ok(codec) = fm_data::Codec::tabular_with(&table, &options) {
            codec.decode(&StandardNormal(codec.width()).draw(5, rng));
        }
    });
}
