//! Choosing columns by name or number.

use crate::error::Reason;
use crate::{Schema, Table};

/// The positions, from 0, that `wanted` picks from `count` columns: names, numbers from 1, or
/// ranges of numbers such as `2-5`. A name wins over a number.
pub fn select(
    wanted: &[String],
    names: Option<&[String]>,
    count: usize,
) -> Result<Vec<usize>, Reason> {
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

/// The `wanted` columns of `table`, or all of it if none are named.
pub fn keep(table: Table, wanted: &[String]) -> Result<Table, Reason> {
    if wanted.is_empty() {
        return Ok(table);
    }
    let (schema, values) = pick(table.schema(), table.values(), wanted)?;
    Ok(Table::new(schema, values)?)
}

/// The `wanted` columns of row-major `values`.
pub fn pick(
    schema: &Schema,
    values: &[f64],
    wanted: &[String],
) -> Result<(Schema, Vec<f64>), Reason> {
    let picked = select(wanted, schema.names.as_deref(), schema.dim())?;
    let names = schema
        .names
        .as_ref()
        .map(|names| picked.iter().map(|&index| names[index].clone()).collect());
    let values = values
        .chunks_exact(schema.dim())
        .flat_map(|row| picked.iter().map(|&index| row[index]))
        .collect();
    Ok((Schema { names, item_shape: vec![picked.len()], dtype: schema.dtype }, values))
}
