use std::f64::consts::{PI, TAU};
use std::path::Path;

use fm_core::{Distribution, Key, Rng};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::{Display, EnumString, VariantArray};

use super::array::Array;
use super::{Input, Reader};
use crate::error::Reason;
use crate::table::storage::{Storage, Values};
use crate::{Dtype, Schema, Table};

/// A distribution in the plane that needs no file.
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
pub enum Builtin {
    /// Uniform on the unit squares of `[-2, 2]^2` whose `floor(x) + floor(y)` is even.
    Checkerboard,
    /// Eight Gaussians of deviation 0.08, evenly spaced on a circle of radius 2.
    Gaussians8,
    /// Two interleaved half circles of radius 1, with noise of deviation 0.05.
    Moons,
    /// Two arms of one and a half turns out to radius 2, with noise of deviation 0.05.
    Spirals,
    /// An S of two three-quarter circles of radius 1, with noise of deviation 0.05.
    SCurve,
}

impl Builtin {
    /// The rows that stand for the distribution when it is loaded by name.
    pub const ROWS: usize = 500_000;

    /// The set that `path` names, if it is no file but such a name.
    pub fn named(path: &Path) -> Option<Self> {
        path.to_str()?.parse().ok()
    }

    /// `rows` fixed points, in the columns `x` and `y`.
    ///
    /// # Panics
    /// If `rows` is 0.
    pub fn table(self, rows: usize, seed: u64) -> Table {
        assert!(rows > 0, "a table needs a row");
        let values = self.draw(rows, &mut Key::new(seed).purpose("built-in").rng());
        let schema = Schema { dtype: Dtype::F32, ..Schema::named(["x", "y"]) };
        let values = Values::Doubles(values.into_iter().map(f64::from).collect());
        Table::stored(schema, rows, Storage::of_block(values, 2))
    }

    fn point(self, rng: &mut Rng) -> [f64; 2] {
        let (along, side): (f64, f64) = (rng.random(), if rng.random() { 1.0 } else { -1.0 });
        let polar = |radius: f64, angle: f64| [radius * angle.cos(), radius * angle.sin()];
        let (center, deviation) = match self {
            Self::Checkerboard => {
                let column = (4.0 * along).floor();
                let pair = side + 1.0;
                // 22 bits, so that rounding to f32 cannot move a point onto the next square.
                let mut within = || f64::from(rng.random::<u32>() >> 10) / f64::from(1 << 22);
                return [column - 2.0 + within(), pair + column % 2.0 - 2.0 + within()];
            }
            Self::Gaussians8 => (polar(2.0, TAU * (8.0 * along).floor() / 8.0), 0.08),
            Self::Moons => {
                let [x, y] = polar(1.0, PI * along);
                ([0.5 + side * (x - 0.5), 0.25 + side * (y - 0.25)], 0.05)
            }
            Self::Spirals => (polar(2.0 * side * along.sqrt(), 3.0 * PI * along.sqrt()), 0.05),
            Self::SCurve => {
                let [cos, sin] = polar(1.0, 1.5 * PI * along);
                ([side * sin, side * (cos - 1.0)], 0.05)
            }
        };
        center.map(|value| value + deviation * rng.sample::<f64, _>(StandardNormal))
    }
}

pub struct Builtins;

impl Reader for Builtins {
    fn recognises(&self, input: Input<'_>) -> bool {
        input.dataset.builtin().is_some()
    }

    fn options(&self, _: Input<'_>) -> &[&str] {
        &["columns", "conditions"]
    }

    fn read(&self, Input { dataset, options, like }: Input<'_>) -> Result<Table, Reason> {
        let builtin: Builtin = dataset.name().to_string_lossy().parse()?;
        let rows = options.builtin_rows.map_or(Builtin::ROWS, usize::from);
        let (schema, storage) = builtin.table(rows, 0).into_parts();
        Array { schema, values: storage.block.values }.table(options, like)
    }
}

impl Distribution for Builtin {
    fn dim(&self) -> usize {
        2
    }

    fn fill(&self, rows: &mut [f32], rng: &mut Rng) {
        rows.as_chunks_mut().0.fill_with(|| self.point(rng).map(|value| value as f32));
    }
}
