//! Processes that train one model together.

use std::fmt::Debug;

use burn::tensor::{Tensor, TensorData};
use fm_core::tensor::{from_rows_like, reshape, to_vec};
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

/// Replaces each of `tensors` by its sum over all processes, in one exchange.
pub(crate) fn sum<'a>(
    team: &dyn Team,
    tensors: impl IntoIterator<Item = &'a mut Tensor<2>>,
) -> Result<()> {
    let tensors: Vec<_> = tensors.into_iter().collect();
    if team.ranks() == 1 || tensors.is_empty() {
        return Ok(());
    }
    let flat =
        tensors.iter().map(|tensor| reshape((**tensor).clone(), [tensor.shape().num_elements()]));
    let mut values: Vec<f32> = to_vec(Tensor::cat(flat.collect(), 0))?;
    team.sum(&mut values);
    let mut rest = values.as_slice();
    for tensor in tensors {
        let part = rest.split_off(..tensor.shape().num_elements()).unwrap_or_default();
        let data = TensorData::new(part.to_vec(), tensor.dims());
        *tensor = Tensor::from_data(data, (&tensor.device(), tensor.dtype()));
    }
    Ok(())
}

/// Turns the `gradients` and the `loss` of this process's `share` into those of the whole batch.
pub(crate) fn pool(
    team: &dyn Team,
    share: Share,
    gradients: &mut [Option<Tensor<2>>],
    loss: Loss,
) -> Result<Loss> {
    // The losses, and then their bins from 1 on. Both are 0 in the rows of the others.
    let total = share.total();
    let like = loss.rows.unsqueeze();
    let mut record = vec![0.0; 2 * total];
    record[share.range()].copy_from_slice(&to_vec(like.clone())?);
    let slots = record[total..][share.range()].iter_mut();
    slots.zip(loss.bins).for_each(|(slot, bin)| *slot = f64::from(bin) + 1.0);
    let mut record = from_rows_like(record, total, &like);
    sum(team, gradients.iter_mut().flatten().chain([&mut record]))?;
    let bins = to_vec::<f32, 2>(record.clone())?.split_off(total);
    let bins = bins.into_iter().map_while(|bin| (bin as u8).checked_sub(1)).collect();
    Ok(Loss { rows: reshape(record.narrow(0, 0, 1), [total]), bins })
}
