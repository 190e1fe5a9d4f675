use burn::module::{Module, Param};
use burn::tensor::{Device, Tensor};
use fm_core::tensor::from_rows;
use fm_core::{AffinePath, Error, Key, Mixed, MixedNetwork, Network, Query, Result};
use fm_kernels::{Blocks, Waves, add_gated};

use crate::baseline::posterior;
use crate::correlations::Correlations;
use crate::layers::Linear;
use crate::stack::fixed;
use crate::{FourierConfig, Shape, stack};

const MAX_UNSKIPPED: usize = 24;
/// The logit that a known category adds to its slot.
const CERTAIN: f64 = 40.0;
/// The layers see this times the root of each probability, in which small ones still show.
const ROOT_GAIN: f32 = 2.0;
/// The factor on the layers' logits, which must reach far to rule a pairing out.
const LOGIT_GAIN: f64 = 3.0;

/// The network for tables. It predicts the data, and takes [`Query::known`].
///
/// Its layers see what `x_t` would say about each column if the columns were independent: a mean
/// for each number, with Fourier features as in [`FourierMlp`](crate::FourierMlp), and a
/// distribution for each category. They learn only what the other columns add to that.
#[derive(Module, Debug)]
pub struct MixedMlp {
    layers: Vec<Linear>,
    /// With many numbers, a factor on each input for each time, which spares the layers carrying them all.
    skip: Option<Linear>,
    frequencies: Option<Param<Tensor<2>>>,
    /// 0 for each number, and the logarithm of each slot's share.
    priors: Param<Tensor<2>>,
    correlations: Option<Correlations>,
    /// So many of the conditions, at their end, have Fourier features too.
    #[module(skip)]
    values: usize,
    /// The most that the Fourier features of a known value are blurred.
    #[module(skip)]
    known_blur: Option<f64>,
    #[module(skip)]
    hints: usize,
    #[module(skip)]
    path: AffinePath,
    #[module(skip)]
    shape: Shape,
    #[module(skip)]
    blocks: Blocks,
    #[module(skip)]
    one_hot_scale: f64,
}

impl MixedMlp {
    /// A network for states of `layout` on `path`. Its weights are a function of `seed` alone.
    pub fn new(
        shape: Shape,
        layout: &Mixed,
        hidden: &[usize],
        config: &FourierConfig,
        path: AffinePath,
        seed: u64,
        device: &Device,
    ) -> Result<Self> {
        config.check()?;
        let blocks = layout.blocks();
        let key = Key::new(seed).purpose("weights");
        let numbers = layout.numbers;
        Error::check_shape("the layout", &[shape.dim], &[blocks.width()])?;
        let waves = if numbers > 0 { config.waves } else { 0 };
        let mut layers =
            stack::init(2 * waves + shape.inputs(2) + numbers, hidden, shape.dim, key, device)?;
        // Training starts from the first guess itself.
        if let Some(last) = layers.last_mut() {
            *last = stack::zeros(last.weight.dims()[0], shape.dim, device);
        }
        let logs = layout.groups.iter().flat_map(|group| {
            let total: f64 = group.iter().sum();
            group.iter().map(move |weight| (weight / total).ln() as f32)
        });
        Ok(Self {
            layers,
            skip: (numbers > MAX_UNSKIPPED).then(|| stack::zeros(2, shape.dim, device)),
            frequencies: (numbers > 0).then(|| fixed(along_axes(config, numbers), waves, device)),
            priors: fixed(
                std::iter::repeat_n(0.0, numbers).chain(logs).collect(),
                shape.dim,
                device,
            ),
            correlations: None,
            values: 0,
            known_blur: None,
            hints: 0,
            path,
            shape,
            blocks,
            one_hot_scale: layout.one_hot_scale,
        })
    }

    /// Makes its last so many numbers hints, which it may be told but draws as plain noise.
    pub fn with_hints(self, hints: usize) -> Self {
        Self { hints: hints.min(self.blocks.plain), ..self }
    }

