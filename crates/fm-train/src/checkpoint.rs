//! Saving a trainer, and going on from there exactly.

use std::path::Path;

use burn::module::Module;

use crate::trainer::Progress;
use crate::{Archive, Result, TrainConfig, Trainer, parameters};

impl<M: Module> Trainer<M> {
    /// Names the run, such as by a hash of its data. A checkpoint with another label is refused.
    pub fn labelled(mut self, label: impl Into<String>) -> Self {
        self.progress.label = label.into();
        self
    }

    /// Writes all that [`Trainer::resume`] needs. `path` holds the old or the new checkpoint, whole,
    /// whenever the process dies.
    ///
    /// # Errors
    /// A trainer that has diverged leaves `path` as it is.
    pub fn save(&mut self, path: impl AsRef<Path>) -> Result<()> {
        self.synchronize()?;
        // `valid` also takes in the last step's running statistics, which a visitor would miss.
        let mut archive =
            Archive::of_module(&self.live().valid(), &(&self.config, &self.progress))?;
        for (index, (layout, slot)) in
            parameters::layouts(self.live()).iter().zip(&self.slots).enumerate()
        {
            let moments = slot.moments.iter().zip(MOMENTS);
            let average = slot.average.iter().map(|average| (average, "average"));
            let kept = self.kept.iter().map(|kept| (&kept[index], "kept"));
            for (tensor, role) in moments.chain(average).chain(kept) {
                archive.insert(format!("{role}/{}", layout.name), &layout.shape, tensor.clone())?;
            }
        }
        archive.write(path)
    }

    /// Goes on from the checkpoint at `path`. On the same CPU backend and number of threads, the
    /// rest of the run is bit for bit that of an unbroken one.
    ///
    /// # Errors
    /// If the file is damaged, or was written for another model or configuration.
    pub fn resume(mut self, path: impl AsRef<Path>) -> Result<Self> {
        let archive = Archive::read(path)?;
        let (config, progress): (TrainConfig, Progress) = archive.notes()?;
        if !self.config.continues(&config) {
            return Err(archive.refuse(format!("it was written with other settings: {config:?}")));
        }
        if progress.label != self.progress.label {
            return Err(archive.refuse("it belongs to another run".into()));
        }
        let mut kept = Vec::new();
        for (layout, slot) in parameters::layouts(self.live()).iter().zip(&mut self.slots) {
            let like = slot.moments[0].clone();
            let load = |role: &str| {
                archive.tensor(&format!("{role}/{}", layout.name), &layout.shape, &like)
            };
            let average = slot.average.iter_mut().map(|average| (average, "average"));
            for (tensor, role) in slot.moments.iter_mut().zip(MOMENTS).chain(average) {
                *tensor = load(role)?;
            }
            if progress.stop_state.kept_step > 0 {
                kept.push(load("kept")?);
            }
        }
        self.live = self.live.map(|model| archive.load_into(model)).transpose()?;
        self.kept = (!kept.is_empty()).then_some(kept);
        self.progress = progress;
        Ok(self)
    }
}

const MOMENTS: [&str; 2] = ["moment1", "moment2"];
