//! The history as columns.

use ecga_core::bits::Rows;
use ecga_core::optimizer::Optimizer;
use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;

use crate::convert::unpack;

#[pyclass(frozen, get_all, module = "ecga._core")]
pub struct History {
    time: Py<PyArray1<i64>>,
    points: Py<PyArray2<bool>>,
    /// For each point and variable, whether it was measured without; `None` if that is nowhere so.
    unknown: Option<Py<PyArray2<bool>>>,
    /// `None` without a context.
    contexts: Option<Py<PyArray2<bool>>>,
    /// With the user's sign.
    values: Py<PyArray1<f64>>,
    /// A row with fewer than others is filled up with zeros.
    constraints: Py<PyArray2<f64>>,
    epoch: Py<PyArray1<i64>>,
    logged: Py<PyArray1<bool>>,
}

impl History {
    pub fn of(py: Python<'_>, optimizer: &Optimizer) -> PyResult<Self> {
        let (settings, situation) = (optimizer.settings(), optimizer.strategy().situation());
        let all = || situation.history.since(0).map(|(_, seen)| seen);
        let (mut points, mut contexts) =
            (Rows::new(settings.start.space.bits()), Rows::new(situation.context_space.bits()));
        for seen in all() {
            points.push(&seen.row);
            contexts.push(&seen.context);
        }
        let variables = settings.start.space.len();
        let unknown = all().any(|seen| !seen.unknown.is_empty()).then(|| {
            let cells = all().flat_map(|seen| (0..variables).map(|variable| !seen.knows(variable)));
            PyArray1::from_iter(py, cells).reshape([points.len(), variables])
        });
        let width = all().map(|seen| seen.constraints.len()).max().unwrap_or(0);
        let constraints =
            all().flat_map(|seen| (0..width).map(|index| seen.constraints.get(index).copied().unwrap_or(0.0)));
        Ok(Self {
            time: PyArray1::from_iter(py, situation.history.since(0).map(|(time, _)| time as i64)).unbind(),
            contexts: (contexts.bits() > 0).then(|| unpack(py, &contexts)).transpose()?.map(Bound::unbind),
            unknown: unknown.transpose()?.map(Bound::unbind),
            values: PyArray1::from_iter(py, all().map(|seen| settings.direction.orient(seen.outcome.value))).unbind(),
            constraints: PyArray1::from_iter(py, constraints).reshape([points.len(), width])?.unbind(),
            epoch: PyArray1::from_iter(py, all().map(|seen| seen.epoch as i64)).unbind(),
            logged: PyArray1::from_iter(py, all().map(|seen| seen.logged)).unbind(),
            points: unpack(py, &points)?.unbind(),
        })
    }
}
