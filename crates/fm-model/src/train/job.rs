use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use burn::tensor::Device;
use fm_core::{Coupling, Distribution, Independent, Matching, Rows, Semidiscrete, ensure};
use fm_data::Table;
use fm_train::{Alone, Decay, HeldOut, History, Team, Trainer};

use crate::generate::source::Stored;
use crate::net::{Learned, Net};
use crate::store::folder::Folder;
use crate::store::run::{CHECKPOINT, PICTURE};
use crate::train::copying::Fallbacks;
use crate::train::split::{Records, Split};
use crate::train::team::agree;
use crate::{Error, Existing, Generator, Pairing, Preview, Result, Run, Spec, Summary, kind};

const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(3);
const PICTURE_INTERVAL: Duration = Duration::from_secs(15);
/// About how far the losses of two good models differ on one row, as a share, and the most that counts as a tie.
const HELD_OUT_NOISE: f64 = 0.05;
const MAX_TIE: f64 = 0.005;
const COOLDOWN: f64 = 0.5;

/// Work between steps, which must not take over 2% of the time.
struct PeriodicTask {
    interval: Duration,
    next: Instant,
}

impl PeriodicTask {
    /// Training goes on for at least this many times as long as the task last took.
    const PATIENCE: u32 = 60;

    fn every(interval: Duration) -> Self {
        Self { interval, next: Instant::now() + interval }
    }

    fn if_due(&mut self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let now = Instant::now();
        if now >= self.next {
            work()?;
            self.next = Instant::now() + self.interval.max(Self::PATIENCE * now.elapsed());
        }
        Ok(())
    }
}

/// How far a job has got.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The steps taken.
    pub steps: u64,
    /// The share of the planned run that is over.
    pub share: f64,
    /// The losses so far.
    pub history: &'a History,
}

impl std::fmt::Display for Progress<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let loss = self.history.recent().map_or(f64::NAN, |recent| recent.loss());
        write!(f, "step {}  loss {loss:.4}", self.steps)
    }
}

/// The training of one generator. It is `Send`, so it can run on another thread.
///
/// ```
/// use std::ops::ControlFlow;
///
/// use fm_model::{Backend, Job, Preset, Spec};
///
/// let table = fm_data::Builtin::Moons.table(1000, 0);
/// let spec = Spec::new(&table, None, None, Preset::Quick.recipe(&table))?;
/// let mut job = Job::new(spec, &table, None, &Backend::Flex.open()?.device)?;
/// // The callback sees the progress, and may cancel. Running the job again goes on from there.
/// let generator = job.run(&mut |progress| match progress.steps {
///     ..20 => ControlFlow::Continue(()),
///     _ => ControlFlow::Break(()),
/// })?;
/// assert_eq!(generator.summary().steps, 20);
/// assert!(!generator.summary().is_finished);
/// # Ok::<(), fm_model::Error>(())
/// ```
pub struct Job {
    spec: Spec,
    split: Split,
    stored: Stored,
    coupling: Box<dyn Coupling + Send>,
    /// `None` if the field has a closed form, and so nothing to learn.
    trainer: Option<Trainer<Learned>>,
    closed_form: Option<Net>,
    fallbacks: Fallbacks,
    /// The finished model, once its copies have been counted.
    vetted: Option<Generator>,
    /// Only the lead of the team has it.
    folder: Option<Folder>,
    team: Arc<dyn Team>,
    device: Device,
}

impl Job {
    /// Prepares to train what `spec` describes, on the `table` and `source` that it was made for.
    pub fn new(spec: Spec, table: &Table, source: Option<&Table>, device: &Device) -> Result<Self> {
        ensure!(
            source.is_some() == spec.source.is_some(),
            "this is not the source that the spec was made for"
        );
        let split = Split::new(&spec, table)?;
        let dim = spec.codec.dim();
        let source = spec
            .source
            .as_ref()
            .zip(source)
            .map(|(codec, table)| Rows::new(codec.encode(table.rows())?, dim))
            .transpose()?;
        let stored = Stored::new(&spec, &split.train, source.as_ref())?;
        let start =
            source.map_or_else(|| spec.kind().noise(&spec), |rows| Ok(Arc::new(rows) as _))?;
        let training = coupling(&spec, spec.recipe.coupling, &start, &split.train)?;
        // Potentials for a few held-out rows would pair them quite unlike the training rows.
        let pairing = if spec.recipe.coupling == Pairing::Semidiscrete {
            Pairing::Ot
        } else {
            spec.recipe.coupling
        };
        let held_out = split
            .held_out
            .as_ref()
            .map(|rows| coupling(&spec, pairing, &start, rows))
            .transpose()?;
        let held_out = held_out.zip(split.held_out.as_ref()).map(|(coupling, rows)| {
            let mut rule = HeldOut::new(coupling);
            if spec.recipe.decay != Decay::Constant {
                // Fewer rows tell two models apart less surely.
                let noise = HELD_OUT_NOISE / (rows.count() as f64).sqrt();
                rule.tie = rule.tie.max(noise.min(MAX_TIE));
                rule.tolerance = rule.tolerance.max(2.0 * rule.tie);
                rule.cooldown = COOLDOWN;
            }
            spec.kind().tune_held_out(&spec, &mut rule);
            rule
        });
        Self::assemble(spec, split, stored, training, held_out, device)
    }

