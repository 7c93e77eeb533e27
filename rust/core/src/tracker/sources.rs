//! The sources of candidates, and the share of the evaluations that each one gets.

use serde::{Deserialize, Serialize};

use super::climber::Climber;
use super::context::{Context, Source};
use super::frontier::Frontier;
use super::kicker::Kicker;
use super::prober::Prober;
use super::pyramid::Pyramid;
use super::recall::{Prospect, Recall};
use super::referee::Referee;
use super::shift::{LARGEST_TABLE, Shift};
use super::stroll::Stroll;
use super::surrogate::{PATIENCE, Surrogate};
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
    Prober,
    Pyramid,
}

pub const PARTS: [Part; 10] = [
    Part::Referee,
    Part::Recall,
    Part::Shift,
    Part::Stroll,
    Part::Frontier,
    Part::Surrogate,
    Part::Climber,
    Part::Kicker,
    Part::Prober,
    Part::Pyramid,
];

/// Claims on the next evaluation: a few that decide much, a repair, and the search that never ends.
const DECISIVE: f64 = 1000.0;
const URGENT: f64 = 40.0;
const ROUTINE: f64 = 1.0;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sources {
    pub referee: Referee,
    pub recall: Recall,
    shift: Shift,
    stroll: Stroll,
    frontier: Frontier,
    pub surrogate: Surrogate,
    climber: Climber,
    kicker: Kicker,
    prober: Prober,
    pyramid: Pyramid,
    /// What each source is owed, in evaluations.
    credits: [f64; PARTS.len()],
    /// Each source's share of the latest improvements.
    merits: [f64; PARTS.len()],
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
            prober: Prober::new(bits),
            pyramid: Pyramid::default(),
            credits: [0.0; PARTS.len()],
            merits: [0.0; PARTS.len()],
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
            Part::Prober => &mut self.prober,
            Part::Pyramid => &mut self.pyramid,
        }
    }

    pub fn claims(&self, context: &Context) -> [f64; PARTS.len()] {
        let Self { surrogate, climber, frontier, .. } = self;
        let only = |condition: bool, claim: f64| if condition { claim } else { 0.0 };
        let awake = surrogate.awake(context) && !self.without.contains(&Part::Surrogate);
        let (modelled, shifting) = (awake && surrogate.proven(), self.shift.busy());
        let strolling = self.stroll.fatigue().is_some_and(|fatigue| fatigue < 1.0);
        // The model is backed while it learns, less and less the longer that takes.
        let backing = only(awake && !surrogate.trusted(), URGENT / (1.0 + (surrogate.debt() / PATIENCE).powi(3)));
        let backing = if frontier.found() && !modelled { backing / URGENT } else { backing };
        let unmodelled = only(climber.repaired() && !modelled, ROUTINE);
        // A population needs a long epoch to pay.
        let maturity = ((context.clock - context.epoch_start) as f64 / (100 * context.bits) as f64).clamp(0.1, 2.0);
        let paying = |part: Part| 1.0 + 2.0 * self.merits[part as usize];
        let mut claims = PARTS.map(|part| match part {
            Part::Referee => only(
                context.noise.is_some() && self.referee.busy(context),
                if climber.repaired() { 8.0 } else { URGENT },
            ),
            Part::Recall => self.recall.prospect().map_or(0.0, |prospect| match prospect {
                Prospect::Alike => DECISIVE,
                Prospect::Unknown => URGENT * (0.2 + 8.0 * self.recall.recurrence()),
                Prospect::Unlike => ROUTINE,
            }),
            Part::Shift => only(shifting, URGENT),
            Part::Stroll => {
                self.stroll.fatigue().map_or(0.0, |fatigue| only(!shifting, URGENT / (1.0 + fatigue.powi(3))))
            }
            Part::Frontier if frontier.bisecting() => DECISIVE,
            Part::Frontier if frontier.found() && context.noise.is_none() && frontier.searching(context) => URGENT,
            Part::Frontier => only(context.noise.is_none() && frontier.searching(context), unmodelled * URGENT / 4.0),
            Part::Surrogate if shifting || strolling || !awake || !(modelled || climber.repaired()) => 0.0,
            Part::Surrogate if surrogate.has_moves() => URGENT,
            Part::Surrogate => backing.max(0.12 * ROUTINE),
            Part::Climber if !climber.repaired() && !modelled => URGENT,
            Part::Climber => {
                only(!shifting, ROUTINE * paying(part) * if modelled || frontier.found() { 1.0 } else { 0.3 })
                    + only(!modelled, URGENT * climber.promise(context))
            }
            Part::Kicker => {
                only(climber.repaired(), ROUTINE * paying(part) * if modelled || frontier.found() { 0.2 } else { 1.0 })
            }
            Part::Prober => unmodelled * (0.1 + 4.0 * self.prober.yield_rate().powi(2)) / (1.0 + backing / 4.0),
            Part::Pyramid => only(
                climber.repaired(),
                ROUTINE * paying(part) * if modelled || frontier.found() { 0.1 } else { maturity },
            ),
        });
        self.without.iter().for_each(|&part| claims[part as usize] = 0.0);
        claims
    }

    /// Shares out one evaluation by the claims, and returns the source that is owed most.
    pub fn choose(&mut self, claims: &[f64; PARTS.len()]) -> Option<Part> {
        let total: f64 = claims.iter().sum();
        let mut chosen: Option<usize> = None;
        for index in (0..PARTS.len()).filter(|&index| claims[index] > 0.0) {
            self.credits[index] = (self.credits[index] + claims[index] / total).clamp(-1.0, 2.0);
            chosen = chosen.filter(|&other| self.credits[other] >= self.credits[index]).or(Some(index));
        }
        self.credits[chosen?] -= 1.0;
        chosen.map(|index| PARTS[index])
    }

    pub fn reward(&mut self, part: Part) {
        if !self.climber.repaired() {
            return;
        }
        self.merits.iter_mut().for_each(|merit| *merit *= 0.75);
        self.merits[part as usize] += 0.25;
    }

    /// Whether evaluations are only exploring, so that little is lost by making several at once.
    pub fn at_leisure(&self, context: &Context) -> bool {
        self.claims(context).iter().all(|&claim| claim < URGENT / 2.0)
    }

    /// The first outcome of an epoch is known.
    pub fn begin(&mut self, context: &mut Context) {
        self.recall.plan(context);
        let starts = |part| context.noise.is_none() && self.surrogate.proven() && !self.without.contains(&part);
        let (shift, stroll) = (starts(Part::Shift), starts(Part::Stroll));
        if shift {
            self.shift.start(context);
        }
        if stroll {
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
        if model.is_some() {
            self.shift.learn(self.surrogate.tables(LARGEST_TABLE), context.scale.tolerance(context.bits));
        }
        let unsettled = settled.as_ref().is_none_or(|settled| settled.row != context.best.row);
        let bests = settled.into_iter().chain(unsettled.then(|| context.best.clone()));
        bests.filter(|best| !best.outcome.failed()).for_each(|best| self.recall.remember(best, model.clone()));
        PARTS.into_iter().for_each(|part| self.get(part).changed(context));
        self.credits.fill(0.0);
    }
}
