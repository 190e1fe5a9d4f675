//! One person with many rows, among others who have one each.

use fm_kernels::parallel;
use jiff::Timestamp;
use jiff::tz::Offset;

use super::entities::bits;
use crate::profile::tally::{Tally, mixed};
use crate::{ColumnType, Table};

/// Fewer rows than this may share a value by chance.
const MIN_ROWS: u32 = 5;
const TELLING_ROWS: usize = 50_000;

/// Two or more of `columns` in which the same few rows have one peculiar value each, or none.
pub fn details_of_frequent_person(
    table: &Table,
    columns: impl Iterator<Item = usize> + Send,
) -> Vec<usize> {
    let repeated = |column: usize| {
        let is_date = table.schema().kind(column) == ColumnType::Date;
        let tally = is_mostly_lone(table, column).then(|| frequent_values(table, column))?;
        let peculiar = tally
            .entries
            .iter()
            .filter(|entry| entry.rows >= MIN_ROWS && is_peculiar(entry.value, is_date));
        let commonest = peculiar.max_by_key(|entry| entry.rows)?;
        let rows = table.column(column).enumerate().filter(|(_, value)| *value == commonest.value);
        Some((column, rows.map(|(row, _)| row).collect::<Vec<_>>()))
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

/// One of `count` buckets for `value`, where `count` is a power of two.
#[inline]
fn bucket(value: f64, count: usize) -> usize {
    mixed(bits(value)) as usize & (count - 1)
}

/// Whether four in five values occur once. In a long column, some values with all their rows tell that.
fn is_mostly_lone(table: &Table, column: usize) -> bool {
    let buckets = table.count().div_ceil(TELLING_ROWS).next_power_of_two();
    let tally = Tally::of(table.column(column).filter(|&value| bucket(value, buckets) == 0));
    let lone = tally.entries.iter().filter(|entry| entry.rows == 1).count();
    lone > 0 && 5 * lone >= 4 * tally.entries.len()
}

/// The values that [`MIN_ROWS`] rows have, and a few others. This spares sorting the whole column.
fn frequent_values(table: &Table, column: usize) -> Tally {
    let buckets = table.count().next_power_of_two();
    let mut counts = vec![0u8; buckets];
    for value in table.column(column) {
        let count = &mut counts[bucket(value, buckets)];
        *count = count.saturating_add(1);
    }
    Tally::of(
        table.column(column).filter(|&value| u32::from(counts[bucket(value, buckets)]) >= MIN_ROWS),
    )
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
