use burn::tensor::Tensor;
use fm_core::{Known, Network, Query, combine};

/// Classifier-free guidance (Ho and Salimans, 2022): `free + scale * (conditional - free)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Guidance {
    /// 1 is the conditional field itself, and 0 the field without a condition. Any other scale takes
    /// two evaluations.
    pub scale: f64,
    /// The times at which it applies; outside them the scale is 1 (Kynkäänniemi et al., 2024).
    pub interval: [f64; 2],
}

impl Guidance {
    /// No guidance.
    pub const OFF: Self = Self::new(1.0);

    /// `scale` at all times.
    pub const fn new(scale: f64) -> Self {
        Self { scale, interval: [0.0, 1.0] }
    }

    fn scale_at(&self, t: f64) -> f64 {
        if (self.interval[0]..=self.interval[1]).contains(&t) { self.scale } else { 1.0 }
    }

    /// The network evaluations at `t`.
    pub(crate) fn cost(&self, t: f64) -> usize {
        if [0.0, 1.0].contains(&self.scale_at(t)) { 1 } else { 2 }
    }
}

/// A network with its rows' conditions filled in.
pub(crate) struct Guided<'a> {
    pub network: &'a dyn Network,
    pub guidance: Guidance,
    /// [`Query::condition`] with the conditions, and without.
    pub conditions: Option<[Tensor<2>; 2]>,
    /// For a network that takes it, this is one more condition.
    pub known: Option<&'a Known>,
}

impl Guided<'_> {
    /// The output, and its products with `vectors`. `t` is the sampler's time, which a change of
    /// schedule makes differ from the query's.
    pub fn ask(
        &self,
        t: f64,
        x: Tensor<2>,
        query: Query,
        vectors: &[Tensor<2>],
    ) -> (Tensor<2>, Vec<Tensor<2>>) {
        let call = |is_free: bool| {
            let mut query = query.clone();
            query.condition =
                self.conditions.as_ref().map(|both| both[usize::from(is_free)].clone());
            query.known = self.known.filter(|_| !is_free).cloned();
            match vectors {
                [] => (self.network.forward(x.clone(), &query), Vec::new()),
                _ => self.network.forward_with_vjps(x.clone(), &query, vectors),
            }
        };
        let scale = self.guidance.scale_at(t);
        if self.guidance.cost(t) == 1 {
            return call(scale == 0.0);
        }
        let given = call(false);
        let free = call(true);
        let mix = |(given, free): (&Tensor<2>, &Tensor<2>)| {
            combine(&[(scale.into(), given), ((1.0 - scale).into(), free)])
        };
        (mix((&given.0, &free.0)), given.1.iter().zip(&free.1).map(mix).collect())
    }
}
