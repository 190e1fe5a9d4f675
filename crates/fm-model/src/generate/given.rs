//! Cells that samples must have.

use std::ops::Range;

use fm_core::{Error, Key, ensure};
use fm_data::{Codec, Purpose, Schema, Table};
use fm_kernels::parallel;

use super::source::Draw;
use crate::{Result, Spec};

/// What the samples are given.
#[derive(Clone, Debug, Default)]
#[allow(clippy::large_enum_variant)]
pub enum Given {
    /// Nothing. Conditions are drawn to be like those of the training data.
    #[default]
    Training,
    /// These columns have these values, and the rest is drawn to fit them.
    Values(Vec<(String, String)>),
    /// One row per sample: its conditions, as in [`Schema::of_conditions`], or else the columns that
    /// the table names, with all conditions among them.
    Rows(Table),
}

impl Given {
    /// The model's positions of the given columns.
    pub(crate) fn positions(&self, schema: &Schema) -> Result<Vec<usize>> {
        Ok(match self {
            Self::Training => Vec::new(),
            Self::Values(values) => schema.positions(values.iter().map(|(name, _)| name))?,
            Self::Rows(table) if table.schema().dim() <= schema.conditions.len() => {
                schema.conditions.clone()
            }
            Self::Rows(table) => {
                let positions = schema.positions(table.schema().labels())?;
                ensure!(
                    schema.conditions.iter().all(|condition| positions.contains(condition)),
                    "a table of given cells needs all of the model's conditions"
                );
                positions
            }
        })
    }
}

/// Given cells, checked against a model.
#[derive(Clone)]
pub(crate) struct Fixed {
    /// One row for each sample, unless `is_shared`. A NaN is open.
    pub cells: Table,
    pub is_shared: bool,
    /// The model's position of each of its columns.
    pub positions: Vec<usize>,
    pub purpose: Purpose,
    key: Key,
    /// If the cells come again after so many samples, the place of each of their rows among those.
    recurrence: Option<(usize, Vec<usize>)>,
}

impl Fixed {
    pub fn of(given: &Given, spec: &Spec, count: usize, seed: u64) -> Result<Option<Self>> {
        let codec = &spec.codec;
        let positions = given.positions(spec.codec.schema())?;
        let (cells, is_shared) = match given {
            Given::Values(values) if !values.is_empty() => {
                let values =
                    codec.schema().parse_given(values)?.into_iter().map(|(_, value)| value);
                (Table::new(Schema::unnamed(positions.len()), values.collect())?, true)
            }
            Given::Rows(table) => {
                ensure!(
                    table.count() == count,
                    "there are {} rows of conditions for {count} samples",
                    table.count()
                );
                let mut columns = codec.schema().of_columns(&positions);
                if positions.len() > codec.schema().conditions.len() {
                    // The table's own names have chosen these columns.
                    columns.names.clone_from(&table.schema().names);
                }
                let table = table.aligned_to(&columns)?;
                table
                    .refuse_missing(columns.conditions, "the model must be given its conditions")?;
                for (column, &position) in positions.iter().enumerate() {
                    codec.check_categories(&table, column, position)?;
                }
                (table, false)
            }
            _ => return Ok(None),
        };
        for (column, &position) in positions
            .iter()
            .enumerate()
            .filter(|(_, position)| !codec.schema().conditions.contains(position))
        {
            for (row, value) in (1..).zip(cells.column(column)).filter(|(_, value)| !value.is_nan())
            {
                match codec.check_given(position, value) {
                    Err(cause) if !is_shared => {
                        return Err(Error::Invalid(format!("row {row}: {cause}")).into());
                    }
                    checked => checked?,
                }
            }
        }
        let fixed = Self { is_shared, ..Self::listed(cells, positions, Key::new(seed)) };
        fixed.refuse_contradictions(codec)?;
        if is_shared && !codec.rules().is_empty() {
            let (row, _) = fixed.rows(codec, &Draw::all(0..1));
            if let Some(reason) = codec.obstacle(None, &row) {
                return Err(
                    Error::Invalid(format!("no row can have the given cells: {reason}")).into()
                );
            }
        }
        Ok(Some(fixed))
    }

    /// One row of `cells` for each sample, whose columns are those at `positions`.
    pub fn listed(cells: Table, positions: Vec<usize>, key: Key) -> Self {
        Self {
            cells,
            is_shared: false,
            positions,
            purpose: Purpose::Given,
            key: key.purpose("given"),
            recurrence: None,
        }
    }

