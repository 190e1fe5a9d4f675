use fm_core::{Distribution, Key, Rows, StandardNormal};
use fm_eval::{Mmd, Modes, Neighbourhoods, PathShape, nearness, sliced_wasserstein};

#[test]
fn sliced_wasserstein_is_exact_on_a_line() {
    let line = |values: &[f32]| Rows::new(values.into(), 1).unwrap();
    let distance = sliced_wasserstein(&line(&[0.0, 3.0]), &line(&[0.0, 1.0, 3.0])).unwrap();
    // A sixth of the mass moves by 1, and a sixth by 2.
    assert!((distance - (5.0f64 / 6.0).sqrt()).abs() < 1e-6);
}

fn cloud(rows: usize, dim: usize, seed: u64, map: impl Fn(f32) -> f32) -> Rows {
    Rows::new(
        StandardNormal(dim).draw(rows, &mut Key::new(seed).rng()).into_iter().map(map).collect(),
        dim,
    )
    .unwrap()
}

#[test]
fn mmd_matches_its_closed_form_for_shifted_gaussians() {
    for dim in [2, 20] {
        let term = |width: f64| {
            let (d, h2) = (dim as f64, dim as f64 * width * width);
            2.0 * (h2 / (h2 + 2.0)).powf(d / 2.0) * (1.0 - (-0.5 * d / (h2 + 2.0)).exp())
        };
        let expected = [1.0, 0.5, 0.25, 0.125].map(term).iter().sum::<f64>() / 4.0;
        let mmd = Mmd::new(&cloud(3001, dim, 0, |x| x)).unwrap();
        assert!(
            (mmd.squared(&cloud(2500, dim, 1, |x| x + 1.0)).unwrap() / expected - 1.0).abs() < 0.08
        );
        assert!(mmd.squared(&cloud(2500, dim, 1, |x| x)).unwrap().abs() < 1e-3);
    }
}

#[test]
fn precision_and_coverage_tell_collapse_from_spill() {
    let reference = Neighbourhoods::new(&cloud(2000, 2, 0, |x| x)).unwrap();
    let overlap = |scale: f32| reference.overlap(&cloud(2000, 2, 1, |x| scale * x)).unwrap();
    // For equal distributions, coverage is 1 - 2^-5.
    assert!((overlap(1.0).coverage - 0.969).abs() < 0.02 && overlap(1.0).precision > 0.97);
    assert!(overlap(0.2).precision > 0.97 && overlap(0.2).coverage < 0.3);
    assert!(overlap(5.0).precision < 0.4);
}

#[test]
fn the_entropy_estimate_fits_a_gaussian() {
    for dim in 1..4 {
        let entropy = Neighbourhoods::new(&cloud(5000, dim, 0, |x| x)).unwrap().entropy().unwrap();
        assert!((entropy - 1.4189 * dim as f64).abs() < 0.08, "{dim}: {entropy}");
    }
    assert_eq!(Neighbourhoods::new(&cloud(100, 1, 0, f32::signum)).unwrap().entropy(), None);
}

#[test]
fn a_dropped_mode_and_copied_rows_are_noticed() {
    let both = |seed| cloud(2000, 1, seed, |x| x + 10.0 * x.signum());
    let modes = Modes::around(Rows::new(vec![-10.0, 10.0], 1).unwrap(), &both(0)).unwrap();
    let one = cloud(2000, 1, 1, |x| x.abs() + 10.0);
    assert_eq!([modes.coverage(&both(1)).unwrap(), modes.coverage(&one).unwrap()], [1.0, 0.5]);
    assert!((0.3..0.7).contains(&Modes::find(&both(0)).unwrap().coverage(&one).unwrap()));
    assert_eq!(nearness(&both(0).head(50), &both(0)).unwrap(), 0.0);
    assert_eq!(
        nearness(
            &Rows::new(vec![3.0, 4.0], 2).unwrap(),
            &Rows::new(vec![0.0, 0.0, 9.0, 9.0], 2).unwrap()
        )
        .unwrap(),
        5.0
    );
}

#[test]
fn a_parabola_has_its_energy_and_straightness() {
    let states: Vec<_> = (0..=100)
        .map(|step| f64::from(step) / 100.0)
        .map(|t| (t, Rows::new(vec![(t * t) as f32, 2.0 * t as f32], 2).unwrap()))
        .collect();
    let shape = PathShape::of(&states).unwrap();
    assert!(
        (shape.energy - 16.0 / 3.0).abs() < 1e-3 && (shape.straightness - 1.0 / 3.0).abs() < 1e-3
    );
}
