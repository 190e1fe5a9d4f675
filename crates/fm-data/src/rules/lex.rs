//! From the text of an expression to its tokens.

use fm_core::{Error, Result, ensure};

use crate::limits::MAX_EXPRESSION_BYTES;

/// Each spelling of a sign, and the sign. A longer one comes before its beginning.
const SIGNS: [(&str, &str); 21] = [
    ("<=", "<="),
    (">=", ">="),
    ("==", "="),
    ("!=", "!="),
    ("<>", "!="),
    ("&&", "and"),
    ("||", "or"),
    ("&", "and"),
    ("|", "or"),
    ("≤", "<="),
    ("≥", ">="),
    ("<", "<"),
    (">", ">"),
    ("=", "="),
    ("+", "+"),
    ("-", "-"),
    ("*", "*"),
    ("/", "/"),
    ("(", "("),
    (")", ")"),
    (",", ","),
];
const KEYWORDS: [&str; 9] = ["and", "or", "not", "if", "then", "is", "in", "between", "decides"];

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    /// A keyword or a sign.
    Sign(&'static str),
    /// The digits of a number, which a column may read in its own way.
    Number(String),
    /// A bare word: a column, a function or a unit.
    Word(String),
    /// In backticks: a column.
    Name(String),
    /// In double quotes: a column if there is one of that name, and else a text.
    Quoted(String),
    /// In single quotes.
    Text(String),
}

impl std::fmt::Display for Token {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Sign(sign) => write!(f, "'{sign}'"),
            Self::Number(text)
            | Self::Word(text)
            | Self::Name(text)
            | Self::Quoted(text)
            | Self::Text(text) => {
                write!(f, "'{text}'")
            }
        }
    }
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || "_.".contains(letter)
}

/// `name` as an expression spells that column.
pub fn spelled_name(name: &str) -> String {
    match tokens(name).as_deref() {
        Ok([Token::Word(word)]) if word == name => name.into(),
        _ => format!("\"{}\"", name.replace('"', "\"\"")),
    }
}

pub fn tokens(text: &str) -> Result<Vec<Token>> {
    ensure!(
        text.len() <= MAX_EXPRESSION_BYTES,
        "it is {} bytes long, and the limit is {MAX_EXPRESSION_BYTES}",
        text.len()
    );
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let (token, after) = match first {
            '\'' => quoted(rest, Token::Text)?,
            '"' => quoted(rest, Token::Quoted)?,
            '`' => quoted(rest, Token::Name)?,
            _ if is_in_word(first) => word(rest),
            _ => SIGNS
                .iter()
                .find_map(|(spelling, sign)| Some((Token::Sign(sign), rest.strip_prefix(spelling)?)))
                .ok_or_else(|| {
                    Error::Invalid(format!(
                        "'{}' has no meaning here; put a text in single quotes, and a column's name in double quotes",
                        first.escape_debug()
                    ))
                })?,
        };
        tokens.push(token);
        rest = after.trim_start();
    }
    Ok(tokens)
}

/// The token in the quotes that `text` starts with, and the rest. A doubled quote stands for itself.
fn quoted(text: &str, token: fn(String) -> Token) -> Result<(Token, &str)> {
    let (quote, mut rest) = text.split_at(1);
    let mut inside = String::new();
    loop {
        let (piece, after) = rest
            .split_once(quote)
            .ok_or_else(|| Error::Invalid(format!("a {quote} is never closed")))?;
        inside.push_str(piece);
        let Some(after) = after.strip_prefix(quote) else { return Ok((token(inside), after)) };
        inside.push_str(quote);
        rest = after;
    }
}

/// The word or number that `text` starts with, and the rest.
fn word(text: &str) -> (Token, &str) {
    let end = |from: usize| {
        text[from..].find(|letter| !is_in_word(letter)).map_or(text.len(), |at| from + at)
    };
    let is_number = |word: &str| {
        word.starts_with(|first: char| first.is_ascii_digit() || first == '.')
            && word.parse().is_ok_and(f64::is_finite)
    };
    let mut length = end(0);
    // The sign of an exponent, as in `1e-3`.
    if text[length..].starts_with(['+', '-']) && is_number(&text[..end(length + 1)]) {
        length = end(length + 1);
    }
    let (word, rest) = text.split_at(length);
    let token = match KEYWORDS.iter().find(|keyword| keyword.eq_ignore_ascii_case(word)) {
        Some(keyword) => Token::Sign(keyword),
        None if is_number(word) => Token::Number(word.into()),
        None => Token::Word(word.into()),
    };
    (token, rest)
}
