use burn::module::{Module, Param};
use burn::tensor::{Device, Tensor};
use fm_core::tensor::from_rows;
use fm_core::{AffinePath, Error, Key, Mixed, MixedNetwork, Network, Query, Result};
use fm_kernels::{Blocks, Waves, add_gated};

use crate::baseline::posterior;
use crate::correlations::Correlations;
use crate::layers::Linear;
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
        let layers =
            stack::init(2 * waves + shape.inputs(2) + numbers, hidden, shape.dim, key, device)?;
        let logs = layout.groups.iter().flat_map(|group| {
            let total: f64 = group.iter().sum();
            group.iter().map(move |weight| (weight / total).ln() as f32)
        });
        let fixed = |values, cols| {
            Param::from_tensor(from_rows(values, cols, device)).set_require_grad(false)
        };
        Ok(Self {
            layers,
            skip: (numbers > MAX_UNSKIPPED).then(|| stack::zeros(2, shape.dim, device)),
            frequencies: (numbers > 0).then(|| fixed(along_axes(config, numbers), waves)),
            priors: fixed(std::iter::repeat_n(0.0, numbers).chain(logs).collect(), shape.dim),
            correlations: None,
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

    /// Makes room for the correlations of the other numbers, which [`MixedMlp::fit_correlations`] finds.
    /// The layers then correct the best Gaussian guess, and not the one for independent columns.
    pub fn correlated(mut self, seed: u64) -> Self {
        let count = self.blocks.plain - self.hints;
        let device = self.priors.device();
        if count > 1 {
            self.layers[0] = self.layers[0].widened(count, Key::new(seed).purpose("weights"));
            self.correlations = Some(Correlations::none(count, self.shape.dim, &device));
        }
        self
    }

    /// Sets those correlations from row-major data `rows`, which start with the numbers and have `width` values.
    pub fn fit_correlations(mut self, rows: &[f32], width: usize) -> Self {
        self.correlations = self.correlations.map(|own| own.fitted(rows, width));
        self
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
        let Self { blocks, one_hot_scale, path, .. } = self;
        let factors = |at: &dyn Fn(f64) -> [f64; 2]| {
            query.time.values().iter().map(|&t| at(t).map(|factor| factor as f32)).collect()
        };
        let priors = self.priors.val().without_autodiff();
        let open = query.known.as_ref().map(|known| &known.open);
        let offset = query.known.iter().fold(priors, |priors, known| {
            blocks.blend(
                &known.values,
                vec![[1.0, (CERTAIN / one_hot_scale) as f32]],
                None,
                &priors,
            )
        });
        let gains = factors(&|t| {
            [posterior(path, t)[0], one_hot_scale * path.at(t).alpha / path.at(t).sigma.powi(2)]
        });
        let alone = blocks.blend(&x, gains, open, &offset);

        let mut context = self.shape.context(&x, query, |t| stack::embed_time(path, t));
        let all_open =
            || Tensor::ones([1, blocks.plain], (&x.device().without_autodiff(), x.dtype()));
        context.extend((blocks.plain > 0).then(|| {
            1.0 - open.map_or_else(all_open, |open| open.clone().narrow(1, 0, blocks.plain))
        }));
        let waves = self.frequencies.as_ref().map(|frequencies| Waves {
            frequencies: frequencies.val(),
            focus: stack::of_time(&query.time, &x, |t| [1.0, posterior(path, t)[1]]),
        });
        let guess = self.correlations.as_ref().map(|correlations| {
            let signal = |t: f64| 1.0 - posterior(path, t)[1];
            let signals: Vec<f64> = query.time.values().iter().map(|&t| signal(t)).collect();
            // A device that cannot be read fails again when the result is read.
            let evidence = open.and_then(|open| correlations.evidence(&alone, open, &signals).ok());
            let signal = stack::of_time(&query.time, &x, |t| [signal(t)]);
            correlations.guess(evidence.unwrap_or_else(|| alone.clone()), signal)
        });
        context.extend(guess.as_ref().map(|guess| guess.whitened.clone()));
        let input = blocks.root_softmax(alone.clone(), ROOT_GAIN);
        let times = context[0].clone();
        let mut output = stack::op(&self.layers, context, waves).forward(input.clone());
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
            factors(&|t| [posterior(path, t)[1].sqrt(), LOGIT_GAIN]),
            open,
            &alone,
        )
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
