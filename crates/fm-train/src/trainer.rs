use std::sync::Arc;
use std::time::Instant;

use burn::module::Module;
use burn::tensor::{Device, Tensor};
use fm_core::tensor::to_vec;
use fm_core::{Batch, Coupling, Key, Share, ensure};
use serde::{Deserialize, Serialize};

use crate::early_stop::StopState;
use crate::objective::{draw_for, in_training_mode};
use crate::optimizer::{self, Slot};
use crate::{
    Alone, Error, HeldOut, History, Loss, Objective, Result, Team, TrainConfig, parameters, team,
};

/// Reading a loss makes a GPU finish its queue, so there losses are read this many steps at a time.
const GPU_READ_INTERVAL: usize = 64;

/// The part of a trainer's state that is not tensors.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Progress {
    pub steps: u64,
    pub seconds: f64,
    pub history: History,
    #[serde(rename = "watch")]
    pub stop_state: StopState,
    #[serde(default)]
    pub label: String,
}

/// Trains a Burn module, one step at a time.
///
/// ```
/// use fm_core::{Independent, Rows};
/// use fm_train::{Cfm, TrainConfig, Trainer};
///
/// let device = burn::tensor::Device::flex();
/// let pairs = Independent::from_noise(Rows::new(vec![-1.0, 1.0], 1)?);
/// let network = fm_nn::Mlp::new(1, &[16], 0, &device)?;
/// let mut trainer = Trainer::new(network, TrainConfig::new(20), &device)?;
/// while !trainer.is_done() {
///     trainer.step(&Cfm::default(), &pairs)?;
/// }
/// assert_eq!(trainer.steps(), 20);
/// # Ok::<(), fm_train::Error>(())
/// ```
pub struct Trainer<M> {
    /// `None` only while an update is under way.
    pub(crate) live: Option<M>,
    pub(crate) slots: Vec<Slot>,
    /// The weights of the last held-out check that tied with the lowest loss.
    pub(crate) kept: Option<Vec<Tensor<2>>>,
    pub(crate) progress: Progress,
    pub(crate) config: TrainConfig,
    pub(crate) device: Device,
    held_out: Option<HeldOut>,
    team: Arc<dyn Team>,
    unread: Vec<Loss>,
    read_interval: usize,
    has_plain_batches: bool,
    diverged_at: Option<u64>,
    last_tick: Option<Instant>,
}

impl<M: Module> Trainer<M> {
    /// Moves `model` to `device` and prepares to train it. Autodiff is switched on here.
    pub fn new(model: M, config: TrainConfig, device: &Device) -> Result<Self> {
        config.check()?;
        let device = device.clone().without_autodiff();
        let model = model.valid().to_device(&device).train();
        let values = parameters::values(&model);
        let slots = values
            .iter()
            .zip(parameters::layouts(&model))
            .map(|(weights, layout)| Slot::new(weights.clone(), &layout, &config))
            .collect();
        Ok(Self {
            live: Some(parameters::assign(model, &values)),
            slots,
            kept: None,
            progress: Progress::default(),
            config,
            held_out: None,
            team: Arc::new(Alone),
            unread: Vec::new(),
            read_interval: if fm_kernels::is_cpu(&device) { 1 } else { GPU_READ_INTERVAL },
            has_plain_batches: false,
            device,
            diverged_at: None,
            last_tick: None,
        })
    }

    /// Ends the run early once the loss on `held_out` rises.
    pub fn with_held_out(self, held_out: HeldOut) -> Self {
        Self { held_out: Some(held_out), ..self }
    }

    /// Leaves autodiff off for the batches, which saves a little time in each step. Layers such as
    /// dropout and BatchNorm take that for inference, so this is only for networks without them.
    pub fn with_plain_batches(self) -> Self {
        Self { has_plain_batches: true, ..self }
    }

