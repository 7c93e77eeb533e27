//! The native half of `ecga.Optimizer`. Its lock is never held while the objective runs.

use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

use ecga_core::bits::Rows;
use ecga_core::error::{Interrupt, Result};
use ecga_core::landscape::MAX_BITS;
use ecga_core::optimizer::readings::Readings;
use ecga_core::optimizer::session::{Session, Ticket};
use ecga_core::optimizer::{Settings, checkpoint};
use ecga_core::outcome::Direction;
use ecga_core::situation::Deployment;
use ecga_core::strategy::Start;
use numpy::PyReadonlyArray2;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::PyBytes;

use crate::candidates::Codec;
use crate::convert::{IN_HANDLER, listening, pack, raise};
use crate::history::History;
use crate::known::Known;
use crate::pace::Pace;
use crate::run::Run;
use crate::snapshot::Snapshot;
use crate::{edits, values};

type Object<'py> = Bound<'py, PyAny>;
/// A ticket's id and digest, as plain data that pickles.
type Pair = (u64, u64);

#[pyclass(frozen, module = "ecga._core")]
pub struct Optimizer {
    session: Mutex<Session>,
    pub direction: Direction,
    pub bits: usize,
    pace: Pace,
}

impl From<Session> for Optimizer {
    fn from(session: Session) -> Self {
        let Settings { start, direction, .. } = session.optimizer.settings();
        let (bits, direction) = (start.bits, *direction);
        Self { session: Mutex::new(session), direction, bits, pace: Pace::default() }
    }
}

