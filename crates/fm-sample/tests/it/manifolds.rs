use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use burn::tensor::Tensor;
use fm_core::{Query, Sphere, Torus};
use fm_sample::{Sampler, Solver};
use fm_testkit::{assert_close, deviation, precise, values};

/// A pull to the north pole that grows with time. With `height = tanh(s)`, it adds `t^2` to `s`.
fn northwards(x: Tensor<2>, query: &Query) -> Tensor<2> {
    x.zeros_like() + precise(vec![0.0, 0.0, 2.0 * query.time.of_row(0)], 3)
}

fn at_height(s: f64) -> Vec<f64> {
    vec![0.6 / s.cosh(), 0.8 / s.cosh(), s.tanh()]
}

#[test]
fn every_solver_keeps_its_order_and_the_sphere_both_ways() {
    for &solver in Solver::ALL {
        let order = solver.tableau().map_or(2, |tableau| tableau.order) as f64;
        for (from, to) in [(0.0, 1.0), (1.0, 0.0)] {
            let error = |steps| {
                let sampler = Sampler::new(solver)
                    .on(Arc::new(Sphere(3)))
                    .steps(steps)
                    .span(from, to)
                    .trajectory();
                let solution =
                    sampler.sample(&northwards, precise(at_height(from * from - 0.7), 3)).unwrap();
                solution.trajectory.iter().for_each(|(_, x)| {
                    assert_close(&values(&x.clone().square().sum()), &[1.0], 1e-12)
                });
                deviation(&values(&solution.end), &at_height(to * to - 0.7))
            };
            let measured = (error(24) / error(48)).log2();
            assert!(measured > order - 0.35, "{solver} from {from}: {measured}");
        }
    }
}

#[test]
fn the_density_on_the_sphere_has_its_closed_form() {
    // Height is uniform at the start, so the density changes as its inverse map's slope does.
    let sampler = Sampler::new(Solver::Dopri5).tolerance(1e-8).on(Arc::new(Sphere(3)));
    let found = sampler
        .log_density(&northwards, precise([-1.0, 0.3, 2.0].map(at_height).concat(), 3))
        .unwrap();
    assert_close(
        &values(&found),
        &[-1.0f64, 0.3, 2.0].map(|s| ((s.cosh() / (s - 1.0).cosh()).powi(2) / (4.0 * PI)).ln()),
        1e-6,
    );
}

#[test]
fn angles_wrap_and_keep_their_density() {
    let turning = |x: Tensor<2>, _: &Query| x.ones_like() * 10.0;
    for solver in [Solver::Rk4, Solver::Abm3, Solver::Tsit5] {
        let sampler = Sampler::new(solver).on(Arc::new(Torus(2)));
        assert_close(
            &values(&sampler.sample(&turning, precise(vec![0.0, 5.0], 2)).unwrap().end),
            &[10.0 - TAU, 15.0 - 2.0 * TAU],
            1e-9,
        );
    }
    let sampler = Sampler::new(Solver::Midpoint).on(Arc::new(Torus(2)));
    assert_close(
        &values(&sampler.log_density(&turning, precise(vec![1.0, 2.0], 2)).unwrap()),
        &[-2.0 * TAU.ln()],
        1e-9,
    );
    assert!(sampler.noise(1.0).check().is_err());
}
