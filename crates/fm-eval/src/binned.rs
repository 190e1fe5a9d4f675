//! Comparisons of tables that may hold categories and missing values.

const BINS: usize = 128;
/// The bin of a missing value, above every value.
const GAP: u8 = BINS as u8 - 1;
/// The bins on each side of a pair's table, besides that of the missing values.
const COARSE: usize = 6;

/// Rows whose values are replaced by their bins: quantiles, or a category's commonest values.
#[derive(Clone, Debug)]
pub struct Binned {
    /// Column by column.
    columns: Vec<Vec<u8>>,
    coarse: Vec<Vec<u8>>,
    is_category: Vec<bool>,
}

impl Binned {
    /// Bins `sets` of row-major values alike. A NaN is a missing value.
    pub fn together<const N: usize>(sets: [&[f64]; N], is_category: &[bool]) -> [Self; N] {
        let dim = is_category.len();
        let mut all = sets.map(|_| Self {
            columns: Vec::new(),
            coarse: Vec::new(),
            is_category: is_category.into(),
        });
        for (column, &is_category) in is_category.iter().enumerate() {
            let values =
                |set: &'_ [f64]| set.iter().skip(column).step_by(dim).copied().collect::<Vec<_>>();
            let mut pooled: Vec<f64> =
                sets.into_iter().flat_map(values).filter(|value| !value.is_nan()).collect();
            pooled.sort_unstable_by(f64::total_cmp);
            let mut runs: Vec<&[f64]> =
                if is_category { pooled.chunk_by(f64::eq).collect() } else { Vec::new() };
            runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
            runs.truncate(BINS - 2);
            let bin = |value: f64, bins: usize| match is_category {
                _ if value.is_nan() => bins as u8,
                true => {
                    runs.iter().position(|run| run[0] == value).unwrap_or(BINS).min(bins - 1) as u8
                }
                // By the middle of its ties, so that a point mass does not swallow its neighbours.
                false => {
                    ((pooled.partition_point(|other| *other < value)
                        + pooled.partition_point(|other| *other <= value))
                        * bins
                        / (2 * pooled.len())) as u8
                }
            };
            for (binned, values) in all.iter_mut().zip(sets.map(values)) {
                binned.columns.push(values.iter().map(|&value| bin(value, GAP.into())).collect());
                binned.coarse.push(values.iter().map(|&value| bin(value, COARSE)).collect());
            }
        }
        all
    }

    /// The total variation distance of a category, and the Kolmogorov-Smirnov distance of a number.
    pub fn column_distance(&self, other: &Self, column: usize) -> f64 {
        let excess =
            excess([self, other].map(|rows| rows.columns[column].iter().map(|&bin| bin.into())));
        if self.is_category[column] {
            return total_variation(&excess);
        }
        excess
            .iter()
            .fold((0.0f64, 0.0f64), |(sum, most), more| (sum + more, most.max((sum + more).abs())))
            .1
    }

    /// The total variation distance between two columns' joint tables, of six bins and a missing value each.
    pub fn pair_distance(&self, other: &Self, [a, b]: [usize; 2]) -> f64 {
        let cell = |(&a, &b): (&u8, &u8)| usize::from(a) * (COARSE + 1) + usize::from(b);
        total_variation(&excess(
            [self, other].map(|rows| rows.coarse[a].iter().zip(&rows.coarse[b]).map(cell)),
        ))
    }
}

/// Each bin's share of the first set, less its share of the second.
fn excess(sets: [impl ExactSizeIterator<Item = usize>; 2]) -> [f64; BINS] {
    let mut excess = [0.0; BINS];
    for (bins, sign) in sets.into_iter().zip([1.0, -1.0]) {
        let share = sign / bins.len() as f64;
        bins.for_each(|bin| excess[bin] += share);
    }
    excess
}

fn total_variation(excess: &[f64]) -> f64 {
    excess.iter().map(|share| share.abs()).sum::<f64>() / 2.0
}
