//! A categorical column whose dictionary keeps its order.
//!
//! pandas and Arrow take the list of categories from the dictionary page. The library's writer lists
//! values as they appear, so `low < medium < high` would come back in a random order.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use crate::frame::cells::Cells;

pub struct DictionaryChunk {
    pub pages: Bytes,
    pub summary: ColumnCloseResult,
}

impl DictionaryChunk {
    /// `None` unless `arrays` may have nulls, and all have one dictionary of text.
    pub fn of(column: &ColumnDescPtr, arrays: &[&dyn Array]) -> Result<Option<Self>, ParquetError> {
        let values = |array: &dyn Array| Some(array.as_any_dictionary_opt()?.values().clone());
        let suits = |own: &arrow_array::ArrayRef| {
            own.data_type().is_string()
                && !own.is_empty()
                && column.max_def_level() == 1
                && arrays.iter().all(|&array| values(array).is_some_and(|other| *other == **own))
        };
        let Some(categories) = values(arrays[0]).filter(suits) else { return Ok(None) };
        let mut listed = Vec::new();
        for text in Cells::of(&categories)?.texts() {
            listed.extend((text.len() as u32).to_le_bytes());
            listed.extend(text.bytes());
        }
        let dictionary = Page::DictionaryPage {
            buf: listed.into(),
            num_values: categories.len() as u32,
            encoding: Encoding::PLAIN,
            is_sorted: false,
        };
        let mut sink = TrackedWrite::new(Vec::new());
        let mut write = |page: Page| {
            let size = page.buffer().len();
            SerializedPageWriter::new(&mut sink).write_page(CompressedPage::new(page, size))
        };
        let data_offset = write(dictionary)?.bytes_written;
        for &array in arrays {
            write(data_page(array, categories.len()))?;
        }
        let pages = sink.into_inner()?;
        let rows: usize = arrays.iter().map(|array| array.len()).sum();
        let metadata = ColumnChunkMetaData::builder(column.clone())
            .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, Encoding::RLE_DICTIONARY])
            .set_num_values(rows as i64)
            .set_total_compressed_size(pages.len() as i64)
            .set_total_uncompressed_size(pages.len() as i64)
            .set_dictionary_page_offset(Some(0))
            .set_data_page_offset(data_offset as i64)
            .build()?;
        let summary = ColumnCloseResult {
            bytes_written: pages.len() as u64,
            rows_written: rows as u64,
            metadata,
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        };
        Ok(Some(Self { pages: pages.into(), summary }))
    }
}

/// Which cells are filled, and then their keys into so many `categories`.
fn data_page(array: &dyn Array, categories: usize) -> Page {
    let is_filled = (0..array.len()).map(|row| usize::from(array.is_valid(row)));
    let levels = bit_packed(&is_filled.collect::<Vec<_>>(), 1);
    let keys = array.as_any_dictionary().normalized_keys().into_iter().enumerate();
    let keys: Vec<usize> =
        keys.filter(|&(row, _)| array.is_valid(row)).map(|(_, key)| key).collect();
    let width = categories.next_power_of_two().ilog2().max(1) as usize;
    let length = (levels.len() as u32).to_le_bytes();
    Page::DataPage {
        buf: [&length[..], &levels, &[width as u8], &bit_packed(&keys, width)].concat().into(),
        num_values: array.len() as u32,
        encoding: Encoding::RLE_DICTIONARY,
        def_level_encoding: Encoding::RLE,
        rep_level_encoding: Encoding::RLE,
        statistics: None,
    }
}

/// One run of Parquet's hybrid encoding, with `width` bits for each value.
fn bit_packed(values: &[usize], width: usize) -> Vec<u8> {
    let groups = values.len().div_ceil(8);
    let mut bytes = Vec::new();
    let mut header = 2 * groups + 1;
    while header >= 0x80 {
        bytes.push(header as u8 | 0x80);
        header >>= 7;
    }
    bytes.push(header as u8);
    let start = bytes.len();
    bytes.resize(start + groups * width, 0);
    for (index, value) in values.iter().enumerate() {
        let bit = index * width;
        let shifted = ((*value as u64) << (bit % 8)).to_le_bytes();
        bytes[start + bit / 8..].iter_mut().zip(shifted).for_each(|(byte, part)| *byte |= part);
    }
    bytes
}
