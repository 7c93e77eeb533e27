//! A user's function as a problem, called on rows that a schedule may have flipped and permuted.

use ecga_core::bits::{self, Row, Rows};
use ecga_core::optimizer::readings::Readings;
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};

use crate::candidates::Codec;
use crate::landscape::{Floats, pack_exactly};
use crate::values;

/// Gives `(x ^ mask)[positions]`, decoded, to `fun` and to `constraints`. Without `fun`, every value is zero.
#[pyclass(frozen, module = "ecga._core")]
pub struct Function {
    fun: Option<Py<PyAny>>,
    constraints: Option<Py<PyAny>>,
    batch: bool,
    codec: Py<Codec>,
    mask: Row,
    /// None if no bit has moved.
    positions: Option<Vec<u32>>,
    bits: usize,
}

impl Function {
    fn transformed(&self, rows: &Rows) -> Rows {
        let mut result = Rows::zeros(self.bits, rows.len());
        for (target, row) in result.iter_mut().zip(rows.iter()) {
            let flipped = bits::xor(row, &self.mask);
            let Some(positions) = &self.positions else {
                target.copy_from_slice(&flipped);
                continue;
            };
            let gather = |word: u64, &position: &u32| word << 1 | u64::from(bits::get(&flipped, position as usize));
            for (word, positions) in target.iter_mut().zip(positions.chunks(64)) {
                *word = positions.iter().rfold(0, gather);
            }
        }
        result
    }

    pub fn read(&self, py: Python<'_>, rows: &Rows, readings: &mut Readings) -> PyResult<()> {
        let rows = self.transformed(rows);
        let (fun, constraints) = (self.fun.as_ref(), self.constraints.as_ref());
        readings.clear();
        if self.batch && !rows.is_empty() {
            let call = |function: &Py<PyAny>| function.bind(py).call1((self.codec.get().many(py, &rows)?,));
            let values = match fun {
                Some(fun) => values::values(&call(fun)?, rows.len(), "fun must return")?,
                None => vec![0.0; rows.len()].into(),
            };
            return values::push_many(readings, &values, constraints.map(call).transpose()?.as_ref());
        }
        rows.iter().try_for_each(|row| {
            py.check_signals()?;
            let call = |function: &Py<PyAny>| function.bind(py).call1((self.codec.get().one(py, row)?,));
            let value = fun.map_or(Ok(0.0), |fun| values::value(&call(fun)?))?;
            values::push_one(readings, value, constraints.map(call).transpose()?.as_ref())
        })
    }
}

#[pymethods]
impl Function {
    #[new]
    fn new(
        fun: Option<Py<PyAny>>,
        constraints: Option<Py<PyAny>>,
        batch: bool,
        codec: Py<Codec>,
        positions: PyReadonlyArray1<u32>,
        mask: PyReadonlyArray1<bool>,
    ) -> PyResult<Self> {
        let (positions, mask) = (positions.as_slice()?, mask.as_slice()?);
        let bits = mask.len();
        if bits == 0 || positions.len() != bits || positions.iter().any(|&position| position as usize >= bits) {
            return Err(PyValueError::new_err("positions must name a bit of mask for each of its bits"));
        }
        let positions = (!positions.iter().copied().eq(0..bits as u32)).then(|| positions.to_vec());
        Ok(Self { fun, constraints, batch, codec, mask: Rows::pack(bits, mask).row(0).into(), positions, bits })
    }

    /// The rows' values and violations.
    fn evaluate<'py>(&self, py: Python<'py>, rows: PyReadonlyArray2<bool>) -> PyResult<(Floats<'py>, Floats<'py>)> {
        let mut readings = Readings::default();
        self.read(py, &pack_exactly(&rows, self.bits)?, &mut readings)?;
        Ok((readings.values.into_pyarray(py), readings.violations.into_pyarray(py)))
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.fun).and_then(|()| visit.call(&self.constraints))
    }
}
