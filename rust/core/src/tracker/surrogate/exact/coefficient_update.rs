//! Orders the measurement of a polynomial's weights, one evaluation each, the likeliest to have changed first.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::polynomial::{Polynomial, Term};
use crate::estimate::update_rate;

/// Terms whose indicators have all changed go first while they change this often, over about so many of them.
const CONTAGIOUS: f64 = 0.15;
const MEMORY: f64 = 16.0;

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
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Queue {
    /// Terms within a misprediction, or all of whose indicators have changed.
    Suspects,
    /// Terms next to a change.
    Adjacent,
    /// Terms that nothing speaks against.
    Rest,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CoefficientUpdate {
    status: Vec<Status>,
    queues: [VecDeque<usize>; 3],
    /// Terms that are not yet measured.
    unmeasured: usize,
    /// Terms from earlier epochs.
    inherited: usize,
    /// How often such a term whose indicators have all changed has changed itself.
    contagion: f64,
    /// Some change has moved an interaction, and not only single indicators.
    pub interactions_move: bool,
}

impl Default for CoefficientUpdate {
    fn default() -> Self {
        Self {
            status: Vec::new(),
            queues: Default::default(),
            unmeasured: 0,
            inherited: 0,
            contagion: 1.0,
            interactions_move: false,
        }
    }
}

impl CoefficientUpdate {
    /// Makes all weights stale. Single indicators are for the caller to [`Self::ask`] for, or to [`Self::enqueue`].
    pub fn begin(&mut self, model: &Polynomial) {
        (self.queues, self.unmeasured) = (Default::default(), model.terms().len());
        (self.status, self.inherited) = (vec![Status::Stale; self.unmeasured], self.unmeasured);
    }

    pub fn complete(&self) -> bool {
        self.unmeasured == 0
    }

    /// Whether terms have been added in this epoch.
    pub fn grown(&self) -> bool {
        self.status.len() > self.inherited
    }

    pub fn measured(&self, id: usize) -> bool {
        matches!(self.status.get(id), Some(Status::Same | Status::Changed))
    }

    /// Whether a term is neither measured nor about to be.
    pub fn stale(&self, id: usize) -> bool {
        self.status[id] == Status::Stale
    }

    /// A weight is what its facets leave unexplained, so they are measured first.
    fn ready(&self, id: usize, model: &Polynomial) -> bool {
        matches!(self.status[id], Status::Stale | Status::Wanted)
            && model.terms()[id].facets.iter().all(|&facet| self.measured(facet))
    }

    fn changed_indicators(&self, term: &Term) -> usize {
        term.indicators.iter().filter(|&&indicator| self.status[indicator] == Status::Changed).count()
    }

    pub fn enqueue(&mut self, queue: Queue, id: usize) {
        self.queues[queue as usize].push_back(id);
    }

    /// Puts a term, which may be new, ahead of the others, with all its subsets.
    pub fn demand(&mut self, id: usize, model: &Polynomial) {
        self.unmeasured += model.terms().len() - self.status.len();
        self.status.resize(model.terms().len(), Status::Stale);
        if self.stale(id) {
            self.status[id] = Status::Wanted;
            model.terms()[id].facets.iter().for_each(|&facet| self.demand(facet, model));
            if self.ready(id, model) {
                self.enqueue(Queue::Suspects, id);
            }
        }
    }

    /// Has a term measured once more, after those next to a change.
    pub fn repeat(&mut self, id: usize) {
        self.unmeasured += usize::from(self.measured(id));
        self.status[id] = Status::Wanted;
        self.enqueue(Queue::Adjacent, id);
    }

    /// Whether a term can be measured now; if so, it counts as asked for.
    pub fn ask(&mut self, id: usize, model: &Polynomial) -> bool {
        let ready = self.ready(id, model);
        if ready {
            self.status[id] = Status::Asked;
        }
        ready
    }

    pub fn next(&mut self, queue: Queue, model: &Polynomial) -> Option<usize> {
        loop {
            let id = self.queues[queue as usize].pop_front()?;
            if self.ask(id, model) {
                return Some(id);
            }
        }
    }

    pub fn record(&mut self, id: usize, changed: bool, model: &Polynomial) {
        let term = &model.terms()[id];
        let inherited_interaction = (model.basis().len()..self.inherited).contains(&id);
        self.interactions_move |= inherited_interaction && changed;
        if inherited_interaction && self.changed_indicators(term) == term.indicators.len() {
            update_rate(&mut self.contagion, changed, MEMORY);
        }
        self.status[id] = if changed { Status::Changed } else { Status::Same };
        self.unmeasured -= 1;
        for &(other, id) in &term.extensions {
            let larger = &model.terms()[id];
            if changed && larger.indicators.len() == 2 && self.stale(other) {
                self.enqueue(if larger.weight == 0.0 { Queue::Adjacent } else { Queue::Suspects }, other);
            }
            if self.ready(id, model) {
                let queue = match self.changed_indicators(larger) {
                    _ if self.status[id] == Status::Wanted => Queue::Suspects,
                    count if count == larger.indicators.len() && self.contagion > CONTAGIOUS => Queue::Suspects,
                    0 if !changed => Queue::Rest,
                    _ => Queue::Adjacent,
                };
                self.enqueue(queue, id);
            }
        }
    }
}