    pub(crate) fn assemble(
        spec: Spec,
        split: Split,
        stored: Stored,
        coupling: Box<dyn Coupling + Send>,
        held_out: Option<HeldOut>,
        device: &Device,
    ) -> Result<Self> {
        let closed_form = spec.kind().closed_form(&spec, &split.train)?;
        let mut trainer = None;
        if closed_form.is_none() {
            let network =
                spec.kind().prepared(&spec, spec.kind().network(&spec, device)?, &split.train)?;
            let mut new =
                Trainer::new(network, spec.recipe.train_config(), device)?.with_plain_batches();
            if let Some(held_out) = held_out {
                new = new.with_held_out(held_out);
            }
            trainer = Some(new);
        }
        Ok(Self {
            spec,
            split,
            stored,
            coupling,
            trainer,
            closed_form,
            fallbacks: Fallbacks::default(),
            vetted: None,
            folder: None,
            team: Arc::new(Alone),
            device: device.clone(),
        })
    }

    /// Shares the training with the other processes of `team`, which must all have this job. Call
    /// it before [`Job::in_folder`], where only the lead then writes.
    pub fn with_team(self, team: Arc<dyn Team>) -> Result<Self> {
        agree(&*team, "the data or the recipe", &(&self.spec.fingerprint, &self.spec.recipe))?;
        let trainer =
            self.trainer.map(|trainer| trainer.with_team(Arc::clone(&team))).transpose()?;
        Ok(Self { trainer, team, ..self })
    }

    /// Keeps the job's checkpoints and results in the run folder at `path`. A run there is replaced
    /// only once the job has a whole checkpoint.
    pub fn in_folder(mut self, path: impl AsRef<Path>, existing: Existing) -> Result<Self> {
        let path = path.as_ref();
        let is_lead = self.team.rank() == 0;
        self.folder = is_lead.then(|| Folder::claim(path, &self.spec, existing)).transpose()?;
        // The others look for a checkpoint only once the lead has accepted or removed it.
        self.team.all(0.0);
        let checkpoint = crate::store::staging::locate(path, CHECKPOINT);
        let resumes = existing == Existing::Resume && checkpoint.exists();
        let seal = match &self.folder {
            Some(folder) => folder.seal.clone(),
            None if resumes => Run::open(path)?.seal(),
            None => String::new(),
        };
        self.trainer = self.trainer.map(|trainer| trainer.labelled(seal));
        if resumes {
            self.trainer = self.trainer.map(|trainer| trainer.resume(checkpoint)).transpose()?;
            if let Ok(earlier) = Generator::load(path, &self.device) {
                self.stored = earlier.stored.clone();
                if self.counts_copies() {
                    self.fallbacks.keep(earlier);
                }
            }
        }
        agree(&*self.team, "the checkpoint", &self.steps())?;
        Ok(self)
    }

    /// The steps taken so far, before a resume too.
    pub fn steps(&self) -> u64 {
        self.trainer.as_ref().map_or(0, Trainer::steps)
    }

