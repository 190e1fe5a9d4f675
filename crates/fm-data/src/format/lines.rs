//! Lines of text as sequences of tokens.
//!
//! A row holds a line's tokens, then one that ends it, and then padding. The end is a token of its own
//! so that fixing it fixes the length.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, BufRead, BufReader, Read, Write};

use unicode_normalization::UnicodeNormalization;

use super::text::Text;
use super::{Input, Reader};
use crate::error::Reason;
use crate::limits::{MAX_LINE_TOKENS, MAX_VOCABULARY, check_size};
use crate::table::storage::{Storage, Values};
use crate::{Dtype, Format, ReadOptions, Schema, Table, Vocabulary};

const MAX_LINE_BYTES: u64 = 1 << 20;
/// In a line to fill, these stand for one token, and at its end for any number.
const HOLES: [&str; 2] = ["?", "*"];

pub struct Lines;

impl Reader for Lines {
    /// A `.txt` file is lines of text, unless it looks like a table or an option says that it is one.
    fn recognises(&self, Input { dataset, options, like }: Input<'_>) -> bool {
        if let Some(like) = like {
            return like.vocabulary.is_some();
        }
        if options.tokens.is_some() {
            return true;
        }
        let of_tables = ["columns", "conditions", "types", "entity", "header", "decimal"];
        if !dataset.has_extension("txt") || options.names().any(|name| of_tables.contains(&name)) {
            return false;
        }
        !looks_like_table(&dataset.start(1 << 16))
    }

    fn options(&self, _: Input<'_>) -> &[&str] {
        &["tokens", "gaps", "encoding"]
    }

    fn read(&self, file @ Input { options, like, .. }: Input<'_>) -> Result<Table, Reason> {
        let Text { input, code_page } = Text::open(file)?;
        Ok(read(input, options, like)?.read_as(code_page))
    }
}

/// Whether the start of a file is a table that happens to end in `.txt`: most lines have tabs, or are
/// numbers of which some have fractions.
fn looks_like_table(head: &[u8]) -> bool {
    let text = String::from_utf8_lossy(head).replace('\0', "");
    let lines: Vec<&str> =
        text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')).collect();
    let is_numbers = |line: &str| {
        line.contains('.')
            && line
                .split([' ', ',', ';'])
                .all(|cell| cell.is_empty() || cell.parse::<f64>().is_ok())
    };
    2 * lines.iter().filter(|line| line.trim().contains('\t') || is_numbers(line)).count()
        > lines.len()
}

/// Blank lines, and spaces at a line's ends, do not count. `like` a model's, holes are missing values.
fn read(input: impl Read, options: &ReadOptions, like: Option<&Schema>) -> Result<Table, Reason> {
    let known = like.and_then(|like| Some((like.vocabulary.as_ref()?, like.item_shape[0])));
    let (unit, most) = known
        .map_or((options.tokens.unwrap_or_default(), MAX_LINE_TOKENS), |(known, width)| {
            (known.unit, width - 1)
        });
    let mut input = BufReader::new(input);
    let mut bytes = Vec::new();
    let mut lines = Vec::new();
    let mut tokens = BTreeSet::new();
    let mut longest = 0;
    let mut number = 0;
    while input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)? > 0 {
        let text = std::str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0'));
        for line in text
            .ok_or_else(|| {
                format!("line {} is not UTF-8 text; save the file as UTF-8", number + 1)
            })?
            .trim_end_matches(['\r', '\n'])
            .split('\r')
        {
            number += 1;
            let line: String = line.trim().nfc().collect();
            let parts = unit.split(&line);
            if parts.len() > most + usize::from(known.is_some() && parts.last() == Some(&HOLES[1]))
            {
                return Err(format!(
                    "line {number} has {} {unit}, and the limit is {most}",
                    parts.len()
                )
                .into());
            }
            longest = longest.max(parts.len());
            tokens.extend(
                parts
                    .into_iter()
                    .filter(|&part| !tokens.contains(part))
                    .map(String::from)
                    .collect::<Vec<_>>(),
            );
            lines.extend((options.keeps_blank_rows || !line.is_empty()).then_some((number, line)));
        }
        if tokens.len() > MAX_VOCABULARY {
            return Err(format!(
                "there are more than {MAX_VOCABULARY} different {unit}, which is the limit"
            )
            .into());
        }
        check_size(number, 1)?;
        check_size(lines.len(), longest + 1)?;
        bytes.clear();
    }
    if lines.is_empty() {
        return Err("the file has no lines".into());
    }
    let (vocabulary, width) = known.map_or(
        (Vocabulary { unit, tokens: tokens.into_iter().collect() }, longest + 1),
        |(known, width)| (known.clone(), width),
    );
    let hole = options.all_gaps().next().map_or(HOLES[0], String::as_str);
    let values = numbered(&lines, &vocabulary, width, known.map(|_| hole))?;
    let schema =
        Schema { dtype: Dtype::U16, vocabulary: Some(vocabulary), ..Schema::unnamed(width) };
    Ok(Table::stored(schema, lines.len(), Storage::of_block(Values::Singles(values), width)))
}

