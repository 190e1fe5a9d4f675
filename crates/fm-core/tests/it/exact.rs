use burn::tensor::Tensor;
use fm_core::{
    AffinePath, Component, ExactField, Mixture, NamedSchedule, Network, Prediction, Query,
};
use fm_testkit::{assert_close, precise, reference, values};

fn two_gaussians() -> Mixture {
    let component = |weight, mean: [f64; 2], deviation: [f64; 2]| Component {
        weight,
        mean: mean.into(),
        deviation: deviation.into(),
    };
    Mixture::new(&[component(1.0, [-1.0, 0.5], [0.3, 2.0]), component(3.0, [1.0, 0.0], [0.7, 0.1])])
        .unwrap()
}

#[test]
fn marginal_fields_match_the_reference() {
    for case in reference("marginal", Some("finite")) {
        let field = ExactField::new(
            Mixture::points(case.values("points"), &case.values("weights")).unwrap(),
            AffinePath::new(case.schedule()),
        );
        let (t, x) = (case.get::<f64>("t"), case.tensor("x"));
        assert_close(&values(&field.posterior(t, &x).unwrap()), &case.values("posterior"), 1e-7);
        assert_close(&values(&field.forward(x, &Query::at(t))), &case.values("velocity"), 1e-7);
    }
    for case in reference("marginal", Some("gaussian")) {
        let field = ExactField::new(
            Mixture::gaussian(case.values("mean"), case.get("std")).unwrap(),
            AffinePath::new(case.schedule()),
        );
        assert_close(
            &values(&field.forward(case.tensor("x"), &Query::at(case.get::<f64>("t")))),
            &case.values("velocity"),
            1e-10,
        );
    }
}

#[test]
fn the_score_and_the_jacobian_are_the_derivatives() {
    let h = 1e-6;
    let t = 0.6;
    let path = AffinePath::new(NamedSchedule::Trig);
    let field = ExactField::new(two_gaussians(), path);
    let near = |sign: f64| precise(vec![0.1 + sign * h, 0.2, 0.1, 0.2 + sign * h], 2);
    let x = precise(vec![0.1, 0.2], 2);
    let vector = precise(vec![0.4, -1.1], 2);
    let slope = |of: &dyn Fn(Tensor<2>) -> Tensor<1>| {
        values(&((of(near(1.0)) - of(near(-1.0))) / (2.0 * h)))
    };
    let score = field.clone().predicting(Prediction::Score).forward(x.clone(), &Query::at(t));
    assert_close(&values(&score), &slope(&|x| field.log_density(t, &x).unwrap()), 1e-7);
    let (_, products) = field.forward_with_vjps(x, &Query::at(t), std::slice::from_ref(&vector));
    assert_close(
        &values(&products[0]),
        &slope(&|x| (field.forward(x, &Query::at(t)) * vector.clone()).sum_dim(1).squeeze_dim(1)),
        1e-7,
    );
}

#[test]
fn densities_integrate_to_one() {
    let path = AffinePath::linear();
    let x = precise((-1000..1000).map(|i| f64::from(i) / 100.0).collect(), 1);
    let field =
        ExactField::new(Mixture::points(vec![-2.0, 1.0], &[1.0, 4.0]).unwrap(), path.clone());
    for log_density in
        [field.log_density(0.7, &x), path.conditional_log_density(0.7, &x, &x.ones_like())]
    {
        assert_close(&values(&(log_density.unwrap().exp().sum() / 100.0)), &[1.0], 1e-9);
    }
    assert!(field.log_density(1.0, &x).is_err() && field.is_singular(1.0));
}

#[test]
fn bad_mixtures_are_refused() {
    assert!(Mixture::new(&[]).is_err() && Mixture::gaussian(vec![0.0], 0.0).is_err());
    assert!(
        Mixture::points(vec![0.0, 1.0], &[1.0, -0.5]).is_err()
            && Mixture::points(vec![0.0; 3], &[1.0; 2]).is_err()
    );
}

#[test]
fn points_in_many_dimensions_are_the_limit_of_narrow_gaussians() {
    const DIM: usize = 19;
    let means: Vec<f64> = (0..3 * DIM).map(|index| f64::sin(index as f64)).collect();
    let narrow =
        |mean: &[f64]| Component { weight: 1.0, mean: mean.into(), deviation: vec![1e-6; DIM] };
    let gaussians = Mixture::new(&means.chunks(DIM).map(narrow).collect::<Vec<_>>()).unwrap();
    let x = precise((0..2 * DIM).map(|index| f64::cos(0.3 * index as f64)).collect(), DIM);
    let [found, expected] = [Mixture::points(means, &[1.0; 3]).unwrap(), gaussians].map(|data| {
        values(&ExactField::new(data, AffinePath::linear()).forward(x.clone(), &Query::at(0.2)))
    });
    assert_close(&found, &expected, 1e-9);
}
