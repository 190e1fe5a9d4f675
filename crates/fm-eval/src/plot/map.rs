use std::io;

use plotters::prelude::*;

use super::axis::Axis;
use super::canvas::{chart, render};
use super::points::dots;

/// Colours run from this far below the densest cell, in nats, up to it.
const DEPTH: f64 = 8.0;
const PALEST: [f64; 3] = [255.0, 255.0, 245.0];
const DARKEST: [f64; 3] = [0.0, 60.0, 110.0];

/// A density over a rectangle, and points on it.
#[derive(Clone, Copy, Debug)]
pub struct Map<'a> {
    /// The name and the range of the horizontal and the vertical axis.
    pub axes: [(&'a str, [f64; 2]); 2],
    /// The log-density at the middle of each cell, line by line from the bottom.
    pub log_densities: &'a [f64],
    /// The cells in a line.
    pub across: usize,
    /// The points of the data, and the samples.
    pub points: [&'a [[f64; 2]]; 2],
}

/// Draws the density, and below it the data beside the samples.
pub fn map(Map { axes, log_densities, across, points }: Map<'_>) -> io::Result<Vec<u8>> {
    let [x, y] = axes.map(|(name, range)| Axis::covering(name, range, false));
    let top = log_densities.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let counts = [across, log_densities.len() / across];
    let edge = |side: usize, index: usize| {
        axes[side].1[0] + (axes[side].1[1] - axes[side].1[0]) * index as f64 / counts[side] as f64
    };
    let height = (100 + 800 * counts[1] / counts[0]).min(640) as u32;
    render((3, 1), (if counts[0] > counts[1] { 900 } else { 640 }, height), |panel, area| {
        let mut chart = chart(area, ["log-density", "data", "samples"][panel], &x, &y)?;
        if let Some(set) = panel.checked_sub(1) {
            return dots(
                &mut chart,
                set,
                points[set].iter().map(|point| (x.place(point[0]), y.place(point[1]))),
            );
        }
        chart.draw_series(log_densities.iter().enumerate().map(|(cell, density)| {
            let share = (1.0 + (density - top) / DEPTH).max(0.0);
            let corner = |more| {
                (x.place(edge(0, cell % across + more)), y.place(edge(1, cell / across + more)))
            };
            let [red, green, blue] =
                [0, 1, 2].map(|part| (PALEST[part] + share * (DARKEST[part] - PALEST[part])) as u8);
            Rectangle::new([corner(0), corner(1)], RGBColor(red, green, blue).filled())
        }))?;
        Ok(())
    })
}
