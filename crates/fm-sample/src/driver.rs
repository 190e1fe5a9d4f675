//! Walks from one time to the next with any stepper, and watches the state on the way.

use burn::tensor::Tensor;
use fm_core::tensor::to_vec;

use crate::{Error, Field, Result};

/// What a stepper is given besides the state.
pub struct Context<'a> {
    pub field: &'a dyn Field,
    /// The evaluations per row so far, from the meter.
    pub nfe: &'a dyn Fn() -> f64,
}

pub trait Stepper {
    /// One step from `from` towards `to`: the time that it reached, and the state there.
    fn step(
        &mut self,
        context: &Context<'_>,
        span: [f64; 2],
        x: Tensor<2>,
    ) -> Result<(f64, Tensor<2>)>;
}

/// Integrates through each of `times`. `observe` sees the state at the start and after every step.
pub fn integrate(
    stepper: &mut dyn Stepper,
    context: &Context<'_>,
    times: &[f64],
    mut x: Tensor<2>,
    observe: &mut dyn FnMut(f64, &Tensor<2>),
) -> Result<Tensor<2>> {
    let is_cheap_to_read = fm_kernels::is_cpu(&x.device());
    let mut t = times[0];
    observe(t, &x);
    for &stop in times {
        while t != stop {
            (t, x) = stepper.step(context, [t, stop], x)?;
            x = context.field.retract(x)?;
            if is_cheap_to_read || Some(&t) == times.last() {
                check_finite(&x, t, context)?;
            }
            observe(t, &x);
        }
    }
    Ok(x)
}

pub fn check_finite(x: &Tensor<2>, t: f64, context: &Context<'_>) -> Result<()> {
    let values = to_vec::<f32, 2>(x.clone())?;
    // Without an early exit this pass vectorises, and the search runs only on failure.
    if values.iter().fold(true, |all, value| all & value.is_finite()) {
        return Ok(());
    }
    match values.iter().position(|value| !value.is_finite()) {
        Some(index) => Err(Error::NonFinite { row: index / x.dims()[1], t, nfe: (context.nfe)() }),
        None => Ok(()),
    }
}
