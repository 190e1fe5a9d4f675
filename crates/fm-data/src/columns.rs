//! Choosing columns by name or number.

use crate::error::Reason;
use crate::{ReadOptions, Schema, Table};

/// The positions, from 0, that `wanted` picks from `count` columns: names, numbers from 1, or
/// ranges of numbers such as `2-5`. A name wins over a number.
fn select(wanted: &[String], names: Option<&[String]>, count: usize) -> Result<Vec<usize>, Reason> {
    let names = names.unwrap_or_default();
    let mut picked = Vec::new();
    for item in wanted.iter().map(|item| item.trim()) {
        let named: Vec<usize> = (0..names.len())
            .filter(|&index| names[index] == item || names[index].strip_prefix('\'') == Some(item))
            .collect();
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        match (named.as_slice(), first.parse::<usize>(), last.parse::<usize>()) {
            (&[index], ..) => picked.push(index),
            ([_, _, ..], ..) => {
                return Err(format!(
                    "several columns are called '{item}'; pick one by its number, from 1"
                )
                .into());
            }
            (_, Ok(first), Ok(last)) if 1 <= first && first <= last && last <= count => {
                picked.extend(first - 1..last)
            }
            _ if names.is_empty() => {
                return Err(format!("there is no column '{item}'; without a header, columns are numbered 1 to {count}").into());
            }
            _ => {
                return Err(format!(
                    "there is no column '{item}'; the columns are {}",
                    abridged(names)
                )
                .into());
            }
        }
    }
    let mut sorted = picked.clone();
    sorted.sort_unstable();
    match sorted.array_windows().find(|[a, b]| a == b) {
        Some([index, _]) => Err(format!("column {} is asked for twice", index + 1).into()),
        None => Ok(picked),
    }
}

/// A list for a message.
pub fn abridged(names: &[String]) -> String {
    const SHOWN: usize = 40;
    let rest = if names.len() > SHOWN { ",..." } else { "" };
    names[..names.len().min(SHOWN)].join(",") + rest
}

/// The columns to read, and the places among them of the conditions.
pub fn choose(
    options: &ReadOptions,
    names: Option<&[String]>,
    count: usize,
) -> Result<[Vec<usize>; 2], Reason> {
    let mut picked = if options.columns.is_empty() {
        (0..count).collect()
    } else {
        select(&options.columns, names, count)?
    };
    let conditions = select(&options.conditions, names, count)?;
    picked.extend(conditions.iter().filter(|column| !picked.contains(column)).collect::<Vec<_>>());
    let places = (0..picked.len()).filter(|&place| conditions.contains(&picked[place])).collect();
    Ok([picked, places])
}

/// The table of the chosen columns of row-major `values`.
pub fn keep(
    mut schema: Schema,
    mut values: Vec<f64>,
    options: &ReadOptions,
) -> Result<Table, Reason> {
    let [picked, conditions] = choose(options, schema.names.as_deref(), schema.dim())?;
    if !options.columns.is_empty() {
        values = values
            .chunks_exact(schema.dim())
            .flat_map(|row| picked.iter().map(|&index| row[index]))
            .collect();
        schema = schema.of_columns(&picked);
    }
    if let Some(index) = values.iter().position(|value| !value.is_finite()) {
        let (row, column) = (index / picked.len() + 1, picked[index % picked.len()] + 1);
        return Err(format!(
            "row {row}, column {column} (counting from 1) is {}; remove that row or fill it in",
            values[index]
        )
        .into());
    }
    Ok(Table::new(schema, values)?.conditioned_on(&conditions)?)
}
