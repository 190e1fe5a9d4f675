//! Turns the cells of one column into values.
//!
//! Cells are only counted at first, so that the type rests on all of them and each spelling is
//! parsed once. A column with too many spellings for that gets its type early.

use std::collections::{BTreeMap, HashMap};

use super::infer::{self, Content};
use super::parser::{Parser, commonest};
use super::privacy::personal::are_personal_numbers;
use crate::cells::date::{Calendar, Convention};
use crate::cells::dialect::Dialect;
use crate::cells::fault::Fault;
use crate::cells::measure::Measure;
use crate::cells::number::HUGE;
use crate::cells::spellings::{Place, Spelling, Spellings};
use crate::limits::MAX_CATEGORIES;
use crate::table::storage::Column;
use crate::table::words::{canonical, folded};
use crate::{ColumnType, DateOrder, DeclaredType, Placeholder, Style};

/// A column whose type is known.
pub struct TypedColumn {
    pub values: Column,
    pub style: Style,
    pub categories: Option<Vec<String>>,
    pub declared: Option<DeclaredType>,
}

/// What is known of a column before its cells are read.
pub struct Heading<'a> {
    /// Empty if there is no header.
    pub name: &'a str,
    /// Its position in the input, from 0.
    pub position: usize,
    /// The type that the user or the model asks for.
    pub asked: Option<ColumnType>,
    pub content: Content,
    /// The time zone that its type names.
    pub zone: Option<&'a str>,
    pub is_condition: bool,
}

impl Heading<'_> {
    /// What a message calls the column.
    fn title(&self) -> String {
        match self.name {
            "" => format!("column {}", self.position + 1),
            name => format!("column '{name}'"),
        }
    }

    /// The setting that gives the column this type.
    fn setting(&self, kind: ColumnType) -> String {
        match self.name {
            "" => format!("`types: {}={kind}`", self.position + 1),
            name => format!("`types: {name}={kind}`"),
        }
    }
}

pub struct Collector<'a> {
    heading: Heading<'a>,
    dialect: &'a Dialect,
    /// The style of the model's column, if the table is read like a model's data.
    trained: Option<&'a Style>,
    state: State,
}

enum State {
    Counting(Spellings, Vec<u16>),
    Parsing(Box<Parser>, Vec<f64>),
}

impl<'a> Collector<'a> {
    pub fn new(heading: Heading<'a>, dialect: &'a Dialect) -> Self {
        Self {
            trained: dialect.trained.get(&heading.position),
            heading,
            dialect,
            state: State::Counting(Spellings::default(), Vec::new()),
        }
    }

    /// Makes room for so many `rows` in all.
    pub fn reserve(&mut self, rows: usize) {
        match &mut self.state {
            State::Counting(_, indices) => {
                indices.reserve_exact(rows.saturating_sub(indices.len()))
            }
            State::Parsing(_, values) => values.reserve_exact(rows.saturating_sub(values.len())),
        }
    }

    /// Whether cells are still counted, and not parsed one by one.
    #[inline]
    pub fn is_counting(&self) -> bool {
        matches!(self.state, State::Counting(..))
    }

    /// While cells are counted, adds those that [`Collector::push`] gave these `numbers`. Says how many.
    #[inline]
    pub fn repeat(&mut self, numbers: impl Iterator<Item = u16>) -> usize {
        let State::Counting(spellings, indices) = &mut self.state else { return 0 };
        let before = indices.len();
        indices.extend(numbers.inspect(|&number| spellings.repeat(number)));
        indices.len() - before
    }

    /// Adds `numbers` as long as their text would tell no more, and says how many.
    #[inline]
    pub fn take_numbers(&mut self, numbers: impl Iterator<Item = f64>) -> usize {
        let exact = numbers.take_while(|number| number.abs() < HUGE);
        self.take(exact.map(|number| number + 0.0), Parser::takes_numbers_as_they_are)
    }

    /// The same for dates, in seconds since 1970 in UTC.
    #[inline]
    pub fn take_dates(&mut self, seconds: impl Iterator<Item = f64>) -> usize {
        self.take(seconds, Parser::takes_dates_as_they_are)
    }

    #[inline]
    fn take(
        &mut self,
        new: impl Iterator<Item = f64>,
        allows: impl Fn(&Parser, &Dialect) -> bool,
    ) -> usize {
        let State::Parsing(parser, values) = &mut self.state else { return 0 };
        let before = values.len();
        if allows(parser, self.dialect) {
            values.extend(new);
        }
        values.len() - before
    }

    /// Adds `cell`, and gives its number if cells are counted.
    #[inline]
    pub fn push(&mut self, cell: &[u8], place: Place) -> Result<Option<u16>, String> {
        const NOT_UTF8: Fault = Fault::new("is not UTF-8").remedy("save the file as CSV UTF-8");
        let outcome = match &mut self.state {
            State::Counting(spellings, indices) => spellings
                .add(cell, place)
                .inspect(|&index| indices.push(index))
                .map(Some)
                .ok_or(NOT_UTF8),
            State::Parsing(parser, values) => std::str::from_utf8(cell)
                .map_err(|_| NOT_UTF8)
                .and_then(|cell| parser.parse(cell, 1, self.dialect))
                .map(|value| values.push(value))
                .map(|()| None),
        };
        let number = outcome
            .map_err(|fault| self.complaint(&String::from_utf8_lossy(cell), place, fault))?;
        match &self.state {
            // One more is left for the missing value.
            State::Counting(spellings, _) if spellings.len() > MAX_CATEGORIES + 1 => {
                self.stop_counting().map(|()| None)
            }
            _ => Ok(number),
        }
    }

