//! The sources of candidates, and what passes between them.

use serde::{Deserialize, Serialize};

use super::referee::Referee;
use crate::outcome::Outcome;
use crate::strategy::Solution;
use crate::tracker::knapsack::Frontier;
use crate::tracker::linkage::detection::Prober;
use crate::tracker::linkage::pyramid::Pyramid;
use crate::tracker::local::hill_climbing::Climber;
use crate::tracker::local::iterated::Kicker;
use crate::tracker::local::plateau::Stroll;
use crate::tracker::local::swaps::Trader;
use crate::tracker::memory::environments::Recall;
use crate::tracker::memory::peak_relocation::{LARGEST_TABLE, Shift};
use crate::tracker::shared::{Proposer, Shared};
use crate::tracker::surrogate::exact::Surrogate;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Referee,
    Recall,
    Shift,
    Stroll,
    Frontier,
    Surrogate,
    Climber,
    Kicker,
    Trader,
    Prober,
    Pyramid,
}

pub const PARTS: [Part; 11] = [
    Part::Referee,
    Part::Recall,
    Part::Shift,
    Part::Stroll,
    Part::Frontier,
    Part::Surrogate,
    Part::Climber,
    Part::Kicker,
    Part::Trader,
    Part::Prober,
    Part::Pyramid,
];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Proposers {
    pub referee: Referee,
    pub recall: Recall,
    pub shift: Shift,
    pub stroll: Stroll,
    pub frontier: Frontier,
    pub surrogate: Surrogate,
    pub climber: Climber,
    pub kicker: Kicker,
    pub trader: Trader,
    pub prober: Prober,
    pub pyramid: Pyramid,
    without: Vec<Part>,
}

impl Proposers {
    pub fn new(bits: usize, without: Vec<Part>) -> Self {
        Self {
            referee: Referee::default(),
            recall: Recall::default(),
            shift: Shift::default(),
            stroll: Stroll::default(),
            frontier: Frontier::default(),
            surrogate: Surrogate::new(bits),
            climber: Climber::new(bits),
            kicker: Kicker::default(),
            trader: Trader::new(bits),
            prober: Prober::new(bits),
            pyramid: Pyramid::default(),
            without,
        }
    }

    pub fn get(&mut self, part: Part) -> &mut dyn Proposer {
        match part {
            Part::Referee => &mut self.referee,
            Part::Recall => &mut self.recall,
            Part::Shift => &mut self.shift,
            Part::Stroll => &mut self.stroll,
            Part::Frontier => &mut self.frontier,
            Part::Surrogate => &mut self.surrogate,
            Part::Climber => &mut self.climber,
            Part::Kicker => &mut self.kicker,
            Part::Trader => &mut self.trader,
            Part::Prober => &mut self.prober,
            Part::Pyramid => &mut self.pyramid,
        }
    }

    pub fn has(&self, part: Part) -> bool {
        !self.without.contains(&part)
    }

    /// The first outcome of an epoch is known.
    pub fn begin(&mut self, shared: &mut Shared) {
        self.recall.plan(shared);
        if shared.noise.is_none() && self.surrogate.proven() && self.has(Part::Shift) {
            self.shift.start(shared);
        }
        self.start_stroll(shared);
    }

    /// Under noise or on a plateau, but not where the model is so sparse that measuring it again is the quicker repair.
    fn start_stroll(&mut self, shared: &mut Shared) {
        let sparse = self.surrogate.proven() && !self.surrogate.dense();
        let useful = if shared.noise.is_some() { self.climber.repaired() } else { shared.on_plateau() && !sparse };
        if useful && !shared.scale.constrained() && self.has(Part::Stroll) {
            self.stroll.start(self.surrogate.model(), shared);
        }
    }

    /// Shows a new evaluation to the sources that check predictions.
    pub fn observe(&mut self, asker: Option<Part>, row: &[u64], outcome: Outcome, shared: &mut Shared) {
        if asker != Some(Part::Surrogate) {
            self.surrogate.observe(row, outcome, shared);
        }
        self.frontier.observe(row, outcome, shared);
    }

    pub fn deliver(&mut self, part: Part, ticket: u64, row: &[u64], outcome: Outcome, shared: &mut Shared) {
        if part == Part::Climber && self.climber.repaired() && !self.stroll.walking() {
            self.start_stroll(shared);
        }
        let recognised = self.recall.recognised();
        self.get(part).take(ticket, row, outcome, shared);
        if self.recall.recognised() && !recognised {
            self.shift.cancel();
            self.stroll.cancel();
            self.recall.model().into_iter().for_each(|model| self.surrogate.resume(model));
        }
    }

    /// `settled` is the best solution that is certain to be of the epoch that has ended.
    pub fn changed(&mut self, settled: Option<Solution>, shared: &mut Shared) {
        let model = self.surrogate.snapshot();
        if self.surrogate.proven() {
            self.shift.learn(self.surrogate.tables(LARGEST_TABLE), shared.scale.tolerance(shared.bits));
        }
        let unsettled = settled.as_ref().is_none_or(|settled| settled.row != shared.best.row);
        let bests = settled.into_iter().chain(unsettled.then(|| shared.best.clone()));
        bests.filter(|best| !best.outcome.failed()).for_each(|best| self.recall.remember(best, model.clone()));
        PARTS.into_iter().for_each(|part| self.get(part).changed(shared));
    }
}
