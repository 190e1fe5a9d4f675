//! Data for `fm`: built-in sets, CSV and NPY files, and the scaling between a file's units and a
//! network's.

mod builtin;
mod codec;
mod columns;
mod condition;
mod dtype;
mod error;
mod npy;
mod schema;
mod source;
mod statistics;
mod table;
mod text;
mod writer;

pub use builtin::Builtin;
pub use codec::Codec;
pub use condition::MAX_CLASSES;
pub use dtype::Dtype;
pub use error::{Error, Result};
pub use schema::Schema;
pub use source::{DecimalMark, ReadOptions, load, load_like};
pub use table::{MAX_COLUMNS, MAX_VALUES, Table};
pub use text::write_cells;
pub use writer::{Format, write_rows};
