/// The range and the moments of one column.
#[derive(Clone, Copy)]
pub struct Moments {
    pub low: f64,
    pub high: f64,
    pub is_whole: bool,
    pub mean: f64,
    pub deviation: f64,
}

impl Moments {
    /// Of the first `count` columns together, whose values are of a usual magnitude.
    pub fn pooled(table: &crate::Table, count: usize) -> Self {
        let mut stats = Self {
            low: f64::INFINITY,
            high: f64::NEG_INFINITY,
            is_whole: true,
            mean: 0.0,
            deviation: 0.0,
        };
        let mut squares = 0.0;
        let origin = table.get(0, 0);
        let share = ((table.count() * count) as f64).recip();
        table.for_each_row(|row| {
            for &value in &row[..count] {
                stats.low = if value < stats.low { value } else { stats.low };
                stats.high = if value > stats.high { value } else { stats.high };
                stats.is_whole &= value as i64 as f64 == value;
                stats.mean += value - origin;
                squares += (value - origin).powi(2);
            }
        });
        Self {
            mean: origin + share * stats.mean,
            deviation: (share * squares - (share * stats.mean).powi(2)).max(0.0).sqrt(),
            ..stats
        }
    }

    /// Of each of the `columns` of `table`, which have no missing values.
    pub fn of(table: &crate::Table, columns: &[usize]) -> Vec<Self> {
        let first: Vec<f64> = columns.iter().map(|&column| table.get(0, column)).collect();
        let mut all: Vec<Self> = first
            .iter()
            .map(|&first| Self {
                low: first,
                high: first,
                is_whole: true,
                mean: 0.0,
                deviation: 0.0,
            })
            .collect();
        for row in 0..table.count() {
            for (stats, value) in
                all.iter_mut().zip(columns.iter().map(|&column| table.get(row, column)))
            {
                stats.low = stats.low.min(value);
                stats.high = stats.high.max(value);
                stats.is_whole = stats.is_whole && value.fract() == 0.0;
            }
        }
        // The sums are of `(value - first) / span`, so no offset or magnitude costs precision.
        let mut sums = vec![[0.0; 2]; columns.len()];
        for row in 0..table.count() {
            for (place, [sum, squares]) in
                sums.iter_mut().enumerate().filter(|(place, _)| all[*place].high > all[*place].low)
            {
                let share = (table.get(row, columns[place]) - first[place])
                    / (all[place].high - all[place].low);
                *sum += share;
                *squares += share * share;
            }
        }
        for ((stats, sums), first) in all.iter_mut().zip(sums).zip(first) {
            let span = stats.high - stats.low;
            let [mean, square] = sums.map(|sum| sum / table.count() as f64);
            stats.mean = first + span * mean;
            stats.deviation = span * (square - mean * mean).max(0.0).sqrt();
        }
        all
    }
}
