//! The sources of candidates, and what passes between them.

use serde::{Deserialize, Serialize};

use super::climber::Climber;
use super::context::{Context, Source};
use super::frontier::Frontier;
use super::kicker::Kicker;
use super::prober::Prober;
use super::pyramid::Pyramid;
use super::recall::Recall;
use super::referee::Referee;
use super::shift::{LARGEST_TABLE, Shift};
use super::stroll::Stroll;
use super::surrogate::Surrogate;
use super::trader::Trader;
use crate::outcome::Outcome;
use crate::strategy::Solution;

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
pub struct Sources {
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

impl Sources {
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

    pub fn get(&mut self, part: Part) -> &mut dyn Source {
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
    pub fn begin(&mut self, context: &mut Context) {
        self.recall.plan(context);
        if context.noise.is_none() && self.surrogate.proven() && self.has(Part::Shift) {
            self.shift.start(context);
        }
        self.start_stroll(context);
    }

    /// Under noise or on a plateau, but not where the model is so sparse that measuring it again is the quicker repair.
    fn start_stroll(&mut self, context: &mut Context) {
        let sparse = self.surrogate.proven() && !self.surrogate.dense();
        let useful = if context.noise.is_some() { self.climber.repaired() } else { context.on_plateau() && !sparse };
        if useful && !context.scale.constrained() && self.has(Part::Stroll) {
            self.stroll.start(self.surrogate.model(), context);
        }
    }

    /// Shows a new evaluation to the sources that check predictions.
    pub fn observe(&mut self, asker: Option<Part>, row: &[u64], outcome: Outcome, context: &mut Context) {
        if asker != Some(Part::Surrogate) {
            self.surrogate.observe(row, outcome, context);
        }
        self.frontier.observe(row, outcome, context);
    }

    pub fn deliver(&mut self, part: Part, ticket: u64, row: &[u64], outcome: Outcome, context: &mut Context) {
        if part == Part::Climber && self.climber.repaired() && !self.stroll.walking() {
            self.start_stroll(context);
        }
        let recognised = self.recall.recognised();
        self.get(part).take(ticket, row, outcome, context);
        if self.recall.recognised() && !recognised {
            self.shift.cancel();
            self.stroll.cancel();
            self.recall.model().into_iter().for_each(|model| self.surrogate.resume(model));
        }
    }

    /// `settled` is the best solution that is certain to be of the epoch that has ended.
    pub fn changed(&mut self, settled: Option<Solution>, context: &mut Context) {
        let model = self.surrogate.snapshot();
        if self.surrogate.proven() {
            self.shift.learn(self.surrogate.tables(LARGEST_TABLE), context.scale.tolerance(context.bits));
        }
        let unsettled = settled.as_ref().is_none_or(|settled| settled.row != context.best.row);
        let bests = settled.into_iter().chain(unsettled.then(|| context.best.clone()));
        bests.filter(|best| !best.outcome.failed()).for_each(|best| self.recall.remember(best, model.clone()));
        PARTS.into_iter().for_each(|part| self.get(part).changed(context));
    }
}
