//! When two spellings are the same word.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use crate::cells::formula::unguarded;

/// `cell` without the differences that nobody sees, and without the apostrophe that guards a formula.
pub fn canonical(cell: &str) -> String {
    let cell = unguarded(cell);
    let visible = cell.trim_matches(|letter: char| letter.is_whitespace() || letter == '\0');
    if visible.is_ascii() {
        return visible.into();
    }
    visible.nfc().map(|letter| if letter == '\u{a0}' { ' ' } else { letter }).collect()
}

/// What is left of `word` without its case, its width and a final full stop.
pub fn folded(word: &str) -> String {
    canonical(word).trim_end_matches('.').nfkc().collect::<String>().to_lowercase()
}

/// A column's name, whatever its case and whatever joins its words.
pub fn name_key(name: &str) -> String {
    folded(name).replace([' ', '_', '-'], "")
}

/// Finds words in a list, and appends those that it lacks.
pub struct Numbering<'a> {
    words: &'a mut Vec<String>,
    exact: HashMap<String, usize>,
    loose: HashMap<String, usize>,
}

impl<'a> Numbering<'a> {
    pub fn new(words: &'a mut Vec<String>) -> Self {
        let by = |key: fn(&str) -> String| words.iter().map(|word| key(word)).zip(0..).collect();
        Self { exact: by(canonical), loose: by(folded), words }
    }

    pub fn find(&self, word: &str) -> Option<usize> {
        let found = self.exact.get(&canonical(word)).or_else(|| self.loose.get(&folded(word)));
        found.copied().filter(|&index| !self.words[index].is_empty())
    }

    pub fn number(&mut self, word: &str) -> usize {
        self.find(word).unwrap_or_else(|| {
            self.exact.insert(canonical(word), self.words.len());
            self.words.push(word.into());
            self.words.len() - 1
        })
    }
}
