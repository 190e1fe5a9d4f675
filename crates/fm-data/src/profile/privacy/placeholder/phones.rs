//! Invented telephone numbers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::free::Free;
use super::{MIN_SHARING, chosen, share};
use crate::profile::privacy::names::Name;
use crate::profile::privacy::shapes;
use crate::profile::tally::mixed;

const MIN_DIGITS: usize = 7;
const MAX_DIGITS: usize = 18;
/// New numbers start with up to so many digits that at least so many real ones start with.
const HEAD_DIGITS: usize = 4;
const MIN_BLOCK: u64 = 16;
/// Their product is 1 in the last 18 digits, so one scrambles a number and the other undoes that.
const SCRAMBLERS: [u128; 2] = [618_033_988_749_894_847, 424_723_863_738_469_183];
/// It stands for a digit that varies.
const ANY: char = '#';

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Phones {
    /// Such as `(212) ###-####`, and how common each is. All have as many digits that vary.
    patterns: Vec<(String, u64)>,
    free: Free,
}

/// `cell` with all but its first so many digits hidden. A spreadsheet would take a plus and groups
/// for a formula, so an international number has none.
fn pattern_of(cell: &str, shown: usize) -> String {
    let cell = cell.trim_start_matches('\'');
    let is_grouped = cell.starts_with(|first: char| first.is_ascii_digit() || first == '(');
    let mut digits = 0;
    let mut pattern = String::from(if cell.starts_with('+') { "+" } else { "" });
    for letter in cell.chars().filter(|letter| is_grouped || letter.is_ascii_digit()) {
        digits += usize::from(letter.is_ascii_digit());
        pattern.push(if letter.is_ascii_digit() && digits > shown { ANY } else { letter });
    }
    pattern
}

impl Phones {
    /// `None` unless the column called `name` holds telephone numbers.
    pub fn avoiding<'a>(name: &str, cells: impl Iterator<Item = &'a str> + Clone) -> Option<Self> {
        let is_dialled = |cell: &str| {
            shapes::is_dialled(cell.trim_start_matches('\''), MIN_DIGITS)
                && shapes::digits(cell) <= MAX_DIGITS
        };
        let is_named = Name::new(name).is_telephone();
        (share(cells.clone(), |cell| is_dialled(cell) && (is_named || cell.contains(['+', '('])))
            > 0.5)
            .then_some(())?;
        let commonest = |shown: usize| {
            let mut counts = BTreeMap::<String, usize>::new();
            let mut some: Vec<&str> =
                cells.clone().filter(|cell| is_dialled(cell)).take(super::SHOWN).collect();
            some.sort_unstable();
            some.dedup();
            some.iter().for_each(|cell| *counts.entry(pattern_of(cell, shown)).or_default() += 1);
            let width = |pattern: &str| pattern.matches(ANY).count();
            let (commonest, most) = counts.clone().into_iter().max_by_key(|&(_, count)| count)?;
            let least = if shown == 1 { MIN_SHARING.min(most) } else { MIN_SHARING };
            counts.retain(|pattern, count| *count >= least && width(pattern) == width(&commonest));
            let is_usual =
                2 * counts.values().sum::<usize>() >= some.len() && width(&commonest) >= MIN_DIGITS;
            let patterns = counts.into_iter().map(|(pattern, count)| (pattern, count as u64));
            (is_usual || shown == 1).then(|| (patterns.collect(), width(&commonest)))
        };
        let (patterns, width) = (1..=HEAD_DIGITS).rev().find_map(commonest)?;
        let end = 10u64.pow(width as u32);
        // The last digits alone count, so that no real number comes back in another spelling.
        let number = |cell: &str| {
            let digits = cell.bytes().filter(u8::is_ascii_digit);
            digits.fold(0, |number, digit| (number * 10 + u64::from(digit - b'0')) % end)
        };
        let mut taken: Vec<u64> = cells.map(|cell| scrambled(number(cell), 1, end)).collect();
        taken.sort_unstable();
        let free = Free::avoiding(&taken, [0, end], MIN_BLOCK);
        (free.count() > 0).then_some(Self { patterns, free })
    }

    pub fn write(&self, row: u64, seed: u64, text: &mut String) {
        let (round, number) = self.free.wrapped(self.free.place(self.free.scattered(row), seed));
        let pattern = chosen(&self.patterns, mixed(number + 1)).map_or("", String::as_str);
        let width = pattern.matches(ANY).count();
        let digits = format!("{:0width$}", scrambled(number, 0, 10u64.pow(width as u32)));
        let mut digits = digits.chars();
        for letter in pattern.chars() {
            // When the free numbers run out, they grow longer in front of their varying digits.
            if letter == ANY && round > 0 && digits.as_str().len() == width {
                text.push_str(&round.to_string());
            }
            text.extend(if letter == ANY { digits.next() } else { Some(letter) });
        }
    }
}

fn scrambled(number: u64, direction: usize, end: u64) -> u64 {
    (u128::from(number) * SCRAMBLERS[direction] % u128::from(end)) as u64
}
