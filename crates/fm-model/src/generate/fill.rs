//! Drawing the missing cells of a table, given the others.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fm_core::{Idle, Key, Rows, ensure};
use fm_data::{Extra, FileToFill, Filled, Table, check_memory};
use fm_sample::{Guidance, chunks};
use rand::RngExt;

use super::given::Fixed;
use super::request::Request;
use super::source::{RowSource, stratified};
use super::summary::{CellDraws, Chances, keep_rules};
use crate::{Destination, Generator, Result, Sampling, Start, Statistics};

/// The draws behind an average and behind quantiles or probabilities, unless they are named, and the most
/// that there may be.
const AVERAGED_DRAWS: usize = 20;
const QUANTILE_DRAWS: usize = 200;
const MAX_DRAWS: usize = 10_000;
const MAX_QUANTILES: usize = 1000;
/// About so many values are drawn at a time for a summary.
const SUMMARY_VALUES: usize = 1 << 19;

/// How often to draw each missing value, and what to make of the draws: the options of `fm fill`, as a value.
#[derive(Clone, Debug, Default)]
pub struct Draws {
    /// By default 1; 20 for an average; and 200 for quantiles or probabilities.
    pub count: Option<usize>,
    /// Whether to give their [average](Filler::average), and not each of them.
    pub is_averaged: bool,
    /// These [quantiles](Filler::quantiles) of them, if any.
    pub quantiles: Vec<f64>,
    /// Whether to add the [probabilities](Filler::probabilities) of categories to the average or the quantiles.
    pub has_probabilities: bool,
}

impl Draws {
    /// The count, or its default.
    pub fn count(&self) -> usize {
        self.count.unwrap_or(match self.is_averaged {
            _ if self.has_probabilities || !self.quantiles.is_empty() => QUANTILE_DRAWS,
            true => AVERAGED_DRAWS,
            false => 1,
        })
    }

    fn check(&self) -> Result<()> {
        ensure!((1..=MAX_DRAWS).contains(&self.count()), "`draws` must be from 1 to {MAX_DRAWS}");
        ensure!(
            self.quantiles.len() <= MAX_QUANTILES,
            "`quantiles` takes at most {MAX_QUANTILES} numbers"
        );
        ensure!(
            self.quantiles.is_empty() || !self.is_averaged,
            "`average` and `quantiles` ask for different files; choose one"
        );
        for &share in &self.quantiles {
            ensure!(
                0.0 < share && share < 1.0,
                "`quantiles` must lie between 0 and 1, and {share} does not"
            );
            let needed = (0.5 / share.min(1.0 - share) - 1e-6).ceil();
            ensure!(
                self.count() as f64 >= needed,
                "the quantile {share} needs at least {needed} `draws`"
            );
        }
        Ok(())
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

/// Is told the work of each chunk; an error ends the work.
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
        let outside = self.generator.spec.remark_on_rows(&self.table);
        left.chain(unseen).chain(outside).chain(broken).collect()
    }

    /// Writes the `file` that the table comes from, filled, and gives the work of one draw of each row.
    /// `on_progress` is told the share that is done.
    pub fn write(
        &self,
        file: &FileToFill,
        draws: &Draws,
        sampling: &Sampling,
        destination: &Destination,
        on_progress: &mut dyn FnMut(f64) -> Result<()>,
    ) -> Result<Statistics> {
        draws.check()?;
        let count = draws.count();
        let is_guided = sampling.guidance.is_some();
        Idle::default()
            .when(
                self.is_free && is_guided,
                &["guidance"],
                "the rows have no labels to guide towards",
            )
            .refuse("guidance", "`guidance`")?;
        ensure!(
            !draws.has_probabilities || file.has_columns() && destination.takes_text(),
            "`probabilities` adds columns, so it needs a table at both ends"
        );
        let rows = self.rows();
        let mut work = Statistics::default();
        let on_chunk = &mut |more: Statistics| {
            work.merge(more);
            on_progress(work.rows as f64 / (count * rows) as f64)
        };
        let spec = &self.generator.spec;
        if draws.is_averaged || draws.has_probabilities || !draws.quantiles.is_empty() {
            let all = self.summarize(draws, sampling, on_chunk)?;
            destination.write_filled(file, spec, all.len(), all.into_iter().map(Ok))?;
        } else {
            let filled = |draw: usize| {
                let number = (count > 1).then(|| ("draw".into(), Extra::Whole(draw as i64 + 1)));
                Ok(Filled {
                    table: self.draw(draw, sampling, on_chunk)?,
                    extras: number.into_iter().collect(),
                })
            };
            destination.write_filled(file, spec, count, (0..count).map(filled))?;
        }
        work.rows = rows;
        Ok(work)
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
        let rows: Vec<usize> = self.by_row().map(|gaps| gaps[0].0).collect();
        let columns = self.table.schema().dim();
        let key = Key::new(sampling.seed).purpose("fill").index(draw as u64);
        let values = self.completed(&rows, 1, key, sampling, on_progress)?;
        let mut cells = Vec::with_capacity(self.gaps.len());
        for (row, gaps) in values.chunks_exact(columns).zip(self.by_row()) {
            self.note_broken(gaps[0].0, row);
            cells.extend(gaps.iter().map(|&(_, column)| row[column]));
        }
        self.with(cells)
    }

