//! What other programs note beside an Arrow type. Only notes that say nothing about the rows are kept.

use std::collections::BTreeMap;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Field, Schema};
use serde_json::{Value, json};

use super::cells::Cells;
use crate::DeclaredType;

/// Marks text that is read like a CSV file's, because its source declares no single type.
pub const UNTYPED: &str = "fm:untyped";
/// See [`CellType::of_cells`](super::gathered::CellType::of_cells).
pub const CELL_TYPES: &str = "fm:cell-types";
pub const EXTENSION: &str = "ARROW:extension:name";
pub const JSON: &str = "arrow.json";
/// A schema's description of all pandas dtypes, and here also one column's entry in that.
const PANDAS: &str = "pandas";
/// Lists the categories of a polars `Enum`, so it is written anew from those that are kept.
const POLARS_ENUM: &str = "_PL_ENUM_VALUES2";
const KEPT: [&str; 3] = [EXTENSION, "ARROW:extension:metadata", "_PL_CATEGORICAL2"];

/// Whether pandas saved its row labels in this column.
pub fn is_row_labels(field: &Field) -> bool {
    field.name().starts_with("__index_level_") && field.name().ends_with("__")
}

/// The type of each field of `schema`, before any of its cells are seen.
pub fn declared_types(schema: &Schema) -> Vec<Option<DeclaredType>> {
    let pandas = schema.metadata().get(PANDAS).and_then(|json| serde_json::from_str(json).ok());
    let pandas: Value = pandas.unwrap_or_default();
    let entries = pandas["columns"].as_array().into_iter().flatten();
    let entries: BTreeMap<_, _> =
        entries.map(|entry| (entry["field_name"].as_str(), entry)).collect();
    let declared = |field: &Field| {
        let mut metadata = BTreeMap::new();
        for (key, value) in field.metadata().iter() {
            if KEPT.contains(&key.as_str()) {
                metadata.insert(key.clone(), value.clone());
            } else if key == POLARS_ENUM {
                metadata.insert(key.clone(), String::new());
            }
        }
        if let Some(entry) = entries.get(&Some(field.name().as_str())) {
            metadata.insert(PANDAS.into(), entry.to_string());
        }
        (!field.metadata().contains_key(UNTYPED)).then(|| DeclaredType {
            data_type: field.data_type().clone(),
            has_nulls: false,
            is_ordered: field.dict_is_ordered() == Some(true),
            categories: Vec::new(),
            metadata,
        })
    };
    schema.fields().iter().map(|field| declared(field)).collect()
}

/// The field for arrays like `example`. It has the notes of `declared` if it still has that type.
pub fn field(name: &str, example: &ArrayRef, declared: Option<&DeclaredType>) -> Field {
    let field = Field::new(name, example.data_type().clone(), true);
    let Some(declared) = declared.filter(|declared| declared.data_type == *example.data_type())
    else {
        return field;
    };
    let mut metadata = declared.metadata.clone();
    if let (Some(listed), DataType::Dictionary(..)) =
        (metadata.get_mut(POLARS_ENUM), field.data_type())
        && let Ok(Cells::Coded(_, categories)) = Cells::of(example)
    {
        *listed = categories.texts().map(|text| format!("{};{text}", text.len())).collect();
    }
    field.with_dict_is_ordered(declared.is_ordered).with_metadata(metadata)
}

/// The schema of `fields`, with their pandas entries gathered where pandas looks for them.
pub fn schema(mut fields: Vec<Field>) -> Schema {
    let entry =
        |field: &mut Field| serde_json::from_str(&field.metadata_mut().remove(PANDAS)?).ok();
    let entries: Vec<Value> = fields.iter_mut().filter_map(entry).collect();
    let pandas = json!({ "index_columns": [], "columns": entries }).to_string();
    let metadata = BTreeMap::from_iter((!entries.is_empty()).then(|| (PANDAS.to_owned(), pandas)));
    Schema::new_with_metadata(fields, metadata)
}
