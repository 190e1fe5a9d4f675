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
    let Some(fields) = json.as_object().filter(|fields| !fields.contains_key("kind")) else {
        return Spec::deserialize(json);
    };
    // The first specs did not state what their model is. That follows from their recipe.
    let mut fields = fields.clone();
    fields.insert("kind".into(), json!(DataKind::Points));
    fields.insert("has_table_network".into(), false.into());
    fields.insert("is_distilled".into(), false.into());
    Spec::deserialize(Value::from(fields)).map(Spec::classified)
}
