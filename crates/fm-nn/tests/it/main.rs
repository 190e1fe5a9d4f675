//! The networks, on every backend.

mod density;
mod gradients;
mod layers;

use burn::module::Module;
use burn::tensor::Device;
use fm_core::{AffinePath, NamedSchedule, Network, Prediction, Query};
use fm_nn::{FourierConfig, FourierMlp, Mlp};
use fm_testkit::{assert_close, devices, normal, values};

fn fourier(seed: u64, device: &Device) -> FourierMlp {
    let task = (AffinePath::new(NamedSchedule::Trig), Prediction::Velocity);
    FourierMlp::new(3, &[20, 20], &FourierConfig::default(), task, seed, device).unwrap()
}

#[test]
fn the_textbook_network_has_the_textbook_size() {
    assert_eq!(Mlp::new(2, &[256; 3], 0, &Device::flex()).unwrap().num_params(), 133_122);
    assert!(Mlp::new(2, &[8, 0], 0, &Device::flex()).is_err());
}

#[test]
fn a_seed_gives_the_same_network_on_every_backend() {
    let query = Query::at(vec![0.0, 0.3, 0.9, 1.0]);
    let outputs = |seed, device: &Device| {
        let x = normal([4, 3], 0, device);
        let plain = Mlp::new(3, &[20], seed, device).unwrap().forward(x.clone(), &query);
        [values(&plain), values(&fourier(seed, device).forward(x, &query))].concat()
    };
    let expected = outputs(1, &Device::flex());
    devices().iter().for_each(|device| assert_close(&outputs(1, device), &expected, 1e-4));
    assert_ne!(outputs(2, &Device::flex()), expected);
}

#[test]
fn a_shared_time_equals_that_time_in_every_row() {
    let network = fourier(0, &Device::flex());
    let x = normal([500, 3], 0, &Device::flex());
    let [shared, per_row] = [Query::at(0.7), Query::at(vec![0.7; 500])]
        .map(|query| values(&network.forward(x.clone(), &query)));
    assert_eq!(shared, per_row);
}

#[test]
fn fused_jacobian_products_equal_those_of_autodiff() {
    for device in devices() {
        let network = fourier(0, &device);
        let query = Query::at(0.8);
        let x = normal([203, 3], 0, &device);
        let vectors = [1, 2].map(|seed| normal([203, 3], seed, &device));
        let results = [
            network.forward_with_vjps(x.clone(), &query, &vectors),
            fm_core::vjps_by_autodiff(x, &vectors, &|x| network.forward(x, &query)),
        ];
        let [found, expected] = results
            .map(|(output, products)| [&output, &products[0], &products[1]].map(values).concat());
        assert_close(&found, &expected, 1e-4);
    }
}

#[test]
fn the_gate_of_wide_rows_is_part_of_the_jacobian() {
    let device = Device::flex();
    let task = (AffinePath::linear(), Prediction::Velocity);
    let query = Query::at(0.8);
    let network = FourierMlp::new(20, &[8], &FourierConfig::default(), task, 0, &device).unwrap();
    let x = normal([31, 20], 0, &device);
    let vectors = [normal([31, 20], 1, &device)];
    let (output, found) = network.forward_with_vjps(x.clone(), &query, &vectors);
    let (same, expected) = fm_core::vjps_by_autodiff(x, &vectors, &|x| network.forward(x, &query));
    assert_close(
        &[output, found[0].clone()].map(|part| values(&part)).concat(),
        &[same, expected[0].clone()].map(|part| values(&part)).concat(),
        1e-4,
    );
}
