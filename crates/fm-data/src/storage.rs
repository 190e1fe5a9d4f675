//! How a table's values lie in memory.

/// Leading columns, row-major.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub values: Vec<f64>,
    pub width: usize,
}

/// One column by itself. A gap is a NaN.
#[derive(Clone, Debug)]
pub enum Column {
    /// Two bytes a row, which keeps a table of short cells smaller than its file.
    Listed {
        levels: Vec<f64>,
        indices: Vec<u16>,
    },
    Plain(Vec<f64>),
}

impl Column {
    #[inline]
    pub fn get(&self, row: usize) -> f64 {
        match self {
            Self::Listed { levels, indices } => levels[usize::from(indices[row])],
            Self::Plain(values) => values[row],
        }
    }

    /// Every value that occurs, at least once.
    pub fn occurring(&self) -> &[f64] {
        let (Self::Listed { levels: values, .. } | Self::Plain(values)) = self;
        values
    }

    pub fn occurring_mut(&mut self) -> &mut [f64] {
        let (Self::Listed { levels: values, .. } | Self::Plain(values)) = self;
        values
    }
}

#[derive(Clone, Debug, Default)]
pub struct Storage {
    pub block: Block,
    /// The columns after the block.
    pub columns: Vec<Column>,
}

impl Storage {
    #[inline]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        match column.checked_sub(self.block.width) {
            Some(index) => self.columns[index].get(row),
            None => self.block.values[row * self.block.width + column],
        }
    }

    pub fn read_row(&self, row: usize, out: &mut [f64]) {
        let (front, back) = out.split_at_mut(self.block.width);
        front.copy_from_slice(&self.block.values[row * front.len()..][..front.len()]);
        back.iter_mut().zip(&self.columns).for_each(|(value, column)| *value = column.get(row));
    }

    pub fn has_gap(&self, column: usize) -> bool {
        match column.checked_sub(self.block.width) {
            Some(index) => self.columns[index].occurring().iter().any(|value| value.is_nan()),
            None => self.block.values[column..]
                .iter()
                .step_by(self.block.width)
                .any(|value| value.is_nan()),
        }
    }
}
