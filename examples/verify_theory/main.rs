//! The theory of flow matching, statement by statement, each with its measured error.
//!
//! `cargo run --example verify-theory`. Each check is also one of the workspace's tests.

mod fields;
mod losses;

use std::process::ExitCode;

use burn::tensor::{DType, Device, Tensor};
use fm_core::{AffinePath, Distribution, Key, NamedSchedule};

/// A check's error, or why it could not run.
type Measured = Result<f64, Box<dyn std::error::Error>>;

macro_rules! checks {
    ($($module:ident::$name:ident <= $bound:literal, $statement:literal;)+) => {
        const CHECKS: &[(&str, fn() -> Measured, f64)] = &[$(($statement, $module::$name, $bound)),+];
        $(#[test] fn $name() {
            let error = $module::$name().unwrap();
            assert!(error <= $bound, "{}: off by {error:e}", $statement);
        })+
    };
}

checks! {
    fields::boundary_conditions <= 0.0, "Schedules run from (alpha, sigma) = (0, 1) to (1, 0)";
    fields::vp_boundary <= 0.007, "VP ends exactly, and starts within 0.007 of that";
    fields::conditional_field_on_the_path <= 1e-10, "On the path, u(x|z) = alpha' z + sigma' e";
    fields::conditional_collapse <= 1e-5, "The conditional ODE follows the conditional flow onto z";
    fields::conditional_continuity <= 1e-5, "The conditional field obeys the continuity equation";
    fields::marginal_continuity <= 1e-5, "So does the marginal field";
    fields::gaussian_field_both_ways <= 1e-8, "Gaussian data: the posterior average equals the direct formula";
    fields::marginals_along_the_way <= 0.015, "ODE samples have the marginal p_t (Kolmogorov distance)";
    losses::constant_gap <= 1e-10, "The CFM and FM losses differ by a constant";
    losses::equal_gradients <= 1e-10, "They have the same gradient";
    losses::training_finds_the_field <= 0.08, "A trained network approaches the exact field (relative error)";
    losses::sampler_equals_weighting <= 0.015, "A time sampler equals a loss weighting (relative gap)";
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let mut code = ExitCode::SUCCESS;
    println!("{:<66}{:>9}{:>9}", "statement", "error", "bound");
    for &(statement, check, bound) in CHECKS {
        let error = check()?;
        let holds = error <= bound;
        println!(
            "{statement:<66}{error:>9.1e}{bound:>9.1e}  {}",
            if holds { "ok" } else { "FAILED" }
        );
        code = if holds { code } else { ExitCode::FAILURE };
    }
    Ok(code)
}

/// Every schedule that starts exactly at the source.
fn paths() -> impl Iterator<Item = AffinePath> {
    let names = ["linear", "trig", "polynomial:2", "linear-vp"];
    names.into_iter().flat_map(str::parse::<NamedSchedule>).map(AffinePath::new)
}

/// `rows` points of `from`, in `f64`, so that errors are the method's and not rounding.
fn draw(from: &impl Distribution, rows: usize, seed: u64) -> Tensor<2> {
    from.sequence(Key::new(seed), 0..rows, &Device::flex()).cast(DType::F64)
}

/// The larger of two errors; a NaN counts as infinite.
fn worse(a: f64, b: f64) -> f64 {
    if b.is_nan() { f64::INFINITY } else { a.max(b) }
}

fn largest<const D: usize>(difference: Tensor<D>) -> Measured {
    Ok(fm_core::tensor::to_vec::<f64, D>(difference.abs())?.into_iter().fold(0.0, worse))
}
