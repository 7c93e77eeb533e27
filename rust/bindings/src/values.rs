//! What objectives and constraints return, checked and read as numbers.

use ecga_core::optimizer::readings::Readings;
use numpy::{PyArrayDescrMethods, PyArrayDyn, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyFloat, PyInt, PyList, PyTuple};
use smallvec::{SmallVec, smallvec};

type Cells = SmallVec<[f64; 8]>;

/// Lists nested deeper than this are refused, since one may hold itself.
const MOST_NESTING: usize = 8;

/// A number or an array of them, flattened.
struct Numbers {
    shape: SmallVec<[usize; 2]>,
    cells: Cells,
    boolean: bool,
}

/// The value of a Python or NumPy scalar other than a truth value.
fn scalar(object: &Bound<'_, PyAny>) -> Option<f64> {
    static NUMPY_SCALARS: PyOnceLock<Py<PyTuple>> = PyOnceLock::new();
    if let Ok(float) = object.cast::<PyFloat>() {
        return Some(float.value());
    }
    let py = object.py();
    let load = || {
        let numpy = py.import("numpy")?;
        PyTuple::new(py, [numpy.getattr("integer")?, numpy.getattr("floating")?]).map(Bound::unbind)
    };
    let numeric = object.is_exact_instance_of::<PyInt>()
        || object.is_instance(NUMPY_SCALARS.get_or_try_init(py, load).ok()?.bind(py)).ok()?;
    numeric.then(|| object.extract().ok())?
}

impl Numbers {
    /// None unless `object` is made of real numbers.
    fn read(object: &Bound<'_, PyAny>, depth: usize) -> Option<Self> {
        if let Ok(array) = object.cast::<PyUntypedArray>() {
            return Self::from_array(array);
        }
        if let Some(cell) = scalar(object) {
            return Some(Self { shape: smallvec![], cells: smallvec![cell], boolean: false });
        }
        if let Ok(list) = object.cast::<PyList>() {
            return Self::stack(list.iter(), depth);
        }
        if let Ok(tuple) = object.cast::<PyTuple>() {
            return Self::stack(tuple.iter(), depth);
        }
        let array = object.py().import("numpy").and_then(|numpy| numpy.call_method1("asarray", (object,))).ok()?;
        Self::from_array(array.cast().ok()?)
    }

    /// NumPy would do the same, but drop the items' masks.
    fn stack<'py>(items: impl ExactSizeIterator<Item = Bound<'py, PyAny>>, depth: usize) -> Option<Self> {
        let mut all = Self { shape: smallvec![items.len()], cells: Cells::new(), boolean: items.len() > 0 };
        for (index, item) in items.enumerate() {
            let item = Self::read(&item, depth.checked_sub(1)?)?;
            if index == 0 {
                all.shape.extend_from_slice(&item.shape);
            } else if all.shape[1..] != item.shape[..] {
                return None;
            }
            all.cells.extend_from_slice(&item.cells);
            all.boolean &= item.boolean;
        }
        Some(all)
    }

    /// A masked cell is NaN, whatever lies under the mask.
    fn from_array(array: &Bound<'_, PyUntypedArray>) -> Option<Self> {
        if array.is_exact_instance_of::<PyUntypedArray>() {
            return Self::from_plain_array(array);
        }
        let masked = array.py().import("numpy.ma").ok()?;
        let part = |name| Self::from_plain_array(masked.call_method1(name, (array,)).ok()?.cast().ok()?);
        let (mut numbers, mask) = (part("getdata")?, part("getmaskarray")?);
        numbers
            .cells
            .iter_mut()
            .zip(mask.cells)
            .filter(|(_, mask)| *mask != 0.0)
            .for_each(|(cell, _)| *cell = f64::NAN);
        Some(numbers)
    }

    fn from_plain_array(array: &Bound<'_, PyUntypedArray>) -> Option<Self> {
        let kind = array.dtype().kind();
        let cells = if let Ok(floats) = array.cast::<PyArrayDyn<f64>>()
            && let Ok(cells) = floats.to_vec()
            && array.is_c_contiguous()
        {
            cells.into()
        } else if let Ok(integers) = array.cast::<PyArrayDyn<i64>>()
            && let Ok(cells) = integers.to_vec()
            && array.is_c_contiguous()
        {
            cells.into_iter().map(|cell| cell as f64).collect()
        } else if b"biufO".contains(&kind) {
            let items = array.call_method0("ravel").and_then(|flat| flat.call_method0("tolist")).ok()?;
            items.extract::<Vec<f64>>().ok()?.into()
        } else {
            return None;
        };
        Some(Self { shape: array.shape().into(), cells, boolean: kind == b'b' })
    }
}

