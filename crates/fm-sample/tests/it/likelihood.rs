use burn::tensor::{Device, Tensor};
use fm_core::{AffinePath, Component, ExactField, Mixture, Query, StandardNormal};
use fm_sample::{Divergence, Sampler, Solver};
use fm_testkit::{assert_close, devices, moments, normal, precise, reference, values};

#[test]
fn likelihoods_match_the_reference() {
    for case in reference("likelihood", None) {
        let field = ExactField::new(
            Mixture::gaussian(case.values("mean"), case.get("std")).unwrap(),
            AffinePath::new(case.schedule()),
        );
        let sampler = Sampler::new(case.get::<String>("method").replace('_', "-").parse().unwrap());
        let sampler = if case.get::<usize>("steps") == 0 {
            sampler.tolerance(1e-10)
        } else {
            sampler.steps(case.get("steps"))
        };
        let solution = sampler
            .span(1.0, 0.0)
            .divergence(Divergence::Exact)
            .sample(&field, case.tensor("x"))
            .unwrap();
        assert_close(&values(&solution.end), &case.values("source"), 1e-7);
        assert_close(&values(&solution.log_density.unwrap()), &case.values("log_density"), 1e-7);
        assert_eq!(solution.derivative_passes, solution.nfe * case.values("mean").len() as f64);
    }
}

#[test]
fn the_density_found_while_sampling_is_the_true_one() {
    let component =
        |mean: [f64; 2]| Component { weight: 1.0, mean: mean.into(), deviation: vec![0.4, 0.9] };
    let field = ExactField::new(
        Mixture::new(&[component([-1.0, 1.0]), component([1.0, -1.0])]).unwrap(),
        AffinePath::linear(),
    );
    let sampler = Sampler::new(Solver::Tsit5).tolerance(1e-9).divergence(Divergence::Exact);
    let solution = sampler.sample(&field, precise(vec![0.1, 0.3, -1.0, 2.0], 2)).unwrap();
    assert_close(
        &values(&solution.log_density.unwrap()),
        &values(&field.log_density(1.0, &solution.end).unwrap()),
        1e-6,
    );
}

#[test]
fn hutchinsons_estimate_is_unbiased() {
    let device = Device::flex();
    let shear =
        |x: Tensor<2>, _: &Query| x.matmul(Tensor::from_floats([[0.3, 1.0], [0.0, 0.2]], &device));
    let sampler = Sampler::new(Solver::Rk4).steps(4);
    let x = Tensor::<2>::ones([8000, 2], &device);
    let exact = values(&sampler.log_density(&shear, x.clone()).unwrap())[0];
    let estimates =
        values(&sampler.divergence(Divergence::Hutchinson(4)).log_density(&shear, x).unwrap());
    // Each probe is off by 1, up or down.
    assert_close(&moments(estimates.iter().map(|estimate| estimate - exact)), &[0.0, 0.5], 0.02);
}

#[test]
fn images_and_constant_fields_have_likelihoods_on_every_backend() {
    for device in devices() {
        let images = normal([3, 2, 2, 2], 0, &device);
        let sampler = Sampler::new(Solver::Rk4).steps(4);
        let source = |map: &dyn Fn(Tensor<2>) -> Tensor<2>| {
            StandardNormal::log_density(map(images.clone().reshape([3, 8])))
        };
        let shifted =
            sampler.log_density(&|x: Tensor<2>, _: &Query| x.ones_like(), images.clone()).unwrap();
        assert_close(&values(&shifted), &values(&source(&|x| x - 1.0)), 1e-5);
        let scaled =
            sampler.log_density(&|x: Tensor<2>, _: &Query| x * 0.5, images.clone()).unwrap();
        assert_close(&values(&scaled), &values(&(source(&|x| x / 0.5f64.exp()) - 4.0)), 1e-5);
    }
}
