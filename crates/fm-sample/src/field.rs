use burn::tensor::Tensor;
use fm_core::{AffinePath, Error, Network, Prediction, Query, Result};

/// The right-hand side of `dx/dt = f(t, x)`, for flat states.
pub trait Field {
    /// The velocity of each row of `x`.
    fn eval(&self, t: f64, x: &Tensor<2>) -> Result<Tensor<2>>;

    /// The network evaluations per row that one [`Field::eval`] takes, for planning a budget.
    fn cost(&self) -> usize {
        1
    }

    /// Whether the field cannot be evaluated at `t`, an end of the interval.
    fn is_singular(&self, _t: f64) -> bool {
        false
    }
}

/// A network's output as a velocity.
pub(crate) struct Velocity<'a> {
    pub network: &'a dyn Network,
    pub path: &'a AffinePath,
    pub prediction: Prediction,
}

impl Field for Velocity<'_> {
    fn eval(&self, t: f64, x: &Tensor<2>) -> Result<Tensor<2>> {
        let output = self.network.forward(x.clone(), &Query::at(t));
        Error::check_shape("the network's output", &x.dims(), &output.dims())?;
        match self.prediction {
            Prediction::Velocity => Ok(output),
            given => self.path.convert(given, Prediction::Velocity, t, x, &output),
        }
    }

    fn is_singular(&self, t: f64) -> bool {
        self.prediction.conversion(Prediction::Velocity, self.path.at(t)).is_none()
    }
}
