use burn::tensor::Tensor;
use fm_core::Query;

/// What goes into a network. A plain number converts to one with that many values and nothing else.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The values in a state.
    pub dim: usize,
    /// The values in a condition; 0 for none.
    pub conditions: usize,
    /// Whether the network takes [`Query::end`], and so gives mean velocities.
    pub has_end: bool,
}

impl From<usize> for Shape {
    fn from(dim: usize) -> Self {
        Self { dim, conditions: 0, has_end: false }
    }
}

impl Shape {
    /// The inputs of the first layer, given `per_time` for each time.
    pub fn inputs(self, per_time: usize) -> usize {
        self.dim
            + per_time * (1 + usize::from(self.has_end))
            + self.conditions
            + usize::from(self.conditions > 0)
    }

    /// The inputs besides the state. `embed` gives `N` for a time.
    pub(crate) fn context<const N: usize>(
        self,
        x: &Tensor<2>,
        query: &Query,
        embed: impl Fn(f64) -> [f64; N],
    ) -> Vec<Tensor<2>> {
        let mut parts = vec![crate::stack::of_time(&query.time, x, &embed)];
        parts.extend(
            self.has_end.then(|| {
                crate::stack::of_time(query.end.as_ref().unwrap_or(&query.time), x, &embed)
            }),
        );
        let absent =
            || Tensor::zeros([1, self.conditions + 1], (&x.device().without_autodiff(), x.dtype()));
        parts.extend((self.conditions > 0).then(|| query.condition.clone().unwrap_or_else(absent)));
        parts
    }
}
