//! Iterated local search: jumps away from the best solution and climbs back, perhaps to a better one.
//!
//! Where linkage is known the jump stays among linked bits, and so does the climb, which makes it far cheaper.

use serde::{Deserialize, Serialize};
use smallvec::smallvec;

use crate::outcome::Outcome;
use crate::strategy::Solution;
use crate::tracker::linkage::groups::{Bits, difference, flipped};
use crate::tracker::local::descent::Descent;
use crate::tracker::proposers::{Proposer, Request};
use crate::tracker::scheduler::{Claim, URGENT};
use crate::tracker::shared::Shared;

/// Within so few evaluations no model can be relied on to pay.
const INFANCY: u64 = 250;
const MOST_TRIPS: usize = 8;
/// One jump in this many is made without regard to linkage.
const BLIND: usize = 8;

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Trip {
    from: Solution,
    descent: Descent,
    waiting: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct IteratedSearch {
    /// As good as the best solution, and free to drift away from it.
    home: Option<Solution>,
    trips: Vec<Trip>,
}

impl IteratedSearch {
    fn set_out(&mut self, shared: &mut Shared) -> Trip {
        let home = self.home.take().filter(|home| shared.noise.is_none() && home.outcome >= shared.best.outcome);
        let from = self.home.insert(home.unwrap_or_else(|| shared.best.clone())).clone();
        let (seed, size) = (shared.random_bit(), shared.heavy_tailed(3));
        let mut region = shared.links.neighbourhood(seed, 2 * size.min(16), &mut shared.random);
        let jump: Bits = if region.len() < 3 || shared.random.below(BLIND) == 0 {
            region = shared.random_bits(shared.bits);
            region.iter().rev().take(size).copied().collect()
        } else {
            region
                .iter()
                .copied()
                .take(3 * region.len().min(2 * size) / 4)
                .filter(|_| shared.random.below(3) > 0)
                .collect()
        };
        region.sort_by_key(|bit| jump.contains(bit));
        let start = Solution { row: flipped(&from.row, &jump), outcome: Outcome::FAILED };
        let mut descent = Descent::new(start, region.into_iter().map(|bit| smallvec![bit]).collect());
        descent.try_first(Bits::new());
        Trip { from, descent, waiting: false }
    }

    fn arrive(&mut self, trip: &Trip, shared: &mut Shared) {
        let end = &trip.descent.centre;
        if self.home.as_ref().is_none_or(|home| end.outcome >= home.outcome) {
            self.home = Some(end.clone());
        } else if end.outcome > trip.from.outcome {
            // The best has moved on meanwhile, and may gain from this as well.
            shared.suggestions.push(difference(&trip.from.row, &end.row));
        }
    }
}

impl Proposer for IteratedSearch {
    fn claim(&self, shared: &Shared) -> Claim {
        match () {
            _ if !shared.facts.repaired() => Claim::IDLE,
            _ if shared.clock < INFANCY && !shared.scale.constrained() => Claim::urgent(4.0 * URGENT, INFANCY as f64),
            _ if shared.noise.is_some() => Claim::routine(3.0),
            _ => Claim::routine(if shared.explained() { 0.2 } else { 1.0 }),
        }
    }

    fn next(&mut self, shared: &mut Shared) -> Option<Request> {
        let slot = self.trips.iter().position(|trip| !trip.waiting).unwrap_or(self.trips.len());
        if slot == MOST_TRIPS {
            return None;
        }
        let over = |trip: &Trip| trip.descent.settled() || trip.descent.centre.row == trip.from.row;
        if self.trips.get(slot).is_none_or(over) {
            if let Some(trip) = self.trips.get(slot).cloned() {
                self.arrive(&trip, shared);
            }
            let trip = self.set_out(shared);
            self.trips.splice(slot..self.trips.len().min(slot + 1), [trip]);
        }
        self.trips[slot].waiting = true;
        self.trips[slot].descent.next(slot as u64)
    }

    fn take(&mut self, ticket: u64, row: &[u64], outcome: Outcome, _: &mut Shared) {
        let trip = &mut self.trips[ticket as usize];
        trip.waiting = false;
        trip.descent.take(ticket, row, outcome);
    }

    fn changed(&mut self, _: &mut Shared) {
        *self = Self::default();
    }
}
