//! Steps of a network that predicts the mean velocity over an interval.

use burn::tensor::Tensor;

use crate::Result;
use crate::driver::{Context, Stepper};
use crate::runge_kutta::advance;

pub struct FlowMap;

impl Stepper for FlowMap {
    fn step(
        &mut self,
        context: &Context<'_>,
        [from, to]: [f64; 2],
        x: Tensor<2>,
    ) -> Result<(f64, Tensor<2>)> {
        Ok((to, advance(&x, to - from, &[1.0], &[context.field.mean([from, to], &x)?])))
    }
}
