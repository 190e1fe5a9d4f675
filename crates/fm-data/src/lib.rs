//! Data for `fm`: built-in sets, tables, arrays and images, and the codes that stand between a file's values
//! and a network's.
//!
//! ```
//! use fm_data::{Codec, Schema, Table};
//!
//! let table = Table::new(Schema::named(["metres", "kilos"]), vec![1.5, 50.0, 1.9, 90.0])?;
//! let codec = Codec::standardizing(&table)?;
//! let codes = codec.encode(table.rows())?;
//! assert!((codes[0] + codes[2]).abs() < 1e-6);
//! assert!((codec.decode(&codes)[3] - 90.0).abs() < 1e-4);
//! # Ok::<(), fm_core::Error>(())
//! ```

mod align;
mod array;
mod blank;
mod builtin;
mod chart;
mod codec;
mod columns;
mod condition;
mod dtype;
mod error;
mod formula;
mod idle;
mod idx;
mod limits;
mod npy;
mod pictures;
mod privacy;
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
mod tokens;
mod words;
mod writer;

pub use builtin::Builtin;
pub use chart::Geometry;
pub use codec::Codec;
pub use dtype::Dtype;
pub use error::{Error, Result};
pub use limits::{check_memory, check_size};
pub use pictures::{Pixels, Size, write_folder};
pub use privacy::{Entities, Entity, Placeholder};
pub use schema::Schema;
pub use sequence::{Unit, Vocabulary};
pub use source::{
    DateOrder, DecimalMark, ReadOptions, Settled, Source, load, load_given, load_like,
};
pub use style::{ColumnType, Style};
pub use table::Table;
pub use tabular::{Disguise, Profile, Purpose, grid::rounded_like};
pub use text::{Sheet, write_cells};
pub use writer::{Format, write_rows};
