//! Whole flows whose exact field is known.

use burn::tensor::{Device, Tensor};
use fm_core::{
    AffinePath, Component, ExactField, Mixture, NamedSchedule, Prediction, Query, Readout,
    StandardNormal,
};
use fm_sample::{Divergence, Grid, Guidance, Sampler, Solver};
use fm_testkit::{assert_close, deviation, moments, normal, precise, reference_field, values};
use strum::VariantArray;

fn paths() -> [AffinePath; 5] {
    ["linear", "trig", "polynomial:2", "vp", "linear-vp"]
        .map(|name| AffinePath::new(name.parse::<NamedSchedule>().unwrap()))
}

#[test]
fn every_prediction_schedule_change_and_solver_gives_the_right_map() {
    let data = Mixture::gaussian(vec![1.0], 0.5).unwrap();
    for (trained, followed) in
        paths().into_iter().flat_map(|trained| paths().map(|followed| (trained.clone(), followed)))
    {
        for &prediction in Prediction::VARIANTS {
            let field = ExactField::new(data.clone(), trained.clone()).predicting(prediction);
            let readout = Readout::new(prediction, trained.clone()).rescheduled(followed.clone());
            for sampler in [
                Sampler::new(Solver::Rk4).steps(40),
                Sampler::new(Solver::Heun).steps(80),
                Sampler::new(Solver::Abm3).steps(120),
                Sampler::new(Solver::Dopri5),
            ] {
                let solution =
                    sampler.readout(readout.clone()).sample(&field, precise(vec![-1.5, 0.8], 1));
                let error = deviation(&values(&solution.unwrap().end), &[0.25, 1.4]);
                // VP itself starts 0.0066 off the source.
                assert!(error < 0.02, "{readout:?}: {error}");
            }
        }
    }
}

#[test]
fn a_closure_that_is_infinite_at_the_end_lands_on_its_target() {
    let field = |x: Tensor<2>, query: &Query| (-x + 3.0) / (1.0 - query.time.of_row(0));
    for &solver in Solver::ALL {
        let solution =
            Sampler::new(solver).singular_at(1.0).sample(&field, precise(vec![-1.0], 1)).unwrap();
        assert_close(&values(&solution.end), &[3.0], 1e-9);
    }
}

#[test]
fn going_back_and_forth_is_a_round_trip() {
    let start = precise(vec![0.3, -0.4, 0.7, 0.1], 2);
    for (sampler, turn) in [
        (Sampler::new(Solver::Rk4).grid(Grid::Edm(3.0)).steps(400), 0.0),
        (Sampler::new(Solver::Tsit5).tolerance(1e-9), 0.35),
    ] {
        let there =
            sampler.clone().span(1.0, turn).sample(&reference_field, start.clone()).unwrap().end;
        assert!(deviation(&values(&there), &values(&start)) > 0.1);
        assert_close(
            &values(&sampler.span(turn, 1.0).sample(&reference_field, there).unwrap().end),
            &values(&start),
            1e-6,
        );
    }
}

#[test]
fn noise_keeps_the_marginals_and_forgets_the_start() {
    let component = |weight, mean| Component { weight, mean: vec![mean], deviation: vec![0.3] };
    let data = Mixture::new(&[component(0.25, -1.0), component(0.75, 1.0)]).unwrap();
    let start = normal([60_000, 1], 0, &Device::flex());
    for (path, level) in
        [(&paths()[0], 0.5), (&paths()[0], 2.0), (&paths()[1], 1.0), (&paths()[3], 1.0)]
    {
        let field = ExactField::new(data.clone(), path.clone());
        let sampler = Sampler::new(Solver::Midpoint).budget(100);
        let sampler = sampler
            .readout(Readout::new(Prediction::Velocity, path.clone()))
            .output_at(&[0.5, 1.0]);
        let noisy = sampler.clone().noise(level).sample(&field, start.clone()).unwrap();
        for (t, x) in &noisy.trajectory {
            let at = path.at(*t);
            assert_close(
                &moments(values(x)),
                &[0.5 * at.alpha, (0.84 * at.alpha.powi(2) + at.sigma.powi(2)).sqrt()],
                0.015,
            );
        }
        assert_close(
            &moments(values(&noisy.end).into_iter().filter(|&x| x > 0.0)),
            &[1.0, 0.3],
            0.01,
        );
        assert!(
            deviation(
                &values(&noisy.end),
                &values(&sampler.sample(&field, start.clone()).unwrap().end)
            ) > 0.5
        );
    }
}

