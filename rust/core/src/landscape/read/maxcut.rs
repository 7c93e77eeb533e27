//! The Gset or rudy format: the numbers of vertices and edges, then `from to weight` rows, counted from 1.

use super::scanner::{MAX_COUNT, Scanner};
use crate::error::Result;
use crate::landscape::MAX_BITS;

#[derive(Debug, Default, PartialEq)]
pub struct Graph {
    pub vertices: usize,
    /// Two for each edge, counted from 0.
    pub ends: Vec<u32>,
    pub weights: Vec<f64>,
}

pub fn maxcut(text: &str) -> Result<Graph> {
    let mut scanner = Scanner::new(text);
    scanner.advance();
    let vertices = scanner.integer("the number of vertices", 1..=MAX_BITS as i64)?;
    let edges = scanner.integer("the number of edges", 0..=MAX_COUNT)?;
    scanner.end_line("the numbers of vertices and edges")?;
    let mut graph = Graph { vertices: vertices as usize, ..Graph::default() };
    for read in 0..edges as usize {
        scanner.next_record(read, edges, "edges")?;
        for _ in 0..2 {
            graph.ends.push(scanner.integer("a vertex", 1..=vertices)? as u32 - 1);
        }
        graph.weights.push(scanner.number("the edge's weight", f64::NEG_INFINITY)?);
        scanner.end_line("an edge's two vertices and weight")?;
    }
    scanner.end_file(edges, "edges")?;
    Ok(graph)
}
