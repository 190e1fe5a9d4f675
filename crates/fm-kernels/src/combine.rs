//! Weighted sums of tensors.

use burn::tensor::{Tensor, TensorData};

use crate::cpu::{op::Inputs, parallel};

/// The values that are summed at a time, while they are in the cache.
const BLOCK: usize = 4096;

/// The factor of one term of [`combine`].
#[derive(Clone, Debug, PartialEq)]
pub enum Weight {
    /// One factor for the whole tensor.
    Scalar(f64),
    /// One factor for each row.
    PerRow(Vec<f64>),
}

impl From<f64> for Weight {
    fn from(value: f64) -> Self {
        Self::Scalar(value)
    }
}

impl Weight {
    /// One value for a scalar, else one per row.
    pub fn values(&self) -> &[f64] {
        match self {
            Self::Scalar(value) => std::slice::from_ref(value),
            Self::PerRow(values) => values,
        }
    }

    /// The weights as a `[rows, 1]` tensor with the device and float type of `like`.
    pub fn column(&self, like: &Tensor<2>) -> Tensor<2> {
        let options = (&like.device(), like.dtype());
        match self {
            Self::Scalar(value) => Tensor::full([like.dims()[0], 1], *value, options),
            Self::PerRow(values) => {
                Tensor::from_data(TensorData::new(values.clone(), [values.len(), 1]), options)
            }
        }
    }

    /// `out += weight * values`, for rows of `cols` values from row number `first` on.
    fn add_scaled(&self, values: &[f32], [first, cols]: [usize; 2], out: &mut [f32]) {
        let add = |weight: f64, values: &[f32], out: &mut [f32]| {
            out.iter_mut().zip(values).for_each(|(out, value)| *out += weight as f32 * value);
        };
        match self {
            Self::Scalar(weight) => add(*weight, values, out),
            // Setting up a vector loop would cost more than these rows do.
            Self::PerRow(weights) if cols == 2 => {
                for ((weight, row), out) in weights[first..]
                    .iter()
                    .zip(values.as_chunks::<2>().0)
                    .zip(out.as_chunks_mut::<2>().0)
                {
                    add(*weight, row, out);
                }
            }
            Self::PerRow(weights) => {
                let rows = values.chunks_exact(cols).zip(out.chunks_exact_mut(cols));
                weights[first..]
                    .iter()
                    .zip(rows)
                    .for_each(|(&weight, (row, out))| add(weight, row, out));
            }
        }
    }
}

/// The sum of `weight * tensor` over `terms`.
///
/// # Panics
/// If there are no terms, the shapes differ, or a per-row weight has the wrong length.
pub fn combine(terms: &[(Weight, &Tensor<2>)]) -> Tensor<2> {
    let [rows, cols] = terms[0].1.dims();
    for (weight, tensor) in terms {
        assert_eq!(tensor.dims(), [rows, cols], "combined tensors have one shape");
        assert!(!matches!(weight, Weight::PerRow(w) if w.len() != rows), "one weight per row");
    }
    let tensors = terms.iter().map(|(_, tensor)| (*tensor).clone().into_dispatch());
    let Some(inputs) = Inputs::new(tensors.collect()).filter(|_| cols > 0) else {
        return portable(terms);
    };

    let block_rows = BLOCK.div_ceil(cols);
    let values = inputs.values.iter().map(|values| &**values).collect::<Vec<_>>();
    let weights: Vec<&Weight> = terms.iter().map(|(weight, _)| weight).collect();
    let (sum, _) = parallel::build(
        parallel::shares(4 * terms.len() * rows * cols),
        [rows * cols, block_rows * cols],
        |block, sum| {
            for (weight, values) in weights.iter().zip(&values) {
                weight.add_scaled(
                    &values[block * block_rows * cols..],
                    [block * block_rows, cols],
                    sum,
                );
            }
        },
    );
    let tracked = terms.iter().zip(&inputs.tracked);
    let weights: Vec<_> =
        tracked.map(|((weight, _), tracked)| tracked.then(|| weight.clone())).collect();
    inputs.finish(sum, [rows, cols], move |gradient| {
        let scaled = |weight: Weight| {
            let mut out = vec![0.0; gradient.len()];
            weight.add_scaled(gradient, [0, cols], &mut out);
            out
        };
        weights.into_iter().map(|weight| weight.map(scaled).unwrap_or_default()).collect()
    })
}

fn portable(terms: &[(Weight, &Tensor<2>)]) -> Tensor<2> {
    let scaled = terms.iter().map(|&(ref weight, tensor)| match weight.values() {
        [1.0] => tensor.clone(),
        // Equal weights need no upload.
        [first, rest @ ..] if rest.iter().all(|value| value == first) => tensor.clone() * *first,
        _ => tensor.clone() * weight.column(tensor),
    });
    scaled.reduce(|sum, term| sum + term).expect("there is a term")
}
