//! The look that all plots share.

use std::error::Error;
use std::io;

use plotters::coord::{Shift, types::RangedCoordf64};
use plotters::prelude::*;

use super::axis::Axis;

pub type Area<'a> = DrawingArea<BitMapBackend<'a>, Shift>;
pub type Chart<'a, 'b> =
    ChartContext<'a, BitMapBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
pub type Drawn<T = ()> = Result<T, Box<dyn Error>>;

pub const FONT: &str = "sans-serif";

/// Okabe and Ito's palette, which colour-blind readers can tell apart.
const COLORS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];

pub fn color(index: usize) -> RGBColor {
    COLORS.get(index).copied().unwrap_or_else(|| {
        let (red, green, blue) = Palette99::pick(index).rgb();
        RGBColor(red, green, blue)
    })
}

/// A PNG file of `rows` by `columns` panels, which `draw` fills in reading order.
pub fn render(
    (rows, columns): (usize, usize),
    (panel_width, panel_height): (u32, u32),
    mut draw: impl FnMut(usize, &Area<'_>) -> Drawn,
) -> io::Result<Vec<u8>> {
    let size = (panel_width * columns as u32, panel_height * rows as u32);
    let mut pixels = vec![u8::MAX; 3 * size.0 as usize * size.1 as usize];
    plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular())
        .map_err(|_| io::Error::other("the built-in font cannot be read"))?;
    let panels = BitMapBackend::with_buffer(&mut pixels, size)
        .into_drawing_area()
        .split_evenly((rows, columns));
    for (index, panel) in panels.into_iter().enumerate() {
        draw(index, &panel)
            .map_err(|error| io::Error::other(format!("a plot cannot be drawn: {error}")))?;
    }
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, size.0, size.1);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    encoder.write_header()?.write_image_data(&pixels)?;
    Ok(file)
}

/// An empty chart with a title and labelled axes.
pub fn chart<'a, 'b>(area: &'a Area<'b>, title: &str, x: &Axis, y: &Axis) -> Drawn<Chart<'a, 'b>> {
    let mut chart = ChartBuilder::on(area)
        .caption(title, (FONT, 18))
        .margin(8)
        .margin_right(18)
        .x_label_area_size(38)
        .y_label_area_size(66)
        .build_cartesian_2d(x.range(), y.range())?;
    let ticks = if area.dim_in_pixel().0 < 400 { 4 } else { 7 };
    let shortened = |axis: &Axis| axis.title.chars().take(32).collect::<String>();
    chart
        .configure_mesh()
        .x_labels(ticks)
        .y_labels(ticks)
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.07))
        .axis_style(BLACK.mix(0.4))
        .label_style((FONT, 13))
        .axis_desc_style((FONT, 15))
        .x_label_formatter(&|place| x.label(*place))
        .y_label_formatter(&|place| y.label(*place))
        .x_desc(shortened(x))
        .y_desc(shortened(y))
        .draw()?;
    Ok(chart)
}

/// Draws a named line through places on the chart, in colour number `index`.
pub fn line(
    chart: &mut Chart<'_, '_>,
    label: &str,
    index: usize,
    places: Vec<(f64, f64)>,
) -> Drawn {
    let style = color(index).stroke_width(2);
    let series = chart.draw_series(LineSeries::new(places, style))?;
    series.label(label).legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], style));
    Ok(())
}

pub fn legend<'a, 'b: 'a>(chart: &mut Chart<'a, 'b>) -> Drawn {
    let mut labels = chart.configure_series_labels();
    Ok(labels
        .position(SeriesLabelPosition::UpperRight)
        .background_style(WHITE.mix(0.8))
        .label_font((FONT, 14))
        .draw()?)
}
