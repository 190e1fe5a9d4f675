use burn::tensor::Tensor;
use fm_core::{Error, Query, Reading, Readout, Result, combine};

use crate::curved::Curved;
use crate::guidance::Guided;

/// The right-hand side of `dx/dt = f(t, x)`, for flat states.
pub trait Field {
    /// The velocity of each row of `x`.
    fn eval(&self, t: f64, x: &Tensor<2>) -> Result<Tensor<2>>;

    /// The mean velocity over `span` of the paths that start at `x`, if the field knows it.
    fn mean(&self, _span: [f64; 2], _x: &Tensor<2>) -> Result<Tensor<2>> {
        Err(Error::Invalid("this field has no mean velocity".into()))
    }

    /// For a state of tokens, the logits of the data's.
    fn logits(&self, _t: f64, _x: &Tensor<2>) -> Result<Tensor<2>> {
        Err(Error::Invalid("this field has no logits".into()))
    }

    /// The state after a step, moved back to where the field lives.
    fn retract(&self, x: Tensor<2>) -> Result<Tensor<2>> {
        Ok(x)
    }

    /// The network evaluations per row that one [`Field::eval`] at `t` takes, for planning a budget.
    fn cost(&self, _t: f64) -> usize {
        1
    }

    /// Whether the field cannot be evaluated at `t`, an end of the interval.
    fn is_singular(&self, _t: f64) -> bool {
        false
    }
}

/// A network's output as a velocity.
pub(crate) struct Velocity<'a> {
    pub guided: Guided<'a>,
    pub readout: &'a Readout,
    /// Times at which the caller says that the network is undefined.
    pub singular: &'a [f64],
    pub curved: Option<Curved<'a>>,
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
        let input = if scale == 1.0 { x.clone() } else { combine(&[(scale.into(), x)]) };
        let query = Query::at(time);
        let (value, products) = self.guided.ask(t, input, query, vectors);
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
        let Some(curved) = self.curved else { return Ok(self.eval_with_vjps(t, x, &[])?.0) };
        let x = curved.project(x)?;
        curved.tangent(&x, &self.eval_with_vjps(t, &x, &[])?.0)
    }

    fn logits(&self, t: f64, x: &Tensor<2>) -> Result<Tensor<2>> {
        Ok(self.guided.ask(t, x.clone(), Query::at(t), &[]).0)
    }

    fn retract(&self, x: Tensor<2>) -> Result<Tensor<2>> {
        self.curved.map_or(Ok(x.clone()), |curved| curved.project(&x))
    }

    fn mean(&self, [from, to]: [f64; 2], x: &Tensor<2>) -> Result<Tensor<2>> {
        let (mean, _) = self.guided.ask(from, x.clone(), Query::at(from).until(to), &[]);
        Error::check_shape("the network's output", &x.dims(), &mean.dims()).map(|()| mean)
    }

    fn cost(&self, t: f64) -> usize {
        self.guided.guidance.cost(t)
    }

    fn is_singular(&self, t: f64) -> bool {
        self.singular.contains(&t)
            || self
                .readout
                .at(t)
                .is_none_or(|reading| self.guided.network.is_singular(reading.time))
    }
}
