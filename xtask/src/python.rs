//! The Python environment of the peers.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::Result;
use crate::fm::root;
use crate::process;

pub struct Python(PathBuf);

impl Python {
    /// Uses `interpreter`, or a virtual environment under `target/` that is made on first use.
    pub fn new(interpreter: Option<&Path>) -> Result<Self> {
        if let Some(interpreter) = interpreter {
            return Ok(Self(interpreter.into()));
        }
        let home = root().join("target/peers-venv");
        let requirements = root().join("xtask/peers/requirements.txt");
        let python = home.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
        let installed = home.join("requirements.txt");
        if std::fs::read(&installed).ok() != Some(std::fs::read(&requirements)?) {
            eprintln!("Installing PyTorch and the peers into {}", home.display());
            process::check(
                Command::new(if cfg!(windows) { "python" } else { "python3" })
                    .args(["-m", "venv"])
                    .arg(&home),
            )?;
            process::check(
                Command::new(&python)
                    .args(["-m", "pip", "install", "--quiet", "-r"])
                    .arg(&requirements),
            )?;
            std::fs::copy(requirements, installed)?;
        }
        Ok(Self(python))
    }

    /// Runs a script of `xtask/peers` with these space-separated arguments, then `files`.
    pub fn json(&self, script: &str, arguments: &str, files: &[&Path]) -> Result<Value> {
        process::json(&mut self.command(script, arguments, files))
    }

    pub fn command(&self, script: &str, arguments: &str, files: &[&Path]) -> Command {
        let mut command = Command::new(&self.0);
        command.arg(root().join("xtask/peers").join(script));
        command.args(arguments.split_whitespace()).args(files);
        command
    }
}
