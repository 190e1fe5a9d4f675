//! A rearrangement on a GPU: one launch each way.

use std::sync::Mutex;

use burn::backend::{DispatchTensor, TensorMetadata};
use burn::tensor::{Device, Shape, Tensor, TensorData};
use cubecl::prelude::*;

use super::Rearrangement;
use crate::gpu::op::{Queued, blank, enqueue, grid, lanes, queued, record, slice};

/// An `f32` counts exactly up to here.
const MAX_RUNS: usize = 1 << 24;

/// A list of sources on the GPU that last used it. An upload would end the batch of queued launches.
#[derive(Debug, Default)]
pub struct Resident(Mutex<Option<Tensor<1>>>);

impl Resident {
    /// `sources`, with -1 for none.
    fn get(&self, sources: &[Option<u32>], device: &Device) -> Option<Queued> {
        let mut kept = self.0.lock().ok()?;
        let tensor = kept.take().filter(|tensor| tensor.device() == *device).unwrap_or_else(|| {
            let values = sources.iter().map(|source| source.map_or(-1.0, |source| source as f32));
            let data = TensorData::new(values.collect(), [sources.len()]);
            Tensor::from_data(data, (device, burn::tensor::DType::F32))
        });
        queued(&[kept.insert(tensor).clone().into_dispatch()])?.pop()
    }
}

impl Rearrangement {
    /// `None` unless `x` is `f32` on a GPU.
    pub(super) fn on_gpu(&self, x: &Tensor<2>, shape: [usize; 2]) -> Option<Tensor<2>> {
        let tensors: [DispatchTensor; 1] = [x.clone().into_dispatch()];
        let from = self.targets.len();
        let to = self.sources.len();
        let values = queued(&tensors).filter(|_| from.max(to) <= MAX_RUNS)?.pop()?;
        let device = x.device().without_autodiff();
        let sources = self.resident[0].get(&self.sources, &device)?;
        let targets = self.resident[1].get(&self.targets, &device)?;
        let run = self.run;
        let own_shape = values.shape();
        let output = moved(values, sources, from, run, shape.into()).pop()?;
        Some(record(&tensors, output, move |gradient| moved(gradient, targets, to, run, own_shape)))
    }
}

/// Each item of `values` has so many `runs` of `run` values.
fn moved(values: Queued, sources: Queued, runs: usize, run: usize, shape: Shape) -> Vec<Queued> {
    enqueue("rearrange", vec![values, sources], vec![shape.clone()], move |all| {
        let output = blank(&all[0], shape.clone());
        let lanes = lanes(run);
        let len = shape.num_elements() / lanes;
        let sizes = SizesLaunch::new(len, run / lanes, runs, all[1].shape()[0]);
        let [values, sources, out] = [&all[0], &all[1], &output].map(slice);
        let (cubes, dim) = grid(&output, len);
        gather::launch(&output.client, cubes, dim, lanes, values, sources, out, sizes);
        vec![output]
    })
}

#[derive(CubeLaunch, CubeType)]
struct Sizes {
    /// The vectors in the output, and in one run.
    len: usize,
    run: usize,
    /// The runs in an item of the input, and in one of the output.
    from: usize,
    to: usize,
}

#[cube(launch)]
fn gather<N: Size>(
    values: &[Vector<f32, N>],
    sources: &[f32],
    output: &mut [Vector<f32, N>],
    sizes: &Sizes,
) {
    if ABSOLUTE_POS < sizes.len {
        let run = ABSOLUTE_POS / sizes.run;
        let source = sources[run % sizes.to];
        let mut vector = Vector::<f32, N>::new(0.0f32);
        if source >= 0.0 {
            let first = (run / sizes.to * sizes.from + source as usize) * sizes.run;
            vector = values[first + ABSOLUTE_POS % sizes.run];
        }
        output[ABSOLUTE_POS] = vector;
    }
}
