//! Step sizes chosen by an embedded error estimate. All rows of a batch share them.

use burn::tensor::Tensor;
use fm_core::tensor::to_vec;

use crate::driver::{Context, Stepper, check_finite};
use crate::runge_kutta::{Fixed, advance};
use crate::tableau::MIDPOINT;
use crate::{Error, Result, Tableau};

const SAFETY: f64 = 0.9;
/// The least and the most that one step's size can be multiplied by.
const CHANGE: (f64, f64) = (0.2, 6.0);
const MIN_STEP: f64 = 1e-12;

pub struct Adaptive {
    tableau: &'static Tableau,
    tolerance: f64,
    budget: usize,
    size: f64,
    /// The field at the current state, if the last step left it.
    slope: Option<Tensor<2>>,
}

impl Adaptive {
    pub fn new(tableau: &'static Tableau, tolerance: f64, budget: usize) -> Self {
        // Flows change on a time scale near 1, so the first step needs no probing evaluation.
        let size = 1.5 * tolerance.powf((tableau.order as f64).recip());
        Self { tableau, tolerance, budget, size, slope: None }
    }

    /// The stretch next to a singular end that one midpoint step crosses, about within tolerance.
    fn end_gap(&self) -> f64 {
        self.tolerance.powf(2.0 / 3.0).max(1e-5)
    }

    /// Fails unless the budget pays for the stages of a step over `span` from number `first` on.
    fn afford(
        &self,
        tableau: &Tableau,
        first: usize,
        span: [f64; 2],
        context: &Context<'_>,
    ) -> Result<()> {
        let t = span[0];
        let nfe = (context.nfe)();
        let is_stuck = nfe + tableau.cost(first..tableau.b.len(), context.field, span) as f64
            > self.budget as f64
            || self.size < MIN_STEP;
        if is_stuck { Err(Error::Stuck { t, nfe }) } else { Ok(()) }
    }

    /// The root mean square of the error estimate, in units of what is allowed.
    fn excess(&self, estimate: Tensor<2>, [old, new]: [&Tensor<2>; 2]) -> Result<f64> {
        let allowed = (old.clone().abs().max_pair(new.clone().abs()) + 1.0) * self.tolerance;
        Ok(to_vec::<f64, 1>((estimate / allowed).square().mean())?[0].sqrt())
    }
}

impl Stepper for Adaptive {
    fn step(
        &mut self,
        context: &Context<'_>,
        [from, mut to]: [f64; 2],
        x: Tensor<2>,
    ) -> Result<(f64, Tensor<2>)> {
        let field = context.field;
        let tableau = self.tableau;
        let gap = self.end_gap().copysign(to - from);
        let is_near = (to - from) / gap < 2.0;
        if field.is_singular(from) || field.is_singular(to) && is_near {
            let span = [from, if is_near { to } else { from + gap }];
            self.afford(MIDPOINT.or_stand_in(field, span), 0, span, context)?;
            self.slope = None;
            return Fixed(&MIDPOINT).step(context, span, x);
        }
        if field.is_singular(to) {
            to -= gap;
        }
        let mut slopes: Vec<Tensor<2>> = self.slope.take().into_iter().collect();
        loop {
            // Equal steps to the end cost no more than full ones and a stub, and err less.
            let steps = ((to - from).abs() / self.size - 0.1).ceil().max(1.0);
            let next = if steps == 1.0 { to } else { from + (to - from) / steps };
            let h = next - from;
            self.afford(tableau, slopes.len(), [from, next], context)?;
            tableau.fill(&mut slopes, tableau.b.len(), field, [from, next], &x)?;
            let result = advance(&x, h, tableau.b, &slopes);
            let excess =
                self.excess(advance(&x.zeros_like(), h, tableau.error, &slopes), [&x, &result])?;
            if excess.is_nan() {
                // A shorter step may cure an overflow, but not a field that is NaN right here.
                check_finite(&slopes[0], from, context)?;
            }
            let change = SAFETY * excess.powf(-(tableau.order as f64).recip());
            self.size =
                h.abs() * if change.is_nan() { CHANGE.0 } else { change.clamp(CHANGE.0, CHANGE.1) };
            if excess <= 1.0 {
                self.size = self.size.max(MIN_STEP);
                self.slope = slopes.pop().filter(|_| tableau.ends_on_result());
                return Ok((next, result));
            }
            slopes.truncate(1);
        }
    }
}
