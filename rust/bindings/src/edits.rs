//! Whether the candidates of a batch are still those that were asked.

use ecga_core::bits::Rows;
use numpy::{PyArray2, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyFloat, PyList, PyTuple};

use crate::convert::pack;

type Object<'py> = Bound<'py, PyAny>;

/// Containers nested deeper than this are not looked into, since a choice may hold itself.
const DEPTH: usize = 8;

/// A private record of the candidates `x`: the bytes of the packed rows for a matrix of bits, and otherwise a copy.
pub fn record<'py>(x: &Object<'py>, rows: &Rows) -> PyResult<Object<'py>> {
    if x.is_instance_of::<PyList>() {
        return copy(x, DEPTH);
    }
    Ok(PyBytes::new(x.py(), bytemuck::cast_slice(rows.words())).into_any())
}

/// The positions of the candidates in `x`, which should be `count`, that differ from their record.
pub fn edited(x: &Object, record: &Object, count: usize) -> PyResult<Vec<usize>> {
    let all = 0..count;
    if let Ok(record) = record.cast::<PyBytes>() {
        let (record, rows) = (record.as_bytes(), packed(x).ok());
        let bytes: &[u8] = rows.as_ref().map_or(&[], |rows| bytemuck::cast_slice(rows.words()));
        let size = record.len() / count.max(1);
        let kept = |&index: &usize| {
            bytes.len() == record.len() && bytes[index * size..][..size] == record[index * size..][..size]
        };
        return Ok(all.filter(|index| !kept(index)).collect());
    }
    let whole = x.len().is_ok_and(|len| len == all.end);
    let (x, record) = (x.cast::<PyList>().ok().filter(|_| whole), record.cast::<PyList>()?);
    let kept =
        |index| PyResult::Ok(x.is_some() && same(&x.expect("checked").get_item(index)?, &record.get_item(index)?));
    Ok(all.filter(|&index| !kept(index).unwrap_or(false)).collect())
}

fn packed(x: &Object) -> PyResult<Rows> {
    match x.cast::<PyArray2<bool>>() {
        Ok(matrix) if matrix.is_c_contiguous() && !matrix.is_empty() => {
            Ok(Rows::pack(matrix.shape()[1], &matrix.to_vec()?))
        }
        _ => pack(&x.py().import("numpy")?.call_method1("ascontiguousarray", (x, "bool"))?.extract()?),
    }
}

/// Copies the containers and shares all else, so that pickling a batch keeps each object identical to its record.
fn copy<'py>(object: &Object<'py>, depth: usize) -> PyResult<Object<'py>> {
    let Some(depth) = depth.checked_sub(1) else { return Ok(object.clone()) };
    if let Ok(dict) = object.cast_exact::<PyDict>() {
        let copied = dict.copy()?;
        for (key, value) in dict {
            let inner = copy(&value, depth)?;
            if !inner.is(&value) {
                copied.set_item(key, inner)?;
            }
        }
        Ok(copied.into_any())
    } else if let Ok(list) = object.cast::<PyList>() {
        let items = list.iter().map(|item| copy(&item, depth)).collect::<PyResult<Vec<_>>>()?;
        PyList::new(object.py(), items).map(Bound::into_any)
    } else if object.cast::<PyUntypedArray>().is_ok() {
        object.call_method0(pyo3::intern!(object.py(), "copy"))
    } else {
        Ok(object.clone())
    }
}

fn same(object: &Object, record: &Object) -> bool {
    object.is(record) || equal(object, record).unwrap_or(false)
}

fn equal(object: &Object, record: &Object) -> PyResult<bool> {
    if let Ok(record) = record.cast_exact::<PyDict>() {
        let dict = object.cast::<PyDict>()?;
        let kept = |(key, value)| dict.get_item(key).ok().flatten().is_some_and(|item| same(&item, &value));
        Ok(dict.len() == record.len() && record.iter().all(kept))
    } else if let Ok(record) = record.cast::<PyList>() {
        let list = object.cast::<PyList>()?;
        Ok(list.len() == record.len() && list.iter().zip(record).all(|(item, value)| same(&item, &value)))
    } else if let Ok(array) = record.cast::<PyUntypedArray>() {
        let cells = |array: &Object<'_>| array.call_method0(pyo3::intern!(array.py(), "tobytes"))?.extract::<Vec<u8>>();
        let alike = object.cast::<PyUntypedArray>().is_ok_and(|other| other.shape() == array.shape());
        let listed = PyTuple::new(object.py(), [object, record])?;
        Ok(alike && cells(object)? == cells(record)?
            || object.py().import("numpy")?.call_method1("array_equal", listed)?.is_truthy()?)
    } else {
        let nan = |object: &Object| object.cast::<PyFloat>().is_ok_and(|float| float.value().is_nan());
        Ok(nan(object) && nan(record) || object.eq(record)?)
    }
}
