//! The network for images, sized by the data and the time.

use fm_core::{ImageShape, TimeSampler};
use fm_sample::Grid;

use super::network_cost;
use crate::{Model, NamedObjective, Pairing, Preset, Recipe, Task};

/// The multiply-adds that two cores do in a second of training.
const SPEED: f64 = 5.5e10;
/// The training time that the sizes below were tuned for.
const TUNED_SECONDS: f64 = 300.0;

/// The recipe for so many `rows` of images.
pub fn recipe(preset: Preset, rows: usize, image: ImageShape, task: Task) -> Recipe {
    let usual_seconds = match preset {
        Preset::Default => 240.0,
        Preset::Quick => 40.0,
        Preset::Plain => TUNED_SECONDS,
    };
    let seconds = task.minutes.map_or(usual_seconds, |minutes| 60.0 * minutes);
    let mut recipe = Recipe {
        depth: 1,
        batch_size: if seconds < 60.0 || rows < 2000 { 32 } else { 64 },
        ..with_network(image, task, seconds, preset.sized(rows, image.values(), task))
    };
    if preset == Preset::Plain {
        return recipe;
    }
    recipe.waves = 0;
    recipe.lr = 0.01;
    recipe.held_out = (1000.0 / rows as f64).min(0.05).max((16.0 / rows as f64).min(0.1));
    // The layout of an image is decided early, in deep noise.
    recipe.time_sampler = match task.coupling {
        Pairing::Independent => {
            TimeSampler::logit_normal(-0.5, 1.3).expect("the deviation is positive")
        }
        _ => TimeSampler::UNIFORM,
    };
    if task.objective == NamedObjective::Cfm {
        recipe.nfe = 20;
        recipe.grid = Some(Grid::Shifted(1.5));
    }
    let image_work = network_cost(&recipe, image.values().into(), image).work;
    let step_work = 3.0 * recipe.batch_size as f64 * image_work + 2e8;
    recipe.steps = Some(((seconds * SPEED / step_work) as u64).clamp(200, 600 + 2 * rows as u64));
    recipe
}

/// `recipe` with a U-Net or a DiT that trains in so many `seconds`.
fn with_network(image: ImageShape, task: Task, seconds: f64, recipe: Recipe) -> Recipe {
    let side = ((image.height * image.width) as f64).sqrt();
    // More time goes to width and to steps in equal parts, and a width costs its square.
    let growth = (seconds / TUNED_SECONDS).powf(0.25).clamp(0.5, 4.0);
    let widened =
        |width: f64, unit: usize| ((width * growth / unit as f64).round() as usize).max(1) * unit;
    if task.model == Some(Model::Dit) {
        let patch = (side / 7.5).round().max(1.0) as usize;
        let width = if patch * patch * image.channels > 64 { 128.0 } else { 64.0 };
        let blocks = if growth < 0.8 { 3 } else { 5 };
        return Recipe {
            model: Model::Dit,
            patch,
            hidden: vec![widened(width, 32); blocks],
            ..recipe
        };
    }
    let patch: usize = 1 << (side / 15.0).log2().round().max(0.0) as u32;
    // The first level must have room for the values of a patch.
    let first =
        widened(32.0, 16).max((patch * patch * image.channels).next_multiple_of(16).min(96));
    let deeper = widened(64.0, 16).max(first);
    let levels = if side / patch as f64 > 10.0 { 3 } else { 2 };
    Recipe { model: Model::Unet, patch, hidden: [first, deeper, deeper][..levels].into(), ..recipe }
}
