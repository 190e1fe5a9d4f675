//! The processes that `mpirun` or `srun` started.

use std::sync::{Arc, OnceLock};

use fm_model::{Error, Result};
use fm_train::{Alone, Team};

/// What the launchers of Open MPI, MPICH and Slurm set: the number of ranks, or this one's.
const SIZES: [&str; 2] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"];
const PMIX_RANK: &str = "PMIX_RANK";

static RANKS: OnceLock<Ranks> = OnceLock::new();

pub struct Ranks {
    pub team: Arc<dyn Team>,
    /// This rank's number among those on its machine.
    pub local_rank: usize,
    /// Its part of the machine's cores, if other ranks have the rest.
    pub cores: Option<usize>,
}

pub fn get() -> &'static Ranks {
    RANKS.get_or_init(|| Ranks { team: Arc::new(Alone), local_rank: 0, cores: None })
}

/// Whether this process is the one that prints and writes.
pub fn is_lead() -> bool {
    get().team.rank() == 0
}

fn number(name: &str) -> Option<usize> {
    std::env::var(name).ok()?.parse().ok()
}

/// Runs `work` together with the other ranks, if there are any.
#[cfg(not(feature = "mpi"))]
pub fn together(work: impl FnOnce() -> Result<()>) -> Result<()> {
    if SIZES.into_iter().any(|name| number(name) > Some(1)) || number(PMIX_RANK) > Some(0) {
        let reason =
            "this is one of several ranks, but this fm has no MPI; build it with --features mpi";
        return Err(Error::Backend(reason.into()));
    }
    work()
}

/// Runs `work` together with the other ranks, if there are any. If it fails, the whole job ends.
#[cfg(feature = "mpi")]
pub fn together(work: impl FnOnce() -> Result<()>) -> Result<()> {
    use mpi::traits::Communicator;

    // On its own, MPI would start a daemon first.
    if !SIZES.into_iter().chain([PMIX_RANK]).any(|name| number(name).is_some()) {
        return work();
    }
    let (universe, threading) = mpi::initialize_with_threading(mpi::Threading::Funneled)
        .ok_or_else(|| Error::Backend("MPI could not be started".into()))?;
    if threading == mpi::Threading::Single {
        let reason = "this MPI allows a rank no threads; use one that grants MPI_THREAD_FUNNELED";
        return Err(Error::Backend(reason.into()));
    }
    let world = universe.world();
    #[cfg(target_os = "linux")]
    crate::binding::undo_default(world.size() as usize);
    let machine = world.split_shared(world.rank());
    let local_rank = machine.rank() as usize;
    let local_ranks = machine.size() as usize;
    drop(machine);
    let share = num_cpus::get_physical() / local_ranks;
    let allowed = num_cpus::get();
    let cores = (local_ranks > 1).then(|| share.clamp(1, allowed));
    RANKS.get_or_init(|| Ranks { team: Arc::new(world::World), local_rank, cores });
    // One core may have two hardware threads.
    if allowed <= 2 && allowed < share {
        crate::report::note!(
            "the launcher has bound this rank to {allowed} of the machine's {} cores; `mpirun --bind-to none` or `srun --cpus-per-task` gives it more",
            num_cpus::get_physical()
        );
    }

    // Leaving in the usual way waits for the others, which may be waiting for this rank.
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)) {
        Ok(Ok(())) => return Ok(()),
        Ok(Err(error)) if is_lead() => crate::report::note!("error: {error}"),
        Ok(Err(error)) => {
            // Most errors strike all ranks, and the lead then ends the job with its message.
            std::thread::sleep(std::time::Duration::from_secs(3));
            eprintln!("error: on rank {}: {}", world.rank(), crate::spelling::with_options(error));
        }
        Err(_panic) => {}
    }
    world.abort(1)
}

#[cfg(feature = "mpi")]
mod world {
    use mpi::collective::SystemOperation;
    use mpi::topology::SimpleCommunicator;
    use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};

    /// All ranks of the job. Only the main thread uses it.
    #[derive(Debug)]
    pub struct World;

    impl fm_train::Team for World {
        fn rank(&self) -> usize {
            SimpleCommunicator::world().rank() as usize
        }

        fn ranks(&self) -> usize {
            SimpleCommunicator::world().size() as usize
        }

        fn sum(&self, values: &mut [f32]) {
            let own = values.to_vec();
            SimpleCommunicator::world().all_reduce_into(&own[..], values, SystemOperation::sum());
        }

        fn all(&self, value: f64) -> Vec<f64> {
            let mut all = vec![0.0; self.ranks()];
            SimpleCommunicator::world().all_gather_into(&value, &mut all[..]);
            all
        }

        fn send(&self, values: &[f64]) {
            SimpleCommunicator::world().process_at_rank(0).synchronous_send(values);
        }

        fn receive(&self, rank: usize) -> Vec<f64> {
            SimpleCommunicator::world().process_at_rank(rank as i32).receive_vec().0
        }
    }
}
