use std::io;

use fm_core::{Distribution, Rows};
use plotters::prelude::*;

use super::axis::Axis;
use super::canvas::{Chart, Drawn, chart, color, render};
use super::points::dots;

const SNAPSHOTS: usize = 5;
const TRACKS: usize = 80;
/// The field is drawn on a square grid with this many cells a side.
const CELLS: usize = 13;

type Place = (f64, f64);

/// Draws the first two coordinates of a `trajectory` with two or more states: the points and their
/// mean velocity at five times, then some whole paths. One coordinate is drawn against time.
pub fn flow(names: &[String], trajectory: &[(f64, Rows)]) -> io::Result<Vec<u8>> {
    let last = trajectory.len() - 1;
    let count = trajectory[0].1.count();
    let is_line = trajectory[0].1.dim() == 1;
    let point = |state: usize, row: usize| {
        let t = trajectory[state].0;
        let values = trajectory[state].1.row(row);
        if is_line { (t, values[0].into()) } else { (values[0].into(), values[1].into()) }
    };
    let ends =
        || [0, last].into_iter().flat_map(|state| (0..count).map(move |row| point(state, row)));
    let x = Axis::typical(
        if is_line { "t" } else { &names[0] },
        ends().map(|point: Place| point.0).collect(),
    );
    let y = Axis::typical(&names[usize::from(!is_line)], ends().map(|point| point.1).collect());
    let place = |state, row| (x.place(point(state, row).0), y.place(point(state, row).1));
    let (layout, size, snapshots) =
        if is_line { ((1, 1), (720, 480), 0) } else { ((2, 3), (400, 390), SNAPSHOTS) };
    render(layout, size, |panel, area| {
        if panel == snapshots {
            let mut chart = chart(area, "trajectories", &x, &y)?;
            let tracks = (0..count.min(TRACKS))
                .map(|row| (0..=last).map(|state| place(state, row)).collect::<Vec<_>>());
            chart.draw_series(tracks.map(|track| PathElement::new(track, color(0).mix(0.6))))?;
            chart.draw_series(
                (0..count.min(TRACKS))
                    .map(|row| Circle::new(place(last, row), 2, color(1).filled())),
            )?;
            return Ok(());
        }
        let state = panel * last / (SNAPSHOTS - 1);
        let mut chart = chart(area, &format!("t = {:.2}", trajectory[state].0), &x, &y)?;
        dots(&mut chart, 1, (0..count).map(|row| place(state, row)))?;
        let moves = (0..count).map(|row| {
            let from = place(state.min(last - 1), row);
            let to = place(state.min(last - 1) + 1, row);
            (place(state, row), (to.0 - from.0, to.1 - from.1))
        });
        arrows(&mut chart, moves)
    })
}

/// One arrow per cell, for the mean of the `moves` that start in it. The longest spans a cell.
fn arrows(chart: &mut Chart<'_, '_>, moves: impl Iterator<Item = (Place, Place)>) -> Drawn {
    let (xs, ys) = (chart.x_range(), chart.y_range());
    let size = ((xs.end - xs.start) / CELLS as f64, (ys.end - ys.start) / CELLS as f64);
    let mut sums = [(0.0, 0.0, 0.0); CELLS * CELLS];
    for ((x, y), (dx, dy)) in moves.filter(|((x, y), _)| xs.contains(x) && ys.contains(y)) {
        let [column, row] = [(x - xs.start) / size.0, (y - ys.start) / size.1]
            .map(|cell| (cell as usize).min(CELLS - 1));
        let sum = &mut sums[row * CELLS + column];
        *sum = (sum.0 + dx / size.0, sum.1 + dy / size.1, sum.2 + 1.0);
    }
    let means = || {
        sums.iter()
            .enumerate()
            .filter(|(_, sum)| sum.2 >= 2.0)
            .map(|(cell, sum)| (cell, sum.0 / sum.2, sum.1 / sum.2))
    };
    let longest =
        means().map(|(_, dx, dy): (_, f64, f64)| dx.hypot(dy)).fold(f64::MIN_POSITIVE, f64::max);
    chart.draw_series(means().map(|(cell, dx, dy)| {
        let dx = dx / longest;
        let dy = dy / longest;
        let center = ((cell % CELLS) as f64 + 0.5, (cell / CELLS) as f64 + 0.5);
        let at = |(along, across): Place| {
            (
                xs.start + size.0 * (center.0 + along * dx - across * dy),
                ys.start + size.1 * (center.1 + along * dy + across * dx),
            )
        };
        PathElement::new(
            [(-0.5, 0.0), (0.5, 0.0), (0.15, 0.2), (0.5, 0.0), (0.15, -0.2)].map(at),
            BLACK,
        )
    }))?;
    Ok(())
}
