use fm_core::{AffinePath, Key, MixturePath, TokenSource};
use fm_testkit::{assert_close, precise, reference, values};

#[test]
fn rates_and_losses_match_flow_matching() {
    for case in reference("discrete", None) {
        let x = case.tensor("x_t");
        let data = case.tensor("data");
        let logits = case.values("logits");
        let [rows, length] = x.dims();
        let path = MixturePath::new(
            AffinePath::new(case.schedule()),
            TokenSource::Uniform,
            length,
            logits.len() / rows / length,
        )
        .unwrap();
        let logits = precise(logits, length * path.vocabulary);
        assert_close(
            &values(&path.velocity(case.values("t"), logits.clone(), &x).unwrap()),
            &case.values("velocity"),
            1e-9,
        );
        let losses = path.generalized_kl(case.values("t"), logits.clone(), &x, &data).unwrap();
        assert_close(&values(&losses), &case.values("loss"), 1e-9);
        assert_close(&values(&losses.mean()), &[case.get("mean_loss")], 1e-9);
        assert!(path.velocity(1.0, logits, &x).is_err());
    }
}

#[test]
fn a_token_is_its_datas_with_the_chance_alpha() {
    let path = MixturePath::new(AffinePath::linear(), TokenSource::Mask, 100, 3).unwrap();
    let [source, data] = [3.0, 1.0].map(|token| precise(vec![token; 10_000], 100));
    let x = values(&path.sample(0.3, &source, &data, &mut Key::new(0).rng()).unwrap());
    assert!((x.iter().filter(|&&token| token == 1.0).count() as f64 / 1e4 - 0.3).abs() < 0.015);
}
