//! The recipe for images, sized by the data and the time.

use fm_core::{ImageShape, TimeSampler};
use fm_data::Schema;
use fm_sample::Grid;

use crate::{Model, Objective, Pairing, Preset, Recipe, Task};

/// The multiply-adds that two cores do in a second of training.
const SPEED: f64 = 5.5e10;
/// The time that the sizes below were tuned for, and what a preset takes when none is given.
const TUNED_SECONDS: f64 = 300.0;
const SECONDS: [(Preset, f64); 2] = [(Preset::Default, 240.0), (Preset::Quick, 40.0)];

impl Preset {
    /// `recipe` with a network for `rows` images.
    pub(crate) fn for_images(
        self,
        rows: usize,
        image: ImageShape,
        task: Task,
        recipe: Recipe,
    ) -> Recipe {
        let preset_seconds = SECONDS
            .iter()
            .find(|(preset, _)| *preset == self)
            .map_or(TUNED_SECONDS, |&(_, seconds)| seconds);
        let (seconds, side) = (
            task.minutes.map_or(preset_seconds, |minutes| 60.0 * minutes),
            ((image.height * image.width) as f64).sqrt(),
        );
        // More time goes to width and to steps in equal parts, and a width costs its square.
        let growth = (seconds / TUNED_SECONDS).powf(0.25).clamp(0.5, 4.0);
        let widened = |width: f64, unit: usize| {
            ((width * growth / unit as f64).round() as usize).max(1) * unit
        };
        let (model, patch, hidden) = if task.model == Some(Model::Dit) {
            let patch = (side / 7.5).round().max(1.0) as usize;
            (
                Model::Dit,
                patch,
                vec![
                    widened(if patch * patch * image.channels > 64 { 128.0 } else { 64.0 }, 32);
                    if growth < 0.8 { 3 } else { 5 }
                ],
            )
        } else {
            let patch = 1 << (side / 15.0).log2().round().max(0.0) as u32;
            // The first level must have room for the values of a patch.
            let first = widened(32.0, 16)
                .max((patch * patch * image.channels).next_multiple_of(16).min(96));
            let levels = if side / patch as f64 > 10.0 { 3 } else { 2 };
            (
                Model::Unet,
                patch,
                [first, widened(64.0, 16).max(first), widened(64.0, 16).max(first)][..levels]
                    .into(),
            )
        };
        let is_usual = task.coupling == Pairing::Independent;
        let mut recipe = Recipe {
            model,
            patch,
            hidden,
            depth: 1,
            waves: 0,
            held_out: (1000.0 / rows as f64).min(0.05).max((16.0 / rows as f64).min(0.1)),
            // The layout of an image is decided early, in deep noise.
            time_sampler: if is_usual {
                TimeSampler::logit_normal(-0.5, 1.3).expect("the deviation is positive")
            } else {
                TimeSampler::UNIFORM
            },
            batch_size: if seconds < 60.0 || rows < 2000 { 32 } else { 64 },
            lr: 0.01,
            ..recipe
        };
        if task.objective == Objective::Cfm {
            (recipe.nfe, recipe.grid) = (20, Some(Grid::Shifted(1.5)));
        }
        let step_work = 3.0
            * recipe.batch_size as f64
            * recipe
                .cost(image.values().into(), &Schema { image: Some(image), ..Schema::unnamed(0) })
                [1]
            + 2e8;
        Recipe {
            steps: Some(((seconds * SPEED / step_work) as u64).clamp(200, 600 + 2 * rows as u64)),
            ..recipe
        }
    }
}
