//! A text file as a table.

use fm_kernels::parallel;

use super::records::Records;
use crate::Table;
use crate::error::Reason;
use crate::format::Input;
use crate::limits::check_size;
use crate::profile::builder::{Builder, FirstRows};
use crate::profile::choice::Header;
use crate::profile::collect::Collector;

/// A file whose start has been read and understood.
pub struct Document {
    pub rows: Records,
    pub builder: Builder,
}

impl Document {
    pub fn open(input @ Input { dataset, options, like }: Input<'_>) -> Result<Self, Reason> {
        let bytes = dataset.size()?;
        let mut rows = Records::open(input)?;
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
        let code_page = rows.code_page;
        rows.for_each(|row, place| {
            count += 1;
            check_size(count, picked.len())?;
            for (collector, &column) in collectors.iter_mut().zip(picked) {
                collector.push(row[column], place)?;
            }
            Ok(())
        })?;
        let columns =
            parallel::map(parallel::threads(), collectors, |collector| collector.finish(count));
        let table = builder.table(columns.into_iter().collect::<Result<_, _>>()?, count)?;
        Ok(table.read_as(code_page))
    }
}
