//! What may stand before and after a number: a currency, a percent sign, a unit of measurement.

/// Only these words may come before a number. Any other starts a code or a name, as in `Room 101`.
const PREFIXES: &str = "AED ARS AUD BDT BGN BRL BTC CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF \
    IDR ILS INR ISK JPY KES KRW LKR MXN MYR NGN NOK NZD PEN PHP PKR PLN RMB RON RUB SAR SEK SGD THB \
    TRY TWD UAH USD VND ZAR Rs Rs. Rp Rp. RM kr kr. Kr Kr. Fr. zł Kč Ft KSh S/ S/. \
    mg kg mm cm km ml lb lbs pH";
/// These change what a number means, so a cell without one is on another scale.
const FACTORS: [&str; 13] =
    ["k", "m", "M", "Mn", "mn", "Mio", "b", "bn", "mrd", "lakh", "cr", "crore", "dr"];
const MAX_BYTES: usize = 20;

/// Whether `letter` is a currency's sign or a percent sign.
pub fn is_symbol(letter: char) -> bool {
    matches!(
        letter,
        '$' | '¢' | '£' | '¥' | '฿' | '\u{20a0}'..='\u{20c0}' | '＄' | '￥' | '%' | '％'
    )
}

/// Whether `unit` has more than such signs.
pub fn is_word(unit: [&str; 2]) -> bool {
    unit.iter().any(|text| text.chars().any(|letter| !is_symbol(letter) && !letter.is_whitespace()))
}

/// Whether `unit` can be that of a number with these `digits`. `before` is all that precedes them.
pub fn fits(before: &str, unit: [&str; 2], digits: &str) -> bool {
    if !is_word(unit) {
        return true;
    }

    // Such as `007 b`, `12345678Z` and `CAD-17`.
    let is_code = digits.starts_with('0')
        && digits[1..].starts_with(|next: char| next.is_ascii_digit())
        || digits.len() > 4
            && digits.bytes().all(|byte| byte.is_ascii_digit())
            && unit[1].starts_with(char::is_uppercase)
        || before.strip_suffix('-').is_some_and(|word| word.ends_with(char::is_alphabetic));
    !is_code && is_prefix(unit[0]) && is_suffix(unit[1])
}

fn is_prefix(unit: &str) -> bool {
    let text = unit.trim();
    // Such as `R$` and `US$`.
    let country = text.trim_end_matches(is_symbol);
    let is_sign = country.len() < text.len()
        && country.len() <= 3
        && country.bytes().all(|byte| byte.is_ascii_uppercase());
    // The rand needs its space, since `R12` is a code.
    text.is_empty() || is_sign || unit == "R " || PREFIXES.split(' ').any(|prefix| prefix == text)
}

/// Any short word will do, such as `kg`, `m2`, `l/100km` and `sq ft`, but not the `Oak St` of an address.
fn is_suffix(unit: &str) -> bool {
    let is_part = |letter: char| {
        letter.is_alphabetic()
            || is_symbol(letter)
            || matches!(letter, '°' | '℃' | '℉' | '‰' | '/' | '"' | '″' | '\u{3380}'..='\u{33df}')
    };
    let text = unit.trim();
    // Without a space, `3f7a` would be a number.
    let takes_digits =
        unit.starts_with(char::is_whitespace) || text.ends_with("m2") || text.ends_with("m3");
    let fits = |letter: char| {
        is_part(letter) || " .^²³·".contains(letter) || takes_digits && letter.is_ascii_digit()
    };
    let words = || text.split(' ');
    let is_name = words().filter(|word| word.starts_with(char::is_uppercase)).count() > 1
        && words().any(|word| word.len() > 2 && word.chars().all(char::is_alphabetic));
    text.is_empty()
        || text.len() <= MAX_BYTES
            && text.chars().all(fits)
            && words().all(|word| word.starts_with(is_part))
            && words().count() <= 3
            && !is_name
}

/// What is left of `unit` without its side, its spaces, its plural and its case.
pub fn key(unit: [&str; 2]) -> String {
    let letters = unit.iter().flat_map(|text| text.chars());
    let text: String = letters.filter(|&letter| !letter.is_whitespace() && letter != '.').collect();
    let text = text.strip_suffix('s').filter(|stem| stem.len() > 1).unwrap_or(&text);
    // Mega is not milli.
    match text.strip_prefix('M').filter(|rest| rest.len() <= 2) {
        Some(_) => text.into(),
        None => text.to_lowercase(),
    }
}

pub fn is_factor(key: &str) -> bool {
    FACTORS.contains(&key)
}

pub fn is_percent(key: &str) -> bool {
    matches!(key, "%" | "％")
}

/// Whether `cell` starts with a currency whose users write a decimal point.
pub fn has_decimal_point(cell: &str) -> bool {
    ["$", "£", "₹", "¥", "₩", "US$", "Rs"].iter().any(|currency| cell.starts_with(currency))
}
