//! Images. With a perceptron, they are trained as points.

mod preset;
pub mod sheets;

use burn::tensor::Device;
use fm_core::{ImageShape, Rows, ensure};
use fm_data::{Schema, Table};
use fm_eval::{ImageFeatures, Page};
use fm_nn::{Cost, Dit, ImageTask, Shape, UNet};
use fm_train::HeldOut;

use super::points::{self, Points};
use super::table::Tables;
use super::{FirstLook, Kind, Product};
use crate::net::Learned;
use crate::store::run::PICTURE;
use crate::{Evaluation, Generator, Model, Preset, Recipe, Result, Spec, Task};
use sheets::images;

/// The images along each side of a contact sheet.
const SHEET_SIDE: usize = 10;
/// The samples, and the real images, that the report shows, and how many to a line.
const SHOWN_IMAGES: usize = 60;
const SHOWN_ACROSS: usize = 12;

pub struct Images;

fn image_shape(schema: &Schema) -> ImageShape {
    schema.image.expect("rows are images because they have an image's shape")
}

fn task(recipe: &Recipe, shape: Shape, image: ImageShape, is_gaussian: bool) -> ImageTask {
    let Recipe { patch, prediction, .. } = *recipe;
    ImageTask { shape, image, patch, path: recipe.path(), prediction, is_gaussian }
}

/// The size of the U-Net or the DiT of `recipe`.
fn network_cost(recipe: &Recipe, shape: Shape, image: ImageShape) -> Cost {
    let task = task(recipe, shape, image, true);
    match recipe.model {
        Model::Dit => Dit::cost(&task, &recipe.hidden),
        _ => UNet::cost(&task, &recipe.hidden, recipe.depth),
    }
}

impl Kind for Images {
    fn recipe(&self, preset: Preset, table: &Table, task: Task) -> Recipe {
        let usual_model = if preset == Preset::Plain { Model::Mlp } else { Model::Unet };
        match task.model.unwrap_or(usual_model) {
            Model::Unet | Model::Dit => {
                preset::recipe(preset, table.count(), image_shape(table.schema()), task)
            }
            _ => Tables.recipe(preset, table, task),
        }
    }

    fn check(&self, spec: &Spec) -> Result<()> {
        let Recipe { model, hidden, patch, depth, .. } = &spec.recipe;
        let image = image_shape(spec.codec.schema());
        let side = image.height.max(image.width);
        ensure!(
            !spec.is_expensive() || (1..=side).contains(patch),
            "patch must be from 1 to {side}, not {patch}"
        );
        match model {
            Model::Unet => Ok(UNet::check(hidden, *depth)?),
            Model::Dit => Ok(Dit::check(hidden)?),
            _ => Ok(()),
        }
    }

    fn own_keys(&self, spec: &Spec) -> Vec<&'static str> {
        match spec.recipe.model {
            Model::Unet => vec!["scale", "tabular", "patch", "depth"],
            Model::Dit => vec!["scale", "tabular", "patch"],
            _ => Points.own_keys(spec),
        }
    }

    fn network(&self, spec: &Spec, device: &Device) -> Result<Learned> {
        let Recipe { model, hidden, depth, seed, .. } = &spec.recipe;
        let is_gaussian = spec.why_not_gaussian().is_none();
        let task = task(&spec.recipe, spec.shape(), image_shape(spec.codec.schema()), is_gaussian);
        match model {
            Model::Unet => Ok(Learned::UNet(UNet::new(&task, hidden, *depth, *seed, device)?)),
            Model::Dit => Ok(Learned::Dit(Dit::new(&task, hidden, *seed, device)?)),
            _ => points::network(spec, device),
        }
    }

    fn cost(&self, spec: &Spec) -> Cost {
        if spec.is_expensive() {
            network_cost(&spec.recipe, spec.shape(), image_shape(spec.codec.schema()))
        } else {
            points::cost(spec)
        }
    }

    fn encodes_each_draw(&self, _: &Spec) -> bool {
        true
    }

    fn tune_held_out(&self, spec: &Spec, rule: &mut HeldOut) {
        if spec.is_expensive() {
            rule.pairs = 512;
            rule.batch_size = 64;
        } else {
            points::tune_held_out(spec, rule);
        }
    }

    fn describe(&self, spec: &Spec) -> String {
        let ImageShape { width, height, channels, .. } = image_shape(spec.codec.schema());
        let colour = if channels < 3 { "grey" } else { "colour" };
        let classes = spec.codec.classes(spec.codec.schema().dim() - 1);
        let classes =
            classes.map(|classes| format!(" in {} classes", classes.len())).unwrap_or_default();
        format!("{} {colour} images of {width}x{height}{classes}", spec.rows)
    }

    fn first_look(&self, _: &Spec) -> FirstLook {
        FirstLook { count: SHEET_SIDE * SHEET_SIDE, extension: Some("png") }
    }

    fn features(&self, spec: &Spec, reference: &Rows) -> Result<Option<ImageFeatures>> {
        Ok(Some(ImageFeatures::new(image_shape(spec.codec.schema()), reference)?))
    }

    fn progress_picture(&self, generator: &Generator) -> Result<Option<Vec<u8>>> {
        let pixels = generator.spec.codec.pixels();
        pixels.map(|pixels| generator.contact_sheet(pixels, SHEET_SIDE)).transpose()
    }

    fn preview(&self, generator: &Generator, _: &[f64], _: Vec<f64>) -> Result<Vec<Product>> {
        Ok(self.progress_picture(generator)?.map(|sheet| (PICTURE, sheet)).into_iter().collect())
    }

    fn show(&self, evaluation: &Evaluation<'_>, page: &mut Page) -> Result<()> {
        let codec = &evaluation.generator.spec.codec;
        let Some(pixels) = codec.pixels() else { return Ok(()) };
        let samples = evaluation.evaluator.head(&evaluation.values, SHOWN_IMAGES).to_vec();
        for (title, values) in [("Samples", &samples), ("Data", &evaluation.evaluator.real_values)]
        {
            let shown = images(values, codec.schema().dim(), SHOWN_IMAGES);
            page.heading(title).picture(title, &pixels.sheet(&shown, SHOWN_ACROSS)?);
        }
        if let Some(sheet) = evaluation.neighbour_sheet(pixels)? {
            page.heading("Nearest training images")
                .text("Samples are on the first line. A copy would look just like the image below it.")
                .picture("Samples above their nearest training images", &sheet);
        }
        page.heading("The flow")
            .picture("Samples on their way from noise", &evaluation.flow_sheet(pixels)?);
        Ok(())
    }
}
