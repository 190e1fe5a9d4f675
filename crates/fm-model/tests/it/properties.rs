use burn::tensor::Device;
use fm_core::{
    Batch, Conditioning, Coupling, Distribution, Independent, Key, Matched, Matching, Rng, Rows,
    Share, StandardNormal,
};
use fm_data::{Codec, Schema, Table};
use fm_model::{Preset, Spec};
use fm_sample::Grid;
use fm_testkit::values;
use rand::RngExt;
use strum::VariantArray;

use crate::{for_seeds, pick};

type Shape = fn(f64) -> f64;

/// Columns of any offset and scale that are smooth, skewed, whole, of few values or constant.
fn table(gaps: f64, rng: &mut Rng) -> Table {
    let rows = rng.random_range(30..300);
    let columns = rng.random_range(1..7);
    let shapes: [Shape; 5] =
        [|x| x, |x| (2.0 * x).exp(), |x| (40.0 * x).round(), f64::round, |_| 1.0];
    let column = |index: usize| {
        let shape = shapes[if index == 0 { 0 } else { rng.random_range(0..5) }];
        let scale = pick(&[1e-9, 1.0, 1.0, 1e7], rng);
        (shape, scale, pick(&[0.0, -3.0, 1e5], rng))
    };
    let laws: Vec<_> = (0..columns).map(column).collect();
    let noise = StandardNormal(columns).draw(rows, rng);
    let cell = |(x, (shape, scale, offset)): (f32, &(Shape, f64, f64))| {
        if rng.random_bool(gaps) { f64::NAN } else { scale * (offset + shape(x.into())) }
    };
    Table::new(
        Schema::unnamed(columns),
        noise.into_iter().zip(laws.iter().cycle()).map(cell).collect(),
    )
    .unwrap()
}

fn bounds(table: &Table, column: usize) -> [f64; 2] {
    [f64::min, f64::max].map(|end| table.column(column).reduce(end).unwrap())
}

#[test]
fn codecs_give_rows_back_with_their_gaps() {
    for_seeds(200, |rng| {
        let gaps = pick(&[0.0, 0.0, 0.2], rng);
        // Otherwise a value of one row at either end comes back rounded.
        let table = table(gaps, rng).with_public_numbers();
        let scaled = (gaps == 0.0).then(|| Codec::standardizing(&table).unwrap());
        for codec in scaled.into_iter().chain([Codec::tabular(&table).unwrap()]) {
            let codes = codec.encode(table.rows()).unwrap();
            assert!(codes.iter().all(|code| code.is_finite()));
            for (index, (found, real)) in
                codec.decode(&codes).iter().zip(table.values()).enumerate()
            {
                let [low, high] = bounds(&table, index % table.schema().dim());
                let is_same =
                    (found - real).abs() <= 1e-3 * (high - low) || found.is_nan() && real.is_nan();
                assert!(is_same, "{found} for {real}");
            }
        }
    });
}

#[test]
fn any_code_of_a_table_decodes_within_its_bounds() {
    for_seeds(200, |rng| {
        let table = table(0.1, rng);
        let codec = Codec::tabular(&table).unwrap();
        let scale = pick(&[1.0, 5.0, 1e30], rng);
        let codes: Vec<f32> =
            StandardNormal(codec.width()).draw(50, rng).iter().map(|code| scale * code).collect();
        for (index, value) in codec.decode(&codes).into_iter().enumerate() {
            let [low, high] = bounds(&table, index % table.schema().dim());
            assert!(
                value.is_nan() || (low..=high).contains(&value),
                "{value} outside {low}..{high}"
            );
        }
    });
}

#[test]
fn grids_rise_from_0_to_1_and_survive_their_text() {
    for_seeds(500, |rng| {
        let [power, shift, rho] =
            [0.5..4.0, 0.05..20.0, 1.0..100.0].map(|range| rng.random_range(range));
        let grid = pick(
            &[
                Grid::Uniform,
                Grid::Cosine,
                Grid::Power(power),
                Grid::Shifted(shift),
                Grid::Edm(rho),
            ],
            rng,
        );
        let steps = pick(&[1, 2, 3, 49, 1000], rng);
        let times = grid.times(steps).unwrap();
        assert_eq!((times.len(), times[0], times[steps]), (steps + 1, 0.0, 1.0));
        assert!(times.is_sorted_by(|a, b| a < b));
        for grid in [grid, Grid::Custom(times)] {
            assert_eq!(grid.to_string().parse::<Grid>().unwrap(), grid);
        }
    });
}

/// Rows of `dim` values, each followed by the class that the sign of its first tells.
fn labelled(dim: usize, rng: &mut Rng) -> Independent<StandardNormal, Rows> {
    let values = StandardNormal(dim).draw(rng.random_range(1..100), rng);
    let rows =
        values.chunks(dim).flat_map(|row| row.iter().copied().chain([f32::from(row[0] > 0.0)]));
    let conditioning = Conditioning { classes: 1, values: 0 };
    Independent::conditional(
        StandardNormal(dim),
        Rows::new(rows.collect(), dim + 1).unwrap(),
        conditioning,
    )
    .unwrap()
}

#[test]
fn matching_permutes_the_source_lowers_the_cost_and_keeps_conditions() {
    for_seeds(100, |rng| {
        let dim = rng.random_range(1..9);
        let rows = rng.random_range(1..80);
        let independent = labelled(dim, rng);
        let batch = Batch { key: Key::new(rng.random()), index: 3, rows };
        let matched = Matched::new(independent.clone(), Matching::Optimal, rows).unwrap();
        let [before, after] = [&independent as &dyn Coupling, &matched]
            .map(|pairs| pairs.draw(batch, &Device::flex()).unwrap());
        let [(sources, cost), (moved, lower)] = [&before, &after].map(|pairs| {
            let mut sources = values(&pairs.source);
            sources.sort_by(f64::total_cmp);
            (sources, values(&(pairs.source.clone() - pairs.data.clone()).square().sum())[0])
        });
        assert!(sources == moved && lower <= cost * (1.0 + 1e-5));
        let classes: Vec<f64> =
            values(&after.data).chunks(dim).map(|row| f64::from(row[0] > 0.0)).collect();
        assert_eq!(values(&after.condition.unwrap()), classes);
    });
}

#[test]
fn the_shares_of_a_batch_make_up_the_batch() {
    for_seeds(100, |rng| {
        let pairs = labelled(rng.random_range(1..9), rng);
        let rows = rng.random_range(1..80);
        let batch = Batch { key: Key::new(rng.random()), index: 0, rows };
        let parts = rng.random_range(1..=rows);
        let share = |index| {
            pairs.draw_share(batch, Share::part(index, parts, rows), &Device::flex()).unwrap()
        };
        let whole = pairs.draw(batch, &Device::flex()).unwrap();
        assert_eq!(
            (0..parts).flat_map(|index| values(&share(index).source)).collect::<Vec<_>>(),
            values(&whole.source)
        );
        assert_eq!(
            (0..parts).flat_map(|index| values(&share(index).data)).collect::<Vec<_>>(),
            values(&whole.data)
        );
    });
}

#[test]
fn specs_survive_json_exactly() {
    for_seeds(200, |rng| {
        let table = table(pick(&[0.0, 0.2], rng), rng);
        let mut recipe = pick(Preset::VARIANTS, rng).recipe(&table);
        recipe.lr = rng.random();
        recipe.seed = rng.random();
        let spec = Spec::new(&table, None, None, recipe).unwrap();
        assert_eq!(
            serde_json::from_str::<Spec>(&serde_json::to_string(&spec).unwrap()).unwrap(),
            spec
        );
    });
}