    /// Shows the layers each known number, and each of the last so many conditions, to within `blur` however
    /// noisy the state is. Without it, the detail of a known number fades as that of the others does.
    pub fn with_sharp_known(
        mut self,
        blur: f64,
        values: usize,
        config: &FourierConfig,
        seed: u64,
    ) -> Self {
        let inputs = values + self.blocks.plain;
        if values > 0 {
            let new_features = if self.frequencies.is_none() { 2 * config.waves } else { 0 };
            let key = Key::new(seed).purpose("weights");
            self.layers[0] = self.layers[0].widened(new_features + values, key);
            let frequencies = along_axes(config, inputs);
            self.frequencies = Some(fixed(frequencies, config.waves, &self.priors.device()));
        }
        Self { values, known_blur: Some(blur), ..self }
    }

    /// Makes room for a Gaussian of the other numbers given the conditions, which [`MixedMlp::fit_correlations`]
    /// finds. The layers then correct the best Gaussian guess, and not the one for independent columns.
    pub fn correlated(mut self, seed: u64) -> Self {
        let count = self.blocks.plain - self.hints;
        let Shape { dim, conditions, .. } = self.shape;
        let device = self.priors.device();
        if count > 0 && count + conditions > 1 {
            self.layers[0] = self.layers[0].widened(count, Key::new(seed).purpose("weights"));
            self.correlations = Some(Correlations::none(count, dim, conditions, &device));
        }
        self
    }

    /// Sets that Gaussian from row-major data `rows`, each of which is a state followed by its condition.
    pub fn fit_correlations(mut self, rows: &[f32]) -> Self {
        self.correlations = self.correlations.map(|own| own.fitted(rows));
        self
    }

    /// Adds `shifts`, one for each value of a state, to the logarithms of the slots' shares.
    pub fn with_shifted_priors(self, shifts: Vec<f32>) -> Self {
        let shifts = from_rows(shifts, self.shape.dim, &self.priors.device());
        Self { priors: self.priors.map(|priors| priors + shifts), ..self }
    }

    /// The factors for [`Blocks::blend`] at each of the query's times.
    fn factors(query: &Query, at: impl Fn(f64) -> [f64; 2]) -> Vec<[f32; 2]> {
        query.time.values().iter().map(|&t| at(t).map(|factor| factor as f32)).collect()
    }

    /// The mean of each number and the logits of each group, if the columns were independent.
    fn alone(&self, x: &Tensor<2>, query: &Query) -> Tensor<2> {
        let Self { blocks, one_hot_scale, path, .. } = self;
        let certain = [1.0, (CERTAIN / one_hot_scale) as f32];
        let offset =
            query.known.iter().fold(self.priors.val().without_autodiff(), |priors, known| {
                blocks.blend(&known.values, vec![certain], None, &priors)
            });
        let gains = Self::factors(query, |t| {
            [posterior(path, t)[0], one_hot_scale * path.at(t).alpha / path.at(t).sigma.powi(2)]
        });
        blocks.blend(x, gains, query.known.as_ref().map(|known| &known.open), &offset)
    }

    /// The gain and the variances of the Fourier features. `is_known` is 1 for each known number.
    fn focus(&self, x: &Tensor<2>, query: &Query, is_known: Option<&Tensor<2>>) -> Tensor<2> {
        let variance = |t| posterior(&self.path, t)[1];
        let is_plain = self.values == 0 && query.known.is_none();
        let Some(blur) = self.known_blur.filter(|_| !is_plain) else {
            return stack::of_time(&query.time, x, |t| [1.0, variance(t)]);
        };
        let sharp = |t| variance(t).min(blur * blur);
        let times = query.time.values().len();
        let rows = is_known.map_or(1, |is_known| is_known.dims()[0]).max(times);
        let of_time = |at: &dyn Fn(f64) -> f64| stack::of_time(&query.time, x, |t| [at(t)]);
        let mut parts = vec![of_time(&|_| 1.0)];
        parts.extend((self.values > 0).then(|| of_time(&sharp).expand([times, self.values])));
        parts.extend(is_known.map(|is_known| {
            is_known.clone() * of_time(&|t| sharp(t) - variance(t)) + of_time(&variance)
        }));
        stack::joined(&parts, rows)
    }
}

