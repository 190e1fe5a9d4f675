//! Puts drawn values into the empty cells of a frame, and leaves its other cells as they are.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch};
use arrow_schema::{ArrowError, DataType, Field};
use arrow_select::concat::concat;
use arrow_select::zip::zip;

use super::Frame;
use super::cells::Cells;
use super::convert::{cast, categorical, from_texts, value_type};
use super::metadata::{self, CELL_TYPES, declared_types};
use super::read::Categories;
use super::write::ColumnWriter;
use crate::Extra;
use crate::cells::number::is_code;
use crate::format::Filling;
use crate::{ColumnType, DeclaredType, Schema};

type Column = (Field, ArrayRef);

impl Frame {
    /// The frame after one `filling` by a `model`, whose columns are at the positions `picked`.
    pub(crate) fn filled(
        &self,
        picked: &[usize],
        model: &Schema,
        filling: Filling<'_>,
    ) -> Result<RecordBatch, ArrowError> {
        let mut places = vec![None; self.schema.fields().len()];
        for (place, &position) in picked.iter().enumerate() {
            places[position] = (!model.kind(place).is_placeholder()).then_some(place);
        }
        let mut columns = Vec::new();
        for (position, declared) in
            declared_types(&self.schema).into_iter().enumerate().take(self.width())
        {
            let own = self.whole_column(position, declared)?;
            columns.push(match places[position] {
                Some(place) => own.filled(place, model, filling)?,
                None if self.schema.field(position).metadata().contains_key(CELL_TYPES) => {
                    (self.schema.field(position).clone(), own.values)
                }
                None => own.unchanged()?,
            });
        }
        for (name, extra) in filling.extras {
            let values: ArrayRef = match extra {
                Extra::Whole(number) => Arc::new(Int64Array::from_value(*number, self.count())),
                Extra::Numbers(numbers) => {
                    let cells = numbers.iter().map(|number| (!number.is_nan()).then_some(*number));
                    Arc::new(cells.collect::<Float64Array>())
                }
            };
            let may_be_empty = matches!(extra, Extra::Numbers(_));
            columns.push((Field::new(name, values.data_type().clone(), may_be_empty), values));
        }
        let (fields, arrays) = columns.into_iter().unzip();
        RecordBatch::try_new(metadata::schema(fields).into(), arrays)
    }

    fn whole_column(
        &self,
        position: usize,
        mut declared: Option<DeclaredType>,
    ) -> Result<Own<'_>, ArrowError> {
        let field = self.schema.field(position);
        let mut categories = Categories::default();
        let mut chunks = Vec::new();
        for chunk in self.batches.iter().map(|batch| batch.column(position)) {
            categories.add(chunk);
            chunks.push(cast(chunk, value_type(field.data_type()))?);
        }
        if let Some(declared) = &mut declared {
            declared.categories = categories.listed;
        }
        let values = concat(&chunks.iter().map(AsRef::as_ref).collect::<Vec<_>>())?;
        Ok(Own { name: field.name(), declared, values })
    }
}

/// A column as the user gave it.
struct Own<'a> {
    name: &'a str,
    declared: Option<DeclaredType>,
    /// Without a dictionary.
    values: ArrayRef,
}

impl Own<'_> {
    fn with(&self, values: ArrayRef) -> Result<Column, ArrowError> {
        let values = match &self.declared {
            Some(DeclaredType {
                data_type: to @ DataType::Dictionary(_, own), categories, ..
            }) if **own == *values.data_type() => categorical(&values, categories, to)?,
            _ => values,
        };
        Ok((metadata::field(self.name, &values, self.declared.as_ref()), values))
    }

    /// Text without a type becomes numbers if nothing is lost by that.
    fn unchanged(&self) -> Result<Column, ArrowError> {
        let Some(texts) = self.values.as_string_opt::<i64>().filter(|_| self.declared.is_none())
        else {
            return self.with(self.values.clone());
        };
        let is_plain = |text: &str| !is_code(text) && !text.starts_with('+');
        let is_short = |text: &str| text.len() <= 15 || text.contains('.');
        let cells = || texts.iter().flatten();
        let types = [
            cells().all(is_plain).then_some(DataType::Int64),
            cells()
                .all(|text| {
                    is_plain(text) && is_short(text) && text.parse().is_ok_and(f64::is_finite)
                })
                .then_some(DataType::Float64),
            Some(DataType::Utf8),
        ];
        let typed = types.iter().flatten().find_map(|to| from_texts(texts, to).ok());
        self.with(typed.unwrap_or_else(|| self.values.clone()))
    }

    fn filled(
        &self,
        place: usize,
        model: &Schema,
        filling: Filling<'_>,
    ) -> Result<Column, ArrowError> {
        let before: Vec<f64> = filling.before.column(place).collect();
        let after: Vec<f64> = filling.after.column(place).collect();
        let whole =
            |writer: ColumnWriter<'_>| Ok((writer.field(self.name), writer.array(&after, 0)?));
        // A column with nothing in it shows no type of its own.
        if before.iter().all(|value| value.is_nan()) {
            return whole(ColumnWriter::new(model, place, model.declared.get(&place), after.len()));
        }
        let has_fractions = model.kind(place) == ColumnType::Number
            && model.declared.get(&place).is_none_or(|own| !own.data_type.is_integer());
        let mut schema = filling.before.schema().of_columns(&[place]);
        let Some(declared) = &self.declared else {
            let is_whole =
                !has_fractions && before.iter().all(|value| value.is_nan() || value.fract() == 0.0);
            if let Some(style) =
                schema.styles.get_mut(&0).filter(|style| is_whole && style.kind.is_numeric())
            {
                style.kind = ColumnType::Integer;
            }
            return whole(ColumnWriter::new(&schema, 0, None, after.len()));
        };
        let is_drawn =
            before.iter().zip(&after).map(|(old, new)| Some(old.is_nan() && !new.is_nan()));
        let is_drawn: BooleanArray = is_drawn.collect();
        if is_drawn.true_count() == 0 {
            return self.with(self.values.clone());
        }
        let data_type = match value_type(&declared.data_type) {
            own if own.is_integer() && has_fractions => DataType::Float64,
            own => own.clone(),
        };
        let plain = DeclaredType { data_type, ..declared.clone() };
        let writer = ColumnWriter::new(&schema, 0, Some(&plain), after.len());
        let own = match writer.data_type() {
            DataType::Utf8 if !self.values.data_type().is_string() => {
                let cells = Cells::of(&self.values)?;
                let texts = cells
                    .texts()
                    .enumerate()
                    .map(|(row, text)| (!cells.is_null(row)).then_some(text));
                from_texts(&texts.collect(), &DataType::Utf8)?
            }
            to => cast(&self.values, to)?,
        };
        self.with(zip(&is_drawn, &writer.array(&after, 0)?, &own)?)
    }
}