    /// The table with the best single guess from `draws` draws in each missing value: the mean of a number, the
    /// median of a date, and the commonest word.
    pub fn average(
        &self,
        draws: usize,
        sampling: &Sampling,
        on_progress: OnProgress<'_>,
    ) -> Result<Table> {
        let draws = Draws { count: Some(draws), ..Draws::default() };
        Ok(self.summarize(&draws, sampling, on_progress)?.remove(0).table)
    }

    /// For each of the `shares`, the table with that quantile of `draws` draws in each missing number or date.
    /// A missing word gets the commonest.
    pub fn quantiles(
        &self,
        shares: &[f64],
        draws: usize,
        sampling: &Sampling,
        on_progress: OnProgress<'_>,
    ) -> Result<Vec<Table>> {
        let draws = Draws { count: Some(draws), quantiles: shares.into(), ..Draws::default() };
        let all = self.summarize(&draws, sampling, on_progress)?;
        Ok(all.into_iter().take(shares.len()).map(|filled| filled.table).collect())
    }

    /// For each value of each category that has missing cells, its name as `column=value`, and its
    /// probability in each row.
    pub fn probabilities(
        &self,
        draws: usize,
        sampling: &Sampling,
        on_progress: OnProgress<'_>,
    ) -> Result<Vec<(String, Extra)>> {
        let draws = Draws { count: Some(draws), has_probabilities: true, ..Draws::default() };
        Ok(self.summarize(&draws, sampling, on_progress)?.remove(0).extras)
    }

    /// One table for each quantile, or else one of best guesses.
    fn summarize(
        &self,
        draws: &Draws,
        sampling: &Sampling,
        on_progress: OnProgress<'_>,
    ) -> Result<Vec<Filled>> {
        draws.check()?;
        let spec = &self.generator.spec;
        let count = draws.count();
        let columns = self.table.schema().dim();
        let tables = draws.quantiles.len().max(1);
        check_memory(
            "the quantiles",
            8.0 * (tables * self.table.count() * columns) as f64,
            "ask for fewer",
        )?;
        let mut cells = vec![Vec::with_capacity(self.gaps.len()); tables];
        let mut chances =
            Chances::new(spec, &self.table, draws.has_probabilities.then_some(&self.gaps))?;
        let all: Vec<_> = self.by_row().collect();
        let blocks =
            all.chunks((SUMMARY_VALUES / (count * spec.codec.width().max(columns))).max(1));
        for (block, index) in blocks.zip(0..) {
            let rows: Vec<usize> = block.iter().map(|gaps| gaps[0].0).collect();
            let key = Key::new(sampling.seed).purpose("summary").index(index);
            let values = self.completed(&rows, count, key, sampling, on_progress)?;
            for (gaps, values) in block.iter().zip(values.chunks_exact(count * columns)) {
                let row = gaps[0].0;
                let open: Vec<usize> = gaps.iter().map(|&(_, column)| column).collect();
                let drawn: Vec<&[f64]> = values.chunks_exact(columns).collect();
                let mut best = drawn[0].to_vec();
                for &column in &open {
                    let cell = CellDraws::new(spec, column, drawn.iter().map(|draw| draw[column]));
                    best[column] = cell.best();
                    chances.set(row, column, &cell);
                    cells
                        .iter_mut()
                        .zip(&draws.quantiles)
                        .for_each(|(own, &share)| own.push(cell.quantile(share)));
                }
                if draws.quantiles.is_empty() {
                    keep_rules(&spec.codec, &mut best, &open, &drawn);
                    self.note_broken(row, &best);
                    cells[0].extend(open.iter().map(|&column| best[column]));
                } else {
                    self.note_broken(row, drawn[0]);
                }
            }
        }
        let chances = chances.into_columns();
        let filled = |(index, cells)| {
            let name =
                |&share: &f64| ("quantile".into(), Extra::Numbers(vec![share; self.table.count()]));
            let extras = draws.quantiles.get(index).map(name).into_iter().chain(chances.clone());
            Ok(Filled { table: self.with(cells)?, extras: extras.collect() })
        };
        cells.into_iter().enumerate().map(filled).collect()
    }

