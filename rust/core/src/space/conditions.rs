//! Variables that are active only at some values of others.

use serde::{Deserialize, Serialize};

use super::{Block, Declaration, Space, Value};
use crate::ensure;
use crate::error::{Error, Result};

/// Holds where the one variable of the declaration `on` is active and has one of the `values`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    pub on: usize,
    pub values: Vec<Value>,
}

/// A condition in terms of levels, which are sorted.
#[derive(Debug)]
pub(super) struct Gate {
    pub on: usize,
    levels: Vec<u64>,
}

impl Gate {
    pub fn new(name: &str, Condition { on, values }: &Condition, declarations: &[Declaration]) -> Result<Self> {
        let parent = &declarations[*on];
        let level = |value: &Value| {
            let fault = || format!("when of {name:?} lists {}, which is no value of {:?}", value.real(), parent.name);
            parent.values.level(*value).ok_or_else(|| Error::Invalid(fault()))
        };
        let mut levels = values.iter().map(level).collect::<Result<Vec<_>>>()?;
        levels.sort_unstable();
        Ok(Self { on: *on, levels })
    }
}

/// The declarations, each before those that it depends on, and otherwise in their own order.
pub(super) fn dependents_first(declarations: &[Declaration]) -> Result<Vec<usize>> {
    let mut dependents = vec![0; declarations.len()];
    declarations.iter().flat_map(|each| &each.when).for_each(|condition| dependents[condition.on] += 1);
    let mut order: Vec<usize> = (0..declarations.len()).filter(|&index| dependents[index] == 0).collect();
    let mut done = 0;
    while let Some(&index) = order.get(done) {
        for condition in &declarations[index].when {
            dependents[condition.on] -= 1;
            order.extend((dependents[condition.on] == 0).then_some(condition.on));
        }
        done += 1;
    }
    let stuck = declarations.iter().zip(dependents).filter(|(each, left)| *left > 0 && !each.when.is_empty());
    let names: Vec<&str> = stuck.map(|(each, _)| each.name.as_str()).take(20).collect();
    ensure!(names.is_empty(), "the conditions given by when form a cycle among {names:?}");
    Ok(order)
}

impl Space {
    /// Whether any variable has a condition.
    #[inline]
    pub fn is_conditional(&self) -> bool {
        self.tables.conditional
    }

    /// The variables that a variable's conditions name.
    pub fn conditions(&self, variable: usize) -> impl Iterator<Item = usize> + '_ {
        self.block(variable).gates.iter().map(|gate| self.tables.blocks[gate.on].variables.start)
    }

    /// Whether a variable's conditions hold at a point.
    #[inline]
    pub fn active(&self, row: &[u64], variable: usize) -> bool {
        !self.is_conditional() || self.holds(row, self.block(variable), &mut Vec::new())
    }

    /// `passed` lists the blocks found active, so that one reached by many paths is looked at once.
    fn holds(&self, row: &[u64], block: &Block, passed: &mut Vec<usize>) -> bool {
        block.gates.iter().all(|gate| {
            let parent = &self.tables.blocks[gate.on];
            self.open(row, gate)
                && (parent.gates.is_empty() || passed.contains(&gate.on) || {
                    passed.push(gate.on);
                    self.holds(row, parent, passed)
                })
        })
    }

    fn open(&self, row: &[u64], gate: &Gate) -> bool {
        let parent = &self.tables.blocks[gate.on];
        gate.levels.binary_search(&parent.code.read(row, parent.offset)).is_ok()
    }

    /// Whether each declaration is active at a point.
    pub fn activity(&self, row: &[u64]) -> Vec<bool> {
        let mut active = vec![true; self.tables.blocks.len()];
        for &index in self.tables.dependents_first.iter().rev() {
            active[index] = self.tables.blocks[index].gates.iter().all(|gate| active[gate.on] && self.open(row, gate));
        }
        active
    }
}
