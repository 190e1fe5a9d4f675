//! Tables that a program builds itself, in another order than the model's.

use burn::tensor::Device;
use fm_core::{Distribution, Key, StandardNormal};
use fm_data::{Schema, Table};
use fm_model::{Generator, Given, Preset, Recipe, Sampling, Scoring, Start};
use fm_testkit::{assert_close, normal, values};

const GAP: f64 = f64::NAN;

/// A table of the columns `names`, in which `kind` has these `words`.
fn table(names: &[&str], words: &[&str], values: &[f64]) -> Table {
    let mut schema = Schema::named(names.iter().copied());
    if let Some(position) = names.iter().position(|name| *name == "kind") {
        schema.categories.insert(position, words.iter().map(|&word| word.into()).collect());
    }
    Table::new(schema, values.into()).unwrap()
}

/// `x` lies near 0 for cats and near 10 for dogs, and `y` near 100.
fn generator(conditions: &[usize]) -> Generator {
    let noise = StandardNormal(2).draw(600, &mut Key::new(0).rng());
    let row = |(index, noise): (usize, &[f32])| {
        let kind = (index % 2) as f64;
        [10.0 * kind + f64::from(noise[0]), 100.0 + f64::from(noise[1]), kind]
    };
    let rows: Vec<f64> = noise.chunks(2).enumerate().flat_map(row).collect();
    let data =
        table(&["x", "y", "kind"], &["cat", "dog"], &rows).conditioned_on(conditions).unwrap();
    let recipe = Recipe { steps: Some(200), hidden: vec![32; 2], ..Preset::Quick.recipe(&data) };
    Generator::fit(&data, recipe, &Device::flex()).unwrap()
}

#[test]
fn scores_go_by_the_names_of_columns_and_categories() {
    let generator = generator(&[2]);
    let score = |table: Table| generator.score(&table, &Scoring::default(), &mut |_| Ok(()));
    let expected = score(table(&["x", "y", "kind"], &["cat", "dog"], &[10.0, 100.0, 1.0])).unwrap();
    assert!(expected[0] > -3.0, "{expected:?}");
    for other in [
        table(&["kind", "y", "x"], &["cat", "dog"], &[1.0, 100.0, 10.0]),
        table(&["x", "y", "kind"], &["dog"], &[10.0, 100.0, 0.0]),
        table(&["y", "x", "kind"], &["eel", "dog", "cat"], &[100.0, 10.0, 1.0]),
    ] {
        assert_eq!(score(other).unwrap(), expected);
    }
    let numbers = Table::new(Schema::named(["x", "y", "kind"]), vec![10.0, 100.0, 1.0]).unwrap();
    for (wrong, expected) in [
        (table(&["x", "z", "kind"], &["dog"], &[10.0, 100.0, 0.0]), "needs one column 'y'"),
        (
            table(&["x", "y", "kind"], &["eel"], &[10.0, 100.0, 0.0]),
            "row 1: the model never learnt 'eel'",
        ),
        (numbers, "'kind' holds numbers"),
    ] {
        let message = score(wrong).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_filled_table_keeps_its_own_order_and_numbers() {
    let generator = generator(&[]);
    let fill = |table: &Table| generator.fill(table, &Sampling::default()).unwrap();
    let usual =
        fill(&table(&["x", "y", "kind"], &["cat", "dog"], &[GAP, 100.0, 1.0, 0.0, GAP, GAP]));
    let other = fill(&table(&["kind", "y", "x"], &["dog"], &[0.0, 100.0, GAP, GAP, GAP, 0.0]));
    assert_eq!(other.schema().labels(), ["kind", "y", "x"]);
    assert_eq!([0, 1].map(|row| other.schema().cell(0, other.get(row, 0))), ["dog", "cat"]);
    assert_eq!([other.get(0, 2), other.get(1, 1)], [usual.get(0, 0), usual.get(1, 1)]);
    assert!(other.get(0, 2) > 5.0);
}

#[test]
fn given_rows_go_by_the_names_of_columns_and_categories() {
    let generator = generator(&[1, 2]);
    let sample = |table: Table| {
        let sampling = Sampling { given: Given::Rows(table), ..Sampling::default() };
        generator.sample(1, &sampling).unwrap().values().to_vec()
    };
    let expected = sample(table(&["y", "kind"], &["cat", "dog"], &[100.0, 1.0]));
    assert_eq!(sample(table(&["kind", "y"], &["dog"], &[0.0, 100.0])), expected);
    assert!(expected[0] > 5.0);
}

#[test]
fn a_sampler_has_the_given_conditions_or_refuses_to_sample() {
    let generator = generator(&[2]);
    let spec = generator.spec();
    let noise = normal([20, 2], 0, &Device::flex());
    let given = |pairs: &[(&str, &str)]| Sampling {
        given: Given::Values(
            pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect(),
        ),
        ..Sampling::default()
    };
    let end = |sampling: &Sampling| {
        let solution = sampling.sampler(spec).unwrap().sample(generator.network(), noise.clone());
        solution.map(|solution| values(&solution.end)).map_err(|error| error.to_string())
    };
    assert!(end(&Sampling::default()).unwrap_err().contains("`Sampler::given`"));
    assert!(
        end(&given(&[("kind", "dog"), ("y", "100")])).unwrap_err().contains("`Sampler::known`")
    );

    let dogs = given(&[("kind", "dog")]);
    let points = Table::new(Schema::unnamed(2), values(&noise)).unwrap();
    let expected = generator.sample_from(Start::Points(&points), &dogs).unwrap();
    let ends = end(&dogs).unwrap();
    let codes = ends.chunks(2).flat_map(|end| [end[0] as f32, end[1] as f32, 0.0, 1.0]);
    assert_close(&spec.codec.decode(&codes.collect::<Vec<_>>()), expected.values(), 1e-6);
    assert!(expected.column(0).all(|x| x > 5.0));
}
