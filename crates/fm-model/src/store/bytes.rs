//! A generator as one safetensors file, in memory.

use burn::tensor::Device;
use fm_train::Archive;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::migrate;
use crate::critic::Critic;
use crate::generate::source::StoredRows;
use crate::{Generator, Result, Spec, Summary};

const CONDITIONS: &str = "conditions";
const SOURCE: &str = "source";
const CRITIC: &str = "critic";

/// What a run folder keeps beside the weights.
#[derive(Serialize, Deserialize)]
struct Contents<S> {
    spec: S,
    summary: Summary,
}

impl Generator {
    /// The whole generator as bytes, for a database or another process. Unlike a run folder, they
    /// hold no checkpoint to resume training from.
    ///
    /// ```
    /// # use fm_model::{Backend, Generator, Preset, Recipe, Sampling};
    /// # let device = Backend::Flex.open()?.device;
    /// # let table = fm_data::Builtin::Moons.table(500, 0);
    /// # let recipe = Recipe { steps: Some(10), ..Preset::Quick.recipe(&table) };
    /// let generator = Generator::fit(&table, recipe, &device)?;
    /// let copy = Generator::from_bytes(&generator.to_bytes()?, &device)?;
    /// let sampling = Sampling::default();
    /// assert_eq!(copy.sample(5, &sampling)?, generator.sample(5, &sampling)?);
    /// # Ok::<(), fm_model::Error>(())
    /// ```
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let contents = Contents { spec: &self.spec, summary: self.summary.clone() };
        Ok(self.archive(&contents)?.to_bytes()?)
    }

    /// The generator that [`Generator::to_bytes`] wrote, on `device`.
    ///
    /// # Errors
    /// If the bytes are cut short, altered, or from a later version.
    pub fn from_bytes(bytes: &[u8], device: &Device) -> Result<Self> {
        let archive = Archive::from_bytes(bytes)?;
        let Contents::<Value> { spec, summary } = archive.notes()?;
        migrate::check_format(&spec)?;
        let spec = migrate::spec(&spec).map_err(|error| {
            fm_core::Error::Invalid(format!("these bytes hold no whole generator ({error})"))
        })?;
        Self::from_archive(spec, summary, &archive, device)
    }

    /// The weights and the stored rows, with `notes`.
    pub(super) fn archive(&self, notes: &impl Serialize) -> Result<Archive> {
        let mut archive = self.net.archive(notes)?;
        let critic = self.critic.as_ref().map(|critic| critic.to_rows()).transpose()?;
        for (name, rows) in [
            (CONDITIONS, &self.stored.conditions),
            (SOURCE, &self.stored.source),
            (CRITIC, &critic),
        ] {
            if let Some(rows) = rows {
                archive.insert_rows(name, rows);
            }
        }
        Ok(archive)
    }

    pub(super) fn from_archive(
        spec: Spec,
        summary: Summary,
        archive: &Archive,
        device: &Device,
    ) -> Result<Self> {
        let net = spec.kind().load(&spec, archive, device)?;
        let stored =
            StoredRows { conditions: archive.rows(CONDITIONS), source: archive.rows(SOURCE) };
        let critic =
            archive.rows(CRITIC).map(|rows| Critic::from_rows(&rows, &spec.codec)).transpose()?;
        Ok(Self {
            critic: critic.map(Into::into),
            spec,
            summary,
            net,
            stored,
            device: device.clone(),
        })
    }
}
