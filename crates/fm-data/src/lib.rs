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

mod cells;
mod dataset;
mod encoding;
mod error;
mod format;
mod frame;
mod limits;
mod options;
mod profile;
mod rules;
mod table;

pub use arrow_array;
pub use arrow_schema;
pub use cells::dialect::{DateOrder, DecimalMark};
pub use dataset::Dataset;
pub use encoding::codec::Codec;
pub use encoding::manifold::Geometry;
pub use encoding::tabular::migrate::upgrade_codec;
pub use encoding::tabular::{
    Answers, Disguise, Marginal, Outcome, Profile, Purpose, Question, RareEnd, probit,
};
pub use error::{Error, Result};
pub use format::builtin::Builtin;
pub use format::csv::write_cells;
pub use format::load::{load, load_given, load_like};
pub use format::pictures::{Pixels, Size, is_picture, write_folder};
pub use format::to_fill::{Extra, FileToFill, Filled};
pub use format::{Format, write_packed, write_rows};
pub use frame::Frame;
pub use limits::{check_memory, check_size};
pub use options::{ReadOptions, Settled};
pub use profile::columns::Column;
pub use profile::privacy::{Entities, Entity, Placeholder};
pub use profile::rounding::rounded_like;
pub use rules::{Filter, Rule, RuleOptions};
pub use table::Table;
pub use table::declared::DeclaredType;
pub use table::dtype::Dtype;
pub use table::schema::Schema;
pub use table::style::{ColumnType, Style};
pub use table::vocabulary::{Unit, Vocabulary};
