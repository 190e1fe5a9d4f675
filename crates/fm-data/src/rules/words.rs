//! An expression as a user would write it.

use fm_core::text::counted;

use super::calendar::{UNITS, WEEKDAYS};
use super::expr::{Entry, Expr, Function, Relation};
use super::kind::Kind;
use super::lex::spelled_name;
use crate::Schema;

/// A longer list is cut short.
const LISTED: usize = 8;

impl Expr {
    pub fn words(&self, schema: &Schema) -> String {
        let words = |expr: &Self| expr.words(schema);
        let within = |expr: &Self| {
            if expr.binding() > self.binding() { words(expr) } else { format!("({})", words(expr)) }
        };
        let chain = |parts: &[(Self, bool)], signs: [&str; 2], lone_inverse: &str| {
            let mut text = String::from(if parts[0].1 { lone_inverse } else { "" });
            for (index, (part, is_inverse)) in parts.iter().enumerate() {
                text += if index > 0 { signs[usize::from(*is_inverse)] } else { "" };
                text += &within(part);
            }
            text
        };
        let beside = |side: &Self, other: &Self| match side {
            Self::Number(value) => other.literal(*value, schema),
            _ => within(side),
        };
        match self {
            Self::Number(value) => value.to_string(),
            Self::Seconds(seconds) => duration(*seconds),
            Self::Column(column) => spelled_name(&schema.label(*column)),
            Self::Sum(terms) => chain(terms, [" + ", " - "], "-"),
            Self::Product(factors) => chain(factors, [" * ", " / "], "1 / "),
            Self::Call(Function::ExactlyOne, all) => {
                format!("exactly one of {}", list(all.iter().map(words)))
            }
            Self::Call(Function::AtMostOne, all) => {
                format!("at most one of {}", list(all.iter().map(words)))
            }
            Self::Call(function, all) => format!("{function}({})", list(all.iter().map(words))),
            Self::Part(part, date, _) => format!("{part}({})", words(date)),
            Self::Lookup(key, _) => words(key),
            Self::Choose(all) => format!("one of {}", list(all[1..].iter().map(words))),
            Self::Compare(Relation::Equal, sides)
                if let [a @ Self::IsMissing(_), b @ Self::IsMissing(_)] = &**sides =>
            {
                format!("{} exactly when {}", words(a), words(b))
            }
            Self::Compare(Relation::Equal, sides)
                if let [decided, Self::Lookup(key, entries)] = &**sides =>
            {
                // Either of the two numbers at a border may be the round one.
                let border = |[below, above]: &[Entry; 2]| {
                    let shorter = [below[1], above[0]]
                        .into_iter()
                        .min_by_key(|border| border.to_string().len());
                    key.literal(shorter.unwrap_or_default(), schema)
                };
                let has_steps = entries.first().is_some_and(|entry| entry[0] == f64::MIN);
                let steps = has_steps.then(|| {
                    format!(", which changes at {}", list(entries.array_windows().map(border)))
                });
                format!("{} decides {}{}", words(key), words(decided), steps.unwrap_or_default())
            }
            Self::Compare(relation, sides) => {
                format!(
                    "{} {relation} {}",
                    beside(&sides[0], &sides[1]),
                    beside(&sides[1], &sides[0])
                )
            }
            Self::Near(sides, _) => format!("{} = {}", within(&sides[0]), within(&sides[1])),
            Self::In(value, options) => value.among(options, false, schema),
            Self::IsMissing(column) => format!("{} is missing", words(&Self::Column(*column))),
            Self::Not(inner) => match &**inner {
                Self::IsMissing(column) => {
                    format!("{} is not missing", words(&Self::Column(*column)))
                }
                Self::In(value, options) => value.among(options, true, schema),
                inner => format!("not {}", within(inner)),
            },
            Self::All(all) => match &all[..] {
                [Self::Compare(Relation::AtMost, low), Self::Compare(Relation::AtMost, high)]
                    if low[1] == high[0] =>
                {
                    let [low, high, value] = [&low[0], &high[1], &low[1]];
                    format!(
                        "{} between {} and {}",
                        words(value),
                        beside(low, value),
                        beside(high, value)
                    )
                }
                _ => all.iter().map(within).collect::<Vec<_>>().join(" and "),
            },
            Self::Any(all) => all.iter().map(within).collect::<Vec<_>>().join(" or "),
            Self::If(sides) => format!("if {} then {}", within(&sides[0]), within(&sides[1])),
        }
    }

    /// What binds more tightly needs no brackets.
    fn binding(&self) -> u8 {
        match self {
            Self::If(_) => 0,
            Self::Any(_) => 1,
            Self::All(_) => 2,
            Self::Not(_) => 3,
            Self::Compare(..) | Self::Near(..) | Self::In(..) | Self::IsMissing(_) => 4,
            Self::Sum(_) => 5,
            Self::Product(_) => 6,
            _ => 7,
        }
    }

    /// `value` as a value of this expression.
    fn literal(&self, value: f64, schema: &Schema) -> String {
        match (Kind::of(self, schema), self) {
            (Kind::Category(column) | Kind::Date(column), _) => {
                format!("'{}'", schema.cell(column, value).replace('\'', "''"))
            }
            (Kind::Weekday, _)
                if let Some(day) = WEEKDAYS.get((value as usize).wrapping_sub(1)) =>
            {
                format!("'{day}'")
            }
            (Kind::Duration, _) => duration(value),
            (_, Self::Column(column))
                if schema.styles.get(column).is_some_and(|style| style.origin.is_some()) =>
            {
                schema.cell(*column, value)
            }
            _ => value.to_string(),
        }
    }

    fn among(&self, options: &[f64], is_negated: bool, schema: &Schema) -> String {
        let own = self.words(schema);
        let all = list(options.iter().map(|&option| self.literal(option, schema)));
        match (options.len(), is_negated) {
            (1, false) => format!("{own} = {all}"),
            (1, true) => format!("{own} != {all}"),
            (_, false) => format!("{own} in ({all})"),
            (_, true) => format!("{own} not in ({all})"),
        }
    }
}

fn list(all: impl ExactSizeIterator<Item = String>) -> String {
    let count = all.len();
    let more = (count > LISTED).then(|| format!("and {} more", count - LISTED));
    all.take(LISTED).chain(more).collect::<Vec<_>>().join(", ")
}

/// In the longest unit that gives a whole number, from days down.
fn duration(seconds: f64) -> String {
    let (unit, length) =
        UNITS[1..].iter().find(|unit| seconds % unit.1 == 0.0).unwrap_or(&UNITS[4]);
    counted(seconds / length + 0.0, unit)
}
