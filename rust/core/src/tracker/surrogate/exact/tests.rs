//! The polynomial and its search, against plain sums and enumeration.

use super::elimination::{LARGEST_REGION, Region};
use super::{Basis, Literal, Polynomial, Slopes, Snapshot};
use crate::bits::{self, Row};
use crate::random::Random;
use crate::space::{Domain, Space};

fn space(levels: &[u64]) -> Space {
    Space::new(levels.iter().map(|levels| (Domain { last: levels - 1, ..Domain::default() }, 1)))
}

/// Whole weights, so that sums are exact, on terms of up to three variables.
fn polynomial(levels: &[u64], terms: usize, random: &mut Random) -> Polynomial {
    let space = space(levels);
    let mut model = Polynomial::new(Basis::new(&space, &space.random(random), 0));
    for _ in 0..terms {
        let mut term = model.basis().sample(1 + random.below(3), random);
        term.sort_unstable();
        let id = model.insert(&term);
        model.set_weight(id, random.below(41) as f64 - 20.0);
    }
    model
}

/// Every row, the first variable changing fastest.
fn rows(levels: &[u64]) -> Vec<Row> {
    let space = space(levels);
    let row = |mut index: u64| {
        let mut row = bits::zeros(space.bits());
        for (variable, levels) in levels.iter().enumerate() {
            space.set(&mut row, variable, index % levels);
            index /= levels;
        }
        row
    };
    (0..levels.iter().product()).map(row).collect()
}

fn value(model: &Polynomial, row: &[u64]) -> f64 {
    model.predict(&model.basis().point(row))
}

const SPACES: [&[u64]; 3] = [&[2; 9], &[3, 5, 2, 8, 4], &[6, 6, 6]];

fn cases() -> impl Iterator<Item = (&'static [u64], Polynomial, Random)> {
    (0..30).map(|seed| {
        let (levels, mut random) = (SPACES[seed % 3], Random::new(seed as u64));
        (levels, polynomial(levels, 10 + 2 * seed, &mut random), random)
    })
}

#[test]
fn the_function_survives_a_new_anchor_and_a_snapshot() {
    for (levels, model, mut random) in cases() {
        let (space, mut moved) = (space(levels), model.clone());
        (0..3).for_each(|_| moved.move_anchor(&space.random(&mut random), 0.0));
        let snapshot = Snapshot::of(&moved);
        let restored = snapshot.restore(&space);
        for row in rows(levels) {
            assert_eq!(
                [value(&moved, &row), snapshot.predict(&space, &row), value(&restored, &row)],
                [value(&model, &row); 3]
            );
            assert_eq!(moved.basis().row(bits::ones(&moved.basis().point(&row))), row);
        }
    }
}

#[test]
fn effects_gains_and_tables_agree_with_predictions() {
    for (levels, model, mut random) in cases() {
        let (space, all) = (space(levels), rows(levels));
        let table = model.table(&(0..levels.len()).collect::<Vec<_>>());
        assert_eq!(table, all.iter().map(|row| value(&model, row)).collect::<Vec<_>>());
        let (from, to) = (space.random(&mut random), space.random(&mut random));
        let (point, way) =
            (model.basis().point(&from), bits::xor(&model.basis().point(&from), &model.basis().point(&to)));
        assert_eq!(model.gain(&point, bits::ones(&way)), value(&model, &to) - value(&model, &from));
        let (literal, mut next) = (Literal { variable: 1, level: space.level(&to, 1) }, from.clone());
        space.set(&mut next, 1, literal.level);
        assert_eq!(model.effect(&point, literal), value(&model, &next) - value(&model, &from));
    }
}

#[test]
fn elimination_finds_the_best_levels_of_a_region_and_leaves_the_rest() {
    for (levels, model, mut random) in cases() {
        let (space, mut region) = (space(levels), Region::default());
        for size in [LARGEST_REGION, 2, 3] {
            let start = space.random(&mut random);
            let mut point = model.basis().point(&start);
            region.grow(random.below(levels.len()), size, &model);
            region.maximize(&mut point, &model, 8, |_| 0.0);
            let reachable = |row: &Row| space.differences(row, &start).all(|each| region.variables.contains(&each));
            let best = rows(levels).iter().filter(|row| reachable(row)).map(|row| value(&model, row)).reduce(f64::max);
            assert_eq!(Some(model.predict(&point)), best);
            assert!(reachable(&model.basis().row(bits::ones(&point))));
        }
    }
}

#[test]
fn a_region_too_dense_for_its_tables_is_solved_in_part_and_never_loses() {
    let mut random = Random::new(0);
    let (model, mut region) = (polynomial(&[3; 60], 3000, &mut random), Region::default());
    let mut point = model.basis().point_with(&[]);
    for seed in 0..20 {
        let before = model.predict(&point);
        region.grow(seed, LARGEST_REGION, &model);
        let work = region.maximize(&mut point, &model, 8, |_| 0.0);
        assert!(model.predict(&point) >= before && !region.closed && work < 1_000_000);
    }
    assert!(model.predict(&point) > 0.0);
}

#[test]
fn wide_variables_are_held_until_the_width_admits_them() {
    let ordered = |last| (Domain { last, ordered: true, ..Domain::default() }, 1);
    let space = Space::new([ordered(3), ordered(99), ordered(65_535)]);
    let mut row = space.random(&mut Random::new(0));
    let [narrow, wide] = [0, 100].map(|width| Basis::new(&space, &row, width));
    assert_eq!([(narrow.len(), narrow.next_width()), (wide.len(), wide.next_width())], [(3, Some(100)), (102, None)]);
    let other = (space.level(&row, 1) + 1) % 100;
    space.set(&mut row, 1, other);
    assert!(!narrow.covers(&row) && wide.covers(&row));
}

#[test]
fn slopes_follow_a_walk_exactly() {
    for (_, model, mut random) in cases() {
        let basis = model.basis();
        let mut slopes = Slopes::new(basis.point_with(&[]), &model);
        for _ in 0..50 {
            let (indicator, before) = (random.below(basis.len()), model.predict(&slopes.point));
            let toggled = basis.current(&slopes.point, basis.variable(indicator)).unwrap_or(indicator);
            assert_eq!(slopes.toggle(toggled, &model), model.predict(&slopes.point) - before);
            assert_eq!(slopes.gains, Slopes::new(slopes.point.clone(), &model).gains);
        }
    }
}
