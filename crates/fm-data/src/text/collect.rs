//! Turns the cells of one column into values.
//!
//! Cells are only counted at first, so that the type rests on all of them and each spelling is
//! parsed once. A column with too many spellings for that settles its type early.

use std::collections::{BTreeMap, HashMap};

use super::date::{Calendar, Convention};
use super::document::Dialect;
use super::infer;
use super::parser::{Parser, commonest};
use super::scale::Scale;
use super::spellings::{Place, Spelling, Spellings};
use crate::limits::MAX_CATEGORIES;
use crate::privacy::personal::are_personal_numbers;
use crate::storage::Column;
use crate::words::{canonical, folded};
use crate::{ColumnType, DateOrder, Placeholder, Style};

/// A column's values and style, and its words if it is a category.
pub type Collected = (Column, Style, Option<Vec<String>>);

pub struct Collector<'a> {
    name: String,
    /// How a message calls the column, and how an option does.
    title: [String; 2],
    asked: Option<ColumnType>,
    is_condition: bool,
    dialect: &'a Dialect,
    /// The style of the model's column, if the file is read like a model's data.
    trained: Option<&'a Style>,
    state: State,
}

enum State {
    Counting(Spellings, Vec<u16>),
    Parsing(Box<Parser>, Vec<f64>),
}

impl<'a> Collector<'a> {
    pub fn new(
        name: Option<&str>,
        position: usize,
        asked: Option<ColumnType>,
        is_condition: bool,
        dialect: &'a Dialect,
    ) -> Self {
        let (name, number) = (name.unwrap_or_default().to_owned(), (position + 1).to_string());
        let title = if name.is_empty() {
            [format!("column {number}"), number]
        } else {
            [format!("column '{name}'"), name.clone()]
        };
        Self {
            name,
            title,
            asked,
            is_condition,
            dialect,
            trained: dialect.trained.get(&position),
            state: State::Counting(Spellings::default(), Vec::new()),
        }
    }

    #[inline]
    pub fn push(&mut self, cell: &[u8], place: Place) -> Result<(), String> {
        const NOT_UTF8: &str = "is not UTF-8; save the file as CSV UTF-8";
        let outcome = match &mut self.state {
            State::Counting(spellings, indices) => {
                spellings.add(cell, place).map(|index| indices.push(index)).ok_or(NOT_UTF8)
            }
            State::Parsing(parser, values) => std::str::from_utf8(cell)
                .map_err(|_| NOT_UTF8)
                .and_then(|cell| parser.parse(cell, 1, self.dialect))
                .map(|value| values.push(value)),
        };
        outcome.map_err(|fault| self.complaint(&String::from_utf8_lossy(cell), place, fault))?;
        match &self.state {
            // One more is left for the gap.
            State::Counting(spellings, _) if spellings.len() > MAX_CATEGORIES + 1 => {
                self.stop_counting()
            }
            _ => Ok(()),
        }
    }

    fn complaint(&self, cell: &str, place: Place, fault: &str) -> String {
        let ([title, option], cell) = (&self.title, cell.chars().take(60).collect::<String>());
        let remedy = match self.asked {
            _ if fault.contains(';') => String::new(),
            Some(_) => "; correct it, or pass it to --gap if it means a missing value".into(),
            None => format!(
                "; correct it, pass it to --gap if it means a missing value, or pass --type '{option}=category' or --type '{option}=identifier'"
            ),
        };
        format!("{place}, {title}: {cell:?} {fault}{remedy}")
    }

