use burn::module::Module;
use burn::nn::PaddingConfig2d;
use burn::tensor::{Device, Tensor};
use fm_core::{Key, Network, Query, Result, combine, ensure};
use fm_kernels::{Extent, Norm, Rearrangement};

use crate::embedding::EMBEDDING;
use crate::layers::{Conv2d, Conv2dConfig, Linear};
use crate::patches::{Edges, squares};
use crate::{Cost, ImageTask, stack};

const GROUPS: usize = 8;

/// A convolution of its input's GroupNorm and SiLU, which the query scales and shifts.
#[derive(Module, Debug)]
struct Block {
    film: Linear,
    conv: Conv2d,
}

impl Block {
    fn apply(
        &self,
        x: Tensor<2>,
        embedding: &Tensor<2>,
        extent: Extent,
        is_residual: bool,
    ) -> Tensor<2> {
        let normalised =
            Norm::GroupThenSilu(GROUPS).apply(x.clone(), self.film.forward(embedding.clone()));
        self.conv.forward_pixels(normalised, extent, is_residual.then_some(&x))
    }
}

/// From one level to the next, of half the side, and back.
#[derive(Module, Debug)]
struct Step {
    down: Linear,
    up: Linear,
    #[module(skip)]
    into_squares: Rearrangement,
}

#[derive(Module, Debug)]
struct Level {
    /// The first half runs on the way down, and the second on the way up.
    blocks: Vec<Block>,
    step: Option<Step>,
    #[module(skip)]
    extent: Extent,
}

/// A U-Net (Ronneberger et al., 2015) on patches, with additive skip connections.
#[derive(Module, Debug)]
pub struct UNet {
    edges: Edges,
    levels: Vec<Level>,
    head: Block,
    #[module(skip)]
    width: usize,
}

fn conv(inputs: usize, outputs: usize) -> Conv2dConfig {
    Conv2dConfig::new([inputs, outputs], [3, 3]).with_padding(PaddingConfig2d::Same)
}

fn extents(task: &ImageTask) -> impl Iterator<Item = Extent> {
    std::iter::successors(Some(task.extent()), |last| {
        Some(Extent { height: last.height.div_ceil(2), width: last.width.div_ceil(2) })
    })
}

impl UNet {
    /// A network with so many `channels` at each level, and `depth` blocks there each way. Its weights
    /// are a function of `seed` alone.
    pub fn new(
        task: &ImageTask,
        channels: &[usize],
        depth: usize,
        seed: u64,
        device: &Device,
    ) -> Result<Self> {
        Self::check(channels, depth)?;
        let key = Key::new(seed).purpose("weights");
        let extents = extents(task).take(channels.len() + 1).collect::<Vec<_>>();
        let film = |width: usize| stack::zeros(EMBEDDING, 2 * width, device);
        let level = |(index, &width): (usize, &usize)| {
            let key = key.index(index as u64);
            let extent = extents[index];
            let block = |block| Block {
                film: film(width),
                conv: conv(width, width).with_key(key.index(block)).init(device),
            };
            let step = |&next: &usize| Step {
                down: stack::random(4 * width, next, key.purpose("down"), device),
                up: stack::random(next, 4 * width, key.purpose("up"), device),
                into_squares: Rearrangement::new(
                    squares(extents[index + 1], extent, 2)
                        .map(|place| place.map(|[y, x]| y * extent.width + x)),
                    extent.pixels(),
                    width,
                ),
            };
            Level {
                blocks: (0..2 * depth as u64).map(block).collect(),
                step: channels.get(index + 1).map(step),
                extent,
            }
        };
        Ok(Self {
            edges: Edges::new(task, channels[0], key, device)?,
            levels: channels.iter().enumerate().map(level).collect(),
            head: Block {
                film: film(channels[0]),
                conv: conv(channels[0], task.patch_values()).with_zeros().init(device),
            },
            width: channels
                .iter()
                .zip(&extents)
                .map(|(width, extent)| width * extent.pixels())
                .max()
                .unwrap_or(1),
        })
    }

    /// Refuses sizes that make no network.
    pub fn check(channels: &[usize], depth: usize) -> Result<()> {
        let is_valid = (1..=8).contains(&channels.len())
            && channels.iter().all(|&width| width > 0 && width.is_multiple_of(GROUPS));
        ensure!(
            is_valid,
            "a U-Net's hidden is the channels of 1 to 8 levels, each a multiple of {GROUPS}"
        );
        ensure!((1..=16).contains(&depth), "depth must be from 1 to 16, not {depth}");
        Ok(())
    }

    /// Its size, where a row is one image.
    pub fn cost(task: &ImageTask, channels: &[usize], depth: usize) -> Cost {
        let [weights, work] = task.cost(channels[0]).map(|count| count as f64);
        let first = channels[0] as f64;
        let mut total = Cost { parameters: weights, work, activations: 0.0 };
        let mut add = |[inputs, outputs]: [f64; 2], rows: usize, count: usize| {
            let weights = (inputs + 1.0) * outputs * count as f64;
            let rows = rows as f64;
            total.parameters += weights;
            total.work += weights * rows;
            total.activations += 3.0 * outputs * rows * count as f64;
        };
        add([9.0 * first, task.patch_values() as f64], task.extent().pixels(), 1);
        add([EMBEDDING as f64, 2.0 * first], 1, 1);
        for (index, (&width, extent)) in channels.iter().zip(extents(task)).enumerate() {
            add([9.0 * width as f64, width as f64], extent.pixels(), 2 * depth);
            add([EMBEDDING as f64, 2.0 * width as f64], 1, 2 * depth);
            if let Some(finer) = index.checked_sub(1) {
                add([4.0 * channels[finer] as f64, width as f64], extent.pixels(), 1);
                add([width as f64, 4.0 * channels[finer] as f64], extent.pixels(), 1);
            }
        }
        total
    }

    fn descend(&self, index: usize, x: Tensor<2>, embedding: &Tensor<2>) -> Tensor<2> {
        let Level { blocks, step, extent } = &self.levels[index];
        let through = |blocks: &[Block], x| {
            blocks.iter().fold(x, |x, block| block.apply(x, embedding, *extent, true))
        };
        let (before, after) = blocks.split_at(blocks.len() / 2);
        let mut x = through(before, x);
        if let Some(Step { down, up, into_squares }) = step {
            let width = x.dims()[1];
            let coarse = self.descend(
                index + 1,
                down.forward(into_squares.apply(x.clone(), 4 * width)),
                embedding,
            );
            x = combine(&[
                (1.0.into(), &x),
                (1.0.into(), &into_squares.inverse().apply(up.forward(coarse), width)),
            ]);
        }
        through(after, x)
    }
}

impl Network for UNet {
    fn forward(&self, x: Tensor<2>, query: &Query) -> Tensor<2> {
        self.edges.around(x, query, |x, embedding| {
            self.head.apply(self.descend(0, x, embedding), embedding, self.levels[0].extent, false)
        })
    }

    fn is_singular(&self, t: f64) -> bool {
        self.edges.is_singular(t)
    }

    /// A GPU may gather each pixel's neighbourhood.
    fn width(&self) -> usize {
        9 * self.width
    }
}
