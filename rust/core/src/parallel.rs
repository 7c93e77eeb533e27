//! The private thread pool. Rayon's global one hangs in a forked child, so this one belongs to a process id.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder, Yield};

use crate::ensure;
use crate::error::{Error, Interrupt, Result};

pub const MAX_THREADS: usize = 1024;

/// Work shorter than this, in nanoseconds, is over before sleeping threads have woken.
const WORTH_SHARING: usize = 200_000;

/// The same within the pool, whose threads are awake.
const WORTH_SPLITTING: usize = 8_000;

/// How long a thread that is kept awake waits for more work.
const VIGIL: Duration = Duration::from_micros(500);

/// How long work goes on between polls of an interrupt. Tests poll at every chance.
const SLICE: Duration = Duration::from_millis(if cfg!(test) { 0 } else { 20 });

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
    let share = |items: Vec<T>| items.into_par_iter().for_each(&work);
    if nanoseconds >= WORTH_SPLITTING && rayon::current_thread_index().is_some() {
        share(items.into_iter().collect());
    } else if let Some(pool) = pool_for(nanoseconds) {
        let items = items.into_iter().collect();
        pool.install(|| share(items));
    } else {
        items.into_iter().for_each(&work);
    }
}

/// As [`for_each`], but polls `interrupt` along the way.
pub fn try_for_each<T: Send>(
    nanoseconds: usize,
    items: Vec<T>,
    interrupt: Interrupt,
    work: impl Fn(T) + Sync,
) -> Result<()> {
    let slices = nanoseconds / 10_000_000 + 1;
    let count = items.len().div_ceil(slices).max(threads());
    let mut items = items.into_iter();
    repeat(nanoseconds, interrupt, || {
        for_each(nanoseconds / slices, items.by_ref().take(count), &work);
        items.len() > 0
    })
}

/// Calls `step` until it returns false, polling `interrupt` in between. If the `nanoseconds` that the steps spend
/// in [`for_each`] are worth it, they run within the pool, where even short work can be shared.
pub fn repeat(nanoseconds: usize, interrupt: Interrupt, mut step: impl FnMut() -> bool + Send) -> Result<()> {
    let pool = pool_for(nanoseconds);
    let mut unfinished = || {
        let start = Instant::now();
        while step() {
            if start.elapsed() >= SLICE {
                return true;
            }
        }
        false
    };
    loop {
        poll(interrupt)?;
        let more = match &pool {
            Some(pool) => pool.install(|| with_others_awake(&mut unfinished)),
            None => unfinished(),
        };
        if !more {
            return Ok(());
        }
    }
}

/// Keeps the pool's other threads looking for work between short shares of it, which they would sleep through.
fn with_others_awake<T>(work: impl FnOnce() -> T) -> T {
    let (done, own) = (Arc::new(AtomicBool::new(false)), rayon::current_thread_index());
    let finished = Arc::clone(&done);
    rayon::spawn_broadcast(move |thread| {
        let mut last_work = Instant::now();
        // It also ends when idle, since this thread may be holding up the very work that it waits for.
        while Some(thread.index()) != own && !finished.load(Relaxed) && last_work.elapsed() < VIGIL {
            if rayon::yield_now() == Some(Yield::Executed) {
                last_work = Instant::now();
            }
            std::hint::spin_loop();
        }
    });
    let result = work();
    done.store(true, Relaxed);
    result
}

/// Asks `interrupt`, unless this thread has just done so: the answer may have to wait for an interpreter's lock.
pub fn poll(interrupt: Interrupt) -> Result<()> {
    thread_local!(static LAST: Cell<Instant> = Cell::new(Instant::now()));
    if LAST.get().elapsed() < SLICE {
        return Ok(());
    }
    let cancelled = interrupt();
    LAST.set(Instant::now());
    if cancelled { Err(Error::Interrupted) } else { Ok(()) }
}

/// None if threads do not pay or cannot be had. It never waits for the lock, whose holder a fork may have lost.
fn pool_for(nanoseconds: usize) -> Option<Arc<ThreadPool>> {
    if nanoseconds < WORTH_SHARING || threads() == 1 {
        return None;
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_work_visits_each_item_once_unless_interrupted() {
        let mut visits = vec![0; 1000];
        let long = 1_000_000_000;
        try_for_each(long, visits.iter_mut().collect(), crate::error::NEVER, |visits| *visits += 1).unwrap();
        assert!(visits.iter().all(|&visits| visits == 1));
        let polled = Cell::new(false);
        let result = try_for_each(long, visits.iter_mut().collect(), &|| polled.replace(true), |visits| *visits += 1);
        assert_eq!((result, visits[0], visits[999]), (Err(Error::Interrupted), 2, 1));
    }
}
