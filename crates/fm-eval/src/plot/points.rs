use std::io;

use plotters::prelude::*;

use super::axis::Axis;
use super::bars::bars;
use super::canvas::{Area, Chart, Drawn, chart, color, legend, line, render};

/// The columns that a picture of a wide table shows.
const MAX_COLUMNS: usize = 5;
const HISTOGRAM_BINS: usize = 40;

/// A named set of rows.
#[derive(Clone, Copy, Debug)]
pub struct Cloud<'a> {
    /// Its name in the picture.
    pub label: &'a str,
    /// Its values, row-major.
    pub values: &'a [f64],
}

/// One column of the clouds. A NaN in it is a missing value.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its name in the picture.
    pub name: String,
    /// For a category, the words that its values are the indices of.
    pub words: Option<Vec<String>>,
}

impl From<&str> for Variable {
    fn from(name: &str) -> Self {
        Self { name: name.into(), words: None }
    }
}

/// Draws the numeric `variables` of one or two `clouds`.
///
/// Two give a scatter plot per cloud. More give a grid over five evenly spread columns, with the
/// first cloud below the diagonal and the last above it. Fewer give the [`marginals`].
pub fn points(variables: &[Variable], clouds: &[Cloud<'_>]) -> io::Result<Vec<u8>> {
    let numeric: Vec<usize> =
        (0..variables.len()).filter(|&index| variables[index].words.is_none()).collect();
    let shown = numeric.len().min(MAX_COLUMNS);
    if shown < 2 {
        return marginals(variables, clouds);
    }
    let columns: Vec<Column> = (0..shown)
        .map(|index| {
            Column::new(variables, clouds, numeric[index * (numeric.len() - 1) / (shown - 1)])
        })
        .collect();
    let scatter = |area: &Area<'_>, cloud: usize, x: &Column, y: &Column| {
        let mut chart = chart(area, clouds[cloud].label, &x.axis, &y.axis)?;
        dots(
            &mut chart,
            cloud,
            x.places[cloud].iter().copied().zip(y.places[cloud].iter().copied()),
        )
    };
    match columns.as_slice() {
        [x, y] => render((1, clouds.len()), (600, 590), |cloud, area| scatter(area, cloud, x, y)),
        _ => render((shown, shown), (300, 280), |index, area| {
            let row = index / shown;
            let column = index % shown;
            let cloud = if row > column { 0 } else { clouds.len() - 1 };
            if row == column {
                return histograms(area, &columns[row], clouds, index == 0);
            }
            // Mirrored panels share their axes, so that they can be compared by eye.
            scatter(area, cloud, &columns[row.min(column)], &columns[row.max(column)])
        }),
    }
}

/// A histogram of `clouds` for each of the first 24 `variables`.
pub fn marginals(variables: &[Variable], clouds: &[Cloud<'_>]) -> io::Result<Vec<u8>> {
    let shown = variables.len().min(24);
    let first_numeric = variables.iter().position(|variable| variable.words.is_none());
    let across = shown.clamp(1, 4);
    let size = if shown == 1 { (720, 440) } else { ((1200 / across as u32).min(560), 280) };
    render((shown.div_ceil(across).max(1), across), size, |index, area| {
        match variables[..shown].get(index) {
            Some(Variable { name, words: Some(words) }) => bars(
                area,
                name,
                words,
                &clouds
                    .iter()
                    .map(|cloud| cloud.column(index, variables.len()))
                    .collect::<Vec<_>>(),
            ),
            Some(_) => histograms(
                area,
                &Column::new(variables, clouds, index),
                clouds,
                Some(index) == first_numeric,
            ),
            None => Ok(()),
        }
    })
}

impl Cloud<'_> {
    fn column(&self, index: usize, dim: usize) -> Vec<f64> {
        self.values.iter().skip(index).step_by(dim).copied().collect()
    }
}

/// One column of every cloud, on a common axis.
struct Column {
    axis: Axis,
    places: Vec<Vec<f64>>,
}

impl Column {
    fn new(variables: &[Variable], clouds: &[Cloud<'_>], index: usize) -> Self {
        let values = |cloud: &Cloud<'_>| cloud.column(index, variables.len());
        let axis = Axis::typical(&variables[index].name, clouds.iter().flat_map(values).collect());
        let places = clouds
            .iter()
            .map(|cloud| values(cloud).into_iter().map(|value| axis.place(value)).collect())
            .collect();
        Self { axis, places }
    }
}

/// Dots in colour number `index`, the fainter the more there are.
pub(super) fn dots(
    chart: &mut Chart<'_, '_>,
    index: usize,
    places: impl ExactSizeIterator<Item = (f64, f64)>,
) -> Drawn {
    let xs = chart.x_range();
    let ys = chart.y_range();
    let (width, _) = chart.plotting_area().dim_in_pixel();
    let style = color(index)
        .mix((0.07 * f64::from(width) / (places.len() as f64).sqrt()).clamp(0.08, 0.9))
        .filled();
    let size = if places.len() < 1000 { 3 } else { 2 };
    let inside = places.filter(|(x, y)| xs.contains(x) && ys.contains(y));
    chart.draw_series(inside.map(|place| {
        EmptyElement::at(place) + Rectangle::new([(-1, -1), (size - 1, size - 1)], style)
    }))?;
    Ok(())
}

fn histograms(area: &Area<'_>, column: &Column, clouds: &[Cloud<'_>], has_legend: bool) -> Drawn {
    let range = column.axis.range();
    let width = (range.end - range.start) / HISTOGRAM_BINS as f64;
    let shares = |places: &Vec<f64>| {
        let mut shares = [0.0; HISTOGRAM_BINS];
        for place in places.iter().filter(|place| range.contains(place)) {
            shares[(((place - range.start) / width) as usize).min(HISTOGRAM_BINS - 1)] +=
                1.0 / places.len() as f64;
        }
        shares
    };
    let all: Vec<_> = column.places.iter().map(shares).collect();
    let y = Axis::covering(
        "share of rows",
        all.iter()
            .flatten()
            .map(|share| if has_legend { 1.35 * share } else { *share })
            .chain([0.0]),
        false,
    );
    let mut chart = chart(area, " ", &column.axis, &y)?;
    for (index, (shares, cloud)) in all.iter().zip(clouds).enumerate() {
        let tops = shares.iter().enumerate().flat_map(|(bin, &share)| {
            [bin, bin + 1].map(|edge| (range.start + edge as f64 * width, y.place(share)))
        });
        line(&mut chart, cloud.label, index, tops.collect())?;
    }
    if has_legend { legend(&mut chart) } else { Ok(()) }
}
