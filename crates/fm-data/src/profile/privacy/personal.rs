//! Whether a column holds keys or personal details, from its name and its values.

use super::names::{Name, Role};
use super::placeholder::may_have_pattern;
use super::shapes;

/// So few values are a list of choices, unless they are plainly personal.
pub const FEW: usize = 20;
/// So many distinct cells show their shape.
const MAX_CELLS: usize = 500;

/// The share of the distinct `cells` that pass `test`.
fn share(cells: &[&str], test: impl Fn(&str) -> bool) -> f64 {
    let some = &cells[..cells.len().min(MAX_CELLS)];
    some.iter().filter(|cell| test(cell)).count() as f64 / some.len().max(1) as f64
}

/// Whether a column's `name` alone suggests keys or personal details.
pub fn names_keys(name: &str) -> bool {
    let name = Name::new(name);
    !matches!(name.role, Role::Thing | Role::Unknown) && !name.is_measure()
        || name.role == Role::Thing && name.is_explicit
}

/// Whether one `cell` alone points to a person or a record.
pub fn looks_like_key(cell: &str) -> bool {
    shapes::is_key(cell) || shapes::is_address(cell)
}

/// Whether `cell`, or a word in it, points to a person or a record.
pub fn holds_key(cell: &str) -> bool {
    looks_like_key(cell) || cell.split([' ', ',', ';']).any(shapes::is_key)
}

/// Whether the distinct `cells` are telephone or account numbers, though they may pass for numbers.
pub fn are_dialled(name: &str, cells: &[&str]) -> bool {
    let name = Name::new(name);
    let is_dialled = |cell: &str| shapes::is_dialled(cell, 7);
    share(cells, shapes::is_international) > 0.5
        || name.role == Role::Detail && !name.is_measure() && share(cells, is_dialled) > 0.5
}

/// Whether the distinct `cells`, which are words and fill so many `rows`, are keys or personal.
pub fn are_personal_words(name: &str, cells: &[&str], rows: usize) -> bool {
    let name = Name::new(name);
    let are_many = cells.len() > FEW;
    let are_names = share(cells, shapes::has_given_name) > 0.3;
    let by_name = match name.role {
        Role::Subject | Role::Person | Role::Party if name.is_explicit => true,
        // A `manager` may be `yes` or `no`.
        Role::Person if cells.len() > 2 => true,
        // A `customer` may be `new`, and an `owner` the `First Owner`.
        Role::Subject | Role::Person | Role::Party => {
            let is_particular = |cell: &str| {
                shapes::is_capitalised(cell) && !name.is_echoed_by(cell) || may_have_pattern(cell)
            };
            are_many || share(cells, is_particular) > 0.7
        }
        // A `card` may be `Visa`, and a `phone` a `Pixel 8`.
        Role::Detail => are_many || share(cells, |cell| shapes::digits(cell) > 2) > 0.7,
        Role::Key => are_many,
        Role::Thing => name.is_explicit && are_many && FEW * cells.len() > rows,
        Role::Unknown => are_many && name.mentions_detail(),
    };
    let by_shape = || {
        are_names
            || share(cells, shapes::is_address) > 0.5
            || are_many && share(cells, shapes::is_numbered) > 0.5
            || are_many && share(cells, shapes::is_capitalised) > 0.95
    };
    by_name || share(cells, shapes::is_key) > 0.5 || name.role != Role::Thing && by_shape()
}

/// Whether `name` says that its distinct, rising whole `numbers`, of so many `owners`, are keys.
pub fn are_named_keys(name: &str, numbers: &[f64], owners: usize) -> bool {
    let name = Name::new(name);
    let are_many = numbers.len() > FEW;
    let are_unique = numbers.len() == owners;
    match name.role {
        _ if name.is_measure() => false,
        Role::Subject | Role::Person | Role::Party => {
            name.is_explicit || are_many || numbers[0] >= 1e4
        }
        // A `mobile` is often a price.
        Role::Detail => numbers[0] >= 1e5 || (are_many || are_unique) && 2 * numbers.len() > owners,
        Role::Key => are_many || are_unique,
        Role::Thing => name.is_explicit && are_many && FEW * numbers.len() > owners,
        Role::Unknown => false,
    }
}

/// The same by their name or their shape. An owner is a row, or an entity that has one such number.
pub fn are_personal_numbers(name: &str, numbers: &[f64], owners: usize) -> bool {
    let [low, high] = [numbers[0], numbers[numbers.len() - 1]];
    let are_years = low >= 1500.0 && high <= 2200.0;
    let count_up = numbers.len() == owners
        && owners > FEW
        && high - low < 2.0 * owners as f64
        && (0.0..1e9).contains(&low)
        && !are_years;
    // Nothing is measured to 15 digits but time, which starts with a 1 for now.
    let are_cards = [1e14, 1e15].iter().any(|unit| low >= 2.0 * unit && high < 10.0 * unit);
    are_named_keys(name, numbers, owners)
        || count_up
        || are_cards
        || may_be_keys(name, numbers) && are_issued(numbers)
}

/// Whether each of so many `entities` has a number of its own, and all are as long.
pub fn are_codes(name: &str, numbers: &[f64], entities: usize) -> bool {
    may_be_keys(name, numbers)
        && 50 * numbers.len() >= 49 * entities
        && leading_unit(numbers).is_some()
}

fn may_be_keys(name: &str, numbers: &[f64]) -> bool {
    let name = Name::new(name);
    numbers.len() > FEW && name.role != Role::Thing && !name.is_measure()
}

/// What the first digit of the rising `numbers` counts, if all are as long and they are not rounded.
fn leading_unit(numbers: &[f64]) -> Option<f64> {
    let unit = 10f64.powf(numbers[0].log10().floor());
    let rounded = numbers.iter().filter(|&number| number % 10.0 == 0.0).count();
    (numbers[numbers.len() - 1] < 10.0 * unit && 3 * rounded < numbers.len()).then_some(unit)
}

/// Whether the rising `numbers` look handed out and not measured: long, or evenly spread.
fn are_issued(numbers: &[f64]) -> bool {
    let Some(unit) = leading_unit(numbers).filter(|unit| (1e5..1e14).contains(unit)) else {
        return false;
    };
    let [low, high] = [numbers[0], numbers[numbers.len() - 1]];
    // Seconds and milliseconds since 1970 start with a 1.
    let are_times = [1e9, 1e12].contains(&unit) && high < 2.2 * unit;
    let middle = (numbers[numbers.len() / 2] - low) / (high - low);
    let are_even = high - low > 5.0 * unit && (0.3..0.7).contains(&middle);
    are_even || unit >= 1e8 && !are_times
}
