//! Makes a table from cells. Every format of tables, and [`Table::from_columns`], goes through here,
//! so the same cells always get the same types and entities.

use std::collections::BTreeSet;

use super::choice::{Choice, Header};
use super::collect::{Heading, TypedColumn};
use super::infer::Content;
use super::privacy::{self, Declared};
use super::values;
use crate::cells::dialect::Dialect;
use crate::cells::missing::{MissingSpellings, is_missing};
use crate::cells::{are_values, date, number};
use crate::error::Reason;
use crate::table::storage::Storage;
use crate::{ColumnType, DateOrder, ReadOptions, Schema, Table};

/// The first rows of a table, which show how it spells its values.
pub struct FirstRows<'a> {
    /// The text cells of the column at a position.
    pub cells: &'a dyn Fn(usize) -> Vec<&'a str>,
    /// See [`Dialect::dots_may_group`].
    pub dots_may_group: bool,
}

impl FirstRows<'_> {
    /// The first rows that are looked at.
    pub const COUNT: usize = 2000;
}

pub struct Builder {
    /// The names of the chosen columns.
    names: Option<Vec<String>>,
    pub choice: Choice,
    pub dialect: Dialect,
    /// Whether the table is read by itself, and not like a model's data.
    is_training_data: bool,
}

impl Builder {
    /// Chooses among the columns of `header`. With `like`, they get the types of that schema.
    pub fn new(
        header: Header<'_>,
        first_rows: FirstRows<'_>,
        options: &ReadOptions,
        like: Option<&Schema>,
    ) -> Result<Self, Reason> {
        let choice = header.choose(options, like)?;
        let chosen = |names: &[String]| choice.picked.iter().map(|&at| names[at].clone()).collect();
        Ok(Self {
            names: header.names.map(chosen),
            dialect: dialect(&first_rows, &choice, options, like)?,
            choice,
            is_training_data: like.is_none(),
        })
    }

    /// One for each chosen column.
    pub fn headings(&self) -> impl Iterator<Item = Heading<'_>> {
        self.choice.picked.iter().enumerate().map(|(place, &position)| Heading {
            name: self.names.as_ref().map_or("", |names| &names[place]),
            position,
            asked: self.choice.types.get(&place).copied(),
            content: Content::Unknown,
            zone: None,
            is_condition: self.choice.conditions.contains(&place),
        })
    }

    /// The table of these `columns`, with its entities found and its identifiers forgotten.
    pub fn table(&self, columns: Vec<TypedColumn>, rows: usize) -> fm_core::Result<Table> {
        let mut schema =
            self.names.clone().map_or_else(|| Schema::unnamed(columns.len()), Schema::named);
        let mut storage = Storage::default();
        for (place, column) in columns.into_iter().enumerate() {
            let TypedColumn { values, style, categories, declared } = column;
            schema.declared.extend(declared.map(|declared| (place, declared)));
            storage.columns.push(values);
            schema.styles.insert(place, style);
            schema.categories.extend(categories.map(|categories| (place, categories)));
        }
        let table = Table::stored(schema, rows, storage).conditioned_on(&self.choice.conditions)?;
        if !self.is_training_data {
            return Ok(privacy::forget_keys(table));
        }
        let declared = Declared { types: &self.choice.types, entity: self.choice.entity.clone() };
        privacy::protect(table, declared)
    }
}

fn dialect(
    first_rows: &FirstRows<'_>,
    choice: &Choice,
    options: &ReadOptions,
    like: Option<&Schema>,
) -> Result<Dialect, Reason> {
    let mut values = Vec::new();
    for (place, &position) in choice.picked.iter().enumerate() {
        let column = (first_rows.cells)(position);
        let cells = || column.iter().copied();
        let holds_values = match choice.types.get(&place) {
            Some(&kind) => kind.is_numeric() || kind == ColumnType::Date,
            None => are_values(cells()) || values::starts_with_measures(cells()),
        };
        if holds_values {
            values.extend(column);
        }
    }
    let values = || values.iter().copied();

    let trained_mark = options.trained.as_ref().and_then(|trained| trained.decimal);
    let shown_mark = match options.decimal {
        Some(mark) => Some(mark),
        None => match number::decimal_mark(values(), first_rows.dots_may_group) {
            Ok(mark) => mark,
            Err(_) if trained_mark.is_some() => trained_mark,
            Err(cell) => {
                return Err(format!(
                    "'{cell}' could be a fraction or a number of thousands; pass `decimal: point` or `decimal: comma`"
                )
                .into());
            }
        },
    };
    let styles = || like.into_iter().flat_map(|like| like.styles.values());
    let trained_order = styles()
        .filter_map(|style| date::order_of(&style.calendar.as_ref()?.0))
        .find(|&order| order != DateOrder::YearFirst);
    let trained_gaps = styles().map(|style| style.gap.as_str());
    let gaps: BTreeSet<&str> =
        values().filter(|cell| is_missing(cell)).chain(trained_gaps).collect();
    let settled_styles = options.settled.as_ref().map(|settled| &settled.styles);
    let trained_styles = like.map(|like| &like.styles).or(settled_styles).into_iter().flatten();
    Ok(Dialect {
        shown_mark,
        dots_may_group: first_rows.dots_may_group,
        gaps: MissingSpellings {
            named: options.all_gaps().cloned().collect(),
            among_values: gaps.into_iter().map(Into::into).collect(),
        },
        asked_dates: options.dates,
        dates: date::order_shown(values().filter(|cell| cell.parse::<f64>().is_err()))
            .or(trained_order),
        trained: trained_styles
            .filter_map(|(&place, style)| Some((*choice.picked.get(place)?, style.clone())))
            .collect(),
    })
}