    /// Shares each batch with the other processes of `team`, which must all train the same model in
    /// the same way. Their gradients are summed, so the number of processes changes only the rounding.
    ///
    /// # Errors
    /// If a batch has fewer rows than there are processes.
    pub fn with_team(self, team: Arc<dyn Team>) -> Result<Self> {
        let rows = self.config.batch_size;
        let ranks = team.ranks();
        ensure!(
            ranks <= rows,
            "{ranks} ranks cannot share a batch of {rows}; raise the batch size"
        );
        Ok(Self { team, ..self })
    }

    /// Draws a batch and updates the model once.
    ///
    /// # Errors
    /// [`Error::NonFinite`] names the step at which training diverged. On a GPU it can arrive up to
    /// 64 steps later, but always before a checkpoint is written or the run ends.
    pub fn step(&mut self, objective: &dyn Objective<M>, coupling: &dyn Coupling) -> Result<()> {
        self.check_health()?;
        let started = self.last_tick.unwrap_or_else(Instant::now);
        let index = self.progress.steps;
        let rows = self.config.batch_size;
        let key = Key::new(self.config.seed);
        let share = Share::part(self.team.rank(), self.team.ranks(), rows);
        let batch = Batch { key: key.purpose("pairs"), index, rows };
        let pairs = draw_for(objective, coupling, batch, share, &self.device)?;
        let pairs = if self.has_plain_batches { pairs } else { in_training_mode(pairs) };
        let loss =
            objective.loss(self.live(), pairs, &mut key.purpose("objective").index(index).rng())?;
        fm_core::Error::check_shape("the loss", &[share.range().len()], &loss.rows.dims())?;
        ensure!(loss.rows.is_tracked(), "the loss depends on no trainable parameter");
        // This differentiates the rows' sum; the optimiser divides by their number.
        let mut gradients = parameters::gradients(self.live(), &loss.rows.backward());
        ensure!(
            gradients.iter().any(Option::is_some),
            "the loss depends on no trainable parameter"
        );
        let mut loss = Loss { rows: loss.rows.without_autodiff(), ..loss };
        if self.team.ranks() > 1 {
            loss = team::pool(&*self.team, share, &mut gradients, loss)?;
        }
        self.unread.push(loss);

        let stop_state = &self.progress.stop_state;
        let rate = match stop_state.cooled(index) {
            Some(share) => self.config.rate(stop_state.kept_step, 0.0) * (1.0 - share),
            None => self.config.rate(index, self.progress.seconds),
        };
        let mut update = optimizer::update(
            &mut self.slots,
            &gradients,
            &self.config,
            index + 1,
            rate,
            &*self.team,
        )?;
        self.live = self.live.take().map(move |model| parameters::map(model, &mut update));

        let now = Instant::now();
        self.last_tick = Some(now);
        self.progress.steps += 1;
        // The lead's clock serves all, so that they take the same rate and stop together.
        self.progress.seconds += self.team.all((now - started).as_secs_f64())[0];
        if self.unread.len() >= self.read_interval {
            self.read_losses()?;
        }
        if self.held_out.is_some() && (self.progress.stop_state.is_due(index + 1) || self.is_done())
        {
            self.check_held_out(objective)?;
        }
        if self.is_done() { self.synchronize() } else { Ok(()) }
    }

    /// Whether the steps or the time are used up, or the held-out loss has stopped the run.
    pub fn is_done(&self) -> bool {
        self.progress() >= 1.0 || self.stopped_early()
    }

    /// Whether the held-out loss has stopped the run.
    pub fn stopped_early(&self) -> bool {
        let stop_state = &self.progress.stop_state;
        stop_state.cooled(self.steps()).is_some_and(|share| share >= 1.0)
            || self.held_out.as_ref().is_some_and(|rule| stop_state.worse_checks >= rule.patience)
    }

    /// The share of the planned run that is over, from 0 to 1.
    pub fn progress(&self) -> f64 {
        self.config.progress(self.progress.steps, self.progress.seconds)
    }

