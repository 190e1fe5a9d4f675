//! Fitting the codes to a table.

use fm_core::{Key, Result, ensure};
use fm_kernels::parallel;

use super::column::ColumnEncoding;
use super::levels::Levels;
use super::links::Link;
use super::missing::MissingGroup;
use super::quantiles::Quantiles;
use super::similar::Centroids;
use super::timeline::Timeline;
use super::{Purpose, Tabular, delay_between};
use crate::encoding::Encoding;
use crate::limits::{MAX_CATEGORIES, MAX_DATES, MAX_TABLE_COLUMNS};
use crate::profile::tally::Tally;
use crate::{ColumnType, Table};

/// The one-hot slots that all categories share, and the range of those that one of them may have.
const SLOTS: usize = 400;
const MIN_SLOTS: usize = 20;
const MAX_SLOTS: usize = 100;
/// The slots of a category whose values must share them.
const SHARED_SLOTS: usize = 64;
/// A set slot stands this far from the others, so that categories are decided before fine detail.
const ONE_HOT_SCALE: f32 = 2.0;
/// The rows that decide which values share a slot, and the most cells in them.
const SIMILARITY_ROWS: usize = 200_000;
const SIMILARITY_CELLS: usize = 10_000_000;
/// Beyond so many cells, only as many rows are read as give each value so many on average.
const CHEAP_CELLS: usize = 1_000_000;
const ROWS_PER_VALUE: usize = 100;
/// So many large categories take a pass each, and tell the later ones what is similar. The rest share
/// their passes.
const TELLING: usize = 8;

/// The slots that each of the categories with so many `levels` gets.
pub fn slots(levels: &[usize]) -> Vec<usize> {
    let within = |most: usize| {
        levels.iter().map(move |&count| if count <= most { count } else { most.min(SHARED_SLOTS) })
    };
    let most = (MIN_SLOTS..=MAX_SLOTS).rfind(|&most| within(most).sum::<usize>() <= SLOTS);
    within(most.unwrap_or(MIN_SLOTS)).collect()
}

impl Tabular {
    pub fn fit(table: &Table) -> Result<Self> {
        let schema = table.schema();
        let dim = table.schema().dim();
        ensure!(
            dim <= MAX_TABLE_COLUMNS,
            "the table has {dim} columns, and the limit is {MAX_TABLE_COLUMNS} unless all are numbers without missing values"
        );
        let field = |column| {
            if schema.conditions.contains(&column) {
                ColumnEncoding::Given
            } else {
                ColumnEncoding::fit(table, column)
            }
        };
        let mut fields = parallel::map(parallel::threads(), 0..dim, field);

        let is_date = |&column: &usize| {
            schema.kind(column) == ColumnType::Date
                && fields[column].numbers() + fields[column].slots() > 0
        };
        let dates: Vec<usize> = (0..dim).filter(is_date).collect();
        ensure!(
            dates.len() <= MAX_DATES,
            "the table has {} columns of dates, and the limit is {MAX_DATES}",
            dates.len()
        );
        let timeline = Timeline::find(table, &dates);
        for order in (0..dates.len()).filter_map(|index| timeline.anchor(index)) {
            let delays = table
                .column(order.earlier)
                .zip(table.column(order.later))
                .map(|(a, b)| delay_between(a, b));
            fields[order.later] = ColumnEncoding::After {
                anchor: order.earlier,
                typical: order.typical,
                delay: Quantiles::fit(&Tally::owned(delays, table.entities())),
            };
        }

        let has_missings = |&column: &usize| {
            !matches!(fields[column], ColumnEncoding::Given | ColumnEncoding::Constant(None))
                && table.has_missing(column)
        };
        let gaps = MissingGroup::find(table, (0..dim).filter(has_missings));
        let mut tabular = Self {
            one_hot_scale: ONE_HOT_SCALE,
            links: Link::find(table, &fields),
            fields,
            gaps,
            timeline,
        };
        tabular.share_slots(table);
        Ok(tabular)
    }

    /// Lets similar values of the large categories share their slots.
    fn share_slots(&mut self, table: &Table) {
        let levels: Vec<usize> = self.fields.iter().map(ColumnEncoding::slots).collect();
        let mut large = Vec::new();
        for (column, slots) in slots(&levels).into_iter().enumerate() {
            if slots < levels[column]
                && let ColumnEncoding::Levels(levels) =
                    std::mem::replace(&mut self.fields[column], ColumnEncoding::Given)
            {
                large.push((column, slots, levels));
            }
        }
        let (telling, rest) = large.split_at(TELLING.min(large.len()));
        for one in telling {
            self.fields[one.0] = self.grouped(table, std::slice::from_ref(one)).remove(0);
        }
        let most = rest.iter().map(|(.., levels)| levels.counts.len()).max().unwrap_or(1);
        let passes = rest.chunks((MAX_CATEGORIES / most).max(1));
        let fields: Vec<ColumnEncoding> =
            passes.flat_map(|some| self.grouped(table, some)).collect();
        rest.iter().zip(fields).for_each(|(one, field)| self.fields[one.0] = field);
    }

    /// The field of each category, given its column, its slots and its levels.
    fn grouped(&self, table: &Table, categories: &[(usize, usize, Levels)]) -> Vec<ColumnEncoding> {
        let mut row = vec![0.0; self.fields.len()];
        let mut code = vec![0.0; self.dim(table.schema())];
        let mut rng = Key::new(0).rng();
        let mut all: Vec<_> =
            categories.iter().map(|one| Centroids::new(one.2.counts.len(), code.len())).collect();
        let values = categories.iter().map(|one| one.2.counts.len()).max().unwrap_or(1);
        let enough = (ROWS_PER_VALUE * values).max(CHEAP_CELLS / row.len());
        let rows = enough.min(SIMILARITY_ROWS).min(SIMILARITY_CELLS / row.len());
        for index in (0..table.count()).step_by(table.count().div_ceil(rows)) {
            table.read_row(index, &mut row);
            self.encode(table.schema(), &row, Purpose::Measuring, &mut rng, &mut code);
            for ((column, _, levels), centroids) in categories.iter().zip(&mut all) {
                levels
                    .index(row[*column])
                    .into_iter()
                    .for_each(|level| centroids.add(level, &code));
            }
        }
        parallel::map(
            parallel::threads(),
            categories.iter().zip(all),
            |((_, slots, levels), centroids)| {
                let entries: Vec<(f64, u32)> =
                    levels.values().zip(levels.counts.iter().copied()).collect();
                ColumnEncoding::Levels(Levels::new(&entries, centroids.groups(*slots)))
            },
        )
    }
}
