//! Settings that would have no effect.

use std::fmt::Display;

use crate::{Error, Result};

/// The settings that cannot apply to a task, each with its reason. To ask for one shows a
/// misunderstanding, so it is refused.
///
/// ```
/// let idle = fm_core::Idle::default().when(true, &["batch_size"], "nothing is trained");
/// assert!(idle.refuse("batch_size", "the batch size").is_err());
/// assert!(idle.refuse("seed", "the seed").is_ok());
/// ```
#[derive(Clone, Debug, Default)]
pub struct Idle(Vec<(String, String)>);

impl Idle {
    /// Adds `settings` if the condition `holds`. The first reason for a setting is the one told.
    pub fn when(mut self, holds: bool, settings: &[&str], reason: impl Display) -> Self {
        if holds {
            self.0.extend(settings.iter().map(|setting| (key(setting), reason.to_string())));
        }
        self
    }

    /// Without `setting`, which has a use after all.
    pub fn except(mut self, setting: &str) -> Self {
        self.0.retain(|(name, _)| *name != key(setting));
        self
    }

    /// The settings that `other` has no use for either.
    pub fn shared_with(mut self, other: &Self) -> Self {
        self.0.retain(|(setting, _)| other.reason(setting).is_some());
        self
    }

    /// Why `setting` has no effect, if it has none. Its words may be joined by `_` or `-`.
    pub fn reason(&self, setting: &str) -> Option<&str> {
        let setting = key(setting);
        self.0.iter().find(|(name, _)| *name == setting).map(|(_, reason)| reason.as_str())
    }

    /// Fails if `setting`, which the user knows as `shown`, has no effect.
    pub fn refuse(&self, setting: &str, shown: impl Display) -> Result<()> {
        match self.reason(setting) {
            Some(reason) => {
                Err(Error::Invalid(format!("{shown} cannot apply: {reason}; leave it out")))
            }
            None => Ok(()),
        }
    }
}

fn key(setting: &str) -> String {
    setting.replace('-', "_")
}
