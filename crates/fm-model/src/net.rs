//! The fields that a recipe can ask for.

use burn::module::{Module, ModuleMapper, Param};
use burn::tensor::{DType, Tensor};
use fm_core::{ExactField, MixedNetwork, Network, Query, Rows};
use fm_nn::{Dit, FourierMlp, MixedMlp, Mlp, Periodic, TokenMlp, TokenTransformer, UNet};
use fm_train::Archive;
use serde::Serialize;
use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::{Display, EnumString, VariantArray};

use crate::Result;

/// What an archive calls the rows of the exact field.
pub(crate) const ROWS: &str = "rows";

/// The kind of field.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Display,
    EnumString,
    VariantArray,
    SerializeDisplay,
    DeserializeFromStr,
)]
#[strum(serialize_all = "lowercase")]
#[strum(parse_err_ty = fm_core::Error, parse_err_fn = fm_core::text::unknown_variant::<Self>)]
pub enum Model {
    /// A perceptron, with Fourier features unless `waves` is 0.
    Mlp,
    /// A convolutional network for images.
    Unet,
    /// A transformer for images or for lines of text.
    Dit,
    /// The data's closed-form marginal field, for study. It trains nothing, keeps every row, and
    /// gives those rows back.
    Exact,
}

/// A network with weights to train. The variant's name starts the names of its saved weights.
#[derive(Module, Debug)]
#[allow(clippy::large_enum_variant)]
pub(crate) enum Learned {
    Plain(Mlp),
    Fourier(FourierMlp),
    Mixed(MixedMlp),
    UNet(UNet),
    Dit(Dit),
    Periodic(Periodic),
    TokenMlp(TokenMlp),
    Transformer(TokenTransformer),
}

impl Learned {
    /// With the matrices of its layers in half precision.
    pub fn halved(self) -> Self {
        struct Halve(bool);
        impl ModuleMapper for Halve {
            fn enter_module(&mut self, name: &str, _: &str) {
                self.0 = name == "weight";
            }

            fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
                if self.0 { param.map(|weight| weight.cast(DType::F16)) } else { param }
            }
        }
        self.map(&mut Halve(false))
    }

    fn inner(&self) -> &dyn Network {
        match self {
            Self::Plain(network) => network,
            Self::Fourier(network) => network,
            Self::Mixed(network) => network,
            Self::UNet(network) => network,
            Self::Dit(network) => network,
            Self::Periodic(network) => network,
            Self::TokenMlp(network) => network,
            Self::Transformer(network) => network,
        }
    }
}

impl MixedNetwork for Learned {
    fn logits(&self, x: Tensor<2>, query: &Query) -> Tensor<2> {
        let Self::Mixed(network) = self else {
            unreachable!("the spec chooses the network and its loss together")
        };
        network.logits(x, query)
    }

    fn chances(&self, x: &Tensor<2>, query: &Query) -> Option<Tensor<2>> {
        if let Self::Mixed(network) = self { network.chances(x, query) } else { None }
    }
}

#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant)]
pub(crate) enum Net {
    Learned(Learned),
    Exact(ExactField, Rows),
}

impl Net {
    pub fn changed(self, change: impl FnOnce(Learned) -> Learned) -> Self {
        match self {
            Self::Learned(network) => Self::Learned(change(network)),
            exact => exact,
        }
    }

    pub fn archive(&self, notes: &impl Serialize) -> Result<Archive> {
        match self {
            Self::Learned(network) => Ok(Archive::of_module(network, notes)?),
            Self::Exact(_, rows) => {
                let mut archive = Archive::new(notes)?;
                archive.insert_rows(ROWS, rows);
                Ok(archive)
            }
        }
    }

    fn inner(&self) -> &dyn Network {
        match self {
            Self::Learned(network) => network,
            Self::Exact(field, _) => field,
        }
    }
}

macro_rules! delegate_network {
    ($($type:ty),+) => {$(
        impl Network for $type {
            fn forward(&self, x: Tensor<2>, query: &Query) -> Tensor<2> {
                self.inner().forward(x, query)
            }

            fn forward_with_vjps(&self, x: Tensor<2>, query: &Query, vectors: &[Tensor<2>]) -> (Tensor<2>, Vec<Tensor<2>>) {
                self.inner().forward_with_vjps(x, query, vectors)
            }

            fn is_singular(&self, t: f64) -> bool {
                self.inner().is_singular(t)
            }

            fn takes_known(&self) -> bool {
                self.inner().takes_known()
            }

            fn width(&self) -> usize {
                self.inner().width()
            }
        }
    )+};
}

delegate_network!(Learned, Net);
