//! Networks that give the logits of each position's token.

use std::borrow::Cow;

use burn::module::Module;
use burn::tensor::{Device, Tensor};
use fm_core::tensor::{from_rows_like, one_hot, reshape};
use fm_core::{AffinePath, Key, MixturePath, Network, Query, Result, TokenSource};
use fm_kernels::{Norm, look_up};

use crate::dit::{self, Block};
use crate::embedding::{self, EMBEDDING};
use crate::layers::Linear;
use crate::{Cost, Dit, Shape, stack};

/// One-hot inputs are this large, so that a single one moves a layer as much as a dense row would.
const GAIN: f32 = 8.0;

/// What a token network is for.
#[derive(Clone, Debug)]
pub struct TokenTask {
    /// The state, with its conditions.
    pub shape: Shape,
    /// The path.
    pub path: MixturePath,
}

impl TokenTask {
    /// The tokens that a state can have, the mask among them.
    fn inputs(&self) -> usize {
        self.path.vocabulary + 1
    }

    /// The masks say all that the time could, and a sampler is more exact if the network ignores it.
    fn query<'a>(&self, query: &'a Query) -> Cow<'a, Query> {
        let mut query = Cow::Borrowed(query);
        if self.path.source == TokenSource::Mask {
            query.to_mut().time = 0.0.into();
        }
        query
    }

    fn one_hot(&self, x: &Tensor<2>, value: f32) -> Tensor<2> {
        one_hot(x, self.inputs(), value)
    }
}

/// A perceptron on the whole sequence, one-hot.
#[derive(Module, Debug)]
pub struct TokenMlp {
    layers: Vec<Linear>,
    #[module(skip)]
    task: TokenTask,
}

impl TokenMlp {
    /// A network whose weights are a function of `seed` alone.
    pub fn new(task: &TokenTask, hidden: &[usize], seed: u64, device: &Device) -> Result<Self> {
        let [inputs, outputs] = Self::ends(task);
        Ok(Self {
            layers: stack::init(
                inputs,
                hidden,
                outputs,
                Key::new(seed).purpose("weights"),
                device,
            )?,
            task: task.clone(),
        })
    }

    /// The inputs of its first layer, and the outputs of its last.
    pub fn ends(task: &TokenTask) -> [usize; 2] {
        let TokenTask { shape, path } = task;
        [shape.inputs(1) - shape.dim + path.length * task.inputs(), path.length * path.vocabulary]
    }
}

impl Network for TokenMlp {
    fn forward(&self, x: Tensor<2>, query: &Query) -> Tensor<2> {
        let [rows, length] = x.dims();
        let task = &self.task;
        let context = task.shape.context(&x, &task.query(query), |t| [t]);
        if let [first, rest @ ..] = self.layers.as_slice()
            && !rest.is_empty()
            && let Some(hidden) =
                look_up(&first.operands().dense, &x, task.inputs(), &stack::joined(&context, rows))
        {
            return Linear::forward_all(rest, hidden);
        }
        let input = reshape(task.one_hot(&x, 1.0), [rows, length * task.inputs()]);
        stack::op(&self.layers, context, None).forward(input)
    }

    fn width(&self) -> usize {
        stack::width(&self.layers)
    }
}

/// The blocks of a [`Dit`] on a sequence, with a learnt vector for each token and each position.
#[derive(Module, Debug)]
pub struct TokenTransformer {
    embedding: Vec<Linear>,
    stem: Linear,
    blocks: Vec<Block>,
    film: Linear,
    head: Linear,
    #[module(skip)]
    task: TokenTask,
}

impl TokenTransformer {
    /// A network with one block for each of `widths`, which are all the same. Its weights are a
    /// function of `seed` alone.
    pub fn new(task: &TokenTask, widths: &[usize], seed: u64, device: &Device) -> Result<Self> {
        Dit::check(widths)?;
        let key = Key::new(seed).purpose("weights");
        let width = widths[0];
        Ok(Self {
            embedding: embedding::init(task.shape, key, device),
            stem: stack::random(
                task.inputs() + task.path.length,
                width,
                key.purpose("stem"),
                device,
            ),
            blocks: Block::stack(widths, key, device)?,
            film: stack::zeros(EMBEDDING, 2 * width, device),
            head: stack::zeros(width, task.path.vocabulary, device),
            task: task.clone(),
        })
    }

    /// Its size, where a row is one sequence.
    pub fn cost(task: &TokenTask, widths: &[usize]) -> Cost {
        let length = task.path.length;
        let ends = task.inputs() + task.path.length + task.path.vocabulary + 2;
        let blocks = dit::cost(widths, length);
        let query = embedding::weights(task.shape) as f64;
        Cost {
            parameters: blocks.parameters + query + (ends * widths[0]) as f64,
            work: blocks.work + query + (length * ends * widths[0]) as f64,
            activations: blocks.activations + (3 * length * ends) as f64,
        }
    }
}

impl Network for TokenTransformer {
    fn forward(&self, x: Tensor<2>, query: &Query) -> Tensor<2> {
        let [rows, length] = x.dims();
        let task = &self.task;
        let embedding = embedding::embed(
            &self.embedding,
            task.shape,
            &AffinePath::linear(),
            &x,
            &task.query(query),
        );
        let places = from_rows_like(
            (0..length * length)
                .map(|index| f64::from(GAIN) * f64::from(index % (length + 1) == 0))
                .collect(),
            length,
            &x,
        );
        let x = stack::op(std::slice::from_ref(&self.stem), vec![places], None)
            .forward(task.one_hot(&x, GAIN));
        let x = self.blocks.iter().fold(x, |x, block| block.apply(x, &embedding));
        let logits = self.head.forward(Norm::Layer.apply(x, self.film.forward(embedding)));
        reshape(logits, [rows, length * task.path.vocabulary])
    }

    fn width(&self) -> usize {
        let length = self.task.path.length;
        let width = self.film.weight.dims()[1] / 2;
        dit::widest(width, length).max(length * (self.task.inputs() + length))
    }
}