#[test]
fn noise_does_not_depend_on_the_chunks() {
    let device = Device::flex();
    let still = |x: Tensor<2>, _: &Query| x.zeros_like();
    let sampler = Sampler::new(Solver::Euler).steps(3).noise(1.0);
    let streamed: Vec<f64> = sampler
        .stream(&still, StandardNormal(1), 9000, 5, &device)
        .flat_map(|chunk| values(&chunk.unwrap().end))
        .collect();
    let start = Sampler::new(Solver::Euler)
        .steps(1)
        .stream(&still, StandardNormal(1), 9000, 5, &device)
        .map(|chunk| chunk.unwrap().end);
    assert_eq!(
        values(&sampler.seed(5).sample(&still, Tensor::cat(start.collect(), 0)).unwrap().end),
        streamed
    );
}

#[test]
fn settings_that_do_not_go_together_are_refused() {
    let euler = || Sampler::new(Solver::Euler);
    let refused = [
        euler().tolerance(1e-3),
        euler().span(0.5, 0.5),
        euler().span(0.0, 1.5),
        euler().span(0.0, 0.5).output_at(&[0.7]),
        euler().span(1.0, 0.0).noise(1.0),
        euler().noise(1.0).divergence(Divergence::Exact),
        euler().span(0.2, 1.0).divergence(Divergence::Exact),
        euler().steps(0),
        Sampler::new(Solver::Abm3).noise(1.0),
        Sampler::new(Solver::Dopri5).noise(1.0),
        Sampler::new(Solver::Dopri5).tolerance(1e-3).grid(Grid::Cosine),
    ];
    refused.iter().for_each(|sampler| assert!(sampler.check().is_err(), "{sampler:?}"));
}

#[test]
fn guidance_mixes_the_two_fields_in_its_interval_and_counts_both() {
    // The velocity is the row's condition, or 0 without one.
    let network = |_: Tensor<2>, query: &Query| query.condition.clone().unwrap().narrow(1, 0, 1);
    let run = |guidance| {
        let sampler = Sampler::new(Solver::Euler)
            .steps(4)
            .given(precise(vec![1.0, -2.0], 1))
            .guidance(guidance);
        let solution = sampler.sample(&network, precise(vec![0.0; 2], 1)).unwrap();
        (values(&solution.end), solution.nfe)
    };
    assert_eq!(run(Guidance::OFF), (vec![1.0, -2.0], 4.0));
    assert_eq!(run(Guidance::new(0.0)), (vec![0.0, 0.0], 4.0));
    assert_eq!(run(Guidance::new(3.0)), (vec![3.0, -6.0], 8.0));
    assert_eq!(run(Guidance { scale: 3.0, interval: [0.4, 1.0] }), (vec![2.0, -4.0], 6.0));
}

#[test]
fn mean_velocities_give_the_exact_flow_in_any_number_of_steps() {
    let mean_of_growth = |x: Tensor<2>, query: &Query| {
        let span = query.end.as_ref().unwrap().of_row(0) - query.time.of_row(0);
        x * (span.exp_m1() / span)
    };
    for steps in 1..5 {
        let solution = Sampler::new(Solver::MeanFlow)
            .budget(steps)
            .sample(&mean_of_growth, precise(vec![1.0], 1))
            .unwrap();
        assert_close(&[values(&solution.end)[0], solution.nfe], &[1f64.exp(), steps as f64], 1e-12);
    }
}
