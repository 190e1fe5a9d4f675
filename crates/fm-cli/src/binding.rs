//! The cores that a rank may run on.

use nix::sched::{sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;

/// How Open MPI 4 tells a rank that it is bound, and that the user has chosen where.
const BOUND: &str = "OMPI_MCA_orte_bound_at_launch";
const CHOSEN: [&str; 4] = [
    "OMPI_MCA_hwloc_base_",
    "OMPI_MCA_rmaps_base_mapping",
    "OMPI_MCA_rmaps_base_cpus",
    "OMPI_MCA_orte_rankfile",
];

/// Unless told otherwise, Open MPI binds each of one or two ranks to a single core, which suits a
/// program without threads. This gives such a rank the cores of its launcher, for the threads that
/// it starts from now on.
pub fn undo_default(ranks: usize) {
    let is_chosen = std::env::vars_os()
        .any(|(name, _)| CHOSEN.iter().any(|start| name.to_string_lossy().starts_with(start)));
    if ranks <= 2 && std::env::var_os(BOUND).is_some() && !is_chosen {
        let this_thread = Pid::from_raw(0);
        sched_getaffinity(Pid::parent())
            .and_then(|cores| sched_setaffinity(this_thread, &cores))
            .ok();
    }
}
