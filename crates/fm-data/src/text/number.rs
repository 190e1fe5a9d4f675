//! Numbers as they are spelled in cells.

use unicode_normalization::UnicodeNormalization;

use crate::DecimalMark;

const UNITS: [char; 10] = ['$', '€', '£', '¥', '₹', '₩', '₽', '₺', '¢', '%'];

/// A finite number, and how it was written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number<'a> {
    pub value: f64,
    /// The digits after the mark; `None` with an exponent.
    pub decimals: Option<usize>,
    /// What stands before and after it.
    pub unit: [&'a str; 2],
}

/// The number in `cell`, which may have grouped thousands, a currency or percent sign, and an
/// accountant's brackets or dash.
pub fn parse(cell: &str, mark: DecimalMark) -> Option<Number<'_>> {
    let plain = |text: &str, unit| {
        let value = text.parse().ok().filter(|value: &f64| value.is_finite())?;
        let decimals = text.bytes().rev().position(|byte| !byte.is_ascii_digit());
        let decimals = match decimals.map(|count| (count, text.as_bytes()[text.len() - 1 - count]))
        {
            Some((count, b'.')) => Some(count),
            _ => (!text.contains(['e', 'E'])).then_some(0),
        };
        Some(Number { value, decimals, unit })
    };
    (mark == DecimalMark::Point).then(|| plain(cell, ["", ""])).flatten().or_else(|| {
        let inner = cell.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        let (is_negative, rest) = inner.map_or_else(|| without_sign(cell), |inner| (true, inner));
        let is_unit = |letter: char| UNITS.contains(&letter) || letter.is_whitespace();
        if cell.trim_matches(is_unit) == "-" && cell.contains(UNITS) {
            return Some(Number { value: 0.0, decimals: None, unit: ["", ""] });
        }
        let unit_end = rest.len() - rest.trim_start_matches(is_unit).len();
        let core = rest.trim_matches(is_unit);
        let (sign_inside, digits) = without_sign(core);
        let sign = match (is_negative, sign_inside) {
            (true, true) => return None,
            (false, false) => "",
            _ => "-",
        };
        plain(
            &format!("{sign}{}", respell(digits, mark)?),
            [&rest[..unit_end], &rest[unit_end + core.len()..]],
        )
    })
}

fn without_sign(text: &str) -> (bool, &str) {
    match text.strip_prefix(['-', '\u{2212}']) {
        Some(rest) => (true, rest),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    }
}

pub fn is_number(cell: &str) -> bool {
    DecimalMark::ALL.iter().any(|&mark| parse(cell, mark).is_some())
}

/// Whether `cell` is digits whose zero in front would be lost in a number.
pub fn is_code(cell: &str) -> bool {
    cell.len() > 1 && cell.starts_with('0') && cell.bytes().all(|byte| byte.is_ascii_digit())
}

/// `digits` in ASCII, with a decimal point and no grouping; `None` if its groups are not thousands.
fn respell(digits: &str, mark: DecimalMark) -> Option<String> {
    let (decimal, grouping) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    // Only wide forms are narrowed: a superscript is no digit.
    let is_wide = |letter: char| ('\u{ff01}'..='\u{ff5e}').contains(&letter);
    let digits: String =
        if digits.chars().all(is_wide) { digits.nfkc().collect() } else { digits.into() };
    digits.starts_with(|first: char| first.is_ascii_digit() || first == decimal).then_some(())?;
    let (whole, fraction) = digits
        .split_once(decimal)
        .map_or((&*digits, None), |(whole, fraction)| (whole, Some(fraction)));
    let groups: Vec<&str> =
        whole.split([grouping, ' ', '\'', '\u{2019}', '\u{a0}', '\u{202f}']).collect();
    let is_digits = |group: &&str| group.bytes().all(|byte| byte.is_ascii_digit());
    let is_thousands = (1..=3).contains(&groups[0].len())
        && !groups[0].starts_with('0')
        && groups.iter().all(is_digits)
        && groups[1..].iter().all(|group| group.len() == 3);
    let fraction = fraction.map(|fraction| format!(".{fraction}")).unwrap_or_default();
    (groups.len() == 1 || is_thousands).then(|| groups.concat() + &fraction)
}

/// The decimal mark that `cells` show, if any, or a cell that could be read either way.
pub fn decimal_mark<'a>(
    cells: impl Iterator<Item = &'a str>,
    delimiter: u8,
) -> Result<Option<DecimalMark>, &'a str> {
    let (mut points, mut commas, mut ambiguous) = (0, 0, None);
    for cell in cells {
        let [point, comma] = [DecimalMark::Point, DecimalMark::Comma]
            .map(|mark| parse(cell, mark).map(|number| number.value));
        match (point, comma) {
            (Some(_), None) => points += 1,
            (None, Some(_)) => commas += 1,
            _ if point == comma => {}
            // Dollars and pounds are written with a point.
            _ if cell.trim_start_matches(['-', '(']).starts_with(['$', '£']) => points += 1,
            // Dots group thousands only in the regions that separate cells with semicolons.
            _ if cell.contains(',') || delimiter == b';' => ambiguous = ambiguous.or(Some(cell)),
            _ => {}
        }
    }
    match ambiguous {
        Some(cell) if points + commas == 0 => Err(cell),
        _ if commas > points => Ok(Some(DecimalMark::Comma)),
        _ => Ok((points > 0).then_some(DecimalMark::Point)),
    }
}
