//! Flows over tokens (Gat et al., 2024).

mod exact;

use burn::tensor::Tensor;
use burn::tensor::activation::{log_softmax, softmax};
use rand::RngExt;
use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::{Display, EnumString, VariantArray};

pub use exact::ExactPosterior;

use crate::tensor::{from_rows_like, one_hot, reshape, to_vec};
use crate::{AffinePath, Distribution, Error, Result, Rng, Share, Time, ensure};

/// What a sequence is at t = 0.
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
#[strum(serialize_all = "lowercase")]
#[strum(parse_err_ty = crate::Error, parse_err_fn = crate::text::unknown_variant::<Self>)]
pub enum TokenSource {
    /// All masks. The mask is the number after the last token.
    #[default]
    Mask,
    /// Tokens at random.
    Uniform,
}

/// The path on which each token is its data's with the chance `alpha(t)`, and else its source's.
/// As a [`Distribution`], it is that source.
///
/// A state is `[rows, length]`, and holds each token's number as a float. A network gives
/// `[rows, length * vocabulary]`: the logits of each position's data token.
#[derive(Clone, Debug)]
pub struct MixturePath {
    schedule: AffinePath,
    /// The source.
    pub source: TokenSource,
    /// The tokens in a sequence.
    pub length: usize,
    /// The tokens that the data can have.
    pub vocabulary: usize,
    is_padded: bool,
}

impl MixturePath {
    /// The path at the pace of the alpha of `schedule`, which must start at 0.
    pub fn new(
        schedule: AffinePath,
        source: TokenSource,
        length: usize,
        vocabulary: usize,
    ) -> Result<Self> {
        schedule.check_starts_at_source()?;
        ensure!(
            length > 0 && (1..1 << 24).contains(&vocabulary),
            "a sequence needs a position and a token"
        );
        Ok(Self { schedule, source, length, vocabulary, is_padded: false })
    }

    /// For sequences of varying length. The last but one token of the vocabulary ends each, and the
    /// last one fills the rest of its row.
    pub fn padded(self) -> Self {
        Self { is_padded: true, ..self }
    }

    /// The token that ends a [padded](Self::padded) sequence.
    pub fn end(&self) -> Option<usize> {
        self.vocabulary.checked_sub(2).filter(|_| self.is_padded)
    }

    /// The chance that a token is its data's at `t`.
    pub fn alpha(&self, t: f64) -> f64 {
        self.schedule.at(t).alpha
    }

    /// One token of the source.
    pub fn draw_token(&self, rng: &mut Rng) -> f32 {
        (if self.source == TokenSource::Mask {
            self.vocabulary
        } else {
            rng.random_range(0..self.vocabulary as u32) as usize
        }) as f32
    }

    /// A draw of the state at `t`.
    pub fn sample(
        &self,
        t: impl Into<Time>,
        source: &Tensor<2>,
        data: &Tensor<2>,
        rng: &mut Rng,
    ) -> Result<Tensor<2>> {
        self.sample_share(t, [source, data], Share::whole(data.dims()[0]), rng)
    }

    /// The same for one `share` of a batch, whose source and data are given.
    pub fn sample_share(
        &self,
        t: impl Into<Time>,
        [source, data]: [&Tensor<2>; 2],
        share: Share,
        rng: &mut Rng,
    ) -> Result<Tensor<2>> {
        let time = t.into();
        let rows = share.range().len();
        [source, data].iter().try_for_each(|tokens| {
            Error::check_shape("the tokens", &[rows, self.length], &tokens.dims())
        })?;
        time.check(rows)?;
        let mut tokens = to_vec::<f64, 2>(source.clone())?;
        let ends = to_vec::<f64, 2>(data.clone())?;
        let draws =
            share.keep((0..share.total() * self.length).map(|_| rng.random::<f64>()).collect());
        for (row, tokens) in tokens.chunks_exact_mut(self.length).enumerate() {
            let alpha = self.alpha(time.of_row(row));
            for (token, place) in tokens.iter_mut().zip(row * self.length..) {
                *token = if draws[place] < alpha { ends[place] } else { *token };
            }
        }
        Ok(from_rows_like(tokens, self.length, data))
    }

    /// `[rows * length, vocabulary]`: the rate at which each position of `x` jumps to each token. A
    /// mask's own rate, which would make its row sum to 0, is left out.
    pub fn velocity(
        &self,
        t: impl Into<Time>,
        logits: Tensor<2>,
        x: &Tensor<2>,
    ) -> Result<Tensor<2>> {
        let (logits, rates) = self.by_position(&t.into(), logits, x)?;
        Ok((softmax(logits, 1) - one_hot(x, self.vocabulary, 1.0)) * rates)
    }

    /// `[rows, length]`: the generalised KL divergence from the rates towards `data` to those of `logits`,
    /// less a constant. Its mean over times bounds the negative log-likelihood (Shaul et al., 2024).
    pub fn generalized_kl(
        &self,
        t: impl Into<Time>,
        logits: Tensor<2>,
        x: &Tensor<2>,
        data: &Tensor<2>,
    ) -> Result<Tensor<2>> {
        let (logits, rates) = self.by_position(&t.into(), logits, x)?;
        let logs = log_softmax(logits, 1);
        let here = one_hot(x, self.vocabulary, 1.0);
        let there = one_hot(data, self.vocabulary, 1.0);
        let has_arrived = (here.clone() * there.clone()).sum_dim(1);
        let terms = has_arrived.clone() - (logs.clone().exp() * here).sum_dim(1)
            + (has_arrived - 1.0) * (logs * there).sum_dim(1);
        Ok(reshape(terms * rates, x.dims()))
    }

    /// The logits with one row for each position, and the column of those rows' total rates.
    fn by_position(
        &self,
        time: &Time,
        logits: Tensor<2>,
        x: &Tensor<2>,
    ) -> Result<(Tensor<2>, Tensor<2>)> {
        let rows = x.dims()[0];
        Error::check_shape("the logits", &[rows, self.length * self.vocabulary], &logits.dims())?;
        time.check(rows)?;
        if let Some(&t) = time.values().iter().find(|&&t| self.alpha(t) == 1.0) {
            return Err(Error::Singular { what: "the rate of jumps".into(), t });
        }
        let rate = |row: usize| {
            self.schedule.at(time.of_row(row)).d_alpha / (1.0 - self.alpha(time.of_row(row)))
        };
        let rates = from_rows_like(
            (0..rows).flat_map(|row| std::iter::repeat_n(rate(row), self.length)).collect(),
            1,
            x,
        );
        Ok((reshape(logits, [rows * self.length, self.vocabulary]), rates))
    }
}

impl Distribution for MixturePath {
    fn dim(&self) -> usize {
        self.length
    }

    fn fill(&self, rows: &mut [f32], rng: &mut Rng) {
        rows.fill_with(|| self.draw_token(rng));
    }
}
