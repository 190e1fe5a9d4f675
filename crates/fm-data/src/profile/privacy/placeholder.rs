//! The cells that samples have in place of keys and personal details.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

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
/// New keys come from the largest blocks that leave one spelling in this many free. The run then says
/// next to nothing about whether a key is real.
const FREE_SHARE: u64 = 10;
const MIN_BLOCK: u64 = 16;
const MAX_RUNS: usize = 1024;
/// How many seeds may take turns at the free keys. A prime rarely divides the difference of two seeds.
const TURNS: [u64; 5] = [11, 101, 1009, 10_007, 1_000_003];
/// More seeds take turns only if each still has this many keys, and ten for each real one.
const MIN_KEYS: u64 = 100_000;

/// How a column's new cells are made. No two rows or seeds get the same one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Placeholder {
    /// Without it, cells are `synthetic-1` and so on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    keys: Option<Keys>,
    #[serde(skip)]
    pub(crate) seed: u64,
}

/// Keys that are spelled like the real ones, and are none of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Keys {
    pattern: Pattern,
    /// The spellings in a block.
    block: u64,
    /// Each run of blocks without a real key: its first block, and the free blocks up to its end.
    runs: Vec<[u64; 2]>,
    turns: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Pattern {
    /// What all keys start with.
    prefix: String,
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

impl Placeholder {
    /// For a column of these real `cells`.
    pub(crate) fn like<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> Self {
        Self { keys: Keys::avoiding(cells), seed: 0 }
    }

    /// For a column of whole numbers, which are `origin` plus each of `values`.
    pub(crate) fn like_numbers(values: &[f64], origin: i128) -> Self {
        let mut lines = String::new();
        for &value in values {
            writeln!(lines, "{}", origin.saturating_add(value as i128))
                .expect("a string takes any text");
        }
        Self::like(lines.lines())
    }

    /// Appends the cell of row number `row`, from 0.
    pub(crate) fn write(&self, row: u64, text: &mut String) {
        match (&self.keys, self.seed) {
            (Some(keys), seed) => return keys.write(row * keys.turns + seed % keys.turns, text),
            (None, 0) => write!(text, "synthetic-{}", row + 1),
            (None, seed) => write!(text, "synthetic-{seed}-{}", row + 1),
        }
        .expect("a string takes any text");
    }
}

impl Keys {
    fn avoiding<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> Option<Self> {
        let pattern = Pattern::of(cells.clone())?;
        let bodies = cells.map(|cell| &cell[pattern.prefix.len()..]);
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
        let mut block = (end / 16).next_power_of_two().max(MIN_BLOCK);
        let mut free = free_runs(&taken, [start, end], block);
        let blocks =
            |runs: &[[u64; 2]]| runs.iter().map(|[first, after]| after - first).sum::<u64>();
        while block > MIN_BLOCK && blocks(&free) * block < (end - start) / FREE_SHARE {
            block /= 2;
            free = free_runs(&taken, [start, end], block);
        }
        free.sort_by_key(|[first, after]| std::cmp::Reverse(after - first));
        free.truncate(MAX_RUNS);
        free.sort_unstable();
        let wanted = MIN_KEYS.max(10 * taken.len() as u64);
        let turns = TURNS.into_iter().rfind(|turns| blocks(&free) * block / turns >= wanted);
        let mut total = 0;
        let runs = free.into_iter().map(|[first, after]| {
            total += after - first;
            [first, total]
        });
        Some(Self { runs: runs.collect(), pattern, block, turns: turns.unwrap_or(TURNS[0]) })
    }

    /// Appends free key number `index`. Those past the last are longer than any real key.
    fn write(&self, index: u64, text: &mut String) {
        let run = self.runs.partition_point(|[_, total]| total * self.block <= index);
        let before = run.checked_sub(1).map_or(0, |last| self.runs[last][1] * self.block);
        let first = self.runs.get(run).map_or(self.pattern.spellings(), |run| run[0] * self.block);
        self.pattern.write(first + index - before, text);
    }
}

/// The runs of blocks from `start` to `end` that hold none of the rising `taken`, each as its first
/// block and the one after its last.
fn free_runs(taken: &[u64], [start, end]: [u64; 2], block: u64) -> Vec<[u64; 2]> {
    let mut first = start.div_ceil(block);
    let mut runs = Vec::new();
    for after in taken.iter().chain([&end]).map(|number| number / block) {
        if first < after {
            runs.push([first, after]);
        }
        first = first.max(after + 1);
    }
    runs
}

fn alphabet(symbol: u8) -> Option<&'static [u8]> {
    ALPHABETS.iter().find(|(own, _)| *own == symbol).map(|(_, letters)| letters.as_bytes())
}

impl Pattern {
    fn of<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> Option<Self> {
        let first = cells.clone().next().filter(|_| cells.clone().all(may_have_pattern))?;
        let shared = |cell: &str| {
            cell.bytes()
                .zip(first.bytes())
                .take_while(|(a, b)| a == b && !a.is_ascii_digit())
                .count()
        };
        let prefix = &first[..cells.clone().map(shared).min()?];
        // The letters of a lone key would be its own.
        if !prefix.is_empty() && cells.clone().all(|cell| cell == first) {
            return None;
        }
        let bodies = cells.map(|cell| &cell.as_bytes()[prefix.len()..]);
        let width = bodies.clone().map(<[u8]>::len).max()?;
        // Only plain numbers may differ in width.
        if prefix.is_empty() && bodies.clone().all(|body| body.iter().all(u8::is_ascii_digit)) {
            return Some(Self { prefix: prefix.into(), body: "9".repeat(width) });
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
            body: seen.into_iter().map(symbol).collect::<Option<_>>()?,
        })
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
        let unvaried = |symbol| alphabet(symbol).map_or(symbol, |letters| letters[1]);
        let mut body: Vec<u8> = self.body.bytes().map(unvaried).collect();
        for (place, letters) in self.varying() {
            body[place] = letters[(number % letters.len() as u64) as usize];
            number /= letters.len() as u64;
        }
        text.push_str(&self.prefix);
        if number > 0 {
            text.push_str(&number.to_string());
        }
        text.extend(body.into_iter().map(char::from));
    }
}