    /// Trains until the run ends or `on_progress`, which is called after every step and while a critic
    /// learns, breaks it off.
    ///
    /// # Errors
    /// [`Error::Copying`] if a model of a table copies its training rows, and so
    /// do the earlier ones. Its weights are then not kept.
    pub fn run(
        &mut self,
        on_progress: &mut dyn FnMut(Progress<'_>) -> ControlFlow<()>,
    ) -> Result<Generator> {
        self.vetted = None;
        let objective = self.spec.kind().loss(&self.spec)?;
        let mut checkpoints = PeriodicTask::every(CHECKPOINT_INTERVAL);
        let mut pictures = PeriodicTask::every(PICTURE_INTERVAL);
        while let Some(trainer) = self.trainer.as_mut().filter(|trainer| !trainer.is_done()) {
            trainer.step(&*objective, &*self.coupling)?;
            let progress = Progress {
                steps: trainer.steps(),
                share: trainer.progress(),
                history: trainer.history(),
            };
            if self.team.all(on_progress(progress).is_break().into()).contains(&1.0) {
                break;
            }
            if self.counts_copies() && Fallbacks::is_due(self.steps()) {
                self.fallbacks.keep(self.generator());
            }
            checkpoints.if_due(|| self.checkpoint())?;
            pictures.if_due(|| self.draw_progress())?;
        }
        if let Some(trainer) =
            self.trainer.as_ref().filter(|trainer| self.counts_copies() && trainer.is_done())
        {
            let progress =
                Progress { steps: trainer.steps(), share: 1.0, history: trainer.history() };
            let on_work = &mut || {
                if on_progress(progress).is_break() { Err(Error::Cancelled) } else { Ok(()) }
            };
            let mut last = self.generator();
            let vetted = self.fallbacks.vet(last.clone(), &self.split, on_work);
            if let (Err(Error::Copying(_)), Some(folder)) = (&vetted, &self.folder) {
                folder.remove_weights()?;
            }
            last.summary.is_finished = false;
            self.vetted = Some(if let Err(Error::Cancelled) = vetted { last } else { vetted? });
        }
        self.checkpoint()?;
        Ok(self.generator())
    }

    /// Reflow trains on samples, and only the lead of a team hands its model over.
    fn counts_copies(&self) -> bool {
        self.spec.entity.is_some() && self.spec.reflows == 0 && self.team.rank() == 0
    }

    /// Draws some samples on `device` and compares them with the data. In a run folder, they and their
    /// pictures are saved.
    pub fn preview(&self, device: &Device) -> Result<Preview> {
        Preview::new(&self.generator().to_device(device), &self.split, self.folder.as_ref())
    }

    fn draw_progress(&self) -> Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        let picture = self.spec.kind().progress_picture(&self.generator())?;
        picture.map_or(Ok(()), |picture| folder.write(PICTURE, &picture))
    }

    fn checkpoint(&mut self) -> Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        if let Some(trainer) = &mut self.trainer {
            trainer.save(folder.staged(CHECKPOINT)?)?;
        }
        folder.write_weights(&self.generator())
    }

    pub(crate) fn generator(&self) -> Generator {
        if let Some(vetted) = &self.vetted {
            return vetted.clone();
        }
        let (net, summary) = match &self.trainer {
            Some(trainer) => {
                let summary = Summary {
                    steps: trainer.steps(),
                    model_step: trainer.model_step(),
                    is_finished: trainer.is_done(),
                    history: trainer.history().clone(),
                    copies: None,
                };
                (Net::Learned(trainer.model()), summary)
            }
            None => (
                self.closed_form.clone().expect("a job without a trainer has a closed form"),
                Summary { is_finished: true, ..Summary::default() },
            ),
        };
        Generator {
            spec: self.spec.clone(),
            summary,
            net,
            stored: self.stored.clone(),
            critic: None,
            refiner: None,
            device: self.device.clone(),
        }
    }
}

fn coupling(
    spec: &Spec,
    pairing: Pairing,
    source: &Arc<dyn Distribution>,
    rows: &Records,
) -> Result<Box<dyn Coupling + Send>> {
    let recipe = &spec.recipe;
    let conditioning = spec.codec.conditioning();
    if pairing == Pairing::Semidiscrete {
        let pairs =
            Independent::conditional(Arc::clone(source), rows.training_codes(spec)?, conditioning)?;
        return Ok(Box::new(Semidiscrete::fit(pairs, recipe.seed)?));
    }
    let pairs =
        Independent::conditional(Arc::clone(source), rows.distribution(spec)?, conditioning)?;
    match pairing {
        Pairing::Ot => spec.kind().matched(spec, pairs),
        Pairing::Sinkhorn => {
            kind::matched(spec, pairs, Matching::Sinkhorn(2.0 * recipe.bridge.powi(2)))
        }
        _ => Ok(Box::new(pairs)),
    }
}