/// `[numbers, waves]`: each number gets its own ladder of the band's frequencies.
fn along_axes(config: &FourierConfig, numbers: usize) -> Vec<f32> {
    let [low, high] = config.band;
    let mut values = vec![0.0; numbers * config.waves];
    let top = (config.waves.div_ceil(numbers) - 1).max(1) as f64;
    for wave in 0..config.waves {
        values[wave % numbers * config.waves + wave] =
            (low * (high / low).powf((wave / numbers) as f64 / top)) as f32;
    }
    values
}

impl MixedNetwork for MixedMlp {
    fn logits(&self, x: Tensor<2>, query: &Query) -> Tensor<2> {
        let Self { blocks, path, .. } = self;
        let open = query.known.as_ref().map(|known| &known.open);
        let alone = self.alone(&x, query);

        let mut context = self.shape.context(&x, query, |t| stack::embed_time(path, t));
        let condition = context.last().filter(|_| self.shape.conditions > 0).cloned();
        let all_open =
            || Tensor::ones([1, blocks.plain], (&x.device().without_autodiff(), x.dtype()));
        let is_known = (blocks.plain > 0).then(|| {
            1.0 - open.map_or_else(all_open, |open| open.clone().narrow(1, 0, blocks.plain))
        });
        let waves = self.frequencies.as_ref().map(|frequencies| Waves {
            frequencies: frequencies.val(),
            focus: self.focus(&x, query, is_known.as_ref()),
        });
        context.extend(is_known);
        let guess = self.correlations.as_ref().map(|correlations| {
            let signal = |t: f64| 1.0 - posterior(path, t)[1];
            let signals: Vec<f64> = query.time.values().iter().map(|&t| signal(t)).collect();
            let signal = stack::of_time(&query.time, &x, |t| [signal(t)]);
            correlations.guess(&alone, open, condition.as_ref(), signal, &signals)
        });
        context.extend(guess.as_ref().map(|guess| guess.whitened.clone()));
        let input = blocks.root_softmax(alone.clone(), ROOT_GAIN);
        let times = context[0].clone();
        let first = match condition.filter(|_| self.values > 0) {
            Some(all) => {
                let values = all.narrow(1, self.shape.conditions - self.values, self.values);
                stack::joined(&[values, input.clone()], x.dims()[0])
            }
            None => input.clone(),
        };
        let mut output = stack::op(&self.layers, context, waves).forward(first);
        if let Some(skip) = &self.skip {
            output = add_gated(output, input, skip.forward(times));
        }
        if let Some(guess) = guess {
            output = guess.corrected(output);
        }
        if self.hints > 0 {
            let hints = blocks.plain - self.hints..blocks.plain;
            let is_drawn = (0..self.shape.dim).map(|at| f32::from(!hints.contains(&at))).collect();
            output = output
                * from_rows(is_drawn, self.shape.dim, &x.device().without_autodiff())
                    .cast(x.dtype());
        }
        blocks.blend(
            &output,
            Self::factors(query, |t| [posterior(path, t)[1].sqrt(), LOGIT_GAIN]),
            open,
            &alone,
        )
    }

    fn chances(&self, x: &Tensor<2>, query: &Query) -> Option<Tensor<2>> {
        Some(self.blocks.softmax(self.alone(x, query), 1.0))
    }
}

impl Network for MixedMlp {
    fn forward(&self, x: Tensor<2>, query: &Query) -> Tensor<2> {
        self.blocks.softmax(self.logits(x, query), self.one_hot_scale as f32)
    }

    fn is_singular(&self, t: f64) -> bool {
        self.path.at(t).sigma == 0.0
    }

    fn takes_known(&self) -> bool {
        true
    }

    fn width(&self) -> usize {
        stack::width(&self.layers)
    }
}