    /// The same cells for only some samples: those at these `places` in every run of `period`.
    pub fn recurring(self, period: usize, places: Vec<usize>) -> Self {
        Self { recurrence: Some((period, places)), ..self }
    }

    /// These `rows` of `table`, whose missing values are to be filled. Only the columns at `positions` count.
    pub fn to_fill(
        table: &Table,
        rows: &[usize],
        positions: Vec<usize>,
        seed: u64,
    ) -> Result<Self> {
        let cells =
            rows.iter().flat_map(|&row| positions.iter().map(move |&at| table.get(row, at)));
        let cells = Table::new(Schema::unnamed(positions.len()), cells.collect())?;
        Ok(Self { purpose: Purpose::Filling, ..Self::listed(cells, positions, Key::new(seed)) })
    }

    fn refuse_contradictions(&self, codec: &Codec) -> Result<()> {
        let schema = codec.schema();
        let mut row = vec![f64::NAN; schema.dim()];
        for index in (0..self.cells.count()).take_while(|_| !codec.rules().is_empty()) {
            self.read(index, &mut row);
            let Some(rule) = codec.contradiction(&row) else { continue };
            let given = rule.columns().into_iter().filter(|&column| !row[column].is_nan());
            let cells: Vec<String> = given
                .map(|column| {
                    format!("{}={}", schema.label(column), schema.cell(column, row[column]))
                })
                .collect();
            let place = if self.is_shared { String::new() } else { format!("row {}: ", index + 1) };
            return Err(Error::Invalid(format!(
                "{place}{} would break the rule: {}",
                cells.join(" with "),
                rule.words(schema)
            ))
            .into());
        }
        Ok(())
    }

    /// Writes the cells of sample number `sample` into `row`.
    fn read(&self, sample: usize, row: &mut [f64]) {
        let from = match &self.recurrence {
            Some((period, places)) => {
                places.iter().position(|&place| place == sample % period).unwrap_or(0)
            }
            None if self.is_shared => 0,
            None => sample,
        };
        for (column, &position) in self.positions.iter().enumerate() {
            row[position] = self.cells.get(from, column);
        }
    }

    /// The cells of these samples, and their codes if any of them is modelled. Both are NaN elsewhere.
    pub fn rows(&self, codec: &Codec, samples: &[Draw]) -> (Vec<f64>, Option<Vec<f32>>) {
        let schema = codec.schema();
        let dim = codec.dim();
        let columns = codec.schema().dim();
        let mut values = vec![f64::NAN; samples.len() * columns];
        for (row, sample) in values.chunks_exact_mut(columns).zip(samples) {
            self.read(sample.row, row);
        }
        let codes =
            self.positions.iter().any(|position| !schema.conditions.contains(position)).then(
                || {
                    let mut codes = vec![0.0; samples.len() * dim];
                    parallel::for_rows(&mut codes, dim, 1000 * columns, |row, code| {
                        let mut rng = samples[row].key(self.key).rng();
                        codec.encode_modelled(
                            &values[row * columns..][..columns],
                            self.purpose,
                            &mut rng,
                            code,
                        );
                    });
                    codes
                },
            );
        (values, codes)
    }

    /// The code of each condition that `row` gives, and its place among the conditions' codes.
    pub fn condition_parts(
        &self,
        codec: &Codec,
        row: usize,
    ) -> impl Iterator<Item = fm_core::Result<(Range<usize>, Vec<f32>)>> {
        let columns = self.positions.iter().enumerate();
        columns.filter(move |(_, position)| codec.schema().conditions.contains(position)).map(
            move |(column, &position)| {
                codec.encode_condition(position, self.cells.get(row, column))
            },
        )
    }

    /// The codes of each row's conditions. Those that are not given are 0.
    pub fn condition_codes(&self, codec: &Codec) -> Result<Vec<f32>> {
        let width = codec.conditioning().width();
        let mut codes = vec![0.0; self.cells.count() * width];
        for (row, code) in codes.chunks_exact_mut(width).enumerate() {
            for part in self.condition_parts(codec, row) {
                let (place, part) = part?;
                code[place].copy_from_slice(&part);
            }
        }
        Ok(codes)
    }
}
