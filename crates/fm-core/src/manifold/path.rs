use std::sync::Arc;

use burn::tensor::Tensor;
use fm_kernels::parallel;

use super::Manifold;
use crate::tensor::{from_rows_like, to_vec};
use crate::{AffinePath, Error, Result, Time};

/// The path `x_t = exp(source, alpha(t) * log(source, data))`. It is computed on the host, in `f64`.
#[derive(Clone, Debug)]
pub struct GeodesicPath {
    manifold: Arc<dyn Manifold>,
    schedule: AffinePath,
}

impl GeodesicPath {
    /// Moves along the geodesics of `manifold` at the pace of the alpha of `schedule`.
    ///
    /// # Errors
    /// If that does not start at 0.
    pub fn new(manifold: Arc<dyn Manifold>, schedule: AffinePath) -> Result<Self> {
        schedule.check_starts_at_source()?;
        Ok(Self { manifold, schedule })
    }

    /// The point at `t`, and its velocity.
    pub fn sample(
        &self,
        t: impl Into<Time>,
        source: &Tensor<2>,
        data: &Tensor<2>,
    ) -> Result<[Tensor<2>; 2]> {
        let time = t.into();
        let rows = data.dims()[0];
        let dim = self.manifold.dim();
        [source, data].iter().try_for_each(|points| {
            Error::check_shape("the points", &[rows, dim], &points.dims())
        })?;
        time.check(rows)?;
        let starts = to_vec::<f64, 2>(source.clone())?;
        let ends = to_vec::<f64, 2>(data.clone())?;
        let mut results = vec![0.0; rows * 3 * dim];
        parallel::for_rows(&mut results, 3 * dim, 1000 * dim, |row, result| {
            let at = self.schedule.at(time.of_row(row));
            let (x, rest) = result.split_at_mut(dim);
            let (v, end) = rest.split_at_mut(dim);
            for (point, all) in [(&mut *x, &starts), (&mut *end, &ends)] {
                point.copy_from_slice(&all[row * dim..][..dim]);
                self.manifold.project(point);
            }
            self.manifold.log(x, end, v);
            if at.alpha > 0.0 {
                v.iter_mut().for_each(|value| *value *= at.alpha);
                self.manifold.advance(x, v);
            }
            let pace = if at.alpha > 0.0 { at.d_alpha / at.alpha } else { at.d_alpha };
            v.iter_mut().for_each(|value| *value *= pace);
        });
        Ok([0, dim].map(|start| {
            from_rows_like(
                results
                    .chunks_exact(3 * dim)
                    .flat_map(|result| &result[start..start + dim])
                    .copied()
                    .collect(),
                dim,
                data,
            )
        }))
    }
}
