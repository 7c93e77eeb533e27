//! The native half of `ecga.simulate`.

use ecga_core::bits::Rows;
use ecga_core::error::Error;
use ecga_core::optimizer::{Optimizer, Settings};
use ecga_core::outcome::Direction;
use ecga_core::simulation::{self, diversity};
use ecga_core::strategy::{Groups, Start};
use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::convert::{interruptible, raise, unpack};
use crate::landscape::Landscape;

#[pyclass(module = "ecga._core")]
pub struct Simulation(simulation::Simulation);

#[pymethods]
impl Simulation {
    #[new]
    fn new(bits: usize, maximize: bool, algorithm: &str, detect: bool, seed: u64) -> PyResult<Self> {
        let algorithm = serde_json::from_str(algorithm).map_err(|error| PyValueError::new_err(error.to_string()))?;
        let direction = if maximize { Direction::Maximize } else { Direction::Minimize };
        let start = Start { bits, seed, groups: Vec::new(), points: Rows::new(bits) };
        let settings = Settings { start, direction, algorithm, detect, noisy: None, margin: 0.0 };
        Ok(Self(simulation::Simulation::new(Optimizer::new(settings).map_err(raise)?)))
    }

    fn change(&mut self, notify: bool) {
        self.0.change(notify);
    }

    /// Advances on a `Problem` up to the first of two limits, and returns the evaluations and generations so far.
    fn advance(&mut self, problem: &Bound<PyAny>, evaluations: u64, generations: u64) -> PyResult<(u64, u64)> {
        if let Ok(native) = problem.getattr("native")?.cast::<Landscape>() {
            let landscape = &native.get().0;
            let evaluate = |rows: &Rows, values: &mut _, violations: &mut _| {
                landscape.evaluate(rows, values, violations);
                Ok(())
            };
            interruptible(problem.py(), |interrupt| self.0.advance(evaluations, generations, evaluate, interrupt))?;
        } else {
            let (method, mut failure) = (problem.getattr("evaluate")?.unbind(), None);
            let evaluate = |rows: &Rows, values: &mut _, violations: &mut _| {
                (*values, *violations) = call(&method, rows).map_err(|error| {
                    failure = Some(error);
                    Error::Interrupted
                })?;
                Ok(())
            };
            interruptible(problem.py(), |interrupt| self.0.advance(evaluations, generations, evaluate, interrupt))
                .map_err(|error| failure.unwrap_or(error))?;
        }
        let optimizer = self.0.optimizer();
        Ok((optimizer.counters().evaluations, optimizer.strategy().generation()))
    }

    fn population_best(&self) -> f64 {
        self.0.population_best()
    }

    fn population<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<bool>>> {
        unpack(py, self.0.optimizer().strategy().population().0)
    }

    /// One row, or none if every evaluation has failed; with its stored value and violation.
    fn recommendation<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyArray2<bool>>, f64, f64)> {
        let (row, value, violation) = self.0.optimizer().best().unwrap_or((&[], f64::NAN, f64::NAN));
        let mut rows = Rows::new(self.0.optimizer().settings().start.bits);
        rows.push(row);
        Ok((unpack(py, &rows)?, value, violation))
    }

    fn diversity(&self) -> f64 {
        diversity(self.0.optimizer().strategy().population().0)
    }

    fn linkage(&self) -> Groups {
        self.0.optimizer().strategy().linkage()
    }

    fn improvements<'py>(&self, py: Python<'py>) -> (Bound<'py, PyArray1<i64>>, Bound<'py, PyArray1<f64>>) {
        let all = || self.0.improvements().iter();
        let evaluations = PyArray1::from_iter(py, all().map(|improvement| improvement.evaluation as i64));
        (evaluations, PyArray1::from_iter(py, all().map(|improvement| improvement.value)))
    }
}

fn call(evaluate: &Py<PyAny>, rows: &Rows) -> PyResult<(Vec<f64>, Vec<f64>)> {
    Python::attach(|py| {
        let returned = evaluate.bind(py).call1((unpack(py, rows)?,))?;
        let (values, violations): (PyReadonlyArray1<f64>, PyReadonlyArray1<f64>) = returned.extract()?;
        Ok((values.to_vec()?, violations.to_vec()?))
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Simulation>()
}
