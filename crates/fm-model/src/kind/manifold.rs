//! Places on a sphere or a torus.

use std::sync::Arc;

use burn::tensor::Device;
use fm_core::{
    Coupling, Distribution, GeodesicPath, Manifold, Matched, TimeSampler, Uniform, ensure,
};
use fm_data::{Codec, Geometry, Table};
use fm_eval::Page;
use fm_eval::plot::{self, Map};
use fm_nn::Periodic;
use fm_sample::{Grid, Sampler, Solver};
use fm_train::{GeodesicCfm, HeldOut};

use super::points::{self, FOURIER_KEYS, Points};
use super::{Kind, Loss, RandomPairs};
use crate::generate::sampling::SolverDefaults;
use crate::net::Learned;
use crate::{Evaluation, Pairing, Preset, Recipe, Result, Sampling, Scoring, Spec, Task};

/// The cells of the report's map of the density.
const MAP_CELLS: f64 = 12_800.0;

pub struct Places;

fn manifold(spec: &Spec) -> Result<Arc<dyn Manifold>> {
    let missing = || {
        fm_core::Error::Invalid(format!("the rows are not encoded for a {}", spec.recipe.geometry))
    };
    Ok(spec.codec.manifold().ok_or_else(missing)?)
}

impl Kind for Places {
    fn recipe(&self, preset: Preset, table: &Table, task: Task) -> Recipe {
        let recipe = Recipe { geometry: task.geometry, ..Points.recipe(preset, table, task) };
        if preset == Preset::Plain {
            // On a torus, the textbook network would have a seam.
            let waves = if task.geometry == Geometry::Torus { 16 } else { 0 };
            return Recipe { waves, ..recipe };
        }
        let (width, steps) = if preset == Preset::Quick { (64, 2000) } else { (128, 12_000) };
        let is_usual = task.coupling == Pairing::Independent;
        Recipe {
            hidden: vec![width; 4],
            waves: width,
            // Places cluster far more tightly than their spread over the globe says.
            band: [1.0, 128.0],
            blur: is_usual.then_some(1.0),
            time_sampler: if is_usual {
                TimeSampler::logit_normal(1.5, 1.8).expect("the deviation is positive")
            } else {
                recipe.time_sampler
            },
            steps: Some(steps.min(1500 + table.count() as u64)),
            grid: Some(Grid::Power(2.0)),
            ..recipe
        }
    }

    fn codec(&self, table: &Table, recipe: &Recipe) -> fm_core::Result<Codec> {
        Codec::curved(table, recipe.geometry)
    }

    fn check(&self, spec: &Spec) -> Result<()> {
        let recipe = &spec.recipe;
        let space = format!("a {}", recipe.geometry);
        let is_matched = recipe.coupling == Pairing::Ot && recipe.respect_conditions;
        ensure!(
            recipe.coupling == Pairing::Independent || is_matched,
            "{space} does not take these pairs; it takes the couplings independent and ot"
        );
        points::check_plain_velocity(spec, &space)?;
        ensure!(
            recipe.geometry != Geometry::Torus || recipe.waves > 0,
            "the network for a torus needs Fourier features, so waves must be above 0"
        );
        self.loss(spec)?;
        points::check_network(spec)
    }

    fn own_keys(&self, _: &Spec) -> Vec<&'static str> {
        FOURIER_KEYS.into()
    }

    fn is_flat(&self) -> bool {
        false
    }

    fn why_not_gaussian(&self, spec: &Spec) -> Option<String> {
        Some(format!("the rows lie on a {}", spec.recipe.geometry))
    }

    fn noise(&self, spec: &Spec) -> Result<Arc<dyn Distribution>> {
        Ok(Arc::new(Uniform(manifold(spec)?)))
    }

    fn network(&self, spec: &Spec, device: &Device) -> Result<Learned> {
        let Some(config) =
            spec.recipe.fourier().filter(|_| spec.recipe.geometry == Geometry::Torus)
        else {
            return points::network(spec, device);
        };
        // It sees the cosine and the sine of each angle.
        let inner = points::fourier_mlp(spec, config, 2 * spec.codec.dim(), device)?;
        Ok(Learned::Periodic(Periodic::new(inner)))
    }

    fn loss(&self, spec: &Spec) -> Result<Loss> {
        let recipe = &spec.recipe;
        let path = GeodesicPath::new(manifold(spec)?, recipe.path())?;
        let loss = GeodesicCfm::new(path, recipe.time_sampler);
        Ok(Box::new(loss.condition_dropout(recipe.condition_dropout)))
    }

    fn matched(&self, spec: &Spec, pairs: RandomPairs) -> Result<Box<dyn Coupling + Send>> {
        Ok(Box::new(Matched::geodesic(pairs, manifold(spec)?, spec.recipe.pool)?))
    }

    /// Places are not scaled, so a rise in their loss is relative to the loss alone.
    fn tune_held_out(&self, _: &Spec, _: &mut HeldOut) {}

    fn sampler(&self, spec: &Spec, sampling: &Sampling) -> Result<Sampler> {
        Ok(sampling.integrator(spec, SolverDefaults::default())?.on(manifold(spec)?))
    }

    fn show(&self, evaluation: &Evaluation<'_>, page: &mut Page) -> Result<()> {
        let generator = evaluation.generator;
        let Some(axes) = generator.spec.codec.map_axes() else {
            return points::show(evaluation, page, 1);
        };
        if generator.check_density().is_ok() {
            page.heading("Map")
                .text("The darkest cell is the densest, and white is 8 nats below it.")
                .picture("The density, the data and the samples", &map(evaluation, axes)?);
        }
        points::show(evaluation, page, axes.len())
    }
}

/// A map of the density, given the conditions of the first real row. `axes` are the column and the
/// range of the horizontal and the vertical axis.
fn map(evaluation: &Evaluation<'_>, axes: [(usize, [f64; 2]); 2]) -> Result<Vec<u8>> {
    let codec = &evaluation.generator.spec.codec;
    let schema = codec.schema();
    let real = &evaluation.evaluator.real_values;
    let spans = axes.map(|(_, [low, high])| high - low);
    let counts =
        spans.map(|span| (span * (MAP_CELLS / spans[0] / spans[1]).sqrt()).round() as usize);
    let mut cells = real[..schema.dim()].repeat(counts[0] * counts[1]);
    for (cell, row) in cells.chunks_exact_mut(schema.dim()).enumerate() {
        for (side, index) in [cell % counts[0], cell / counts[0]].into_iter().enumerate() {
            let (column, [low, _]) = axes[side];
            row[column] = low + spans[side] * (index as f64 + 0.5) / counts[side] as f64;
        }
    }
    let method = Sampling {
        solver: Some(Solver::Midpoint),
        grid: Some(Grid::Power(2.0)),
        nfe: Some(64),
        ..Sampling::default()
    };
    let cells = Table::new(schema.clone(), cells)?;
    let scoring = Scoring { method, divergence: None };
    let log_densities = evaluation.generator.score(&cells, &scoring, &mut |_| Ok(()))?;
    let places = |values: &[f64]| -> Vec<[f64; 2]> {
        values.chunks_exact(schema.dim()).map(|row| axes.map(|(column, _)| row[column])).collect()
    };
    let names = axes.map(|(column, _)| schema.label(column));
    let samples = evaluation.first_samples().to_vec();
    Ok(plot::map(Map {
        axes: [0, 1].map(|side| (names[side].as_str(), axes[side].1)),
        log_densities: &log_densities,
        across: counts[0],
        points: [&places(real), &places(&samples)],
    })?)
}
