use fm_core::Rows;
use fm_eval::sliced_wasserstein;

#[test]
fn sliced_wasserstein_is_exact_on_a_line() {
    let line = |values: &[f32]| Rows::new(values.into(), 1).unwrap();
    let distance = sliced_wasserstein(&line(&[0.0, 3.0]), &line(&[0.0, 1.0, 3.0])).unwrap();
    // A sixth of the mass moves by 1, and a sixth by 2.
    assert!((distance - (5.0f64 / 6.0).sqrt()).abs() < 1e-6);
}
