//! Drawing the missing cells of a table, given the others.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fm_core::{Idle, Key, ensure};
use fm_data::{ColumnType, FileToFill, Table, check_memory};
use fm_sample::{Guidance, chunks};
use rand::RngExt;

use crate::generate::given::Fixed;
use crate::generate::request::Request;
use crate::{Destination, Generator, Result, Sampling, Start, Statistics};

/// The draws behind an average, unless they are named, and the most that there may be.
const AVERAGED_DRAWS: usize = 20;
const MAX_DRAWS: usize = 10_000;

/// How often to draw each missing value: the options of `fm fill`, as a value.
#[derive(Clone, Copy, Debug, Default)]
pub struct Draws {
    /// By default 1, or 20 for an average.
    pub count: Option<usize>,
    /// Whether to give their [average](Filler::average), and not each of them.
    pub is_averaged: bool,
}

impl Draws {
    /// The count, or its default.
    pub fn count(self) -> usize {
        self.count.unwrap_or(if self.is_averaged { AVERAGED_DRAWS } else { 1 })
    }
}

/// A table with the model's columns, and where its missing values are.
///
/// ```
/// # use fm_model::{Backend, Generator, Preset, Recipe};
/// # let table = fm_data::Builtin::Moons.table(500, 0);
/// # let recipe = Recipe { steps: Some(20), ..Preset::Quick.recipe(&table) };
/// # let generator = Generator::fit(&table, recipe, &Backend::Flex.open()?.device)?;
/// use fm_data::{Schema, Table};
///
/// let rows = Table::new(Schema::named(["x", "y"]), vec![0.5, f64::NAN])?;
/// let filled = generator.filler(&rows)?.average(5, &Default::default(), &mut |_| Ok(()))?;
/// assert!(filled.get(0, 0) == 0.5 && filled.get(0, 1).is_finite());
/// # Ok::<(), fm_model::Error>(())
/// ```
pub struct Filler<'a> {
    generator: &'a Generator,
    /// As the caller has it, and with the model's column order and category numbers.
    original: &'a Table,
    table: Table,
    /// Whether the rows come without their labels, so that the field without a condition serves.
    is_free: bool,
    /// The row and column of each cell to draw, row by row.
    gaps: Vec<(usize, usize)>,
    /// For each rule, the first row that a result has broken it in, or `usize::MAX`.
    broken: Vec<AtomicUsize>,
}

impl Generator {
    /// Prepares to fill a table, whose columns and categories are [matched by name](Table::aligned_to).
    /// Identifiers, free text and columns that were always empty are not modelled, so their missing values stay.
    pub fn filler<'a>(&'a self, original: &'a Table) -> Result<Filler<'a>> {
        let codec = &self.spec.codec;
        let schema = self.spec.codec.schema();
        let table = original.aligned_to(schema)?;
        let is_free = schema.has_label
            && table.column(schema.dim() - 1).all(f64::is_nan)
            && schema.conditions.len() == 1;
        table.refuse_missing(
            schema.conditions.iter().copied().filter(|_| !is_free),
            "the model was trained with that column as a condition, so it cannot draw it",
        )?;
        for &condition in &schema.conditions {
            codec.check_categories(&table, condition, condition)?;
        }
        let is_drawn = |&column: &usize| {
            !schema.kind(column).is_placeholder()
                && !codec.constant(column).is_some_and(f64::is_nan)
        };
        let columns: Vec<usize> = schema.modelled().filter(is_drawn).collect();
        let cells =
            (0..table.count()).flat_map(|row| columns.iter().map(move |&column| (row, column)));
        let gaps = cells.filter(|&(row, column)| table.get(row, column).is_nan()).collect();
        let broken = codec.rules().iter().map(|_| AtomicUsize::new(usize::MAX)).collect();
        Ok(Filler { generator: self, original, table, is_free, gaps, broken })
    }

    /// `table` with one draw in each of its missing values; see [`Generator::filler`].
    pub fn fill(&self, table: &Table, sampling: &Sampling) -> Result<Table> {
        self.filler(table)?.draw(0, sampling, &mut |_| Ok(()))
    }
}

/// Is told the work of the current draw after each chunk; an error ends the work.
type OnProgress<'a> = &'a mut dyn FnMut(Statistics) -> Result<()>;

