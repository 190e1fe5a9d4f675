//! The cells of rows, as trees take them.

use fm_data::{Codec, ColumnType};
use fm_eval::Features;

const DAY: f64 = 86_400.0;

#[derive(Clone, Copy, Debug)]
enum View {
    Value,
    /// A date is also seen as these, which no cut of its value can find.
    Days,
    TimeOfDay,
    Weekday,
}

/// The columns that vary, and further views of the dates.
#[derive(Clone, Debug)]
pub(crate) struct FeatureMap {
    dim: usize,
    views: Vec<(usize, View)>,
    is_category: Vec<bool>,
}

impl FeatureMap {
    /// Without the column `left_out`.
    pub fn new(codec: &Codec, left_out: Option<usize>) -> Self {
        let schema = codec.schema();
        let varies = |&column: &usize| {
            Some(column) != left_out
                && (codec.constant(column).is_none() || codec.may_be_missing(column))
        };
        let views_of = |column: usize| match schema.kind(column) {
            ColumnType::Date => {
                vec![(column, View::Days), (column, View::TimeOfDay), (column, View::Weekday)]
            }
            _ => vec![(column, View::Value)],
        };
        let views: Vec<_> = (0..schema.dim()).filter(varies).flat_map(views_of).collect();
        let has_names =
            |column: usize| schema.categories.contains_key(&column) || schema.vocabulary.is_some();
        Self {
            dim: schema.dim(),
            is_category: views.iter().map(|view| has_names(view.0)).collect(),
            views,
        }
    }

    /// The column behind each feature.
    pub fn columns(&self) -> impl ExactSizeIterator<Item = usize> {
        self.views.iter().map(|view| view.0)
    }

    /// The features of the row-major `values`.
    pub fn values(&self, values: &[f64]) -> Vec<f32> {
        let feature = |value: f64, view: View| match view {
            View::Value => value.clamp(-1e38, 1e38),
            View::Days => value / DAY,
            View::TimeOfDay => value.rem_euclid(DAY),
            View::Weekday => (value / DAY).floor().rem_euclid(7.0),
        };
        let rows = values.chunks_exact(self.dim);
        rows.flat_map(|row| {
            self.views.iter().map(move |&(column, view)| feature(row[column], view) as f32)
        })
        .collect()
    }

    pub fn features<'a>(&'a self, values: &'a [f32]) -> Features<'a> {
        Features { values, is_category: &self.is_category }
    }
}
