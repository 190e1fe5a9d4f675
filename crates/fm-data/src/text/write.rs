use std::io::{self, Write};

use crate::{Dtype, Schema};

pub fn write<E: From<io::Error>>(
    out: &mut impl Write,
    delimiter: u8,
    schema: &Schema,
    chunks: impl Iterator<Item = Result<Vec<f64>, E>>,
) -> Result<(), E> {
    if let Some(names) = &schema.names {
        write_cells(&mut *out, delimiter, std::slice::from_ref(names))?;
    }
    let mut digits = zmij::Buffer::new();
    let is_single = matches!(schema.dtype, Dtype::F16 | Dtype::F32);
    let words = |position| {
        schema.categories.get(&position).into_iter().flatten().map(|word| quoted(word, delimiter))
    };
    let words: Vec<Vec<Vec<u8>>> =
        (0..schema.dim()).map(|position| words(position).collect()).collect::<io::Result<_>>()?;
    for chunk in chunks {
        for row in chunk?.chunks_exact(schema.dim()) {
            for (index, (&value, words)) in row.iter().zip(&words).enumerate() {
                if let Some(word) = words.get(value as usize) {
                    out.write_all(word)?;
                } else {
                    let number =
                        if is_single { digits.format(value as f32) } else { digits.format(value) };
                    out.write_all(number.strip_suffix(".0").unwrap_or(number).as_bytes())?;
                }
                out.write_all(&[if index + 1 == row.len() { b'\n' } else { delimiter }])?;
            }
        }
    }
    Ok(())
}

/// Writes rows of text. No cell can be run by a spreadsheet as a formula.
pub fn write_cells(out: impl Write, delimiter: u8, rows: &[Vec<String>]) -> io::Result<()> {
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(out);
    rows.iter().try_for_each(|row| writer.write_record(row.iter().map(|cell| as_text(cell))))?;
    writer.flush()
}

/// `word` as it stands in a file.
fn quoted(word: &str, delimiter: u8) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    write_cells(&mut line, delimiter, &[vec![word.to_owned()]])?;
    line.pop();
    Ok(line)
}

/// A leading apostrophe keeps a spreadsheet from running a cell as a formula.
fn as_text(cell: &str) -> String {
    let is_formula =
        cell.starts_with(['=', '+', '-', '@', '\t', '\r']) && cell.parse::<f64>().is_err();
    if is_formula { format!("'{cell}") } else { cell.to_owned() }
}
