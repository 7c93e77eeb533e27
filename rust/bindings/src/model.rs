//! Model learning and sampling, and how the engine uses the processor.

use ecga_core::kernel::Kernel;
use ecga_core::model::{self, Model};
use ecga_core::parallel;
use ecga_core::random::Random;
use ecga_core::strategy::Groups;
use numpy::{PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::convert::{interruptible, pack, raise, unpack};

#[derive(IntoPyObject)]
struct Learned {
    groups: Groups,
    /// Of each group's values.
    counts: Vec<Vec<f64>>,
    mdl: f64,
}

#[pyfunction]
fn learn_model(py: Python<'_>, rows: PyReadonlyArray2<'_, bool>) -> PyResult<Learned> {
    let rows = pack(&rows)?;
    let model = interruptible(py, |interrupt| Model::learn(&rows, interrupt))?;
    Ok(Learned { mdl: model.description_length(), groups: model.groups, counts: model.weights })
}

#[pyfunction]
fn mdl(py: Python<'_>, rows: PyReadonlyArray2<'_, bool>, groups: Groups) -> PyResult<f64> {
    let rows = pack(&rows)?;
    interruptible(py, |interrupt| model::description_length(&rows, &groups, interrupt))
}

#[pyfunction]
fn sample_model(
    py: Python<'_>,
    groups: Groups,
    weights: Vec<Vec<f64>>,
    count: usize,
    seed: u64,
) -> PyResult<Bound<'_, PyArray2<bool>>> {
    let model = Model::new(groups, weights).map_err(raise)?;
    unpack(py, &interruptible(py, |interrupt| model.sample(count, &mut Random::new(seed), interrupt))?)
}

#[pyfunction]
fn set_threads(count: usize) -> PyResult<()> {
    parallel::set_threads(count).map_err(raise)
}

/// The name of the instruction set in use.
#[pyfunction]
fn kernel() -> &'static str {
    Kernel::best().name()
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MAX_THREADS", parallel::MAX_THREADS)?;
    module.add("MAX_CELLS", model::MAX_CELLS)?;
    module.add("MAX_ROWS", model::MAX_ROWS)?;
    module.add_function(wrap_pyfunction!(learn_model, module)?)?;
    module.add_function(wrap_pyfunction!(mdl, module)?)?;
    module.add_function(wrap_pyfunction!(sample_model, module)?)?;
    module.add_function(wrap_pyfunction!(set_threads, module)?)?;
    module.add_function(wrap_pyfunction!(kernel, module)?)
}
