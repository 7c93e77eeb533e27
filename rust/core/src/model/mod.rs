//! The marginal product model: learning by minimum description length, and sampling.

mod cost;
mod draw;
mod group;
mod sample;
mod search;
#[cfg(test)]
pub(crate) mod tests;

pub use sample::{Sample, values};

use crate::bits::{self, Rows};
use crate::ensure;
use crate::error::{Interrupt, Result};
use crate::parallel;
use crate::strategy::Groups;

/// The search keeps a gain for each pair of bits: 1.6 GB at this length.
pub const MAX_BITS: usize = 20_000;
pub const MAX_ROWS: usize = 10_000_000;
/// The limit on rows times bits.
pub const MAX_CELLS: usize = 1_000_000_000;

/// A known group of more bits than this is too large for a table, and its bits start apart.
const MAX_KNOWN_GROUP: usize = 10;

/// A partition of the bits, with a distribution over the values of each group.
#[derive(Debug, Clone)]
pub struct Model {
    pub groups: Groups,
    /// For each group, a weight for each of its `2^size` values. Its first member is a value's lowest bit.
    pub weights: Vec<Vec<f64>>,
}

impl Model {
    /// Learns from one or more rows, starting from single bits.
    pub fn learn(rows: &Rows, interrupt: Interrupt) -> Result<Self> {
        check_size("rows", rows.len(), rows.bits())?;
        ensure!(rows.bits() <= MAX_BITS, "a model has at most {MAX_BITS} bits, not {}", rows.bits());
        Self::search(&Sample::of(rows, interrupt)?, &[], interrupt)
    }

    /// The model that the greedy search finds, starting from the disjoint `known` groups and single bits.
    pub fn search(sample: &Sample, known: &[Vec<usize>], interrupt: Interrupt) -> Result<Self> {
        search::greedy(sample, complete(known, sample.bits(), MAX_KNOWN_GROUP), interrupt)
    }

    /// The model with these groups whose weights are the sample's counts.
    pub fn fit(sample: &Sample, groups: Groups, interrupt: Interrupt) -> Result<Self> {
        let mut weights = vec![Vec::new(); groups.len()];
        let tables = groups.iter().zip(&mut weights).collect();
        parallel::try_for_each(256 * sample.blocks() * groups.len(), tables, interrupt, |(members, weights)| {
            weights.extend(sample.histogram(members).into_iter().map(f64::from));
        })?;
        Ok(Self { groups, weights })
    }

    /// Checks a model that comes from outside.
    pub fn new(groups: Groups, weights: Vec<Vec<f64>>) -> Result<Self> {
        check_partition(&groups, groups.iter().map(Vec::len).sum::<usize>().max(1))?;
        let fits = |(members, weights): (&Vec<usize>, &Vec<f64>)| {
            let sized = members.len() < 32 && weights.len() == 1 << members.len();
            sized && weights.iter().all(|&weight| weight >= 0.0) && weights.iter().sum::<f64>().is_normal()
        };
        ensure!(
            groups.len() == weights.len() && groups.iter().zip(&weights).all(fits),
            "probabilities must hold, for each group, 2^size finite numbers that are not negative and not all zero"
        );
        Ok(Self { groups, weights })
    }

    /// The description length in bits, if the weights are counts.
    pub fn description_length(&self) -> f64 {
        let tables = self.groups.iter().zip(&self.weights);
        tables.map(|(members, counts)| cost::description_length(members.len(), counts.iter().copied())).sum()
    }
}

/// Those of the disjoint `groups` that have at most `largest` bits, and every other bit by itself, in order.
pub fn complete(groups: &[Vec<usize>], bits: usize, largest: usize) -> Groups {
    let mut partition: Groups = groups.iter().filter(|group| (1..=largest).contains(&group.len())).cloned().collect();
    let mut alone = vec![true; bits];
    partition.iter().flatten().for_each(|&bit| alone[bit] = false);
    partition.extend((0..bits).filter(|&bit| alone[bit]).map(|bit| vec![bit]));
    partition.sort_unstable();
    partition
}

/// The description length, in bits, of `rows` under any partition.
pub fn description_length(rows: &Rows, groups: &Groups, interrupt: Interrupt) -> Result<f64> {
    check_size("rows", rows.len(), rows.bits())?;
    check_partition(groups, rows.bits())?;
    let sample = Sample::of(rows, interrupt)?;
    let length = |members: &Vec<usize>| {
        parallel::poll(interrupt)?;
        let counts =
            if members.len() <= 16 { sample.histogram(members) } else { occurring_counts(rows, members, interrupt)? };
        Ok(cost::description_length(members.len(), counts.into_iter().map(f64::from)))
    };
    groups.iter().map(length).sum()
}

/// The counts of a group that has too many values for a table.
fn occurring_counts(rows: &Rows, members: &[usize], interrupt: Interrupt) -> Result<Vec<u32>> {
    let mut values = Rows::zeros(members.len(), rows.len());
    for (value, row) in values.iter_mut().zip(rows.iter()) {
        (0..members.len()).filter(|&place| bits::get(row, members[place])).for_each(|place| bits::flip(value, place));
    }
    Ok(sample::distinct(values.iter().map(|value| (value, 1)), interrupt)?
        .into_iter()
        .map(|(_, count)| count)
        .collect())
}

/// Refuses a matrix that is empty or too large. `name` is what the user calls its number of rows.
pub fn check_size(name: &str, rows: usize, bits: usize) -> Result<()> {
    ensure!((1..=MAX_ROWS).contains(&rows), "{name} must number from 1 to {MAX_ROWS}, not {rows}");
    ensure!(
        rows.saturating_mul(bits) <= MAX_CELLS,
        "{name} times bits must be at most {MAX_CELLS}, not {rows} x {bits}"
    );
    Ok(())
}

fn check_partition(groups: &Groups, bits: usize) -> Result<()> {
    let rule = format!("groups must hold each bit from 0 to {} exactly once", bits - 1);
    ensure!(groups.iter().all(|group| !group.is_empty()), "{rule}, and none may be empty");
    let mut seen = vec![false; bits];
    for &bit in groups.iter().flatten() {
        ensure!(bit < bits, "{rule}, but they hold {bit}");
        ensure!(!std::mem::replace(&mut seen[bit], true), "{rule}, but {bit} occurs twice");
    }
    let missing = seen.iter().position(|&seen| !seen);
    ensure!(missing.is_none(), "{rule}, but {} is missing", missing.unwrap_or(0));
    Ok(())
}
