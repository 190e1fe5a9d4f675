//! The names of months, weekdays and time zones.

use std::collections::HashMap;
use std::sync::LazyLock;

/// One list for each way to write them. The first two are those of `strftime`.
const MONTHS: [&str; 17] = [
    "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec",
    "January February March April May June July August September October November December",
    "Jan Feb Mar Apr May Jun Jul Aug Sept Oct Nov Dec",
    "Jan. Feb. March April May June July Aug. Sept. Oct. Nov. Dec.",
    "Jan Feb Mrz Apr Mai Jun Jul Aug Sep Okt Nov Dez",
    "Jan Feb Mär Apr Mai Jun Jul Aug Sep Okt Nov Dez",
    "Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
    "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc.",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "ene feb mar abr may jun jul ago sep oct nov dic",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "gen feb mar apr mag giu lug ago set ott nov dic",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "jan fev mar abr mai jun jul ago set out nov dez",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "jan feb mrt apr mei jun jul aug sep okt nov dec",
    "januari februari maart april mei juni juli augustus september oktober november december",
];
const WEEKDAYS: [&str; 9] = [
    "Mon Tue Wed Thu Fri Sat Sun",
    "Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
    "Mon Tues Wed Thurs Fri Sat Sun",
    "Mo Di Mi Do Fr Sa So",
    "Montag Dienstag Mittwoch Donnerstag Freitag Samstag Sonntag",
    "lundi mardi mercredi jeudi vendredi samedi dimanche",
    "lunes martes miércoles jueves viernes sábado domingo",
    "lunedì martedì mercoledì giovedì venerdì sabato domenica",
    "maandag dinsdag woensdag donderdag vrijdag zaterdag zondag",
];
/// Minutes east of UTC. A name that several zones have is taken in its commonest sense.
const ZONES: [(i32, &str); 21] = [
    (-600, "HST"),
    (-540, "AKST"),
    (-480, "PST AKDT"),
    (-420, "MST PDT"),
    (-360, "CST MDT"),
    (-300, "EST CDT"),
    (-240, "AST EDT"),
    (-180, "ADT BRT ART"),
    (0, "GMT WET"),
    (60, "CET MEZ BST WEST WAT"),
    (120, "CEST MESZ EET SAST CAT"),
    (180, "EEST MSK EAT"),
    (330, "IST"),
    (480, "SGT HKT AWST"),
    (540, "JST KST"),
    (570, "ACST"),
    (600, "AEST"),
    (630, "ACDT"),
    (660, "AEDT"),
    (720, "NZST"),
    (780, "NZDT"),
];

/// The letter case of a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Case {
    Lower,
    Title,
    Upper,
}

/// The lists that names may come from, and their case.
#[derive(Clone, Copy, Debug)]
pub struct Language {
    /// One bit for each list.
    lists: u32,
    case: Case,
}

type Index = HashMap<String, (i8, u32)>;

fn index(lists: &[&str]) -> Index {
    let mut index = Index::new();
    for (list, names) in lists.iter().enumerate() {
        for (name, number) in names.split(' ').zip(1..) {
            let key = name.trim_end_matches('.').to_lowercase();
            index.entry(key).or_insert((number, 0)).1 |= 1 << list;
        }
    }
    index
}

fn find(index: &Index, word: &str) -> Option<(i8, Language)> {
    let &(number, lists) = index.get(&word.to_lowercase())?;
    let case = match word.chars().filter(|letter| letter.is_uppercase()).count() {
        0 => Case::Lower,
        1 => Case::Title,
        _ => Case::Upper,
    };
    Some((number, Language { lists, case }))
}

/// The month that `word` names, from 1.
pub fn month(word: &str) -> Option<(i8, Language)> {
    static INDEX: LazyLock<Index> = LazyLock::new(|| index(&MONTHS));
    find(&INDEX, word)
}

pub fn weekday(word: &str) -> Option<Language> {
    static INDEX: LazyLock<Index> = LazyLock::new(|| index(&WEEKDAYS));
    Some(find(&INDEX, word)?.1)
}

/// The offset in seconds that an abbreviation such as `CET` stands for.
pub fn zone_offset(word: &str) -> Option<i32> {
    static INDEX: LazyLock<HashMap<&str, i32>> = LazyLock::new(|| {
        let offsets = |(minutes, names): (i32, &'static str)| {
            names.split(' ').map(move |name| (name, 60 * minutes))
        };
        ZONES.into_iter().flat_map(offsets).collect()
    });
    INDEX.get(word).copied()
}

impl Language {
    /// Narrows what a column's names have shown so far. A name that disagrees is passed over.
    pub fn narrow(known: &mut Option<Self>, met: Option<Self>) {
        match (known.as_mut(), met) {
            (Some(known), Some(met)) if known.lists & met.lists != 0 => known.lists &= met.lists,
            (None, met) => *known = met,
            _ => {}
        }
    }

    /// Sets the directive for a month's name in `pattern`, and gives the names that `strftime` lacks.
    pub fn months(self, pattern: &mut String) -> Vec<String> {
        self.names(&MONTHS, ["%b", "%B"], pattern)
    }

    /// The same for weekdays, from Monday.
    pub fn weekdays(self, pattern: &mut String) -> Vec<String> {
        self.names(&WEEKDAYS, ["%a", "%A"], pattern)
    }

    fn names(self, lists: &[&str], [short, full]: [&str; 2], pattern: &mut String) -> Vec<String> {
        let list = self.lists.trailing_zeros() as usize;
        let cased = |name: &str| match self.case {
            Case::Lower => name.to_lowercase(),
            Case::Title => name[..1].to_uppercase() + &name[1..],
            Case::Upper => name.to_uppercase(),
        };
        match (list, self.case) {
            (0, Case::Title) => Vec::new(),
            (1, Case::Title) => {
                *pattern = pattern.replace(short, full);
                Vec::new()
            }
            _ => lists[list].split(' ').map(cased).collect(),
        }
    }
}
