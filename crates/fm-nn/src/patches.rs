//! The edges that both image networks share: patches in and out.

use std::f64::consts::PI;

use burn::module::Module;
use burn::tensor::{Device, Tensor};
use fm_core::tensor::{from_rows_like, reshape};
use fm_core::{AffinePath, Error, ImageShape, Key, Prediction, Query, Result, ensure};
use fm_kernels::{Extent, Rearrangement, add_gated};

use crate::baseline::Baseline;
use crate::embedding::{self, EMBEDDING};
use crate::layers::Linear;
use crate::{Shape, stack};

/// The cosines along each side that tell a patch its place.
const PLACE_WAVES: usize = 6;

/// What an image network is for.
#[derive(Clone, Debug)]
pub struct ImageTask {
    /// The state, with its conditions.
    pub shape: Shape,
    /// How the state is an image.
    pub image: ImageShape,
    /// The side of the squares that the network works on. An image is padded to a whole number.
    pub patch: usize,
    /// The path.
    pub path: AffinePath,
    /// What the network outputs.
    pub prediction: Prediction,
    /// Whether the source is standard normal and paired with the data at random.
    pub is_gaussian: bool,
}

impl ImageTask {
    /// The grid of patches.
    pub(crate) fn extent(&self) -> Extent {
        Extent {
            height: self.image.height.div_ceil(self.patch),
            width: self.image.width.div_ceil(self.patch),
        }
    }

    /// The values in a patch.
    pub(crate) fn patch_values(&self) -> usize {
        self.patch * self.patch * self.image.channels
    }

    /// The weights of the edges, and their multiply-adds for one image, with a stem of this `width`.
    pub(crate) fn cost(&self, width: usize) -> [usize; 2] {
        let query = embedding::weights(self.shape) + EMBEDDING + 1;
        let stem = (self.patch_values() + 2 * PLACE_WAVES + 1) * width;
        [query + stem, query + stem * self.extent().pixels()]
    }
}

/// The cells of `coarse`, each with the `side` by `side` places of `fine` that it covers.
pub fn squares(
    coarse: Extent,
    fine: Extent,
    side: usize,
) -> impl Iterator<Item = Option<[usize; 2]>> {
    (0..coarse.pixels() * side * side).map(move |index| {
        let cell = index / (side * side);
        let within = index % (side * side);
        Some([
            cell / coarse.width * side + within / side,
            cell % coarse.width * side + within % side,
        ])
        .filter(|&[y, x]| y < fine.height && x < fine.width)
    })
}

#[derive(Module, Debug)]
pub struct Edges {
    embedding: Vec<Linear>,
    stem: Linear,
    /// A factor on `x_t`, so that the layers need not carry its noise through to cancel it.
    skip: Linear,
    #[module(skip)]
    task: ImageTask,
    #[module(skip)]
    baseline: Baseline,
    #[module(skip)]
    into_patches: Rearrangement,
}

impl Edges {
    pub fn new(task: &ImageTask, width: usize, key: Key, device: &Device) -> Result<Self> {
        let ImageTask { shape, image, patch, .. } = *task;
        Error::check_shape("an image", &[shape.dim], &[image.values()])?;
        ensure!(
            (1..=image.height.max(image.width)).contains(&patch),
            "patch must be from 1 to the image's side, not {patch}"
        );
        let places =
            squares(task.extent(), Extent { height: image.height, width: image.width }, patch);
        let sources = places.flat_map(|place| {
            (0..image.channels).map(move |channel| place.map(|[y, x]| image.index(y, x, channel)))
        });
        Ok(Self {
            embedding: embedding::init(shape, key, device),
            stem: stack::random(
                task.patch_values() + 2 * PLACE_WAVES,
                width,
                key.purpose("stem"),
                device,
            ),
            skip: stack::zeros(EMBEDDING, 1, device),
            task: task.clone(),
            baseline: Baseline {
                path: task.path.clone(),
                prediction: task.prediction,
                applies: task.is_gaussian && !shape.has_end,
            },
            into_patches: Rearrangement::new(sources, shape.dim, 1),
        })
    }

    /// The prediction for `x`. `body` maps the patches' features and each image's embedding to the
    /// patches' values.
    pub fn around(
        &self,
        x: Tensor<2>,
        query: &Query,
        body: impl FnOnce(Tensor<2>, &Tensor<2>) -> Tensor<2>,
    ) -> Tensor<2> {
        let [images, dim] = x.dims();
        let task = &self.task;
        let embedding = embedding::embed(&self.embedding, task.shape, &task.path, &x, query);
        let stem = stack::op(std::slice::from_ref(&self.stem), vec![self.places(&x)], None);
        let patches =
            body(stem.forward(self.into_patches.apply(x.clone(), task.patch_values())), &embedding);
        // As rows of a patch's width or less, since the sum runs along them.
        let cols = (1..=64).rfind(|cols| dim % cols == 0).unwrap_or(1);
        let factor = self.skip.forward(embedding);
        let correction = self.into_patches.inverse().apply(patches, cols);
        let correction = add_gated(
            correction,
            reshape(x.clone(), [images * dim / cols, cols]),
            factor.expand([images, cols]),
        );
        self.baseline.corrected(&x, &reshape(correction, [images, dim]), query)
    }

    /// For each patch of an image, `cos(k pi y)` and then `cos(k pi x)` at its middle.
    fn places(&self, like: &Tensor<2>) -> Tensor<2> {
        let Extent { height, width } = self.task.extent();
        let waves = |at: usize, of: usize| {
            (1..=PLACE_WAVES)
                .map(move |wave| (wave as f64 * PI * (at as f64 + 0.5) / of as f64).cos())
        };
        let values = (0..height * width)
            .flat_map(|patch| waves(patch / width, height).chain(waves(patch % width, width)));
        from_rows_like(values.collect(), 2 * PLACE_WAVES, like)
    }

    pub fn is_singular(&self, t: f64) -> bool {
        self.baseline.is_singular(t)
    }
}
