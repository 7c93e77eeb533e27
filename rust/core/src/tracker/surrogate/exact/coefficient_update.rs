//! Measures the weights of a polynomial's terms, one evaluation each, the likeliest to have changed first.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::polynomial::{Polynomial, Term};
use crate::estimate::update_rate;
use crate::tracker::linkage::groups::Bits;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
enum Status {
    /// Its weight is from an earlier epoch, and is believed for now.
    #[default]
    Stale,
    /// Stale, and known to be part of a misprediction.
    Wanted,
    Asked,
    Same,
    Changed,
}

/// In order of precedence.
#[derive(Debug, Clone, Copy)]
pub enum Queue {
    /// Terms within a misprediction, or all of whose facets have changed.
    Suspects,
    Singles,
    Rest,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CoefficientUpdate {
    status: Vec<Status>,
    queues: [VecDeque<usize>; 3],
    /// Terms that are not yet measured.
    unmeasured: usize,
    /// How often a term whose bits have all changed has changed itself.
    contagion: f64,
}

impl Default for CoefficientUpdate {
    fn default() -> Self {
        Self { status: Vec::new(), queues: Default::default(), unmeasured: 0, contagion: 1.0 }
    }
}

impl CoefficientUpdate {
    /// Flips that cost least come first: they are the likeliest to gain now.
    pub fn begin(&mut self, model: &Polynomial, mut singles: Bits) {
        singles.sort_by(|&a, &b| model.terms()[b].weight.total_cmp(&model.terms()[a].weight));
        // Those that the last epoch was too short for go before all.
        singles.sort_by_key(|&bit| self.status.get(bit).is_some() && self.measured(bit));
        self.queues = [VecDeque::new(), singles.into_iter().collect(), VecDeque::new()];
        self.unmeasured = model.terms().len();
        self.status = vec![Status::Stale; self.unmeasured];
    }

    pub fn complete(&self) -> bool {
        self.unmeasured == 0
    }

    pub fn has(&self, queue: Queue) -> bool {
        !self.queues[queue as usize].is_empty()
    }

    pub fn measured(&self, id: usize) -> bool {
        matches!(self.status[id], Status::Same | Status::Changed)
    }

    /// A weight is what its facets leave unexplained, so they are measured first.
    fn ready(&self, id: usize, model: &Polynomial) -> bool {
        matches!(self.status[id], Status::Stale | Status::Wanted)
            && model.terms()[id].facets.iter().all(|&facet| self.measured(facet))
    }

    fn all_bits_changed(&self, id: usize, model: &Polynomial) -> bool {
        model.terms()[id].bits.iter().all(|&bit| self.status[bit] == Status::Changed)
    }

    /// Puts a term, which may be new, ahead of the others, with all its subsets.
    pub fn demand(&mut self, id: usize, model: &Polynomial) {
        self.unmeasured += model.terms().len() - self.status.len();
        self.status.resize(model.terms().len(), Status::Stale);
        if self.status[id] == Status::Stale {
            self.status[id] = Status::Wanted;
            model.terms()[id].facets.iter().for_each(|&facet| self.demand(facet, model));
            if self.ready(id, model) {
                self.queues[Queue::Suspects as usize].push_back(id);
            }
        }
    }

    pub fn next(&mut self, queue: Queue, model: &Polynomial) -> Option<usize> {
        loop {
            let id = self.queues[queue as usize].pop_front()?;
            if self.ready(id, model) {
                self.status[id] = Status::Asked;
                return Some(id);
            }
        }
    }

    pub fn record(&mut self, id: usize, changed: bool, model: &Polynomial) {
        if id >= model.bits() && self.all_bits_changed(id, model) {
            update_rate(&mut self.contagion, changed, 16.0);
        }
        self.status[id] = if changed { Status::Changed } else { Status::Same };
        self.unmeasured -= 1;
        for &(other, larger) in &model.terms()[id].extensions {
            let Term { bits, weight, .. } = &model.terms()[larger];
            if changed && bits.len() == 2 && *weight != 0.0 && self.status[other] == Status::Stale {
                self.queues[Queue::Suspects as usize].push_back(other);
            }
            if self.ready(larger, model) {
                let likely = self.contagion > 0.15 && self.all_bits_changed(larger, model);
                let queue = if likely || self.status[larger] == Status::Wanted { Queue::Suspects } else { Queue::Rest };
                self.queues[queue as usize].push_back(larger);
            }
        }
    }
}
