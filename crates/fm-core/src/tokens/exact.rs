use burn::tensor::Tensor;
use fm_kernels::parallel;

use super::{MixturePath, TokenSource};
use crate::tensor::{from_rows_like, to_vec};
use crate::{Distribution, Error, Network, Query, Result, Rows};

/// The weight of a row that the path rules out. It leaves the nearest rows for a state that no row explains.
const SLIP: f64 = 1e-12;

/// What a network would learn from a small set of sequences with unlimited capacity: the logarithm of
/// the posterior of each position's token. It computes on the host, and visits every row.
#[derive(Clone, Debug)]
pub struct ExactPosterior {
    data: Rows,
    path: MixturePath,
}

impl ExactPosterior {
    /// For sequences that are equally likely; repeat one to weight it.
    pub fn new(data: Rows, path: MixturePath) -> Result<Self> {
        Error::check_shape("a sequence", &[path.length], &[data.dim()])?;
        let is_token =
            |token: &f32| token.fract() == 0.0 && (0.0..path.vocabulary as f32).contains(token);
        crate::ensure!(
            data.values().iter().all(is_token),
            "a token is a whole number below {}",
            path.vocabulary
        );
        Ok(Self { data, path })
    }
}

impl Network for ExactPosterior {
    /// # Panics
    /// If `x` cannot be read from its device.
    fn forward(&self, x: Tensor<2>, query: &Query) -> Tensor<2> {
        let MixturePath { length, vocabulary, source, .. } = self.path.clone();
        let states = to_vec::<f32, 2>(x.clone()).expect("a state can be read");
        let mut shares = vec![0.0; states.len() * vocabulary];
        parallel::for_rows(
            &mut shares,
            length * vocabulary,
            16 * self.data.values().len(),
            |row, shares| {
                // At t = 0 a token that was given must still tell the rows apart.
                let alpha = self.path.alpha(query.time.of_row(row)).max(SLIP.sqrt());
                let log_chance = |(&seen, &token): (&f32, &f32)| {
                    let of_source = if source == TokenSource::Mask {
                        f64::from(seen as usize == vocabulary)
                    } else {
                        (vocabulary as f64).recip()
                    };
                    (alpha * f64::from(seen == token) + (1.0 - alpha) * of_source).max(SLIP).ln()
                };
                let rows = || self.data.values().chunks_exact(length);
                let logs: Vec<f64> = rows()
                    .map(|tokens| states[row * length..].iter().zip(tokens).map(log_chance).sum())
                    .collect();
                let top = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                let total: f64 = logs.iter().map(|log| (log - top).exp()).sum();
                for (tokens, log) in rows().zip(logs) {
                    shares.chunks_exact_mut(vocabulary).zip(tokens).for_each(|(shares, &token)| {
                        shares[token as usize] += (log - top).exp() / total
                    });
                }
                shares.iter_mut().for_each(|share| *share = share.max(f64::MIN_POSITIVE).ln());
            },
        );
        from_rows_like(shares, length * vocabulary, &x)
    }
}
