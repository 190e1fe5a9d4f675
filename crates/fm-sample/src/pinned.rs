//! Holds the known values of a state to their own path, for a network that cannot be told them.

use burn::tensor::Tensor;
use fm_core::{AffinePath, Known, Result};

use crate::Field;

pub struct Pinned<'a> {
    pub field: &'a dyn Field,
    pub path: &'a AffinePath,
    pub known: &'a Known,
}

impl Field for Pinned<'_> {
    fn eval(&self, t: f64, x: &Tensor<2>) -> Result<Tensor<2>> {
        let towards_known = self.path.conditional_field(t, x, &self.known.values)?;
        Ok((self.field.eval(t, x)? - towards_known.clone()) * self.known.open.clone()
            + towards_known)
    }

    fn cost(&self, t: f64) -> usize {
        self.field.cost(t)
    }

    fn is_singular(&self, t: f64) -> bool {
        self.path.at(t).sigma == 0.0 || self.field.is_singular(t)
    }
}
