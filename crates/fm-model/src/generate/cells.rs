//! How likely each cell of a table's row is, given the row's other cells.

use fm_core::tensor::{from_rows, to_vec};
use fm_core::{Known, Network, Query};
use fm_data::{Answers, Question};
use fm_sample::{Grid, Sampler, Solver};
use statrs::function::erf::erfc;

use crate::{Generator, Result, Sampling};

/// The network's sense of a number is this fine, in deviations of its code.
const RESOLUTION: f32 = 0.03;
const NFE: usize = 8;
/// Beyond so many numbers, several are asked about at once.
const MAX_PASSES: usize = 32;
const MAX_CODE: f32 = 6.0;
/// A foreign cell may also be a mistake, so no value is less likely for it than this.
const STRAY: f64 = 0.001;
/// What the data never had is this many nats less likely than what one of its rows had.
const NEVER: f64 = 8.0;

/// The logarithm of a cell's probability, given the others and if it were from another row.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cell {
    pub given: f64,
    pub alone: f64,
}

/// The standard normal probability of an interval.
fn between([low, high]: [f32; 2]) -> f64 {
    let above = |code: f32| erfc(f64::from(code) / std::f64::consts::SQRT_2) / 2.0;
    if low + high > 0.0 { above(low) - above(high) } else { above(-high) - above(-low) }
}

/// Some rows, and what has been found out about their cells.
struct Inquiry<'a> {
    generator: &'a Generator,
    answers: Vec<Answers>,
    conditions: Vec<f32>,
    /// The places that the network is never told.
    hints: std::ops::Range<usize>,
    /// Row-major.
    cells: Vec<Cell>,
    evaluations: f64,
    floor: f64,
}

impl Generator {
    /// The sampler that carries a number back to its noise.
    pub(crate) fn cell_sampler(&self, method: &Sampling) -> Result<Sampler> {
        let is_open = method.solver.is_none() && method.tolerance.is_none();
        let method = Sampling {
            solver: method.solver.or(is_open.then_some(Solver::Ab2)),
            grid: method.grid.clone().or(is_open.then_some(Grid::Power(1.5))),
            nfe: method.nfe.or(is_open.then_some(NFE)),
            ..method.clone()
        };
        let start = self.spec.recipe.path().time_of_ratio(1.0, RESOLUTION.into());
        Ok(method.sampler_given(&self.spec, true)?.span(start, 0.0))
    }

    /// The cells of the row-major `values`, and the network evaluations for each row.
    pub(crate) fn cells(&self, sampler: &Sampler, values: &[f64]) -> Result<(Vec<Cell>, f64)> {
        let codec = &self.spec.codec;
        let columns = codec.schema().dim();
        let questions = codec.questions();
        let rows = values.chunks_exact(columns);
        let numbers = codec.layout().map_or(0, |layout| layout.numbers);
        let mut conditions = Vec::new();
        for code in codec.encode(rows.clone())?.chunks_exact(codec.width()) {
            conditions.extend(&code[codec.dim()..]);
        }
        let mut inquiry = Inquiry {
            generator: self,
            answers: rows.clone().filter_map(|row| codec.answers(&questions, row)).collect(),
            conditions,
            hints: numbers - codec.hints()..numbers,
            cells: vec![Cell::default(); values.len()],
            evaluations: 0.0,
            floor: -(self.spec.rows as f64).ln() - NEVER,
        };
        let (about_numbers, about_groups): (Vec<_>, Vec<_>) =
            questions.iter().enumerate().partition(|(_, question)| question.places.start < numbers);
        about_groups
            .into_iter()
            .try_for_each(|(index, question)| inquiry.ask_about_group(index, question))?;
        for pass in 0..about_numbers.len().min(MAX_PASSES) {
            let asked: Vec<_> =
                about_numbers.iter().copied().skip(pass).step_by(MAX_PASSES).collect();
            inquiry.ask_about_numbers(sampler, &asked)?;
        }
        let Inquiry { mut cells, floor, evaluations, .. } = inquiry;
        let asked: Vec<bool> = (0..columns).map(|column| codec.may_be_missing(column)).collect();
        for (row, cells) in rows.zip(cells.chunks_exact_mut(columns)) {
            for column in codec
                .schema()
                .modelled()
                .filter(|&column| !codec.schema().kind(column).is_placeholder())
            {
                match row[column] {
                    value if value.is_nan() && !asked[column] => {
                        cells[column].given = floor + NEVER
                    }
                    value if !value.is_nan() && codec.check_given(column, value).is_err() => {
                        cells[column] = Cell { given: floor, alone: 0.0 }
                    }
                    _ => {}
                }
            }
            for rule in codec.rules().iter().filter(|rule| rule.is_broken_by(row)) {
                let columns = rule.columns();
                columns
                    .iter()
                    .for_each(|&column| cells[column].given += floor / columns.len() as f64);
            }
        }
        Ok((cells, evaluations))
    }
}

