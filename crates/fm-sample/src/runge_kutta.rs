//! The one stepper behind every tableau.

use burn::tensor::Tensor;
use fm_core::{Weight, combine};

use crate::driver::{Context, Stepper};
use crate::tableau::{MIDPOINT, OPEN_EULER, OPEN_MIDPOINT, Tableau};
use crate::{Field, Result};

/// `x + h * sum(weights[i] * slopes[i])`.
pub fn advance(x: &Tensor<2>, h: f64, weights: &[f64], slopes: &[Tensor<2>]) -> Tensor<2> {
    let used = weights.iter().zip(slopes).filter(|(weight, _)| **weight != 0.0);
    let terms: Vec<_> = [(Weight::Scalar(1.0), x)]
        .into_iter()
        .chain(used.map(|(weight, slope)| ((h * weight).into(), slope)))
        .collect();
    if terms.len() == 1 { x.clone() } else { combine(&terms) }
}

impl Tableau {
    /// This tableau, or a stand-in that costs no more if it would evaluate `field` at a singular end.
    pub(crate) fn or_stand_in(
        &'static self,
        field: &dyn Field,
        [from, to]: [f64; 2],
    ) -> &'static Self {
        match (
            field.is_singular(from),
            self.c[..self.stages()].contains(&1.0) && field.is_singular(to),
        ) {
            (false, false) => self,
            _ if self.stages() == 1 => &OPEN_EULER,
            (true, _) => &OPEN_MIDPOINT,
            (false, true) => &MIDPOINT,
        }
    }

    fn time(&self, stage: usize, [from, to]: [f64; 2]) -> f64 {
        // `from + (to - from)` can round to just outside the interval.
        if self.c[stage] == 1.0 { to } else { from + self.c[stage] * (to - from) }
    }

    /// The network evaluations per row that these `stages` of a step take.
    pub(crate) fn cost(
        &self,
        stages: std::ops::Range<usize>,
        field: &dyn Field,
        span: [f64; 2],
    ) -> usize {
        stages.map(|stage| field.cost(self.time(stage, span))).sum()
    }

    /// Extends `slopes` to the first `stages` stages of a step.
    pub(crate) fn fill(
        &self,
        slopes: &mut Vec<Tensor<2>>,
        stages: usize,
        field: &dyn Field,
        [from, to]: [f64; 2],
        x: &Tensor<2>,
    ) -> Result<()> {
        for stage in slopes.len()..stages {
            let t = self.time(stage, [from, to]);
            slopes.push(field.eval(t, &advance(x, to - from, self.a[stage], slopes))?);
        }
        Ok(())
    }
}

/// Goes the whole way in one step.
pub struct Fixed(pub &'static Tableau);

impl Stepper for Fixed {
    fn step(
        &mut self,
        context: &Context<'_>,
        span: [f64; 2],
        x: Tensor<2>,
    ) -> Result<(f64, Tensor<2>)> {
        let tableau = self.0.or_stand_in(context.field, span);
        let mut slopes = Vec::new();
        tableau.fill(&mut slopes, tableau.stages(), context.field, span, &x)?;
        Ok((span[1], advance(&x, span[1] - span[0], tableau.b, &slopes)))
    }
}
