//! The data's closed-form field, which is not trained and gives the data's rows back.
//!
//! It stands in front of the kind of its data, which still encodes and shows the rows.

use burn::tensor::Device;
use fm_core::{ExactField, Idle, Mixture, Rows, ensure};
use fm_data::{Codec, Purpose, Table};
use fm_eval::{ImageFeatures, Page};
use fm_nn::Cost;
use fm_sample::{Grid, Sampler};
use fm_train::Archive;

use super::{DataKind, FirstLook, Kind, Product, for_task};
use crate::generate::sampling::SolverDefaults;
use crate::net::{Net, ROWS};
use crate::train::split::Records;
use crate::{Evaluation, Generator, NamedObjective, Preset, Recipe, Result, Sampling, Spec, Task};

const MAX_VALUES: usize = 2_000_000;
/// The field's scalar `f64` arithmetic is this much slower than a matrix product.
const SLOWDOWN: f64 = 32.0;
/// The recipe keys that say how a network is built and trained.
const TRAINING_KEYS: &str = "shown held_out hidden patch depth waves band blur pool \
    respect_conditions condition_dropout loss_weight time_sampler steps minutes batch_size \
    optimizer lr muon_lr_ratio muon_weight_decay warmup decay ema clip";

pub struct Exact;

fn data_kind(spec: &Spec) -> &'static dyn Kind {
    spec.kind.get()
}

fn field(spec: &Spec, rows: Rows) -> Net {
    let field = ExactField::new(Mixture::from(&rows), spec.recipe.path());
    Net::Exact(field.predicting(spec.recipe.prediction), rows)
}

impl Kind for Exact {
    fn recipe(&self, preset: Preset, table: &Table, task: Task) -> Recipe {
        for_task(table.schema(), task).recipe(preset, table, task)
    }

    /// The rows come back by design, so their extremes are not hidden.
    fn codec(&self, table: &Table, recipe: &Recipe) -> fm_core::Result<Codec> {
        let public = table.clone().with_public_numbers();
        DataKind::of(table.schema(), recipe.geometry, recipe.tabular).get().codec(&public, recipe)
    }

    fn check(&self, spec: &Spec) -> Result<()> {
        data_kind(spec).check(spec)?;
        if let Some(reason) = spec.why_not_gaussian() {
            let reason = format!("the exact field needs independent Gaussian noise, but {reason}");
            return Err(fm_core::Error::Invalid(reason).into());
        }
        ensure!(
            spec.codec.conditioning().width() == 0 && spec.recipe.objective == NamedObjective::Cfm,
            "the exact model takes no condition and no objective"
        );
        ensure!(
            spec.rows * spec.codec.dim() <= MAX_VALUES,
            "the exact model visits every row at every step, so it takes at most {MAX_VALUES} values; use fewer rows"
        );
        Ok(())
    }

    fn own_keys(&self, spec: &Spec) -> Vec<&'static str> {
        data_kind(spec).own_keys(spec)
    }

    fn idle_keys(&self, _: &Spec) -> Idle {
        let keys: Vec<&str> = TRAINING_KEYS.split(' ').collect();
        Idle::default().when(true, &keys, "the exact model trains nothing")
    }

    fn is_trained(&self) -> bool {
        false
    }

    fn cost(&self, spec: &Spec) -> Cost {
        let values = (spec.rows * spec.codec.dim()) as f64;
        Cost { parameters: values, work: SLOWDOWN * values, activations: 0.0 }
    }

    fn load(&self, spec: &Spec, archive: &Archive, _: &Device) -> Result<Net> {
        let missing = || fm_core::Error::Invalid("the exact model's rows are missing".into());
        Ok(field(spec, archive.rows(ROWS).ok_or_else(missing)?))
    }

    fn closed_form(&self, spec: &Spec, rows: &Records) -> Result<Option<Net>> {
        Ok(Some(field(spec, rows.codes(&spec.codec, Purpose::Measuring)?)))
    }

    fn sampler(&self, spec: &Spec, sampling: &Sampling) -> Result<Sampler> {
        // Only very short last steps tell neighbouring rows apart.
        sampling.integrator(spec, SolverDefaults { is_plain: true, grid: Some(Grid::Power(4.0)) })
    }

    fn check_density(&self, _: &Spec) -> Result<()> {
        let reason =
            "the exact model puts all its mass on the rows of the data, so it has no density";
        Err(fm_core::Error::Invalid(reason.into()).into())
    }

    fn describe(&self, spec: &Spec) -> String {
        data_kind(spec).describe(spec)
    }

    fn first_look(&self, spec: &Spec) -> FirstLook {
        data_kind(spec).first_look(spec)
    }

    fn features(&self, spec: &Spec, reference: &Rows) -> Result<Option<ImageFeatures>> {
        data_kind(spec).features(spec, reference)
    }

    fn preview(
        &self,
        generator: &Generator,
        real: &[f64],
        samples: Vec<f64>,
    ) -> Result<Vec<Product>> {
        data_kind(&generator.spec).preview(generator, real, samples)
    }

    fn show(&self, evaluation: &Evaluation<'_>, page: &mut Page) -> Result<()> {
        data_kind(&evaluation.generator.spec).show(evaluation, page)
    }
}
