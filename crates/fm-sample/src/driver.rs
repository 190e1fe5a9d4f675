//! Walks a grid, and watches the state on the way.

use burn::tensor::Tensor;
use fm_core::tensor::to_vec;

use crate::runge_kutta::{rule_for, step};
use crate::{Error, Field, Result, Tableau};

/// Integrates `field` through `times`. `observe` sees the state at each of them.
pub fn integrate(
    tableau: &'static Tableau,
    field: &dyn Field,
    times: &[f64],
    mut x: Tensor<2>,
    nfe: &dyn Fn() -> f64,
    observe: &mut dyn FnMut(f64, &Tensor<2>),
) -> Result<Tensor<2>> {
    let is_cheap_to_read = fm_kernels::is_fused(&x.device());
    observe(times[0], &x);
    for (index, &span) in times.array_windows().enumerate() {
        x = step(rule_for(tableau, field, span), field, span, &x)?;
        if is_cheap_to_read || index + 2 == times.len() {
            check_finite(&x, span[1], nfe())?;
        }
        observe(span[1], &x);
    }
    Ok(x)
}

fn check_finite(x: &Tensor<2>, t: f64, nfe: f64) -> Result<()> {
    match to_vec::<f32, 2>(x.clone())?.iter().position(|value| !value.is_finite()) {
        Some(index) => Err(Error::NonFinite { row: index / x.dims()[1], t, nfe }),
        None => Ok(()),
    }
}
