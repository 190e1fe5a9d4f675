//! One person with many rows, among others who have one each.

use fm_kernels::parallel;
use jiff::Timestamp;
use jiff::tz::Offset;

use crate::profile::tally::Tally;
use crate::{ColumnType, Table};

/// Fewer rows than this may share a value by chance.
const MIN_ROWS: u32 = 5;

/// Two or more of `columns` in which the same few rows have one peculiar value each, or none.
pub fn details_of_frequent_person(
    table: &Table,
    columns: impl Iterator<Item = usize> + Send,
) -> Vec<usize> {
    let repeated = |column: usize| {
        let tally = Tally::of(table.column(column));
        let lone = tally.entries.iter().filter(|entry| entry.rows == 1).count();
        let is_date = table.schema().kind(column) == ColumnType::Date;
        let peculiar = tally
            .entries
            .iter()
            .filter(|entry| entry.rows >= MIN_ROWS && is_peculiar(entry.value, is_date));
        let commonest = peculiar.max_by_key(|entry| entry.rows)?;
        (5 * lone >= 4 * tally.entries.len()).then(|| {
            let rows =
                table.column(column).enumerate().filter(|(_, value)| *value == commonest.value);
            (column, rows.map(|(row, _)| row).collect::<Vec<_>>())
        })
    };
    let all = parallel::map(parallel::threads(), columns, repeated);
    let all: Vec<(usize, Vec<usize>)> = all.into_iter().flatten().collect();
    let are_alike = |a: &[usize], b: &[usize]| {
        10 * a.iter().filter(|row| b.binary_search(row).is_ok()).count() >= 8 * a.len().max(b.len())
    };
    let together = |(_, rows): &(usize, Vec<usize>)| -> Vec<usize> {
        all.iter().filter(|other| are_alike(rows, &other.1)).map(|other| other.0).collect()
    };
    all.iter().map(together).find(|columns| columns.len() > 1).unwrap_or_default()
}

/// Whether `value` is unlikely to be a default, a limit or a list price.
fn is_peculiar(value: f64, is_date: bool) -> bool {
    if is_date {
        let date =
            Timestamp::from_second(value as i64).map(|moment| Offset::UTC.to_datetime(moment));
        return date.is_ok_and(|date| date.day() != 1 && (date.month(), date.day()) != (12, 31));
    }
    let spelled = format!("{:e}", value.abs()).replace('.', "");
    spelled.split('e').next().is_some_and(|digits| digits.trim_end_matches('9').len() >= 4)
}