impl Filler<'_> {
    /// The cells that get a value.
    pub fn cells(&self) -> usize {
        self.gaps.len()
    }

    /// The rows that have any.
    pub fn rows(&self) -> usize {
        self.by_row().count()
    }

    /// For each column with a category that the model never learnt, the first such row and value.
    /// Those cells stay, and tell the model nothing.
    pub fn unseen_categories(&self) -> impl Iterator<Item = fm_core::Error> {
        let codec = &self.generator.spec.codec;
        let columns = codec.schema().categories.keys();
        columns.filter_map(|&column| codec.check_categories(&self.table, column, column).err())
    }

    /// What a user should know about the cells that stay as they are.
    pub fn remarks(&self) -> Vec<String> {
        let schema = self.generator.spec.codec.schema();
        let left = (0..schema.dim()).filter(|&column| {
            schema.kind(column).is_placeholder() && self.table.has_missing(column)
        });
        let left = left.map(|column| {
            format!(
                "'{}' is not modelled, so its empty cells stay empty",
                schema.label(column).escape_debug()
            )
        });
        let unseen = self.unseen_categories();
        let unseen =
            unseen.map(|unseen| format!("{unseen}; such cells stay, and tell the model nothing"));
        let rules = self.generator.spec.codec.rules().iter().zip(&self.broken);
        let broken = rules.filter_map(|(rule, first)| {
            let row = first.load(Relaxed).checked_add(1)?;
            Some(format!(
                "row {row}: the cells that it has stay, though they break the rule: {}",
                rule.words(schema)
            ))
        });
        left.chain(unseen).chain(broken).collect()
    }

    /// Writes the `file` that the table comes from, filled, and gives the work of one draw.
    /// `on_progress` is told the share that is done.
    pub fn write(
        &self,
        file: &FileToFill,
        draws: Draws,
        sampling: &Sampling,
        destination: &Destination,
        on_progress: &mut dyn FnMut(f64) -> Result<()>,
    ) -> Result<Statistics> {
        let count = draws.count();
        ensure!((1..=MAX_DRAWS).contains(&count), "`draws` must be from 1 to {MAX_DRAWS}");
        let is_idle = self.is_free && sampling.guidance.is_some();
        let idle = Idle::default().when(
            is_idle,
            &["guidance"],
            "the rows have no labels to guide towards",
        );
        idle.refuse("guidance", "`guidance`")?;
        let rows = self.rows();
        let mut statistics = Statistics::default();
        let mut done = 0;
        let on_chunk = &mut |so_far: Statistics| {
            let share = (done * rows + so_far.rows) as f64 / (count * rows) as f64;
            statistics = so_far;
            done += usize::from(so_far.rows == rows);
            on_progress(share)
        };
        let spec = &self.generator.spec;
        if draws.is_averaged {
            destination.write_filled(
                file,
                spec,
                1,
                [self.average(count, sampling, on_chunk)].into_iter(),
            )?;
        } else {
            destination.write_filled(
                file,
                spec,
                count,
                (0..count).map(|draw| self.draw(draw, sampling, on_chunk)),
            )?;
        }
        Ok(statistics)
    }

    fn by_row(&self) -> impl Iterator<Item = &[(usize, usize)]> {
        self.gaps.chunk_by(|a, b| a.0 == b.0)
    }

    /// The table with draw number `draw` in its missing values.
    pub fn draw(
        &self,
        draw: usize,
        sampling: &Sampling,
        on_progress: OnProgress<'_>,
    ) -> Result<Table> {
        self.with(self.values(draw, sampling, on_progress)?)
    }

    /// The table with the best single guess from `draws` draws in each missing value: the mean of a number, the
    /// median of a date, and the commonest word.
    pub fn average(
        &self,
        draws: usize,
        sampling: &Sampling,
        on_progress: OnProgress<'_>,
    ) -> Result<Table> {
        ensure!(draws > 0, "an average needs at least one draw");
        check_memory("the average", 8.0 * draws as f64 * self.cells() as f64, "lower `draws`")?;
        let all = (0..draws)
            .map(|draw| self.values(draw, sampling, on_progress))
            .collect::<Result<Vec<_>>>()?;
        let best = |(index, &(_, column)): (usize, &(usize, usize))| {
            let mut values: Vec<f64> = all.iter().map(|draw| draw[index]).collect();
            // A rule may keep the cell missing in some draws.
            values.retain(|value| !value.is_nan());
            if 2 * values.len() < draws {
                return f64::NAN;
            }
            values.sort_unstable_by(f64::total_cmp);
            match self.generator.spec.codec.schema().kind(column) {
                ColumnType::Date => values[values.len() / 2],
                ColumnType::Number | ColumnType::Integer
                    if !self.generator.spec.kind().is_discrete() =>
                {
                    fm_data::rounded_like(values.iter().sum::<f64>() / values.len() as f64, &values)
                }
                _ => values
                    .chunk_by(f64::eq)
                    .max_by_key(|run| run.len())
                    .map_or(f64::NAN, |run| run[0]),
            }
        };
        let mut values: Vec<f64> = self.gaps.iter().enumerate().map(best).collect();
        self.keep_rules(&mut values, &all);
        self.with(values)
    }

    /// Single guesses may break a rule together. Such a row gets the one of `all` draws that is nearest to them.
    fn keep_rules(&self, values: &mut [f64], all: &[Vec<f64>]) {
        let codec = &self.generator.spec.codec;
        let mut row = vec![0.0; codec.schema().dim()];
        let mut first = 0;
        for gaps in self.by_row().take_while(|_| !codec.rules().is_empty()) {
            let own = first..first + gaps.len();
            first = own.end;
            self.table.read_row(gaps[0].0, &mut row);
            let mut broken = |cells: &[f64]| {
                gaps.iter().zip(cells).for_each(|(&(_, column), &cell)| row[column] = cell);
                codec.rules().iter().filter(|rule| rule.is_broken_by(&row)).count()
            };
            // A draw is as far from the guesses as there are nearer draws in each cell.
            let miss = |draw: &[f64], at: usize| {
                if draw[at].total_cmp(&values[at]).is_eq() {
                    0.0
                } else {
                    (draw[at] - values[at]).abs().min(f64::MAX)
                }
            };
            let distance = |draw: &[f64]| {
                own.clone()
                    .map(|at| all.iter().filter(|other| miss(other, at) < miss(draw, at)).count())
                    .sum::<usize>()
            };
            let as_guessed = broken(&values[own.clone()]);
            if as_guessed > 0
                && let Some(draw) =
                    all.iter().min_by_key(|draw| (broken(&draw[own.clone()]), distance(draw)))
                && broken(&draw[own.clone()]) < as_guessed
            {
                values[own.clone()].copy_from_slice(&draw[own]);
            }
        }
    }

    /// One value for each missing value.
    fn values(
        &self,
        draw: usize,
        sampling: &Sampling,
        on_progress: OnProgress<'_>,
    ) -> Result<Vec<f64>> {
        sampling.check_plain("filling")?;
        let generator = self.generator;
        let schema = self.table.schema();
        let rows = self.by_row().map(|gaps| gaps[0].0).collect::<Vec<_>>();
        let seed = Key::new(sampling.seed).purpose("fill").index(draw as u64).rng().random();
        let sampler = Sampling {
            seed,
            guidance: if self.is_free { Some(Guidance::new(0.0)) } else { sampling.guidance },
            ..sampling.clone()
        }
        .sampler_given(&generator.spec, true)?;
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let fixed = Fixed::to_fill(
            Table::new(schema.clone(), self.table.gather(rows.iter().copied()))?,
            schema.dim() - usize::from(self.is_free),
            seed,
        );
        let mut values = Vec::with_capacity(self.gaps.len());
        let mut statistics = Statistics::default();
        let mut gaps = self.by_row();
        let request = generator.request_with(Start::Random(rows.len()), Some(fixed), seed)?;
        let request = Request { is_lenient: true, is_stochastic: sampling.noise > 0.0, ..request };
        for chunk in chunks(rows.len(), generator.chunk_rows()) {
            let drawn = generator.draw(&sampler, &request, chunk)?;
            for (row, gaps) in drawn.values.chunks_exact(schema.dim()).zip(&mut gaps) {
                values.extend(gaps.iter().map(|&(_, column)| row[column]));
            }
            statistics.merge(drawn.statistics);
            on_progress(statistics)?;
        }
        Ok(values)
    }

    fn with(&self, drawn: Vec<f64>) -> Result<Table> {
        let rules = self.generator.spec.codec.rules();
        let mut row = vec![0.0; self.table.schema().dim()];
        let mut cells = drawn.iter();
        for gaps in self.by_row().take_while(|_| !rules.is_empty()) {
            self.table.read_row(gaps[0].0, &mut row);
            gaps.iter().zip(&mut cells).for_each(|(&(_, column), &cell)| row[column] = cell);
            for (_, first) in
                rules.iter().zip(&self.broken).filter(|(rule, _)| rule.is_broken_by(&row))
            {
                first.fetch_min(gaps[0].0, Relaxed);
            }
        }
        Ok(self.original.with_cells(self.generator.spec.codec.schema(), &self.gaps, drawn)?)
    }
}
