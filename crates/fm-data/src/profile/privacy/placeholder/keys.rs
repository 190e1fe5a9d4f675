//! Keys that are spelled like the real ones, and are none of them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::free::Free;
use super::{MIN_SHARING, SHOWN, chosen};
use crate::profile::tally::mixed;

/// The sets of characters that a place in a key may hold, narrowest first, each with its symbol.
const ALPHABETS: [(u8, &str); 8] = [
    (b'9', "0123456789"),
    (b'f', "0123456789abcdef"),
    (b'F', "0123456789ABCDEF"),
    (b'a', "abcdefghijklmnopqrstuvwxyz"),
    (b'A', "ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
    (b'z', "0123456789abcdefghijklmnopqrstuvwxyz"),
    (b'Z', "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
    (b'x', "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"),
];
const PUNCTUATION: &[u8] = b"-_/#:";
const MAX_KEY_BYTES: usize = 64;
/// Only as many places at the end of a key vary as have this many spellings.
const MAX_SPELLINGS: u64 = 1 << 60;
const MIN_BLOCK: u64 = 16;
/// Keys may start in so many ways, which differ in at most so many letters, as `EU-` and `US-` do.
const MAX_HEADS: usize = 12;
const MAX_HEAD_LETTERS: usize = 3;
/// Digits that all keys start with stay, as a card's first one does, if so many more follow.
const ROOMY_DIGITS: usize = 12;
/// Keys that fill less than this share of their span were not counted up, so new ones are not either.
const SPARSE: f64 = 0.25;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Keys {
    pattern: Pattern,
    #[serde(flatten)]
    free: Free,
    #[serde(default)]
    is_scattered: bool,
    /// The share of their span that the real keys fill.
    #[serde(skip)]
    pub(super) density: super::Unsaved<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Pattern {
    /// What all keys start with.
    prefix: String,
    /// What may follow that, and how often. All have one length.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    heads: Vec<(String, u64)>,
    /// For each later place, its punctuation or the symbol of its alphabet.
    body: String,
}

/// Whether `cell` could be one of a column of keys that share a pattern.
pub fn may_have_pattern(cell: &str) -> bool {
    cell.len() <= MAX_KEY_BYTES
        && cell.starts_with(|first: char| first.is_ascii_alphanumeric())
        && cell.bytes().all(|byte| byte.is_ascii_alphanumeric() || PUNCTUATION.contains(&byte))
        && cell.bytes().any(|byte| byte.is_ascii_digit())
}

impl Keys {
    pub fn avoiding<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> Option<Self> {
        let pattern = Pattern::of(cells.clone())?;
        let bodies = cells.map(|cell| &cell[pattern.start()..]);
        let widest = bodies.clone().filter(|body| body.len() == pattern.body.len());
        let mut taken: Vec<u64> = widest.map(|body| pattern.number(body)).collect();
        taken.sort_unstable();
        let end = pattern.spellings();
        let start = match taken[..] {
            // Numbers of many widths count up, and the new ones go on from there.
            [.., last] if taken.len() < bodies.count() => last + 1,
            // A zero in front would be lost if the keys are read as numbers.
            [first, ..] if pattern.body.starts_with('9') && first >= end / 10 => end / 10,
            _ => 0,
        };
        taken.dedup();
        let density = taken.len() as f64 / (taken.last()? - taken[0] + 1) as f64;
        let free = Free::avoiding(&taken, [start, end], MIN_BLOCK);
        Some(Self {
            pattern,
            free,
            is_scattered: density < SPARSE,
            density: super::Unsaved(density),
        })
    }

    pub fn grows(&self) -> bool {
        !self.is_scattered
    }

    /// Those past the last free key are longer than any real one.
    pub fn write(&self, row: u64, seed: u64, text: &mut String) {
        let row = if self.is_scattered { self.free.scattered(row) } else { row };
        let place = self.free.place(row, seed);
        let beyond = || self.pattern.spellings() + place - self.free.count();
        self.pattern.write(self.free.number(place).unwrap_or_else(beyond), text);
    }
}

fn alphabet(symbol: u8) -> Option<&'static [u8]> {
    ALPHABETS.iter().find(|(own, _)| *own == symbol).map(|(_, letters)| letters.as_bytes())
}

/// What stands before the last run of digits in all `cells`, if many keys share each of a few such starts.
fn heads<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> Vec<(String, u64)> {
    let head = |cell: &'a str| cell.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let mut counts = BTreeMap::<String, u64>::new();
    for cell in
        cells.clone().step_by(cells.clone().count().div_ceil(4 * SHOWN)).collect::<BTreeSet<_>>()
    {
        *counts.entry(head(cell).into()).or_default() += 1;
    }
    let first = counts.keys().next().cloned().unwrap_or_default();
    let differs = |at: &usize| {
        counts.keys().any(|other| other.as_bytes().get(*at) != first.as_bytes().get(*at))
    };
    let are_few = (2..=MAX_HEADS).contains(&counts.len())
        && counts.values().all(|&count| count >= MIN_SHARING as u64)
        && (0..first.len()).filter(differs).count() <= MAX_HEAD_LETTERS
        && cells.clone().all(|cell| head(cell).len() == first.len() && cell.len() > first.len());
    counts.into_iter().filter(|_| are_few).collect()
}

impl Pattern {
    fn of<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> Option<Self> {
        let first = cells.clone().next().filter(|_| cells.clone().all(may_have_pattern))?;
        let shared =
            |cell: &str| cell.bytes().zip(first.bytes()).take_while(|(a, b)| a == b).count();
        let shared = &first[..cells.clone().map(shared).min()?];
        let is_digit = |letter: char| letter.is_ascii_digit();
        let is_roomy = cells.clone().all(|cell| cell.len() >= shared.len() + ROOMY_DIGITS);
        let prefix = if is_roomy { shared } else { shared.trim_end_matches(is_digit) };
        // The letters of a lone key would be its own.
        if !prefix.is_empty() && cells.clone().all(|cell| cell == first) {
            return None;
        }
        let heads = heads(cells.clone().map(|cell| &cell[prefix.len()..]));
        let start = prefix.len() + heads.first().map_or(0, |head| head.0.len());
        let bodies = cells.map(|cell| &cell.as_bytes()[start..]);
        let width = bodies.clone().map(<[u8]>::len).max()?;
        // Only numbers may differ in width.
        if bodies.clone().all(|body| !body.is_empty() && body.iter().all(u8::is_ascii_digit)) {
            return Some(Self { prefix: prefix.into(), heads, body: "9".repeat(width) });
        }
        // One bit for each ASCII character.
        let mut seen = vec![0u128; width];
        for body in bodies {
            if body.len() != width {
                return None;
            }
            seen.iter_mut().zip(body).for_each(|(seen, byte)| *seen |= 1 << byte);
        }
        let symbol = |seen: u128| {
            let holds =
                |letters: &str| letters.bytes().fold(seen, |rest, byte| rest & !(1 << byte)) == 0;
            let alphabet =
                ALPHABETS.iter().find(|(_, letters)| holds(letters)).map(|found| found.0);
            alphabet.or(PUNCTUATION.iter().copied().find(|byte| seen == 1 << byte)).map(char::from)
        };
        Some(Self {
            prefix: prefix.into(),
            heads,
            body: seen.into_iter().map(symbol).collect::<Option<_>>()?,
        })
    }

    /// Where the body begins.
    fn start(&self) -> usize {
        self.prefix.len() + self.heads.first().map_or(0, |head| head.0.len())
    }

    /// The places that vary, from the last one back, each with its alphabet.
    fn varying(&self) -> impl Iterator<Item = (usize, &'static [u8])> {
        let places = self.body.bytes().enumerate().rev();
        let mut spellings = 1u64;
        places.filter_map(|(place, symbol)| Some((place, alphabet(symbol)?))).take_while(
            move |(_, letters)| {
                spellings = spellings.saturating_mul(letters.len() as u64);
                spellings <= MAX_SPELLINGS
            },
        )
    }

    fn spellings(&self) -> u64 {
        self.varying().map(|(_, letters)| letters.len() as u64).product()
    }

    /// The number of the spelling of `body`.
    fn number(&self, body: &str) -> u64 {
        let mut number = 0;
        let mut unit = 1;
        for (place, letters) in self.varying() {
            number +=
                unit * letters.partition_point(|&letter| letter < body.as_bytes()[place]) as u64;
            unit *= letters.len() as u64;
        }
        number
    }

    fn write(&self, mut number: u64, text: &mut String) {
        let mut luck = mixed(number + 1);
        let head = chosen(&self.heads, luck).map_or("", String::as_str);
        // These places are too many to be numbered. No 0 may lead, so they have none.
        let unnumbered = |symbol| {
            luck = mixed(luck);
            alphabet(symbol)
                .map_or(symbol, |letters| letters[1 + luck as usize % (letters.len() - 1)])
        };
        let mut body: Vec<u8> = self.body.bytes().map(unnumbered).collect();
        for (place, letters) in self.varying() {
            body[place] = letters[(number % letters.len() as u64) as usize];
            number /= letters.len() as u64;
        }
        text.extend([&self.prefix, head]);
        if number > 0 {
            text.push_str(&number.to_string());
        }
        text.extend(body.into_iter().map(char::from));
    }
}
