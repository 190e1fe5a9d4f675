//! Rows of plain numbers. The other kinds build on what is here.

use burn::tensor::Device;
use fm_core::{Coupling, Matched, Matching, Prediction, ensure};
use fm_data::{Format, Table, write_rows};
use fm_eval::{Page, plot};
use fm_nn::{Cost, FourierConfig, FourierMlp, Mlp, Shape};
use fm_train::HeldOut;

use super::{Kind, Product, RandomPairs, detail};
use crate::evaluate::gallery::Gallery;
use crate::net::Learned;
use crate::recipe::preset::BATCH_VALUES;
use crate::store::run::{PICTURE, SAMPLES};
use crate::{Evaluation, Generator, NamedObjective, Pairing, Preset, Recipe, Result, Spec, Task};

/// The recipe keys of a perceptron with Fourier features.
pub const FOURIER_KEYS: [&str; 3] = ["waves", "band", "blur"];

pub struct Points;

impl Kind for Points {
    fn recipe(&self, preset: Preset, table: &Table, task: Task) -> Recipe {
        let recipe = preset.sized(table.count(), table.schema().dim(), task);
        let is_usual = preset != Preset::Plain && Task { minutes: None, ..task } == Task::default();
        match is_usual.then(|| detail::highest_frequency(table)).flatten() {
            Some(high) if high < recipe.band[1] => {
                Recipe { band: [recipe.band[0].min(high / 4.0), high], ..recipe }
            }
            _ => recipe,
        }
    }

    fn own_keys(&self, spec: &Spec) -> Vec<&'static str> {
        // Without the search, a table that has rules may be modelled as points.
        let search = spec.codec.schema().is_typed().then_some("no_rules");
        [&["scale", "tabular"][..], search.as_slice(), &FOURIER_KEYS].concat()
    }
}

/// Refuses the networks that need more than a row of numbers.
pub fn check_network(spec: &Spec) -> Result<()> {
    ensure!(
        !spec.is_expensive(),
        "the model {} needs images: a folder, an IDX file, or an array of [n, h, w], [n, h, w, c] or [n, c, h, w] with sides of 8 or more",
        spec.recipe.model
    );
    Ok(())
}

/// Refuses all but conditional flow matching of a velocity, which is all that `space` takes.
pub fn check_plain_velocity(spec: &Spec, space: &str) -> Result<()> {
    let recipe = &spec.recipe;
    let is_plain = recipe.objective == NamedObjective::Cfm
        && recipe.prediction == Prediction::Velocity
        && recipe.bridge == 0.0;
    ensure!(
        is_plain && spec.kind().is_trained(),
        "{space} takes no other objective or prediction, no bridge and no exact model"
    );
    Ok(())
}

pub fn network(spec: &Spec, device: &Device) -> Result<Learned> {
    let recipe = &spec.recipe;
    Ok(match recipe.fourier() {
        Some(config) => Learned::Fourier(fourier_mlp(spec, config, spec.codec.dim(), device)?),
        None => Learned::Plain(Mlp::new(spec.shape(), &recipe.hidden, recipe.seed, device)?),
    })
}

/// The perceptron with Fourier features, for states of `dim` values.
pub fn fourier_mlp(
    spec: &Spec,
    mut config: FourierConfig,
    dim: usize,
    device: &Device,
) -> Result<FourierMlp> {
    let recipe = &spec.recipe;
    let usual_blur = match recipe.coupling {
        _ if spec.reflows > 0 => 0.0,
        Pairing::Independent => 0.5,
        _ => 0.2,
    };
    config.blur = config.blur.or(spec.why_not_gaussian().map(|_| usual_blur));
    let shape = Shape { dim, ..spec.shape() };
    let task = (recipe.path(), recipe.prediction);
    Ok(FourierMlp::new(shape, &recipe.hidden, &config, task, recipe.seed, device)?)
}

pub fn cost(spec: &Spec) -> Cost {
    let Recipe { waves, hidden, .. } = &spec.recipe;
    let inputs_per_time = if *waves > 0 { 2 } else { 1 };
    let inputs = 2 * waves + spec.shape().inputs(inputs_per_time);
    Cost::of_perceptron(inputs, hidden, spec.codec.dim())
}

/// `pairs`, matched by their squared distance.
pub fn matched(
    spec: &Spec,
    pairs: RandomPairs,
    matching: Matching,
) -> Result<Box<dyn Coupling + Send>> {
    let recipe = &spec.recipe;
    let new = if recipe.respect_conditions { Matched::new } else { Matched::ignoring_conditions };
    Ok(Box::new(new(pairs, matching, recipe.pool)?))
}

pub fn tune_held_out(spec: &Spec, rule: &mut HeldOut) {
    // The pairs stay in memory, and the loss of a wide row is already a mean of many values.
    let rows = (BATCH_VALUES / spec.codec.dim()).max(1);
    rule.batch_size = rule.batch_size.min(rows);
    rule.pairs = rule.pairs.min(4 * rows);
    if spec.recipe.scale {
        // The variance of a scaled row.
        rule.least_scale = spec.codec.dim() as f64;
    }
}

pub fn preview(generator: &Generator, real: &[f64], samples: Vec<f64>) -> Result<Vec<Product>> {
    let codec = &generator.spec.codec;
    let picture = Gallery::of_model(codec, &[("data", real), ("samples", &samples)]).points()?;
    let count = samples.len() / codec.schema().dim();
    let mut text = Vec::new();
    let chunks = [Ok(samples)].into_iter();
    write_rows::<std::io::Error>(&mut text, Format::Csv, codec.schema(), count, chunks)?;
    Ok(vec![(PICTURE, picture), (SAMPLES, text)])
}

/// Scatter plots are shown only if there are more columns of numbers than `shown_already`.
pub fn show(evaluation: &Evaluation<'_>, page: &mut Page, shown_already: usize) -> Result<()> {
    // A scatter plot would show the rows of a table one by one.
    let is_table = evaluation.generator.spec.codec.schema().is_typed()
        && evaluation.generator.spec.kind().is_flat();
    if is_table {
        evaluation.show_summaries(page);
        return show_flow(evaluation, page);
    }
    let mut gallery = evaluation.gallery();
    gallery.sets.truncate(2);
    let numbers = gallery.variables.iter().filter(|variable| variable.words.is_none());
    if numbers.count() > shown_already {
        page.heading("Data against samples")
            .picture("Scatter plots of data and samples", &gallery.points()?);
    }
    page.heading("Marginals")
        .text("The data is blue, and the samples are orange.")
        .picture("A histogram per column", &gallery.marginals()?);
    show_flow(evaluation, page)
}

fn show_flow(evaluation: &Evaluation<'_>, page: &mut Page) -> Result<()> {
    if !evaluation.trajectory.is_empty() {
        let labels = evaluation.generator.spec.codec.labels();
        page.heading("The flow")
            .text("From noise at t = 0 to data at t = 1, in the network's units. Arrows show the mean velocity of the points around them.")
            .picture("Points, field and trajectories over time", &plot::flow(&labels, &evaluation.trajectory)?);
    }
    Ok(())
}
