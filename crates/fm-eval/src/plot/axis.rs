use std::ops::Range;

/// Beyond this, a margin would overflow.
const LARGEST: f64 = 1e300;

/// Maps values of any offset and magnitude to a small range that the plotting library handles well.
#[derive(Clone, Debug)]
pub struct Axis {
    pub title: String,
    low: f64,
    high: f64,
    origin: f64,
    /// Drawn coordinates count steps of this power of ten from the origin.
    exponent: i32,
    is_log: bool,
}

impl Axis {
    /// An axis that covers the finite `values`, with a margin.
    pub fn covering(title: &str, values: impl IntoIterator<Item = f64>, is_log: bool) -> Self {
        let values = values.into_iter().map(|value| if is_log { value.log10() } else { value });
        let bounds = values
            .filter(|value| value.is_finite())
            .map(|value| value.clamp(-LARGEST, LARGEST))
            .map(|value| (value, value));
        let (low, high) = bounds.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 1.0));
        let margin = if high > low { 0.04 * high - 0.04 * low } else { 0.1 * low.abs().max(1e-9) };
        // The ends must stay apart after rounding, or the search for ticks would not end.
        let margin = margin.max(1e-12 * low.abs()).max(LARGEST.recip());
        let exponent = (25.0 * margin).log10().floor().clamp(-300.0, 300.0) as i32;
        let unit = 10f64.powi(exponent);
        let origin = (low / unit / 10.0).floor() * 10.0 * unit;
        Self {
            title: title.to_owned(),
            low: low - margin,
            high: high + margin,
            origin,
            exponent,
            is_log,
        }
    }

    /// An axis for all of `values` but the rarest outliers, which would squeeze the rest.
    pub fn typical(title: &str, mut values: Vec<f64>) -> Self {
        values.retain(|value| !value.is_nan());
        values.sort_unstable_by(f64::total_cmp);
        let (Some(&first), Some(&last)) = (values.first(), values.last()) else {
            return Self::covering(title, [], false);
        };
        let trim = values.len() / 500;
        let low = values[trim];
        let high = values[values.len() - 1 - trim];
        let reach = if high > low { 0.2 * (high - low) } else { f64::INFINITY };
        Self::covering(title, [first.max(low - reach), last.min(high + reach)], false)
    }

    pub fn range(&self) -> Range<f64> {
        self.scaled(self.low)..self.scaled(self.high)
    }

    /// Where `value` is drawn.
    pub fn place(&self, value: f64) -> f64 {
        self.scaled(if self.is_log { value.log10() } else { value })
    }

    fn scaled(&self, value: f64) -> f64 {
        (value.clamp(-2.0 * LARGEST, 2.0 * LARGEST) - self.origin) / 10f64.powi(self.exponent)
    }

    /// The text of a tick at `place`.
    pub fn label(&self, place: f64) -> String {
        let value = self.origin + (place * 100.0).round() / 100.0 * 10f64.powi(self.exponent);
        let (value, exponent) = if self.is_log {
            (10f64.powf(value), value.floor() as i32)
        } else {
            (value, self.exponent)
        };
        let trimmed = |digits: &str| {
            if digits.contains('.') {
                digits.trim_end_matches('0').trim_end_matches('.').to_owned()
            } else {
                digits.to_owned()
            }
        };
        if value.abs() < 10f64.powi(exponent - 3) {
            "0".to_owned()
        } else if (-4..6).contains(&exponent) && value.abs() < 1e7 {
            trimmed(&format!(
                "{value:.*}",
                (if self.is_log { 1 } else { 2 } - exponent).max(0) as usize
            ))
        } else {
            let decimals =
                (value.abs().log10().floor() as i32 - exponent + 1).clamp(0, 15) as usize;
            let text = format!("{value:.decimals$e}");
            text.split_once('e')
                .map_or(text.clone(), |(digits, power)| format!("{}e{power}", trimmed(digits)))
        }
    }
}
