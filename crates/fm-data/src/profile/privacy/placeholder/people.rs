//! Invented names, e-mail addresses and street addresses.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::LazyLock;

use fake::locales::{Data, EN};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::free::Free;
use super::share;
use crate::profile::privacy::names::{Name, Role};
use crate::profile::privacy::shapes;
use crate::profile::tally::mixed;

/// Smaller blocks would say which names the data has.
const MIN_BLOCK: u64 = 4;
/// These are reserved for examples, so no mail reaches anyone.
const DOMAINS: [&str; 3] = ["example.com", "example.org", "example.net"];
const STREETS: [&str; 5] = ["Street", "Road", "Avenue", "Lane", "Drive"];

static GIVEN: LazyLock<Words> =
    LazyLock::new(|| Words::new(EN::NAME_FIRST_NAME.iter().copied().map(Into::into)));
static FAMILY: LazyLock<Words> =
    LazyLock::new(|| Words::new(EN::NAME_LAST_NAME.iter().copied().map(Into::into)));
static HOUSES: LazyLock<Words> =
    LazyLock::new(|| Words::new((1..1000).map(|number| number.to_string())));

/// A list in a scrambled order, and the place of each word in lower case.
struct Words {
    list: Vec<String>,
    places: HashMap<String, u64>,
}

impl Words {
    fn new(words: impl Iterator<Item = String>) -> Self {
        let mut list: Vec<String> =
            words.filter(|word| word.bytes().all(|byte| byte.is_ascii_alphanumeric())).collect();
        list.sort_by_cached_key(|word| xxh3_64(word.to_lowercase().as_bytes()));
        list.dedup_by(|a, b| a.eq_ignore_ascii_case(b));
        Self { places: list.iter().map(|word| word.to_lowercase()).zip(0..).collect(), list }
    }

    fn count(&self) -> u64 {
        self.list.len() as u64
    }

    fn word(&self, place: u64) -> &str {
        &self.list[(place % self.count()) as usize]
    }

