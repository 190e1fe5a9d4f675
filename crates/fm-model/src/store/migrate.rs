//! Reading a spec that any version has written.

use serde::Deserialize;
use serde_json::{Value, json};

use super::spec::FORMAT;
use crate::{DataKind, Error, Result, Spec};

/// Refuses a spec of a later format.
pub fn check_format(json: &Value) -> Result<()> {
    match json["fm_format"].as_u64() {
        Some(format) if format > FORMAT => Err(Error::NewerFormat { format }),
        _ => Ok(()),
    }
}

pub fn spec(json: &Value) -> serde_json::Result<Spec> {
    if json["fm_format"] != 1 {
        return Spec::deserialize(json);
    }
    let mut json = json.clone();
    json["fm_format"] = FORMAT.into();
    fm_data::upgrade_codec(&mut json["codec"])?;
    if json.get("kind").is_some() {
        return Spec::deserialize(json);
    }
    // The first specs did not state what their model is. That follows from their recipe.
    json["kind"] = json!(DataKind::Points);
    json["has_table_network"] = false.into();
    json["is_distilled"] = false.into();
    Spec::deserialize(json).map(Spec::classified)
}
