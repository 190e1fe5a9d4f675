//! The choices of solver that a front end offers as options.

use fm_core::NamedSchedule;
use fm_sample::{Grid, Guidance, Solver};
use serde::{Deserialize, Serialize};

use crate::recipe::overrides::refuse_set;
use crate::{Result, Sampling, Spec};

/// How a user asks to integrate: the solver's options of `fm sample`, as a value.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs, reason = "`Sampling` and `Guidance` describe them")]
pub struct Method {
    pub solver: Option<Solver>,
    pub grid: Option<Grid>,
    pub nfe: Option<usize>,
    pub tolerance: Option<f64>,
    pub schedule: Option<NamedSchedule>,
    pub guidance: Option<f64>,
    pub guidance_interval: Option<[f64; 2]>,
    pub seed: Option<u64>,
}

impl Method {
    /// These choices for a model of `spec`, which must have a use for each.
    pub fn sampling(&self, spec: &Spec) -> Result<Sampling> {
        let Self { solver, nfe, tolerance, schedule, .. } = *self;
        let interval = self.guidance_interval.unwrap_or([0.0, 1.0]);
        let sampling = Sampling {
            solver,
            grid: self.grid.clone(),
            nfe,
            tolerance,
            schedule,
            guidance: self.guidance.map(|scale| Guidance { scale, interval }),
            seed: self.seed.unwrap_or(0),
            ..Sampling::default()
        };
        refuse_set(self, &sampling.idle(spec))?;
        Ok(sampling)
    }
}
