//! Packed rows as the objects that an objective receives. Each call makes fresh ones.

use ecga_core::bits::{self, Rows};
use ecga_core::space::coding::Code;
use ecga_core::space::{Domain, Space};
use numpy::PyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert::{unpack, unpack_row};

/// A variable of `ecga.spaces`, read from its attributes.
#[derive(FromPyObject)]
enum Variable {
    Real { low: f64, high: f64, bits: u32 },
    Integer { low: i64, high: i64 },
    Categorical { choices: Vec<Py<PyAny>> },
    Binary { n: Option<usize> },
}

impl Variable {
    fn last(&self) -> u64 {
        match self {
            Self::Real { bits, .. } => (1 << bits) - 1,
            Self::Integer { low, high } => high.abs_diff(*low),
            Self::Categorical { choices } => choices.len() as u64 - 1,
            Self::Binary { .. } => 1,
        }
    }

    fn width(&self) -> usize {
        if let Self::Binary { n: Some(n) } = self { *n } else { Code::new(self.last()).bits() }
    }

    fn decode<'py>(&self, py: Python<'py>, row: &[u64], offset: usize) -> PyResult<Bound<'py, PyAny>> {
        let level = Code::new(self.last()).read(row, offset);
        match self {
            Self::Real { low, high, .. } => {
                let share = level as f64 / self.last() as f64;
                (low * (1.0 - share) + high * share).clamp(*low, *high).into_bound_py_any(py)
            }
            Self::Integer { low, .. } => low.wrapping_add_unsigned(level).into_bound_py_any(py),
            Self::Categorical { choices } => Ok(choices[level as usize].bind(py).clone()),
            Self::Binary { n: None } => (level == 1).into_bound_py_any(py),
            Self::Binary { n: Some(n) } => {
                let cells: Vec<bool> = (offset..offset + n).map(|bit| bits::get(row, bit)).collect();
                Ok(PyArray1::from_slice(py, &cells).into_any())
            }
        }
    }
}

/// The variables of a space, one after another in a row.
#[pyclass(frozen, module = "ecga._core")]
pub struct Codec {
    variables: Vec<Variable>,
    /// None for a space of one unnamed variable.
    names: Option<Vec<Py<PyAny>>>,
    /// Wraps a list of decoded candidates.
    collection: Py<PyAny>,
}

#[pymethods]
impl Codec {
    #[new]
    fn new(variables: Vec<Variable>, names: Option<Vec<Py<PyAny>>>, collection: Py<PyAny>) -> Self {
        Self { variables, names, collection }
    }

    fn widths(&self) -> Vec<usize> {
        self.variables.iter().map(Variable::width).collect()
    }

    fn encode(&self, variable: usize, level: u64) -> Vec<bool> {
        Code::new(self.variables[variable].last()).write(level)
    }
}

impl Codec {
    /// `classes` is equal for variables that take the same values.
    pub fn space(&self, classes: &[u32]) -> Space {
        Space::new(self.variables.iter().zip(classes).map(|(variable, &class)| {
            let ordered = matches!(variable, Variable::Real { .. } | Variable::Integer { .. });
            let count = if let Variable::Binary { n: Some(n) } = variable { *n } else { 1 };
            (Domain { last: variable.last(), ordered, class }, count)
        }))
    }

    /// The length of a space that is nothing but bits.
    fn plain(&self) -> Option<usize> {
        if let (None, [Variable::Binary { n }]) = (&self.names, &self.variables[..]) { *n } else { None }
    }

    pub fn one<'py>(&self, py: Python<'py>, row: &[u64]) -> PyResult<Bound<'py, PyAny>> {
        if let Some(bits) = self.plain() {
            return Ok(unpack_row(py, row, bits).into_any());
        }
        let Some(names) = &self.names else { return self.variables[0].decode(py, row, 0) };
        let (candidate, mut offset) = (PyDict::new(py), 0);
        for (name, variable) in names.iter().zip(&self.variables) {
            candidate.set_item(name, variable.decode(py, row, offset)?)?;
            offset += variable.width();
        }
        Ok(candidate.into_any())
    }

    pub fn many<'py>(&self, py: Python<'py>, rows: &Rows) -> PyResult<Bound<'py, PyAny>> {
        if self.plain().is_some() {
            return Ok(unpack(py, rows)?.into_any());
        }
        let candidates = rows.iter().map(|row| self.one(py, row)).collect::<PyResult<Vec<_>>>()?;
        self.collection.bind(py).call1((candidates,))
    }
}
