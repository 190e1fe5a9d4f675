//! Reads the rows of a text file.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Chain, Cursor, Read};

use csv::ByteRecord;
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use fm_kernels::parallel;

use super::collect::Collector;
use super::gap::{Gaps, is_gap};
use super::layout::{Layout, cells, is_comment, reader};
use super::spellings::Place;
use super::{date, number, values};
use crate::columns::{Choice, Header};
use crate::error::Reason;
use crate::limits::check_size;
use crate::privacy::{self, Declared};
use crate::storage::Storage;
use crate::{DateOrder, DecimalMark, ReadOptions, Schema, Style, Table};

/// How much of a file decides its layout: several rows of the widest table.
const HEAD_BYTES: u64 = 8 << 20;
/// A last line that no text has. If it ends up inside a cell, a quote was never closed.
const END: &[u8] = b"\xff\0end";
const TOTALS: [&str; 5] = ["total", "totals", "grand total", "sum", "total:"];

/// How a file spells its values.
pub struct Dialect {
    pub mark: DecimalMark,
    /// The delimiter, if nothing has shown the mark and it is only assumed.
    unproven: Option<u8>,
    pub gaps: Gaps,
    /// The order of day and month that the user asked for.
    pub asked_dates: Option<DateOrder>,
    /// The order that the file's first rows show, or else the model's data.
    pub dates: Option<DateOrder>,
    /// The styles of the model that the file is read like, by position in the file.
    pub trained: BTreeMap<usize, Style>,
}

/// A file whose start has been read and understood.
pub struct Document<R> {
    pub rows: Records<R>,
    pub choice: Choice,
    pub dialect: Dialect,
    /// Whether it is read by itself, and not like a model's data.
    is_training_data: bool,
}

/// The rows of data, still to be read.
pub struct Records<R> {
    pub layout: Layout,
    /// Whether a row of bare delimiters is one whose cells are all missing, and not a blank.
    keeps_empty_rows: bool,
    input: Chain<Cursor<Vec<u8>>, DecodeReaderBytes<R, Vec<u8>>>,
}

impl<R: Read> Document<R> {
    /// `bytes` is the file's size, or 0 if that is unknown.
    pub fn open(
        bytes: u64,
        file: R,
        options: &ReadOptions,
        like: Option<&Schema>,
    ) -> Result<Self, Reason> {
        let mut rows = Records::open(file, options.header, like)?;
        rows.keeps_empty_rows = options.keeps_blank_rows;
        let (layout, head) = (&rows.layout, rows.input.get_ref().0.get_ref());
        let choice =
            Header { names: layout.names.as_deref(), count: layout.width }.choose(options, like)?;
        // Half the estimate, since later rows may be longer. It spares reading a file far past the limits.
        let line_ends = head.iter().filter(|&byte| Some(byte) == layout.line_end.last()).count();
        check_size(line_ends * (bytes / HEAD_BYTES) as usize / 2, choice.picked.len())?;
        let dialect = Dialect::of(layout, &choice, options, like)?;
        Ok(Self { rows, choice, dialect, is_training_data: like.is_none() })
    }

