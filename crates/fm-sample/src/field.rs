use burn::tensor::Tensor;
use fm_core::{Error, Network, Query, Reading, Readout, Result, combine};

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
    pub readout: &'a Readout,
    /// Times at which the caller says that the network is undefined.
    pub singular: &'a [f64],
}

impl Velocity<'_> {
    /// The velocity, and its vector-Jacobian products with `vectors`.
    pub fn eval_with_vjps(
        &self,
        t: f64,
        x: &Tensor<2>,
        vectors: &[Tensor<2>],
    ) -> Result<(Tensor<2>, Vec<Tensor<2>>)> {
        let Reading { time, scale, state, output } =
            self.readout.at(t).ok_or(Error::Singular { what: "the velocity".into(), t })?;
        let (input, query) =
            (if scale == 1.0 { x.clone() } else { combine(&[(scale.into(), x)]) }, Query::at(time));
        let (value, products) = match vectors {
            [] => (self.network.forward(input, &query), Vec::new()),
            _ => self.network.forward_with_vjps(input, &query, vectors),
        };
        Error::check_shape("the network's output", &x.dims(), &value.dims())?;
        let read = |x: &Tensor<2>, value: Tensor<2>, weight: f64| {
            if (state, weight) == (0.0, 1.0) {
                value
            } else {
                combine(&[(state.into(), x), (weight.into(), &value)])
            }
        };
        let products = vectors
            .iter()
            .zip(products)
            .map(|(vector, product)| read(vector, product, output * scale));
        Ok((read(x, value, output), products.collect()))
    }
}

impl Field for Velocity<'_> {
    fn eval(&self, t: f64, x: &Tensor<2>) -> Result<Tensor<2>> {
        Ok(self.eval_with_vjps(t, x, &[])?.0)
    }

    fn is_singular(&self, t: f64) -> bool {
        self.singular.contains(&t)
            || self.readout.at(t).is_none_or(|reading| self.network.is_singular(reading.time))
    }
}
