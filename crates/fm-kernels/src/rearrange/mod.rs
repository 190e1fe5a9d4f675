//! Moves the values of each item to other places.

#[cfg(feature = "wgpu")]
mod gpu;

use std::sync::Arc;

use burn::tensor::{Int, Tensor, TensorData};

use crate::cpu::{op::Inputs, parallel};

/// A map between two layouts of an item, in runs of equal length. No run is used twice.
#[derive(Clone, Debug)]
pub struct Rearrangement {
    /// For each run of the result, the run of the input that it is; `None` gives zeros.
    sources: Arc<[Option<u32>]>,
    /// The same for the way back.
    targets: Arc<[Option<u32>]>,
    run: usize,
    /// Both lists on a GPU.
    #[cfg(feature = "wgpu")]
    resident: [Arc<gpu::Resident>; 2],
}

impl Rearrangement {
    /// From items of `runs` runs of `run` values each.
    ///
    /// # Panics
    /// If a source is out of range or occurs twice.
    pub fn new(sources: impl IntoIterator<Item = Option<usize>>, runs: usize, run: usize) -> Self {
        let (sources, mut targets): (Arc<[_]>, _) = (
            sources.into_iter().map(|source| source.map(|source| source as u32)).collect(),
            vec![None; runs],
        );
        for (source, target) in sources.iter().zip(0..) {
            assert!(
                source.is_none_or(|source| targets[source as usize].replace(target).is_none()),
                "no run is used twice"
            );
        }
        Self {
            sources,
            targets: targets.into(),
            run,
            #[cfg(feature = "wgpu")]
            resident: Default::default(),
        }
    }

    /// The way back, which drops the zeros that this adds.
    pub fn inverse(&self) -> Self {
        Self {
            sources: Arc::clone(&self.targets),
            targets: Arc::clone(&self.sources),
            run: self.run,
            #[cfg(feature = "wgpu")]
            resident: [1, 0].map(|side| Arc::clone(&self.resident[side])),
        }
    }

    /// The rearranged items of `x`, in rows of `cols` values.
    ///
    /// # Panics
    /// If `x` does not hold whole items, or the result whole rows.
    pub fn apply(&self, x: Tensor<2>, cols: usize) -> Tensor<2> {
        let values = x.dims().iter().product::<usize>();
        let runs = self.targets.len();
        let items = values / (runs * self.run);
        let len = self.sources.len() * self.run;
        assert!(
            values == items * runs * self.run && len.is_multiple_of(cols),
            "the items are whole"
        );
        #[cfg(feature = "wgpu")]
        if let Some(output) = self.on_gpu(&x, [items * len / cols, cols]) {
            return output;
        }
        let Some(inputs) = Inputs::new(vec![x.clone().into_dispatch()]) else {
            let device = x.device().without_autodiff();
            let x = x.clone().reshape([items, runs, self.run]);
            let zeros = Tensor::zeros([items, 1, self.run], (&device, x.dtype()));
            let indices: Vec<i32> =
                self.sources.iter().map(|source| source.unwrap_or(runs as u32) as i32).collect();
            let indices = Tensor::<1, Int>::from_data(
                TensorData::new(indices, [self.sources.len()]),
                &device,
            );
            return Tensor::cat(vec![x, zeros], 1)
                .select(1, indices)
                .reshape([items * len / cols, cols]);
        };
        let output = self.moved(&inputs.values[0]);
        let inverse = self.inverse();
        inputs.finish(output, [items * len / cols, cols], move |gradient| {
            vec![inverse.moved(gradient)]
        })
    }

    fn moved(&self, values: &[f32]) -> Vec<f32> {
        let from = self.targets.len() * self.run;
        let to = self.sources.len() * self.run;
        parallel::build_rows([values.len() / from, to], 8 * to, |item, out| {
            for (out, source) in out.chunks_exact_mut(self.run).zip(&*self.sources) {
                if let Some(source) = source {
                    crate::cpu::matrix::copy(
                        &values[item * from + *source as usize * self.run..][..self.run],
                        out,
                    );
                }
            }
        })
    }
}
