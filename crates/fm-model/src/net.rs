use burn::module::Module;
use burn::tensor::{Device, Tensor};
use fm_core::{Network, Prediction, Query, Result};
use fm_nn::{FourierMlp, Mlp};

use crate::Spec;

/// Any network that a recipe can ask for. The variant's name starts the names of its saved weights.
#[derive(Module, Debug)]
#[allow(clippy::large_enum_variant)]
pub(crate) enum Net {
    Plain(Mlp),
    Fourier(FourierMlp),
}

impl Net {
    pub fn new(spec: &Spec, device: &Device) -> Result<Self> {
        let (dim, recipe) = (spec.codec.dim(), &spec.recipe);
        Ok(match recipe.fourier() {
            None => Self::Plain(Mlp::new(dim, &recipe.hidden, recipe.seed, device)?),
            Some(config) => {
                let task = (recipe.path(), Prediction::Velocity);
                Self::Fourier(FourierMlp::new(
                    dim,
                    &recipe.hidden,
                    &config,
                    task,
                    recipe.seed,
                    device,
                )?)
            }
        })
    }

    fn inner(&self) -> &dyn Network {
        match self {
            Self::Plain(network) => network,
            Self::Fourier(network) => network,
        }
    }
}

impl Network for Net {
    fn forward(&self, x: Tensor<2>, query: &Query) -> Tensor<2> {
        self.inner().forward(x, query)
    }

    fn width(&self) -> usize {
        self.inner().width()
    }
}
