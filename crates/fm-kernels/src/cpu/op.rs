//! A slice kernel as an op on tensors.

use burn::backend::{DispatchTensor, TensorMetadata};
use burn::tensor::Tensor;

use super::host::{Host, HostBackend, with_backend};
use crate::graph::{self, FusedBackend, MAX_INPUTS};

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
            tensors.iter().map(|t| with_backend!(&values[0], B => B::is_tracked(t))).collect();
        Some(Self { tensors, values, tracked })
    }

    /// Makes `output` the op's result. `pullback` maps its gradient to one gradient per input, of
    /// which those of untracked inputs are ignored. It runs once, and only if an input is tracked.
    pub fn finish<const D: usize>(
        self,
        output: Vec<f32>,
        shape: [usize; D],
        pullback: impl FnOnce(&[f32]) -> Vec<Vec<f32>> + Send + 'static,
    ) -> Tensor<D> {
        let shapes = self.tensors.iter().zip(&self.tracked);
        let shapes: Vec<_> =
            shapes.map(|(input, tracked)| tracked.then(|| input.shape())).collect();
        with_backend!(&self.values[0], B => {
            let pullback = Box::new(move |gradient| {
                let gradients = pullback(&B::host(gradient)).into_iter().zip(shapes);
                gradients.filter_map(|(values, shape)| Some(B::primitive(values, shape?))).collect()
            });
            graph::record::<B, D>(&self.tensors, B::primitive(output, shape.into()), pullback)
        })
    }
}
