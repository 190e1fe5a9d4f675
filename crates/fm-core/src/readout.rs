use crate::{AffinePath, Conversion, Prediction};

/// How a network's output becomes a velocity: what it predicts, and on which path.
#[derive(Clone, Debug)]
pub struct Readout {
    prediction: Prediction,
    trained_on: AffinePath,
    followed: Option<AffinePath>,
}

/// `velocity = state * x + output * network(scale * x, time)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    /// The time to ask the network at.
    pub time: f64,
    /// The factor on the network's input.
    pub scale: f64,
    /// The weight of `x`.
    pub state: f64,
    /// The weight of the network's output.
    pub output: f64,
}

impl Default for Readout {
    /// A velocity on the linear path.
    fn default() -> Self {
        Self::new(Prediction::Velocity, AffinePath::linear())
    }
}

impl Readout {
    /// For a network trained to make `prediction` on `path`.
    pub fn new(prediction: Prediction, path: AffinePath) -> Self {
        Self { prediction, trained_on: path, followed: None }
    }

    /// Follows another path with the same network (Shaul et al., 2024). Where two paths have the
    /// same `alpha / sigma`, their points differ only in scale. Exact solutions end where they did.
    pub fn rescheduled(self, path: AffinePath) -> Self {
        Self { followed: Some(path), ..self }
    }

    /// The path that the velocity follows.
    pub fn path(&self) -> &AffinePath {
        self.followed.as_ref().unwrap_or(&self.trained_on)
    }

    /// Whether the network's output is the velocity as it is.
    pub fn is_direct(&self) -> bool {
        self.prediction == Prediction::Velocity && self.followed.is_none()
    }

    /// The reading at `t`, or `None` where the output gives no finite velocity.
    pub fn at(&self, t: f64) -> Option<Reading> {
        let Some(followed) = &self.followed else {
            let Conversion { state, output } =
                self.prediction.conversion(Prediction::Velocity, self.trained_on.at(t))?;
            return Some(Reading { time: t, scale: 1.0, state, output });
        };
        let new = followed.at(t);
        let time = self.trained_on.time_of_ratio(new.alpha, new.sigma);
        let old = self.trained_on.at(time);
        let scale = old.alpha.hypot(old.sigma) / new.alpha.hypot(new.sigma);
        let Conversion { state, output } =
            self.prediction.solve(old, Prediction::Velocity.fraction(new))?;
        Some(Reading { time, scale, state: state * scale, output })
    }
}
