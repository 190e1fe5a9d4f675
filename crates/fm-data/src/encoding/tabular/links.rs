//! Categories that another one decides, as a city decides its country.

use fm_kernels::parallel;
use serde::{Deserialize, Serialize};

use super::column::ColumnEncoding;
use super::levels::Levels;
use crate::Table;

/// Links are sought among this many categories.
const MAX_COLUMNS: usize = 64;
const FIRST_ROWS: usize = 20_000;
/// Rows are tried in runs, since those of a sorted file repeat a value only among neighbours.
const RUN: usize = 250;
/// A link counts only if chance would have broken it for this many entities.
const MIN_EVIDENCE: f64 = 20.0;

/// In every row that has both, some levels of column `from` decide the value in column `to`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub from: usize,
    pub to: usize,
    /// Whether all levels do.
    pub is_whole: bool,
    /// The value that each level decides.
    values: Vec<Option<f64>>,
}

impl Link {
    /// Those from the finest category first, which is the order to follow them in.
    pub fn find(table: &Table, fields: &[ColumnEncoding]) -> Vec<Self> {
        let mut columns: Vec<_> = fields
            .iter()
            .enumerate()
            .filter_map(|(column, field)| Some((column, field.levels()?)))
            .take(MAX_COLUMNS)
            .collect();
        columns.sort_by_key(|(_, levels)| std::cmp::Reverse(levels.values().len()));
        let pairs = columns
            .iter()
            .flat_map(|&a| columns.iter().map(move |&b| [a, b]))
            .filter(|[a, b]| a.0 != b.0);
        let counts = table.entities().firsts(table.count());
        let found = parallel::map(parallel::threads(), pairs, |pair| {
            // Most pairs are ruled out by a few of the rows.
            Self::between(table, &counts, pair, table.count().div_ceil(FIRST_ROWS))
                .and_then(|_| Self::between(table, &counts, pair, 1))
        });
        found.into_iter().flatten().collect()
    }

    /// The link that every `stride`-th run of rows shows, if any. Any row can break it, but only one
    /// that `counts` is evidence for it.
    fn between(
        table: &Table,
        counts: &[bool],
        [(from, causes), (to, effects)]: [(usize, &Levels); 2],
        stride: usize,
    ) -> Option<Self> {
        // For each cause: its rows after the first, and its effect as long as there is only one.
        let mut seen = vec![None::<(f64, Option<usize>)>; causes.values().len()];
        let mut totals = vec![0.0; effects.values().len()];
        for row in (0..table.count())
            .step_by(stride * RUN)
            .flat_map(|first| first..table.count().min(first + RUN))
        {
            let Some((cause, effect)) =
                causes.index(table.get(row, from)).zip(effects.index(table.get(row, to)))
            else {
                continue;
            };
            let weight = f64::from(counts[row]);
            seen[cause] = Some(seen[cause].map_or((0.0, Some(effect)), |(repeats, only)| {
                (repeats + weight, only.filter(|&only| only == effect))
            }));
            totals[effect] += weight;
        }
        let rows = totals.iter().sum::<f64>();
        let all = effects.values().collect::<Vec<_>>();
        let evidence =
            |&(repeats, only): &(f64, Option<usize>)| Some(repeats * (1.0 - totals[only?] / rows));
        let is_whole =
            seen.iter().flatten().map(evidence).sum::<Option<f64>>() >= Some(MIN_EVIDENCE);
        let value = |seen: Option<(f64, Option<usize>)>| {
            Some(all[seen.filter(|seen| is_whole || evidence(seen) >= Some(MIN_EVIDENCE))?.1?])
        };
        let values: Vec<Option<f64>> = seen.into_iter().map(value).collect();
        values.iter().any(Option::is_some).then_some(Self { from, to, is_whole, values })
    }

    /// The value that `row` must have in column `to`, if the link says.
    pub fn value(&self, fields: &[ColumnEncoding], row: &[f64]) -> Option<f64> {
        self.values[fields[self.from].levels()?.index(row[self.from])?]
    }
}
