//! Keyword arguments, which arrive as one JSON object.

use fm_data::ReadOptions;
use pyo3::PyResult;
use pyo3::exceptions::{PyTypeError, PyValueError};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

/// What any file may leave open, and what only applies to the model's own columns.
const SPELLING: [&str; 6] = ["sheet", "encoding", "header", "decimal", "dates", "gaps"];
const COLUMNS: [&str; 7] = ["columns", "conditions", "types", "entity", "labels", "tokens", "size"];

/// The keywords that have not been taken yet.
pub struct Options(Map<String, Value>);

impl Options {
    pub fn parse(json: &str) -> PyResult<Self> {
        serde_json::from_str(json)
            .map(Self)
            .map_err(|error| PyValueError::new_err(error.to_string()))
    }

    pub fn take<T: DeserializeOwned>(&mut self, key: &str) -> PyResult<Option<T>> {
        self.0.remove(key).map(|value| convert(key, value)).transpose()
    }

    /// False unless it is given.
    pub fn flag(&mut self, key: &str) -> PyResult<bool> {
        Ok(self.take(key)?.unwrap_or(false))
    }

    /// Those that are fields of `T`.
    pub fn fields<T: Default + Serialize + DeserializeOwned>(&mut self) -> PyResult<T> {
        let fields = json!(T::default());
        self.some(fields.as_object().into_iter().flat_map(Map::keys).map(String::as_str))
    }

    pub fn spelling(&mut self) -> PyResult<ReadOptions> {
        self.some(SPELLING)
    }

    pub fn reading(&mut self) -> PyResult<ReadOptions> {
        self.some(SPELLING.into_iter().chain(COLUMNS))
    }

    fn some<'a, T: DeserializeOwned>(
        &mut self,
        keys: impl IntoIterator<Item = &'a str>,
    ) -> PyResult<T> {
        let taken: Map<_, _> =
            keys.into_iter().filter_map(|key| self.0.remove_entry(key)).collect();
        // One at a time, so that an error names its keyword.
        for (key, value) in &taken {
            convert::<T>(key, json!({ key: value }))?;
        }
        convert("options", taken.into())
    }

    /// Fails if one is left.
    pub fn finish(self) -> PyResult<()> {
        match self.0.keys().next() {
            Some(key) => {
                Err(PyTypeError::new_err(format!("got an unexpected keyword argument '{key}'")))
            }
            None => Ok(()),
        }
    }
}

fn convert<T: DeserializeOwned>(key: &str, value: Value) -> PyResult<T> {
    serde_json::from_value(value).map_err(|error| {
        let cause =
            error.to_string().replace("usize", "u64").replace("u64", "a whole number from 0");
        PyValueError::new_err(format!("{key}: {}", cause.replace("f64", "a number")))
    })
}
