use burn::module::{Module, Param};
use burn::tensor::{Device, Tensor};
use fm_core::{Key, Network, Pairs, Query};
use fm_testkit::{assert_close, devices, normal, values};
use fm_train::{Cfm, Decay, HeldOut, Objective, Optimizer, TrainConfig, Trainer};
use strum::VariantArray;

use crate::{blob, finish, full_config, outputs, trainer};

/// Outputs `first + second + frozen`, whatever the input.
#[derive(Module, Debug)]
struct Constant {
    first: Param<Tensor<2>>,
    second: Param<Tensor<2>>,
    frozen: Param<Tensor<2>>,
}

impl Network for Constant {
    fn forward(&self, x: Tensor<2>, _: &Query) -> Tensor<2> {
        x.zeros_like() + self.first.val() + self.second.val() + self.frozen.val()
    }
}

#[test]
fn the_loss_sums_coordinates_and_gives_every_row_a_gradient() {
    let device = Device::flex();
    let output = Tensor::<2>::zeros([5, 3], &device).autodiff().require_grad();
    let network = |_: Tensor<2>, _: &Query| output.clone();
    let pairs = Pairs::new(Tensor::full([5, 3], -2.0, &device), Tensor::full([5, 3], 6.0, &device))
        .unwrap();
    let loss = Cfm::default().loss(&network, pairs, &mut Key::new(0).rng()).unwrap();
    assert_eq!(values(&loss.rows), [3.0 * 64.0; 5]);
    assert_eq!(values(&output.grad(&loss.rows.backward()).unwrap()), [-16.0; 15]);
}

#[test]
fn both_optimizers_learn_the_field_of_gaussian_data() {
    let device = Device::flex();
    for &optimizer in Optimizer::VARIANTS {
        let mut trainer =
            trainer(1, TrainConfig { optimizer, lr: 1e-2, ..TrainConfig::new(2500) }, &device);
        finish(&mut trainer, &blob(50_000, 1, 0));
        // At t = 1/2 the exact velocity is 2 - 1.2 (x - 1).
        let x = Tensor::<2>::from_floats([[0.5], [1.0], [1.5]], &device);
        assert_close(&values(&trainer.model().forward(x, &Query::at(0.5))), &[2.6, 2.0, 1.4], 0.03);
        // The least possible loss is 0.25 / ((1 - t)^2 + 0.25 t^2).
        let bins = trainer.history().recent().unwrap().by_bin().map(Option::unwrap);
        let floor: Vec<f64> = (0..10)
            .map(|bin| (f64::from(bin) + 0.5) / 10.0)
            .map(|t| 0.25 / ((1.0 - t).powi(2) + 0.25 * t * t))
            .collect();
        assert_close(&bins, &floor, 0.06);
    }
}

#[test]
fn all_backends_train_the_same_model() {
    let run = |device: &Device| {
        let mut trainer = trainer(2, full_config(20), device);
        finish(&mut trainer, &blob(1000, 2, 0));
        let losses = trainer.history().intervals.iter().map(|interval| interval.loss());
        losses.chain(outputs(&trainer.model(), device)).collect::<Vec<_>>()
    };
    let expected = run(&Device::flex());
    assert_eq!(expected.len(), 20 + 100);
    devices().iter().for_each(|device| assert_close(&run(device), &expected, 1e-4));
}

#[test]
fn tied_parameters_stay_tied_and_frozen_ones_stay_put() {
    let device = Device::flex();
    let first = Param::from_tensor(Tensor::zeros([1, 2], &device));
    let frozen = Param::from_tensor(Tensor::ones([1, 2], &device)).set_require_grad(false);
    let model = Constant { second: first.clone(), first, frozen };
    let mut trainer =
        Trainer::new(model, TrainConfig { lr: 0.03, ..full_config(400) }, &device).unwrap();
    finish(&mut trainer, &blob(20_000, 2, 0));
    let model = trainer.model();
    assert_eq!(values(&model.first.val()), values(&model.second.val()));
    assert_eq!(values(&model.frozen.val()), [1.0; 2]);
    assert_close(&values(&model.first.val()), &[0.5; 2], 0.02);
}

#[test]
fn the_rate_warms_up_and_decays() {
    let config = |decay| TrainConfig { lr: 1.0, warmup: 10, decay, ..TrainConfig::new(100) };
    let rates = |decay| [0, 9, 50, 100].map(|steps| config(decay).rate(steps, 0.0));
    assert_close(&rates(Decay::Constant), &[0.1, 1.0, 1.0, 1.0], 1e-12);
    assert_close(&rates(Decay::Linear), &[0.1, 0.91, 0.5, 0.0], 1e-12);
    assert_close(&rates(Decay::Cosine)[2..], &[0.5, 0.0], 1e-12);
    assert_eq!(TrainConfig { seconds: Some(8.0), ..config(Decay::Linear) }.rate(20, 6.0), 0.25);
}

#[test]
fn held_out_rows_stop_memorising_and_restore_an_earlier_model() {
    let device = Device::flex();
    let held_out = blob(500, 8, 1);
    let config = TrainConfig { lr: 1e-2, ..full_config(3000) };
    let mut watched = trainer(8, config.clone(), &device).with_held_out(HeldOut::new(held_out));
    let mut unwatched = trainer(8, config, &device);
    finish(&mut watched, &blob(20, 8, 0));
    finish(&mut unwatched, &blob(20, 8, 0));
    assert!(
        watched.stopped_early() && watched.model_step() < watched.steps() && watched.steps() < 1000
    );
    let fresh_loss = |model| {
        let pairs =
            Pairs::new(normal([4000, 8], 2, &device), normal([4000, 8], 3, &device) * 0.5 + 2.0)
                .unwrap();
        Cfm::default()
            .loss(&model, pairs, &mut Key::new(0).rng())
            .unwrap()
            .rows
            .mean()
            .into_scalar::<f32>()
    };
    assert!(fresh_loss(watched.model()) < 0.8 * fresh_loss(unwatched.model()));
}

#[test]
fn loss_weights_follow_the_velocity_and_are_bounded() {
    use fm_core::Prediction::{Data, Score, Source, Velocity};
    use fm_train::Weighting;
    let weights = |prediction, weighting| {
        [1e-9, 0.5, 1.0 - 1e-9].map(|t| Cfm::default().predicting(prediction, weighting).weight(t))
    };
    assert_close(&weights(Velocity, Weighting::Velocity), &[1.0; 3], 1e-6);
    assert_close(&weights(Data, Weighting::Velocity), &[1.0, 4.0, 400.0], 1e-6);
    assert_close(&weights(Source, Weighting::Velocity), &[400.0, 4.0, 1.0], 1e-6);
    assert_close(&weights(Score, Weighting::Velocity), &[400.0, 1.0, 0.0], 1e-6);
    assert_close(&weights(Score, Weighting::Plain), &[1.0, 0.25, 0.0], 1e-6);
}
