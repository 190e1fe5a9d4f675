//! Records a fused kernel as one node of Burn's autodiff graph.

use std::fmt;
use std::sync::{Arc, Mutex};

use burn::backend::autodiff::checkpoint::{base::Checkpointer, strategy::NoCheckpointing};
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::tensor::FloatTensor;
use burn::backend::{
    Backend, BackendTensor, DispatchAutodiffContext, DispatchTensor, DispatchTensorKind,
};
use burn::tensor::Tensor;

/// A graph node has a fixed number of parents, so an op with more inputs stays portable.
pub const MAX_INPUTS: usize = 40;

/// A backend that has fused kernels.
pub trait FusedBackend: Backend {
    fn wrap(tensor: BackendTensor<Self>) -> DispatchTensorKind;
    fn unwrap(kind: &DispatchTensorKind) -> Option<&BackendTensor<Self>>;

    /// The values of a float tensor of this backend, without their history.
    fn values(tensor: &DispatchTensor) -> Option<FloatTensor<Self>> {
        match Self::unwrap(&tensor.kind)? {
            BackendTensor::Float(plain) => Some(plain.clone()),
            BackendTensor::Autodiff(recorded) => Some(recorded.primitive().clone()),
            _ => None,
        }
    }

    fn is_tracked(tensor: &DispatchTensor) -> bool {
        matches!(Self::unwrap(&tensor.kind), Some(BackendTensor::Autodiff(t)) if t.is_tracked())
    }

    fn untracked<const D: usize>(values: FloatTensor<Self>) -> Tensor<D> {
        let kind = Self::wrap(BackendTensor::Float(values));
        Tensor::from_dispatch(DispatchTensor { kind, autodiff: DispatchAutodiffContext::Disabled })
    }
}

/// Implements [`FusedBackend`] for the backend that has the name of its dispatch variant.
macro_rules! fused_backend {
    ($name:ident) => {
        impl $crate::graph::FusedBackend for $name {
            fn wrap(tensor: BackendTensor<Self>) -> DispatchTensorKind {
                DispatchTensorKind::$name(tensor)
            }

            fn unwrap(kind: &DispatchTensorKind) -> Option<&BackendTensor<Self>> {
                match kind {
                    DispatchTensorKind::$name(tensor) => Some(tensor),
                    DispatchTensorKind::Autodiff(inner) => Self::unwrap(inner),
                    #[allow(unreachable_patterns)]
                    _ => None,
                }
            }
        }
    };
}
pub(crate) use fused_backend;

/// Maps the output's gradient to those of the tracked inputs, in their order.
pub type Pullback<B> = Box<dyn FnOnce(FloatTensor<B>) -> Vec<FloatTensor<B>> + Send>;

/// Makes `output` the result of an op on `inputs`. `pullback` runs once, and only if one is tracked.
pub fn record<B: FusedBackend, const D: usize>(
    inputs: &[DispatchTensor],
    output: FloatTensor<B>,
    pullback: Pullback<B>,
) -> Tensor<D> {
    let contexts = inputs.iter().map(|tensor| tensor.autodiff);
    let autodiff = contexts.fold(Default::default(), DispatchAutodiffContext::merge);
    let parents: Vec<_> = inputs.iter().filter(|input| B::is_tracked(input)).collect();
    let kind = match (parents.len(), autodiff) {
        (0, DispatchAutodiffContext::Disabled) => return B::untracked(output),
        (0, DispatchAutodiffContext::Enabled(strategy)) => {
            return B::untracked(output).autodiff().with_gradient_checkpointing_strategy(strategy);
        }
        (1, _) => node::<B, 1>(&parents, output, pullback),
        (2..=10, _) => node::<B, 10>(&parents, output, pullback),
        _ => node::<B, MAX_INPUTS>(&parents, output, pullback),
    };
    Tensor::from_dispatch(DispatchTensor { kind, autodiff })
}

fn node<B: FusedBackend, const N: usize>(
    parents: &[&DispatchTensor],
    output: FloatTensor<B>,
    pullback: Pullback<B>,
) -> DispatchTensorKind {
    // Spare slots repeat the last parent, and get no gradient.
    let guards: [_; N] = std::array::from_fn(|slot| {
        let parent = parents[slot.min(parents.len() - 1)];
        B::unwrap(&parent.kind).expect("inputs share a backend").as_autodiff().node()
    });
    let prepared = Backward::<B, N>::prepare::<NoCheckpointing>(Fused, guards);
    let output = match prepared.compute_bound().stateful() {
        OpsKind::Tracked(op) => op.finish(Once(Arc::new(Mutex::new(Some(pullback)))), output),
        OpsKind::UnTracked(op) => op.finish(output),
    };
    DispatchTensorKind::Autodiff(Box::new(B::wrap(BackendTensor::Autodiff(output))))
}

/// Burn wants state that is `Clone` and `Debug`, though it uses it once.
#[derive(Clone)]
struct Once<B: Backend>(Arc<Mutex<Option<Pullback<B>>>>);

impl<B: Backend> fmt::Debug for Once<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("fused op")
    }
}

#[derive(Debug)]
struct Fused;

impl<B: FusedBackend, const N: usize> Backward<B, N> for Fused {
    type State = Once<B>;

    fn backward(self, ops: Ops<Once<B>, N>, grads: &mut Gradients, _: &mut Checkpointer) {
        let pullback = ops.state.0.lock().ok().and_then(|mut pullback| pullback.take());
        let pullback = pullback.expect("a graph is differentiated once");
        let gradients = pullback(grads.consume::<B>(&ops.node));
        for (parent, gradient) in ops.parents.into_iter().flatten().zip(gradients) {
            grads.register::<B>(parent.id, gradient);
        }
    }
}
