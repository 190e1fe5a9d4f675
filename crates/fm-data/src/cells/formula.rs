//! Keeps a spreadsheet from running text as a formula, as OWASP's page on CSV injection describes.

use std::borrow::Cow;

const SIGNS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
/// A spreadsheet may skip these at the start of a cell.
const CONTROLS: [char; 4] = ['\t', '\r', '\n', '\0'];
/// A spreadsheet that expects another delimiter than the file's starts a new cell after these.
const SEPARATORS: [char; 5] = [',', ';', '\t', '\r', '\n'];

/// `cell` with an apostrophe before each sign that could start a formula.
pub fn guarded(cell: &str) -> Cow<'_, str> {
    let starts_with_control = cell.starts_with(CONTROLS);
    if !starts_with_control && !cell.contains(SIGNS) {
        return cell.into();
    }
    let mut text = String::from(if starts_with_control { "'" } else { "" });
    for (index, piece) in cell.split_inclusive(SEPARATORS).enumerate() {
        let (lead, rest) = split_lead(piece);
        let is_harmless = match rest.strip_prefix(SIGNS) {
            None => true,
            Some(_) if index == 0 => rest == cell && (cell.len() == 1 || is_number(cell)),
            // Such as the end of the interval `(-2,-1]`, as R and pandas write it.
            Some(_) => is_number(rest.trim_end_matches(SEPARATORS).trim_end_matches([']', ')'])),
        };
        text.extend([lead, if is_harmless { "" } else { "'" }, rest]);
    }
    text.into()
}

/// `cell` without the apostrophes that [`guarded`] adds.
pub fn unguarded(cell: &str) -> Cow<'_, str> {
    if !cell.contains('\'') {
        return cell.into();
    }
    let mut text = String::new();
    for piece in cell.split_inclusive(SEPARATORS) {
        let (lead, rest) = split_lead(piece);
        let bare = rest
            .strip_prefix('\'')
            .filter(|bare| bare.starts_with(SIGNS) || bare.starts_with(CONTROLS));
        text.extend([lead, bare.unwrap_or(rest)]);
    }
    text.into()
}

/// The spaces and quotes that a spreadsheet may drop from the start of `piece`, and the rest.
fn split_lead(piece: &str) -> (&str, &str) {
    piece.split_at(piece.len() - piece.trim_start_matches([' ', '"', '\0']).len())
}

fn is_number(text: &str) -> bool {
    text.parse::<f64>().is_ok_and(f64::is_finite)
}
