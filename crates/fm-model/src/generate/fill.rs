//! Drawing the missing cells of a table, given the others.

use fm_core::{Idle, Key, ensure};
use fm_data::{ColumnType, FileToFill, Table, check_memory};
use fm_sample::Guidance;
use rand::RngExt;

use crate::generate::given::Fixed;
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
        Ok(Filler { generator: self, original, table, is_free, gaps })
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
        left.chain(
            unseen.map(|unseen| format!("{unseen}; such cells stay, and tell the model nothing")),
        )
        .collect()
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
            values.sort_unstable_by(f64::total_cmp);
            match self.generator.spec.codec.schema().kind(column) {
                ColumnType::Date => values[draws / 2],
                ColumnType::Number | ColumnType::Integer
                    if !self.generator.spec.kind().is_discrete() =>
                {
                    fm_data::rounded_like(values.iter().sum::<f64>() / draws as f64, &values)
                }
                _ => values
                    .chunk_by(f64::eq)
                    .max_by_key(|run| run.len())
                    .map_or(f64::NAN, |run| run[0]),
            }
        };
        self.with(self.gaps.iter().enumerate().map(best).collect())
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
        for chunk in generator.integrate(
            sampler,
            generator.request_with(Start::Random(rows.len()), Some(fixed), seed)?,
        ) {
            let mut chunk = chunk?;
            for (row, gaps) in
                chunk.values(&generator.spec).chunks_exact(schema.dim()).zip(&mut gaps)
            {
                values.extend(gaps.iter().map(|&(_, column)| row[column]));
            }
            statistics.add(&chunk.solution);
            on_progress(statistics)?;
        }
        Ok(values)
    }

    fn with(&self, drawn: Vec<f64>) -> Result<Table> {
        Ok(self.original.with_cells(self.generator.spec.codec.schema(), &self.gaps, drawn)?)
    }
}
