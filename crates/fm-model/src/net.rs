//! The fields that a recipe can ask for.

use burn::module::{Module, ModuleMapper, Param};
use burn::tensor::{DType, Device, Tensor};
use fm_core::{ExactField, MixedNetwork, Mixture, Network, Query, Rows};
use fm_data::Geometry;
use fm_nn::{Dit, FourierMlp, MixedMlp, Mlp, Periodic, Shape, TokenMlp, TokenTransformer, UNet};
use fm_train::Archive;
use serde::Serialize;

use crate::{Model, Pairing, Result, Spec};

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
    pub fn new(spec: &Spec, device: &Device) -> Result<Self> {
        let (shape, recipe) = (spec.shape(), &spec.recipe);
        if let Some(task) = recipe.token_task(shape, spec.codec.schema()) {
            return Ok(match recipe.model {
                Model::Dit => Self::Transformer(TokenTransformer::new(
                    &task,
                    &recipe.hidden,
                    recipe.seed,
                    device,
                )?),
                _ => Self::TokenMlp(TokenMlp::new(&task, &recipe.hidden, recipe.seed, device)?),
            });
        }
        if let Some(image) = spec.codec.schema().image.filter(|_| spec.is_heavy()) {
            let task = recipe.image_task(shape, image, spec.why_not_gaussian().is_none());
            return Ok(match recipe.model {
                Model::Dit => Self::Dit(Dit::new(&task, &recipe.hidden, recipe.seed, device)?),
                _ => {
                    Self::UNet(UNet::new(&task, &recipe.hidden, recipe.depth, recipe.seed, device)?)
                }
            });
        }
        Ok(match recipe.fourier() {
            None => Self::Plain(Mlp::new(shape, &recipe.hidden, recipe.seed, device)?),
            Some(config) if let Some(layout) = spec.mixed() => Self::Mixed(MixedMlp::new(
                (shape, &layout),
                &recipe.hidden,
                &config,
                recipe.path(),
                recipe.seed,
                device,
            )?),
            Some(mut config) => {
                let usual = match recipe.coupling {
                    _ if spec.reflows > 0 => 0.0,
                    Pairing::Independent => 0.5,
                    _ => 0.2,
                };
                config.blur = config.blur.or(spec.why_not_gaussian().map(|_| usual));
                let task = (recipe.path(), recipe.prediction);
                let fourier = |dim| {
                    FourierMlp::new(
                        Shape { dim, ..shape },
                        &recipe.hidden,
                        &config,
                        task,
                        recipe.seed,
                        device,
                    )
                };
                match recipe.geometry {
                    Geometry::Torus => Self::Periodic(Periodic::new(fourier(2 * shape.dim)?)),
                    _ => Self::Fourier(fourier(shape.dim)?),
                }
            }
        })
    }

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
}

#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant)]
pub(crate) enum Net {
    Learned(Learned),
    Exact(ExactField, Rows),
}

impl Net {
    pub fn exact(spec: &Spec, rows: Rows) -> Self {
        Self::Exact(
            ExactField::new(Mixture::from(&rows), spec.recipe.path())
                .predicting(spec.recipe.prediction),
            rows,
        )
    }

    pub fn load(spec: &Spec, archive: &Archive, device: &Device) -> Result<Self> {
        if spec.recipe.model != Model::Exact {
            return Ok(Self::Learned(archive.load_into(Learned::new(spec, device)?)?));
        }
        let rows = archive
            .rows("rows")
            .ok_or_else(|| fm_core::Error::Invalid("the exact model's rows are missing".into()))?;
        Ok(Self::exact(spec, rows))
    }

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
                archive.insert_rows("rows", rows);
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
