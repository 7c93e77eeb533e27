//! Points away from the optimum that may beat it. Each keeps one variable at another value while the others adapt, since
//! a choice can be good only at settings that are bad with the present one.

use super::inputs::{Inputs, Point};
use super::moves::Move;
use super::surface::Surface;
use crate::random::Random;

/// Each challenger is the best of so many mutants, in each of so many generations.
const CHALLENGERS: usize = 8;
const MUTANTS: usize = 4;
const GENERATIONS: usize = 4;
/// They climb the mean plus this many standard deviations of their difference from the optimum.
const OPTIMISM: f64 = 2.5;
/// With more records they cost a tenth of the time, and no longer lower the regret.
const MOST_RECORDS: usize = 160;

struct Challenger {
    held: usize,
    point: Point,
    bound: f64,
}

impl Challenger {
    fn mutation(&self, inputs: &Inputs, random: &mut Random) -> Move {
        let size = 1 + random.below(2);
        let change = |_| {
            let variable = random.below(inputs.variables());
            let coordinate = if inputs.domains[variable].ordered {
                inputs.step(variable, self.point[variable], (random.unit() - 0.5) * random.unit())
            } else {
                inputs.random_coordinate(variable, random)
            };
            (variable, coordinate)
        };
        (0..size).map(change).filter(|&(variable, _)| variable != self.held).collect()
    }
}

/// The surface's base must be the `optimum`.
pub fn search(optimum: &Point, surface: &mut Surface, random: &mut Random) -> Vec<Point> {
    if surface.objective.regression.records.len() > MOST_RECORDS {
        return Vec::new();
    }
    let inputs = surface.inputs;
    let start = |_| {
        let held = random.below(inputs.variables());
        let point = surface.moved(optimum, &[(held, inputs.random_coordinate(held, random))], random);
        Challenger { held, point, bound: f64::NEG_INFINITY }
    };
    let mut challengers: Vec<_> = (0..CHALLENGERS).map(start).collect();
    for _ in 0..GENERATIONS {
        let parents = challengers.iter().flat_map(|challenger| [challenger; MUTANTS]);
        let mutants = parents.map(|parent| surface.moved(&parent.point, &parent.mutation(inputs, random), random));
        let points: Vec<_> = [optimum.clone()].into_iter().chain(mutants).collect();
        let marginals = surface.objective.marginals(&points);
        for (index, point) in points.into_iter().enumerate().skip(1) {
            let net = marginals.means[index] - surface.price(&point).0;
            let bound = net + OPTIMISM * marginals.deviation_from_base(index);
            let parent = &mut challengers[(index - 1) / MUTANTS];
            if bound > parent.bound {
                (parent.point, parent.bound) = (point, bound);
            }
        }
    }
    challengers.into_iter().map(|challenger| challenger.point).collect()
}
