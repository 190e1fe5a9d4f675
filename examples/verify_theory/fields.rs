//! Paths, and the fields that generate them.

use burn::tensor::Tensor;
use fm_core::tensor::{from_rows_like, to_vec};
use fm_core::{
    AffinePath, Component, ExactField, Mixture, NamedSchedule, Network, Query, StandardNormal,
};
use fm_sample::{Sampler, Solver};

use crate::{Measured, draw, largest, paths, worse};

const TIMES: [f64; 3] = [0.25, 0.5, 0.75];

/// The worst of `check` over all schedules and some times.
fn everywhere(check: impl Fn(&AffinePath, f64) -> Measured) -> Measured {
    paths()
        .flat_map(|path| TIMES.map(|t| check(&path, t)))
        .try_fold(0.0, |worst, error| Ok(worse(worst, error?)))
}

fn noise_and_data() -> [Tensor<2>; 2] {
    [0, 1].map(|seed| draw(&StandardNormal(2), 50, seed))
}

fn mixture() -> fm_core::Result<Mixture> {
    Mixture::new(&[
        Component { weight: 0.3, mean: vec![-2.0, 1.0], deviation: vec![0.3, 0.8] },
        Component { weight: 0.7, mean: vec![1.5, -0.5], deviation: vec![0.5, 0.2] },
    ])
}

fn boundary_error(path: &AffinePath) -> f64 {
    let start = path.at(0.0);
    let end = path.at(1.0);
    [start.alpha, start.sigma - 1.0, end.alpha - 1.0, end.sigma]
        .map(f64::abs)
        .into_iter()
        .fold(0.0, worse)
}

pub fn boundary_conditions() -> Measured {
    everywhere(|path, _| Ok(boundary_error(path)))
}

pub fn vp_boundary() -> Measured {
    Ok(boundary_error(&AffinePath::new(NamedSchedule::Vp)))
}

pub fn conditional_field_on_the_path() -> Measured {
    let [e, z] = noise_and_data();
    everywhere(|path, t| {
        let field = path.conditional_field(t, &path.sample(t, &e, &z)?, &z)?;
        largest(field - (z.clone() * path.at(t).d_alpha + e.clone() * path.at(t).d_sigma))
    })
}

pub fn conditional_collapse() -> Measured {
    let [e, z] = noise_and_data();
    everywhere(|path, t| {
        let field = |x: Tensor<2>, query: &Query| {
            path.conditional_field(&query.time, &x, &z).expect("t is below 1")
        };
        // Under linear VP the distance to z falls like a square root, so the last steps must be tiny.
        let grid = "power:6".parse()?;
        let sampler =
            Sampler::new(Solver::Rk4).grid(grid).steps(200).singular_at(1.0).output_at(&[t]);
        let solution = sampler.sample(&field, e.clone())?;
        let on_the_way = solution.trajectory[0].1.clone() - path.sample(t, &e, &z)?;
        Ok(worse(largest(on_the_way)?, largest(solution.end - z.clone())?))
    })
}

/// `d log p / dt + div u + u . grad log p`, which is the continuity equation divided by `p`.
fn continuity_residual(
    (t, x): (f64, &Tensor<2>),
    log_density: impl Fn(f64, &Tensor<2>) -> fm_core::Result<Tensor<1>>,
    field: impl Fn(&Tensor<2>) -> fm_core::Result<Tensor<2>>,
) -> Measured {
    const H: f64 = 1e-6;
    let mut residual = log_density(t + H, x)? - log_density(t - H, x)?;
    for axis in 0..2 {
        let step =
            from_rows_like((0..2).map(|index| if index == axis { H } else { 0.0 }).collect(), 2, x);
        let ahead = x.clone() + step.clone();
        let behind = x.clone() - step;
        let along = |velocity: Tensor<2>| velocity.narrow(1, axis, 1).squeeze_dim::<1>(1);
        residual = residual
            + along(field(&ahead)? - field(&behind)?)
            + along(field(x)?) * (log_density(t, &ahead)? - log_density(t, &behind)?);
    }
    largest(residual / (2.0 * H))
}

pub fn conditional_continuity() -> Measured {
    let [x, z] = noise_and_data();
    everywhere(|path, t| {
        continuity_residual(
            (t, &x),
            |t, x| path.conditional_log_density(t, x, &z),
            |x| path.conditional_field(t, x, &z),
        )
    })
}

pub fn marginal_continuity() -> Measured {
    let [x, _] = noise_and_data();
    let points = Mixture::points(vec![-1.0, 0.0, 1.0, 1.0, 0.5, -2.0], &[1.0, 2.0, 3.0])?;
    everywhere(|path, t| {
        [points.clone(), mixture()?].into_iter().try_fold(0.0, |worst, data| {
            let exact = ExactField::new(data, path.clone());
            let field = |x: &Tensor<2>| Ok(exact.forward(x.clone(), &Query::at(t)));
            Ok(worse(worst, continuity_residual((t, &x), |t, x| exact.log_density(t, x), field)?))
        })
    })
}

pub fn gaussian_field_both_ways() -> Measured {
    let mean = 1.5;
    let deviation = 0.6;
    let x = draw(&StandardNormal(1), 50, 0);
    // The average of the conditional fields over the posterior, as a sum over a fine grid of z.
    let levels = || (-600..=600).map(|index| f64::from(index) / 50.0);
    let weights: Vec<f64> = levels().map(|level| (-0.5 * level * level).exp()).collect();
    let grid = Mixture::points(levels().map(|level| mean + deviation * level).collect(), &weights)?;
    everywhere(|path, t| {
        // The marginal is itself a Gaussian path, around the mean and with this variance.
        let at = path.at(t);
        let variance = (at.alpha * deviation).powi(2) + at.sigma.powi(2);
        let rate = (at.alpha * at.d_alpha * deviation.powi(2) + at.sigma * at.d_sigma) / variance;
        let direct = (x.clone() - at.alpha * mean) * rate + at.d_alpha * mean;
        let error = |data| {
            largest(
                ExactField::new(data, path.clone()).forward(x.clone(), &Query::at(t))
                    - direct.clone(),
            )
        };
        Ok(worse(error(grid.clone())?, error(Mixture::gaussian(vec![mean], deviation)?)?))
    })
}

pub fn marginals_along_the_way() -> Measured {
    const ROWS: usize = 40_000;
    let data = mixture()?;
    let path = AffinePath::new(NamedSchedule::Trig);
    let sampler = Sampler::new(Solver::Rk4).steps(16).output_at(&TIMES);
    let solution = sampler
        .sample(&ExactField::new(data.clone(), path.clone()), draw(&StandardNormal(2), ROWS, 0))?;
    let mut worst = 0.0;
    for (t, carried) in solution.trajectory {
        let direct = path.sample(t, &draw(&StandardNormal(2), ROWS, 1), &draw(&data, ROWS, 2))?;
        for axis in 0..2 {
            let sorted = |x: &Tensor<2>| to_vec::<f64, 2>(x.clone().narrow(1, axis, 1).sort(0));
            let (a, b) = (sorted(&carried)?, sorted(&direct)?);
            let gaps = a
                .iter()
                .enumerate()
                .map(|(rank, value)| rank.abs_diff(b.partition_point(|other| other < value)));
            worst = worse(worst, gaps.max().unwrap_or(0) as f64 / ROWS as f64);
        }
    }
    Ok(worst)
}
