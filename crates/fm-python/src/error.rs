//! The libraries' errors as Python's exceptions, with settings spelled as keywords.

use std::io;

use fm_core::Mention;
use fm_model::Error;
use pyo3::PyErr;
use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError, PyValueError};

pub fn exception(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let message = with_keywords(&error);
    let of_kind = |kind| io::Error::new(kind, message.clone()).into();
    match error {
        Error::Access { source, .. }
        | Error::Io(source)
        | Error::Data(fm_data::Error::Io { source, .. })
            if source.raw_os_error().is_some() =>
        {
            of_kind(source.kind())
        }
        Error::FileExists { .. } | Error::RunExists { .. } | Error::IsInput { .. } => {
            of_kind(io::ErrorKind::AlreadyExists)
        }
        Error::NoRun { .. } => of_kind(io::ErrorKind::NotFound),
        Error::Cancelled => PyKeyboardInterrupt::new_err(message),
        Error::Backend(_) | Error::Locked { .. } | Error::Copying(_) => {
            PyRuntimeError::new_err(message)
        }
        _ => PyValueError::new_err(message),
    }
}

/// `message` with Python's names in place of the settings and operations that it mentions.
pub fn with_keywords(message: impl std::fmt::Display) -> String {
    Mention::respell(&message.to_string(), |Mention { operation, setting, value }| {
        let keyword = setting.map(|setting| keyword(setting, value)).unwrap_or_default();
        Some(match operation {
            None => format!("`{keyword}`"),
            Some("train") => format!("`flowfm.fit({keyword})`"),
            Some("info") => "`flowfm.adapters()`".into(),
            Some("eval") => format!("`model.evaluate({keyword})`"),
            Some(operation) => format!("`model.{operation}({keyword})`"),
        })
    })
}

fn keyword(setting: &str, value: Option<&str>) -> String {
    let name = match setting {
        "replace" => return "force=True".into(),
        "resume" => return "resume=True".into(),
        "conditions" => "condition",
        "count" => "n",
        "from" => "start",
        "given_file" => "given",
        other => other,
    };
    match value {
        None => name.into(),
        Some("false") => format!("{name}=False"),
        Some(value) if let ("types", Some((column, kind))) = (name, value.rsplit_once('=')) => {
            format!("types={{{column:?}: {kind:?}}}")
        }
        Some(value) if name != "columns" && value.parse::<f64>().is_ok() => {
            format!("{name}={value}")
        }
        Some(value) => format!("{name}={value:?}"),
    }
}
