//! The distinct values of a column, and how often each occurs.

use super::grid::Grid;

pub struct Tally {
    /// In rising order.
    pub entries: Vec<(f64, u32)>,
    /// The sum of the counts.
    pub rows: usize,
}

impl Tally {
    /// Gaps are left out.
    pub fn of(values: impl Iterator<Item = f64>) -> Self {
        // This map is its own inverse and gives integers in the floats' order, which sort faster.
        let flip = |bits: i64| bits ^ ((bits >> 63) & i64::MAX);
        let mut keys: Vec<i64> = values
            .filter(|value| !value.is_nan())
            .map(|value| flip((value + 0.0).to_bits().cast_signed()))
            .collect();
        keys.sort_unstable();
        let entry = |run: &[i64]| (f64::from_bits(flip(run[0]).cast_unsigned()), run.len() as u32);
        Self { entries: keys.chunk_by(i64::eq).map(entry).collect(), rows: keys.len() }
    }

    pub fn values(&self) -> impl Iterator<Item = f64> + Clone {
        self.entries.iter().map(|&(value, _)| value)
    }

    /// Whether the numbers are a few that recur, such as a rating, and so best taken as classes.
    pub fn is_few(&self) -> bool {
        self.entries.len() <= (self.rows / 4).clamp(2, 20)
    }

    /// Whether the values look like a smooth density that was rounded to `grid`. Two rows then share
    /// a value about as often as they are one step apart.
    pub fn is_smooth(&self, grid: Grid) -> bool {
        let ties: f64 =
            self.entries.iter().map(|&(_, count)| f64::from(count) * f64::from(count - 1)).sum();
        let adjacent = self.entries.array_windows().filter(|[a, b]| b.0 - a.0 < 1.5 * grid.step());
        let neighbours: f64 = adjacent.map(|[a, b]| f64::from(a.1) * f64::from(b.1)).sum();
        ties <= 1.15 * neighbours + 6.0 * neighbours.sqrt() + 0.02 * self.rows as f64 + 4.0
    }
}
