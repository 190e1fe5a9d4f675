//! SDE sampling that keeps the marginals.
//!
//! Each step first adds the noise that takes the state back by `level` times the step, which is
//! exact, and then integrates the flow from there (as in Karras et al., 2022). As steps shrink this
//! solves `dX = (u + g score) dt + sqrt(2 g) dW`, with
//! `g = level * sigma * (sigma d_alpha / alpha - d_sigma)`.

use burn::tensor::Tensor;
use fm_core::{AffinePath, Distribution, Key, StandardNormal, combine};

use crate::Result;
use crate::driver::{Context, Stepper};
use crate::runge_kutta::Fixed;

/// Where the step over `span` starts once its noise is added.
pub fn set_back([from, to]: [f64; 2], level: f64) -> [f64; 2] {
    [(from - level * (to - from)).max(0.0), to]
}

pub struct Stochastic<'a> {
    pub flow: Fixed,
    pub path: &'a AffinePath,
    pub level: f64,
    pub key: Key,
    pub first_row: usize,
}

impl Stepper for Stochastic<'_> {
    fn step(
        &mut self,
        context: &Context<'_>,
        span: [f64; 2],
        mut x: Tensor<2>,
    ) -> Result<(f64, Tensor<2>)> {
        let longer = set_back(span, self.level);
        if longer != span {
            let [rows, dim] = x.dims();
            let now = self.path.at(span[0]);
            let earlier = self.path.at(longer[0]);
            let shrink = earlier.alpha / now.alpha;
            let spread = (earlier.sigma.powi(2) - (shrink * now.sigma).powi(2)).max(0.0).sqrt();
            let key = self.key.index(span[0].to_bits());
            let noise = StandardNormal(dim).sequence(
                key,
                self.first_row..self.first_row + rows,
                &x.device(),
            );
            x = combine(&[(shrink.into(), &x), (spread.into(), &noise.cast(x.dtype()))]);
        }
        self.flow.step(context, longer, x)
    }
}
