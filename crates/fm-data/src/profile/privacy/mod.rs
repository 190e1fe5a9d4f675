//! Finds what is private in a table that has just been read, and takes it out.

mod entities;
mod frequent;
mod identical;
mod names;
pub mod personal;
pub mod placeholder;
mod repeats;
mod search;
mod shapes;

use std::collections::BTreeMap;

use fm_core::{Result, ensure};
use xxhash_rust::xxh3::xxh3_64;

pub use entities::{Entities, Entity};
pub use placeholder::Placeholder;

use crate::cells::missing::is_missing;
use crate::profile::tally::Tally;
use crate::table::names::abridged;
use crate::table::words::folded;
use crate::{ColumnType, Style, Table};
use names::Name;
use search::Search;

/// What the user has said about a table's columns, by position.
pub struct Declared<'a> {
    pub types: &'a BTreeMap<usize, ColumnType>,
    pub entity: Ownership,
}

/// How the entities of a table are told apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ownership {
    /// That is to be found out.
    Sought,
    /// By these columns; with none, identical rows belong together.
    By(Vec<usize>),
    /// Each row is one.
    Rows,
}

/// The value that stands for the key in `cell` until its table is protected.
pub fn key_value(cell: &str) -> f64 {
    let is_plain = cell.bytes().all(|byte| byte.is_ascii_graphic() && !byte.is_ascii_uppercase());
    let hash = if is_plain { xxh3_64(cell.as_bytes()) } else { xxh3_64(folded(cell).as_bytes()) };
    (hash >> 11) as f64
}

/// Finds the entities of `table`, makes identifiers of the columns that single them out, and forgets
/// the values of all identifiers.
pub fn protect(mut table: Table, declared: Declared<'_>) -> Result<Table> {
    let Declared { types, entity } = declared;
    let dim = table.schema().dim();
    let names: Vec<Name> =
        (0..dim).map(|column| Name::new(&table.schema().label(column))).collect();
    let public: Vec<usize> =
        (0..dim).filter(|column| types.get(column) == Some(&ColumnType::Category)).collect();
    let entities = find_entities(&table, &names, &entity, &public);

    let inferred: Vec<usize> = (0..dim).filter(|column| !types.contains_key(column)).collect();
    for &column in &inferred {
        let is_key = entity == Ownership::By(vec![column])
            && matches!(table.schema().kind(column), ColumnType::Category | ColumnType::Integer);
        if table.schema().conditions.contains(&column) {
            refuse_personal_condition(&table, column)?;
        } else if is_key || singles_out(&table, column, &entities) {
            make_identifier(&mut table, column);
        }
    }
    let remarks = [entity_remark(&table, &entities), private_remark(&table, &inferred)];
    let table = remarks.into_iter().flatten().fold(forget_keys(table), Table::remarking);
    Ok(table.owned_by(entities, public))
}

/// `table` with just 0 or a missing value in each cell that samples get a placeholder for.
pub fn forget_keys(mut table: Table) -> Table {
    for column in 0..table.schema().dim() {
        if table.schema().kind(column).is_placeholder() {
            table.change_values(column, |_| 0.0);
        }
        let schema = table.schema_mut();
        if let Some(declared) = schema.declared.get_mut(&column)
            && !schema.categories.contains_key(&column)
        {
            declared.keep_categories(&[]);
        }
    }
    table
}

fn find_entities(
    table: &Table,
    names: &[Name],
    ownership: &Ownership,
    public: &[usize],
) -> Entities {
    if *ownership == Ownership::Rows {
        return Entities::separate(table.count());
    }
    let identical = Entities::of_identical_rows(table);
    let search = Search::new(table, names, &identical);
    let columns = match ownership {
        Ownership::By(columns) => columns.clone(),
        _ => search.entity(public),
    };
    if columns.is_empty() {
        return identical;
    }
    let attributes = search.attributes(&columns);
    let entities = Entities::by_columns(table, columns, attributes);
    // Rows that were entered again under new keys.
    let are_repeats = 2 * identical.entity().count < entities.entity().count;
    if are_repeats
        && *ownership == Ownership::Sought
        && 10 * entities.entity().count > 9 * table.count()
    {
        identical
    } else {
        entities
    }
}

