//! Rows without a value, which keep their place so that results line up with a file.

use fm_core::Result;

use crate::Table;

impl Table {
    /// Whether a row has no value, apart from a label that came from another file.
    pub fn is_blank(&self, row: usize) -> bool {
        let columns = self.schema().dim() - usize::from(self.schema().has_label);
        (0..columns).all(|column| self.get(row, column).is_nan())
    }

    /// The table without the blank rows that a spreadsheet leaves below its last.
    pub fn without_blank_tail(self) -> Result<Self> {
        match (0..self.count()).rfind(|&row| !self.is_blank(row)) {
            Some(last) if last + 1 < self.count() => {
                Self::new(self.schema().clone(), self.gather(0..last + 1))
            }
            _ => Ok(self),
        }
    }
}
