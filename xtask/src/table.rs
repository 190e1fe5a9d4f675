//! Markdown tables, printed a row at a time.

pub struct Table {
    widths: Vec<usize>,
}

impl Table {
    pub fn new(title: &str, header: &[&str]) -> Self {
        let table =
            Self { widths: header.iter().map(|name| name.chars().count().max(10)).collect() };
        println!("\n{title}\n");
        table.row(header);
        table.row(&table.widths.iter().map(|&width| "-".repeat(width)).collect::<Vec<_>>());
        table
    }

    pub fn row(&self, cells: &[impl AsRef<str>]) {
        let cells = cells
            .iter()
            .zip(&self.widths)
            .map(|(cell, &width)| format!("{:<width$}", cell.as_ref()));
        println!("| {} |", cells.collect::<Vec<_>>().join(" | "));
    }
}

/// `value` to three significant digits.
pub fn figure(value: f64) -> String {
    format!("{value:.*}", (2.0 - value.abs().log10().floor()).clamp(0.0, 6.0) as usize)
}

/// Our time, and how many times faster than the `peer`'s that is.
pub fn with_ratio(ours: f64, peer: f64) -> String {
    format!("{} ({}x)", figure(ours), figure(peer / ours))
}
