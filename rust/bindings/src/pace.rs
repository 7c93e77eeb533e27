//! Whether a step is worth releasing the interpreter for, judged by how long the latest steps took.

use std::cell::OnceCell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use ecga_core::error::{Interrupt, Result};
use pyo3::prelude::*;

use crate::convert::{interruptible, listening};

/// A tenth of the time for which a Python thread may keep the interpreter.
const LONG_STEP: Duration = Duration::from_micros(500);
/// Steps that are taken for long after a long one. It spans those between two fits of a model.
const WARY_STEPS: u32 = 64;

/// Taking the interpreter back from a busy thread costs milliseconds, so short steps keep it.
#[derive(Default)]
pub struct Pace {
    wary_steps: AtomicU32,
}

impl Pace {
    #[inline]
    pub fn step<T: Send>(&self, py: Python<'_>, work: impl Send + FnOnce(Interrupt) -> Result<T>) -> PyResult<T> {
        let wary_steps = self.wary_steps.load(Relaxed);
        // Long work polls its interrupt, so the clock, which is slow beside most steps, is read only then.
        let timed = |interrupt: Interrupt| {
            let first_poll = OnceCell::new();
            let result = work(&|| {
                first_poll.get_or_init(Instant::now);
                interrupt()
            });
            let long = first_poll.get().is_some_and(|start| start.elapsed() > LONG_STEP);
            self.wary_steps.store(if long { WARY_STEPS } else { wary_steps.saturating_sub(1) }, Relaxed);
            result
        };
        if wary_steps > 0 { interruptible(py, timed) } else { listening(timed) }
    }
}