impl Optimizer {
    #[inline]
    pub fn lock(&self, py: Python<'_>) -> PyResult<MutexGuard<'_, Session>> {
        match self.session.try_lock() {
            Ok(session) => Ok(session),
            Err(TryLockError::WouldBlock) if IN_HANDLER.get() => Err(PyRuntimeError::new_err(
                "the optimizer is in the middle of a step, so neither known_constraints nor a signal handler may use it; \
                 let a handler raise, and use the optimizer afterwards",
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
        if session.optimizer.strategy().situation().known.is_some() {
            // Each check would have to wait for the interpreter, and lets other threads run anyway.
            return listening(|interrupt| work(session, interrupt));
        }
        self.pace.step(py, |interrupt| work(session, interrupt))
    }
}

#[pymethods]
impl Optimizer {
    #[new]
    #[expect(clippy::too_many_arguments)]
    fn new(
        points: PyReadonlyArray2<bool>,
        codec: &Bound<Codec>,
        seed: u64,
        maximize: bool,
        algorithm: &str,
        detect: bool,
        noisy: Option<bool>,
        margin: f64,
        unseeded: bool,
    ) -> PyResult<Self> {
        let algorithm = serde_json::from_str(algorithm).map_err(|error| PyValueError::new_err(error.to_string()))?;
        let direction = if maximize { Direction::Maximize } else { Direction::Minimize };
        let start = Start::new(codec.get().space().clone(), seed, pack(&points)?);
        Session::new(Settings { start, direction, algorithm, detect, noisy, margin, unseeded })
            .map(Self::from)
            .map_err(raise)
    }

    #[getter]
    fn maximize(&self) -> bool {
        self.direction == Direction::Maximize
    }

    /// As JSON.
    #[getter]
    fn algorithm(&self, py: Python<'_>) -> PyResult<String> {
        Ok(serde_json::to_string(&self.lock(py)?.optimizer.settings().algorithm).expect("settings are plain data"))
    }

    /// Calls `batch` with the ticket, unless there are no rows, the candidates and their record.
    fn ask<'py>(
        &self,
        codec: &Bound<'py, Codec>,
        limit: Option<usize>,
        known: Option<&Bound<Known>>,
        batch: &Object<'py>,
    ) -> PyResult<Object<'py>> {
        let known = known.map(Known::lend).transpose()?;
        self.lock(codec.py())?.optimizer.set_known_constraints(known);
        let (ticket, rows) = self.step(codec.py(), |session, interrupt| {
            session.optimizer.set_horizon(None);
            let limit = limit.unwrap_or_else(|| session.optimizer.natural_batch(false));
            let batch = session.ask(limit, interrupt)?;
            Ok((
                batch.map(Ticket::of),
                batch.map_or_else(|| Rows::new(self.bits), |batch| batch.proposals.rows.clone()),
            ))
        })?;
        let x = codec.get().many(codec.py(), &rows)?;
        let record = edits::record(&x, &rows)?;
        batch.call1((ticket.map(|Ticket { id, digest }| (id, digest)), x, record))
    }

    /// Takes the values of the candidates `x`, which stood at `positions` of their batch, or were all of it.
    fn tell(
        &self,
        ticket: Option<Pair>,
        x: &Object,
        record: Option<&Object>,
        positions: Option<Vec<usize>>,
        values: &Object,
        constraints: Option<&Object>,
    ) -> PyResult<()> {
        let (py, mut readings) = (values.py(), Readings::default());
        let values = values::values(values, record.unwrap_or(x).len()?, "values must hold")?;
        values::push_many(&mut readings, &values, constraints)?;
        let edited = record.map_or(Ok(Vec::new()), |record| edits::edited(x, record))?;
        if let Some(index) = edited.into_iter().find(|&index| !values[index].is_nan()) {
            return Err(PyValueError::new_err(format!(
                "batch.x[{index}] was edited, so its value is not that of the candidate that was asked. Edit a copy; \
                 or, if another point was evaluated, give its value to observe and tell NaN for this one"
            )));
        }
        let Some((id, digest)) = ticket.filter(|_| !values.is_empty()) else { return Ok(()) };
        self.step(py, |session, stop| session.redeem(Ticket { id, digest }, positions.as_deref(), &readings, stop))
    }

    fn observe(
        &self,
        points: PyReadonlyArray2<bool>,
        values: &Object,
        constraints: Option<&Object>,
        contexts: Option<PyReadonlyArray2<bool>>,
    ) -> PyResult<()> {
        let (rows, contexts, mut readings) =
            (pack(&points)?, contexts.as_ref().map(pack).transpose()?, Readings::default());
        values::push_many(&mut readings, &values::values(values, rows.len(), "values must hold")?, constraints)?;
        self.step(values.py(), |session, _| session.optimizer.observe(&rows, &readings, contexts.as_ref()))
    }

    fn history(&self, py: Python<'_>) -> PyResult<History> {
        History::of(py, &self.lock(py)?.optimizer)
    }

    fn declare_context(&self, codec: &Bound<Codec>) -> PyResult<()> {
        self.lock(codec.py())?.optimizer.declare_context(codec.get().space().clone()).map_err(raise)
    }

    fn set_context(&self, py: Python<'_>, context: PyReadonlyArray2<bool>) -> PyResult<()> {
        let context = pack(&context)?;
        self.step(py, |session, _| {
            session.optimizer.set_context(context.row(0));
            Ok(())
        })
    }

    fn stay_near(
        &self,
        py: Python<'_>,
        deployed: Option<PyReadonlyArray2<bool>>,
        costs: Vec<f64>,
        max_moves: Option<usize>,
    ) -> PyResult<()> {
        let deployed = deployed.as_ref().map(pack).transpose()?;
        let deployment = deployed.map(|rows| Deployment { row: rows.row(0).into(), costs, max_moves });
        self.step(py, |session, _| session.optimizer.stay_near(deployment))
    }

    fn notify_change(&self, py: Python<'_>) -> PyResult<()> {
        self.step(py, |session, _| {
            session.optimizer.notify_change();
            Ok(())
        })
    }

    fn snapshot(&self, py: Python<'_>) -> PyResult<Snapshot> {
        Ok(Snapshot(self.lock(py)?.snapshot()))
    }

    fn dump<'py>(&self, py: Python<'py>, space: &str) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &self.step(py, |session, _| checkpoint::write(session, space))?))
    }

    /// The optimiser in a checkpoint, and the layouts that `recover` makes of the description of its space and context.
    #[staticmethod]
    fn parse<'py>(bytes: &[u8], recover: &Bound<'py, PyAny>) -> PyResult<(Self, Object<'py>, Object<'py>)> {
        let py = recover.py();
        let opened = py.detach(|| checkpoint::open(bytes)).map_err(raise)?;
        let (layout, context): (Object, Object) = recover.call1((opened.description(),))?.extract()?;
        let space = layout.getattr("codec")?.cast::<Codec>()?.get().space().clone();
        Ok((py.detach(|| opened.resume(space)).map_err(raise)?.into(), layout, context))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MAX_BITS", MAX_BITS)?;
    module.add("MAX_CHECKPOINT_BYTES", checkpoint::MAX_BYTES)?;
    module.add_class::<Codec>()?;
    module.add_class::<History>()?;
    module.add_class::<Known>()?;
    module.add_class::<Run>()?;
    module.add_class::<Snapshot>()?;
    module.add_class::<Optimizer>()
}
