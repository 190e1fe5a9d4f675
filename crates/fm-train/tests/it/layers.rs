//! Burn's own layers under the trainer.

use std::sync::Arc;

use burn::module::{Module, Param};
use burn::nn::conv::{Conv2d, Conv2dConfig};
use burn::nn::{BatchNorm, BatchNormConfig, Dropout, DropoutConfig};
use burn::tensor::{Device, Tensor};
use fm_core::{
    AffinePath, Conditioning, Coupling, GeodesicPath, Independent, Mixed, MixedNetwork,
    MixturePath, Network, Pairs, Query, Rng, Rows, StandardNormal, TimeSampler, TokenSource, Torus,
};
use fm_testkit::{assert_close, normal, values};
use fm_train::{
    Cfm, Decay, GeodesicCfm, Loss, MeanFlow, MixedCfm, Objective, Optimizer, TokenFlow, TokenLoss,
    TrainConfig, Trainer,
};

use crate::{blob, finish, full_config};

/// An objective that is a function of the model and the pairs.
struct Custom<M>(fn(&M, Pairs) -> Tensor<1>);

impl<M> Objective<M> for Custom<M> {
    fn loss(&self, model: &M, pairs: Pairs, _: &mut Rng) -> fm_core::Result<Loss> {
        Ok(Loss { rows: (self.0)(model, pairs), bins: Vec::new() })
    }
}

/// Normalises its input and its condition, with no layer before them.
#[derive(Module, Debug)]
struct Normalizing {
    input: BatchNorm,
    condition: BatchNorm,
    /// The outputs for each input.
    repeats: usize,
}

impl Normalizing {
    fn new(repeats: usize) -> Self {
        let norm = || BatchNormConfig::new(2).init(&Device::flex());
        Self { input: norm(), condition: norm(), repeats }
    }
}

impl Network for Normalizing {
    fn forward(&self, x: Tensor<2>, query: &Query) -> Tensor<2> {
        let mut output = self.input.forward(x);
        if let Some(condition) = &query.condition {
            output = output + self.condition.forward(condition.clone());
        }
        Tensor::cat(vec![output; self.repeats], 1)
    }
}

impl MixedNetwork for Normalizing {
    fn logits(&self, x: Tensor<2>, query: &Query) -> Tensor<2> {
        self.forward(x, query)
    }
}

#[test]
fn an_averaged_model_has_the_running_statistics_of_its_data() {
    for ema in [None, Some(0.9)] {
        let config = TrainConfig { ema, ..TrainConfig::new(100) };
        let mut trainer = Trainer::new(Normalizing::new(1), config, &Device::flex()).unwrap();
        let objective = Custom(|model: &Normalizing, pairs| {
            model.input.forward(pairs.data.autodiff()).square().sum_dim(1).squeeze_dim(1)
        });
        let data = blob(50_000, 2, 0);
        (0..100).for_each(|_| trainer.step(&objective, &data).unwrap());
        // The statistics remember 19 batches of 256 rows: errors of 0.007 and 0.005.
        let norm = trainer.model().input;
        assert_close(&values(&norm.running_mean.value()), &[2.0; 2], 0.01);
        assert_close(&values(&norm.running_var.value()), &[0.25; 2], 0.016);
    }
}

#[test]
fn running_statistics_resume_exactly() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("checkpoint");
    let data = blob(100, 2, 0);
    let start = || Trainer::new(Normalizing::new(1), full_config(12), &Device::flex()).unwrap();
    let mut first = start();
    (0..7).for_each(|_| first.step(&Cfm::default(), &data).unwrap());
    first.save(&path).unwrap();
    let [resumed, unbroken] = [start().resume(&path).unwrap(), start()].map(|mut trainer| {
        finish(&mut trainer, &data);
        values(&trainer.model().input.running_mean.value())
    });
    assert!(resumed == unbroken && resumed[0] > 0.5, "{resumed:?} against {unbroken:?}");
}

