//! Tells a file's header from its titles, its comments and its data.

use super::rows::Row;
use crate::cells::date::is_date;
use crate::cells::missing::is_missing;
use crate::cells::number::is_number;
use crate::error::Reason;
use crate::table::names::abridged;

/// Whole numbers that may well name columns.
const YEARS: std::ops::RangeInclusive<i64> = 1900..=2100;

/// The names of the `width` columns, if there are any, and the index of the first row of data.
pub fn find_header(
    rows: &[Row],
    width: usize,
    numeric: &[usize],
    header: Option<bool>,
    may_be_sparse: bool,
) -> Result<(Option<Vec<String>>, usize), Reason> {
    let mut counts: Vec<usize> = rows.iter().map(Row::filled).collect();
    let usual_filled = *counts.select_nth_unstable(rows.len() / 2).1;
    // A title, or a line such as `Exported,2024-01-31`, fills few cells, and a header comes after it.
    let is_title = |index: usize| {
        let is_header = |row: &Row| {
            row.filled() + 1 >= width
                && row.filled() > rows[index].filled()
                && !row.cells.iter().enumerate().any(|(column, cell)| {
                    is_value(rows, row, column) || !cell.is_empty() && is_missing(cell)
                })
        };
        rows[index].filled() <= 2
            && rows[index].filled() < usual_filled
            && rows[index + 1..].iter().take(20).any(is_header)
    };
    let is_data = |(index, row): (usize, &Row)| {
        let cells = || numeric.iter().map(|&column| row.cell(column));
        let is_remark = row.is_comment()
            || row.cells.len() < width && (row.cells[0].starts_with('#') || is_title(index));
        let has_data = numeric.iter().any(|&column| is_value(rows, row, column))
            || cells().all(|cell| is_missing(cell) && (may_be_sparse || !cell.is_empty()));
        !is_remark && has_data && !is_title(index)
    };
    let mut start = rows.iter().enumerate().position(is_data).unwrap_or(0);
    let above = if numeric.is_empty() { &rows[..0] } else { &rows[..start] };
    let mut names = find_names(above, width, numeric, header != Some(false))?;
    // A row between the header and the first number is data with missing values, and must not vanish.
    let is_names = |row: &Row| names.is_some() && header_names(row, width, numeric) == names;
    start = above.iter().rposition(is_names).map_or(start, |index| index + 1);
    if names.is_none() && header.unwrap_or_else(|| looks_like_names(&rows[start..], numeric)) {
        names = Some(rows[start].cells.clone());
        start += 1;
    }
    if let (None, None, Some(last)) =
        (&names, header, rows[..start].iter().rfind(|row| !row.cells[0].starts_with('#')))
    {
        let text = last.cells.join(" ");
        return Err(format!("the line '{text}' does not have one name for each of the {width} columns below it; correct it, or pass `header: false` to skip it").into());
    }
    Ok((names, start))
}

/// Whether `row`, one of `rows`, has a number or a date in `column`. Above numbers, `Jan-24` is a name.
fn is_value(rows: &[Row], row: &Row, column: usize) -> bool {
    let count =
        |test: fn(&str) -> bool| rows.iter().take(100).filter(|row| test(row.cell(column))).count();
    let is_above_numbers = || count(is_number) >= count(is_date);
    is_number(row.cell(column)) || is_date(row.cell(column)) && !is_above_numbers()
}

/// The header among the rows `above` the data. Two that fit are refused if the names matter: the
/// first may be a title, or the second may hold units.
fn find_names(
    above: &[Row],
    width: usize,
    numeric: &[usize],
    matters: bool,
) -> Result<Option<Vec<String>>, Reason> {
    let fitting = |is_marked: bool| {
        let rows = above.iter().filter(move |row| row.cells[0].starts_with('#') == is_marked);
        rows.filter_map(|row| header_names(row, width, numeric))
    };
    match fitting(false).collect::<Vec<_>>().as_slice() {
        [] => Ok(fitting(true).next_back()),
        [.., first, second] if matters => {
            let [first, second] = [first, second].map(|names| abridged(names));
            Err(format!("both '{first}' and '{second}' could be the header; correct or remove the other line, or start it with '# '").into())
        }
        [.., names] => Ok(Some(names.clone())),
    }
}

/// The names in a row above the data, if it has enough. NumPy writes its header as a comment,
/// but `# of items` is a name.
fn header_names(row: &Row, width: usize, numeric: &[usize]) -> Option<Vec<String>> {
    let mut names = row.cells.clone();
    if names[0] == "#" && names.len() > width {
        names.remove(0);
    } else if let Some(first) = names[0].strip_prefix("# ").filter(|rest| !rest.starts_with("of "))
    {
        names[0] = first.trim().to_owned();
    }
    let fits = names.len() == width || names.len() > width && !row.is_comment();
    // pandas leaves the name of its index empty.
    let is_named = |column: usize| column == 0 || !names[column].is_empty();
    (fits
        && numeric.iter().all(|&column| is_named(column))
        && (0..width).filter(|&column| is_named(column)).count() > width / 2)
        .then_some(names)
}

/// Whether the first row is a header: words or years above other numbers, pandas' `0,1,2`, or words
/// that do not recur below.
fn looks_like_names(rows: &[Row], numeric: &[usize]) -> bool {
    let recurs =
        |column: &usize| rows[1..].iter().any(|row| row.cell(*column) == rows[0].cell(*column));
    let columns = 0..rows[0].cells.len();
    if numeric.is_empty() {
        return 2 * columns.clone().filter(recurs).count() <= columns.len();
    }
    let is_word = |column: usize| {
        let cell = rows[0].cell(column);
        !is_value(rows, &rows[0], column) && !is_missing(cell) && cell.parse::<f64>().is_err()
    };
    let whole_numbers = |row: &Row| -> Option<Vec<i64>> {
        let cells = numeric.iter().map(|&column| row.cell(column));
        cells.skip_while(|cell| cell.is_empty()).map(|cell| cell.parse().ok()).collect()
    };
    let counts_up = whole_numbers(&rows[0]).is_some_and(|numbers| {
        (numbers.len() > 2 || numbers.first() == Some(&0))
            && numbers.array_windows().all(|[a, b]| a.checked_add(1) == Some(*b))
    });
    let has_fraction =
        |row: &Row| numeric.iter().any(|&column| row.cell(column).contains(['.', ',']));
    let is_years = |row: &&Row| {
        whole_numbers(row).is_some_and(|numbers| {
            numbers.len() == numeric.len()
                && numbers.iter().all(|number| YEARS.contains(number))
                && (numbers.is_sorted_by(|a, b| a < b) || numbers.is_sorted_by(|a, b| a > b))
        })
    };
    let has_years = || {
        is_years(&&rows[0])
            && rows.len() > 2
            && columns.len() > 1
            && 200 * rows[1..].iter().filter(is_years).count() < rows.len()
            && !columns
                .clone()
                .filter(|column| !numeric.contains(column))
                .any(|column| recurs(&column))
    };
    numeric.iter().any(|&column| is_word(column))
        || has_years()
        || counts_up
            && rows[1..].iter().all(|row| whole_numbers(row).is_none())
            && rows[1..].iter().any(has_fraction)
}
