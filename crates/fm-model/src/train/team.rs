//! Checks that the processes of a team are doing the same job.

use std::fmt::Debug;

use fm_core::ensure;
use fm_train::Team;
use xxhash_rust::xxh3::xxh3_64;

use crate::Result;

/// Waits for all processes, and fails unless each has the same `value` for `what`.
pub(crate) fn agree(team: &dyn Team, what: &str, value: &dyn Debug) -> Result<()> {
    // As many bits as an `f64` holds exactly.
    let all = team.all((xxh3_64(format!("{value:?}").as_bytes()) >> 11) as f64);
    let other = all.iter().position(|hash| *hash != all[0]);
    ensure!(
        other.is_none(),
        "rank {} differs from rank 0 in {what}; all ranks need the same files and options",
        other.unwrap_or(0)
    );
    Ok(())
}
