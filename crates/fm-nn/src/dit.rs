use burn::module::Module;
use burn::tensor::{Device, Tensor};
use fm_core::{Key, Network, Query, Result, ensure};
use fm_kernels::{Norm, add_gated, attend};

use crate::embedding::EMBEDDING;
use crate::layers::Linear;
use crate::patches::Edges;
use crate::{Cost, ImageTask, stack};

/// The channels of one attention head.
const HEAD: usize = 32;
/// How much wider than the tokens the perceptron is.
const WIDENING: usize = 2;

/// adaLN-Zero: the query scales and shifts a branch's input, and gates its output, from 0 on.
#[derive(Module, Debug)]
struct Modulation {
    film: Linear,
    gate: Linear,
}

impl Modulation {
    fn new(width: usize, device: &Device) -> Self {
        Self {
            film: stack::zeros(EMBEDDING, 2 * width, device),
            gate: stack::zeros(EMBEDDING, width, device),
        }
    }

    fn add(
        &self,
        x: Tensor<2>,
        embedding: &Tensor<2>,
        branch: impl FnOnce(Tensor<2>) -> Tensor<2>,
    ) -> Tensor<2> {
        let output = branch(Norm::Layer.apply(x.clone(), self.film.forward(embedding.clone())));
        add_gated(x, output, self.gate.forward(embedding.clone()))
    }
}

#[derive(Module, Debug)]
pub struct Block {
    for_attention: Modulation,
    qkv: Linear,
    mix: Linear,
    for_mlp: Modulation,
    mlp: Vec<Linear>,
}

impl Block {
    pub fn stack(widths: &[usize], key: Key, device: &Device) -> Result<Vec<Self>> {
        widths
            .iter()
            .zip(0..)
            .map(|(&width, index)| Self::new(width, key.index(index), device))
            .collect()
    }

    fn new(width: usize, key: Key, device: &Device) -> Result<Self> {
        Ok(Self {
            for_attention: Modulation::new(width, device),
            qkv: stack::random(width, 3 * width, key.purpose("qkv"), device),
            mix: stack::random(width, width, key.purpose("mix"), device),
            for_mlp: Modulation::new(width, device),
            mlp: stack::init(width, &[WIDENING * width], width, key.purpose("mlp"), device)?,
        })
    }

    pub fn apply(&self, x: Tensor<2>, embedding: &Tensor<2>) -> Tensor<2> {
        let tokens = x.dims()[0] / embedding.dims()[0];
        let heads = x.dims()[1] / HEAD;
        let x = self
            .for_attention
            .add(x, embedding, |x| self.mix.forward(attend(self.qkv.forward(x), tokens, heads)));
        self.for_mlp.add(x, embedding, |x| Linear::forward_all(&self.mlp, x))
    }
}

/// A diffusion transformer (Peebles and Xie, 2023), with SiLU in its perceptrons.
#[derive(Module, Debug)]
pub struct Dit {
    edges: Edges,
    blocks: Vec<Block>,
    film: Linear,
    head: Linear,
    #[module(skip)]
    width: usize,
}

impl Dit {
    /// A network with one block for each of `widths`, which are all the same. Its weights are a
    /// function of `seed` alone.
    pub fn new(task: &ImageTask, widths: &[usize], seed: u64, device: &Device) -> Result<Self> {
        Self::check(widths)?;
        let key = Key::new(seed).purpose("weights");
        let width = widths[0];
        let tokens = task.extent().pixels();
        Ok(Self {
            edges: Edges::new(task, width, key, device)?,
            blocks: Block::stack(widths, key, device)?,
            film: stack::zeros(EMBEDDING, 2 * width, device),
            head: stack::zeros(width, task.patch_values(), device),
            width: widest(width, tokens),
        })
    }

    /// Refuses sizes that make no network.
    pub fn check(widths: &[usize]) -> Result<()> {
        let is_valid = widths.first().is_some_and(|&first| {
            first > 0 && first.is_multiple_of(HEAD) && widths.iter().all(|&width| width == first)
        });
        ensure!(
            is_valid,
            "a DiT's hidden is one width for each block, all the same multiple of {HEAD}"
        );
        Ok(())
    }

    /// Its size, where a row is one image.
    pub fn cost(task: &ImageTask, widths: &[usize]) -> Cost {
        let tokens = task.extent().pixels();
        let head = ((widths[0] + 1) * task.patch_values()) as f64;
        let blocks = cost(widths, tokens);
        let [edge_weights, edge_work] = task.cost(widths[0]).map(|count| count as f64);
        Cost {
            parameters: blocks.parameters + edge_weights + head,
            work: blocks.work + edge_work + tokens as f64 * head,
            ..blocks
        }
    }
}

/// As [`Dit::cost`], for the blocks and the last modulation alone.
pub fn cost(widths: &[usize], tokens: usize) -> Cost {
    let [width, blocks, tokens, wide] =
        [widths[0], widths.len(), tokens, WIDENING].map(|count| count as f64);
    let per_token = blocks * width * ((4.0 + 2.0 * wide) * width + 5.0 + wide);
    let per_item = (EMBEDDING + 1) as f64 * width * (6.0 * blocks + 2.0);
    Cost {
        parameters: per_token + per_item,
        work: per_item + tokens * (per_token + 2.0 * blocks * tokens * width),
        activations: 16.0 * blocks * tokens * width,
    }
}

/// The most values of one item in any tensor of a block.
pub fn widest(width: usize, tokens: usize) -> usize {
    tokens * (3 * width).max(tokens * width / HEAD)
}

impl Network for Dit {
    fn forward(&self, x: Tensor<2>, query: &Query) -> Tensor<2> {
        self.edges.around(x, query, |x, embedding| {
            let x = self.blocks.iter().fold(x, |x, block| block.apply(x, embedding));
            self.head.forward(Norm::Layer.apply(x, self.film.forward(embedding.clone())))
        })
    }

    fn is_singular(&self, t: f64) -> bool {
        self.edges.is_singular(t)
    }

    fn width(&self) -> usize {
        self.width
    }
}