/// Whether the values of `column` are keys, now that entities are counted and not rows.
fn singles_out(table: &Table, column: usize, entities: &Entities) -> bool {
    let kind = table.schema().kind(column);
    let is_attribute = entities.attributes().contains(&column);
    if entities.are_rows()
        || !(kind == ColumnType::Category || kind == ColumnType::Integer && is_attribute)
    {
        return false;
    }
    let tally = Tally::owned(table.column(column), entities);
    if kind == ColumnType::Category {
        let lone = tally.entries.iter().filter(|entry| !entry.is_shared());
        return 2 * lone.map(|entry| entry.rows as usize).sum::<usize>() > tally.rows;
    }
    let numbers: Vec<f64> = tally.values().collect();
    let name = table.schema().label(column);
    // Without a key, any column that could be one is taken for it.
    let is_key = |&column: &usize| table.schema().kind(column).is_placeholder();
    let has_key = entities.entity().columns.iter().any(is_key);
    personal::are_personal_numbers(&name, &numbers, tally.owners)
        || !has_key && personal::are_codes(&name, &numbers, tally.owners)
}

/// A run keeps the values of its conditions.
fn refuse_personal_condition(table: &Table, column: usize) -> Result<()> {
    let name = table.schema().label(column);
    let is_personal = match (table.schema().categories.get(&column), table.schema().kind(column)) {
        // A file of labels has no other column.
        _ if table.schema().dim() == 1 => false,
        (Some(words), _) => {
            let cells: Vec<&str> = words.iter().map(String::as_str).collect();
            personal::are_personal_words(&name, &cells, table.count())
        }
        (None, ColumnType::Integer) => {
            let numbers: Vec<f64> = Tally::of(table.column(column)).values().collect();
            personal::are_named_keys(&name, &numbers, table.count())
        }
        _ => false,
    };
    ensure!(
        !is_personal,
        "'{name}' looks personal, and a run keeps the values of a condition; if they are public, pass `types: {name}=category` or `types: {name}=integer`"
    );
    Ok(())
}

/// For a category, or a column of whole numbers.
fn make_identifier(table: &mut Table, column: usize) {
    let name = &table.schema().label(column);
    let placeholder = match table.schema_mut().categories.remove(&column) {
        Some(words) => {
            // So the rows are the same as if the column had been read as an identifier.
            table.change_values(column, |word| {
                if is_missing(&words[word as usize]) { f64::NAN } else { word }
            });
            Placeholder::like(
                name,
                words.iter().map(String::as_str).filter(|word| !is_missing(word)),
            )
        }
        None => {
            let values: Vec<f64> = Tally::of(table.column(column)).values().collect();
            let origin = table.schema().styles.get(&column).and_then(Style::origin);
            Placeholder::like_numbers(name, &values, origin.unwrap_or(0))
        }
    };
    let style = table.schema_mut().styles.entry(column).or_default();
    *style = Style::of_keys(std::mem::take(&mut style.gap), placeholder);
}

fn quoted(table: &Table, columns: &[usize]) -> String {
    let names = columns.iter().map(|&column| format!("'{}'", table.schema().label(column)));
    abridged(&names.collect::<Vec<_>>())
}

fn entity_remark(table: &Table, entities: &Entities) -> Option<String> {
    let Entity { columns, count } = entities.entity();
    let reason = match columns.as_slice() {
        _ if entities.are_rows() => return None,
        // A few repeated rows are no news.
        [] if 20 * count > 19 * table.count() => return None,
        [] => "identical rows count once".into(),
        columns => format!(
            "rows with the same {} count once; if that is wrong, pass `entity` a column or none",
            quoted(table, columns)
        ),
    };
    Some(format!("{} rows belong to {count} entities: {reason}", table.count()))
}

fn private_remark(table: &Table, inferred: &[usize]) -> Option<String> {
    let is_private = |column: &usize| table.schema().kind(*column) == ColumnType::Identifier;
    let private: Vec<usize> = inferred.iter().copied().filter(is_private).collect();
    let example = match private[..] {
        [] => return None,
        [only] => table.schema().label(only),
        _ => "NAME".into(),
    };
    Some(format!(
        "treated as private, so samples get placeholders: {}; to declare one public, pass `types: {example}=category`, or =integer for an amount",
        quoted(table, &private)
    ))
}