/// Reads `object` if `fits` its shape, or else says what was `expected` of it.
fn expect(
    object: &Bound<'_, PyAny>,
    fits: impl Fn(&[usize]) -> bool,
    expected: impl Fn() -> String,
) -> PyResult<Numbers> {
    let Some(numbers) = Numbers::read(object, MOST_NESTING) else {
        return Err(PyTypeError::new_err(format!(
            "{}, not {} {:.60}",
            expected(),
            object.get_type().name()?,
            object.repr()?.to_string()
        )));
    };
    if !fits(&numbers.shape) {
        let shape = PyTuple::new(object.py(), &numbers.shape)?;
        let found = if shape.is_empty() { "a single number".into() } else { format!("an array of shape {shape}") };
        return Err(PyValueError::new_err(format!("{}, not {found}", expected())));
    }
    Ok(numbers)
}

/// A truth value would be read the wrong way round: `x.sum() <= 5` is 1, and so violated, when it holds.
fn margins(numbers: Numbers) -> PyResult<Cells> {
    if numbers.boolean {
        return Err(PyTypeError::new_err(
            "constraints must be numbers that are <= 0 where feasible, not True or False: write `a <= b` as `a - b`",
        ));
    }
    Ok(numbers.cells)
}

/// One candidate's value, as a per-candidate objective returned it.
#[inline]
pub fn value(object: &Bound<'_, PyAny>) -> PyResult<f64> {
    match scalar(object) {
        Some(value) => Ok(value),
        None => Ok(expect(object, <[_]>::is_empty, || "fun must return one real number".into())?.cells[0]),
    }
}

/// Adds one candidate's value, with what its constraints returned.
#[inline]
pub fn push_one(readings: &mut Readings, value: f64, constraints: Option<&Bound<'_, PyAny>>) -> PyResult<()> {
    let expected = || "constraints must return a number or a 1-D array of numbers".into();
    match constraints {
        Some(returned) => readings.push(value, &margins(expect(returned, |shape| shape.len() <= 1, expected)?)?),
        None => readings.push(value, &[]),
    }
    Ok(())
}

/// The summed violation in what known constraints returned for one candidate; infinite if that holds a NaN.
pub fn known_violation(returned: &Bound<'_, PyAny>) -> PyResult<f64> {
    let expected = || "known_constraints must return a number or an array of numbers".into();
    let excess = |margin: &f64| if margin.is_nan() { f64::INFINITY } else { margin.max(0.0) };
    Ok(margins(expect(returned, |_| true, expected)?)?.iter().map(excess).sum())
}

/// The values of `count` candidates. `demand` opens the message if they are wrong.
pub fn values(object: &Bound<'_, PyAny>, count: usize, demand: &str) -> PyResult<Cells> {
    let expected = || format!("{demand} one real number for each row, shape ({count},)");
    Ok(expect(object, |shape| shape == [count], expected)?.cells)
}

/// Adds several candidates' values, with what their constraints returned.
pub fn push_many(readings: &mut Readings, values: &[f64], constraints: Option<&Bound<'_, PyAny>>) -> PyResult<()> {
    let count = values.len();
    let expected = || format!("constraints must give numbers for each row, shape ({count},) or ({count}, m)");
    let margins = match constraints {
        Some(returned) => {
            margins(expect(returned, |shape| shape.len() <= 2 && shape.first() == Some(&count), expected)?)?
        }
        None => Cells::new(),
    };
    let width = margins.len() / count.max(1);
    values.iter().enumerate().for_each(|(row, &value)| readings.push(value, &margins[row * width..][..width]));
    Ok(())
}
