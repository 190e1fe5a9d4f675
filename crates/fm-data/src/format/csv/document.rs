//! A text file as a table.

use std::io::Read;

use fm_kernels::parallel;

use super::records::Records;
use crate::error::Reason;
use crate::limits::check_size;
use crate::profile::builder::{Builder, FirstRows};
use crate::profile::choice::Header;
use crate::profile::collect::Collector;
use crate::{ReadOptions, Schema, Table};

const TOTALS: [&str; 5] = ["total", "totals", "grand total", "sum", "total:"];

/// A file whose start has been read and understood.
pub struct Document<R> {
    pub rows: Records<R>,
    pub builder: Builder,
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
        let layout = &rows.layout;
        let header = Header { names: layout.names.as_deref(), count: layout.width };
        let cells = |column| layout.sample.iter().map(|row| row.cell(column)).collect();
        // Dots group thousands only in the regions that separate cells with semicolons.
        let first_rows = FirstRows { cells: &cells, dots_may_group: layout.delimiter == b';' };
        let builder = Builder::new(header, first_rows, options, like)?;
        // This spares reading a file that is far past the limits. Later rows may be longer, so only
        // half of the estimate counts.
        check_size(rows.estimate_count(bytes) / 2, builder.choice.picked.len())?;
        Ok(Self { rows, builder })
    }

    pub fn table(self) -> Result<Table, Reason> {
        let Self { rows, builder } = self;
        let picked = &builder.choice.picked;
        let mut collectors: Vec<_> =
            builder.headings().map(|heading| Collector::new(heading, &builder.dialect)).collect();
        let mut count = 0;
        let mut rows_of_totals = 0;
        let mut closing_totals = None;
        rows.for_each(|row, place| {
            count += 1;
            check_size(count, picked.len())?;
            let is_total = row.iter().find(|cell| !cell.is_empty()).is_some_and(|first| {
                TOTALS.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(first))
            });
            rows_of_totals += usize::from(is_total);
            closing_totals = is_total.then_some(place);
            for (collector, &column) in collectors.iter_mut().zip(picked) {
                collector.push(row[column], place)?;
            }
            Ok(())
        })?;
        if let Some(place) = closing_totals.filter(|_| rows_of_totals == 1) {
            return Err(format!(
                "{place} holds totals, and not a record; remove it, or start it with '# '"
            )
            .into());
        }
        if count == 0 {
            return Err("there are no rows below the header".into());
        }
        let columns =
            parallel::map(parallel::threads(), collectors, |collector| collector.finish(count));
        Ok(builder.table(columns.into_iter().collect::<Result<_, _>>()?, count)?)
    }
}
