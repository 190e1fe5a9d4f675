//! Which options of reading a file has no use for.

use std::path::Path;

use fm_core::{Idle, Result};

use crate::source::is_lines;
use crate::{ReadOptions, Schema, Source};

impl ReadOptions {
    /// The options, by their names in `fm`, that do nothing when `path` is read with these, alone
    /// or `like` a model's data.
    pub fn idle(&self, path: &Path, like: Option<&Schema>) -> Idle {
        let source = Source::of(path);
        // A file that cannot be opened is reported when it is read.
        if !matches!(source, Source::Builtin(_)) && !path.exists() {
            return Idle::default();
        }
        let is_text = source == Source::Text;
        let is_lines = is_text && is_lines(path, self, like).unwrap_or(false);
        let has_no_columns = is_lines || source == Source::Pictures;
        let no_columns = "pictures and lines of text have no columns; --labels gives them classes";
        let has_other_conditions = self.conditions.iter().any(|name| name != "label");
        Idle::default()
            .when(has_no_columns, &["columns", "type"], no_columns)
            .when(has_no_columns && has_other_conditions, &["condition"], no_columns)
            .when(!is_text, &["type", "tokens", "gap"], "it is only for text files")
            .when(
                !is_text || is_lines,
                &["entity", "header", "no_header", "decimal", "dates"],
                "it is only for tables in text files",
            )
            .when(source != Source::Pictures, &["size"], "it is only for picture files")
            .when(like.is_some_and(|like| !like.has_label), &["labels"], "the model has no label")
    }

    /// Refuses those that ask for another table than `path` can give.
    pub(crate) fn refuse_idle(&self, path: &Path) -> Result<()> {
        let asked = [
            ("columns", !self.columns.is_empty()),
            ("condition", !self.conditions.is_empty()),
            ("type", !self.types.is_empty()),
            ("entity", !self.entity.is_empty()),
            ("tokens", self.tokens.is_some()),
            ("gap", !self.gaps.is_empty()),
            // A saved run of lines may have it, and must still find its data.
            ("dates", self.dates.is_some() && Source::of(path) != Source::Text),
            ("size", self.size.is_some()),
        ];
        let idle = self.idle(path, None);
        let mut asked = asked.into_iter().filter(|&(_, is_set)| is_set);
        asked.try_for_each(|(name, _)| idle.refuse(name, format_args!("--{name}")))
    }
}
