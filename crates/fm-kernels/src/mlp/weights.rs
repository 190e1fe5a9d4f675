//! One layer's operands, and the same packed for its product.

use crate::Activation;
use crate::cpu::host::Host;
use crate::cpu::matmul::{Narrow, Packed, Start, multiply};
use crate::cpu::matrix::{LINE, Matrix, View, ViewMut};

pub struct HostLayer {
    pub weight: Host,
    pub bias: Host,
    pub activation: Option<Activation>,
}

impl HostLayer {
    pub fn view(&self) -> View<'_> {
        View::dense(&self.weight, self.bias.len())
    }

    pub fn pack(&self) -> PackedLayer {
        let weight = Narrow::new(self.view())
            .map_or_else(|| Weight::Wide(Packed::new(self.view())), Weight::Narrow);
        let bias = Matrix::copy_of(View::dense(&self.bias, self.bias.len()));
        PackedLayer { weight, bias, activation: self.activation }
    }
}

enum Weight {
    Wide(Packed),
    Narrow(Narrow),
}

pub struct PackedLayer {
    weight: Weight,
    bias: Matrix,
    activation: Option<Activation>,
}

impl PackedLayer {
    pub fn outputs(&self) -> usize {
        self.bias.cols
    }

    /// Whether [`PackedLayer::apply`] can write to rows that are not padded.
    pub fn needs_no_padding(&self) -> bool {
        matches!(self.weight, Weight::Narrow(_)) || self.outputs().is_multiple_of(LINE)
    }

    /// Writes the layer's output over `out`. If `record`, gives its activation's slopes.
    pub fn apply(&self, input: View<'_>, mut out: ViewMut<'_>, record: bool) -> Option<Matrix> {
        let bias = &self.bias.values;
        match &self.weight {
            Weight::Wide(weight) => {
                multiply(out.reborrow(), input, weight.panels(), Start::Bias(bias))
            }
            Weight::Narrow(weight) => weight.multiply(out.reborrow(), input, bias),
        }
        let activation = self.activation?;
        let mut slopes = record.then(|| Matrix::new(out.rows, out.cols));
        // Whole vectors are faster, where there is room for them.
        let cols = out.cols.next_multiple_of(LINE).min(out.stride);
        let padded = slopes.as_mut().map(|slopes| slopes.view_mut().columns(0, cols));
        activation.over(out.columns(0, cols), padded);
        slopes
    }
}
