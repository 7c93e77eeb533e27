//! The native half of `ecga.Optimizer`. Its lock is never held while the objective runs.

use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

use ecga_core::algorithm::Algorithm;
use ecga_core::bits::{Row, Rows};
use ecga_core::error::{Interrupt, Result};
use ecga_core::landscape::MAX_BITS;
use ecga_core::optimizer::readings::Readings;
use ecga_core::optimizer::session::{Session, Ticket};
use ecga_core::optimizer::{Settings, checkpoint};
use ecga_core::outcome::Direction;
use ecga_core::strategy::{Groups, Start};
use numpy::PyReadonlyArray2;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::PyBytes;

use crate::candidates::Codec;
use crate::convert::{IN_HANDLER, interruptible, listening, pack, raise};
use crate::run::Run;
use crate::values;

/// A ticket's id and digest.
type Pair = (u64, u64);
/// The recommendation with its value and violation; evaluations, generations and failures; linkage; changes.
type Snapshot<'py> = (Option<Bound<'py, PyAny>>, f64, f64, u64, u64, u64, Groups, Vec<u64>);

#[pyclass(frozen, module = "ecga._core")]
pub struct Optimizer {
    session: Mutex<Session>,
    pub direction: Direction,
    pub bits: usize,
    /// Whether one step can take long enough to be worth releasing the interpreter for.
    slow_steps: bool,
}

impl From<Session> for Optimizer {
    fn from(session: Session) -> Self {
        let Settings { start, direction, algorithm, .. } = session.optimizer.settings();
        let (bits, direction, slow_steps) = (start.bits, *direction, !matches!(algorithm, Algorithm::Tracker { .. }));
        Self { session: Mutex::new(session), direction, bits, slow_steps }
    }
}

impl Optimizer {
    #[inline]
    pub fn lock(&self, py: Python<'_>) -> PyResult<MutexGuard<'_, Session>> {
        match self.session.try_lock() {
            Ok(session) => Ok(session),
            Err(TryLockError::WouldBlock) if IN_HANDLER.get() => Err(PyRuntimeError::new_err(
                "the optimizer is in the middle of a step; let the signal handler raise, and use the optimizer afterwards",
            )),
            Err(_) => Ok(self.session.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner)),
        }
    }

    #[inline]
    pub fn step<T: Send>(
        &self,
        py: Python<'_>,
        work: impl Send + FnOnce(&mut Session, Interrupt) -> Result<T>,
    ) -> PyResult<T> {
        let session = &mut *self.lock(py)?;
        let work = |interrupt: Interrupt| work(session, interrupt);
        if self.slow_steps { interruptible(py, work) } else { listening(work) }
    }
}

#[pymethods]
impl Optimizer {
    #[new]
    #[expect(clippy::too_many_arguments)]
    fn new(
        points: PyReadonlyArray2<bool>,
        codec: &Bound<Codec>,
        classes: Vec<u32>,
        groups: Groups,
        seed: u64,
        maximize: bool,
        algorithm: &str,
        detect: bool,
        noisy: Option<bool>,
        margin: f64,
    ) -> PyResult<Self> {
        let algorithm = serde_json::from_str(algorithm).map_err(|error| PyValueError::new_err(error.to_string()))?;
        let direction = if maximize { Direction::Maximize } else { Direction::Minimize };
        let points = pack(&points)?;
        let start = Start { bits: points.bits(), space: codec.get().space(&classes), seed, groups, points };
        Session::new(Settings { start, direction, algorithm, detect, noisy, margin }).map(Self::from).map_err(raise)
    }

    /// Whether it maximises, and the algorithm as JSON.
    fn settings(&self, py: Python<'_>) -> PyResult<(bool, String)> {
        let algorithm = serde_json::to_string(&self.lock(py)?.optimizer.settings().algorithm);
        Ok((self.direction == Direction::Maximize, algorithm.expect("settings are plain data")))
    }

    /// The ticket, unless there are no rows, and the candidates.
    fn ask<'py>(&self, codec: &Bound<'py, Codec>, limit: Option<usize>) -> PyResult<(Option<Pair>, Bound<'py, PyAny>)> {
        let (ticket, rows) = self.step(codec.py(), |session, interrupt| {
            let limit = limit.unwrap_or_else(|| session.optimizer.natural_batch(false));
            let batch = session.ask(limit, interrupt)?;
            Ok((
                batch.map(Ticket::of),
                batch.map_or_else(|| Rows::new(self.bits), |batch| batch.proposals.rows.clone()),
            ))
        })?;
        Ok((ticket.map(|Ticket { id, digest }| (id, digest)), codec.get().many(codec.py(), &rows)?))
    }

    fn tell(&self, ticket: Option<Pair>, values: &Bound<PyAny>, constraints: Option<&Bound<PyAny>>) -> PyResult<()> {
        let (py, mut readings) = (values.py(), Readings::default());
        let count = match ticket {
            Some((id, digest)) => self.lock(py)?.size(Ticket { id, digest }).map_err(raise)?,
            None => 0,
        };
        values::push_many(&mut readings, &values::values(values, count, "values must hold")?, constraints)?;
        ticket.map_or(Ok(()), |(id, _)| self.step(py, |session, interrupt| session.tell(id, &readings, interrupt)))
    }

    fn notify_change(&self, py: Python<'_>) -> PyResult<()> {
        self.step(py, |session, _| {
            session.optimizer.notify_change();
            Ok(())
        })
    }

    fn snapshot<'py>(&self, codec: &Bound<'py, Codec>) -> PyResult<Snapshot<'py>> {
        let session = self.lock(codec.py())?;
        let (row, value, violation) = session.best().unwrap_or((&[], f64::NAN, f64::NAN));
        let (row, strategy) = (Row::from_slice(row), session.optimizer.strategy());
        let (counters, generation, linkage) =
            (session.optimizer.counters().clone(), strategy.generation(), strategy.linkage());
        drop(session);
        let x = (!row.is_empty()).then(|| codec.get().one(codec.py(), &row)).transpose()?;
        Ok((x, value, violation, counters.evaluations, generation, counters.failures, linkage, counters.changes.into()))
    }

    fn dump<'py>(&self, py: Python<'py>, space: &str) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &self.step(py, |session, _| checkpoint::write(session, space))?))
    }

    /// The optimiser in a checkpoint, and the description of its space.
    #[staticmethod]
    fn parse(py: Python<'_>, bytes: &[u8]) -> PyResult<(Self, String)> {
        let (session, space) = py.detach(|| checkpoint::read(bytes)).map_err(raise)?;
        Ok((session.into(), space))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MAX_BITS", MAX_BITS)?;
    module.add("MAX_CHECKPOINT_BYTES", checkpoint::MAX_BYTES)?;
    module.add_class::<Codec>()?;
    module.add_class::<Run>()?;
    module.add_class::<Optimizer>()
}