    pub fn table(self) -> Result<Table, Reason> {
        let Self {
            rows,
            choice: Choice { picked, conditions, types, entity },
            dialect,
            is_training_data,
        } = self;
        let names: Option<Vec<String>> = rows
            .layout
            .names
            .as_ref()
            .map(|names| picked.iter().map(|&column| names[column].clone()).collect());
        let collector = |(place, &column): (usize, &usize)| {
            let name = names.as_ref().map(|names| names[place].as_str());
            Collector::new(
                name,
                column,
                types.get(&place).copied(),
                conditions.contains(&place),
                &dialect,
            )
        };
        let mut collectors: Vec<Collector<'_>> = picked.iter().enumerate().map(collector).collect();
        let (mut totals, mut count) = ((0, None), 0);
        rows.for_each(|row, place| {
            count += 1;
            check_size(count, picked.len())?;
            let first = row.iter().find(|cell| !cell.is_empty());
            let is_total = first.is_some_and(|first| {
                TOTALS.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(first))
            });
            totals = (totals.0 + usize::from(is_total), is_total.then_some(place));
            Ok(collectors
                .iter_mut()
                .zip(&picked)
                .try_for_each(|(collector, &column)| collector.push(row[column], place))?)
        })?;
        if let (1, Some(place)) = totals {
            return Err(format!(
                "{place} holds totals, and not a record; remove it, or start it with '# '"
            )
            .into());
        }
        if count == 0 {
            return Err("there are no rows below the header".into());
        }
        let (mut schema, mut storage) = (
            names.map_or_else(|| Schema::unnamed(picked.len()), Schema::named),
            Storage::default(),
        );
        for (place, collected) in
            parallel::map(parallel::threads(), collectors, |collector| collector.finish(count))
                .into_iter()
                .enumerate()
        {
            let (column, style, words) = collected?;
            storage.columns.push(column);
            schema.styles.insert(place, style);
            schema.categories.extend(words.map(|words| (place, words)));
        }
        let table = Table::stored(schema, count, storage).conditioned_on(&conditions)?;
        if !is_training_data {
            return Ok(privacy::forget_keys(table));
        }
        Ok(privacy::protect(table, Declared { types: &types, entity })?)
    }
}

impl Dialect {
    /// Whether the value of `cell` rests on a decimal mark that the file's first rows did not show.
    #[inline]
    pub fn leaves_open(&self, cell: &str) -> bool {
        self.unproven.is_some_and(|delimiter| {
            cell.contains(if delimiter == b';' { &[',', '.'][..] } else { &[','] })
                && number::decimal_mark([cell].into_iter(), delimiter).is_err()
        })
    }

    fn of(
        layout: &Layout,
        choice: &Choice,
        options: &ReadOptions,
        like: Option<&Schema>,
    ) -> Result<Self, Reason> {
        let may_hold_values = |&(place, &column): &(usize, &usize)| {
            let cells = layout.sample.iter().map(|row| row.cell(column));
            let looks_so = || layout.has_values[column] || values::starts_with_measures(cells);
            choice
                .types
                .get(&place)
                .map_or_else(looks_so, |&kind| kind.is_numeric() || kind == crate::ColumnType::Date)
        };
        let columns: Vec<usize> = choice
            .picked
            .iter()
            .enumerate()
            .filter(may_hold_values)
            .map(|(_, &column)| column)
            .collect();
        let sample =
            || layout.sample.iter().flat_map(|row| columns.iter().map(|&column| row.cell(column)));
        let trained_mark = options.trained.as_ref().and_then(|trained| trained.decimal);
        let mark = options.decimal.map_or_else(|| number::decimal_mark(sample(), layout.delimiter).or_else(|cell| trained_mark.map(Some).ok_or(cell)), |mark| Ok(Some(mark))).map_err(|cell| {
            format!("'{cell}' could be a fraction or a number of thousands; pass --decimal point or --decimal comma")
        })?;
        let styles = || like.into_iter().flat_map(|like| like.styles.values());
        let mut trained_orders =
            styles().filter_map(|style| date::order_of(&style.calendar.as_ref()?.0));
        let trained_order = trained_orders.find(|&order| order != DateOrder::YearFirst);
        let trained_gaps = styles().map(|style| style.gap.as_str());
        let among_values: BTreeSet<&str> =
            sample().filter(|cell| is_gap(cell)).chain(trained_gaps).collect();
        Ok(Self {
            mark: mark.unwrap_or(DecimalMark::Point),
            unproven: mark.is_none().then_some(layout.delimiter),
            gaps: Gaps {
                named: options.all_gaps().cloned().collect(),
                among_values: among_values.into_iter().map(Into::into).collect(),
            },
            asked_dates: options.dates,
            dates: date::order_shown(sample().filter(|cell| cell.parse::<f64>().is_err()))
                .or(trained_order),
            trained: like
                .map(|like| &like.styles)
                .or(options.settled.as_ref().map(|settled| &settled.styles))
                .into_iter()
                .flatten()
                .filter_map(|(&place, style)| Some((*choice.picked.get(place)?, style.clone())))
                .collect(),
        })
    }
}

