use fm_core::tensor::{from_rows_like, one_hot, reshape, to_vec};
use fm_core::{Error, MixturePath, Network, Pairs, Result, Rng, Time, TimeSampler, TokenSource};
use fm_kernels::Blocks;
use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::{Display, EnumString, VariantArray};

use crate::dropout::{self, DEFAULT_DROPOUT};
use crate::objective::network_input;
use crate::{Loss, Objective};

/// The generalised KL divergence grows without bound towards t = 1, so its times stop here.
const LAST_TIME: f64 = 0.999;

/// How the logits of the data's tokens are judged.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Display,
    EnumString,
    VariantArray,
    SerializeDisplay,
    DeserializeFromStr,
)]
#[strum(serialize_all = "kebab-case")]
#[strum(parse_err_ty = fm_core::Error, parse_err_fn = fm_core::text::unknown_variant::<Self>)]
pub enum TokenLoss {
    /// By their cross-entropy. With a masked source, only the masks count.
    #[default]
    CrossEntropy,
    /// By [`MixturePath::generalized_kl`].
    GeneralizedKl,
}

/// Discrete flow matching (Gat et al., 2024), summed over a sequence's positions.
#[derive(Clone, Debug)]
pub struct TokenFlow {
    path: MixturePath,
    times: TimeSampler,
    loss: TokenLoss,
    dropout: f64,
}

impl TokenFlow {
    /// Trains the posterior on `path` at `times`.
    pub fn new(path: MixturePath, times: TimeSampler, loss: TokenLoss) -> Self {
        Self { path, times, loss, dropout: DEFAULT_DROPOUT }
    }

    /// The chance that a row trains without its condition; 0.1 by default.
    pub fn condition_dropout(self, dropout: f64) -> Self {
        Self { dropout, ..self }
    }
}

impl<M: Network> Objective<M> for TokenFlow {
    fn loss(&self, model: &M, pairs: Pairs, rng: &mut Rng) -> Result<Loss> {
        let [rows, length] = pairs.data.dims();
        let vocabulary = self.path.vocabulary;
        let time = pairs.share.times(self.times, rng);
        let time = Time::from(time.values().iter().map(|t| t.min(LAST_TIME)).collect::<Vec<_>>());
        let seen = self.path.sample_share(&time, [&pairs.source, &pairs.data], pairs.share, rng)?;
        let x = network_input(seen.clone(), &pairs);
        let logits = model.forward(x.clone(), &dropout::query(&time, &pairs, self.dropout, rng));
        Error::check_shape("the network's output", &[rows, length * vocabulary], &logits.dims())?;
        let by_position = if self.loss == TokenLoss::GeneralizedKl {
            self.path.generalized_kl(&time, logits, &x, &pairs.data.to_device(&pairs.device))?
        } else {
            // A target past the vocabulary is all zeros, which adds nothing.
            let asked = |(seen, token): (f64, f64)| {
                if self.path.source == TokenSource::Mask && seen == token {
                    vocabulary as f64
                } else {
                    token
                }
            };
            let targets = to_vec::<f64, 2>(seen)?.into_iter().zip(to_vec(pairs.data)?).map(asked);
            let targets = one_hot(&from_rows_like(targets.collect(), length, &x), vocabulary, 1.0);
            let blocks = Blocks { plain: 0, groups: [vocabulary].into() };
            reshape(
                blocks.loss(
                    reshape(logits, targets.dims()),
                    &targets,
                    vec![0.0; rows * length],
                    1.0,
                ),
                [rows, length],
            )
        };
        Ok(Loss::by_time(reshape(by_position.sum_dim(1), [rows]), &time))
    }

    fn reads_pairs(&self) -> bool {
        true
    }
}
