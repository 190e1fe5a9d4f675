use burn::tensor::Device;

use crate::tensor::from_rows;
use crate::{
    Batch, Conditioning, Coupling, Distribution, Error, Pairs, Result, Rng, Share, StandardNormal,
    ensure,
};

/// Draws source and data with no regard to each other. The other couplings start from it.
///
/// ```
/// use fm_core::{Batch, Coupling, Independent, Key, Rows};
///
/// let coupling = Independent::from_noise(Rows::new(vec![-1.0, 1.0], 1)?);
/// let batch = Batch { key: Key::new(0), index: 0, rows: 8 };
/// let pairs = coupling.draw(batch, &burn::tensor::Device::flex())?;
/// assert_eq!(pairs.source.dims(), [8, 1]);
/// # Ok::<(), fm_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Independent<S, D> {
    pub(super) source: S,
    pub(super) data: D,
    pub(super) conditioning: Conditioning,
}

impl<S: Distribution, D: Distribution> Independent<S, D> {
    /// Pairs any two distributions of one dimension.
    pub fn new(source: S, data: D) -> Result<Self> {
        Self::conditional(source, data, Conditioning::default())
    }

    /// For `data` whose rows end in their condition.
    pub fn conditional(source: S, data: D, conditioning: Conditioning) -> Result<Self> {
        Error::check_shape("a data row", &[source.dim() + conditioning.width()], &[data.dim()])?;
        Ok(Self { source, data, conditioning })
    }

    /// `count` source rows, and as many data rows with their conditions.
    pub(super) fn draw_rows(&self, count: usize, rng: &mut Rng) -> Result<[Vec<f32>; 2]> {
        Ok([self.draw_source(count, rng)?, self.data.draw(count, rng)])
    }

    fn draw_source(&self, count: usize, rng: &mut Rng) -> Result<Vec<f32>> {
        ensure!(count > 0 && self.source.dim() > 0, "a batch needs at least one row of one value");
        Ok(self.source.draw(count, rng))
    }
}

impl<D: Distribution> Independent<StandardNormal, D> {
    /// Pairs `data` with standard normal noise.
    pub fn from_noise(data: D) -> Self {
        Self { source: StandardNormal(data.dim()), data, conditioning: Conditioning::default() }
    }
}

impl<S: Distribution, D: Distribution> Coupling for Independent<S, D> {
    fn draw(&self, batch: Batch, device: &Device) -> Result<Pairs> {
        self.draw_share(batch, Share::whole(batch.rows), device)
    }

    fn draw_share(&self, batch: Batch, share: Share, device: &Device) -> Result<Pairs> {
        let mut rng = batch.rng();
        let dim = self.source.dim();
        let source = share.keep(self.draw_source(batch.rows, &mut rng)?);
        let pairs = match self.data.draw_resident(share, &mut rng, device) {
            Some(rows) => Pairs::from_joined(from_rows(source, dim, device), rows),
            None => Pairs::from_host(
                source,
                share.keep(self.data.draw(batch.rows, &mut rng)),
                dim,
                device,
            ),
        };
        Ok(Pairs { share, ..pairs? })
    }
}
