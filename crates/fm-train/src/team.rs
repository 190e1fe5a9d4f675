//! Processes that train one model together.

use std::fmt::Debug;

use burn::tensor::{Tensor, TensorData};
use fm_core::tensor::{reshape, to_vec};
use fm_core::{Result, Share};

use crate::Loss;

/// Processes that run the same program, such as the ranks of an MPI job. The one of rank 0 leads.
///
/// All must call [`Team::sum`] and [`Team::all`] in the same order.
pub trait Team: Debug + Send + Sync {
    /// The number of this process, from 0.
    fn rank(&self) -> usize;

    /// The number of processes.
    fn ranks(&self) -> usize;

    /// Replaces each of `values` by its sum over all processes.
    fn sum(&self, values: &mut [f32]);

    /// The `value` of each process, by rank.
    fn all(&self, value: f64) -> Vec<f64>;

    /// Hands `values` to the lead, and may wait until it takes them.
    fn send(&self, values: &[f64]);

    /// On the lead, the next values that `rank` has sent.
    fn receive(&self, rank: usize) -> Vec<f64>;
}

/// The team of one.
#[derive(Clone, Copy, Debug)]
pub struct Alone;

impl Team for Alone {
    fn rank(&self) -> usize {
        0
    }

    fn ranks(&self) -> usize {
        1
    }

    fn sum(&self, _: &mut [f32]) {}

    fn all(&self, value: f64) -> Vec<f64> {
        vec![value]
    }

    fn send(&self, _: &[f64]) {
        unreachable!("the lead sends nothing")
    }

    fn receive(&self, _: usize) -> Vec<f64> {
        unreachable!("there is no other rank")
    }
}

/// Turns the `gradients` and the `loss` of this process's `share` into those of the whole batch, in
/// one exchange.
pub(crate) fn pool(
    team: &dyn Team,
    share: Share,
    gradients: &mut [Option<Tensor<2>>],
    loss: Loss,
) -> Result<Loss> {
    let flat = |gradient: &Tensor<2>| reshape(gradient.clone(), [gradient.shape().num_elements()]);
    let (device, dtype) = (loss.rows.device(), loss.rows.dtype());
    let parts = gradients.iter().flatten().map(flat).chain([loss.rows]);
    let mut values: Vec<f32> = to_vec(Tensor::cat(parts.collect(), 0))?;

    // The losses, and then their bins from 1 on, are 0 in the rows of the others.
    let (total, start) = (share.total(), values.len() - share.range().len());
    let own = values.split_off(start);
    values.resize(start + 2 * total, 0.0);
    values[start..][share.range()].copy_from_slice(&own);
    let bins = values[start + total..][share.range()].iter_mut();
    bins.zip(loss.bins).for_each(|(slot, bin)| *slot = f32::from(bin) + 1.0);
    team.sum(&mut values);

    let mut rest = values.as_slice();
    let mut next = |shape: Vec<usize>| {
        let part = rest.split_off(..shape.iter().product()).unwrap_or_default();
        TensorData::new(part.to_vec(), shape)
    };
    for gradient in gradients.iter_mut().flatten() {
        *gradient = Tensor::from_data(next(gradient.dims().into()), (&device, gradient.dtype()));
    }
    let rows = Tensor::from_data(next(vec![total]), (&device, dtype));
    Ok(Loss { rows, bins: rest.iter().map_while(|&bin| (bin as u8).checked_sub(1)).collect() })
}