#[test]
fn batch_norm_on_the_input_and_the_condition_trains_under_every_objective() {
    let path = AffinePath::linear();
    let times = TimeSampler::UNIFORM;
    let rows = Rows::new(vec![1.0, 2.0, 5.0, 2.0, 1.0, 5.0], 3).unwrap();
    let conditioning = Conditioning { classes: 0, values: 1 };
    let points = Independent::conditional(StandardNormal(2), rows.clone(), conditioning).unwrap();
    let tokens = MixturePath::new(path.clone(), TokenSource::Uniform, 2, 3).unwrap();
    let lines = Independent::conditional(tokens.clone(), rows, conditioning).unwrap();
    let geodesic = GeodesicPath::new(Arc::new(Torus(2)), path.clone()).unwrap();
    let layout = Mixed { numbers: 2, groups: Vec::new(), one_hot_scale: 1.0 };
    let check =
        |name: &str, objective: &dyn Objective<Normalizing>, pairs: &dyn Coupling, repeats| {
            let mut trainer =
                Trainer::new(Normalizing::new(repeats), TrainConfig::new(1), &Device::flex())
                    .unwrap();
            trainer.step(objective, pairs).unwrap();
            let model = trainer.model();
            // In inference the means stay 0. One step moves them a tenth of the way, and 90% of
            // the rows keep their condition, give or take 2%.
            assert!(values(&model.input.running_mean.value())[0].abs() > 0.01, "{name}");
            assert_close(&values(&model.condition.running_mean.value()), &[0.45, 0.09], 0.03);
        };
    check("cfm", &Cfm::default(), &points, 1);
    check("bridge", &Cfm::default().bridge(0.2), &points, 1);
    check("meanflow", &MeanFlow::new(path.clone(), times), &points, 1);
    check("geodesic", &GeodesicCfm::new(geodesic, times), &points, 1);
    check("mixed", &MixedCfm::new(path, times, &layout, 0.5), &points, 1);
    check("tokens", &TokenFlow::new(tokens, times, TokenLoss::CrossEntropy), &lines, 3);
}

#[derive(Module, Debug)]
struct Dropping {
    dropout: Dropout,
    scale: Param<Tensor<2>>,
}

#[test]
fn dropout_on_the_input_drops_in_training_and_not_afterwards() {
    let device = Device::flex();
    let scale = Param::from_tensor(Tensor::ones([1, 1], &device));
    let model = Dropping { dropout: DropoutConfig::new(0.5).init(), scale };
    let config = TrainConfig { batch_size: 10_000, ..TrainConfig::new(1) };
    let mut trainer = Trainer::new(model, config, &device).unwrap();
    let objective = Custom(|model: &Dropping, pairs| {
        (model.dropout.forward(pairs.data).square() * model.scale.val()).squeeze_dim(1)
    });
    trainer.step(&objective, &Independent::from_noise(Rows::new(vec![1.0], 1).unwrap())).unwrap();
    // Each row's square is 0 or 4, so their mean is 2 with an error of 0.02. In inference it is 1.
    assert!((trainer.history().intervals[0].loss() - 2.0).abs() < 0.1);
    let ones = Tensor::<2>::ones([50, 1], &device).autodiff();
    assert_eq!(values(&trainer.model().dropout.forward(ones)), [1.0; 50]);
}

#[test]
fn muon_moves_a_convolution_at_the_rate_of_its_fans() {
    let device = Device::flex();
    // The gradient has full rank, and its singular values are alike.
    let objective = Custom(|conv: &Conv2d, pairs| {
        let weight = conv.weight.val();
        let gradient = normal(weight.dims(), 1, &Device::flex());
        (weight * gradient).sum().expand([pairs.data.dims()[0]])
    });
    let config = TrainConfig {
        optimizer: Optimizer::Muon,
        lr: 0.01,
        muon_lr_ratio: 1.0,
        muon_weight_decay: 0.0,
        decay: Decay::Constant,
        ..TrainConfig::new(1)
    };
    for (inputs, outputs, side, widening) in [(32, 32, 3, 1.0), (16, 256, 1, 4.0)] {
        let conv = Conv2dConfig::new([inputs, outputs], [side; 2]).init(&device);
        let before = conv.weight.val();
        let mut trainer = Trainer::new(conv, config.clone(), &device).unwrap();
        trainer.step(&objective, &blob(10, 1, 0)).unwrap();
        let change = values(&(trainer.model().weight.val() - before).square().sum())[0];
        let singular_value = (change / inputs as f64).sqrt() / (0.01 * widening);
        // Four Newton-Schulz iterations leave each between 0.77 and 1.
        assert!((0.77..1.001).contains(&singular_value), "{inputs} to {outputs}: {singular_value}");
    }
}

#[derive(Module, Debug)]
struct Branches {
    early: Param<Tensor<2>>,
    late: Param<Tensor<2>>,
}

#[test]
fn the_average_of_a_parameter_that_rests_catches_up_with_it() {
    let device = Device::flex();
    let [plain, averaged] = [None, Some(0.5)].map(|ema| {
        let zero = || Param::from_tensor(Tensor::zeros([1, 1], &device));
        let config = TrainConfig { ema, ..TrainConfig::new(50) };
        let mut trainer =
            Trainer::new(Branches { early: zero(), late: zero() }, config, &device).unwrap();
        let early =
            Custom(|model: &Branches, pairs| (pairs.data * model.early.val()).squeeze_dim(1));
        let late = Custom(|model: &Branches, pairs| (pairs.data * model.late.val()).squeeze_dim(1));
        for step in 0..50 {
            trainer.step(if step < 10 { &early } else { &late }, &blob(10, 1, 0)).unwrap();
        }
        values(&trainer.model().early.val())
    });
    assert_close(&averaged, &plain, 1e-7);
}
