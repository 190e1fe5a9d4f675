//! The `fm` binary, used as a user would use it.

mod blank_rows;
mod conditionals;
mod couplings;
#[cfg(unix)]
mod faults;
mod gpu;
mod images;
mod judging;
mod kinds;
mod main_job;
mod options;
mod other_files;
mod overwriting;
mod privacy;
mod ranks;
mod reports;
mod rules;
mod runs;
mod saved_runs;
#[cfg(unix)]
mod signals;
mod spaces;
mod tables;

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

/// A temporary working folder.
struct Shell(tempfile::TempDir);

impl Shell {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// The name and the contents of each file in `folder`.
    fn files(&self, folder: &str) -> Vec<(String, Vec<u8>)> {
        let names = self.path(folder).read_dir().unwrap().map(|entry| entry.unwrap().file_name());
        let mut names: Vec<String> = names.map(|name| name.into_string().unwrap()).collect();
        names.sort();
        names
            .into_iter()
            .map(|name| (name.clone(), self.read(&format!("{folder}/{name}"))))
            .collect()
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fm"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command
    }

    /// The standard output of a command that succeeds.
    #[track_caller]
    fn run(&self, arguments: &str) -> String {
        let output = self.command(arguments).output().unwrap();
        assert!(
            output.status.success(),
            "fm {arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{arguments} --json"))).unwrap()
    }

    /// The columns of the CSV, with a header, that a command prints.
    #[track_caller]
    fn columns(&self, arguments: &str) -> Vec<Vec<f64>> {
        let text = self.run(arguments);
        let rows: Vec<Vec<f64>> = text
            .lines()
            .skip(1)
            .map(|line| line.split(',').map(|cell| cell.parse().unwrap()).collect())
            .collect();
        (0..rows[0].len()).map(|column| rows.iter().map(|row| row[column]).collect()).collect()
    }

    /// The standard output and error of a command with `more` arguments that hold spaces, and its success.
    fn with(&self, arguments: &str, more: &[&str]) -> (String, String, bool) {
        let output = self.command(arguments).args(more).output().unwrap();
        let [out, error] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        (out, error, output.status.success())
    }

    /// Asserts that a command exits with `code`, prints no data, and says `expected`.
    #[track_caller]
    fn fails(&self, arguments: &str, code: i32, expected: &str) {
        let output = self.command(arguments).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(code) && message.contains(expected),
            "fm {arguments}: {}: {message}",
            output.status
        );
        assert_eq!(String::from_utf8_lossy(&output.stdout), "");
    }
}

/// Options for a model that trains in a moment.
const TINY: &str = "--recipe plain --hidden 16,16 --batch-size 64";
