//! What the workspace's tests share: devices, comparisons and reference values.

use std::io::Write;
use std::sync::LazyLock;

use burn::tensor::{DType, Device, Tensor, TensorData};
use fm_core::tensor::to_vec;
use fm_core::{Distribution, Key, NamedSchedule, Query, StandardNormal};
use fm_model::Backend;
use serde_json::Value;

static GPU: LazyLock<Option<Device>> = LazyLock::new(|| match Backend::Wgpu.open() {
    Ok(engine) => Some(engine.device),
    Err(error) => {
        assert!(
            std::env::var_os("FM_REQUIRE_WGPU").is_none(),
            "FM_REQUIRE_WGPU is set, but {error}"
        );
        // Not `eprintln!`, which the test harness would hide.
        writeln!(std::io::stderr(), "SKIPPED the wgpu part of these tests: {error}").ok();
        None
    }
});

/// The wgpu device. Without an adapter this says so, or fails if `FM_REQUIRE_WGPU` is set.
pub fn gpu() -> Option<Device> {
    GPU.clone()
}

/// The flex and the ndarray device.
pub fn cpus() -> Vec<Device> {
    [Backend::Flex, Backend::NdArray]
        .map(|backend| backend.open().expect("a CPU is there").device)
        .into()
}

/// Every device that there is, flex first.
pub fn devices() -> Vec<Device> {
    cpus().into_iter().chain(gpu()).collect()
}

/// Standard normal values that depend on `seed` alone.
pub fn normal<const D: usize>(shape: [usize; D], seed: u64, device: &Device) -> Tensor<D> {
    let values = StandardNormal(1).draw(shape.iter().product(), &mut Key::new(seed).rng());
    Tensor::from_data(TensorData::new(values, shape), device)
}

/// An `f64` tensor on flex, for checks beyond the precision of `f32`.
pub fn precise(values: Vec<f64>, cols: usize) -> Tensor<2> {
    let rows = values.len() / cols;
    Tensor::from_data(TensorData::new(values, [rows, cols]), (&Device::flex(), DType::F64))
}

/// A tensor's values.
pub fn values<const D: usize>(tensor: &Tensor<D>) -> Vec<f64> {
    to_vec(tensor.clone()).expect("the device works")
}

/// The largest `|found - expected| / (1 + |expected|)`; infinite if either holds a NaN.
pub fn deviation(found: &[f64], expected: &[f64]) -> f64 {
    assert_eq!(found.len(), expected.len());
    let errors = found.iter().zip(expected).map(|(a, b)| (a - b).abs() / (1.0 + b.abs()));
    errors.map(|error| if error.is_nan() { f64::INFINITY } else { error }).fold(0.0, f64::max)
}

/// Asserts that the [`deviation`] is within `tolerance`.
#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let error = deviation(found, expected);
    let shown = found.len().min(8);
    assert!(
        error <= tolerance,
        "off by {error:e}: {:?} against {:?}",
        &found[..shown],
        &expected[..shown]
    );
}

/// The mean and the standard deviation.
pub fn moments(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    let values: Vec<f64> = values.into_iter().collect();
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    [
        mean,
        (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64)
            .sqrt(),
    ]
}

/// One case of a file in `reference/`. Each file's `about` explains its fields.
#[derive(Debug)]
pub struct Case(Value);

/// The cases of `reference/{name}.json`, or those of one `kind`.
pub fn reference(name: &str, kind: Option<&str>) -> Vec<Case> {
    let path = format!("{}/reference/{name}.json", env!("CARGO_MANIFEST_DIR"));
    let file: Value =
        serde_json::from_str(&std::fs::read_to_string(path).expect("a reference file"))
            .expect("JSON");
    let cases = file["cases"].as_array().expect("a list of cases").iter();
    let cases: Vec<Case> =
        cases.filter(|case| case["kind"].as_str() == kind).cloned().map(Case).collect();
    assert!(!cases.is_empty());
    cases
}

impl Case {
    /// A field of any type.
    pub fn get<T: serde::de::DeserializeOwned>(&self, field: &str) -> T {
        serde_json::from_value(self.0[field].clone()).expect("the field has that type")
    }

    /// The numbers in a field, flattened.
    pub fn values(&self, field: &str) -> Vec<f64> {
        fn flatten(value: &Value) -> Vec<f64> {
            value.as_array().map_or_else(
                || vec![value.as_f64().expect("a number")],
                |list| list.iter().flat_map(flatten).collect(),
            )
        }
        flatten(&self.0[field])
    }

    /// A matrix, or a vector as one row, in `f64`.
    pub fn tensor(&self, field: &str) -> Tensor<2> {
        let values = self.values(field);
        let cols = self.0[field][0].as_array().map_or(values.len(), Vec::len);
        precise(values, cols)
    }

    /// The case's schedule.
    pub fn schedule(&self) -> NamedSchedule {
        let name: String = self.get("schedule");
        name.replace('_', "-")
            .replace("polynomial", "polynomial:")
            .parse()
            .expect("a known schedule")
    }
}

/// The nonlinear, time-dependent field of the reference files.
pub fn reference_field(x: Tensor<2>, query: &Query) -> Tensor<2> {
    let t = query.time.of_row(0);
    let [a, b] = [0, 1].map(|column| x.clone().narrow(1, column, 1));
    let first = b.clone().sin() * 2.0 + a.clone() * t + (5.0 * t).cos();
    Tensor::cat(vec![first, a * -(1.0 + t) - b.clone() * b.square() * 0.3 + (3.0 * t).sin()], 1)
}
