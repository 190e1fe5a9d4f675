//! What the codes know of a column, in words and refusals.

use fm_core::{Error, Result, ensure};

use super::Tabular;
use super::column::ColumnEncoding;
use crate::table::schema::unknown_value;
use crate::{ColumnType, Schema};

/// An end of a column's range that only about one row of the data is near.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RareEnd {
    /// The column's position.
    pub column: usize,
    /// The end.
    pub value: f64,
    /// Where the stretch begins that the one row stands for.
    border: f64,
}

impl RareEnd {
    /// Whether `row` lies in that stretch.
    pub fn holds(&self, row: &[f64]) -> bool {
        let value = row[self.column];
        value == self.value || (value - self.border) * (self.value - self.border) > 0.0
    }
}

impl Tabular {
    /// Those of the numbers that are drawn and never missing, in data of so many `rows`.
    pub fn rare_ends(&self, rows: usize) -> Vec<RareEnd> {
        let drawn = (0..self.columns())
            .filter(|column| !self.hinted().contains(column) && !self.may_be_missing(*column));
        let ends = |column: usize| match &self.fields[column] {
            ColumnEncoding::Number(map) if self.timeline.extent(column).is_none() => map
                .rare_ends(rows)
                .map(|[value, border]| RareEnd { column, value, border })
                .collect(),
            _ => Vec::new(),
        };
        drawn.flat_map(ends).collect()
    }

    /// The range of the samples of a number or a date, and bounds on its real values.
    pub(super) fn extent(&self, field: usize) -> Option<[[f64; 2]; 2]> {
        match &self.fields[field] {
            ColumnEncoding::Number(map) => Some([map.range, map.limits.unwrap_or(map.range)]),
            _ => self.timeline.extent(field),
        }
    }

    pub(super) fn refuse_unknown(&self, schema: &Schema, column: usize, value: f64) -> Result<()> {
        let name = schema.label(column);
        let cell = |value| schema.cell(column, value);
        let all: Vec<f64> = match (&self.fields[column], self.extent(column)) {
            (ColumnEncoding::Constant(only), _) => only.iter().copied().collect(),
            (ColumnEncoding::Levels(levels), _) => levels.values().collect(),
            (_, Some([[low, high], [least, most]])) => {
                ensure!(
                    (least..=most).contains(&value),
                    "'{name}' ran from {} to {} in training, so the model knows nothing of {}",
                    cell(low),
                    cell(high),
                    cell(value)
                );
                return Ok(());
            }
            (_, None) => vec![0.0, 1.0],
        };
        if all.contains(&value) {
            return Ok(());
        }
        Err(unknown_value(&name, &cell(value), &all.into_iter().map(cell).collect::<Vec<_>>()))
    }

    pub(super) fn refuse_without_density(&self, schema: &Schema) -> Result<()> {
        let lack = |(field, encoding): (usize, &ColumnEncoding)| {
            let column = self.owner(field);
            let why: String = match encoding {
                _ if self.gaps.iter().any(|group| group.columns.contains(&column)) => {
                    "has missing values".into()
                }
                ColumnEncoding::Given | ColumnEncoding::Constant(_) => return None,
                _ if schema.categories.contains_key(&column) => "is a category".into(),
                _ if schema.kind(column) == ColumnType::Date => "is a date".into(),
                ColumnEncoding::Number(map) if map.is_smooth || self.hinted().contains(&field) => {
                    return None;
                }
                _ if field != column => "is often tied to another column".into(),
                ColumnEncoding::Derived => "takes only 2 values".into(),
                ColumnEncoding::Levels(levels) => {
                    format!("takes only {} values", levels.values().len())
                }
                ColumnEncoding::Number(map) if let Some((value, share)) = map.largest_mass() => {
                    format!(
                        "is exactly {} in {:.1}% of its rows",
                        schema.cell(column, value),
                        100.0 * share
                    )
                }
                _ => "repeats some values far more often than rounding explains".into(),
            };
            Some(format!("'{}' {why}, so it has no density", schema.label(column)))
        };
        let reason = self.fields.iter().enumerate().find_map(lack);
        reason.map_or(Ok(()), |reason| Err(Error::Invalid(reason)))
    }

    pub(super) fn summary(&self, schema: &Schema, column: usize) -> String {
        let cell = |value| schema.cell(column, value);
        let mut parts = vec![match (&self.fields[column], self.extent(column)) {
            _ if schema.kind(column).is_placeholder() => {
                let placeholder =
                    schema.styles.get(&column).and_then(|style| style.placeholder.as_ref());
                format!(
                    "not modelled; samples get {}",
                    placeholder.map_or("placeholders", |own| own.describe())
                )
            }
            (ColumnEncoding::Constant(value), _) => {
                value.map_or("always empty".into(), |value| format!("always {}", cell(value)))
            }
            (ColumnEncoding::Levels(levels), _) => format!("{} values", levels.values().len()),
            (_, Some([[low, high], _])) => format!("{} to {}", cell(low), cell(high)),
            (_, None) => "2 values".into(),
        }];
        for group in self.gaps.iter().filter(|group| group.columns.contains(&column)) {
            let patterns = group.patterns.iter().zip(&group.counts);
            let missing: u32 = patterns
                .filter(|(pattern, _)| pattern.contains(&column))
                .map(|(_, count)| count)
                .sum();
            parts.push(format!("{missing} missing"));
        }
        parts.join(", ")
    }
}
