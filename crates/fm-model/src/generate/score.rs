//! Log-densities in the data's own units.

use fm_core::tensor::{columns_of, to_vec};
use fm_core::{Rows, ensure};
use fm_data::Table;
use fm_sample::{Divergence, Solution, Solver};

use super::request::Request;
use super::source::RowSource;
use crate::{Generator, Result, Sampling, Statistics};

/// Above this many dimensions the divergence is estimated, with as many probes.
const MAX_EXACT_DIM: usize = 64;
/// Rows beyond this many deviations take fixed steps. Their distance decides their score, and they
/// cross so many Fourier features that an adaptive solver would stall.
const FAR: f32 = 30.0;
/// A code beyond this many deviations would overflow `f32` when squared. It scores minus infinity.
const MAX_CODE: f32 = 1e15;
/// A missing number is scored as the mean of so many draws.
const FILL_DRAWS: usize = 8;

/// Choices for one call of scoring.
///
/// ```
/// # use fm_model::{Backend, Generator, Preset, Recipe};
/// # let table = fm_data::Builtin::Moons.table(500, 0);
/// # let recipe = Recipe { steps: Some(20), ..Preset::Quick.recipe(&table) };
/// # let generator = Generator::fit(&table, recipe, &Backend::Flex.open()?.device)?;
/// use fm_data::{Schema, Table};
///
/// let rows = Table::new(Schema::named(["x", "y"]), vec![0.0, 1.0, 9.0, 9.0])?;
/// let scores = generator.score(&rows, &fm_model::Scoring::default(), &mut |_| Ok(()))?;
/// assert!(scores[1] < scores[0], "the second row is an outlier");
/// # Ok::<(), fm_model::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Scoring {
    /// The solver and its effort; by default Tsit5 at a tolerance of 1e-4.
    pub method: Sampling,
    /// By default exact up to 64 columns, and estimated with 64 probes above.
    pub divergence: Option<Divergence>,
}

impl Scoring {
    /// With so many random `probes` for the divergence; 0 is exact, and `None` the default.
    pub fn with_probes(method: Sampling, probes: Option<usize>) -> Self {
        let divergence =
            |probes| if probes == 0 { Divergence::Exact } else { Divergence::Hutchinson(probes) };
        Self { method, divergence: probes.map(divergence) }
    }
}

impl Generator {
    /// The log-density of each row of `table`, in nats in its own units and given its conditions. The lowest are the
    /// outliers. Constant columns do not count, but a row that differs in one scores minus infinity.
    /// A blank row scores NaN. Columns and categories are [matched by name](Table::aligned_to).
    ///
    /// A table with categories, dates, missing or repeated values has no density. Its rows get the score of
    /// [`Generator::explain`].
    ///
    /// `on_progress` is called after each chunk, and an error from it ends the work.
    pub fn score(
        &self,
        table: &Table,
        scoring: &Scoring,
        on_progress: &mut dyn FnMut(Statistics) -> Result<()>,
    ) -> Result<Vec<f64>> {
        let codec = &self.spec.codec;
        if self.scores_cells() {
            return Ok(self.explain(table, scoring, on_progress)?.log_densities);
        }
        self.check_density()?;
        scoring.method.check_plain("scoring")?;
        let table = &table.aligned_to(codec.schema())?;
        let filled: Vec<usize> = (0..table.count()).filter(|&row| !table.is_blank(row)).collect();
        let whole = self.without_gaps(table, &filled, &scoring.method)?;
        let rows = whole.values().chunks_exact(table.schema().dim());
        let codes = codec.encode(rows.clone())?;
        let width = codec.width();
        let mut near = Vec::new();
        let mut far = Vec::new();
        let mut densities = vec![f64::NAN; table.count()];
        for (index, (code, row)) in codes.chunks_exact(width).zip(rows).enumerate() {
            match code.iter().fold(0.0, |most, value| value.abs().max(most)) {
                reach
                    if reach > MAX_CODE
                        || !codec.keeps_constants(row)
                        || codec.contradiction(row).is_some() =>
                {
                    densities[filled[index]] = f64::NEG_INFINITY
                }
                reach if reach > FAR && self.spec.recipe.scale => far.push(index),
                _ => near.push(index),
            }
        }
        let fixed = Sampling {
            solver: Some(Solver::Midpoint),
            nfe: scoring.method.nfe.or(Some(64)),
            tolerance: None,
            ..scoring.method.clone()
        };
        let mut statistics = Statistics::default();
        for (rows, scoring) in
            [(near, scoring), (far, &Scoring { method: fixed, ..scoring.clone() })]
        {
            if !rows.is_empty() {
                let part = Rows::new(
                    rows.iter().flat_map(|row| &codes[row * width..][..width]).copied().collect(),
                    width,
                )?;
                let found = self.score_codes(part, scoring, &mut |solution| {
                    statistics.add(solution);
                    on_progress(statistics)
                });
                rows.into_iter()
                    .zip(found?)
                    .for_each(|(row, density)| densities[filled[row]] = density);
            }
        }
        Ok(densities)
    }