    fn complaint(&self, cell: &str, place: Place, fault: Fault) -> String {
        let cell: String = cell.chars().take(60).collect();
        let remedy = match (fault.remedy, self.heading.asked) {
            (Some(remedy), _) => remedy.into(),
            (None, Some(_)) => {
                "correct it, or pass it to `gaps` if it means a missing value".into()
            }
            (None, None) => format!(
                "correct it, pass it to `gaps` if it means a missing value, or pass {} or {}",
                self.heading.setting(ColumnType::Category),
                self.heading.setting(ColumnType::Identifier)
            ),
        };
        format!("{place}, {}: {cell:?} {}; {remedy}", self.heading.title(), fault.cause)
    }

    fn column_type(&self, cells: &[Spelling<'_>]) -> ColumnType {
        let Heading { name, asked, content, is_condition, .. } = self.heading;
        asked
            .unwrap_or_else(|| infer::column_type(name, cells, self.dialect, content, is_condition))
    }

    fn stop_counting(&mut self) -> Result<(), String> {
        let State::Counting(spellings, indices) = &self.state else { return Ok(()) };
        let cells = spellings.all();
        let kind = self.column_type(&cells);
        if matches!(kind, ColumnType::Category | ColumnType::Boolean) {
            return Err(format!(
                "{} has more than {MAX_CATEGORIES} categories, which is the limit; leave it out with `columns`, or pass {}",
                self.heading.title(),
                self.heading.setting(ColumnType::Identifier)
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
            true => Measure::of_column(cells, self.dialect.mark(), self.trained),
            false => Measure::default(),
        };
        let mut parser =
            Parser::new(kind, Calendar::new(convention).in_zone(self.heading.zone), scale);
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
                "{}: '{cell}' could have its day or its month first; pass `dates: day-first` or `dates: month-first`",
                self.heading.title()
            )
        })
    }

    pub fn finish(mut self, rows: usize) -> Result<TypedColumn, String> {
        let state =
            std::mem::replace(&mut self.state, State::Counting(Spellings::default(), Vec::new()));
        let (parser, mut column) = match state {
            State::Parsing(parser, values) => (*parser, Column::Plain(values)),
            State::Counting(spellings, indices) => {
                let cells = spellings.all();
                let kind = self.column_type(&cells);
                if matches!(kind, ColumnType::Category | ColumnType::Boolean) {
                    return Ok(self.categories(&cells, indices, kind));
                }
                let (parser, levels) = self.parse_all(kind, &cells)?;
                (parser, Column::Listed { levels, indices })
            }
        };
        let mut style = parser.finish(self.heading.name, self.trained, column.occurring_mut());
        if self.heading.asked.is_none() && style.kind == ColumnType::Number {
            self.refine(&mut style, &column, rows);
        }
        Ok(TypedColumn { values: column, style, categories: None, declared: None })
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
        if !self.heading.is_condition
            && style.unit.is_none()
            && are_personal_numbers(self.heading.name, &numbers, filled)
        {
            *style = Style::of_keys(
                std::mem::take(&mut style.gap),
                Placeholder::like_numbers(self.heading.name, &sorted, origin),
            );
        }
    }

    /// The column of sorted categories whose rows have these `indices` into `cells`.
    fn categories(
        &self,
        cells: &[Spelling<'_>],
        indices: Vec<u16>,
        kind: ColumnType,
    ) -> TypedColumn {
        let has_empty = cells.iter().any(|cell| cell.text.is_empty());
        let spelled: Vec<String> = cells.iter().map(|cell| canonical(cell.text)).collect();
        let mut counts = BTreeMap::new();
        let mut gaps = BTreeMap::new();
        for (word, cell) in spelled.iter().zip(cells) {
            // Where a column has a type, nobody needs to spell a null as `NA`.
            let is_meant = match self.heading.content {
                Content::Words => true,
                Content::Text => has_empty || word == "NA",
                _ => has_empty,
            };
            let tally =
                if self.dialect.gaps.among_words(word, is_meant) { &mut gaps } else { &mut counts };
            *tally.entry(word.clone()).or_insert(0) += cell.count;
        }
        let mut usual: HashMap<String, (usize, &String)> = HashMap::new();
        for (word, &count) in &counts {
            let best = usual.entry(folded(word)).or_insert((count, word));
            *best = (*best).max((count, word));
        }
        // `Yes` once among many `yes` is a slip, but `a` and `A` may both be grades.
        let meant = |word: &'_ String| {
            let (most, common) = usual[&folded(word)];
            let count = *counts.get(word)?;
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
        TypedColumn {
            values: Column::Listed { levels, indices },
            style: Style { kind, gap: commonest(gaps), ..Style::default() },
            categories: Some(words),
            declared: None,
        }
    }
}