    /// The steps taken, before a resume too.
    pub fn steps(&self) -> u64 {
        self.progress.steps
    }

    /// The time spent since the first step, before a resume too.
    pub fn seconds(&self) -> f64 {
        self.progress.seconds
    }

    /// The losses read so far.
    pub fn history(&self) -> &History {
        &self.progress.history
    }

    /// The trained model, without autodiff: the weights' average if one is kept, with the latest
    /// running statistics, and an earlier model if the held-out loss has risen since.
    pub fn model(&self) -> M {
        match &self.kept {
            Some(kept) if self.progress.stop_state.prefers_kept() => {
                parameters::assign(self.live().valid(), kept)
            }
            _ => self.latest(),
        }
    }

    /// The step that [`Trainer::model`] comes from.
    pub fn model_step(&self) -> u64 {
        let stop_state = &self.progress.stop_state;
        if stop_state.prefers_kept() { stop_state.kept_step } else { self.steps() }
    }

    pub(crate) fn live(&self) -> &M {
        self.live.as_ref().expect("no update is under way")
    }

    fn latest(&self) -> M {
        parameters::map(self.live().valid(), &mut |index, live| {
            self.slots[index].average.clone().unwrap_or(live)
        })
    }

    fn check_held_out(&mut self, objective: &dyn Objective<M>) -> Result<()> {
        self.read_losses()?;
        let model = self.latest();
        let step = self.steps();
        // The step that the run would reach in its time.
        let limit = (step as f64 / self.progress()).round() as u64;
        let Some(held_out) = &mut self.held_out else { return Ok(()) };
        let key = Key::new(self.config.seed).purpose("held out");
        let loss = held_out.loss(&model, objective, key, &*self.team, &self.device)?;
        if !loss.is_finite() {
            return self.diverge(step);
        }
        self.progress.history.held_out.push((step, loss));
        if self.progress.stop_state.accepts(step, loss, held_out) {
            self.kept = Some(parameters::values(&model));
        }
        if let Some(kept) = &self.kept
            && self.progress.stop_state.starts_cooling(step, limit, held_out)
        {
            self.live = self.live.take().map(|live| parameters::assign(live, kept));
            for (slot, weights) in self.slots.iter_mut().zip(kept) {
                slot.average = slot.average.take().map(|_| weights.clone());
            }
        }
        Ok(())
    }

    fn read_losses(&mut self) -> Result<()> {
        let (mut tensors, bins): (Vec<_>, Vec<_>) =
            self.unread.drain(..).map(|loss| (loss.rows, loss.bins)).unzip();
        let losses: Vec<f32> = match tensors.len() {
            0 => return Ok(()),
            1 => to_vec(tensors.remove(0))?,
            _ => to_vec(Tensor::cat(tensors, 0))?,
        };
        let first = self.steps() + 1 - bins.len() as u64;
        for ((losses, bins), step) in losses.chunks(self.config.batch_size).zip(&bins).zip(first..)
        {
            if !losses.iter().all(|loss| loss.is_finite()) {
                return self.diverge(step);
            }
            self.progress.history.record(step, losses, bins);
        }
        Ok(())
    }

    /// Waits for the device, and makes sure that every loss so far and every weight now is finite.
    pub fn synchronize(&mut self) -> Result<()> {
        self.check_health()?;
        self.read_losses()?;
        for weights in parameters::values(self.live()) {
            if !to_vec::<f32, 2>(weights)?.iter().all(|weight| weight.is_finite()) {
                return self.diverge(self.steps());
            }
        }
        Ok(())
    }

    fn diverge(&mut self, step: u64) -> Result<()> {
        self.diverged_at = Some(step);
        self.check_health()
    }

    fn check_health(&self) -> Result<()> {
        self.diverged_at.map_or(Ok(()), |step| Err(Error::NonFinite { step }))
    }
}
