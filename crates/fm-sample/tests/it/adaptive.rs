use std::cell::RefCell;

use burn::tensor::Tensor;
use fm_core::Query;
use fm_sample::{Error, Sampler, Solver};
use fm_testkit::{assert_close, devices, normal, precise, reference, reference_field, values};

const ADAPTIVE: [Solver; 3] = [Solver::Bosh3, Solver::Dopri5, Solver::Tsit5];

#[test]
fn a_given_error_takes_no_more_evaluations_than_the_reference() {
    let mut losses = Vec::new();
    for case in reference("solvers", Some("adaptive")) {
        let sampler = Sampler::new(case.get("method")).span(case.get("t0"), case.get("t1"));
        let cost_if_accurate = |eighths: i32| {
            let tolerance = case.get::<f64>("tolerance") * 10f64.powf(f64::from(eighths) / 8.0);
            let solution = sampler
                .clone()
                .tolerance(tolerance)
                .sample(&reference_field, case.tensor("start"))
                .unwrap();
            let error = (solution.end - case.tensor("truth")).abs().max().into_scalar::<f64>();
            (error <= case.get("error")).then_some(solution.nfe as usize)
        };
        let ours = (-12..=12).filter_map(cost_if_accurate).min().unwrap();
        println!(
            "{} {} {}: {ours} against {}",
            case.get::<String>("method"),
            case.get::<f64>("t0"),
            case.get::<f64>("tolerance"),
            case.get::<usize>("nfe")
        );
        if ours > case.get("nfe") {
            losses.push((ours, case));
        }
    }
    assert!(losses.is_empty(), "{} cases took more", losses.len());
}

#[test]
fn the_field_is_never_called_outside_the_interval_and_every_call_is_counted() {
    for (solver, [from, to]) in ADAPTIVE
        .into_iter()
        .flat_map(|solver| [[0.0, 1.0], [1.0, 0.0], [0.3, 0.31]].map(|span| (solver, span)))
    {
        let calls = RefCell::new(Vec::new());
        let network = |x: Tensor<2>, query: &Query| {
            calls.borrow_mut().push(query.time.of_row(0));
            x * (40.0 * query.time.of_row(0).powi(8))
        };
        let solution =
            Sampler::new(solver).span(from, to).sample(&network, precise(vec![1.0], 1)).unwrap();
        assert!(
            calls.borrow().iter().all(|t| (f64::min(from, to)..=f64::max(from, to)).contains(t))
        );
        assert_eq!(solution.nfe as usize, calls.borrow().len());
        assert_close(
            &values(&solution.end),
            &[(40.0 / 9.0 * (to.powi(9) - from.powi(9))).exp()],
            1e-2,
        );
    }
}

#[test]
fn a_stiff_or_nan_field_is_a_typed_error_within_the_budget() {
    for solver in ADAPTIVE {
        let run = |network: &dyn Fn(Tensor<2>, &Query) -> Tensor<2>| {
            Sampler::new(solver)
                .tolerance(1e-6)
                .budget(500)
                .sample(&network, precise(vec![1.0], 1))
                .unwrap_err()
        };
        assert!(
            matches!(run(&|x, _| x * -1e9), Error::Stuck { t, nfe } if t < 0.01 && nfe <= 500.0)
        );
        assert!(matches!(run(&|x, _| x * f64::NAN), Error::NonFinite { t: 0.0, .. }));
        let late_nan = run(&|x, query| x * (0.5 - query.time.of_row(0)).sqrt());
        assert!(
            matches!(late_nan, Error::Stuck { t, nfe } if (0.49..=0.5).contains(&t) && nfe <= 500.0),
            "{late_nan}"
        );
    }
}

#[test]
fn outputs_between_steps_have_the_solvers_accuracy() {
    let times = [0.0, 0.123, 0.3, 0.77, 1.0];
    for sampler in
        [Sampler::new(Solver::Rk4).steps(10), Sampler::new(Solver::Dopri5).tolerance(1e-7)]
    {
        let solution = sampler
            .output_at(&times)
            .sample(&|x: Tensor<2>, _: &Query| x, precise(vec![1.0], 1))
            .unwrap();
        assert_eq!(solution.trajectory.iter().map(|(t, _)| *t).collect::<Vec<_>>(), times);
        solution.trajectory.iter().for_each(|(t, x)| assert_close(&values(x), &[t.exp()], 1e-6));
    }
}

#[test]
fn adaptive_steps_work_on_every_backend() {
    for device in devices() {
        let start = normal([9, 2], 0, &device);
        let solution = Sampler::new(Solver::Tsit5)
            .sample(&|x: Tensor<2>, _: &Query| -x, start.clone())
            .unwrap();
        assert_close(&values(&solution.end), &values(&(start / 1f64.exp())), 1e-4);
    }
}
