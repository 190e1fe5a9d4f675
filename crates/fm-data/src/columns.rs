//! Choosing columns by name or number.

use std::collections::BTreeMap;

use crate::error::Reason;
use crate::words::{canonical, name_key};
use crate::{ColumnType, ReadOptions, Schema};

/// The positions of `name` in `names`: spelled the same, or else nearly so.
pub fn find_name(names: &[String], name: &str) -> Vec<usize> {
    let matching = |key: fn(&str) -> String| {
        let wanted = key(name);
        (0..names.len()).filter(|&index| key(&names[index]) == wanted).collect::<Vec<_>>()
    };
    Some(matching(canonical))
        .filter(|found| !found.is_empty())
        .unwrap_or_else(|| matching(name_key))
}

/// A list for a message.
pub fn abridged(names: &[String]) -> String {
    const SHOWN: usize = 40;
    let rest = if names.len() > SHOWN { ",..." } else { "" };
    names[..names.len().min(SHOWN)].join(",") + rest
}

/// The columns of a file.
#[derive(Clone, Copy)]
pub struct Header<'a> {
    pub names: Option<&'a [String]>,
    pub count: usize,
}

/// The columns to read from a file.
pub struct Choice {
    /// Their positions in the file.
    pub picked: Vec<usize>,
    /// The places among them of the conditions.
    pub conditions: Vec<usize>,
    /// The types that were asked for, by place.
    pub types: BTreeMap<usize, ColumnType>,
}

impl Header<'_> {
    /// The positions, from 0, that `wanted` picks: names, numbers from 1, or ranges of numbers such
    /// as `2-5`. A name wins over a number.
    fn select(self, wanted: &[String]) -> Result<Vec<usize>, Reason> {
        let (names, count, mut picked) = (self.names.unwrap_or_default(), self.count, Vec::new());
        for item in wanted.iter().map(|item| item.trim()) {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            match (find_name(names, item).as_slice(), first.parse::<usize>(), last.parse::<usize>())
            {
                (&[index], ..) => picked.push(index),
                ([_, _, ..], ..) => {
                    return Err(format!(
                        "several columns are called '{item}'; pick one by its number, from 1"
                    )
                    .into());
                }
                (_, Ok(first), Ok(last)) if 1 <= first && first <= last && last <= count => {
                    picked.extend(first - 1..last)
                }
                _ if names.is_empty() => {
                    return Err(format!("there is no column '{item}'; without a header, columns are numbered 1 to {count}").into());
                }
                _ => {
                    return Err(format!(
                        "there is no column '{item}'; the columns are {}",
                        abridged(names)
                    )
                    .into());
                }
            }
        }
        let mut sorted = picked.clone();
        sorted.sort_unstable();
        match sorted.array_windows().find(|[a, b]| a == b) {
            Some([index, _]) => Err(format!("column {} is asked for twice", index + 1).into()),
            None => Ok(picked),
        }
    }

    /// What `options` asks for. With `like`, the columns of that schema, with its types: by name if
    /// both sides have names, else all of a file that has just as many.
    pub fn choose(self, options: &ReadOptions, like: Option<&Schema>) -> Result<Choice, Reason> {
        let Some(like) = like else { return self.asked_for(options) };
        let own = like.dim() - usize::from(like.has_label);
        let picked = match (like.names.as_ref().map(|names| &names[..own]), self.names) {
            (Some(wanted), Some(names)) if wanted != names => self.select(wanted)?,
            _ if self.count == own => (0..own).collect(),
            _ => self.asked_for(options)?.picked,
        };
        if picked.len() != own {
            return Err(
                format!("a row has {} values, but the model's have {own}", picked.len()).into()
            );
        }
        let loosened = |kind| if kind == ColumnType::Integer { ColumnType::Number } else { kind };
        let types = (0..own).map(|place| (place, loosened(like.kind(place)))).collect();
        Ok(Choice { picked, conditions: Vec::new(), types })
    }

    fn asked_for(self, options: &ReadOptions) -> Result<Choice, Reason> {
        let mut picked = if options.columns.is_empty() {
            (0..self.count).collect()
        } else {
            self.select(&options.columns)?
        };
        let conditions = self.select(&options.conditions)?;
        picked.extend(
            conditions.iter().filter(|column| !picked.contains(column)).collect::<Vec<_>>(),
        );
        let places = |columns: Vec<usize>| {
            (0..picked.len()).filter(|&place| columns.contains(&picked[place])).collect::<Vec<_>>()
        };
        let mut types = BTreeMap::new();
        for (name, &kind) in &options.types {
            types.extend(
                places(self.select(std::slice::from_ref(name))?)
                    .into_iter()
                    .map(|place| (place, kind)),
            );
        }
        Ok(Choice { conditions: places(conditions), picked, types })
    }
}
