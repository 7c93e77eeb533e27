//! The private thread pool. Rayon's global one hangs in a forked child, so this one belongs to a process id.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::ensure;
use crate::error::Result;

pub const MAX_THREADS: usize = 1024;

/// Work shorter than this, in nanoseconds, is over before sleeping threads have woken.
const WORTH_SHARING: usize = 200_000;

/// Zero until it is set or first needed.
static THREADS: AtomicUsize = AtomicUsize::new(0);

/// The pool, and the process that built it.
static POOL: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);

/// Sets how many threads later work may use.
pub fn set_threads(count: usize) -> Result<()> {
    ensure!((1..=MAX_THREADS).contains(&count), "the number of threads must be from 1 to {MAX_THREADS}, not {count}");
    THREADS.store(count, Relaxed);
    Ok(())
}

/// How many threads work may use: one for each available core, unless set.
pub fn threads() -> usize {
    if THREADS.load(Relaxed) == 0 {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let _ = THREADS.compare_exchange(0, cores, Relaxed, Relaxed);
    }
    THREADS.load(Relaxed)
}

/// Calls `work` on every item, in no particular order. `nanoseconds` is a rough guess at the time that one thread
/// would take for all of them; short work stays on the calling thread.
pub fn for_each<T: Send>(nanoseconds: usize, items: impl IntoIterator<Item = T>, work: impl Fn(T) + Sync) {
    match (nanoseconds >= WORTH_SHARING && threads() > 1).then(pool).flatten() {
        Some(pool) => {
            let items: Vec<T> = items.into_iter().collect();
            pool.install(|| items.into_par_iter().for_each(&work));
        }
        None => items.into_iter().for_each(work),
    }
}

/// None if threads cannot be had. It never waits for the lock, whose holder may have been lost in a fork.
fn pool() -> Option<Arc<ThreadPool>> {
    let mut slot = POOL.try_lock().ok()?;
    let process = std::process::id();
    // A parent's threads do not exist here, so its pool cannot be shut down.
    std::mem::forget(slot.take_if(|(owner, _)| *owner != process));
    if slot.as_ref().is_none_or(|(_, pool)| pool.current_num_threads() != threads()) {
        let builder = ThreadPoolBuilder::new().num_threads(threads()).thread_name(|index| format!("ecga-{index}"));
        *slot = Some((process, Arc::new(builder.build().ok()?)));
    }
    slot.as_ref().map(|(_, pool)| Arc::clone(pool))
}
