//! The largest data that is read. `docs/commands.md` lists these beside the limits on models.

use std::io::{self, Read};

use fm_core::{Result, ensure};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, get_current_pid};

/// The most values in one row.
pub const MAX_COLUMNS: usize = 65_536;
/// The same for a table that has words, dates or missing values.
pub const MAX_TABLE_COLUMNS: usize = 2000;
pub const MAX_DATES: usize = 64;
pub const MAX_ROWS: usize = 100_000_000;
/// The most values in a table; they take up to 12 bytes each while a model trains.
pub const MAX_VALUES: usize = 500_000_000;
/// The most distinct values in a category, and in one that is a condition.
pub const MAX_CATEGORIES: usize = 50_000;
pub const MAX_CLASSES: usize = 1000;
/// The most bytes in a rule or a filter, the most values and operations, and the most of those or of
/// brackets within each other.
pub const MAX_EXPRESSION_BYTES: usize = 20_000;
pub const MAX_EXPRESSION_PARTS: usize = 2000;
pub const MAX_NESTING: usize = 24;
/// The most tokens in a line, and the most different ones.
pub const MAX_LINE_TOKENS: usize = 256;
pub const MAX_VOCABULARY: usize = 10_000;
/// The most bytes in one row of text, and in a compressed file once it is unpacked.
pub const MAX_ROW_BYTES: u64 = 64 << 20;
pub const MAX_UNPACKED_BYTES: u64 = 16_000_000_000;
/// The same for what is held in memory whole: a pipe, a workbook, JSON Lines, or a file to fill.
pub const MAX_HELD_BYTES: u64 = 4_000_000_000;

/// Less than this fits wherever `fm` runs, so the system is not asked.
const SMALL_BYTES: f64 = 1e8;

/// Refuses a table that is past the limits on rows and values.
pub fn check_size(rows: usize, columns: usize) -> Result<()> {
    ensure!(columns <= MAX_COLUMNS, "a row has {columns} values, and the limit is {MAX_COLUMNS}");
    ensure!(rows <= MAX_ROWS, "there are more than {MAX_ROWS} rows, which is the limit");
    ensure!(
        rows.saturating_mul(columns) <= MAX_VALUES,
        "there are more than {MAX_VALUES} values, which is the limit; use fewer rows or columns"
    );
    Ok(())
}

pub fn too_large(limit: u64) -> io::Error {
    let gigabytes = limit / 1_000_000_000;
    io::Error::other(format!(
        "it holds more than {gigabytes} GB, which is the limit; use fewer rows"
    ))
}

/// `input`, which fails once it has given more than `limit` bytes.
pub fn limited(input: impl Read, limit: u64) -> impl Read {
    struct Limited<R>(io::Take<R>, u64);
    impl<R: Read> Read for Limited<R> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            let count = self.0.read(buffer)?;
            if self.0.limit() == 0 { Err(too_large(self.1)) } else { Ok(count) }
        }
    }
    Limited(input.take(limit + 1), limit)
}

/// Refuses `what` if its `bytes` cannot fit in this machine, container or job, and names the `remedy`.
pub fn check_memory(what: &str, bytes: f64, remedy: &str) -> Result<()> {
    if bytes < SMALL_BYTES {
        return Ok(());
    }
    let memory = memory_limit();
    // A system that does not tell has 0.
    let [needed, there] = [bytes, memory as f64].map(|bytes| bytes / 1e9);
    ensure!(
        memory == 0 || needed <= there,
        "{what} needs at least {needed:.1} GB of memory, and there are {there:.1} GB; {remedy}"
    );
    Ok(())
}

/// A container limits the root control group, but Slurm and systemd limit the process's own.
fn memory_limit() -> u64 {
    let mut system = System::new();
    system.refresh_memory();
    let own = get_current_pid().ok().and_then(|pid| {
        let only = ProcessesToUpdate::Some(&[pid]);
        system.refresh_processes_specifics(only, false, ProcessRefreshKind::nothing());
        system.process(pid)?.cgroup_limits()
    });
    let limits = [own, system.cgroup_limits()].into_iter().flatten();
    limits.map(|limits| limits.total_memory).fold(system.total_memory(), u64::min)
}
