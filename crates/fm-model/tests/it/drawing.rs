//! What stands between the network and a sample: filters, the critic, and the ends of ranges.

use burn::tensor::Device;
use fm_core::{Distribution, Key, StandardNormal};
use fm_data::{Schema, Table};
use fm_model::{Generator, Given, Preset, Recipe, Sampling};

/// Four standard normal columns, of which the first two have a correlation of 0.6.
fn gaussian(rows: usize) -> Table {
    let noise = StandardNormal(4).draw(rows, &mut Key::new(3).rng());
    let values =
        noise.chunks(4).flat_map(|z| [z[0], 0.6 * z[0] + 0.8 * z[1], z[2], z[3]].map(f64::from));
    Table::new(Schema::named(["a", "b", "c", "d"]), values.collect()).unwrap()
}

fn mean(values: impl Iterator<Item = f64> + Clone) -> f64 {
    values.clone().sum::<f64>() / values.count() as f64
}

#[test]
fn a_rare_region_has_the_distribution_that_waiting_for_it_gives() {
    let table = gaussian(4000);
    for tabular in [true, false] {
        let base = if tabular { &table } else { &fm_data::Builtin::Moons.table(4000, 0) };
        let recipe =
            Recipe { steps: Some(150), hidden: vec![32; 2], nfe: 8, ..Preset::Quick.recipe(base) };
        let generator = Generator::fit(&table, recipe, &Device::flex()).unwrap();
        let all = generator.sample(300_000, &Sampling::default()).unwrap();
        let waited: Vec<&[f64]> = all.rows().filter(|row| row[0] + row[2] > 3.6).collect();
        let filter = Some("a + c > 3.6".into());
        let found = generator.sample(8000, &Sampling { filter, ..Sampling::default() }).unwrap();
        assert!(found.count() == 8000 && found.rows().all(|row| row[0] + row[2] > 3.6));
        assert_eq!(
            found
                .rows()
                .map(|row| format!("{row:?}"))
                .collect::<std::collections::HashSet<_>>()
                .len(),
            8000
        );
        // No column's deviation is above 1. Weights leave at least a quarter of the 8,000 rows' worth.
        let error = (1.0 / waited.len() as f64 + 1.0 / 2000.0).sqrt();
        for column in 0..4 {
            let expected = mean(waited.iter().map(|row| row[column]));
            assert!(
                (mean(found.column(column)) - expected).abs() < 4.0 * error,
                "{tabular} {column}"
            );
        }
        // The sum's excess over its bound has a deviation of 0.4, and shows whether the tail was weighted rightly.
        let excess = mean(found.rows().map(|row| row[0] + row[2]))
            - mean(waited.iter().map(|row| row[0] + row[2]));
        assert!(excess.abs() < 4.0 * 0.4 * error, "{tabular} {excess}");
    }
}

#[test]
fn correlations_are_right_before_any_training() {
    let table = gaussian(4000);
    let recipe = Recipe { steps: Some(1), lr: 1e-9, ..Preset::Quick.recipe(&table) };
    let generator = Generator::fit(&table, recipe, &Device::flex()).unwrap();
    let samples = generator.sample(8000, &Sampling::default()).unwrap();
    // The standard error of this mean is 1.17 over the root of the rows, for both the data and the samples.
    let error = 1.17 * (1.0 / 4000.0 + 1.0 / 8000.0f64).sqrt();
    assert!((mean(samples.rows().map(|row| row[0] * row[1])) - 0.6).abs() < 4.0 * error);

    // With one cell known and with all but one, which take different routes. The data's slope has an error
    // of 0.8 over the root of its rows.
    for known in [&[("a", "1.5")][..], &[("a", "1.5"), ("c", "0"), ("d", "-1")]] {
        let given = known.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let sampling = Sampling { given: Given::Values(given), ..Sampling::default() };
        let samples = generator.sample(8000, &sampling).unwrap();
        let error = 0.8 * ((1.0 + 1.5 * 1.5 + 1.0) / 4000.0 + 1.0 / 8000.0f64).sqrt();
        let centre = mean(samples.column(1));
        let deviation = mean(samples.column(1).map(|b| (b - centre).powi(2))).sqrt();
        assert!((centre - 0.9).abs() < 4.0 * error, "{known:?}: {centre}");
        assert!((deviation - 0.8).abs() < 2.0 * error, "{known:?}: {deviation}");
    }
}

#[test]
fn a_critic_finds_what_the_network_missed_and_keeps_the_columns() {
    // The product of the first three columns is positive, which an untrained network does not know.
    let values = gaussian(9000)
        .rows()
        .flat_map(|row| [row[0], row[2].abs() * row[0].signum() * row[3].signum(), row[3], row[1]])
        .collect();
    let table = Table::new(Schema::named(["a", "b", "c", "d"]), values).unwrap();
    let fit = |critic| {
        let recipe =
            Recipe { steps: Some(1), hidden: vec![16], critic, ..Preset::Default.recipe(&table) };
        let bytes = Generator::fit(&table, recipe, &Device::flex()).unwrap().to_bytes().unwrap();
        Generator::from_bytes(&bytes, &Device::flex()).unwrap()
    };
    let agreement =
        |samples: &Table| mean(samples.rows().map(|row| f64::from(row[0] * row[1] * row[2] > 0.0)));
    let generator = fit(3.0);
    let [plain, refined] = [&fit(0.0), &generator]
        .map(|generator| generator.sample(9000, &Sampling::default()).unwrap());
    // The critic closes at least half of the gap.
    assert!(
        (agreement(&plain) - 0.5).abs() < 0.03 && agreement(&refined) > 0.75,
        "{}",
        agreement(&refined)
    );
    for column in 0..4 {
        let share = mean(refined.column(column).map(|value| f64::from(value > 1.0)));
        assert!((share - 0.1587).abs() < 0.025, "{column}: {share}");
        // As many samples as rows have each end of the range once.
        let top = refined.column(column).fold(0.0, f64::max);
        assert!((table.column(column).fold(0.0, f64::max) - top).abs() < 0.3, "{column}: {top}");
    }
    let first = generator.sample(100, &Sampling::default()).unwrap();
    assert!(
        first.values().iter().zip(refined.values()).all(|(a, b)| (a - b).abs() < 1e-3),
        "a sample depends on its number alone"
    );
}
