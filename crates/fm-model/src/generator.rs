use std::ops::ControlFlow;
use std::path::Path;

use burn::tensor::Device;
use fm_core::tensor::to_vec;
use fm_core::{Network, Prediction, StandardNormal};
use fm_data::Table;
use fm_sample::{Grid, Sampler, Solver};
use fm_train::History;
use serde::{Deserialize, Serialize};

use crate::folder::Folder;
use crate::net::Net;
use crate::{Existing, Job, Recipe, Result, Run, Spec};

/// How training went.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// The steps taken.
    pub steps: u64,
    /// The step that the weights come from; an earlier one if the held-out loss rose after it.
    pub model_step: u64,
    /// Whether the run reached its end.
    pub is_finished: bool,
    /// The losses.
    pub history: History,
}

/// Choices for one call of sampling. What is left open comes from the recipe.
#[derive(Clone, Debug, Default)]
pub struct Sampling {
    /// The solver.
    pub solver: Option<Solver>,
    /// The grid.
    pub grid: Option<Grid>,
    /// The most network evaluations per sample.
    pub nfe: Option<usize>,
    /// The seed of the source points.
    pub seed: u64,
}

impl Sampling {
    /// The sampler for a generator made by `recipe`.
    pub fn sampler(&self, recipe: &Recipe) -> Sampler {
        let nfe = self.nfe.unwrap_or(recipe.nfe);
        let solver = self.solver.or(recipe.solver).unwrap_or(if nfe < 4 {
            Solver::Euler
        } else {
            Solver::Midpoint
        });
        let grid = self.grid.clone().or_else(|| recipe.grid.clone()).unwrap_or(Grid::Uniform);
        Sampler::new(solver).grid(grid).budget(nfe).predicting(Prediction::Velocity, recipe.path())
    }
}

/// A trained flow with the scaling of its data. See the [crate's example](crate).
#[derive(Clone, Debug)]
pub struct Generator {
    pub(crate) spec: Spec,
    pub(crate) summary: Summary,
    pub(crate) net: Net,
    pub(crate) device: Device,
}

impl Generator {
    /// Trains on `table` in memory. A [`Job`] adds progress, checkpoints and resuming.
    pub fn fit(table: &Table, recipe: Recipe, device: &Device) -> Result<Self> {
        Job::new(Spec::new(table, None, recipe)?, table, device)?
            .run(&mut |_| ControlFlow::Continue(()))
    }

    /// Loads the run folder at `path`, whichever backend trained it.
    pub fn load(path: impl AsRef<Path>, device: &Device) -> Result<Self> {
        Run::open(path)?.generator(device)
    }

    /// Writes a run folder at `path`, which must be new or empty unless `replace` is set.
    pub fn save(&self, path: impl AsRef<Path>, replace: bool) -> Result<()> {
        let existing = if replace { Existing::Replace } else { Existing::Refuse };
        Folder::claim(path.as_ref(), &self.spec, existing)?.write_weights(self)
    }

    /// What the generator is.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// How its training went.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The network, which works on the codes of [`Spec::codec`].
    pub fn network(&self) -> &impl Network {
        &self.net
    }

    /// `count` samples, in the units, names and type of the data.
    pub fn sample(&self, count: usize, sampling: &Sampling) -> Result<Table> {
        let mut values = Vec::new();
        for chunk in self.codes(count, sampling) {
            values.extend(self.spec.codec.decode(&chunk?.0));
        }
        Ok(Table::new(self.spec.codec.schema().clone(), values)?)
    }

    /// The codes of `count` samples, a chunk at a time, each with its evaluations per sample.
    pub(crate) fn codes(
        &self,
        count: usize,
        sampling: &Sampling,
    ) -> impl Iterator<Item = Result<(Vec<f32>, f64)>> {
        let (sampler, source) =
            (sampling.sampler(&self.spec.recipe), StandardNormal(self.spec.codec.dim()));
        sampler.stream(&self.net, source, count, sampling.seed, &self.device).map(|solution| {
            let solution = solution?;
            Ok((to_vec(solution.end)?, solution.nfe))
        })
    }
}
