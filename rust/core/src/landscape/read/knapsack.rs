//! The count, the capacity, then `profit weight` rows. Pisinger's files end with a solution, which must fit.

use super::scanner::Scanner;
use crate::error::{Error, Result};
use crate::landscape::MAX_BITS;

/// The share by which a solution may pass the capacity, since weights are written rounded.
const ROUNDING: f64 = 1e-6;

#[derive(Debug, Default, PartialEq)]
pub struct Items {
    pub profits: Vec<f64>,
    pub weights: Vec<f64>,
    pub capacity: f64,
}

pub fn knapsack(text: &str) -> Result<Items> {
    if let Some(line) = text.lines().position(heads_swapped_columns) {
        return Err(Error::Invalid(format!("line {}: the columns are headed weight first", line + 1)));
    }
    let mut scanner = Scanner::new(text);
    scanner.advance();
    let count = scanner.integer("the number of items", 1..=MAX_BITS as i64)?;
    scanner.advance();
    let mut items = Items { capacity: scanner.number("the capacity", 0.0)?, ..Items::default() };
    scanner.end_line("the capacity")?;
    for read in 0..count as usize {
        scanner.next_record(read, count, "items")?;
        items.profits.push(scanner.number("the item's profit", 0.0)?);
        items.weights.push(scanner.number("the item's weight", 0.0)?);
        scanner.end_line("an item's profit and weight")?;
    }
    if scanner.advance() {
        check_solution(&mut scanner, &items)?;
    }
    scanner.end_file(count, "items")?;
    Ok(items)
}

/// Whether a line is a comment such as `# weight value`.
fn heads_swapped_columns(line: &str) -> bool {
    let Some(comment) = line.trim_start().strip_prefix(['#', '%', 'c']) else { return false };
    let comment = comment.to_lowercase();
    let words = comment.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    matches!(words.map(|word| word.trim_end_matches('s')).collect::<Vec<_>>()[..], ["weight", "profit" | "value"])
}

fn check_solution(scanner: &mut Scanner, Items { weights, capacity, .. }: &Items) -> Result<()> {
    let chosen = |weight: &f64| match scanner.word() {
        "0" => Some(0.0),
        "1" => Some(*weight),
        _ => None,
    };
    let (count, load) = (weights.len(), weights.iter().map(chosen).sum::<Option<f64>>());
    let cause = match load.filter(|_| scanner.line_ended()) {
        Some(load) if load <= capacity * (1.0 + ROUNDING) => return Ok(()),
        Some(load) => {
            format!("this solution weighs {load}, above the capacity of {capacity}, so the columns may be swapped")
        }
        None => format!("the header declares {count} items, and only a line of {count} zeros and ones may follow"),
    };
    Err(scanner.error(cause))
}