impl Inquiry<'_> {
    /// The rows' codes, with the places of `open` left to the network.
    fn known(&self, open: impl Iterator<Item = usize> + Clone, copies: usize) -> Known {
        let dim = self.generator.spec.codec.dim();
        let mut codes: Vec<f32> =
            self.answers.iter().flat_map(|answers| &answers.code).copied().collect();
        for code in codes.chunks_exact_mut(dim) {
            open.clone().chain(self.hints.clone()).for_each(|at| code[at] = f32::NAN);
        }
        Known::from_rows(&codes.repeat(copies), dim, &self.generator.device)
    }

    fn conditions(&self, copies: usize) -> Option<burn::tensor::Tensor<2>> {
        let width = self.conditions.len() / self.answers.len();
        (width > 0)
            .then(|| from_rows(self.conditions.repeat(copies), width, &self.generator.device))
    }

    fn add(&mut self, row: usize, question: &Question, [given, alone]: [f64; 2]) {
        let columns = self.cells.len() / self.answers.len();
        let cell = &mut self.cells[row * columns + question.column];
        cell.given += given;
        cell.alone += (alone.exp() + STRAY).ln();
    }

    /// From pure noise, the network's guess at a category is its probabilities.
    fn ask_about_group(&mut self, index: usize, question: &Question) -> Result<()> {
        let Generator { net, spec, device, .. } = self.generator;
        let dim = spec.codec.dim();
        let mut query = Query::at(0.0);
        query.known =
            Some(self.known(question.places.clone().chain(question.hidden.iter().copied()), 1));
        if let Some(conditions) = self.conditions(1) {
            query = query.given(&conditions, &1.0.into());
        }
        let guesses: Vec<f32> = to_vec(
            net.forward(from_rows(vec![0.0; self.answers.len() * dim], dim, device), &query),
        )?;
        self.evaluations += 1.0;
        for (row, guess) in guesses.chunks_exact(dim).enumerate() {
            let answers = &self.answers[row];
            let guess = &guess[question.places.clone()];
            let slot = answers.code[question.places.clone()].iter().position(|&value| value > 0.0);
            let logs = slot.map_or([self.floor, 0.0], |slot| {
                [
                    f64::from(guess[slot] / guess.iter().sum::<f32>()).ln().max(self.floor),
                    question.shares[slot].ln(),
                ]
            });
            if answers.applies[index] {
                self.add(row, question, logs);
            }
        }
        Ok(())
    }

    /// The flow of one number keeps its order, so an interval is as likely as the noise that its ends come from.
    fn ask_about_numbers(&mut self, sampler: &Sampler, asked: &[(usize, &Question)]) -> Result<()> {
        let Generator { net, spec, device, .. } = self.generator;
        let dim = spec.codec.dim();
        let count = self.answers.len();
        let places = asked.iter().map(|(_, question)| question.places.start);
        let interval = |answers: &Answers, at: usize| {
            let [low, high] = [0, 1].map(|end| answers.bounds[end][at].clamp(-MAX_CODE, MAX_CODE));
            let margin = (RESOLUTION - (high - low) / 2.0).max(0.0);
            [low - margin, high + margin]
        };
        let path = spec.recipe.path();
        let scale = path.at(path.time_of_ratio(1.0, RESOLUTION.into())).alpha as f32;
        let mut starts = vec![0.0; 2 * count * dim];
        for (row, start) in starts.chunks_exact_mut(dim).enumerate() {
            places.clone().for_each(|at| {
                start[at] = scale * interval(&self.answers[row % count], at)[row / count]
            });
        }
        let mut sampler = sampler.clone().known(self.known(places, 2));
        if let Some(conditions) = self.conditions(2) {
            sampler = sampler.given(conditions);
        }
        let solution = sampler.sample(net, from_rows(starts, dim, device))?;
        self.evaluations += 2.0 * solution.nfe;
        let noise: Vec<f32> = to_vec(solution.end)?;
        for row in 0..count {
            for &(index, question) in asked {
                let at = question.places.start;
                let alone = between(interval(&self.answers[row], at)).ln();
                let given = between([row, count + row].map(|row| noise[row * dim + at]))
                    .ln()
                    .max(self.floor);
                if self.answers[row].applies[index] {
                    self.add(row, question, [given, alone]);
                }
            }
        }
        Ok(())
    }
}
