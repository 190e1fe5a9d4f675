use fm_core::{Distribution, Key, StandardNormal};
use fm_data::{Codec, Profile, Purpose, ReadOptions, Schema, Table};

use crate::load;

fn table(header: &str, rows: usize, line: impl Fn(usize) -> String) -> Table {
    load(
        "a.csv",
        (0..rows).fold(format!("{header}\n"), |text, row| text + &line(row) + "\n"),
        &ReadOptions::default(),
    )
    .unwrap()
}

/// The rows that pure noise stands for, as a useless network would give them.
fn from_noise(codec: &Codec) -> Vec<Vec<f64>> {
    let codes = StandardNormal(codec.width()).draw(20_000, &mut Key::new(0).rng());
    codec.decode(&codes).chunks(codec.schema().dim()).map(Vec::from).collect()
}

fn scrambled(row: usize) -> usize {
    row * 7919 % 1009
}

#[test]
fn training_codes_are_standard_normal_and_decode_to_their_rows() {
    let table = table("tip,city,mass", 3000, |row| {
        let tip = if row % 3 == 0 { 0.0 } else { (scrambled(row) as f64 / 150.0).exp() };
        format!("{tip:.2},c{},{}", row % 600, 25 * scrambled(row / 2))
    });
    let codec = Codec::tabular(&table).unwrap();
    let mut rng = Key::new(0).rng();
    assert!(codec.dim() < 100, "600 cities share their slots");
    let mut code = vec![0.0; codec.width()];
    let mut tips = Vec::new();
    for row in table.rows() {
        codec.encode_row(row, Purpose::Training, &mut rng, &mut code).unwrap();
        let back = codec.decode(&code);
        assert!((back[0] - row[0]).abs() <= 0.011 && back[1..] == row[1..], "{back:?} {row:?}");
        tips.push(f64::from(code[0]));
    }
    let moment = |power| tips.iter().map(|code| code.powi(power)).sum::<f64>() / 3000.0;
    assert!(moment(1).abs() < 0.04 && (moment(2) - 1.0).abs() < 0.06);

    let rows = from_noise(&codec);
    assert!(
        (rows.iter().filter(|row| row[0] == 0.0).count() as f64 / 20_000.0 - 1.0 / 3.0).abs()
            < 0.01
    );
    assert!(rows.iter().all(|row| (0.0..=830.0).contains(&row[0])
        && (row[0] * 100.0).round() / 100.0 == row[0]
        && row[2] % 25.0 == 0.0));
}

#[test]
fn orders_links_and_shared_gaps_hold_whatever_the_network_says() {
    let day = |day: usize| format!("2024-{:02}-{:02}", day / 28 + 1, day % 28 + 1);
    let table = table("start,end,paid,city,land,a,b", 900, |row| {
        let start = scrambled(row) % 250;
        let both = if row % 5 == 0 { ",".into() } else { format!("{row}.5,w{}", row % 3) };
        let end = if row % 7 == 0 { String::new() } else { day(start + 1 + row % 9) };
        let first = if row % 11 == 0 { String::new() } else { day(start) };
        format!("{first},{end},{},c{},l{},{both}", day(start + 10 + row % 70), row % 12, row % 4)
    });
    let codec = Codec::tabular(&table).unwrap();
    let range = |column| table.column(column).fold(0.0, f64::max);
    let cities = &table.schema().categories[&3];
    let lands = &table.schema().categories[&4];
    let last = range(2);
    for row in from_noise(&codec) {
        assert!(
            [row[1] - row[0], row[2] - row[1], row[2] - row[0]]
                .iter()
                .all(|delay| delay.is_nan() || *delay >= 86_400.0),
            "{row:?}"
        );
        assert!(row[2] <= last && row[2] % 86_400.0 == 0.0 && row[5].is_nan() == row[6].is_nan());
        assert_eq!(
            format!("l{}", cities[row[3] as usize][1..].parse::<usize>().unwrap() % 4),
            lands[row[4] as usize]
        );
    }
}

#[test]
fn a_word_of_one_row_is_in_neither_the_codec_nor_its_rows() {
    let table = table("job,x", 60, |row| {
        format!("{},{row}.5", if row == 9 { "astronaut" } else { ["clerk", "nurse"][row % 2] })
    });
    let codec = Codec::tabular(&table).unwrap();
    assert!(!format!("{codec:?}").contains("astronaut"));
    assert!(
        from_noise(&codec)
            .iter()
            .all(|row| ["clerk", "nurse"].contains(&codec.schema().cell(0, row[0]).as_str()))
    );
}

#[test]
fn the_quantile_map_of_a_lognormal_has_its_density() {
    let values = StandardNormal(1)
        .draw(20_000, &mut Key::new(1).rng())
        .into_iter()
        .map(|z| (1e5 * f64::from(z).exp()).round() / 100.0);
    let codec = Codec::tabular(&Table::new(Schema::unnamed(1), values.collect()).unwrap()).unwrap();
    codec.check_density().unwrap();
    let points: Vec<[f64; 1]> =
        (-150..=150).map(|z| [1e3 * (f64::from(z) / 100.0).exp()]).collect();
    let codes = codec.encode(points.iter().map(|point| &point[..])).unwrap();
    let error: f64 =
        codec.log_jacobians(&codes).zip(&points).map(|(slope, [value])| slope + value.ln()).sum();
    assert!((error / 301.0).abs() < 0.02, "{error}");
}

#[test]
fn what_has_no_density_is_named() {
    let refusal = |cell: fn(usize) -> String| {
        let table = table("x,odd", 500, |row| format!("{}.{row},{}", scrambled(row), cell(row)));
        assert!(Profile::of(&table).suits_tabular);
        Codec::tabular(&table).unwrap().check_density().unwrap_err().to_string()
    };
    assert!(refusal(|row| format!("w{}", row % 3)).contains("'odd' is a category"));
    assert!(refusal(|row| (row % 5).to_string()).contains("'odd' takes only 5 values"));
    assert!(
        refusal(|row| format!("{}.5", scrambled(row).min(900)))
            .contains("'odd' is exactly 900.5 in ")
    );
    assert!(
        refusal(|row| if row == 3 { String::new() } else { format!("{row}.25") })
            .contains("'odd' has missing values")
    );
}
