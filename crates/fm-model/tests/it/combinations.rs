use std::f64::consts::{FRAC_2_PI, TAU};

use burn::tensor::Device;
use fm_core::{Distribution, Key, Prediction, StandardNormal};
use fm_data::{Geometry, Schema, Table};
use fm_model::{Error, Generator, NamedObjective, Pairing, Preset, Recipe, Sampling, Spec, Task};
use fm_sample::Solver;
use fm_testkit::moments;
use strum::VariantArray;

const SCHEDULES: [&str; 5] = ["linear", "trig", "vp", "linear-vp", "polynomial:2"];
const ROWS: usize = 48;
const SAMPLES: usize = 32;

/// Where the data lies in each geometry, and its deviation.
fn cluster(geometry: Geometry) -> ([f64; 2], f64) {
    match geometry {
        Geometry::Euclidean => ([100.0, -50.0], 3.0),
        Geometry::Sphere => ([20.0, 40.0], 8.0),
        Geometry::Torus => ([3.0, 3.5], 0.2),
    }
}

/// A cluster without a condition, with a class, or with a number.
fn tables(geometry: Geometry) -> [Table; 3] {
    let (centre, deviation) = cluster(geometry);
    let mut rng = Key::new(0).rng();
    let noise: Vec<f64> =
        StandardNormal(3).draw(ROWS, &mut rng).into_iter().map(f64::from).collect();
    [0, 1, 2].map(|kind| {
        let row = |noise: &[f64]| {
            let given = [None, Some(f64::from(noise[2] > 0.0)), Some(noise[2])][kind];
            [0, 1].map(|axis| centre[axis] + deviation * noise[axis]).into_iter().chain(given)
        };
        let schema = Schema::named(["lat", "lon", "given"][..2 + kind.min(1)].to_vec());
        let table = Table::new(schema, noise.chunks(3).flat_map(row).collect()).unwrap();
        table.conditioned_on(&[2][..kind.min(1)]).unwrap()
    })
}

/// Why `samples` are not within four standard errors of the data's law, if they are not.
fn fault(samples: &Table, geometry: Geometry) -> Option<String> {
    let (centre, deviation) = cluster(geometry);
    (0..2).find_map(|axis| {
        let range = match geometry {
            Geometry::Euclidean => f64::MIN..=f64::MAX,
            Geometry::Sphere => -90.0 * (axis + 1) as f64..=90.0 * (axis + 1) as f64,
            Geometry::Torus => 0.0..=TAU,
        };
        let scores = || samples.column(axis).map(|value| (value - centre[axis]) / deviation);
        let [shift, _] = moments(scores());
        let [spread, _] = moments(scores().map(f64::abs));
        // The training rows and the samples both add to the error of a mean. The size of a standard
        // normal number has the mean sqrt(2 / pi) and the variance 1 - 2 / pi.
        let error = (1.0 / ROWS as f64 + 1.0 / SAMPLES as f64).sqrt();
        let is_sound = samples.column(axis).all(|value| range.contains(&value))
            && shift.abs() < 4.0 * error
            && (spread - FRAC_2_PI.sqrt()).abs() < 4.0 * error * (1.0 - FRAC_2_PI).sqrt();
        (!is_sound).then(|| format!("shifted by {shift:.2} deviations, and spread by {spread:.2}"))
    })
}

/// The faults of each solver on one model; `None` if the model is refused.
fn faults(table: &Table, recipe: Recipe) -> Option<Vec<String>> {
    let refusal = |error: &Error| matches!(error, Error::Core(_) | Error::Sample(_));
    let spec = Spec::new(table, None, None, recipe.clone())
        .map_err(|error| assert!(refusal(&error)))
        .ok()?;
    let generator = Generator::fit(table, recipe, &Device::flex()).unwrap();
    let fixed = Solver::ALL.iter().map(|&solver| Sampling {
        solver: Some(solver),
        // Eight steps of a six-stage solver; with four, its own error shows on `polynomial:2`.
        nfe: Some(48),
        ..Sampling::default()
    });
    let adaptive = Sampling { tolerance: Some(1e-2), ..Sampling::default() };
    let accepted = fixed
        .chain([adaptive, Sampling::default()])
        .filter(|sampling| sampling.sampler(&spec).is_ok());
    let fault = |sampling: Sampling| {
        let samples = generator.sample(SAMPLES, &sampling).map_err(|error| error.to_string());
        let fault = samples.map_or_else(Some, |samples| fault(&samples, spec.recipe.geometry))?;
        Some(format!("{:?}: {fault}", sampling.solver))
    };
    Some(accepted.filter_map(fault).collect())
}

#[test]
fn every_combination_gives_sensible_samples_or_is_refused_up_front() {
    let mut trained = 0;
    let mut all_faults = Vec::new();
    let tasks = NamedObjective::VARIANTS.iter().flat_map(|&objective| {
        Pairing::VARIANTS.iter().map(move |&coupling| Task {
            objective,
            coupling,
            ..Task::default()
        })
    });
    for (task, &geometry) in
        tasks.flat_map(|task| Geometry::VARIANTS.iter().map(move |geometry| (task, geometry)))
    {
        for (table, condition) in tables(geometry).iter().zip(["none", "class", "number"]) {
            let preset = Preset::Quick.recipe_for(table, Task { geometry, ..task });
            for (schedule, &prediction) in SCHEDULES
                .iter()
                .flat_map(|schedule| Prediction::VARIANTS.iter().map(move |kind| (schedule, kind)))
            {
                let recipe = Recipe {
                    schedule: schedule.parse().unwrap(),
                    prediction,
                    hidden: vec![24, 24],
                    waves: 16,
                    // With a quarter of these, models of a sphere or a torus are still blurred.
                    steps: Some(500),
                    batch_size: 64,
                    pool: 64,
                    held_out: 0.0,
                    tabular: false,
                    ..preset.clone()
                };
                let Some(faults) = faults(table, recipe) else { continue };
                let Task { objective, coupling, .. } = task;
                let name = format!(
                    "{objective} {coupling} {geometry} {condition} {schedule} {prediction}"
                );
                all_faults.extend((!faults.is_empty()).then(|| format!("{name}: {faults:?}")));
                trained += 1;
            }
        }
    }
    assert!(all_faults.is_empty(), "{}", all_faults.join("\n"));
    assert!(trained > 200, "only {trained} were accepted");
}
