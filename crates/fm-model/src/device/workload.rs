//! How large a job is, and how long it takes on a device.

use std::time::Instant;

use burn::module::Module;
use burn::tensor::{Device, Tensor};
use fm_core::tensor::to_vec;
use fm_core::{Network, Query};

use crate::{Result, Sampling, Spec};

/// The multiply-adds a second of one CPU thread, and the threads beyond which that stops growing.
const THREAD_SPEED: f64 = 3e10;
const USEFUL_THREADS: usize = 8;
/// A trial takes no more rows than a CPU needs this long for.
const TRIAL_SECONDS: f64 = 0.1;
const TRIAL_CALLS: usize = 3;
/// About what an adaptive solver takes, and the samples of an evaluation.
const ADAPTIVE_NFE: usize = 100;
const EVALUATED_ROWS: usize = 10_000;

/// Calls of the network of a spec.
#[derive(Clone, Copy, Debug)]
pub struct Workload<'a> {
    spec: &'a Spec,
    rows: usize,
    calls: f64,
    trains: bool,
}

impl Spec {
    /// The job of training.
    pub fn training_workload(&self) -> Workload<'_> {
        let calls = self.recipe.steps.map_or(f64::INFINITY, |steps| steps as f64);
        let work = Workload { spec: self, rows: self.recipe.batch_size, calls, trains: true };
        let in_time = self.recipe.minutes.map(|minutes| 60.0 * minutes / work.guessed_seconds()[0]);
        Workload { calls: in_time.map_or(calls, |in_time| in_time.min(calls)), ..work }
    }

    /// The job of drawing so many `rows`.
    pub fn sampling_workload(&self, rows: usize, sampling: &Sampling) -> Workload<'_> {
        self.workload(rows, sampling.nfe.unwrap_or(self.recipe.nfe) as f64)
    }

    /// The job of scoring so many `rows`.
    pub fn scoring_workload(&self, rows: usize) -> Workload<'_> {
        self.workload(rows, (ADAPTIVE_NFE * (1 + self.codec.dim())) as f64)
    }

    /// The job of an evaluation, or of a study of solvers.
    pub fn evaluation_workload(&self) -> Workload<'_> {
        self.sampling_workload(EVALUATED_ROWS, &Sampling::default())
    }

    /// The job of passing `rows` rows through the network `calls` times.
    pub fn workload(&self, rows: usize, calls: f64) -> Workload<'_> {
        Workload { spec: self, rows, calls, trains: false }
    }
}

impl Workload<'_> {
    /// What each of so many processes has to do.
    pub fn shared_by(self, ranks: usize) -> Self {
        Self { rows: self.rows.div_ceil(ranks), ..self }
    }

    /// Roughly what the CPU needs for one call, and for all.
    pub(crate) fn guessed_seconds(self) -> [f64; 2] {
        // A field in closed form computes on the host, whatever the device.
        let work = if self.spec.kind().is_trained() { self.spec.work() } else { 0.0 };
        let speed = THREAD_SPEED * fm_kernels::parallel::threads().min(USEFUL_THREADS) as f64;
        let call = self.rows as f64 * work * if self.trains { 3.0 } else { 1.0 } / speed;
        [call, call * self.calls]
    }

    /// The measured seconds per row and call on `device`, once its kernels are compiled.
    pub fn seconds_per_row(self, device: &Device) -> Result<f64> {
        let mut network = self.spec.kind().network(self.spec, device)?;
        let dim = self.spec.codec.dim();
        let share = (TRIAL_SECONDS / self.guessed_seconds()[0]).min(1.0);
        let mut rows = self.rows;
        if self.trains {
            network = network.train();
        } else {
            let chunk = fm_sample::chunk_rows(dim, &network, device);
            rows = chunk.min((share * rows as f64).ceil() as usize);
        }
        let run = |calls| {
            let started = Instant::now();
            let mut x = Tensor::<2>::zeros([1, 1], device);
            for _ in 0..calls {
                let output = network.forward(Tensor::zeros([rows, dim], device), &Query::at(0.5));
                let _gradients = self.trains.then(|| output.backward());
                x = x + output.without_autodiff().slice([0..1, 0..1]);
            }
            to_vec::<f32, 2>(x).map(|_| started.elapsed().as_secs_f64() / (calls * rows) as f64)
        };
        run(1)?;
        Ok(run(if share < 1.0 { 1 } else { TRIAL_CALLS })?)
    }
}
