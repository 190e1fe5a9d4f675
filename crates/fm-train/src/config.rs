use fm_core::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::{Display, EnumString, VariantArray};

/// The rule that turns gradients into updates.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Display,
    EnumString,
    VariantArray,
    SerializeDisplay,
    DeserializeFromStr,
)]
#[strum(serialize_all = "lowercase")]
#[strum(parse_err_ty = fm_core::Error, parse_err_fn = fm_core::text::unknown_variant::<Self>)]
pub enum Optimizer {
    /// Adam with PyTorch's constants.
    Adam,
    /// Orthogonalised momentum (Jordan et al., 2024) for matrices with at least 16 rows and
    /// columns, and Adam for the rest.
    Muon,
}

/// How the learning rate falls over the run.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Display,
    EnumString,
    VariantArray,
    SerializeDisplay,
    DeserializeFromStr,
)]
#[strum(serialize_all = "lowercase")]
#[strum(parse_err_ty = fm_core::Error, parse_err_fn = fm_core::text::unknown_variant::<Self>)]
pub enum Decay {
    /// Not at all.
    Constant,
    /// In a straight line to 0.
    Linear,
    /// Along half a cosine to 0.
    Cosine,
}

/// Everything that decides a training run, besides the model, the objective and the data.
///
/// ```
/// use fm_train::{Optimizer, TrainConfig};
///
/// let config = TrainConfig { batch_size: 512, optimizer: Optimizer::Muon, ..TrainConfig::new(2000) };
/// config.check()?;
/// # Ok::<(), fm_train::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TrainConfig {
    /// The most steps to take.
    pub steps: u64,
    /// The most time to take. The rate schedule follows whichever limit is nearer, so a run with a
    /// time limit is not reproducible.
    pub seconds: Option<f64>,
    /// The pairs in one step.
    pub batch_size: usize,
    /// The update rule.
    pub optimizer: Optimizer,
    /// Adam's peak rate.
    pub lr: f64,
    /// Muon's peak rate, as a multiple of `lr`.
    pub muon_lr_ratio: f64,
    /// How fast Muon's matrices shrink, per unit of its rate. It bounds them in long runs.
    pub muon_weight_decay: f64,
    /// The steps over which the rate rises from 0.
    pub warmup: u64,
    /// How the rate falls.
    pub decay: Decay,
    /// The decay of the weights' moving average, which is then the trained model. Early steps use a
    /// shorter memory, so that the initial weights are forgotten.
    pub ema: Option<f64>,
    /// The largest norm of all gradients together.
    pub clip: Option<f64>,
    /// The seed of all batches.
    pub seed: u64,
}

impl TrainConfig {
    /// `steps` steps of 256 pairs, with Adam at 0.003, warm-up, linear decay and clipping.
    pub fn new(steps: u64) -> Self {
        Self {
            steps,
            seconds: None,
            batch_size: 256,
            optimizer: Optimizer::Adam,
            lr: 3e-3,
            muon_lr_ratio: 3.0,
            muon_weight_decay: 0.01,
            warmup: (steps / 10).min(100),
            decay: Decay::Linear,
            ema: None,
            clip: Some(10.0),
            seed: 0,
        }
    }

    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<()> {
        ensure!(self.steps > 0, "steps must be at least 1");
        ensure!(self.batch_size > 0, "the batch size must be at least 1");
        let numbers = [
            ("the learning rate", Some(self.lr)),
            ("muon_lr_ratio", Some(self.muon_lr_ratio)),
            ("the time limit", self.seconds),
            ("clip", self.clip),
        ];
        for (name, value) in numbers {
            let value = value.unwrap_or(1.0);
            ensure!(
                value > 0.0 && value.is_finite(),
                "{name} must be a positive number, not {value}"
            );
        }
        let decay = self.muon_weight_decay;
        ensure!((0.0..=1.0).contains(&decay), "muon_weight_decay must be from 0 to 1, not {decay}");
        let ema = self.ema.unwrap_or(0.0);
        ensure!((0.0..1.0).contains(&ema), "ema must be at least 0 and below 1, not {ema}");
        Ok(())
    }

    /// The share of the run that is over after `steps` steps and `seconds` seconds.
    pub fn progress(&self, steps: u64, seconds: f64) -> f64 {
        let by_time = self.seconds.map_or(0.0, |limit| seconds / limit);
        (steps as f64 / self.steps as f64).max(by_time).min(1.0)
    }

    /// Adam's rate for the step that follows `steps` steps and `seconds` seconds.
    pub fn rate(&self, steps: u64, seconds: f64) -> f64 {
        let progress = self.progress(steps, seconds);
        let decay = match self.decay {
            Decay::Constant => 1.0,
            Decay::Linear => 1.0 - progress,
            Decay::Cosine => 0.5 + 0.5 * (std::f64::consts::PI * progress).cos(),
        };
        self.lr * decay * ((steps + 1) as f64 / self.warmup.max(1) as f64).min(1.0)
    }

    /// Whether a run under this configuration passes through the states of one under `earlier`.
    pub fn continues(&self, earlier: &Self) -> bool {
        let is_longer = self.decay == Decay::Constant && self.steps > earlier.steps;
        *earlier
            == Self { steps: if is_longer { earlier.steps } else { self.steps }, ..self.clone() }
    }
}
