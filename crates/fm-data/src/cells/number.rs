//! Numbers as they are spelled in cells.

use strum::VariantArray;
use unicode_normalization::UnicodeNormalization;

use super::unit;
use crate::DecimalMark;

const MINUS_SIGNS: [char; 4] = ['-', '\u{2212}', '\u{2013}', '－'];
/// What may group digits, besides the mark that is not the decimal one.
const SPACERS: [char; 6] = [' ', '\'', '\u{2019}', '\u{a0}', '\u{202f}', '\u{2009}'];
/// From here on, a float does not hold every whole number.
pub const HUGE: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// A finite number, and how it was written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number<'a> {
    pub value: f64,
    /// Its whole part to the last digit, if it is [`HUGE`].
    pub exact: Option<i128>,
    /// The digits after the mark; `None` with an exponent.
    pub decimals: Option<usize>,
    /// What stands before and after it.
    pub unit: [&'a str; 2],
}

/// Appends the fewest digits that are read as `value`.
#[inline]
pub fn spell<F: zmij::Float + Into<f64> + std::fmt::LowerExp + Copy>(value: F, text: &mut String) {
    // The last digits of such a float mean nothing, and an exponent says so.
    if value.into().abs() >= HUGE {
        return text.push_str(&format!("{value:e}"));
    }
    let mut buffer = zmij::Buffer::new();
    let digits = buffer.format(value);
    text.push_str(digits.strip_suffix(".0").unwrap_or(digits));
}

/// The number in `cell`, which may have grouped digits, a unit, and an accountant's brackets, dash or
/// trailing minus.
#[inline]
pub fn parse(cell: &str, mark: DecimalMark) -> Option<Number<'_>> {
    let plain = (mark == DecimalMark::Point).then(|| plain(cell, ["", ""])).flatten();
    plain.or_else(|| formatted(cell, mark))
}

#[inline]
fn plain<'a>(text: &str, unit: [&'a str; 2]) -> Option<Number<'a>> {
    let value = text.parse().ok().filter(|value: &f64| value.is_finite())?;
    let decimals = text.bytes().rev().position(|byte| !byte.is_ascii_digit());
    let decimals = match decimals.map(|count| (count, text.as_bytes()[text.len() - 1 - count])) {
        Some((count, b'.')) => Some(count),
        _ => (!text.contains(['e', 'E'])).then_some(0),
    };
    let is_huge = value.abs() >= HUGE && decimals.is_some();
    let exact = is_huge.then(|| text.split('.').next()?.parse().ok()).flatten();
    Some(Number { value, exact, decimals, unit })
}

fn formatted(cell: &str, mark: DecimalMark) -> Option<Number<'_>> {
    let decimal = if mark == DecimalMark::Point { '.' } else { ',' };
    let Some(first_digit) = cell.find(is_digit) else {
        let rest =
            cell.trim_matches(|letter: char| unit::is_symbol(letter) || letter.is_whitespace());
        let is_zero = rest == "-" && cell.contains(unit::is_symbol);
        return is_zero.then_some(Number {
            value: 0.0,
            exact: None,
            decimals: None,
            unit: ["", ""],
        });
    };
    // The dot of `Rs.500` is no decimal point.
    let before = &cell[..first_digit];
    let before = before
        .strip_suffix(decimal)
        .filter(|rest| !rest.ends_with(char::is_alphabetic))
        .unwrap_or(before);
    let end = first_digit + digits_end(&cell[first_digit..]);
    let digits = &cell[before.len()..end];
    // A price tag writes a whole amount as `12,-` or `12/-`.
    let after = cell[end..]
        .strip_prefix([decimal, '/'])
        .filter(|rest| rest.is_empty() || rest.starts_with(MINUS_SIGNS));
    let after = after.map_or(&cell[end..], |rest| rest.trim_start_matches(MINUS_SIGNS));

    let is_sign =
        |letter| MINUS_SIGNS.contains(&letter) || matches!(letter, '(' | ')' | '+' | '＋');
    let unit = [before, after].map(|text| text.trim_matches(is_sign));
    if unit.iter().any(|text| text.contains(is_sign)) || !unit::fits(before, unit, digits) {
        return None;
    }
    let signs = |text: &'_ str| {
        let mut signs = text.chars().filter(|&letter| is_sign(letter));
        let first = signs.next().map(|sign| if MINUS_SIGNS.contains(&sign) { '-' } else { sign });
        signs.next().is_none().then_some(first)
    };
    let sign = match (signs(before)?, signs(after)?) {
        (None | Some('+' | '＋'), None) => "",
        (Some('-'), None) | (Some('('), Some(')')) => "-",
        // `12-A` and `5-day` are no negative amounts.
        (None, Some('-')) if !unit::is_word(["", unit[1]]) || after.starts_with("- ") => "-",
        _ => return None,
    };
    let unit = unit.map(|text| if text.trim().is_empty() { "" } else { text });
    plain(&format!("{sign}{}", respell(digits, mark)?), unit)
}

