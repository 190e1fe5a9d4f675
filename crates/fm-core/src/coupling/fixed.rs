use burn::tensor::Device;

use crate::tensor::columns_of;
use crate::{Batch, Coupling, Distribution, Pairs, Result, Rows, Share, ensure};

/// Pairs that are known in advance, such as the ends of a trained flow's paths for reflow (Liu et
/// al., 2022).
#[derive(Clone, Debug)]
pub struct FixedPairs {
    /// A source row, then its data row.
    joined: Rows,
    dim: usize,
}

impl FixedPairs {
    /// Pairs row `i` of `source` with row `i` of `data`, which may end in a condition.
    pub fn new(source: &Rows, data: &Rows) -> Result<Self> {
        ensure!(
            source.count() == data.count() && source.dim() <= data.dim(),
            "fixed pairs need one data row for each source row, and no narrower"
        );
        let joined =
            (0..source.count()).flat_map(|row| [source.row(row), data.row(row)]).flatten().copied();
        Ok(Self {
            joined: Rows::new(joined.collect(), source.dim() + data.dim())?,
            dim: source.dim(),
        })
    }
}

impl Coupling for FixedPairs {
    fn draw(&self, batch: Batch, device: &Device) -> Result<Pairs> {
        ensure!(batch.rows > 0, "a batch needs at least one row");
        let mut rng = batch.rng();
        let width = self.joined.dim();
        if let Some(joined) = self.joined.draw_resident(Share::whole(batch.rows), &mut rng, device)
        {
            let part = |start, len| joined.clone().narrow(1, start, len);
            return Pairs::from_joined(part(0, self.dim), part(self.dim, width - self.dim));
        }
        let joined = self.joined.draw(batch.rows, &mut rng);
        Pairs::from_host(
            columns_of(&joined, width, 0..self.dim),
            columns_of(&joined, width, self.dim..width),
            self.dim,
            device,
        )
    }
}
