//! Columns that are a place on a sphere or a torus.

use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use fm_core::{Manifold, Result, Rng, Sphere, Torus, ensure};
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::{Display, EnumString, VariantArray};

use super::moments::Moments;
use crate::encoding::Encoding;
use crate::profile::rounding::{Rounding, decimals_of};
use crate::{Purpose, Schema, Table};

/// How far rounding may have moved a unit vector or an angle.
const SLACK: f64 = 0.01;

/// The space that rows lie in.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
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
pub enum Geometry {
    /// Flat space.
    #[default]
    Euclidean,
    /// Latitude and longitude in degrees, or a unit vector of three or more columns.
    Sphere,
    /// Angles in radians.
    Torus,
}

/// One column, whose values come back from `low` on if they go round, and on `grid`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Coordinate {
    column: usize,
    low: f64,
    grid: Rounding,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ManifoldEncoding {
    is_sphere: bool,
    /// Latitude comes before longitude.
    coordinates: Vec<Coordinate>,
}

impl ManifoldEncoding {
    pub fn fit(table: &Table, geometry: Geometry) -> Result<Self> {
        let schema = table.schema();
        let is_sphere = geometry == Geometry::Sphere;
        let mut columns: Vec<usize> = schema.modelled().collect();
        for &column in &columns {
            let name = schema.label(column);
            let kind = schema.kind(column);
            ensure!(
                kind.is_numeric(),
                "'{name}' has the type {kind}, and is no coordinate; choose the coordinates with `columns`"
            );
        }
        table.refuse_missing(columns.iter().copied(), "a place needs all its coordinates")?;
        ensure!(
            columns.len() > usize::from(is_sphere),
            "a sphere takes latitude and longitude, or a unit vector; a torus at least one angle"
        );
        let is_degrees = is_sphere && columns.len() == 2;
        if is_degrees {
            let has = |column: usize, parts: &[&str]| {
                parts.iter().any(|part| schema.label(column).to_lowercase().contains(part))
            };
            columns.sort_by_key(|&column| {
                i32::from(has(column, &["lon", "lng"])) - i32::from(has(column, &["lat"]))
            });
        }
        let mut coordinates = Vec::new();
        for (index, (&column, stats)) in
            columns.iter().zip(Moments::of(table, &columns)).enumerate()
        {
            let (limit, meaning, half_turn) = match (is_degrees, index) {
                (true, 0) => (
                    90.0,
                    "a latitude lies within 90 degrees; name the columns lat and lon, or put latitude first",
                    90.0,
                ),
                (true, _) => (360.0, "a longitude lies within 360 degrees", 180.0),
                _ if is_sphere => (
                    1.0 + SLACK,
                    "a sphere takes unit vectors, or just latitude and longitude; choose those with `columns`",
                    1.0,
                ),
                _ => (TAU + SLACK, "a torus takes radians, within 2 pi", PI),
            };
            let name = schema.label(column);
            let furthest = if stats.high > -stats.low { stats.high } else { stats.low };
            ensure!(furthest.abs() <= limit, "'{name}' reaches {furthest}, but {meaning}");
            // A coarser grid would take a unit vector off the sphere.
            let decimals = decimals_of(table.column(column))
                .filter(|_| is_degrees || !is_sphere)
                .unwrap_or(7)
                .min(7);
            let starts_at_zero = stats.low >= 0.0 && stats.high > half_turn + SLACK;
            coordinates.push(Coordinate {
                column,
                low: if starts_at_zero { 0.0 } else { -half_turn },
                grid: Rounding { units: 1, decimals },
            });
        }
        let places = Self { is_sphere, coordinates };
        (0..table.count())
            .try_for_each(|row| places.check(row, |column| table.get(row, column)))
            .map(|()| places)
    }