    /// The places of those that occur in `cell`.
    fn found_in(&self, cell: &str) -> Vec<u64> {
        let cell = cell.split('@').next().unwrap_or_default().to_lowercase();
        let letters = cell.split(|letter: char| !letter.is_alphabetic());
        let digits = cell.split(|letter: char| !letter.is_ascii_digit());
        // More words than any name has would make too many pairs.
        letters.chain(digits).filter_map(|word| self.places.get(word).copied()).take(8).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Shape {
    GivenName,
    FamilyName,
    FullName,
    /// The family name, a comma and the given name.
    ListedName,
    Email,
    Address,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Case {
    Usual,
    Upper,
    Lower,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct People {
    shape: Shape,
    case: Case,
    free: Free,
}

impl Shape {
    fn of<'a>(name: &str, cells: impl Iterator<Item = &'a str> + Clone) -> Option<Self> {
        let most = |test: &dyn Fn(&str) -> bool| share(cells.clone(), test) > 0.5;
        let name = Name::new(name);
        let is_about_people = matches!(name.role, Role::Subject | Role::Person | Role::Party)
            || name.role != Role::Thing && share(cells.clone(), shapes::has_given_name) > 0.1;
        Some(match name.name_part() {
            _ if most(&|cell| cell.contains('@')) => Self::Email,
            _ if most(&shapes::is_address) => Self::Address,
            _ if !is_about_people || most(&|cell| shapes::digits(cell) > 0) => return None,
            Some(true) => Self::FamilyName,
            Some(false) => Self::GivenName,
            None if most(&|cell| cell.contains(", ")) => Self::ListedName,
            None if most(&|cell| cell.trim().contains(' ')) => Self::FullName,
            None => Self::GivenName,
        })
    }

    /// The lists that a cell takes its words from.
    fn words(self) -> (&'static Words, Option<&'static Words>) {
        match self {
            Self::GivenName => (&GIVEN, None),
            Self::FamilyName => (&FAMILY, None),
            Self::Address => (&HOUSES, Some(&FAMILY)),
            Self::FullName | Self::ListedName | Self::Email => (&GIVEN, Some(&FAMILY)),
        }
    }
}

impl People {
    /// `None` unless the column called `name` holds names or addresses, and its `cells` leave some free.
    pub fn avoiding<'a>(name: &str, cells: impl Iterator<Item = &'a str> + Clone) -> Option<Self> {
        let shape = Shape::of(name, cells.clone())?;
        let lacks =
            |kind: fn(char) -> bool| share(cells.clone(), |cell| !cell.contains(kind)) > 0.9;
        let case = match () {
            () if lacks(char::is_lowercase) && !lacks(char::is_uppercase) => Case::Upper,
            () if shape == Shape::Email
                || lacks(char::is_uppercase) && !lacks(char::is_lowercase) =>
            {
                Case::Lower
            }
            () => Case::Usual,
        };
        let (first, second) = shape.words();
        // A real cell takes every pair of its words, whatever stands between and around them.
        let mut taken = Vec::new();
        for cell in cells {
            let firsts = first.found_in(cell);
            let Some(second) = second else {
                taken.extend(firsts);
                continue;
            };
            for other in second.found_in(cell) {
                let shift =
                    |own: u64| (other + second.count() - own % second.count()) % second.count();
                taken.extend(firsts.iter().map(|&own| shift(own) * first.count() + own));
            }
        }
        taken.sort_unstable();
        let free =
            Free::avoiding(&taken, [0, first.count() * second.map_or(1, Words::count)], MIN_BLOCK);
        (free.count() > 0).then_some(Self { shape, case, free })
    }

    /// The most that the cells of unrelated tables have in common.
    pub fn coincidence(&self) -> f64 {
        match self.shape {
            Shape::GivenName | Shape::FamilyName => 1.0,
            Shape::Email => 0.0,
            _ => 0.05,
        }
    }

    pub fn describe(&self) -> &'static str {
        match self.shape {
            Shape::Email => "invented e-mail addresses",
            Shape::Address => "invented addresses",
            _ => "invented names",
        }
    }

    pub fn write(&self, row: u64, seed: u64, text: &mut String) {
        let (first, second) = self.shape.words();
        // One word is too few to be unique, and real first names are not.
        let place = if second.is_some() {
            self.free.place(row, seed)
        } else {
            mixed(mixed(seed) ^ (row + 1))
        };
        let (round, number) = self.free.wrapped(place);
        let own = number % first.count();
        let one = first.word(own);
        let other = second.map_or("", |second| second.word(own + number / first.count()));
        let pick = |count: usize| (mixed(number + 1) % count as u64) as usize;
        let digits = if round > 0 { round.to_string() } else { String::new() };
        let start = text.len();
        match self.shape {
            Shape::GivenName | Shape::FamilyName => write!(text, "{one}"),
            Shape::FullName => write!(text, "{one}{} {other}", initials(round)),
            Shape::ListedName => write!(text, "{other}, {one}{}", initials(round)),
            Shape::Email => write!(text, "{one}.{other}{digits}@{}", DOMAINS[pick(DOMAINS.len())]),
            Shape::Address if round == 0 => {
                write!(text, "{one} {other} {}", STREETS[pick(STREETS.len())])
            }
            Shape::Address => {
                write!(text, "{one} {other} {} Apt {round}", STREETS[pick(STREETS.len())])
            }
        }
        .expect("a string takes any text");
        match self.case {
            Case::Usual => {}
            Case::Upper => text[start..].make_ascii_uppercase(),
            Case::Lower => text[start..].make_ascii_lowercase(),
        }
    }
}

/// Nothing for 0, then ` A.` to ` Z.`, then two initials, and so on.
fn initials(mut round: u64) -> String {
    let mut text = String::new();
    while round > 0 {
        text.extend([' ', char::from(b'A' + ((round - 1) % 26) as u8), '.']);
        round = (round - 1) / 26;
    }
    text
}
