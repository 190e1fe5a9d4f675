use fm_core::{Distribution, Key, StandardNormal};
use fm_eval::{Binned, Booster, Boosting, Detection, Features, Forest, Steps, detection};

fn detect(a: &[f64], b: &[f64], is_category: &[bool]) -> Detection {
    let values: Vec<f32> = a.iter().chain(b).map(|&value| value as f32).collect();
    detection(Features { values: &values, is_category }, &[], a.len() / is_category.len())
}

fn normal(seed: u64) -> Vec<f64> {
    StandardNormal(2).draw(3000, &mut Key::new(seed).rng()).into_iter().map(f64::from).collect()
}

#[test]
fn a_shift_has_its_closed_form_distance_and_auc() {
    let shifted: Vec<f64> = normal(2).chunks(2).flat_map(|row| [row[0] + 1.0, row[1]]).collect();
    assert!((detect(&normal(0), &normal(1), &[false; 2]).auc - 0.5).abs() < 0.03);
    // The best is Phi(1 / sqrt 2) = 0.76. XGBoost's defaults overfit these rows, and reach about 0.71.
    let found = detect(&normal(0), &shifted, &[false; 2]);
    assert!((0.68..0.76).contains(&found.auc) && found.shares[0] > found.shares[1], "{found:?}");
    let [a, shifted] = Binned::together([&normal(0), &shifted], &[false; 2]);
    // 2 Phi(1/2) - 1.
    assert!(
        (a.column_distance(&shifted, 0) - 0.383).abs() < 0.03
            && a.column_distance(&shifted, 1) < 0.04
    );
}

#[test]
fn a_broken_pairing_shows_in_pairs_and_not_in_columns() {
    let rows = |turn: usize| {
        (0..1200)
            .flat_map(|row| [(row % 3) as f64, ((row + turn) % 3) as f64, row as f64])
            .collect::<Vec<_>>()
    };
    let [a, b] = Binned::together([&rows(0), &rows(1)], &[true, true, false]);
    assert!(a.column_distance(&b, 1) < 1e-9 && (a.pair_distance(&b, [0, 1]) - 1.0).abs() < 1e-9);
    assert!(detect(&rows(0), &rows(1), &[true, true, false]).auc > 0.99);
}

#[test]
fn gaps_count_as_values() {
    let gapped: Vec<f64> = (0..400).map(|row| if row % 4 == 0 { f64::NAN } else { 1.0 }).collect();
    let [a, b] = Binned::together([&[1.0; 400], &gapped], &[false]);
    assert!((a.column_distance(&b, 0) - 0.25).abs() < 1e-9);
}

#[test]
fn a_forest_learns_steps_classes_and_gaps_and_survives_saving() {
    let row = |index: usize| {
        [if index.is_multiple_of(7) { f32::NAN } else { (index % 50) as f32 }, (index % 3) as f32]
    };
    let truth = |[x, class]: [f32; 2]| {
        if x.is_nan() { 9.0 } else { f32::from(x >= 20.0) + 4.0 * f32::from(class == 1.0) }
    };
    let values: Vec<f32> = (0..2100).flat_map(row).collect();
    let features = Features { values: &values, is_category: &[false, true] };
    let boosting = Boosting { is_logistic: false, ..Boosting::default() };
    let mut booster =
        Booster::new(features, features, (0..2100).map(row).map(truth).collect(), boosting);
    (0..40).for_each(|_| booster.grow());
    let mut steps = Steps::new(0, vec![30.0, 10.0]);
    steps.terms = vec![100.0, 200.0, 300.0, 400.0];
    booster.forest.add_steps(&steps);
    let forest = Forest::from_rows(&booster.forest.to_rows().unwrap(), 2).unwrap();
    for row in (0..150).map(row) {
        let expected = truth(row) + steps.terms[steps.bin(row[0])];
        assert!((forest.predict(&row) - expected).abs() < 0.01, "{row:?}");
    }
    assert!(Forest::from_rows(&forest.to_rows().unwrap(), 1).is_err());
}
