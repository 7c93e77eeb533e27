//! Arrays, errors and signals, as they cross the boundary.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use ecga_core::bits::{self, Rows};
use ecga_core::error::{Error, Interrupt, Result};
use numpy::ndarray::ArrayView2;
use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray2, PyUntypedArrayMethods, ToPyArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// Looking for a signal means waiting for the interpreter, so it is done no more often than this.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(30);
/// Arrays of up to this many cells are spelled out on the stack.
const SMALL: usize = 512;

thread_local! {
    /// Whether this thread is running a signal's handler, or known constraints, from the middle of native work.
    pub static IN_HANDLER: Cell<bool> = const { Cell::new(false) };
    /// What such code has raised. It ends the work, and is raised in its place.
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

pub fn raise(error: Error) -> PyErr {
    PyValueError::new_err(error.to_string())
}

/// Runs `work` with the interpreter released; Ctrl-C cancels it through its interrupt.
pub fn interruptible<T: Send>(py: Python<'_>, work: impl Send + FnOnce(Interrupt) -> Result<T>) -> PyResult<T> {
    py.detach(|| listening(work))
}

/// Runs `work`, which Ctrl-C cancels through its interrupt.
#[inline]
pub fn listening<T>(work: impl FnOnce(Interrupt) -> Result<T>) -> PyResult<T> {
    let next_look = Cell::new(None);
    let poll = || {
        let now = Instant::now();
        let due =
            next_look.get().is_none_or(|due| now >= due) && next_look.replace(Some(now + SIGNAL_INTERVAL)).is_some();
        if due { call_back(look_up).is_err() } else { RAISED.with_borrow(Option::is_some) }
    };
    let result = work(&poll);
    RAISED.take().map_or_else(|| result.map_err(raise), Err)
}

/// Runs Python code from within [`listening`], unless some has already raised.
pub fn call_back<T>(code: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T> {
    if RAISED.with_borrow(Option::is_some) {
        return Err(Error::Interrupted);
    }
    let outer = IN_HANDLER.replace(true);
    let result = Python::attach(code);
    IN_HANDLER.set(outer);
    result.map_err(|error| {
        RAISED.set(Some(error));
        Error::Interrupted
    })
}

/// Runs the handlers of signals, after letting other threads have a turn, should the interpreter be held.
fn look_up(py: Python<'_>) -> PyResult<()> {
    py.detach(|| ());
    py.check_signals()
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
    let shape = [rows.len(), rows.bits()];
    if shape[0] * shape[1] > SMALL {
        return PyArray1::from_vec(py, rows.unpack()).reshape(shape);
    }
    let mut cells = [false; SMALL];
    rows.iter().zip(cells.chunks_mut(shape[1])).for_each(|(row, cells)| bits::unpack(row, cells));
    Ok(ArrayView2::from_shape(shape, &cells).expect("the rows fit").to_pyarray(py))
}

pub fn unpack_row<'py>(py: Python<'py>, row: &[u64], bits: usize) -> Bound<'py, PyArray1<bool>> {
    let (mut small, mut large) = ([false; SMALL], Vec::new());
    let cells = small.get_mut(..bits).unwrap_or_else(|| {
        large.resize(bits, false);
        &mut large
    });
    bits::unpack(row, cells);
    PyArray1::from_slice(py, cells)
}
