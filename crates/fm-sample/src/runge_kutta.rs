//! The one stepper behind every tableau.

use burn::tensor::Tensor;
use fm_core::{Result, Weight, combine};

use crate::Field;
use crate::tableau::{MIDPOINT, OPEN_EULER, OPEN_MIDPOINT, Tableau};

/// `x + h * sum(weights[i] * slopes[i])`.
pub fn advance(x: &Tensor<2>, h: f64, weights: &[f64], slopes: &[Tensor<2>]) -> Tensor<2> {
    let used = weights.iter().zip(slopes).filter(|(weight, _)| **weight != 0.0);
    let terms: Vec<_> = [(Weight::Scalar(1.0), x)]
        .into_iter()
        .chain(used.map(|(weight, slope)| ((h * weight).into(), slope)))
        .collect();
    if terms.len() == 1 { x.clone() } else { combine(&terms) }
}

/// `tableau`, or a stand-in that costs no more if it would evaluate `field` at a singular end.
pub fn rule_for(
    tableau: &'static Tableau,
    field: &dyn Field,
    [from, to]: [f64; 2],
) -> &'static Tableau {
    match (field.is_singular(from), field.is_singular(to) && tableau.c.contains(&1.0)) {
        (false, false) => tableau,
        _ if tableau.b.len() == 1 => &OPEN_EULER,
        (true, _) => &OPEN_MIDPOINT,
        (false, true) => &MIDPOINT,
    }
}

/// The state at `to`.
pub fn step(
    tableau: &Tableau,
    field: &dyn Field,
    [from, to]: [f64; 2],
    x: &Tensor<2>,
) -> Result<Tensor<2>> {
    let h = to - from;
    let mut slopes = Vec::with_capacity(tableau.c.len());
    for (weights, &c) in tableau.a.iter().zip(tableau.c) {
        // `from + h` can round to just outside the interval.
        let t = if c == 1.0 { to } else { from + c * h };
        slopes.push(field.eval(t, &advance(x, h, weights, &slopes))?);
    }
    Ok(advance(x, h, tableau.b, &slopes))
}