impl<R: Read> Records<R> {
    /// Reads as much of `file` as its layout needs.
    pub fn open(file: R, header: Option<bool>, like: Option<&Schema>) -> Result<Self, Reason> {
        let (mut input, mut head) = (DecodeReaderBytesBuilder::new().build(file), Vec::new());
        let is_whole =
            (input.by_ref().take(HEAD_BYTES).read_to_end(&mut head)? as u64) < HEAD_BYTES;
        let last_break = head.iter().rposition(|byte| b"\r\n".contains(byte));
        let lines = if is_whole {
            &head
        } else {
            &head[..last_break.ok_or("the first line is over 8 MiB long")?]
        };
        let layout = Layout::of(lines, header, like)?;
        if let Some(name) =
            layout.names.iter().flatten().find(|name| name.contains(char::REPLACEMENT_CHARACTER))
        {
            return Err(format!(
                "the column name '{name}' is not UTF-8; save the file as CSV UTF-8"
            )
            .into());
        }
        Ok(Self { layout, keeps_empty_rows: false, input: Cursor::new(head).chain(input) })
    }

    /// Calls `visit` with the cells of each row of data, of which there are at least the layout's width.
    pub fn for_each(
        self,
        mut visit: impl FnMut(&[&[u8]], Place) -> Result<(), Reason>,
    ) -> Result<(), Reason> {
        let Self { layout, keeps_empty_rows, input } = self;
        let input: Box<dyn Read + '_> = if keeps_empty_rows && layout.width == 1 {
            Box::new(Cursor::new(super::empty_lines::marked(input, &layout)?))
        } else {
            Box::new(input)
        };
        let (mut reader, mut record) =
            (reader(input.chain(layout.line_end).chain(END), layout.delimiter), ByteRecord::new());
        for _ in 0..layout.preamble {
            reader.read_byte_record(&mut record)?;
        }
        let mut rows = 0;
        while reader.read_byte_record(&mut record)? && record.as_slice() != END {
            if record.as_slice().ends_with(END) {
                return Err(format!(
                    "row {} opens a quote that is never closed; close it or remove it",
                    rows + 1
                )
                .into());
            }
            let mut row = Vec::with_capacity(record.len());
            row.extend(cells(&record, layout.delimiter));
            let filled = row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
            if filled == 0 && (2..layout.width).contains(&row.len()) {
                row.resize(layout.width, b"");
            }
            let fits = row.len() >= layout.width && filled <= layout.width;
            // Dashes alone are a ruled line. In a single column, only `""` can stand for an empty cell.
            let is_ruled =
                layout.width > 1 && row.iter().all(|cell| cell.iter().all(|&byte| byte == b'-'));
            let are_gaps = || row.iter().all(|cell| str::from_utf8(cell).is_ok_and(is_gap));
            let is_blank = (filled == 0 || is_ruled)
                && !(fits
                    && (keeps_empty_rows && are_gaps()
                        || layout.width == 1 && record.as_slice().is_empty()));
            if is_blank
                || row[0].starts_with(b"#") && !fits
                || is_comment(row[0]) && (filled == 1 || layout.has_values[0])
            {
                continue;
            }
            rows += 1;
            let place = Place { row: rows, line: line_before(reader.position(), &layout) as u32 };
            if !fits {
                return Err(format!(
                    "{place} has {} cells, but the table has {} columns",
                    row.len(),
                    layout.width
                )
                .into());
            }
            visit(&row, place)?;
        }
        Ok(())
    }
}

/// The line of the record that ends at `end`. The parser has passed its LF, but not that of a CRLF,
/// and does not count bare CRs.
fn line_before(end: &csv::Position, layout: &Layout) -> u64 {
    (end.line() - u64::from(layout.line_end == b"\n")).max(end.record())
}
