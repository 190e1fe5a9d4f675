//! The columns of some rows that are worth comparing, and their pictures.

use std::io;

use fm_data::{Codec, ColumnType, Schema};
use fm_eval::plot::{self, Cloud, Variable};

const DAY: f64 = 86_400.0;

/// Sets of rows without their constants and placeholders.
pub(crate) struct Gallery {
    pub variables: Vec<Variable>,
    /// Each set's label and row-major values.
    pub sets: Vec<(&'static str, Vec<f64>)>,
}

impl Gallery {
    pub fn of_model(codec: &Codec, sets: &[(&'static str, &[f64])]) -> Self {
        Self::new(codec.schema(), |column| codec.constant(column).is_none(), sets)
    }

    pub fn new(
        schema: &Schema,
        is_shown: impl Fn(usize) -> bool,
        sets: &[(&'static str, &[f64])],
    ) -> Self {
        let columns: Vec<usize> = (0..schema.dim())
            .filter(|&column| is_shown(column) && !schema.kind(column).is_placeholder())
            .collect();
        // Seconds since 1970 make a poor axis, so dates count days from the first.
        let axis = |&column: &usize| {
            let name = schema.label(column);
            let words = schema.value_names(column);
            let first = || {
                sets[0]
                    .1
                    .iter()
                    .skip(column)
                    .step_by(schema.dim())
                    .copied()
                    .fold(f64::INFINITY, f64::min)
            };
            match schema.kind(column) {
                ColumnType::Date => {
                    (Variable { name: format!("{name}, days"), words }, first(), DAY)
                }
                _ => (Variable { name, words }, 0.0, 1.0),
            }
        };
        let axes: Vec<_> = columns.iter().map(axis).collect();
        let placed = |values: &[f64]| {
            let rows = values.chunks_exact(schema.dim());
            rows.flat_map(|row| {
                columns
                    .iter()
                    .zip(&axes)
                    .map(|(&column, (_, origin, unit))| (row[column] - origin) / unit)
            })
            .collect()
        };
        let sets = sets.iter().map(|&(label, values)| (label, placed(values))).collect();
        Self { variables: axes.into_iter().map(|(variable, ..)| variable).collect(), sets }
    }

    fn clouds(&self) -> Vec<Cloud<'_>> {
        self.sets.iter().map(|(label, values)| Cloud { label, values }).collect()
    }

    pub fn points(&self) -> io::Result<Vec<u8>> {
        plot::points(&self.variables, &self.clouds())
    }

    pub fn marginals(&self) -> io::Result<Vec<u8>> {
        plot::marginals(&self.variables, &self.clouds())
    }
}
