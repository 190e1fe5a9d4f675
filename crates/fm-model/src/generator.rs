use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use burn::module::Module;
use burn::tensor::{DType, Device};
use fm_core::{Network, ensure};
use fm_data::Table;
use fm_train::History;
use serde::{Deserialize, Serialize};

use crate::critic::Critic;
use crate::generate::source::Stored;
use crate::net::{Learned, Net};
use crate::refine::Refiner;
use crate::store::folder::Folder;
use crate::{Copies, Existing, Job, Recipe, Result, Run, Spec};

/// How training went.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// The steps taken.
    pub steps: u64,
    /// The step that the weights come from; an earlier one if the held-out loss rose after it, or if
    /// later models copied.
    pub model_step: u64,
    /// Whether the run reached its end.
    pub is_finished: bool,
    /// The losses.
    pub history: History,
    /// For a finished model of a table, how often its samples copy training rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copies: Option<Copies>,
}

/// A trained flow with the scaling of its data.
///
/// ```
/// use fm_data::{Column, ReadOptions, Table};
/// use fm_model::{Backend, Generator, Preset, Sampling};
///
/// let size = |row: usize| ["small", "large"][row % 2].to_owned();
/// let price = |row: usize| (10 + 20 * (row % 2)) as f64 + (row as f64).sin();
/// let columns = [
///     ("size", Column::Text((0..200).map(size).collect())),
///     ("price", Column::Numbers((0..200).map(price).collect())),
/// ];
/// let table = Table::from_columns(&columns, &ReadOptions::default())?;
/// let generator = Generator::fit(&table, Preset::Quick.recipe(&table), &Backend::Flex.open()?.device)?;
/// let samples = generator.sample(10, &Sampling::default())?.to_columns();
/// assert!(matches!(&samples[0].1, Column::Text(sizes) if sizes.len() == 10));
/// # Ok::<(), fm_model::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Generator {
    pub(crate) spec: Spec,
    pub(crate) summary: Summary,
    pub(crate) net: Net,
    pub(crate) stored: Stored,
    pub(crate) critic: Option<Arc<Critic>>,
    pub(crate) refiner: Option<Arc<Refiner>>,
    pub(crate) device: Device,
}

impl Generator {
    /// Trains on `table` in memory. A [`Job`] adds progress, checkpoints and resuming.
    pub fn fit(table: &Table, recipe: Recipe, device: &Device) -> Result<Self> {
        Self::fit_between(None, table, recipe, device)
    }

    /// Trains a flow that starts at the rows of `source`, if there is one, and not at noise.
    pub fn fit_between(
        source: Option<&Table>,
        table: &Table,
        recipe: Recipe,
        device: &Device,
    ) -> Result<Self> {
        Job::new(Spec::new(table, source, None, recipe)?, table, source, device)?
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

    /// The same generator on `device`.
    pub fn to_device(self, device: &Device) -> Self {
        let net = self.net.changed(|network| network.to_device(device));
        Self { net, device: device.clone(), ..self }
    }

    /// A generator whose layers multiply in half precision. Its samples differ from the third digit on.
    ///
    /// # Errors
    /// Unless it is on a GPU that has that type.
    pub fn in_half_precision(self) -> Result<Self> {
        ensure!(
            !fm_kernels::is_cpu(&self.device) && self.device.supports_dtype(DType::F16),
            "half precision needs `backend: wgpu` and an adapter that has it; `info()` lists them"
        );
        Ok(Self { net: self.net.changed(Learned::halved), ..self })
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
}
