use crate::Table;

/// The sums are of `(value - first) / span`, so no offset or magnitude costs precision.
#[derive(Clone, Copy)]
pub struct Statistics {
    pub first: f64,
    pub low: f64,
    pub high: f64,
    pub is_whole: bool,
    sum: f64,
    squares: f64,
}

impl Statistics {
    pub fn of(table: &Table) -> Vec<Self> {
        let start = |&first: &f64| Self {
            first,
            low: first,
            high: first,
            is_whole: true,
            sum: 0.0,
            squares: 0.0,
        };
        let mut all: Vec<Self> = table.values()[..table.schema().dim()].iter().map(start).collect();
        for row in table.rows() {
            for (stats, &value) in all.iter_mut().zip(row) {
                (stats.low, stats.high) = (stats.low.min(value), stats.high.max(value));
                stats.is_whole = stats.is_whole && value.fract() == 0.0;
            }
        }
        for row in table.rows() {
            for (stats, &value) in
                all.iter_mut().zip(row).filter(|(stats, _)| stats.high > stats.low)
            {
                let share = (value - stats.first) / (stats.high - stats.low);
                (stats.sum, stats.squares) = (stats.sum + share, stats.squares + share * share);
            }
        }
        all
    }

    /// The mean and the standard deviation over `rows` rows.
    pub fn moments(&self, rows: usize) -> [f64; 2] {
        let (span, mean) = (self.high - self.low, self.sum / rows as f64);
        [
            self.first + span * mean,
            span * (self.squares / rows as f64 - mean * mean).max(0.0).sqrt(),
        ]
    }
}
