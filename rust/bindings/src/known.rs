//! The user's known constraints, as the core calls them in the middle of a step.

use std::sync::Arc;

use ecga_core::bits::Rows;
use ecga_core::situation::KnownConstraints;
use pyo3::prelude::*;
use pyo3::types::PyWeakrefReference;

use crate::convert::call_back;
use crate::optimizer::Optimizer;
use crate::values;

/// A function with the optimiser whose points it takes. With `vectorized` it takes a batch, here always of one candidate.
#[pyclass(frozen, weakref, module = "ecga._core")]
pub struct Known {
    function: Py<PyAny>,
    optimizer: Py<Optimizer>,
    vectorized: bool,
}

#[pymethods]
impl Known {
    #[new]
    fn new(function: Py<PyAny>, optimizer: Py<Optimizer>, vectorized: bool) -> Self {
        Self { function, optimizer, vectorized }
    }

    fn __traverse__(&self, visit: pyo3::PyVisit) -> Result<(), pyo3::PyTraverseError> {
        visit.call(&self.function).and_then(|()| visit.call(&self.optimizer))
    }
}

impl Known {
    fn violation(&self, py: Python<'_>, row: &[u64]) -> PyResult<f64> {
        let codec = self.optimizer.get().codec(py);
        let codec = codec.get();
        let x = if self.vectorized {
            let mut rows = Rows::new(codec.space().bits());
            rows.push(row);
            codec.many(py, &rows)?
        } else {
            codec.one(py, row)?
        };
        values::known_violation(&self.function.bind(py).call1((x,))?)
    }

    /// The core's reference is weak: the collector cannot see into it, and the function often refers to its optimiser.
    pub fn lend(known: &Bound<'_, Self>) -> PyResult<KnownConstraints> {
        let weak = PyWeakrefReference::new(known)?.unbind();
        Ok(KnownConstraints(Arc::new(move |row| {
            call_back(|py| weak.bind(py).upgrade_as::<Self>()?.map_or(Ok(0.0), |known| known.get().violation(py, row)))
        })))
    }
}
