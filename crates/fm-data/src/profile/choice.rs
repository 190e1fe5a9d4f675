//! Choosing columns by name or number.

use std::collections::{BTreeMap, BTreeSet};

use super::privacy::Ownership;
use crate::error::Reason;
use crate::table::names::{Names, abridged};
use crate::{ColumnType, ReadOptions, Schema};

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
    /// How the entities are told apart, by place.
    pub entity: Ownership,
}

impl Header<'_> {
    /// The positions, from 0, that `wanted` picks: names, numbers from 1, or ranges of numbers such
    /// as `2-5`. A name wins over a number.
    fn select(self, wanted: &[String]) -> Result<Vec<usize>, Reason> {
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let names = self.names.unwrap_or_default();
        let count = self.count;
        let mut picked = Vec::new();
        let known = Names::new(names);
        for item in wanted.iter().map(|item| item.trim()) {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            match (known.find(item), first.parse::<usize>(), last.parse::<usize>()) {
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

    /// What `options` asks for. With `like`, the columns of that schema, with its types.
    pub fn choose(self, options: &ReadOptions, like: Option<&Schema>) -> Result<Choice, Reason> {
        let Some(like) = like else { return self.asked_for(options) };
        let own = like.dim() - usize::from(like.has_label);
        let by_name = like.names.as_ref().zip(self.names).map(|(wanted, names)| {
            if wanted[..own] == *names {
                Ok((0..own).collect())
            } else {
                self.select(&wanted[..own])
            }
        });
        let picked = if options.columns.is_empty() {
            by_name.unwrap_or_else(|| self.by_position(own, options.trained.as_deref()))?
        } else {
            // The model's own names go to their places, in whichever order they are listed.
            let asked = self.asked_for(options)?.picked;
            let are_asked =
                |named: &Vec<usize>| BTreeSet::from_iter(named) == BTreeSet::from_iter(&asked);
            by_name.and_then(Result::ok).filter(are_asked).unwrap_or(asked)
        };
        if picked.len() != own {
            return Err(
                format!("a row has {} values, but the model's have {own}", picked.len()).into()
            );
        }
        let loosened = |kind| if kind == ColumnType::Integer { ColumnType::Number } else { kind };
        let types = (0..own).map(|place| (place, loosened(like.kind(place)))).collect();
        Ok(Choice { picked, conditions: Vec::new(), types, entity: Ownership::Rows })
    }

    /// The `own` columns of a model where names cannot tell: all, or those that training picked.
    fn by_position(self, own: usize, trained: Option<&ReadOptions>) -> Result<Vec<usize>, Reason> {
        let picked =
            self.asked_for(trained.unwrap_or(&ReadOptions::default())).map(|choice| choice.picked);
        match picked {
            _ if self.count != own => picked,
            Ok(picked) if picked.len() == own && !picked.is_sorted() => {
                let numbers: Vec<String> =
                    picked.iter().map(|index| (index + 1).to_string()).collect();
                Err(format!("training changed the order of the columns; pass `columns: {}` if this file is like the training file, or `columns: 1-{own}` if it is like the samples", abridged(&numbers)).into())
            }
            _ => Ok((0..own).collect()),
        }
    }

    fn asked_for(self, options: &ReadOptions) -> Result<Choice, Reason> {
        let mut picked = if options.columns.is_empty() {
            (0..self.count).collect()
        } else {
            self.select(&options.columns)?
        };
        let conditions = self.select(&options.conditions)?;
        let entity = match self.select(&options.entity) {
            Err(_) if options.entity == ["none"] => Vec::new(),
            named => named?,
        };
        for column in conditions.iter().chain(&entity) {
            if !picked.contains(column) {
                picked.push(*column);
            }
        }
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
        let mut entity = match (options.entity.is_empty(), entity.is_empty()) {
            (true, _) => Ownership::Sought,
            (false, true) => Ownership::Rows,
            (false, false) => Ownership::By(places(entity)),
        };
        if let Some(settled) =
            options.settled.as_ref().filter(|settled| settled.styles.len() == picked.len())
        {
            types = settled.styles.iter().map(|(&place, style)| (place, style.kind)).collect();
            if entity == Ownership::Sought {
                entity = Ownership::By(settled.entity.clone());
            }
        }
        Ok(Choice { conditions: places(conditions), picked, types, entity })
    }
}
