use burn::tensor::Device;
use fm_core::{
    Batch, Coupling, Distribution, Error, Independent, Key, Rows, StandardNormal, TimeSampler,
};
use fm_testkit::{assert_close, moments, values};

#[test]
fn time_samplers_have_the_moments_of_their_laws() {
    let beta = |a: f64, b: f64| [a / (a + b), (a * b / (a + b + 1.0)).sqrt() / (a + b)];
    let laws = [
        ("uniform", 1.0, 1.0),
        ("center", 2.0, 2.0),
        ("endpoint", 0.5, 0.5),
        ("beta:1,0.4", 1.0, 0.4),
        ("beta:5,0.01", 5.0, 0.01),
    ];
    for (name, a, b) in laws {
        let sampler: TimeSampler = name.parse().unwrap();
        assert_eq!(sampler.to_string(), name);
        let times = sampler.draw(200_000, &mut Key::new(0).rng());
        assert!(times.values().iter().all(|&t| t > 0.0 && t < 1.0));
        assert_close(&moments(times.values().iter().copied()), &beta(a, b), 2e-3);
    }
    let times = TimeSampler::logit_normal(0.5, 1.2).unwrap().draw(200_000, &mut Key::new(0).rng());
    assert_close(&moments(times.values().iter().map(|t| (t / (1.0 - t)).ln())), &[0.5, 1.2], 5e-3);
    for name in ["beta:0,1", "beta:1", "beta:inf,1", "logit-normal:0,0", "late"] {
        assert!(name.parse::<TimeSampler>().is_err(), "{name}");
    }
}

#[test]
fn a_row_of_a_sequence_does_not_depend_on_its_chunk() {
    let rows = |range| values(&StandardNormal(3).sequence(Key::new(7), range, &Device::flex()));
    assert_eq!(rows(0..10), [rows(0..3), rows(3..10)].concat());
    assert_close(&moments(rows(0..50_000)), &[0.0, 1.0], 0.01);
}

#[test]
fn independent_pairs_are_uncorrelated_and_reproducible() {
    let coupling = Independent::from_noise(Rows::new(vec![-1.0, 1.0], 1).unwrap());
    let draw = |index| {
        let pairs = coupling
            .draw(Batch { key: Key::new(0), index, rows: 50_000 }, &Device::flex())
            .unwrap();
        values(&(pairs.source * pairs.data))
    };
    assert_close(&moments(draw(0)), &[0.0, 1.0], 0.015);
    assert_eq!(draw(1), draw(1));
    assert_ne!(draw(1), draw(2));
}

#[test]
fn bad_data_sets_are_refused() {
    assert_eq!(Rows::new(vec![0.0, 1.0, 2.0, f32::NAN], 2), Err(Error::NonFinite { row: 1 }));
    assert!(
        Rows::new(vec![], 2).is_err()
            && Rows::new(vec![0.0; 3], 2).is_err()
            && Rows::new(vec![0.0], 0).is_err()
    );
    assert!(Independent::new(StandardNormal(1), StandardNormal(3)).is_err());
}