    /// These `rows` of `table`, in which a table's missing values get their best guess.
    fn without_gaps(&self, table: &Table, rows: &[usize], method: &Sampling) -> Result<Table> {
        let codec = &self.spec.codec;
        let schema = codec.schema();
        let can_fill = schema.is_typed()
            && self.spec.kind().is_flat()
            && Sampling::default().sampler_given(&self.spec, true).is_ok();
        let measured = (0..schema.dim()).filter(|&column| codec.constant(column).is_none());
        table.refuse_missing_in(
            rows.iter().copied(),
            measured.clone().filter(|column| !can_fill || schema.conditions.contains(column)),
            "it cannot be drawn, so the row has no density; remove the row or give the value",
        )?;
        for &condition in &schema.conditions {
            codec.check_categories(table, condition, condition)?;
        }
        codec.check_places(table)?;
        let table = Table::new(schema.clone(), table.gather(rows.iter().copied()))?;
        if !measured.into_iter().any(|column| table.has_missing(column)) {
            return Ok(table);
        }
        let sampling = Sampling { seed: method.seed, ..Sampling::default() };
        self.filler(&table)?.average(FILL_DRAWS, &sampling, &mut |_| Ok(()))
    }

    pub(crate) fn score_codes(
        &self,
        codes: Rows,
        scoring: &Scoring,
        on_progress: &mut dyn FnMut(&Solution<2>) -> Result<()>,
    ) -> Result<Vec<f64>> {
        let mut method = scoring.method.clone();
        if method.tolerance.is_none() {
            // Within a budget the solver must not depend on a measure of sample quality.
            let is_fixed = method.grid.is_some() || method.nfe.is_some();
            method.solver =
                method.solver.or(Some(if is_fixed { Solver::Midpoint } else { Solver::Tsit5 }));
        }
        let divergence = scoring.divergence.unwrap_or(self.default_divergence());
        let sampler = method.sampler(&self.spec)?.span(1.0, 0.0).divergence(divergence);
        let mut densities = Vec::new();
        let dim = self.spec.codec.dim();
        let width = self.spec.codec.width();
        let part = |columns: std::ops::Range<usize>| {
            Rows::new(columns_of(codes.values(), width, columns.clone()), columns.len())
                .map(RowSource::Listed)
        };
        let request = Request::plain(
            codes.count(),
            part(0..dim)?,
            (width > dim).then(|| part(dim..width)).transpose()?,
        );
        for chunk in self.integrate(sampler, request) {
            let solution = chunk?.solution;
            on_progress(&solution)?;
            densities
                .extend(to_vec::<f64, 1>(solution.log_density.expect("a divergence was set"))?);
        }
        Ok(densities
            .iter()
            .zip(self.spec.codec.log_jacobians(codes.values()))
            .map(|(density, shift)| density + shift)
            .collect())
    }

    /// The divergence that is used unless another is asked for.
    pub fn default_divergence(&self) -> Divergence {
        if self.spec.codec.dim() <= MAX_EXACT_DIM {
            Divergence::Exact
        } else {
            Divergence::Hutchinson(MAX_EXACT_DIM)
        }
    }

    /// Says why the model has no density, if it has none.
    pub(crate) fn check_density(&self) -> Result<()> {
        ensure!(self.spec.source.is_none(), "the source is a data set, whose density is unknown");
        ensure!(
            !self.spec.is_distilled,
            "a distilled model is one step and not a flow, so its density is unknown"
        );
        self.spec.kind().check_density(&self.spec)
    }
}
