//! One call's worth of asking and telling: its limits, and the loop over a native landscape.

use std::time::Instant;

use super::readings::Readings;
use super::session::Session;
use super::{Batch, PROBE};
use crate::error::{Interrupt, Result};
use crate::landscape::Landscape;
use crate::outcome::Direction;
use crate::strategy::Proposals;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Stop {
    Target,
    Exhausted,
    Budget,
    Time,
}

#[derive(Debug, Clone)]
pub struct Run {
    /// Evaluations left.
    pub budget: u64,
    pub deadline: Option<Instant>,
    /// When to hand control back, between batches. The run goes on unchanged afterwards.
    pub pause: Instant,
    pub target: Option<f64>,
    /// Whether it ends once every point of the space has been tried.
    pub finite: bool,
    /// `None` leaves the size of each batch to the optimiser.
    pub batch_size: Option<usize>,
    pub vectorized: bool,
    /// Whether a batch has been asked. What was found before may be out of date, so it ends no run by itself.
    pub begun: bool,
}

impl Run {
    /// Whether to leave the rest of a batch, given the readings of its rows so far.
    #[inline]
    pub fn cut_short(&self, direction: Direction, readings: &Readings) -> bool {
        let last = readings.values.last().zip(readings.violations.last());
        last.is_some_and(|(&value, &violation)| self.hits(direction, value, violation))
            || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    fn hits(&self, direction: Direction, value: f64, violation: f64) -> bool {
        self.target.is_some_and(|target| violation == 0.0 && direction.orient(value) >= direction.orient(target))
    }

    /// Whether there is nothing left to look for.
    fn done(&self, session: &Session) -> Option<Stop> {
        let optimizer = &session.optimizer;
        let direction = optimizer.settings.direction;
        let hit = optimizer.best().is_some_and(|(_, value, violation)| self.hits(direction, value, violation));
        if hit && !optimizer.monitor.pressed() {
            return Some(Stop::Target);
        }
        (self.finite && optimizer.exhausted()).then_some(Stop::Exhausted)
    }

    pub fn stop(&self, session: &Session) -> Option<Stop> {
        let trusted = self.begun || !session.optimizer.settings.detect;
        self.done(session)
            .filter(|_| trusted)
            .or((self.budget == 0).then_some(Stop::Budget))
            .or(self.deadline.filter(|&deadline| Instant::now() >= deadline).map(|_| Stop::Time))
    }

    /// Whether to go on to another batch now.
    #[inline]
    pub fn goes_on(&self, session: &Session) -> bool {
        self.stop(session).is_none() && Instant::now() < self.pause
    }

    /// The next batch, or a share of it if it is spread over several `ways`; none while others are outstanding.
    pub fn ask<'a>(
        &mut self,
        session: &'a mut Session,
        ways: usize,
        interrupt: Interrupt,
    ) -> Result<Option<&'a Batch>> {
        if !std::mem::replace(&mut self.begun, true) && self.done(session).is_some() {
            return Ok(Some(recheck(session)));
        }
        let size = self.batch_size.unwrap_or_else(|| session.optimizer.natural_batch(self.vectorized));
        session.ask(self.budget.min(size as u64).div_ceil(ways as u64) as usize, interrupt)
    }

    /// The next batch of a run that evaluates one at a time, and so waits for nobody else's.
    pub fn ask_alone<'a>(&mut self, session: &'a mut Session, interrupt: Interrupt) -> Result<&'a Batch> {
        session.supersede_all();
        Ok(self.ask(session, 1, interrupt)?.expect("no batch is outstanding"))
    }

    pub fn tell(&mut self, session: &mut Session, id: u64, readings: &Readings, interrupt: Interrupt) -> Result<()> {
        self.budget -= readings.values.len() as u64;
        session.tell(id, readings, interrupt)
    }

    /// Evaluates one batch or more, until it is time to stop or pause.
    pub fn solve(&mut self, session: &mut Session, landscape: &Landscape, interrupt: Interrupt) -> Result<()> {
        let mut readings = Readings::default();
        loop {
            let batch = self.ask_alone(session, interrupt)?;
            let id = batch.id;
            landscape.evaluate(&batch.proposals.rows, &mut readings.values, &mut readings.violations);
            self.tell(session, id, &readings, interrupt)?;
            if !self.goes_on(session) {
                return Ok(());
            }
        }
    }
}

/// A probe of the recommendation, in case the objective has changed since the last call.
fn recheck(session: &mut Session) -> &Batch {
    let optimizer = &mut session.optimizer;
    let (held, bits) = (optimizer.incumbent.held(), optimizer.settings.start.bits);
    held.into_iter().for_each(|held| optimizer.monitor.doubt(held.clone()));
    let mut proposals = Proposals::new(bits);
    proposals.push(&optimizer.monitor.probe(held, bits), PROBE);
    optimizer.ledger.open(optimizer.counters.epoch, proposals)
}
