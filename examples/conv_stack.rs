//! Builds a stack of convolutions from `fm-kernels`, and times its training step on a backend.
//! `cargo xtask bench-peers images` runs it beside the same stack in PyTorch.

use std::time::Instant;

use burn::module::{Module, Param};
use burn::tensor::{Device, Tensor};
use fm_core::{Distribution, FixedPairs, Key, Pairs, Rng, Rows, StandardNormal};
use fm_kernels::{Dense, Extent, Norm, convolve, squared_error};
use fm_model::Backend;
use fm_train::{Loss, Objective, TrainConfig, Trainer};

const EXTENT: Extent = Extent { height: 28, width: 28 };
const BATCH: usize = 64;
const CHANNELS: [usize; 5] = [1, 32, 32, 32, 1];

#[derive(Module, Debug)]
struct Layer {
    weight: Param<Tensor<2>>,
    bias: Param<Tensor<1>>,
    /// GroupNorm's scale, less 1, and its shift; the last layer has none.
    film: Option<Param<Tensor<2>>>,
}

#[derive(Module, Debug)]
struct Stack {
    layers: Vec<Layer>,
}

impl Stack {
    fn new(device: &Device) -> Self {
        let layer = |&[inputs, outputs]: &[usize; 2]| Layer {
            weight: Param::from_tensor(
                StandardNormal(outputs).sequence(Key::new(0), 0..9 * inputs, device)
                    / (27.0 * inputs as f64).sqrt(),
            ),
            bias: Param::from_tensor(Tensor::zeros([outputs], device)),
            film: (outputs > 1)
                .then(|| Param::from_tensor(Tensor::zeros([1, 2 * outputs], device))),
        };
        Self { layers: CHANNELS.array_windows().map(layer).collect() }
    }
}

/// The stack learns to give its input back.
struct Copying;

impl Objective<Stack> for Copying {
    fn loss(&self, stack: &Stack, pairs: Pairs, _: &mut Rng) -> fm_core::Result<Loss> {
        let output = stack.layers.iter().fold(
            pairs.data.clone().reshape([BATCH * EXTENT.pixels(), 1]),
            |x, layer| {
                let x = convolve(
                    x,
                    EXTENT,
                    &Dense { weight: layer.weight.val(), bias: layer.bias.val() },
                    None,
                );
                layer.film.iter().fold(x, |x, film| {
                    Norm::GroupThenSilu(8).apply(x, film.val().expand([BATCH, film.dims()[1]]))
                })
            },
        );
        Ok(Loss {
            rows: squared_error(output.reshape(pairs.data.dims()), pairs.data),
            bins: Vec::new(),
        })
    }
}

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> fm_model::Result<()> {
    let device =
        std::env::args().nth(1).map_or(Ok(Backend::Flex), |name| name.parse())?.open()?.device;
    let images = Rows::new(
        StandardNormal(EXTENT.pixels()).draw(BATCH, &mut Key::new(1).rng()),
        EXTENT.pixels(),
    )?;
    let config = TrainConfig { batch_size: BATCH, clip: None, ..TrainConfig::new(43) };
    let pairs = FixedPairs::new(&images, &images)?;
    let mut trainer = Trainer::new(Stack::new(&device), config, &device)?;
    let mut times = Vec::new();
    while !trainer.is_done() {
        let started = Instant::now();
        trainer.step(&Copying, &pairs)?;
        times.push(1e3 * started.elapsed().as_secs_f64());
    }
    let timed = &mut times[3..];
    let losses = &trainer.history().intervals;
    timed.sort_by(f64::total_cmp);
    let [first, last] = [0, losses.len() - 1].map(|step| losses[step].loss());
    println!(
        r#"{{"train_ms": {}, "first_loss": {first}, "last_loss": {last}}}"#,
        timed[timed.len() / 2]
    );
    Ok(())
}
