//! Eight Gaussians to two moons: the table of Cheng and Schwing (2025, figure 1), with our defaults.
//!
//! `cargo run --example eight-gaussians -- [SEEDS]`; the five seeds take about ten minutes.

use std::f64::consts::{FRAC_PI_4, PI};
use std::time::Instant;

use fm_core::transport::wasserstein_squared;
use fm_core::{Distribution, Key, Rng, StandardNormal};
use fm_data::{Schema, Table};
use fm_model::{Backend, Generator, Given, Pairing, Preset, Recipe, Sampling, Start, Task};
use fm_sample::Solver;
use rand::RngExt;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

const TRAINING_ROWS: usize = 100_000;
const TEST_ROWS: usize = 10_000;

/// A point's coordinates, its class, and its x again.
type Moon = [f64; 4];
const CLASS: Option<usize> = Some(2);
const X: Option<usize> = Some(3);

/// The name, the condition, the coupling, whether it respects the condition, and the published W2².
type Row = (&'static str, Option<usize>, Pairing, bool, [f64; 2]);

const ROWS: [Row; 5] = [
    ("None, independent", None, Pairing::Independent, true, [6.232, 0.120]),
    ("None, OT", None, Pairing::Ot, true, [0.072, 0.050]),
    ("Class, OT that ignores it", CLASS, Pairing::Ot, false, [0.483, 0.462]),
    ("Class, C2OT", CLASS, Pairing::Ot, true, [0.048, 0.018]),
    ("The target's x, C2OT", X, Pairing::Ot, true, [0.077, 0.013]),
];

/// Radius 5, variance `sqrt(0.1)`.
fn eight_gaussians(rows: usize, rng: &mut Rng) -> Outcome<Table> {
    let points = (0..rows).flat_map(|_| {
        let angle = f64::from(rng.random_range(0..8)) * FRAC_PI_4;
        let noise = StandardNormal(2).draw(1, rng);
        [(angle.cos(), noise[0]), (angle.sin(), noise[1])]
            .map(|(unit, noise)| 5.0 * unit + 0.1f64.powf(0.25) * f64::from(noise))
    });
    Ok(Table::new(Schema::unnamed(2), points.collect())?)
}

fn moons(rows: usize, rng: &mut Rng) -> Vec<Moon> {
    let moon = |row: usize| {
        let (sin, cos) = rng.random_range(0.0..PI).sin_cos();
        let shift = rng.random_range(0.0..0.2);
        let arc = if row.is_multiple_of(2) { [cos, sin] } else { [1.0 - cos, 0.5 - sin] };
        let [x, y] = arc.map(|value| 3.0 * (value + shift) - 1.0);
        [x, y, (row % 2) as f64, x]
    };
    (0..rows).map(moon).collect()
}

fn table(moons: &[Moon], columns: &[usize]) -> Outcome<Table> {
    let values = moons.iter().flat_map(|moon| columns.iter().map(|&column| moon[column]));
    Ok(Table::new(Schema::unnamed(columns.len()), values.collect())?)
}

/// The training seconds, and W2² after one Euler step and with dopri5.
fn measure(
    condition: Option<usize>,
    coupling: Pairing,
    respect_conditions: bool,
    seed: u64,
) -> Outcome<[f64; 3]> {
    let rng = &mut Key::new(seed).rng();
    let columns: Vec<usize> = [0, 1].into_iter().chain(condition).collect();
    let data =
        table(&moons(TRAINING_ROWS, rng), &columns)?.conditioned_on(&[2][..columns.len() - 2])?;
    let recipe = Preset::Default.recipe_for(&data, Task { coupling, ..Task::default() });
    let source = eight_gaussians(TRAINING_ROWS, rng)?;
    let started = Instant::now();
    let recipe = Recipe { respect_conditions, seed, ..recipe };
    let generator =
        Generator::fit_between(Some(&source), &data, recipe, &Backend::Flex.open()?.device)?;
    let seconds = started.elapsed().as_secs_f64();

    // The starts, the conditions and the reference are three fresh draws.
    let starts = eight_gaussians(TEST_ROWS, rng)?;
    let reference = table(&moons(TEST_ROWS, rng), &[0, 1])?;
    let given = condition
        .map(|column| table(&moons(TEST_ROWS, rng), &[column]))
        .transpose()?
        .map(Given::Rows)
        .unwrap_or_default();
    let distance = |solver, nfe| -> Outcome<f64> {
        let sampling =
            Sampling { solver: Some(solver), nfe, given: given.clone(), ..Sampling::default() };
        let samples = generator.sample_from(Start::Points(&starts), &sampling)?;
        let points: Vec<f64> = samples.rows().flat_map(|row| [row[0], row[1]]).collect();
        Ok(wasserstein_squared(&points, reference.values(), 2)?)
    };
    Ok([seconds, distance(Solver::Euler, Some(1))?, distance(Solver::Dopri5, None)?])
}

fn main() -> Outcome<()> {
    let seeds: u64 = std::env::args().nth(1).map_or(Ok(5), |seeds| seeds.parse())?;
    println!("W2² on {TEST_ROWS} points, the mean of {seeds} seeds\n");
    println!(
        "| Condition, coupling | Training, s | 1 Euler step | published | dopri5 | published |\n|---|---|---|---|---|---|"
    );
    for (name, condition, coupling, respects, [their_step, their_dopri5]) in ROWS {
        let runs = (0..seeds)
            .map(|seed| measure(condition, coupling, respects, seed))
            .collect::<Outcome<Vec<_>>>()?;
        let [seconds, step, dopri5] =
            [0, 1, 2].map(|index| runs.iter().map(|run| run[index]).sum::<f64>() / seeds as f64);
        println!(
            "| {name} | {seconds:.0} | {step:.4} | {their_step:.3} | {dopri5:.4} | {their_dopri5:.3} |"
        );
    }
    Ok(())
}
