//! Repairs for rules on how often each value is used, such as a permutation or a quota, which no single move keeps.

use std::collections::BTreeMap;

use super::repair::{KNOWN, Point, Repair};
use crate::bits::Row;
use crate::error::Result;
use crate::space::Space;

/// Mending takes the square of the variables that have moved, so a point that is farther off is left to the descent.
const MOST_MOVED: usize = 256;
/// A longer cycle is seldom better than the swap that it began with.
const MOST_LINKS: usize = 6;
/// Draws of an even spread, for rules that ask for more than the spread.
const SPREADS: usize = 16;

/// A level, with the class of the variables that can take it.
type Value = (u32, u64);

/// Switches are left to the descent, which weighs their exchanges.
fn exchangeable(space: &Space, variable: usize) -> bool {
    space.domain(variable).last > 1
}

fn value(space: &Space, row: &[u64], variable: usize) -> Value {
    (space.domain(variable).class, space.level(row, variable))
}

/// The values that the `moved` variables have more often in `row` than in `anchor`, and those that they have less often.
fn imbalance(space: &Space, moved: &[usize], row: &[u64], anchor: &[u64]) -> (Vec<Value>, Vec<Value>) {
    let mut lacking: Vec<_> = moved.iter().map(|&variable| value(space, anchor, variable)).collect();
    let surplus = moved.iter().map(|&variable| value(space, row, variable)).filter(|value| {
        let place = lacking.iter().position(|other| other == value);
        place.map(|place| lacking.swap_remove(place)).is_none()
    });
    (surplus.collect(), lacking)
}

fn swapped(space: &Space, row: &[u64], one: usize, other: usize) -> Row {
    let mut swapped = Row::from_slice(row);
    space.set(&mut swapped, one, space.level(row, other));
    space.set(&mut swapped, other, space.level(row, one));
    swapped
}

impl Repair<'_> {
    /// An allowed point that keeps the moves of `row`, and uses each value as often as the anchor does. If that one is
    /// known, another exchange of the variable that gave way takes its place.
    pub fn exchange(&mut self, row: &[u64]) -> Result<Option<Point>> {
        let (mut row, Some(anchor)) = (Row::from_slice(row), self.anchor) else { return Ok(None) };
        let Some(variable) = self.balance(&mut row, anchor) else { return Ok(None) };
        let mut point = self.check(row)?;
        // Cycles follow the estimates of effects, and untried swaps make up for wrong ones.
        if point.violation == KNOWN && self.random.below(2) == 0 {
            for other in self.partners(anchor, variable, anchor) {
                point = self.check(swapped(self.space, anchor, variable, other))?;
                if point.violation != KNOWN {
                    break;
                }
            }
        }
        if point.violation == KNOWN {
            return self.cycle(anchor, variable);
        }
        Ok(point.allowed().then_some(point))
    }

    /// Passes a variable's value on from one hopeful partner to the next, until the point is new (an ejection chain).
    fn cycle(&mut self, anchor: &[u64], mut end: usize) -> Result<Option<Point>> {
        let mut row = Row::from_slice(anchor);
        for _ in 0..MOST_LINKS {
            let Some(&other) = self.partners(&row, end, anchor).first() else { break };
            (row, end) = (swapped(self.space, &row, end, other), other);
            let point = self.check(row.clone())?;
            if point.violation != KNOWN {
                return Ok(point.allowed().then_some(point));
            }
        }
        Ok(None)
    }

    /// The variables that are as in the anchor, and could swap values with this one; the most hopeful first.
    fn partners(&mut self, row: &[u64], variable: usize, anchor: &[u64]) -> Vec<usize> {
        let (space, (class, level)) = (self.space, value(self.space, row, variable));
        let others = (0..space.len()).map(|other| (other, value(space, row, other)));
        let unmoved = others.filter(|&(other, own)| own == (class, space.level(anchor, other)) && own.1 != level);
        let mut hopes: Vec<_> = unmoved
            .map(|(other, (_, to))| (self.hope(row, variable, to) + self.hope(row, other, level), other))
            .collect();
        hopes.sort_by(|a, b| b.0.total_cmp(&a.0));
        hopes.into_iter().map(|(_, other)| other).collect()
    }

    /// Gives the values that `row` lacks to holders of those that it has too often. Returns the last of those holders.
    fn balance(&mut self, row: &mut [u64], anchor: &[u64]) -> Option<usize> {
        let space = self.space;
        let moved: Vec<_> = space.differences(row, anchor).filter(|&variable| exchangeable(space, variable)).collect();
        if moved.len() > MOST_MOVED {
            return None;
        }
        let ((surplus, mut lacking), mut last) = (imbalance(space, &moved, row, anchor), None);
        for extra in surplus {
            let holds = |&variable: &usize| value(space, row, variable) == extra && space.active(row, variable);
            let (newer, older): (Vec<_>, Vec<_>) =
                (0..space.len()).filter(holds).partition(|&holder| space.level(anchor, holder) != extra.1);
            let holders = if older.is_empty() && newer.len() > 1 { newer } else { older };
            let places = || (0..lacking.len()).filter(|&place| lacking[place].0 == extra.0);
            let options = holders.into_iter().flat_map(|holder| places().map(move |place| (holder, place)));
            let hopes = options.map(|(holder, place)| (self.hope(row, holder, lacking[place].1), (holder, place)));
            if let Some((_, (holder, place))) = hopes.max_by(|a, b| a.0.total_cmp(&b.0)) {
                space.set(row, holder, lacking.swap_remove(place).1);
                last = Some(holder);
            }
        }
        last
    }

    /// An allowed point among some in which the variables of each class take its values in turn.
    pub fn spread(&mut self) -> Result<Option<Point>> {
        let (space, mut classes) = (self.space, BTreeMap::<u32, Vec<usize>>::new());
        for variable in (0..space.len()).filter(|&variable| exchangeable(space, variable)) {
            classes.entry(space.domain(variable).class).or_default().push(variable);
        }
        classes.retain(|_, members| members.len() > 1);
        for _ in 0..if classes.is_empty() { 0 } else { SPREADS } {
            let mut row = space.random(self.random);
            for members in classes.values_mut() {
                self.random.shuffle(members);
                let levels = (0..=space.domain(members[0]).last).cycle();
                members.iter().zip(levels).for_each(|(&member, level)| space.set(&mut row, member, level));
            }
            let point = self.check(row)?;
            if point.allowed() {
                return Ok(Some(point));
            }
        }
        Ok(None)
    }
}
