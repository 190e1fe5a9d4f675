//! Burn's fusion has given wrong gradients before, so each network's are held against the CPU's.

use burn::module::{Module, ModuleMapper, ModuleVisitor, Param};
use burn::tensor::{Device, Gradients, Tensor};
use fm_core::{
    AffinePath, ImageShape, Known, Mixed, MixturePath, Network, Prediction, Query, TokenSource,
};
use fm_nn::{
    Dit, FourierConfig, FourierMlp, ImageTask, MixedMlp, Mlp, Periodic, Shape, TokenMlp, TokenTask,
    TokenTransformer, UNet,
};
use fm_testkit::{assert_close, gpu, normal, values};

const ROWS: usize = 5;

/// Layers that start at 0 would hide the gradients behind them.
pub struct Shake(pub u64);

impl ModuleMapper for Shake {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        self.0 += 1;
        param.map(|old| old.clone() + normal(old.dims(), self.0, &old.device()) * 0.1)
    }
}

pub struct Collect(pub Gradients, pub Vec<Vec<f64>>);

impl ModuleVisitor for Collect {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        self.1.extend(param.val().grad(&self.0).as_ref().map(values));
    }
}

#[track_caller]
fn assert_agreement<M: Module + Network>(dim: usize, build: impl Fn(&Device) -> M) {
    let Some(gpu) = gpu() else { return };
    let [expected, found] = [Device::flex(), gpu].map(|device| {
        let network = build(&device).map(&mut Shake(0)).train();
        // Whole numbers from 0 to 2, which are tokens too.
        let x = (0..ROWS * dim).map(|index| (index * index % 7 % 3) as f32).collect();
        let x = fm_core::tensor::from_rows(x, dim, &device);
        let mut query = Query::at(vec![0.1, 0.3, 0.5, 0.7, 0.8])
            .given(&normal([ROWS, 2], 100, &device), &1.0.into());
        let known = (0..ROWS * dim).map(|index| if index % dim == 0 { 0.5 } else { f32::NAN });
        query.known = Some(Known::from_rows(&known.collect::<Vec<_>>(), dim, &device));
        let output = network.forward(x, &query);
        let weighted = output.clone() * normal(output.dims(), 101, &device);
        let mut results = Collect(weighted.backward(), vec![values(&output)]);
        network.visit(&mut results);
        results.1
    });
    assert!(expected.len() > 4 && found.len() == expected.len());
    for (found, expected) in found.iter().zip(&expected) {
        assert!(expected.iter().any(|value| value.abs() > 1e-4));
        assert_close(found, expected, 5e-4);
    }
}

fn shape(dim: usize) -> Shape {
    Shape { dim, conditions: 2, has_end: false }
}

fn fourier(dim: usize, device: &Device) -> FourierMlp {
    let task = (AffinePath::linear(), Prediction::Velocity);
    FourierMlp::new(shape(dim), &[20, 9], &FourierConfig::default(), task, 0, device).unwrap()
}

#[test]
fn wgpu_has_the_gradients_of_the_perceptrons() {
    assert_agreement(3, |device| Mlp::new(shape(3), &[70, 9], 0, device).unwrap());
    assert_agreement(20, |device| fourier(20, device));
    assert_agreement(2, |device| Periodic::new(fourier(4, device)));
    let layout =
        Mixed { numbers: 25, groups: vec![vec![1.0, 2.0, 3.0], vec![1.0; 2]], one_hot_scale: 1.0 };
    assert_agreement(30, |device| {
        let config = FourierConfig::default();
        MixedMlp::new(shape(30), &layout, &[20], &config, AffinePath::linear(), 0, device).unwrap()
    });
    let rows: Vec<f32> = values(&normal([3001, 1], 7, &Device::flex()))
        .array_windows()
        .map(|[a, b]| (a + 0.3 * b) as f32)
        .collect();
    assert_agreement(30, |device| {
        let config = FourierConfig::default();
        let network =
            MixedMlp::new(shape(30), &layout, &[20], &config, AffinePath::linear(), 0, device);
        network.unwrap().with_hints(2).correlated(0).fit_correlations(&rows)
    });
}

#[test]
fn wgpu_has_the_gradients_of_the_image_networks() {
    let task = ImageTask {
        shape: shape(9 * 8 * 2),
        image: ImageShape::of(&[9, 8, 2]).unwrap(),
        patch: 2,
        path: AffinePath::linear(),
        prediction: Prediction::Velocity,
        is_gaussian: true,
    };
    assert_agreement(task.shape.dim, |device| UNet::new(&task, &[16, 16], 1, 0, device).unwrap());
    assert_agreement(task.shape.dim, |device| Dit::new(&task, &[32], 0, device).unwrap());
}

#[test]
fn wgpu_has_the_gradients_of_the_token_networks() {
    let path = MixturePath::new(AffinePath::linear(), TokenSource::Uniform, 6, 3).unwrap();
    let task = TokenTask { shape: shape(6), path };
    assert_agreement(6, |device| TokenMlp::new(&task, &[20, 20], 0, device).unwrap());
    assert_agreement(6, |device| TokenTransformer::new(&task, &[32], 0, device).unwrap());
}
