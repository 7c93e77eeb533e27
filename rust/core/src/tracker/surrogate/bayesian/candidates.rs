//! Chooses the points of a pool: the model's optimum, the alternatives that may yet beat it, and bolder trials.

use super::inputs::{Inputs, Point};
use super::moves::{Links, Move, climb};
use super::pool::doubt;
use super::predictor::Marginals;
use super::surface::Surface;
use super::tune;
use crate::random::Random;

/// Moves whose variance is computed, and those of them that are kept as alternatives.
const CONSIDERED: usize = 192;
const ALTERNATIVES: usize = 112;
/// Points that make several moves at once, and so inform about them all.
const TRIALS: usize = 56;
const EARLIER_POINTS: usize = 16;

/// The first point is the model's optimum.
pub struct Candidates {
    pub points: Vec<Point>,
    pub marginals: Marginals,
}

fn logistic(random: &mut Random) -> f64 {
    let share = random.unit().max(f64::MIN_POSITIVE);
    0.55 * libm::log(share / (1.0 - share))
}

/// The moves that gain most in one draw of an inflated posterior, as in Thompson sampling.
fn trial(moves: &[(Move, f64, f64)], variables: usize, random: &mut Random) -> Move {
    let boldness = libm::pow(tune!("bold", 4.0), random.unit());
    let size = 2.0 * libm::pow(variables as f64 / 2.0, random.unit());
    let mut gains: Vec<_> = moves
        .iter()
        .map(|(changes, mean, deviation)| (mean / deviation + boldness * logistic(random), changes))
        .collect();
    gains.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let mut trial = Move::new();
    for (gain, changes) in gains {
        if trial.len() as f64 >= size || gain < 0.0 && trial.len() >= 2 {
            break;
        }
        if changes.iter().all(|(variable, _)| trial.iter().all(|(other, _)| other != variable)) {
            trial.extend_from_slice(changes);
        }
    }
    trial
}

/// Random values for two or more variables.
fn jump(inputs: &Inputs, random: &mut Random) -> Move {
    let size = 2.0 * libm::pow(1.0 + inputs.variables() as f64 / 4.0, random.unit());
    let change = |_| {
        let variable = random.below(inputs.variables());
        (variable, inputs.random_coordinate(variable, random))
    };
    (0..size as usize).map(change).collect()
}

/// All of the `known` points are included; there is at least one.
pub fn choose(known: Vec<Point>, links: &Links, surface: &mut Surface, random: &mut Random) -> Candidates {
    let inputs = surface.inputs;
    // An earlier point may be the better start, as when its context or its regime has come back.
    let (records, now) = (&surface.objective.regression.records, &known[0][inputs.variables()..]);
    let earlier =
        (0..EARLIER_POINTS).map(|_| [&records[random.below(records.len())].point[..inputs.variables()], now].concat());
    let starts: Vec<_> = known.iter().cloned().chain(earlier).collect();
    let starts: Vec<_> = starts.iter().map(|point| surface.moved(point, &[], random)).collect();
    let mut starts: Vec<_> = starts.into_iter().map(|point| (surface.expect(&point).outcome(), point)).collect();
    starts.sort_by_key(|(outcome, _)| std::cmp::Reverse(*outcome));
    let start = starts.into_iter().map(|(_, point)| point).find(|point| surface.allows(point));
    let (mut summit, mut others) =
        (climb(start.unwrap_or_else(|| known[0].clone()), None, links, surface, random), known);
    for _ in 0..tune!("restarts", 2.0) as usize {
        let changes = jump(inputs, random);
        let mut other =
            climb(surface.moved(&summit.point, &changes, random), Some(changes[0].0), links, surface, random);
        if surface.allows(&other.point) {
            if other.expectation.outcome() > summit.expectation.outcome() {
                std::mem::swap(&mut summit, &mut other);
            }
            others.push(other.point);
        }
    }
    let centre = summit.point;
    surface.move_base(&centre);

    summit.moves.retain(|(changes, _)| changes.iter().any(|&(variable, to)| centre[variable] != to));
    random.shuffle(&mut summit.moves);
    summit.moves.truncate(tune!("considered", 160.0) as usize);
    let near = summit.moves.iter().map(|(changes, _)| surface.moved(&centre, changes, random));
    let near: Vec<Point> = [centre.clone()].into_iter().chain(near).collect();
    let marginals = surface.objective.marginals(&near);
    let deviations = (0..near.len()).map(|index| marginals.deviation_from_base(index)).collect::<Vec<_>>();
    let lead = |index: usize| marginals.means[index] - surface.price(&near[index]).0;
    let feasible =
        |index: usize| summit.moves[index - 1].1.outcome().violation <= summit.expectation.outcome().violation;
    let promise = |index: usize| {
        let promise = doubt((lead(index) - lead(0)) / deviations[index]) * deviations[index];
        promise * if feasible(index) { 1.0 } else { 0.1 }
    };
    let mut ranked: Vec<_> = (1..near.len()).map(|index| (promise(index), index)).collect();
    ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let mut kept = vec![0];
    for (_, index) in ranked {
        let new = || kept.iter().all(|&other| near[other] != near[index]);
        if kept.len() <= tune!("alternatives", 64.0) as usize && new() && surface.allows(&near[index]) {
            kept.push(index);
        }
    }

    let moves: Vec<_> = kept[1..]
        .iter()
        .map(|&i| (summit.moves[i - 1].0.clone(), (lead(i) - lead(0)).min(0.0), deviations[i]))
        .collect();
    let mut far: Vec<Point> = others.into_iter().filter(|point| surface.allows(point)).collect();
    for index in 0..tune!("trials", TRIALS as f64) as usize {
        let changes = if index < tune!("jumps", 12.0) as usize {
            jump(inputs, random)
        } else if index < (tune!("jumps", 12.0) + tune!("randoms", 6.0)) as usize {
            (0..inputs.variables()).map(|variable| (variable, inputs.random_coordinate(variable, random))).collect()
        } else {
            trial(&moves, surface.reach(), random)
        };
        far.extend(Some(surface.moved(&centre, &changes, random)).filter(|point| surface.allows(point)));
    }
    let mut points: Vec<Point> = kept.iter().map(|&index| near[index].clone()).collect();
    for point in far {
        if !points.contains(&point) {
            points.push(point);
        }
    }
    let rest = surface.objective.marginals(&points[kept.len()..]);
    Candidates { points, marginals: marginals.select(&kept, &rest) }
}
