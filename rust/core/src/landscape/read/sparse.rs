//! Two counts, then `i j value` rows, counted from 1: a graph in the Gset or rudy format, or a QUBO of Biq Mac.

use rustc_hash::FxHashSet;

use super::scanner::{MAX_COUNT, Scanner};
use crate::error::Result;
use crate::landscape::MAX_BITS;

/// A graph's edges, or the entries in one triangle of a symmetric matrix.
#[derive(Debug, Default, PartialEq)]
pub struct Sparse {
    pub size: usize,
    /// Two for each value, counted from 0.
    pub ends: Vec<u32>,
    pub values: Vec<f64>,
}

/// What a format's messages call its parts.
struct Words {
    size: &'static str,
    rows: &'static str,
    index: &'static str,
    value: &'static str,
}

pub fn maxcut(text: &str) -> Result<Sparse> {
    let words = Words { size: "vertices", rows: "edges", index: "a vertex", value: "the edge's weight" };
    sparse(text, &words, |from, to| {
        (from == to).then(|| {
            format!(
                "an edge from vertex {from} to itself is never cut; \
                 if this is the diagonal of a QUBO, use read_qubo or --format qubo"
            )
        })
    })
}

pub fn qubo(text: &str) -> Result<Sparse> {
    let words = Words { size: "variables", rows: "entries", index: "a variable", value: "the entry's value" };
    let mut seen = FxHashSet::default();
    sparse(text, &words, |row, column| {
        (!seen.insert((row.min(column), row.max(column))))
            .then(|| format!("variables {row} and {column} have an entry already, which stands for both triangles"))
    })
}

/// `objection` says why a pair of indices cannot belong to this format.
fn sparse(text: &str, words: &Words, mut objection: impl FnMut(u32, u32) -> Option<String>) -> Result<Sparse> {
    let mut scanner = Scanner::new(text);
    scanner.advance();
    let size = scanner.integer(&format!("the number of {}", words.size), 1..=MAX_BITS as i64)?;
    let rows = scanner.integer(&format!("the number of {}", words.rows), 0..=MAX_COUNT)?;
    scanner.end_line(&format!("the numbers of {} and {}", words.size, words.rows))?;
    let mut sparse = Sparse { size: size as usize, ..Sparse::default() };
    for read in 0..rows as usize {
        scanner.next_record(read, rows, words.rows)?;
        let first = scanner.integer(words.index, 1..=size)? as u32;
        let second = scanner.integer(words.index, 1..=size)? as u32;
        sparse.values.push(scanner.number(words.value, f64::NEG_INFINITY)?);
        scanner.end_line(words.value)?;
        if let Some(cause) = objection(first, second) {
            return Err(scanner.error(cause));
        }
        sparse.ends.extend([first - 1, second - 1]);
    }
    scanner.end_file(rows, words.rows)?;
    Ok(sparse)
}