    /// Refuses row number `row` if it is no place.
    pub fn check(&self, row: usize, value: impl Fn(usize) -> f64) -> Result<()> {
        let first = value(self.coordinates[0].column);
        let length =
            self.coordinates.iter().map(|one| value(one.column).powi(2)).sum::<f64>().sqrt();
        ensure!(
            !self.is_degrees() || first.abs() <= 90.0,
            "row {} has the latitude {first}, which is past a pole",
            row + 1
        );
        ensure!(
            self.is_degrees() || !self.is_sphere || (length - 1.0).abs() <= SLACK,
            "row {} has the length {length:.4}, but a sphere takes unit vectors",
            row + 1
        );
        Ok(())
    }

    fn is_degrees(&self) -> bool {
        self.is_sphere && self.coordinates.len() == 2
    }

    pub fn manifold(&self) -> Arc<dyn Manifold> {
        let count = self.coordinates.len();
        if self.is_sphere { Arc::new(Sphere(count.max(3))) } else { Arc::new(Torus(count)) }
    }

    /// The column and the range of the horizontal and the vertical axis of a map, if one shows all places.
    pub fn map_axes(&self) -> Option<[(usize, [f64; 2]); 2]> {
        let [first, second] = self.coordinates[..] else { return None };
        let axis = |one: Coordinate, span: f64| (one.column, [one.low, one.low + span]);
        Some(if self.is_sphere {
            [axis(second, 360.0), axis(first, 180.0)]
        } else {
            [axis(first, TAU), axis(second, TAU)]
        })
    }
}

impl Encoding for ManifoldEncoding {
    fn dim(&self, _: &Schema) -> usize {
        self.coordinates.len() + usize::from(self.is_degrees())
    }

    fn owners(&self, schema: &Schema) -> Vec<usize> {
        let columns = self.coordinates.iter().map(|one| one.column);
        if self.is_degrees() {
            columns.rev().cycle().take(self.dim(schema)).collect()
        } else {
            columns.collect()
        }
    }

    fn encode(&self, _: &Schema, row: &[f64], _: Purpose, _: &mut Rng, code: &mut [f32]) {
        let mut point: Vec<f64> = self.coordinates.iter().map(|one| row[one.column]).collect();
        if let (true, &[latitude, longitude]) = (self.is_sphere, &point[..]) {
            let (z, across) = latitude.to_radians().sin_cos();
            let (y, x) = longitude.to_radians().sin_cos();
            point = vec![across * x, across * y, z];
        }
        self.manifold().project(&mut point);
        code.iter_mut().zip(point).for_each(|(code, value)| *code = value as f32);
    }

    fn decode(&self, schema: &Schema, code: &[f32], row: &mut [f64]) {
        let at = |index: usize| f64::from(code[index]);
        for (index, &Coordinate { column, low, grid }) in self.coordinates.iter().enumerate() {
            let around = |angle: f64, turn: f64| {
                let rounded = grid.round(low + (angle - low).rem_euclid(turn));
                // Rounding must not leave the range at either end.
                if (low..low + turn).contains(&rounded) {
                    rounded
                } else {
                    grid.snap(low, f64::ceil)
                }
            };
            row[column] = schema.dtype.quantize(match (self.is_degrees(), index) {
                (true, 0) => grid.round(at(2).atan2(at(0).hypot(at(1))).to_degrees()),
                (true, _) => around(at(1).atan2(at(0)).to_degrees(), 360.0),
                _ if self.is_sphere => grid.round(at(index)),
                _ => around(at(index), TAU),
            });
        }
    }

    fn embed(&self, code: &[f32], point: &mut Vec<f32>) {
        if self.is_sphere {
            point.extend(code)
        } else {
            point.extend(code.iter().flat_map(|angle| [angle.cos(), angle.sin()]))
        }
    }

    fn describe(&self, _: &Schema, column: usize) -> String {
        let role = match (self.is_degrees(), self.coordinates[0].column == column) {
            (true, true) => "latitude, in degrees",
            (true, false) => "longitude, in degrees",
            _ if self.is_sphere => "part of a unit vector",
            _ => "an angle, in radians",
        };
        role.into()
    }
}
