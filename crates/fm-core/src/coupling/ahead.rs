//! Computes the next items of a sequence on the kernels' helper threads.
//!
//! A helper that is busy with one is simply not there for the network, and a caller that would have
//! to wait works on a later item. So the threads stay busy, and never outnumber the cores.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use fm_kernels::parallel;

type Compute<K, T> = dyn Fn(K, u64) -> T + Send + Sync;

type Slots<T> = BTreeMap<u64, Arc<Slot<T>>>;

struct Slot<T> {
    is_claimed: AtomicBool,
    value: OnceLock<T>,
}

/// Item `index` of the sequence `key` depends on nothing else, so timing cannot change a result.
pub struct Ahead<K, T> {
    compute: Arc<Compute<K, T>>,
    slots: Mutex<(Option<K>, Slots<T>)>,
}

impl<K: Copy + PartialEq + Send + 'static, T: Clone + Send + Sync + 'static> Ahead<K, T> {
    pub fn new(compute: impl Fn(K, u64) -> T + Send + Sync + 'static) -> Self {
        Self { compute: Arc::new(compute), slots: Mutex::default() }
    }

    pub fn get(&self, key: K, index: u64) -> T {
        let window = self.window(key, index);
        let wanted = &window[0].1;
        for (index, slot) in &window {
            if wanted.value.get().is_none() {
                Self::work_on(slot, || (self.compute)(key, *index));
            }
        }
        wanted.value.get_or_init(|| (self.compute)(key, index)).clone()
    }

    /// The slots from `first` on. New ones are offered to the helpers.
    fn window(&self, key: K, first: u64) -> Vec<(u64, Arc<Slot<T>>)> {
        let (current, slots) = &mut *self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        let indices = first..first + (2 * parallel::threads() as u64).min(16);
        let is_same = current.replace(key) == Some(key);
        slots.retain(|index, _| is_same && indices.contains(index));
        for index in indices {
            slots.entry(index).or_insert_with(|| {
                let slot =
                    Arc::new(Slot { is_claimed: AtomicBool::new(false), value: OnceLock::new() });
                let offered = Arc::downgrade(&slot);
                let compute = Arc::clone(&self.compute);
                parallel::offer(move || {
                    offered
                        .upgrade()
                        .iter()
                        .for_each(|slot| Self::work_on(slot, || compute(key, index)))
                });
                slot
            });
        }
        slots.iter().map(|(&index, slot)| (index, Arc::clone(slot))).collect()
    }

    fn work_on(slot: &Slot<T>, compute: impl FnOnce() -> T) {
        if !slot.is_claimed.swap(true, Ordering::Relaxed) {
            slot.value.get_or_init(compute);
        }
    }
}