    /// Each of these `rows` of the table so many `times` over, with draws in its missing values.
    fn completed(
        &self,
        rows: &[usize],
        times: usize,
        key: Key,
        sampling: &Sampling,
        on_progress: OnProgress<'_>,
    ) -> Result<Vec<f64>> {
        sampling.check_plain("filling")?;
        let generator = self.generator;
        let spec = &generator.spec;
        let schema = self.table.schema();
        let columns = schema.dim();
        let guidance = if self.is_free { Some(Guidance::new(0.0)) } else { sampling.guidance };
        // A model that must pin known values does better without that in a row that has only its conditions.
        let is_told = spec.kind().takes_known(spec);
        let has_known = |&place: &usize| {
            is_told || schema.modelled().any(|column| !self.table.get(rows[place], column).is_nan())
        };
        let (with_known, without): (Vec<usize>, Vec<usize>) = (0..rows.len()).partition(has_known);
        let mut values = vec![0.0; rows.len() * times * columns];
        for (places, has_known) in [(with_known, true), (without, false)] {
            let seed = if has_known { key } else { key.index(0) }.rng().random();
            let sampling = Sampling { seed, guidance, ..sampling.clone() };
            if places.is_empty() && (!has_known || !rows.is_empty()) {
                continue;
            }
            let sampler = sampling.sampler_given(spec, has_known)?;
            let repeated: Vec<usize> =
                places.iter().flat_map(|&place| std::iter::repeat_n(rows[place], times)).collect();
            if repeated.is_empty() {
                continue;
            }
            let is_read = |column: &usize| match schema.conditions.contains(column) {
                true => !self.is_free,
                false => has_known,
            };
            let positions: Vec<usize> = (0..columns).filter(is_read).collect();
            let fixed = (!positions.is_empty())
                .then(|| Fixed::to_fill(&self.table, &repeated, positions, seed));
            let mut request = Request {
                is_lenient: true,
                is_stochastic: sampling.noise > 0.0,
                refiner: generator.refiner(seed).filter(|_| guidance.is_none()),
                ..generator.request_with(Start::Random(repeated.len()), fixed.transpose()?, seed)?
            };
            if times > 1 && spec.why_not_gaussian().is_none() {
                let dim = spec.codec.dim();
                let starts = Rows::new(stratified(places.len(), times, dim, Key::new(seed)), dim)?;
                request.restarts =
                    Some(std::mem::replace(&mut request.starts, RowSource::Listed(starts)));
            }
            for chunk in chunks(repeated.len(), generator.chunk_rows()) {
                let drawn = generator.draw(&sampler, &request, chunk.clone())?;
                for (sample, row) in chunk.zip(drawn.values.chunks_exact(columns)) {
                    let at = places[sample / times] * times + sample % times;
                    values[at * columns..][..columns].copy_from_slice(row);
                }
                on_progress(drawn.statistics)?;
            }
        }
        Ok(values)
    }

    fn note_broken(&self, index: usize, row: &[f64]) {
        let rules = self.generator.spec.codec.rules().iter().zip(&self.broken);
        for (_, first) in rules.filter(|(rule, _)| rule.is_broken_by(row)) {
            first.fetch_min(index, Relaxed);
        }
    }

    fn with(&self, cells: Vec<f64>) -> Result<Table> {
        Ok(self.original.with_cells(self.generator.spec.codec.schema(), &self.gaps, cells)?)
    }
}
