//! Numbers as they are spelled in cells.

use crate::DecimalMark;

const GAPS: [&str; 10] = ["", "na", "n/a", "#n/a", "nan", "null", "none", "nil", "?", "-"];

pub fn is_gap(cell: &str) -> bool {
    GAPS.iter().any(|gap| gap.eq_ignore_ascii_case(cell))
}

/// The finite number in `cell`, which may group its thousands.
pub fn parse(cell: &str, mark: DecimalMark) -> Option<f64> {
    let plain = (mark == DecimalMark::Point).then(|| cell.parse().ok()).flatten();
    plain.or_else(|| respell(cell, mark)?.parse().ok()).filter(|value: &f64| value.is_finite())
}

pub fn is_number(cell: &str) -> bool {
    DecimalMark::ALL.iter().any(|&mark| parse(cell, mark).is_some())
}

/// `cell` with an ASCII sign, a decimal point and no grouping; `None` if its groups are not thousands.
fn respell(cell: &str, mark: DecimalMark) -> Option<String> {
    let (decimal, grouping) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    let (sign, digits) = match cell.strip_prefix(['-', '\u{2212}']) {
        Some(digits) => ("-", digits),
        None => ("", cell.strip_prefix('+').unwrap_or(cell)),
    };
    let (whole, fraction) = digits
        .split_once(decimal)
        .map_or((digits, None), |(whole, fraction)| (whole, Some(fraction)));
    let groups: Vec<&str> = whole.split([grouping, ' ', '\'', '\u{a0}', '\u{202f}']).collect();
    let is_digits = |group: &&str| group.bytes().all(|byte| byte.is_ascii_digit());
    let is_thousands = (1..=3).contains(&groups[0].len())
        && !groups[0].starts_with('0')
        && groups.iter().all(is_digits)
        && groups[1..].iter().all(|group| group.len() == 3);
    let fraction = fraction.map(|fraction| format!(".{fraction}")).unwrap_or_default();
    (groups.len() == 1 || is_thousands).then(|| format!("{sign}{}{fraction}", groups.concat()))
}

/// The decimal mark that `cells` show, or a cell that could be read either way.
pub fn decimal_mark<'a>(
    cells: impl Iterator<Item = &'a str>,
    delimiter: u8,
) -> Result<DecimalMark, &'a str> {
    let (mut points, mut commas, mut ambiguous) = (0, 0, None);
    for cell in cells {
        match (parse(cell, DecimalMark::Point), parse(cell, DecimalMark::Comma)) {
            (Some(_), None) => points += 1,
            (None, Some(_)) => commas += 1,
            // Dots group thousands only in the regions that separate cells with semicolons.
            (a, b) if a != b && (cell.contains(',') || delimiter == b';') => {
                ambiguous = ambiguous.or(Some(cell))
            }
            _ => {}
        }
    }
    match ambiguous {
        Some(cell) if points + commas == 0 => Err(cell),
        _ if commas > points => Ok(DecimalMark::Comma),
        _ => Ok(DecimalMark::Point),
    }
}
