//! Groups the values of a large category by what the rest of their rows looks like.

/// The mean of the other columns' codes for each level.
pub struct Centroids {
    dim: usize,
    sums: Vec<f32>,
    weights: Vec<f64>,
    squares: Vec<f64>,
}

/// A set of levels, and its best cut: what that gains, and the levels that go to the first part.
struct Group {
    levels: Vec<usize>,
    gain: f64,
    first_part: usize,
}

impl Centroids {
    pub fn new(levels: usize, dim: usize) -> Self {
        Self {
            dim,
            sums: vec![0.0; levels * dim],
            weights: vec![0.0; levels],
            squares: vec![0.0; dim],
        }
    }

    pub fn add(&mut self, level: usize, code: &[f32]) {
        self.weights[level] += 1.0;
        for ((sum, square), &value) in
            self.sums[level * self.dim..].iter_mut().zip(&mut self.squares).zip(code)
        {
            *sum += value;
            *square += f64::from(value * value);
        }
    }

    /// Up to `count` groups. The cut that explains most is made first, as in a regression tree.
    pub fn groups(&self, count: usize) -> Vec<Vec<usize>> {
        let all: Vec<usize> = (0..self.weights.len()).collect();
        let (rows, totals) = self.totals(&all);
        let variance =
            |(square, total): (&f64, &f64)| (square / rows - (total / rows).powi(2)).max(1e-4);
        let variances: Vec<f64> = self.squares.iter().zip(&totals).map(variance).collect();
        let mut groups = vec![self.planned(all, &variances)];
        while groups.len() < count {
            let best = (0..groups.len())
                .filter(|&index| groups[index].levels.len() > 1)
                .max_by(|&a, &b| groups[a].gain.total_cmp(&groups[b].gain));
            let Some(best) = best else { break };
            let Group { mut levels, first_part, .. } = groups.remove(best);
            let second = levels.split_off(first_part);
            groups.splice(best..best, [levels, second].map(|part| self.planned(part, &variances)));
        }
        groups.into_iter().map(|group| group.levels).collect()
    }

    fn totals(&self, levels: &[usize]) -> (f64, Vec<f64>) {
        let mut totals = vec![0.0; self.dim];
        for &level in levels {
            totals
                .iter_mut()
                .zip(&self.sums[level * self.dim..])
                .for_each(|(total, &sum)| *total += f64::from(sum));
        }
        (levels.iter().map(|&level| self.weights[level]).sum::<f64>().max(1.0), totals)
    }

    /// `levels`, sorted along the code in which they differ most, and cut at its mean.
    fn planned(&self, mut levels: Vec<usize>, variances: &[f64]) -> Group {
        let (rows, totals) = self.totals(&levels);
        let offset = |level: usize, axis: usize| {
            (f64::from(self.sums[level * self.dim + axis])
                - self.weights[level] * totals[axis] / rows)
                / self.weights[level].max(1.0)
        };
        let mut spreads = vec![0.0; self.dim];
        for &level in &levels {
            spreads.iter_mut().enumerate().for_each(|(axis, spread)| {
                *spread += self.weights[level] * offset(level, axis).powi(2) / variances[axis]
            });
        }
        let Some((axis, spread)) =
            spreads.into_iter().enumerate().max_by(|a, b| a.1.total_cmp(&b.1))
        else {
            return Group { gain: rows, first_part: levels.len() / 2, levels };
        };
        levels.sort_by(|&a, &b| offset(a, axis).total_cmp(&offset(b, axis)));
        let below = levels.partition_point(|&level| offset(level, axis) < 0.0);
        // Chance alone gives a spread of about 1 for each level. Without more, large groups are cut first.
        let gain = (spread - levels.len() as f64).max(0.0) + 1e-3 * rows;
        Group {
            gain,
            first_part: if below == 0 || below == levels.len() { levels.len() / 2 } else { below },
            levels,
        }
    }
}
