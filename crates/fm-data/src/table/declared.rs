//! The type that a column had in a typed file or a data frame.

use std::collections::{BTreeMap, HashSet};

use arrow_schema::DataType;
use serde::{Deserialize, Serialize};

use super::words::canonical;

/// A column's own type, which its samples get again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DeclaredType {
    /// The Arrow type.
    pub data_type: DataType,
    /// Whether it had nulls. If not, a missing value is spelled as in the data, such as NaN or empty text.
    pub has_nulls: bool,
    /// Whether its categories have an order.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_ordered: bool,
    /// The categories that the type lists, in its order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub categories: Vec<String>,
    /// What pandas, polars and Arrow's extension types add to the type.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub metadata: BTreeMap<String, String>,
}

impl DeclaredType {
    /// Leaves only these `words` in its list of categories.
    pub(crate) fn keep_categories(&mut self, words: &[String]) {
        let words: HashSet<&String> = words.iter().filter(|word| !word.is_empty()).collect();
        self.categories.retain(|category| words.contains(&canonical(category)));
    }
}
