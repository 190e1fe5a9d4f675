//! Running other programs.

use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::Result;

/// Runs `command` with its messages on our standard error.
pub fn check(command: &mut Command) -> Result<()> {
    let status = command
        .stdout(std::io::stderr())
        .status()
        .map_err(|error| format!("{command:?}: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{command:?} failed").into()) }
}

/// What `command` prints, or its complaint.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| format!("{command:?}: {error}"))?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr)
            .trim()
            .trim_start_matches("error: ")
            .into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// The JSON object on the last line that `command` prints.
pub fn json(command: &mut Command) -> Result<Value> {
    Ok(serde_json::from_str(output(command)?.lines().last().unwrap_or_default())?)
}

pub fn number(report: &Value, key: &str) -> Result<f64> {
    report[key].as_f64().ok_or_else(|| format!("no number '{key}' in {report}").into())
}

/// The peak resident memory of `command` in MB, where the system shows it in `/proc`.
pub fn peak_megabytes(command: &mut Command) -> Result<Option<f64>> {
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let mut peak = None;
    while child.try_wait()?.is_none() {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let kilobytes = status.lines().find_map(|line| {
            line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok()
        });
        peak = kilobytes.map(|kilobytes| kilobytes * 1024e-6).or(peak);
        std::thread::sleep(Duration::from_millis(5));
    }
    if child.wait()?.success() { Ok(peak) } else { Err(format!("{command:?} failed").into()) }
}
