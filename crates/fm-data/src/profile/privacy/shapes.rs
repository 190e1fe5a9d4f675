//! Cells that point to a person or a record, whatever their column is called.

use std::net::IpAddr;

use super::names::is_in;

/// Common given names, without those that are mostly places or other words.
const GIVEN_NAMES: &str = "aaron adam ahmed aisha alan albert alex alexander ali alice amanda amir \
    amy ana andrea andreas andrew angela ann anna anne anthony antonio arjun arthur ashley barbara \
    ben benjamin betty bob brandon brenda brian bruce carl carla carlos carmen carol catherine \
    charles chen chloe chris christian christine christopher claire clara cynthia dan daniel dave \
    david deborah dennis diana diego donald donna dorothy douglas edward elena elizabeth ella \
    emily emma eric erin ethan eva eve fatima felix francesco francisco frank gabriel gary george \
    giovanni giulia grace greg hannah hans harry hassan heather heidi helen henry hiroshi hugo ian \
    ibrahim ines isabel isabella ivan jack jacob james jan jane janet jason javier jean jeff \
    jeffrey jennifer jeremy jessica jim joan joe john jonas jonathan jorge jose joseph joshua juan \
    judith julia julie justin karen karl kate katherine kathleen keith kelly kenneth kevin kim \
    kimberly kyle lars laura lauren lea lena leo liam linda lisa luca lucas lucia lucy luis lukas \
    manuel marco margaret maria marie mark marta martha martin mary matthew max maya megan mei \
    melissa mia michael michelle miguel mike mohamed mohammed muhammad nancy natalia nathan \
    nicholas nicole nina noah nora olga oliver olivia omar oscar pablo pamela patricia patrick \
    paul paula pedro peter pierre priya rachel rahul raj ravi raymond rebecca richard robert \
    roger ronald rosa ruth ryan sam samantha samuel sandra sara sarah scott sean sergei sharon \
    simon sophia sophie stefan stephanie stephen steve steven susan thomas tim timothy tom tyler \
    walter wei william yuki yusuf zoe";
const TITLES: &str = "dr frau herr miss mme mr mrs ms prof";
const STREET_WORDS: &str = "apt ave avenida avenue blvd boulevard calle close court crescent ct dr \
    drive lane ln place rd road rua rue st street terrace via way";
const STREET_ENDINGS: [&str; 7] =
    ["allee", "gasse", "gatan", "straat", "strasse", "stra\u{df}e", "weg"];

pub fn digits(cell: &str) -> usize {
    cell.bytes().filter(u8::is_ascii_digit).count()
}

/// Digits, in the groups that telephone, card and insurance numbers are written in.
pub fn is_dialled(cell: &str, least_digits: usize) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_digit() || b"+() -./x".contains(&byte);
    digits(cell) >= least_digits && cell.bytes().all(is_allowed) && cell.matches('.').count() != 1
}

/// A telephone number with its country, which would also pass for a whole number.
pub fn is_international(cell: &str) -> bool {
    let number = cell.trim_start_matches('\'').strip_prefix('+');
    number.is_some_and(|number| is_dialled(number, 9))
}

/// An e-mail or network address, a UUID or a hash, an IBAN, or a long number in groups.
pub fn is_key(cell: &str) -> bool {
    let is_email = cell
        .split_once('@')
        .is_some_and(|(user, host)| !user.is_empty() && host.contains('.') && !cell.contains(' '));
    let hex_digits = cell.bytes().filter(u8::is_ascii_hexdigit).count();
    let is_hex = hex_digits + cell.matches(['-', ':']).count() == cell.len();
    is_email
        // `1.2.0.4` is a version.
        || cell.parse::<IpAddr>().is_ok() && cell.find('.') != Some(1)
        || is_hex && (hex_digits >= 24 || hex_digits == 12 && cell.len() == 17)
        || is_iban(cell)
        || is_dialled(cell, 9) && !is_range(cell)
}

fn is_iban(cell: &str) -> bool {
    let bytes: Vec<u8> = cell.bytes().filter(|&byte| byte != b' ').collect();
    (15..=34).contains(&bytes.len())
        && bytes[..2].iter().all(u8::is_ascii_uppercase)
        && bytes[2..4].iter().all(u8::is_ascii_digit)
        && bytes.iter().all(u8::is_ascii_alphanumeric)
        && digits(cell) >= 10
}

/// A band such as `50000-99999` or `10.25 - 100.25`.
fn is_range(cell: &str) -> bool {
    let end = |text: &str| text.trim().parse::<f64>().ok().filter(|_| !text.starts_with('0'));
    let ends = cell.split_once('-').and_then(|(from, to)| end(from).zip(end(to)));
    ends.is_some_and(|(from, to)| from < to && to < 100.0 * from)
}

/// A code with a long number in it, such as `MRN-004217`. Postcodes are shorter.
pub fn is_numbered(cell: &str) -> bool {
    let longest = cell.split(|letter: char| !letter.is_ascii_digit()).map(str::len).max();
    let least = if cell.contains(char::is_alphabetic) { 5 } else { 7 };
    !cell.contains(' ') && longest.is_some_and(|longest| longest >= least) && !is_range(cell)
}

fn lower_words(cell: &str) -> Vec<String> {
    let words = cell.split([' ', ',', '.']).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}

/// A street with a house number.
pub fn is_address(cell: &str) -> bool {
    let words = lower_words(cell);
    // `5th` names a street, and `12b` a house.
    let is_house = |word: &String| digits(word) > 0 && digits(word) + 1 >= word.len();
    let is_street = |word: &String| {
        is_in(word, STREET_WORDS) || STREET_ENDINGS.iter().any(|ending| word.ends_with(ending))
    };
    words.iter().any(is_house) && words.iter().any(is_street)
}

/// A few words, with a title or a common given name among the first two.
pub fn has_given_name(cell: &str) -> bool {
    let words = lower_words(cell);
    let first = words.iter().take(if cell.contains(',') { 2 } else { 1 });
    words.len() <= 4
        && (words.len() > 1 || cell.starts_with(char::is_uppercase))
        && digits(cell) == 0
        && first.into_iter().any(|word| is_in(word, GIVEN_NAMES) || is_in(word, TITLES))
}

/// Two or three words that each start with a capital, as most full names are written.
pub fn is_capitalised(cell: &str) -> bool {
    let is_word = |word: &str| {
        word.starts_with(char::is_uppercase)
            && word.chars().all(|letter| letter.is_alphabetic() || "-'.,".contains(letter))
    };
    (2..=3).contains(&cell.split(' ').count()) && cell.split(' ').all(is_word)
}
