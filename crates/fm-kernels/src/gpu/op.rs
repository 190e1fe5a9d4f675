//! A sequence of kernel launches as an op on tensors.

use burn::backend::fusion::custom::{
    CustomOpIr, HandleContainer, OperationFn, OperationIr, StreamId, TensorIr,
};
use burn::backend::tensor::FloatTensor;
use burn::backend::{BackendTensor, Cube, DispatchTensor, DispatchTensorKind, TensorMetadata};
use burn::tensor::{DType, Shape, Tensor};
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::ops::numeric::empty_device_contiguous_dtype;
use burn_cubecl::{CubeBackend, tensor::CubeTensor};
use cubecl::prelude::*;

use crate::graph::{self, FusedBackend, MAX_INPUTS, fused_backend};

fused_backend!(Cube);

/// A tensor in the fusion stream, which may not have been computed yet.
pub type Queued = FloatTensor<Cube>;

/// The threads of a workgroup. Every adapter allows this many.
pub const THREADS: usize = 256;

/// `None` unless every tensor is `f32`, on a GPU and not empty.
pub fn queued(tensors: &[DispatchTensor]) -> Option<Vec<Queued>> {
    let suits = |values: &Queued| values.dtype() == DType::F32 && !values.shape().contains(&0);
    let values = tensors.iter().map(|tensor| Cube::values(tensor).filter(suits));
    values.collect::<Option<_>>().filter(|_| tensors.len() <= MAX_INPUTS)
}

/// Queues `launch`, which turns row-major `inputs` into tensors of `shapes`.
pub fn enqueue(
    name: &'static str,
    inputs: Vec<Queued>,
    shapes: Vec<Shape>,
    launch: impl Fn(Vec<CubeTensor>) -> Vec<CubeTensor> + Send + Sync + 'static,
) -> Vec<Queued> {
    let client = inputs[0].client.clone();
    let inputs: Vec<_> = inputs.into_iter().map(Queued::into_ir).collect();
    let output = |shape| TensorIr::uninit(client.create_empty_handle(), shape, DType::F32);
    let outputs: Vec<_> = shapes.into_iter().map(output).collect();
    let description = OperationIr::Custom(CustomOpIr::new(name, &inputs, &outputs));
    let execute = move |handles: &mut HandleContainer<_>| {
        let input = |input| into_contiguous(handles.get_float_tensor::<CubeBackend>(input));
        for (output, values) in outputs.iter().zip(launch(inputs.iter().map(input).collect())) {
            handles.register_float_tensor::<CubeBackend>(&output.id, values);
        }
        Ok(())
    };
    client.register(StreamId::current(), description, OperationFn(execute))
}

/// Makes `output` the result of an op on `inputs`. `pullback` gives a gradient for each of them.
pub fn record(
    inputs: &[DispatchTensor],
    output: Queued,
    pullback: impl FnOnce(Queued) -> Vec<Queued> + Send + 'static,
) -> Tensor<2> {
    let tracked: Vec<bool> = inputs.iter().map(Cube::is_tracked).collect();
    let of_tracked = move |gradient| {
        let all = pullback(gradient).into_iter().zip(tracked);
        all.filter_map(|(gradient, is_tracked)| is_tracked.then_some(gradient)).collect()
    };
    graph::record::<Cube, 2>(inputs, output, Box::new(of_tracked))
}

/// How many values a kernel loads at a time from rows of `cols`.
pub fn lanes(cols: usize) -> usize {
    if cols.is_multiple_of(4) { 4 } else { 1 }
}

/// A row-major tensor on the device of `like`, for a kernel to fill.
pub fn blank(like: &CubeTensor, shape: impl Into<Shape>) -> CubeTensor {
    empty_device_contiguous_dtype(
        like.client.clone(),
        like.device.clone(),
        shape.into(),
        DType::F32,
    )
}

/// `tensor` as a kernel's slice.
pub fn slice(tensor: &CubeTensor) -> BufferArg {
    tensor.clone().into_buffer_arg()
}

/// At least so many `threads`, in workgroups that are spread within the adapter's limits.
pub fn grid(like: &CubeTensor, threads: usize) -> (CubeCount, CubeDim) {
    let workgroup = CubeDim::new_1d(THREADS as u32);
    (cubecl::calculate_cube_count_elemwise(&like.client, threads, workgroup), workgroup)
}