    fn settle(&self, cells: &[Spelling<'_>]) -> ColumnType {
        self.asked.unwrap_or_else(|| {
            infer::column_type(&self.name, cells, self.dialect, self.is_condition)
        })
    }

    fn stop_counting(&mut self) -> Result<(), String> {
        let State::Counting(spellings, indices) = &self.state else { return Ok(()) };
        let (cells, [title, option]) = (spellings.all(), &self.title);
        let kind = self.settle(&cells);
        if matches!(kind, ColumnType::Category | ColumnType::Boolean) {
            return Err(format!(
                "{title} has more than {MAX_CATEGORIES} categories, which is the limit; leave it out with --columns, or pass --type '{option}=identifier'"
            ));
        }
        let (parser, levels) = self.parse_all(kind, &cells)?;
        self.state = State::Parsing(
            Box::new(parser),
            indices.iter().map(|&index| levels[usize::from(index)]).collect(),
        );
        Ok(())
    }

    fn parse_all(
        &self,
        kind: ColumnType,
        cells: &[Spelling<'_>],
    ) -> Result<(Parser, Vec<f64>), String> {
        let convention = match kind {
            ColumnType::Date => self.date_convention(cells)?,
            _ => DateOrder::DayFirst.into(),
        };
        let scale = match kind.is_numeric() {
            true => Scale::of_column(cells, self.dialect.mark, self.trained),
            false => Scale::default(),
        };
        let mut parser = Parser::new(kind, Calendar::new(convention), scale);
        let parse = |cell: &Spelling<'_>| {
            parser
                .parse(cell.text, cell.count, self.dialect)
                .map_err(|fault| self.complaint(cell.text, cell.first, fault))
        };
        let levels = cells.iter().map(parse).collect::<Result<_, _>>()?;
        Ok((parser, levels))
    }

    fn date_convention(&self, cells: &[Spelling<'_>]) -> Result<Convention, String> {
        Convention::of_column(cells, self.dialect, self.trained).map_err(|cell| {
            format!(
                "{}: '{cell}' could have its day or its month first; pass --dates day-first or --dates month-first",
                self.title[0]
            )
        })
    }

    pub fn finish(mut self, rows: usize) -> Result<Collected, String> {
        let state =
            std::mem::replace(&mut self.state, State::Counting(Spellings::default(), Vec::new()));
        let (parser, mut column) = match state {
            State::Parsing(parser, values) => (*parser, Column::Plain(values)),
            State::Counting(spellings, indices) => {
                let cells = spellings.all();
                let kind = self.settle(&cells);
                if matches!(kind, ColumnType::Category | ColumnType::Boolean) {
                    let (words, levels, gap) = self.vocabulary(&cells, kind);
                    return Ok((
                        Column::Listed { levels, indices },
                        Style { kind, gap, ..Style::default() },
                        Some(words),
                    ));
                }
                let (parser, levels) = self.parse_all(kind, &cells)?;
                (parser, Column::Listed { levels, indices })
            }
        };
        let mut style = parser.finish(&self.name, self.trained, column.occurring_mut());
        if self.asked.is_none() && style.kind == ColumnType::Number {
            self.refine(&mut style, &column, rows);
        }
        Ok((column, style, None))
    }

    /// Tells integers, and keys among them, from other numbers.
    fn refine(&self, style: &mut Style, column: &Column, rows: usize) {
        let mut values =
            column.occurring().iter().copied().filter(|value| !value.is_nan()).peekable();
        if values.peek().is_none() || !values.clone().all(|value| value.fract() == 0.0) {
            return;
        }
        style.kind = ColumnType::Integer;
        let mut sorted: Vec<f64> = values.collect();
        sorted.sort_unstable_by(f64::total_cmp);
        sorted.dedup();
        let origin = style.origin().unwrap_or(0);
        let numbers: Vec<f64> = sorted.iter().map(|value| origin as f64 + value).collect();
        let filled = (0..rows).filter(|&row| !column.get(row).is_nan()).count();
        if !self.is_condition
            && style.unit.is_none()
            && are_personal_numbers(&self.name, &numbers, filled)
        {
            *style = Style::of_keys(
                std::mem::take(&mut style.gap),
                Placeholder::like_numbers(&sorted, origin),
            );
        }
    }

    /// The sorted words, each spelling's index among them, and the usual spelling of a gap.
    fn vocabulary(
        &self,
        cells: &[Spelling<'_>],
        kind: ColumnType,
    ) -> (Vec<String>, Vec<f64>, String) {
        let has_empty = cells.iter().any(|cell| cell.text.is_empty());
        let spelled: Vec<String> = cells.iter().map(|cell| canonical(cell.text)).collect();
        let (mut counts, mut gaps) = (BTreeMap::new(), BTreeMap::new());
        for (word, cell) in spelled.iter().zip(cells) {
            let tally = if self.dialect.gaps.among_words(word, has_empty) {
                &mut gaps
            } else {
                &mut counts
            };
            *tally.entry(word.clone()).or_insert(0) += cell.count;
        }
        let mut usual: HashMap<String, (usize, &String)> = HashMap::new();
        for (word, &count) in &counts {
            let best = usual.entry(folded(word)).or_insert((count, word));
            *best = (*best).max((count, word));
        }
        // `Yes` once among many `yes` is a slip, but `a` and `A` may both be grades.
        let meant = |word: &'_ String| {
            let ((most, common), count) = (usual[&folded(word)], *counts.get(word)?);
            Some(if kind == ColumnType::Boolean || count == 1 && most > 1 {
                common.clone()
            } else {
                word.clone()
            })
        };
        let meant: Vec<Option<String>> = spelled
            .iter()
            .map(|word| counts.contains_key(word).then(|| meant(word)).flatten())
            .collect();
        let mut words: Vec<String> = meant.iter().flatten().cloned().collect();
        words.sort_unstable();
        words.dedup();
        let index = |word: &Option<String>| {
            word.as_ref()
                .and_then(|word| words.binary_search(word).ok())
                .map_or(f64::NAN, |index| index as f64)
        };
        let levels = meant.iter().map(index).collect();
        (words, levels, commonest(gaps))
    }
}
