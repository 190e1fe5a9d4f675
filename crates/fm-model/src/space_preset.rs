//! The recipes for places on a manifold, and for lines of text.

use fm_core::TimeSampler;
use fm_data::{Geometry, Vocabulary};
use fm_sample::Grid;

use crate::{Model, Pairing, Preset, Recipe, Task};

/// The multiply-adds of training that the default recipe spends on text: about two minutes on two cores.
const TEXT_WORK: f64 = 5e12;

impl Preset {
    /// `recipe` for `rows` places.
    pub(crate) fn for_places(self, rows: usize, task: Task, recipe: Recipe) -> Recipe {
        let recipe = Recipe { geometry: task.geometry, ..recipe };
        if self == Self::Plain {
            // The textbook network would have a seam.
            return Recipe {
                waves: if task.geometry == Geometry::Torus { 16 } else { 0 },
                ..recipe
            };
        }
        let (width, waves, steps) =
            if self == Self::Quick { (64, 64, 2000) } else { (128, 128, 12_000) };
        let is_usual = task.coupling == Pairing::Independent;
        Recipe {
            hidden: vec![width; 4],
            waves,
            // Places cluster far more tightly than their spread over the globe says.
            band: [1.0, 128.0],
            blur: is_usual.then_some(1.0),
            time_sampler: if is_usual {
                TimeSampler::logit_normal(1.5, 1.8).expect("the deviation is positive")
            } else {
                recipe.time_sampler
            },
            steps: Some(steps.min(1500 + rows as u64)),
            grid: Some(Grid::Power(2.0)),
            ..recipe
        }
    }

    /// `recipe` for `rows` sequences of this `length`.
    pub(crate) fn for_lines(
        self,
        rows: usize,
        (length, vocabulary): (usize, &Vocabulary),
        task: Task,
        recipe: Recipe,
    ) -> Recipe {
        let recipe = Recipe { waves: 0, solver: None, grid: None, nfe: length, ..recipe };
        if self == Self::Plain {
            return recipe;
        }
        let (model, is_quick) = (task.model.unwrap_or(Model::Dit), self == Self::Quick);
        let (hidden, batch_size, work) = match model {
            Model::Mlp => (vec![256; 3], 256, 512 * (length * vocabulary.size() + 256)),
            _ => (
                vec![64; 4],
                (1500 / length).clamp(16, 128).next_multiple_of(16),
                128 * length * (1500 + 4 * length + vocabulary.size()),
            ),
        };
        let steps = TEXT_WORK / if is_quick { 6.0 } else { 1.0 } / (3 * batch_size * work) as f64;
        Recipe {
            model,
            hidden,
            batch_size,
            held_out: (2000.0 / rows as f64).min(0.1),
            time_sampler: TimeSampler::UNIFORM,
            steps: Some((steps as u64).clamp(200, 1000 + 2 * rows as u64)),
            lr: 0.005,
            ..recipe
        }
    }
}
