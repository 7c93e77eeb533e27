//! The native half of `ecga.simulate`.

use ecga_core::bits::Rows;
use ecga_core::error::Error;
use ecga_core::optimizer::readings::Readings;
use ecga_core::simulation::{self, diversity};
use ecga_core::strategy::Groups;
use numpy::{PyArray1, PyArray2};
use pyo3::prelude::*;

use crate::convert::{interruptible, unpack};
use crate::function::Function;
use crate::landscape::Landscape;
use crate::optimizer::Optimizer;

#[derive(FromPyObject)]
enum Evaluator {
    Native(Py<Landscape>),
    Python(Py<Function>),
}

#[pyclass(module = "ecga._core")]
pub struct Simulation(simulation::Simulation);

#[pymethods]
impl Simulation {
    /// Drives a copy of `optimizer`.
    #[new]
    fn new(optimizer: &Bound<Optimizer>) -> PyResult<Self> {
        Ok(Self(simulation::Simulation::new(optimizer.get().lock(optimizer.py())?.optimizer.clone())))
    }

    fn change(&mut self, notify: bool) {
        self.0.change(notify);
    }

    /// Goes on up to the first of two limits, and returns the evaluations and generations so far.
    fn advance(
        &mut self,
        py: Python,
        evaluator: Evaluator,
        evaluations: u64,
        generations: u64,
    ) -> PyResult<(u64, u64)> {
        let mut failure = None;
        let evaluate = |rows: &Rows, readings: &mut Readings| match &evaluator {
            Evaluator::Native(landscape) => {
                landscape.get().0.evaluate(rows, &mut readings.values, &mut readings.violations);
                Ok(())
            }
            Evaluator::Python(function) => {
                Python::attach(|py| function.get().read(py, rows, readings)).map_err(|error| {
                    failure = Some(error);
                    Error::Interrupted
                })
            }
        };
        interruptible(py, |interrupt| self.0.advance(evaluations, generations, evaluate, interrupt))
            .map_err(|error| failure.unwrap_or(error))?;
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

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Simulation>()
}
