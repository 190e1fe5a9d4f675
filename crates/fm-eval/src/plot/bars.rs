//! The shares of a category's commonest values.

use plotters::prelude::*;

use super::canvas::{Area, Drawn, FONT, color};

const MAX_BARS: usize = 10;
const MAX_LETTERS: usize = 16;

/// One bar for each of `sets` at each word. A value is an index into `words`, or a NaN for a missing value.
pub fn bars(area: &Area<'_>, title: &str, words: &[String], sets: &[Vec<f64>]) -> Drawn {
    let shares = |values: &Vec<f64>| {
        let mut shares = vec![0.0; words.len() + 1];
        let slots = values.iter().map(|&value| {
            if value.is_nan() {
                Some(words.len())
            } else {
                Some(value as usize)
                    .filter(|&index| words.get(index).is_some_and(|word| !word.is_empty()))
            }
        });
        slots.flatten().for_each(|slot| shares[slot] += 1.0 / values.len() as f64);
        shares
    };
    let shares: Vec<Vec<f64>> = sets.iter().map(shares).collect();
    let most = |slot: usize| shares.iter().map(|set| set[slot]).fold(0.0, f64::max);
    let mut shown: Vec<usize> = (0..=words.len()).filter(|&slot| most(slot) > 0.0).collect();
    shown.sort_by(|&a, &b| most(b).total_cmp(&most(a)));
    shown.truncate(MAX_BARS);
    shown.reverse();

    let mut chart = ChartBuilder::on(area)
        .margin(8)
        .margin_top(30)
        .margin_right(18)
        .x_label_area_size(38)
        .y_label_area_size(112)
        .build_cartesian_2d(
            0.0..1.05 * shown.last().map_or(1.0, |&slot| most(slot)),
            -0.5..shown.len().max(1) as f64 - 0.5,
        )?;
    let word = |place: &f64| {
        let slot =
            shown.get(place.round() as usize).filter(|_| (place - place.round()).abs() < 0.01);
        slot.map(|&slot| {
            words.get(slot).map_or("(missing)", String::as_str).chars().take(MAX_LETTERS).collect()
        })
        .unwrap_or_default()
    };
    chart
        .configure_mesh()
        .disable_y_mesh()
        .x_labels(3)
        .y_labels(shown.len() + 1)
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.07))
        .axis_style(BLACK.mix(0.4))
        .label_style((FONT, 13))
        .axis_desc_style((FONT, 15))
        .y_label_formatter(&word)
        .x_desc(title.chars().take(22).collect::<String>())
        .draw()?;
    let height = 0.8 / shares.len() as f64;
    for (index, set) in shares.iter().enumerate() {
        let top = |place: usize| place as f64 + 0.4 - index as f64 * height;
        let bar = |(place, &slot): (usize, &usize)| {
            Rectangle::new(
                [(0.0, top(place)), (set[slot], top(place) - height)],
                color(index).filled(),
            )
        };
        chart.draw_series(shown.iter().enumerate().map(bar))?;
    }
    Ok(())
}
