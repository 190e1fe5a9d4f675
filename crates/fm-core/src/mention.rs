//! How a message names a setting or an operation, so that each front end can spell it in its own way.

/// A setting or an operation that a message names between backticks, by its name in Rust.
///
/// The forms are `` `steps` ``, `` `decimal: comma` ``, `` `fill()` `` and `` `sample(given)` ``.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mention<'a> {
    /// The operation, such as `sample`.
    pub operation: Option<&'a str>,
    /// The setting, such as `given`.
    pub setting: Option<&'a str>,
    /// The value that is suggested for it.
    pub value: Option<&'a str>,
}

impl<'a> Mention<'a> {
    /// `message` with each mention replaced by what `spell` gives for it, if that gives anything.
    ///
    /// ```
    /// let message = "the file exists; pass `replace` to replace it";
    /// let spelled = fm_core::Mention::respell(message, |one| Some(format!("{}=True", one.setting?)));
    /// assert_eq!(spelled, "the file exists; pass replace=True to replace it");
    /// ```
    pub fn respell(message: &'a str, spell: impl Fn(Self) -> Option<String>) -> String {
        let mut text = String::new();
        let mut rest = message;
        while let Some((before, opened)) = rest.split_once('`') {
            text += before;
            // Messages put a user's own text between single quotes.
            let closed = opened.split_once('`').filter(|_| !before.ends_with('\''));
            match closed.and_then(|(inside, after)| Some((spell(Self::parse(inside)?)?, after))) {
                Some((spelled, after)) => {
                    text += &spelled;
                    rest = after;
                }
                // A user's own text may hold a lone backtick.
                None => {
                    text.push('`');
                    rest = opened;
                }
            }
        }
        text + rest
    }

    fn parse(text: &'a str) -> Option<Self> {
        let call = text.strip_suffix(')').and_then(|call| call.split_once('('));
        let (operation, argument) = match call.filter(|(name, _)| is_name(name)) {
            Some((name, "")) => {
                return Some(Self { operation: Some(name), setting: None, value: None });
            }
            Some((name, argument)) => (Some(name), argument),
            None => (None, text),
        };
        let (setting, value) = match argument.split_once(": ") {
            Some((setting, value)) => (setting, Some(value)),
            None => (argument, None),
        };
        is_name(setting).then_some(Self { operation, setting: Some(setting), value })
    }
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
}
