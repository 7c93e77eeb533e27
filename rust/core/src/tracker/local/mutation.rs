//! A neighbourhood of several changes at once, for where no single move gains.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::moves::{self, Changes};
use crate::tracker::shared::Shared;

/// The share of mutations that combine cheap moves.
const CHEAP: f64 = 0.5;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Mutation {
    /// Single moves by what they cost at the best solution, the least first.
    cheapest: Vec<usize>,
    /// Those that are left out until they have been tried again.
    outdated: FxHashSet<usize>,
}

impl Mutation {
    /// After every single move has been tried.
    pub fn new(shared: &mut Shared) -> Self {
        let mut cheapest: Vec<usize> = (0..shared.singles.count()).collect();
        shared.random.shuffle(&mut cheapest);
        let seen = &shared.effects.at_best;
        cheapest.sort_by(|&a, &b| seen[b].effect.total_cmp(&seen[a].effect));
        Self { cheapest, outdated: FxHashSet::default() }
    }

    /// What the moves of these variables cost is no longer known.
    pub fn moved(&mut self, variables: &[usize], shared: &Shared) {
        if !self.cheapest.is_empty() {
            self.outdated.extend(variables.iter().flat_map(|&variable| shared.singles.of(variable)));
            self.cheapest.retain(|single| !self.outdated.contains(single));
        }
    }

    pub fn tried(&mut self, single: usize, shared: &Shared) {
        if self.outdated.remove(&single) {
            let seen = &shared.effects.at_best;
            self.cheapest
                .insert(self.cheapest.partition_point(|&other| seen[other].effect > seen[single].effect), single);
        }
    }

    /// New values for part of a group, for a few variables whose moves cost little, or for any few. It is `widened`
    /// by two more variables where small mutations may be used up.
    pub fn draw(&self, row: &[u64], widened: bool, shared: &mut Shared) -> Changes {
        let (variable, count) =
            (shared.random_variable(), shared.heavy_tailed(if shared.space.is_binary() { 2 } else { 1 }));
        if !widened && self.cheapest.len() > count && shared.random.unit() < CHEAP {
            return self.cheap(count, row, shared);
        }
        let Shared { links, random, .. } = shared;
        let group = if random.below(3) > 0 { links.group_of(variable) } else { &[] };
        let mut variables = if group.is_empty() {
            shared.random_variables(count)
        } else {
            group.iter().copied().filter(|_| random.below(2) == 0).collect()
        };
        if widened || variables.is_empty() {
            variables.extend([shared.random_variable(), shared.random_variable()]);
        }
        moves::varied(&variables, row, &shared.space, &mut shared.random)
    }

    /// Moves that lose little need only a small interaction to gain together. How many are worth a try is unknown,
    /// so each order of magnitude gets the same share.
    fn cheap(&self, count: usize, row: &[u64], shared: &mut Shared) -> Changes {
        let among = count as f64 * libm::pow(self.cheapest.len() as f64 / count as f64, shared.random.unit());
        let ranks = shared.distinct(count, (among.ceil() as usize).min(self.cheapest.len()));
        let Shared { singles, space, random, .. } = shared;
        let change = |rank: usize| {
            let (single, stride) = (self.cheapest[rank], moves::random_stride(random));
            (singles.variable(single), singles.target(single, row, stride, space, random))
        };
        ranks.into_iter().map(change).collect()
    }
}
