//! Lines of text, as sequences of tokens.

use std::sync::Arc;

use burn::tensor::Device;
use fm_core::{Distribution, MixturePath, TimeSampler, ensure};
use fm_data::{Schema, Table, Vocabulary};
use fm_eval::Page;
use fm_nn::{Cost, Dit, TokenMlp, TokenTask, TokenTransformer};
use fm_sample::{Sampler, Solver};
use fm_train::{HeldOut, TokenFlow};

use super::{FirstLook, Kind, Loss, points};
use crate::net::Learned;
use crate::{Evaluation, Model, Pairing, Preset, Recipe, Result, Sampling, Spec, Task};

/// The multiply-adds of training that the default recipe spends: about two minutes on two cores.
const WORK: f64 = 5e12;
/// The samples, and the real lines, that the report shows.
const SHOWN_LINES: usize = 30;
/// About how many values a token has when the metrics compare it.
const TOKEN_WIDTH: usize = 16;

pub struct Text;

fn vocabulary(schema: &Schema) -> &Vocabulary {
    schema.vocabulary.as_ref().expect("rows are text because they have a vocabulary")
}

fn path(spec: &Spec) -> Result<MixturePath> {
    let tokens = vocabulary(spec.codec.schema()).size();
    Ok(MixturePath::new(spec.recipe.path(), spec.recipe.token_source, spec.codec.dim(), tokens)?)
}

fn task(spec: &Spec) -> Result<TokenTask> {
    Ok(TokenTask { shape: spec.shape(), path: path(spec)? })
}

impl Kind for Text {
    fn recipe(&self, preset: Preset, table: &Table, task: Task) -> Recipe {
        let rows = table.count();
        let length = table.schema().item_shape[0];
        let tokens = vocabulary(table.schema()).size();
        let recipe = Recipe {
            waves: 0,
            solver: None,
            grid: None,
            nfe: length,
            ..preset.sized(rows, 1, task)
        };
        if preset == Preset::Plain {
            return recipe;
        }
        let model = task.model.unwrap_or(Model::Dit);
        let (recipe, row_work) = if model == Model::Mlp {
            (
                Recipe { hidden: vec![256; 3], batch_size: 256, ..recipe },
                512 * (length * tokens + 256),
            )
        } else {
            let batch_size = (1500 / length).clamp(16, 128).next_multiple_of(16);
            let row_work = 128 * length * (1500 + 4 * length + tokens);
            (Recipe { hidden: vec![64; 4], batch_size, ..recipe }, row_work)
        };
        let work = if preset == Preset::Quick { WORK / 6.0 } else { WORK };
        let steps = work / (3 * recipe.batch_size * row_work) as f64;
        Recipe {
            model,
            held_out: (2000.0 / rows as f64).min(0.1),
            time_sampler: TimeSampler::UNIFORM,
            steps: Some((steps as u64).clamp(200, 1000 + 2 * rows as u64)),
            lr: 0.005,
            ..recipe
        }
    }

    fn check(&self, spec: &Spec) -> Result<()> {
        path(spec)?;
        ensure!(
            spec.recipe.coupling == Pairing::Independent
                && spec.source.is_none()
                && spec.reflows == 0,
            "text does not take these pairs; it takes only independent noise"
        );
        points::check_plain_velocity(spec, "text")?;
        match spec.recipe.model {
            Model::Dit => Ok(Dit::check(&spec.recipe.hidden)?),
            _ => points::check_network(spec),
        }
    }

