//! Arrays, errors and signals, as they cross the boundary.

use std::cell::RefCell;

use ecga_core::bits::{self, Rows};
use ecga_core::error::{Error, Interrupt, Result};
use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pub fn raise(error: Error) -> PyErr {
    PyValueError::new_err(error.to_string())
}

/// Runs `work` with the interpreter released; Ctrl-C cancels it through its interrupt.
pub fn interruptible<T: Send>(py: Python<'_>, work: impl Send + FnOnce(Interrupt) -> Result<T>) -> PyResult<T> {
    py.detach(|| {
        let signal = RefCell::new(None);
        let poll = || Python::attach(|py| py.check_signals()).map_err(|error| signal.replace(Some(error))).is_err();
        work(&poll).map_err(|error| signal.take().unwrap_or_else(|| raise(error)))
    })
}

/// Packs a C-contiguous matrix, so that later changes to it from Python cannot be seen.
pub fn pack(matrix: &PyReadonlyArray2<'_, bool>) -> PyResult<Rows> {
    let bits = matrix.shape()[1];
    if bits == 0 || !matrix.is_c_contiguous() {
        return Err(PyValueError::new_err("rows must be a C-contiguous array with at least one column"));
    }
    Ok(Rows::pack(bits, matrix.as_slice()?))
}

pub fn unpack<'py>(py: Python<'py>, rows: &Rows) -> PyResult<Bound<'py, PyArray2<bool>>> {
    let cells = rows.iter().flat_map(|row| (0..rows.bits()).map(move |bit| bits::get(row, bit)));
    PyArray1::from_iter(py, cells).reshape([rows.len(), rows.bits()])
}
