//! DIMACS CNF, and WCNF with a top weight, without one, or in the headerless form of 2022.

use super::scanner::{MAX_COUNT, Scanner};
use crate::error::Result;
use crate::landscape::{MAX_BITS, literal};

/// Below this, double precision holds every sum of whole weights exactly.
const EXACT_SUMS: f64 = (1u64 << 53) as f64;

#[derive(Debug, Default, PartialEq)]
pub struct Clauses {
    pub variables: usize,
    /// The negation of each literal: a clause is unsatisfied when all of its negations hold.
    pub negations: Vec<u32>,
    pub lengths: Vec<u32>,
    /// Infinite for a hard clause.
    pub weights: Vec<f64>,
}

struct Format {
    /// The number of clauses, if a header declares it. Only then may a clause span lines.
    declared: Option<i64>,
    last_variable: i64,
    weighted: bool,
    top: f64,
}

pub fn maxsat(text: &str) -> Result<Clauses> {
    let mut scanner = Scanner::new(text);
    let format = header(&mut scanner)?;
    let (mut clauses, mut soft_sum) = (Clauses::default(), 0.0);
    loop {
        let read = clauses.weights.len();
        match format.declared {
            Some(declared) if read == declared as usize => break scanner.end_file(declared, "clauses")?,
            Some(declared) => scanner.next_record(read, declared, "clauses")?,
            None if scanner.advance() => {}
            None => break,
        }
        let weight = weight(&mut scanner, &format)?;
        soft_sum += if weight.is_finite() { weight } else { 0.0 };
        if soft_sum >= EXACT_SUMS {
            return Err(scanner.error("the soft weights must sum to less than 2^53, to be exact in double precision"));
        }
        let length = literals(&mut scanner, &format, &mut clauses.negations)?;
        clauses.lengths.push(length);
        clauses.weights.push(weight);
    }
    clauses.variables = match (format.declared, clauses.negations.iter().max()) {
        (Some(_), _) => format.last_variable as usize,
        (None, Some(&last)) => last as usize / 2 + 1,
        (None, None) => return Err(scanner.error("the file has neither a 'p' line nor a clause with a variable")),
    };
    Ok(clauses)
}

fn header(scanner: &mut Scanner) -> Result<Format> {
    if !scanner.advance() || scanner.peek() != "p" {
        return Ok(Format { declared: None, last_variable: MAX_BITS as i64, weighted: true, top: f64::INFINITY });
    }
    scanner.word();
    let weighted = match scanner.word() {
        "cnf" => false,
        "wcnf" => true,
        other => return Err(scanner.expected("'cnf' or 'wcnf' after 'p'", other)),
    };
    let last_variable = scanner.integer("the number of variables", 1..=MAX_BITS as i64)?;
    let declared = Some(scanner.integer("the number of clauses", 0..=MAX_COUNT)?);
    let top = if weighted && !scanner.line_ended() { scanner.number("the top weight", 1.0)? } else { f64::INFINITY };
    scanner.end_line("the header")?;
    Ok(Format { declared, last_variable, weighted, top })
}

fn weight(scanner: &mut Scanner, format: &Format) -> Result<f64> {
    if !format.weighted {
        return Ok(1.0);
    }
    if scanner.peek() == "h" {
        scanner.word();
        return Ok(f64::INFINITY);
    }
    let what = match format.declared {
        Some(_) => "the clause's weight",
        None => "'h' or the clause's weight (no 'p' line came first)",
    };
    scanner.number(what, 0.0).map(|weight| if weight >= format.top { f64::INFINITY } else { weight })
}

/// Reads a clause up to its closing 0, and returns its length.
fn literals(scanner: &mut Scanner, format: &Format, negations: &mut Vec<u32>) -> Result<u32> {
    let start = negations.len();
    loop {
        if format.declared.is_some() {
            scanner.advance();
        }
        match scanner.integer("a literal or the clause's closing 0", -format.last_variable..=format.last_variable)? {
            0 => return Ok((negations.len() - start) as u32),
            signed => negations.push(literal(signed.unsigned_abs() as u32 - 1, signed < 0)),
        }
    }
}
