use std::cell::RefCell;

use burn::tensor::{Device, Tensor};
use fm_core::{AffinePath, Prediction, Query, Readout, StandardNormal};
use fm_sample::{Error, Grid, Sampler, Solver};
use fm_testkit::{
    assert_close, deviation, devices, normal, precise, reference, reference_field, values,
};

#[test]
fn fixed_steps_match_the_reference() {
    for case in reference("solvers", Some("fixed")) {
        let solver = case
            .get::<String>("method")
            .replace("heun2", "heun")
            .replace('_', "-")
            .parse()
            .unwrap();
        let mut times = case.values("grid");
        times.sort_by(f64::total_cmp);
        let sampler =
            Sampler::new(solver).grid(Grid::Custom(times)).span(case.get("t0"), case.get("t1"));
        let solution = sampler.sample(&reference_field, case.tensor("start")).unwrap();
        assert_close(&values(&solution.end), &case.values("end"), 1e-12);
        assert_eq!(solution.nfe, case.get::<f64>("nfe"));
    }
}

#[test]
fn each_solver_has_its_order_on_every_grid() {
    let case = &reference("solvers", Some("fixed"))[0];
    let orders = [
        (Solver::Euler, 1),
        (Solver::Midpoint, 2),
        (Solver::Heun, 2),
        (Solver::Rk4, 4),
        (Solver::Rk4ThreeEighths, 4),
        (Solver::Ab2, 2),
        (Solver::Abm3, 3),
        (Solver::Bosh3, 3),
        (Solver::Dopri5, 5),
        (Solver::Tsit5, 5),
    ];
    for (solver, order) in orders {
        for grid in [Grid::Uniform, Grid::Power(2.0), Grid::Cosine] {
            let error = |steps| {
                let solution = Sampler::new(solver)
                    .grid(grid.clone())
                    .steps(steps)
                    .sample(&reference_field, case.tensor("start"));
                deviation(&values(&solution.unwrap().end), &case.values("truth"))
            };
            // Fifth order would reach the precision of the reference.
            // There the next term still shows, because these methods have a tiny leading one.
            let (steps, allowed) = if order == 5 { (20, 1.5) } else { (64, 0.7) };
            let measured = (error(steps) / error(2 * steps)).log2();
            assert!(
                (-0.2..allowed).contains(&(measured - f64::from(order))),
                "{solver} on {grid}: {measured}"
            );
        }
    }
}

#[test]
fn all_backends_agree() {
    let run = |device: &Device| {
        values(
            &Sampler::new(Solver::Rk4)
                .steps(5)
                .sample(&reference_field, normal([33, 2], 0, device))
                .unwrap()
                .end,
        )
    };
    devices().iter().for_each(|device| assert_close(&run(device), &run(&Device::flex()), 1e-4));
}

#[test]
fn a_budget_is_spent_in_whole_steps_and_measured() {
    for (solver, cost) in [
        (Solver::Euler, 1),
        (Solver::Heun, 2),
        (Solver::Rk4, 4),
        (Solver::Abm3, 1),
        (Solver::Dopri5, 6),
    ] {
        for budget in 0..60 {
            let calls = RefCell::new(0);
            let network = |x: Tensor<2>, _: &Query| {
                *calls.borrow_mut() += 1;
                x
            };
            match Sampler::new(solver).budget(budget).sample(&network, precise(vec![1.0; 3], 1)) {
                Ok(solution) => {
                    assert_eq!([solution.nfe as usize, calls.take()], [budget / cost * cost; 2])
                }
                Err(error) => assert!(
                    budget < cost && calls.take() == 0 && matches!(error, Error::Budget { .. })
                ),
            }
        }
    }
}

#[test]
fn a_trajectory_has_every_step_in_the_shape_of_the_start() {
    let start = Tensor::<4>::zeros([2, 3, 2, 2], &Device::flex());
    let unit_speed = |x: Tensor<2>, _: &Query| x.ones_like();
    let solution =
        Sampler::new(Solver::Euler).steps(49).trajectory().sample(&unit_speed, start).unwrap();
    assert_eq!((solution.trajectory.len(), solution.trajectory[49].0), (50, 1.0));
    for (t, state) in &solution.trajectory {
        assert_eq!(state.dims(), [2, 3, 2, 2]);
        assert_close(&values(state), &[*t; 24], 1e-5);
    }
}

#[test]
fn a_stream_covers_each_sample_once() {
    let still = |x: Tensor<2>, _: &Query| x.zeros_like();
    let device = Device::flex();
    let stream = |count| {
        Sampler::new(Solver::Euler).steps(1).stream(&still, StandardNormal(2), count, 0, &device)
    };
    let chunks: Vec<Vec<f64>> =
        stream(20_001).map(|solution| values(&solution.unwrap().end)).collect();
    assert!(chunks.len() > 1 && chunks[0] != chunks[1]);
    assert_eq!(chunks.concat().len(), 40_002);
    assert_eq!(chunks[0][..10], values(&stream(5).next().unwrap().unwrap().end));
}

#[test]
fn a_field_that_is_infinite_at_the_end_is_not_evaluated_there() {
    let point = |x: Tensor<2>, _: &Query| x.full_like(3.0);
    for &solver in Solver::ALL {
        let sampler =
            Sampler::new(solver).readout(Readout::new(Prediction::Data, AffinePath::linear()));
        assert_close(
            &values(&sampler.sample(&point, precise(vec![-1.0, 0.5], 1)).unwrap().end),
            &[3.0; 2],
            1e-6,
        );
    }
}

#[test]
fn a_nan_is_an_error_with_its_row_time_and_cost() {
    let network = |x: Tensor<2>, query: &Query| (x - query.time.of_row(0)).sqrt() * 0.0;
    let outcome = Sampler::new(Solver::Euler).steps(4).sample(&network, precise(vec![9.0, 0.3], 1));
    assert_eq!(outcome.unwrap_err(), Error::NonFinite { row: 1, t: 0.75, nfe: 3.0 });
}

#[test]
fn every_grid_is_valid_from_one_step_up_and_keeps_its_name() {
    for name in ["uniform", "power:2.5", "cosine", "shifted:3", "edm:7"] {
        let grid: Grid = name.parse().unwrap();
        assert_eq!(grid.to_string(), name);
        for steps in 1..70 {
            let times = grid.times(steps).unwrap();
            assert!(
                times.len() == steps + 1
                    && times[0] == 0.0
                    && times[steps] == 1.0
                    && times.is_sorted_by(|a, b| a < b)
            );
        }
    }
    assert_eq!(Grid::Shifted(3.0).times(2).unwrap(), [0.0, 0.25, 1.0]);
    assert_close(&Grid::Edm(7.0).times(2).unwrap(), &[0.0, 1.0 / 1.002, 1.0], 1e-12);
    assert!(
        ["custom:0,0.6,0.5,1", "custom:0.1,1", "power:0", "shifted:-1"]
            .iter()
            .all(|name| name.parse::<Grid>().is_err())
    );
}

#[test]
fn the_best_method_fits_any_budget() {
    for budget in 1..70 {
        let nfe = Sampler::best_for(budget)
            .sample(&reference_field, precise(vec![0.1, 0.2], 2))
            .unwrap()
            .nfe as usize;
        assert!(nfe <= budget && nfe + 1 >= budget);
    }
}
