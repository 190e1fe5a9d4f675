//! Data for `fm`: built-in sets, tables, arrays and images, and the codes that stand between a file's values
//! and a network's.

mod array;
mod builtin;
mod chart;
mod codec;
mod columns;
mod condition;
mod dtype;
mod error;
mod idx;
mod npy;
mod pictures;
mod scale;
mod schema;
mod scheme;
mod sequence;
mod source;
mod statistics;
mod storage;
mod style;
mod table;
mod tabular;
mod text;
mod words;
mod writer;

pub use builtin::Builtin;
pub use chart::Geometry;
pub use codec::Codec;
pub use condition::MAX_CLASSES;
pub use dtype::Dtype;
pub use error::{Error, Result};
pub use pictures::{Pixels, Size, write_folder};
pub use schema::Schema;
pub use sequence::{MAX_LINE_TOKENS, MAX_VOCABULARY, Unit, Vocabulary};
pub use source::{DateOrder, DecimalMark, ReadOptions, Source, load, load_like, load_some_of};
pub use style::{ColumnType, Style};
pub use table::{MAX_COLUMNS, MAX_ROWS, MAX_VALUES, Table};
pub use tabular::{MAX_TABLE_COLUMNS, Profile, Purpose, grid::rounded_like};
pub use text::{MAX_CATEGORIES, Sheet, write_cells};
pub use writer::{Format, write_rows};