fn numbered(
    lines: &[(usize, String)],
    vocabulary: &Vocabulary,
    width: usize,
    hole: Option<&str>,
) -> Result<Vec<f32>, Reason> {
    let numbers: HashMap<&str, f32> = vocabulary
        .tokens
        .iter()
        .enumerate()
        .map(|(index, token)| (token.as_str(), index as f32))
        .collect();
    // A sign that the model knows as a token is that token, unless the user has named it.
    let is_hole = |part: &str, sign: &str| {
        hole.is_some() && part == sign && (!HOLES.contains(&sign) || !numbers.contains_key(sign))
    };
    let end = vocabulary.tokens.len() as f32;
    let mut values = Vec::with_capacity(lines.len() * width);
    for (row, (number, line)) in lines.iter().enumerate() {
        let mut parts = vocabulary.unit.split(line);
        let is_open = parts.pop_if(|last| is_hole(last, HOLES[1])).is_some();
        for part in parts {
            let value = if is_hole(part, hole.unwrap_or_default()) {
                Some(f32::NAN)
            } else {
                numbers.get(part).copied()
            };
            values.push(value.ok_or_else(|| {
                format!("line {number} has {part:?}, which the model has never seen")
            })?);
        }
        values.extend((!is_open).then_some(end));
        values.resize((row + 1) * width, if is_open { f32::NAN } else { end + 1.0 });
    }
    Ok(values)
}

/// Plain lines, or a table in which they stay text. A CSV file also has a header and their labels.
pub fn write<E: From<io::Error>>(
    out: &mut impl Write,
    format: Format,
    schema: &Schema,
    chunks: impl Iterator<Item = Result<Vec<f64>, E>>,
) -> Result<(), E> {
    let (Some(vocabulary), width) = (&schema.vocabulary, schema.item_shape[0]) else {
        return Ok(());
    };
    let cells =
        |line: String, label: Option<String>| [line].into_iter().chain(label).collect::<Vec<_>>();
    let mut header = (format == Format::Csv)
        .then(|| cells("text".into(), schema.has_label.then(|| "label".into())));
    for chunk in chunks {
        let chunk = chunk?;
        let mut rows = chunk
            .chunks_exact(schema.dim())
            .map(|row| (vocabulary.line(&row[..width]), row.get(width)));
        if format == Format::Txt {
            rows.try_for_each(|(line, _)| writeln!(out, "{line}"))?;
        } else if format == Format::Tsv {
            let rows: Vec<_> = rows.map(|(line, _)| vec![line]).collect();
            crate::write_cells(&mut *out, b'\t', &rows)?;
        } else {
            let rows = rows
                .map(|(line, label)| cells(line, label.map(|&label| schema.cell(width, label))));
            crate::write_cells(
                &mut *out,
                b',',
                &header.take().into_iter().chain(rows).collect::<Vec<_>>(),
            )?;
        }
    }
    Ok(())
}
