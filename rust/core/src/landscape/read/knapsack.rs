//! The count, the capacity, then `profit weight` rows. Pisinger's files end with a solution, which is skipped.

use super::scanner::Scanner;
use crate::error::Result;
use crate::landscape::MAX_BITS;

#[derive(Debug, Default, PartialEq)]
pub struct Items {
    pub profits: Vec<f64>,
    pub weights: Vec<f64>,
    pub capacity: f64,
}

pub fn knapsack(text: &str) -> Result<Items> {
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
        let solution = (0..count).all(|_| matches!(scanner.word(), "0" | "1")) && scanner.line_ended();
        if !solution {
            let cause =
                format!("the header declares {count} items, and only a line of {count} zeros and ones may follow");
            return Err(scanner.error(cause));
        }
    }
    scanner.end_file(count, "items")?;
    Ok(items)
}
