//! A generator as one safetensors file, in memory.

use burn::tensor::Device;
use fm_train::Archive;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::migrate;
use crate::critic::Critic;
use crate::generate::source::Stored;
use crate::refine::{Design, Refiner};
use crate::train::conditions::Conditions;
use crate::{Generator, Result, Spec, Summary};

const CONDITIONS: &str = "conditions";
const SOURCE: &str = "source";
const LIKELIHOOD: &str = "likelihood";
const CRITIC: &str = "critic";

/// What a run folder keeps beside the weights.
#[derive(Serialize, Deserialize)]
struct Contents<S> {
    spec: S,
    summary: Summary,
}

/// What the notes say about the smaller networks beside the flow.
#[derive(Serialize, Deserialize)]
struct Parts {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    conditions: Option<Contents<Value>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    refiner: Option<Design>,
}

#[derive(Serialize)]
struct Joined<N> {
    #[serde(flatten)]
    notes: N,
    #[serde(flatten)]
    parts: Parts,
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
        Self::from_archive(read_spec(&spec)?, summary, &archive, device)
    }

    /// The weights and all that goes with them, with `notes`.
    pub(super) fn archive(&self, notes: &impl Serialize) -> Result<Archive> {
        let (model, rows) = match &self.stored.conditions {
            Some(Conditions::Model(model)) => (Some(model), None),
            Some(Conditions::Rows(rows)) => (None, Some(rows)),
            None => (None, None),
        };
        let parts = Parts {
            conditions: model
                .map(|model| Contents { spec: json!(model.spec), summary: model.summary.clone() }),
            refiner: self.refiner.as_ref().map(|refiner| refiner.design.clone()),
        };
        let mut archive = self.net.archive(&Joined { notes, parts })?;
        let critic = self.critic.as_ref().map(|critic| critic.to_rows()).transpose()?;
        for (name, rows) in
            [(CONDITIONS, rows), (SOURCE, self.stored.source.as_ref()), (CRITIC, critic.as_ref())]
        {
            if let Some(rows) = rows {
                archive.insert_rows(name, rows);
            }
        }
        if let Some(model) = model {
            archive.insert_part(CONDITIONS, model.net.archive(&())?);
        }
        if let Some(refiner) = &self.refiner {
            archive.insert_part(LIKELIHOOD, Archive::of_module(&refiner.likelihood, &())?);
        }
        Ok(archive)
    }

    pub(super) fn from_archive(
        spec: Spec,
        summary: Summary,
        archive: &Archive,
        device: &Device,
    ) -> Result<Self> {
        let parts: Parts = archive.notes()?;
        let conditions = match parts.conditions {
            Some(Contents { spec, summary }) => {
                let model = Self::of_network(
                    read_spec(&spec)?,
                    summary,
                    &archive.part(CONDITIONS),
                    &Device::flex(),
                )?;
                Some(Conditions::Model(model.into()))
            }
            None => archive.rows(CONDITIONS).map(Conditions::Rows),
        };
        let critic = archive.rows(CRITIC).map(|rows| Critic::from_rows(&rows, &spec.codec));
        let refiner = parts
            .refiner
            .map(|design| Refiner::load(design, &spec.codec, &archive.part(LIKELIHOOD)));
        Ok(Self {
            critic: critic.transpose()?.map(Into::into),
            refiner: refiner.transpose()?.map(Into::into),
            stored: Stored { conditions, source: archive.rows(SOURCE) },
            ..Self::of_network(spec, summary, archive, device)?
        })
    }

    fn of_network(
        spec: Spec,
        summary: Summary,
        archive: &Archive,
        device: &Device,
    ) -> Result<Self> {
        let net = spec.kind().load(&spec, archive, device)?;
        Ok(Self {
            spec,
            summary,
            net,
            stored: Stored::default(),
            critic: None,
            refiner: None,
            device: device.clone(),
        })
    }
}

fn read_spec(json: &Value) -> Result<Spec> {
    migrate::check_format(json)?;
    let damaged =
        |error| fm_core::Error::Invalid(format!("these bytes hold no whole generator ({error})"));
    Ok(migrate::spec(json).map_err(damaged)?)
}
