use std::io;

use plotters::prelude::*;

use super::axis::Axis;
use super::canvas::{chart, color, legend, line, render};

/// One named line.
#[derive(Clone, Debug)]
pub struct Series {
    /// Its name in the legend.
    pub label: String,
    /// Its points, in order.
    pub points: Vec<(f64, f64)>,
}

/// One chart of lines.
#[derive(Clone, Debug)]
pub struct Lines<'a> {
    /// The heading.
    pub title: &'a str,
    /// The titles of the horizontal and the vertical axis.
    pub axes: [&'a str; 2],
    /// Which of them are logarithmic.
    pub log: [bool; 2],
    /// The lines.
    pub series: Vec<Series>,
}

/// Draws one or more `charts` side by side. The first has the legend.
pub fn lines(charts: &[Lines<'_>]) -> io::Result<Vec<u8>> {
    render((1, charts.len()), (560, 400), |index, area| {
        let Lines { title, axes, log, series } = &charts[index];
        let all = || series.iter().flat_map(|series| &series.points);
        let x = Axis::covering(axes[0], all().map(|point| point.0), log[0]);
        let y = Axis::covering(axes[1], all().map(|point| point.1), log[1]);
        let mut chart = chart(area, title, &x, &y)?;
        for (index, Series { label, points }) in series.iter().enumerate() {
            let places = points.iter().map(|point| (x.place(point.0), y.place(point.1)));
            let places: Vec<_> = places.filter(|place| (place.0 + place.1).is_finite()).collect();
            if places.len() <= 16 {
                chart.draw_series(
                    places.iter().map(|&place| Circle::new(place, 3, color(index).filled())),
                )?;
            }
            line(&mut chart, label, index, places)?;
        }
        if index == 0 && series.len() > 1 { legend(&mut chart) } else { Ok(()) }
    })
}
