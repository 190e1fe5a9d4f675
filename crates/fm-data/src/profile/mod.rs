//! What is inferred from columns, wherever they come from: their types, and who owns each row.

pub mod builder;
pub mod choice;
pub mod collect;
pub mod columns;
pub mod infer;
mod parser;
pub mod privacy;
pub mod rounding;
pub mod tally;
mod values;
