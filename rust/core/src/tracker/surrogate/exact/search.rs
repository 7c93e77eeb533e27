//! Searches the model instead of the objective, for moves that should improve the best solution.

use serde::{Deserialize, Serialize};

use super::elimination::{LARGEST_REGION, Region};
use super::polynomial::Polynomial;
use crate::bits::{self, Row};
use crate::random::Random;
use crate::tracker::linkage::groups::{Bits, difference};
use crate::tracker::shared::Shared;

/// Work, in rough nanoseconds, that each evaluation earns for the search, and the most that can be saved up.
const WAGE: i64 = 8_000;
const MOST_SAVED: i64 = 20_000_000;
const WIDTH: usize = 8;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Search {
    /// Bits near which a weight has changed since they were last searched.
    focus: Vec<usize>,
    /// The best solution when it was last looked at.
    seen: Row,
    credit: i64,
    paid_until: u64,
    /// Some region was too large to solve exactly, so annealing may find more.
    open: bool,
    /// Annealing runs in all, and since the model last changed.
    runs: usize,
    fruitless: usize,
    annealing: Option<Annealing>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Annealing {
    row: Row,
    heat: f64,
    /// Regions suit sparse models and deceptive terms; single flips suit dense models.
    by_regions: bool,
    steps: usize,
    done: usize,
}

impl Search {
    pub fn attend(&mut self, bit: usize) {
        self.focus.push(bit);
        self.fruitless = 0;
    }

    fn earn(&mut self, shared: &Shared) -> bool {
        let evaluations = (shared.clock - std::mem::replace(&mut self.paid_until, shared.clock)).min(1 << 20) as i64;
        self.credit = (self.credit + evaluations * WAGE / (1 + self.fruitless as i64 / 64)).min(MOST_SAVED);
        self.credit > 0
    }

    /// Solves the regions where weights, or the best solution, have changed.
    pub fn near_changes(&mut self, model: &Polynomial, shared: &mut Shared) -> Vec<Bits> {
        if self.seen != shared.best.row {
            self.focus.extend(difference(&self.seen, &shared.best.row));
            self.seen.clone_from(&shared.best.row);
        }
        if self.focus.is_empty() || !self.earn(shared) {
            return Vec::new();
        }
        let best = bits::xor(&shared.best.row, model.anchor());
        let (mut flips, inertia) = (best.clone(), shared.scale.tolerance(0));
        while self.credit > 0
            && let Some(seed) = self.focus.pop()
        {
            let mut region = Region::around(seed, LARGEST_REGION, model);
            let stay = |flipped| if flipped { inertia } else { -inertia };
            self.credit -= region.maximize(&mut flips, model, WIDTH, stay) as i64;
            self.open |= !region.closed;
            let core = if region.closed { region.bits.len() } else { region.bits.len() / 2 };
            self.focus.retain(|bit| !region.bits[..core].contains(bit));
        }
        gains(&best, &flips, model, shared)
    }

    /// Anneals from the best solution, for as long as the credit lasts.
    pub fn anywhere(&mut self, model: &Polynomial, shared: &mut Shared) -> Vec<Bits> {
        while self.open && self.earn(shared) {
            let runs = self.runs;
            let run = self.annealing.get_or_insert_with(|| {
                let typical =
                    model.terms()[..shared.bits].iter().map(|term| term.weight.abs()).sum::<f64>() / shared.bits as f64;
                // Lengths follow the ruler sequence, so that every doubling gets the same effort.
                let by_regions = runs % 2 == 1;
                let shortest = if by_regions { 4 + shared.bits / 16 } else { 32 };
                let steps = shortest << (runs / 2 + 1).trailing_zeros().min(8);
                Annealing {
                    row: shared.best.row.clone(),
                    heat: typical * shared.random.unit(),
                    by_regions,
                    steps,
                    done: 0,
                }
            });
            let heat = run.heat * (0.7 - run.done as f64 / run.steps as f64).max(0.0) + shared.scale.tolerance(0);
            let mut flips = bits::xor(&run.row, model.anchor());
            let step = if run.by_regions { perturb_region } else { sweep };
            self.credit -= step(&mut flips, heat, model, &mut shared.random) as i64;
            (run.row, run.done) = (bits::xor(&flips, model.anchor()), run.done + 1);
            let best = bits::xor(&shared.best.row, model.anchor());
            let ahead = model.predict(&flips) > model.predict(&best) + shared.scale.tolerance(shared.bits);
            if ahead || run.done == run.steps {
                (self.annealing, self.runs, self.fruitless) = (None, runs + 1, self.fruitless + 1);
                let moves = gains(&best, &flips, model, shared);
                if !moves.is_empty() {
                    self.fruitless /= 2;
                    return moves;
                }
            }
        }
        Vec::new()
    }
}

/// Solves a random region under random biases, and returns the work done.
fn perturb_region(flips: &mut [u64], heat: f64, model: &Polynomial, random: &mut Random) -> usize {
    let mut region = Region::around(random.below(model.bits()), LARGEST_REGION / 2, model);
    region.maximize(flips, model, WIDTH - 2, |_| heat * (2.0 * random.unit() - 1.0))
}

/// Offers every bit a flip by the Metropolis rule, and returns the work done.
fn sweep(flips: &mut [u64], heat: f64, model: &Polynomial, random: &mut Random) -> usize {
    for bit in 0..model.bits() {
        if model.effect(flips, bit) >= 0.5 * heat * libm::log(1.0 - random.unit()) && random.below(4) > 0 {
            bits::flip(flips, bit);
        }
    }
    8 * model.terms().len() + 20 * model.bits()
}

/// Splits the way from one point to another into independent moves, and keeps those that gain.
fn gains(from: &[u64], to: &[u64], model: &Polynomial, shared: &Shared) -> Vec<Bits> {
    // The shorter the way, the fewer unknown terms it can meet: flips that add nothing are taken back.
    let mut to = Row::from_slice(to);
    let mut shortened = true;
    while std::mem::take(&mut shortened) {
        for bit in difference(from, &to) {
            if model.effect(&to, bit) >= -shared.scale.tolerance(0) {
                bits::flip(&mut to, bit);
                shortened = true;
            }
        }
    }
    let (mut unvisited, mut moves) = (bits::xor(from, &to), Vec::new());
    for seed in bits::ones(&unvisited.clone()) {
        let (mut part, mut visited) = (Bits::new(), 0);
        let mut reach = |bit: usize, part: &mut Bits| {
            if bits::get(&unvisited, bit) {
                bits::flip(&mut unvisited, bit);
                part.push(bit);
            }
        };
        reach(seed, &mut part);
        while let Some(&bit) = part.get(visited) {
            model.interactions(bit).flat_map(|term| &term.bits).for_each(|&other| reach(other, &mut part));
            visited += 1;
        }
        if !part.is_empty() && model.gain(from, part.iter().copied()) > shared.scale.tolerance(part.len()) {
            moves.push(part);
        }
    }
    moves
}
