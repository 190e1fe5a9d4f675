//! The Python package, laid out from the workspace's own build. pip would build Burn a second time.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::Result;
use crate::fm::{self, Fm};
use crate::process::{self, number};
use crate::python::Python;
use crate::table::{Table, figure};

/// Builds `flowfm`, and gives the folder to put on `PYTHONPATH`.
pub fn stage(is_release: bool) -> Result<PathBuf> {
    let profile = if is_release { "release" } else { "dev" };
    let messages = fm::build_messages(&["--workspace", "--lib", "--profile", profile])?;
    let built = messages.iter().find(|message| message["target"]["name"] == "flowfm");
    let library = built.and_then(|message| message["filenames"][0].as_str());
    let library = PathBuf::from(library.ok_or("cargo built no flowfm")?);
    let folder = library.with_file_name("python");
    let package = folder.join("flowfm");
    if package.exists() {
        fs::remove_dir_all(&package)?;
    }
    fs::create_dir_all(&package)?;
    for entry in fs::read_dir(fm::root().join("crates/fm-python/python/flowfm"))? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            fs::copy(entry.path(), package.join(entry.file_name()))?;
        }
    }
    fs::copy(library, package.join(if cfg!(windows) { "_native.pyd" } else { "_native.abi3.so" }))?;
    Ok(folder)
}

/// The part `python` of `cargo xtask bench-peers`.
pub fn speed(fm: &Fm, python: &Python, is_release: bool) -> Result<()> {
    let package = stage(is_release)?;
    let profile = if is_release { "release" } else { "dev" };
    let loader = fm::build(&["--workspace", "--example", "bench-load", "--profile", profile])?;
    let table = Table::new("The Python package", &[&format!("{:<42}", "Measure"), "ms"]);
    for job in ["transport", "calls", "rows"] {
        let mut script = python.command("package.py", job, &[&fm.file("")]);
        let times = process::json(script.env("PYTHONPATH", &package))?;
        for name in times.as_object().into_iter().flat_map(|times| times.keys()) {
            table.row(&[name.clone(), figure(number(&times, name)?)]);
        }
    }
    let loaded = process::json(Command::new(loader).arg(fm.file("orders.parquet")))?;
    table.row(&["load those rows from Parquet".into(), figure(number(&loaded, "load_ms")?)]);
    Ok(())
}
