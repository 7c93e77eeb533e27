//! Iterated local search: jumps away from the best solution and climbs back, perhaps to a better one.
//!
//! Where linkage is known the jump stays among linked bits, and so does the climb, which makes it far cheaper.

use serde::{Deserialize, Serialize};
use smallvec::smallvec;

use super::context::{Context, Request, Source};
use super::descent::Descent;
use super::links::{Bits, difference, flipped};
use crate::outcome::Outcome;
use crate::strategy::Solution;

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
pub struct Kicker {
    /// As good as the best solution, and free to drift away from it.
    home: Option<Solution>,
    trips: Vec<Trip>,
}

impl Kicker {
    fn set_out(&mut self, context: &mut Context) -> Trip {
        let home = self.home.take().filter(|home| context.noise.is_none() && home.outcome >= context.best.outcome);
        let from = self.home.insert(home.unwrap_or_else(|| context.best.clone())).clone();
        let (seed, size) = (context.random_bit(), context.heavy_tailed(3));
        let mut region = context.links.neighbourhood(seed, 2 * size.min(16), &mut context.random);
        let jump: Bits = if region.len() < 3 || context.random.below(BLIND) == 0 {
            region = context.random_bits(context.bits);
            region.iter().rev().take(size).copied().collect()
        } else {
            region
                .iter()
                .copied()
                .take(3 * region.len().min(2 * size) / 4)
                .filter(|_| context.random.below(3) > 0)
                .collect()
        };
        region.sort_by_key(|bit| jump.contains(bit));
        let start = Solution { row: flipped(&from.row, &jump), outcome: Outcome::FAILED };
        let mut descent = Descent::new(start, region.into_iter().map(|bit| smallvec![bit]).collect());
        descent.try_first(Bits::new());
        Trip { from, descent, waiting: false }
    }

    fn arrive(&mut self, trip: &Trip, context: &mut Context) {
        let end = &trip.descent.centre;
        if self.home.as_ref().is_none_or(|home| end.outcome >= home.outcome) {
            self.home = Some(end.clone());
        } else if end.outcome > trip.from.outcome {
            // The best has moved on meanwhile, and may gain from this as well.
            context.suggestions.push(difference(&trip.from.row, &end.row));
        }
    }
}

impl Source for Kicker {
    fn next(&mut self, context: &mut Context) -> Option<Request> {
        let slot = self.trips.iter().position(|trip| !trip.waiting).unwrap_or(self.trips.len());
        if slot == MOST_TRIPS {
            return None;
        }
        let over = |trip: &Trip| trip.descent.settled() || trip.descent.centre.row == trip.from.row;
        if self.trips.get(slot).is_none_or(over) {
            if let Some(trip) = self.trips.get(slot).cloned() {
                self.arrive(&trip, context);
            }
            let trip = self.set_out(context);
            self.trips.splice(slot..self.trips.len().min(slot + 1), [trip]);
        }
        self.trips[slot].waiting = true;
        self.trips[slot].descent.next(slot as u64)
    }

    fn take(&mut self, ticket: u64, row: &[u64], outcome: Outcome, _: &mut Context) {
        let trip = &mut self.trips[ticket as usize];
        trip.waiting = false;
        trip.descent.take(ticket, row, outcome);
    }

    fn changed(&mut self, _: &mut Context) {
        *self = Self::default();
    }
}
