//! Numbers as rows that are 0 in all columns but one.

use burn::tensor::{Int, Tensor};

use crate::cpu::{host::Host, parallel};

/// One row for each of `tokens`, with `value` in the column of its number. A number past `count`
/// gives a row of zeros.
pub fn one_hot(tokens: &Tensor<2>, count: usize, value: f32) -> Tensor<2> {
    let shape = [tokens.shape().num_elements(), count];
    let Some(numbers) = Host::of(tokens) else {
        let dtype = tokens.dtype();
        let tokens = tokens.clone().without_autodiff();
        let columns = Tensor::<1, Int>::arange(0..count as i64, &tokens.device()).float();
        let columns = columns.cast(dtype).reshape([1, count]).expand(shape);
        return tokens.reshape([shape[0], 1]).expand(shape).equal(columns).float().cast(dtype)
            * value;
    };
    let values: &[f32] = &numbers;
    let rows = parallel::build_rows(shape, 4 * count, |index, row| {
        if let Some(slot) = row.get_mut(values[index] as usize) {
            *slot = value;
        }
    });
    numbers.sibling(rows, shape)
}
