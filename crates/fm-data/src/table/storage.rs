//! How a table's values lie in memory.

use super::dtype::Element;
use crate::Dtype;

/// The values of an array, no wider than they need be.
#[derive(Clone, Debug)]
pub enum Values {
    Bytes(Vec<u8>),
    Singles(Vec<f32>),
    Doubles(Vec<f64>),
}

/// Evaluates `$body` with `$values` naming the vector inside `$all`.
macro_rules! with_values {
    ($all:expr, $values:ident => $body:expr) => {
        match $all {
            Values::Bytes($values) => $body,
            Values::Singles($values) => $body,
            Values::Doubles($values) => $body,
        }
    };
}

impl Values {
    /// `values`, each of which `dtype` can hold.
    pub fn collect<E>(
        dtype: Dtype,
        values: impl Iterator<Item = Result<f64, E>>,
    ) -> Result<Self, E> {
        Ok(match dtype {
            Dtype::Bool | Dtype::U8 => {
                Self::Bytes(values.map(|value| Ok(value? as u8)).collect::<Result<_, E>>()?)
            }
            Dtype::I8 | Dtype::I16 | Dtype::U16 | Dtype::F16 | Dtype::F32 => {
                Self::Singles(values.map(|value| Ok(value? as f32)).collect::<Result<_, E>>()?)
            }
            _ => Self::Doubles(values.collect::<Result<_, E>>()?),
        })
    }

    pub fn len(&self) -> usize {
        with_values!(self, values => values.len())
    }

    #[inline]
    pub fn get(&self, index: usize) -> f64 {
        with_values!(self, values => values[index].to_f64())
    }

    /// The values at `indices`.
    pub fn picked(&self, indices: impl Iterator<Item = usize>) -> Self {
        match self {
            Self::Bytes(values) => Self::Bytes(indices.map(|index| values[index]).collect()),
            Self::Singles(values) => Self::Singles(indices.map(|index| values[index]).collect()),
            Self::Doubles(values) => Self::Doubles(indices.map(|index| values[index]).collect()),
        }
    }

    pub fn position(&self, test: impl Fn(f64) -> bool) -> Option<usize> {
        with_values!(self, values => values.iter().position(|value| test(value.to_f64())))
    }
}

impl Default for Values {
    fn default() -> Self {
        Self::Doubles(Vec::new())
    }
}

/// Leading columns, row-major.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub values: Values,
    pub width: usize,
}

/// One column by itself. A missing value is a NaN.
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

/// Any column, found once for a walk down its rows.
#[derive(Clone, Copy)]
pub enum ColumnView<'a> {
    Listed(&'a [f64], &'a [u16]),
    Plain(&'a [f64]),
    InBlock(&'a Block, usize),
}

impl ColumnView<'_> {
    #[inline(always)]
    pub fn get(self, row: usize) -> f64 {
        match self {
            Self::Listed(levels, indices) => levels[usize::from(indices[row])],
            Self::Plain(values) => values[row],
            Self::InBlock(block, column) => block.values.get(row * block.width + column),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Storage {
    pub block: Block,
    /// The columns after the block.
    pub columns: Vec<Column>,
}

impl Storage {
    /// Row-major `values`, `width` to a row.
    pub fn of_block(values: Values, width: usize) -> Self {
        Self { block: Block { values, width }, columns: Vec::new() }
    }

    #[inline]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        match column.checked_sub(self.block.width) {
            Some(index) => self.columns[index].get(row),
            None => self.block.values.get(row * self.block.width + column),
        }
    }

    pub fn column(&self, column: usize) -> ColumnView<'_> {
        match column.checked_sub(self.block.width).map(|index| &self.columns[index]) {
            Some(Column::Listed { levels, indices }) => ColumnView::Listed(levels, indices),
            Some(Column::Plain(values)) => ColumnView::Plain(values),
            None => ColumnView::InBlock(&self.block, column),
        }
    }

    pub fn read_row(&self, row: usize, out: &mut [f64]) {
        let (front, back) = out.split_at_mut(self.block.width);
        with_values!(&self.block.values, values => front.iter_mut().zip(&values[row * self.block.width..]).for_each(|(out, value)| *out = value.to_f64()));
        back.iter_mut().zip(&self.columns).for_each(|(value, column)| *value = column.get(row));
    }

    pub fn has_missing(&self, column: usize) -> bool {
        match column.checked_sub(self.block.width) {
            Some(index) => self.columns[index].occurring().iter().any(|value| value.is_nan()),
            None => match &self.block.values {
                Values::Bytes(_) => false,
                values => (column..values.len())
                    .step_by(self.block.width)
                    .any(|index| values.get(index).is_nan()),
            },
        }
    }

    /// Whether any value of the block is missing, found in one pass.
    pub fn block_has_missing(&self) -> bool {
        !matches!(self.block.values, Values::Bytes(_))
            && self.block.values.position(f64::is_nan).is_some()
    }
}
