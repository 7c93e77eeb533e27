//! Starting afresh without a change: in another context, or under other prices and rules.

use super::Monitor;
use super::failures::Failures;
use super::incumbent::Incumbent;
use super::sample::Evaluation;
use crate::outcome::Outcome;
use crate::strategy::Solution;

impl Monitor {
    #[inline]
    pub fn noisy(&self) -> bool {
        self.race.is_some()
    }

    /// Whether the recommendation waits for its first evaluation since a change.
    pub fn stale(&self) -> bool {
        self.incumbent.stale()
    }

    /// Evaluations since the last change.
    pub fn age(&self) -> u64 {
        self.now - self.changed_at.unwrap_or(0)
    }

    pub fn assume_noise(&mut self) {
        self.settings.noisy = Some(true);
    }

    fn start_afresh(&mut self) {
        let changed_at = self.changed_at;
        self.outdate();
        (self.changed_at, self.incumbent) = (changed_at, Incumbent::new(self.settings.margin));
    }

    /// Drops all that was measured. The recommendation stays, without a value, and is not evaluated for one: the
    /// context may be new at every evaluation.
    pub fn drop_value(&mut self) {
        let held = self.incumbent.held().map(|held| held.row.clone());
        self.start_afresh();
        held.inspect(|row| self.recommend(row, Some(Outcome::FAILED)));
    }

    /// Drops every point, and keeps what is known of the noise. `best`, of the new space, is evaluated first.
    pub fn leave_space(&mut self, best: Option<&[u64]>) {
        self.start_afresh();
        self.failures = Failures::default();
        best.inspect(|row| self.recommend(row, None));
    }

    /// Drops all that was measured, and recommends `best`. If that has no value, it is evaluated first.
    pub fn restate(&mut self, best: Option<&Solution>) {
        let confidence = best.is_some_and(|best| self.incumbent.is(&best.row)).then_some(self.confidence);
        self.start_afresh();
        let Some(Solution { row, outcome }) = best else { return };
        self.recommend(row, (!outcome.failed()).then_some(*outcome));
        if !outcome.failed() {
            self.confidence = confidence.unwrap_or_default();
            self.race.iter_mut().for_each(|race| race.admit(Evaluation { row, outcome: *outcome, constraints: &[] }));
        }
    }
}
