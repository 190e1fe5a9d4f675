use std::io::{self, Write};

use crate::{Dtype, Schema};

pub fn write<E: From<io::Error>>(
    out: &mut impl Write,
    delimiter: u8,
    schema: &Schema,
    chunks: impl Iterator<Item = Result<Vec<f64>, E>>,
) -> Result<(), E> {
    if let Some(names) = &schema.names {
        let mut header = csv::WriterBuilder::new().delimiter(delimiter).from_writer(&mut *out);
        header.write_record(names.iter().map(|name| as_text(name))).map_err(io::Error::from)?;
        header.flush()?;
    }
    let mut digits = zmij::Buffer::new();
    let is_single = matches!(schema.dtype, Dtype::F16 | Dtype::F32);
    for chunk in chunks {
        for row in chunk?.chunks_exact(schema.dim()) {
            for (index, &value) in row.iter().enumerate() {
                let number =
                    if is_single { digits.format(value as f32) } else { digits.format(value) };
                out.write_all(number.strip_suffix(".0").unwrap_or(number).as_bytes())?;
                out.write_all(&[if index + 1 == row.len() { b'\n' } else { delimiter }])?;
            }
        }
    }
    Ok(())
}

/// A leading apostrophe keeps a spreadsheet from running a cell as a formula.
fn as_text(cell: &str) -> String {
    let is_formula =
        cell.starts_with(['=', '+', '-', '@', '\t', '\r']) && cell.parse::<f64>().is_err();
    if is_formula { format!("'{cell}") } else { cell.to_owned() }
}