/// What stands before and after the first number in `cell`, if that has a fraction.
pub fn around_fraction(cell: &str) -> Option<[&str; 2]> {
    let (before, rest) = cell.split_at(cell.find(is_digit)?);
    let (digits, after) = rest.split_at(digits_end(rest));
    let has_fraction = parse_either(digits)?.decimals != Some(0);
    has_fraction.then_some([before, after])
}

fn is_digit(letter: char) -> bool {
    letter.is_ascii_digit() || ('０'..='９').contains(&letter)
}

/// The end of the last digit of the number that `text` starts with.
fn digits_end(text: &str) -> usize {
    let mut end = 0;
    for (index, digit) in text.match_indices(is_digit) {
        let joins = match &text[end..index] {
            "" | "." | "," | "．" | "，" | "e" | "E" | "e+" | "E+" | "e-" | "E-" => true,
            between => between.strip_prefix(SPACERS) == Some(""),
        };
        if !joins {
            break;
        }
        end = index + digit.len();
    }
    end
}

/// Whether `cell` is a number by itself. One with a word for a unit could as well be a name or a code.
pub fn is_number(cell: &str) -> bool {
    parse_either(cell).is_some_and(|number| !unit::is_word(number.unit))
}

/// The number in `cell`, with the first decimal mark that gives one.
pub fn parse_either(cell: &str) -> Option<Number<'_>> {
    DecimalMark::VARIANTS.iter().find_map(|&mark| parse(cell, mark))
}

/// Whether `cell` is digits whose zero in front would be lost in a number.
pub fn is_code(cell: &str) -> bool {
    cell.len() > 1 && cell.starts_with('0') && cell.bytes().all(|byte| byte.is_ascii_digit())
}

/// `digits` in ASCII, with a decimal point and no grouping; `None` if its groups are neither thousands
/// nor India's lakhs and crores.
fn respell(digits: &str, mark: DecimalMark) -> Option<String> {
    let (decimal, grouping) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    let digits: String = if digits.is_ascii() { digits.into() } else { digits.nfkc().collect() };
    let (whole, fraction) = digits
        .split_once(decimal)
        .map_or((&*digits, None), |(whole, fraction)| (whole, Some(fraction)));
    let groups: Vec<&str> =
        whole.split(|letter| letter == grouping || SPACERS.contains(&letter)).collect();
    let is_digits = |group: &&str| group.bytes().all(|byte| byte.is_ascii_digit());
    let are_grouped_by = |size: usize| match groups.as_slice() {
        [first, middle @ .., last] => {
            (1..=size).contains(&first.len())
                && !first.starts_with('0')
                && middle.iter().all(|group| group.len() == size)
                && last.len() == 3
                && groups.iter().all(is_digits)
        }
        _ => true,
    };
    let fraction = fraction.map(|fraction| format!(".{fraction}")).unwrap_or_default();
    (are_grouped_by(3) || whole.contains(',') && are_grouped_by(2))
        .then(|| groups.concat() + &fraction)
}

/// The decimal mark that `cells` show, if any, or a cell that could be read either way.
/// Unless `dots_may_group`, the dot in `1.234` is a decimal point.
pub fn decimal_mark<'a>(
    cells: impl Iterator<Item = &'a str>,
    dots_may_group: bool,
) -> Result<Option<DecimalMark>, &'a str> {
    let mut points = 0;
    let mut commas = 0;
    let mut ambiguous = None;
    for cell in cells {
        let [point, comma] = [DecimalMark::Point, DecimalMark::Comma]
            .map(|mark| parse(cell, mark).map(|number| number.value));
        match (point, comma) {
            (Some(_), None) => points += 1,
            (None, Some(_)) => commas += 1,
            _ if point == comma => {}
            _ if unit::has_decimal_point(cell.trim_start_matches(['-', '('])) => points += 1,
            _ if cell.contains(',') || dots_may_group => ambiguous = ambiguous.or(Some(cell)),
            _ => {}
        }
    }
    match ambiguous {
        Some(cell) if points + commas == 0 => Err(cell),
        _ if commas > points => Ok(Some(DecimalMark::Comma)),
        _ => Ok((points > 0).then_some(DecimalMark::Point)),
    }
}
