//! Records a slice kernel as one node of Burn's autodiff graph.

use std::fmt;
use std::sync::{Arc, Mutex};

use burn::backend::autodiff::checkpoint::{base::Checkpointer, strategy::NoCheckpointing};
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::{
    BackendTensor, DispatchAutodiffContext, DispatchTensor, DispatchTensorKind, TensorMetadata,
};
use burn::tensor::{Shape, Tensor};

use super::host::{Host, HostBackend, with_backend};

/// A graph node has a fixed number of parents, so an op with more inputs stays portable.
const MAX_INPUTS: usize = 40;

/// Maps the output's gradient to one gradient per input; those of untracked inputs are ignored.
type Pullback = Box<dyn FnOnce(&[f32]) -> Vec<Vec<f32>> + Send>;

/// The inputs of one call of a fused op.
pub struct Inputs {
    tensors: Vec<DispatchTensor>,
    pub values: Vec<Host>,
    /// Which inputs need a gradient.
    pub tracked: Vec<bool>,
}

impl Inputs {
    /// `None` unless every tensor is `f32` on one CPU backend.
    pub fn new(tensors: Vec<DispatchTensor>) -> Option<Self> {
        let values: Vec<Host> = tensors.iter().map(Host::of_dispatch).collect::<Option<_>>()?;
        let backend = std::mem::discriminant(values.first()?);
        if values.len() > MAX_INPUTS || values.iter().any(|v| std::mem::discriminant(v) != backend)
        {
            return None;
        }
        let tracked =
            tensors.iter().map(|t| with_backend!(&values[0], B => is_tracked::<B>(t))).collect();
        Some(Self { tensors, values, tracked })
    }

    /// Makes `output` the op's result. `pullback` runs once, and only if an input is tracked.
    pub fn finish<const D: usize>(
        self,
        output: Vec<f32>,
        shape: [usize; D],
        pullback: impl FnOnce(&[f32]) -> Vec<Vec<f32>> + Send + 'static,
    ) -> Tensor<D> {
        let contexts = self.tensors.iter().map(|tensor| tensor.autodiff);
        let autodiff = contexts.fold(Default::default(), DispatchAutodiffContext::merge);
        let parents: Vec<usize> = (0..self.tensors.len()).filter(|&i| self.tracked[i]).collect();
        if parents.is_empty() {
            let constant = self.values[0].sibling(output, shape);
            return match autodiff {
                DispatchAutodiffContext::Disabled => constant,
                DispatchAutodiffContext::Enabled(strategy) => {
                    constant.autodiff().with_gradient_checkpointing_strategy(strategy)
                }
            };
        }
        let node = Node {
            parents: parents.into_iter().map(|i| (i, self.tensors[i].shape())).collect(),
            pullback: Box::new(pullback),
        };
        let kind = with_backend!(&self.values[0], B => {
            let output = B::primitive(output, shape.into());
            match node.parents.len() {
                1 => node.record::<B, 1>(&self.tensors, output),
                2..=10 => node.record::<B, 10>(&self.tensors, output),
                _ => node.record::<B, MAX_INPUTS>(&self.tensors, output),
            }
        });
        Tensor::from_dispatch(DispatchTensor { kind, autodiff })
    }
}

fn is_tracked<B: HostBackend>(tensor: &DispatchTensor) -> bool {
    matches!(B::unwrap(&tensor.kind), Some(BackendTensor::Autodiff(t)) if t.is_tracked())
}

struct Node {
    /// The position and shape of each tracked input.
    parents: Vec<(usize, Shape)>,
    pullback: Pullback,
}

impl Node {
    fn record<B: HostBackend, const N: usize>(
        self,
        inputs: &[DispatchTensor],
        output: B::FloatTensorPrimitive,
    ) -> DispatchTensorKind {
        // Spare slots repeat the last parent, and get no gradient.
        let guards: [_; N] = std::array::from_fn(|slot| {
            let (input, _) = self.parents[slot.min(self.parents.len() - 1)];
            B::unwrap(&inputs[input].kind).expect("inputs share a backend").as_autodiff().node()
        });
        let prepared = Backward::<B, N>::prepare::<NoCheckpointing>(Fused, guards);
        let output = match prepared.compute_bound().stateful() {
            OpsKind::Tracked(op) => op.finish(SharedNode(Arc::new(Mutex::new(Some(self)))), output),
            OpsKind::UnTracked(op) => op.finish(output),
        };
        DispatchTensorKind::Autodiff(Box::new(B::wrap(BackendTensor::Autodiff(output))))
    }
}

/// Burn wants state that is `Clone` and `Debug`, though it uses it once.
#[derive(Clone)]
struct SharedNode(Arc<Mutex<Option<Node>>>);

impl fmt::Debug for SharedNode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("fused op")
    }
}

#[derive(Debug)]
struct Fused;

impl<B: HostBackend, const N: usize> Backward<B, N> for Fused {
    type State = SharedNode;

    fn backward(self, ops: Ops<SharedNode, N>, grads: &mut Gradients, _: &mut Checkpointer) {
        let node = ops.state.0.lock().ok().and_then(|mut node| node.take());
        let node = node.expect("a graph is differentiated once");
        let mut gradients = (node.pullback)(&B::host(grads.consume::<B>(&ops.node)));
        for (parent, (input, shape)) in ops.parents.into_iter().flatten().zip(node.parents) {
            grads.register::<B>(
                parent.id,
                B::primitive(std::mem::take(&mut gradients[input]), shape),
            );
        }
    }
}