    fn own_keys(&self, _: &Spec) -> Vec<&'static str> {
        vec!["token_source", "token_loss"]
    }

    fn is_flat(&self) -> bool {
        false
    }

    fn is_discrete(&self) -> bool {
        true
    }

    fn why_not_gaussian(&self, _: &Spec) -> Option<String> {
        Some("the rows are tokens".into())
    }

    fn noise(&self, spec: &Spec) -> Result<Arc<dyn Distribution>> {
        Ok(Arc::new(path(spec)?.padded()))
    }

    fn network(&self, spec: &Spec, device: &Device) -> Result<Learned> {
        let Recipe { model, hidden, seed, .. } = &spec.recipe;
        let task = task(spec)?;
        Ok(match model {
            Model::Dit => {
                Learned::Transformer(TokenTransformer::new(&task, hidden, *seed, device)?)
            }
            _ => Learned::TokenMlp(TokenMlp::new(&task, hidden, *seed, device)?),
        })
    }

    fn cost(&self, spec: &Spec) -> Cost {
        let hidden = &spec.recipe.hidden;
        match (task(spec), spec.recipe.model) {
            (Ok(task), Model::Dit) => TokenTransformer::cost(&task, hidden),
            (Ok(task), _) => {
                let [inputs, outputs] = TokenMlp::ends(&task);
                Cost::of_perceptron(inputs, hidden, outputs)
            }
            // Such a spec is refused by `check`.
            (Err(_), _) => points::cost(spec),
        }
    }

    fn takes_known(&self, _: &Spec) -> bool {
        true
    }

    fn loss(&self, spec: &Spec) -> Result<Loss> {
        let recipe = &spec.recipe;
        let loss = TokenFlow::new(path(spec)?.padded(), recipe.time_sampler, recipe.token_loss);
        Ok(Box::new(loss.condition_dropout(recipe.condition_dropout)))
    }

    fn tune_held_out(&self, spec: &Spec, rule: &mut HeldOut) {
        if spec.is_expensive() {
            rule.pairs = 2048;
            rule.batch_size = 64;
        }
    }

    fn sampler(&self, spec: &Spec, sampling: &Sampling) -> Result<Sampler> {
        let solver = sampling.solver.or(spec.recipe.solver).unwrap_or(Solver::Jump);
        ensure!(
            solver == Solver::Jump && sampling.tolerance.is_none(),
            "tokens take the solver jump, and no tolerance"
        );
        let mut sampler = Sampler::tokens(path(spec)?.padded());
        if let Some(grid) = sampling.grid.as_ref().or(spec.recipe.grid.as_ref()) {
            sampler = sampler.grid(grid.clone());
        }
        // The corrector's noise makes more tokens change, so it gets more steps.
        let usual_steps = spec.recipe.nfe * (1 + sampling.noise.ceil().clamp(0.0, 10.0) as usize);
        let steps = sampler.method().1.fixed_steps().unwrap_or(usual_steps);
        Ok(sampler.budget(sampling.nfe.unwrap_or(steps * sampling.evaluations_per_call())))
    }

    fn describe(&self, spec: &Spec) -> String {
        let Vocabulary { unit, tokens } = vocabulary(spec.codec.schema());
        let longest = spec.codec.dim() - 1;
        format!("{} lines of up to {longest} {unit}, {} different ones", spec.rows, tokens.len())
    }

    fn first_look(&self, _: &Spec) -> FirstLook {
        FirstLook { count: 20, extension: None }
    }

    fn metric_width(&self, spec: &Spec) -> usize {
        TOKEN_WIDTH * spec.codec.width()
    }

    fn show(&self, evaluation: &Evaluation<'_>, page: &mut Page) -> Result<()> {
        let codec = &evaluation.generator.spec.codec;
        let columns = codec.schema().dim();
        let line = |row: &[f64]| vocabulary(codec.schema()).line(&row[..codec.dim()]);
        let samples = evaluation.evaluator.head(&evaluation.values, SHOWN_LINES);
        let real = evaluation.evaluator.real_values.chunks_exact(columns);
        let mut rows = vec![vec!["samples".into(), "data".into()]];
        rows.extend(
            samples
                .chunks_exact(columns)
                .zip(real)
                .map(|(sample, real)| vec![line(sample), line(real)]),
        );
        page.heading("Lines").table(&rows);
        points::show(evaluation, page, 1)
    }
}
