use fm_core::{Distribution, Key, StandardNormal};
use fm_eval::Binned;

fn normal(seed: u64) -> Vec<f64> {
    StandardNormal(2).draw(3000, &mut Key::new(seed).rng()).into_iter().map(f64::from).collect()
}

#[test]
fn a_shift_has_its_closed_form_distance_and_auc() {
    let shifted: Vec<f64> = normal(2).chunks(2).flat_map(|row| [row[0] + 1.0, row[1]]).collect();
    let [a, b, shifted] = Binned::together([&normal(0), &normal(1), &shifted], &[false; 2]);
    assert!((a.detection(&b) - 0.5).abs() < 0.03);
    // 2 Phi(1/2) - 1, and Phi(1 / sqrt 2), of which trees lose a little.
    assert!(
        (a.column_distance(&shifted, 0) - 0.383).abs() < 0.03
            && a.column_distance(&shifted, 1) < 0.04
    );
    assert!((0.70..0.78).contains(&a.detection(&shifted)));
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
    assert!(a.detection(&b) > 0.99);
}

#[test]
fn gaps_count_as_values() {
    let gapped: Vec<f64> = (0..400).map(|row| if row % 4 == 0 { f64::NAN } else { 1.0 }).collect();
    let [a, b] = Binned::together([&[1.0; 400], &gapped], &[false]);
    assert!((a.column_distance(&b, 0) - 0.25).abs() < 1e-9);
}
