//! What commands print.

use std::io::Write;
use std::path::PathBuf;

use fm_model::{Engine, Traffic};
use serde_json::Value;
use tabwriter::TabWriter;

use crate::ranks;
use crate::spelling::with_options;

/// Prints a line to standard error, on the lead rank. Unlike `eprintln!`, it survives a closed pipe.
macro_rules! note {
    ($($text:tt)*) => {{
        use std::io::Write;
        if $crate::ranks::is_lead() {
            let text = $crate::spelling::with_options(format_args!($($text)*));
            writeln!(std::io::stderr(), "{text}").ok();
        }
    }};
}
pub(crate) use note;

/// The backend, in words.
pub fn describe(engine: &Engine) -> String {
    let each = match (&engine.adapter, rayon::current_num_threads()) {
        (Some(gpu), _) if gpu.is_software() => format!("wgpu ({}, a software adapter)", gpu.name),
        (Some(gpu), _) => format!("wgpu ({})", gpu.name),
        (None, 1) => format!("{} (1 thread)", engine.backend),
        (None, threads) => format!("{} ({threads} threads)", engine.backend),
    };
    match ranks::get().team.ranks() {
        1 => each,
        ranks => format!("{each} on each of {ranks} ranks"),
    }
}

/// What a command prints on standard output, in either form.
#[derive(Default)]
pub struct Report {
    pub json: Value,
    pub text: String,
}

impl Report {
    /// `json`, which must be an object, with the backend added.
    pub fn new(engine: &Engine, mut json: Value) -> Self {
        json["backend"] = engine.backend.to_string().into();
        if let Some(adapter) = &engine.adapter {
            let Traffic { launches, read_backs } = Traffic::so_far();
            json["adapter"] = adapter.name.as_str().into();
            json["software_adapter"] = adapter.is_software().into();
            json["launches"] = launches.into();
            json["read_backs"] = read_backs.into();
        }
        json["ranks"] = ranks::get().team.ranks().into();
        Self { json, text: String::new() }
    }

    /// Adds the keys of the object `more`.
    pub fn extend(&mut self, more: Value) {
        if let (Value::Object(own), Value::Object(more)) = (&mut self.json, more) {
            own.extend(more);
        }
    }

    /// Adds a table, whose first row is its header, and notes on it to the text.
    pub fn table(&mut self, rows: &[Vec<String>], notes: &[String]) {
        self.text += &format!("{}\n", aligned(rows));
        notes.iter().for_each(|note| self.text += &format!("{}\n", with_options(note)));
    }

    /// Adds a line with the files that were written.
    pub fn files(&mut self, files: &[PathBuf]) {
        self.line(
            "files",
            files.iter().map(|file| file.display().to_string()).collect::<Vec<_>>().join("  "),
        );
    }

    /// Adds a labelled line to the text.
    pub fn line(&mut self, label: &str, value: impl std::fmt::Display) {
        self.text += &format!("{label:<14}{value}\n");
    }
}

/// Lines with the cells of `rows` in columns. A user's text cannot steer the terminal.
pub fn aligned(rows: &[Vec<String>]) -> String {
    let mut writer = TabWriter::new(Vec::new()).minwidth(0);
    for row in rows {
        let cells: Vec<String> =
            row.iter().map(|cell| cell.replace(char::is_control, " ")).collect();
        writeln!(writer, "{}", cells.join("\t")).expect("a vector takes any bytes");
    }
    let bytes = writer.into_inner().expect("a vector takes any bytes");
    String::from_utf8_lossy(&bytes).lines().map(|line| format!("{}\n", line.trim_end())).collect()
}
