use burn::tensor::Device;
use fm_core::{
    Batch, Conditioning, Coupling, Distribution, FixedPairs, Independent, Key, Matched, Matching,
    Rows, Semidiscrete, StandardNormal,
};
use fm_testkit::{assert_close, moments, values};

const CLASS: Conditioning = Conditioning { classes: 1, values: 0 };
const VALUE: Conditioning = Conditioning { classes: 0, values: 1 };

/// Source, data and condition of the first batches, each flat.
fn drawn(coupling: &dyn Coupling, batches: std::ops::Range<u64>, rows: usize) -> [Vec<f64>; 3] {
    let mut all: [Vec<f64>; 3] = Default::default();
    for index in batches {
        let pairs =
            coupling.draw(Batch { key: Key::new(0), index, rows }, &Device::flex()).unwrap();
        all[0].extend(values(&pairs.source));
        all[1].extend(values(&pairs.data));
        all[2].extend(pairs.condition.iter().flat_map(values));
    }
    all
}

/// Rows `[x, c]` in which x is 5 c plus less than 1, and c is a sign or a normal number.
fn conditional(conditioning: Conditioning) -> Independent<StandardNormal, Rows> {
    let noise = StandardNormal(2).draw(2000, &mut Key::new(1).rng());
    let rows = noise.chunks(2).flat_map(|pair| {
        let condition = if conditioning == CLASS { pair[0].signum() } else { pair[0] };
        [5.0 * condition + pair[1].tanh(), condition]
    });
    Independent::conditional(StandardNormal(1), Rows::new(rows.collect(), 2).unwrap(), conditioning)
        .unwrap()
}

fn mean_product(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>() / a.len() as f64
}

#[test]
fn ot_permutes_the_source_of_its_pool_and_nothing_else() {
    let independent = || Independent::new(StandardNormal(1), StandardNormal(1)).unwrap();
    let [mut before, data, _] = drawn(&independent(), 0..1, 256);
    let [mut after, same_data, _] =
        drawn(&Matched::new(independent(), Matching::Optimal, 256).unwrap(), 0..4, 64);
    assert!(data == same_data && mean_product(&after, &data) > 0.8);
    before.sort_by(f64::total_cmp);
    after.sort_by(f64::total_cmp);
    assert_eq!(before, after);
}

#[test]
fn a_batch_does_not_depend_on_what_was_matched_before() {
    for matching in [Matching::Optimal, Matching::Sinkhorn(0.2)] {
        let coupling = || Matched::new(conditional(VALUE), matching, 96).unwrap();
        let used = coupling();
        drawn(&used, 0..20, 32);
        assert_eq!(drawn(&used, 13..25, 32), drawn(&coupling(), 13..25, 32));
    }
}

#[test]
fn every_condition_keeps_its_row_and_sees_the_whole_source() {
    let matched = |conditioning, matching| {
        Box::new(Matched::new(conditional(conditioning), matching, 512).unwrap())
    };
    let couplings: [Box<dyn Coupling>; 4] = [
        matched(CLASS, Matching::Optimal),
        matched(CLASS, Matching::Sinkhorn(0.1)),
        matched(VALUE, Matching::Optimal),
        Box::new(Semidiscrete::fit(conditional(CLASS), 0).unwrap()),
    ];
    for coupling in couplings {
        let [source, data, condition] = drawn(&coupling, 0..40, 512);
        let within: Vec<f64> = data.iter().zip(&condition).map(|(x, c)| x - 5.0 * c).collect();
        assert!(within.iter().all(|x| x.abs() <= 1.0001));
        let dependence = mean_product(&source, &within);
        assert!(dependence > 0.25, "{dependence}");
        assert_close(
            &moments(source.iter().zip(&condition).filter(|(_, c)| **c > 0.0).map(|(x, _)| *x)),
            &[0.0, 1.0],
            0.04,
        );
    }
    let [source, _, condition] = drawn(
        &Matched::ignoring_conditions(conditional(CLASS), Matching::Optimal, 512).unwrap(),
        0..4,
        512,
    );
    assert!(mean_product(&source, &condition) > 0.7);
}

#[test]
fn sinkhorn_has_the_covariance_of_the_gaussian_bridge() {
    let coupling =
        Matched::new(Independent::from_noise(StandardNormal(1)), Matching::Sinkhorn(2.0), 256)
            .unwrap();
    let [source, data, _] = drawn(&coupling, 0..100, 256);
    // For two standard normals and the regularisation 2 s^2, it is (sqrt(4 + s^4) - s^2) / 2.
    assert_close(&[mean_product(&source, &data)], &[(5f64.sqrt() - 1.0) / 2.0], 0.02);
}

#[test]
fn semidiscrete_ot_takes_all_rows_equally_often_at_the_optimal_cost() {
    for dim in [1, 2, 30] {
        let points: Vec<f32> = StandardNormal(dim)
            .draw(500, &mut Key::new(2).rng())
            .iter()
            .map(|x| 100.0 + x.exp())
            .collect();
        let coupling =
            Semidiscrete::fit(Independent::from_noise(Rows::new(points.clone(), dim).unwrap()), 0)
                .unwrap();
        let [source, data, _] = drawn(&coupling, 0..100, 1000);
        let mut counts = std::collections::BTreeMap::new();
        data.chunks(dim).for_each(|row| {
            *counts.entry((row[0].to_bits(), row[dim - 1].to_bits())).or_insert(0.0) += 1.0 / 200.0
        });
        // Drawing 200 of each would itself give a deviation of 0.07. On a line, rows that nearly
        // coincide share their draws less evenly.
        let [_, spread] = moments(counts.values().copied());
        assert!(
            counts.len() >= 495 && spread < if dim == 1 { 0.3 } else { 0.25 },
            "{dim}: {} rows, {spread}",
            counts.len()
        );
        let cost =
            source.iter().zip(&data).map(|(a, b)| (a - b).powi(2)).take(500 * dim).sum::<f64>()
                / 500.0;
        let best =
            fm_core::transport::assign(&source[..500 * dim], &data[..500 * dim], dim).unwrap().cost;
        assert_close(&[cost], &[best], 1e-5);
    }
    assert!(Semidiscrete::fit(conditional(VALUE), 0).is_err());
}

#[test]
fn fixed_pairs_stay_together() {
    let source = Rows::new(vec![1.0, 2.0], 1).unwrap();
    let data = Rows::new(vec![10.0, -1.0, 20.0, -2.0], 2).unwrap();
    let [source, data, condition] = drawn(&FixedPairs::new(&source, &data).unwrap(), 0..1, 50);
    assert!(source.contains(&1.0) && source.contains(&2.0));
    assert!((0..50).all(|row| data[row] == 10.0 * source[row] && condition[row] == -source[row]));
}
