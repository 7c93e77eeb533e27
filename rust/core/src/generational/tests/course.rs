use std::cell::Cell;

use proptest::prelude::{prop_assert, prop_assert_eq, proptest};
use proptest::sample::select;

use crate::bits::{self, Rows};
use crate::error::NEVER;
use crate::generational::OnChange::*;
use crate::generational::Replacement::*;
use crate::generational::Variation::*;
use crate::generational::{Generational, OnChange, Replacement, Settings, Variation};
use crate::model::tests::seeded;
use crate::outcome::Outcome;
use crate::random::Random;
use crate::space::{Domain, Space};
use crate::strategy::{Proposals, Start, Strategy};

const BITS: usize = 12;
const SIZE: usize = 60;

fn settings(variation: Variation, replacement: Replacement, on_change: OnChange) -> Settings {
    let on_change = Some(on_change);
    Settings { population_size: SIZE, tournament_size: 4, variation, replacement, on_change, ..Settings::default() }
}

fn start(seed: u64) -> Start {
    Start::new(Space::binary(BITS), seed, Rows::new(BITS))
}

fn combinations() -> impl proptest::strategy::Strategy<Value = Settings> {
    let parts = (
        select(vec![Shuffle, Sample, Niching, Uniform]),
        select(vec![All, Rtr, Srtr]),
        select(vec![Ignore, Restart, LastModel, LastInformativeModel, Reevaluate, Blind]),
        select(vec![0.0, 0.2, 1.0]),
    );
    proptest::strategy::Strategy::prop_map(parts, |(variation, replacement, on_change, immigrants)| Settings {
        immigrants,
        ..settings(variation, replacement, on_change)
    })
}

/// No two epochs share a value, and some rows fail, are infeasible or are infinitely good.
fn objective(row: &[u64], epoch: u64) -> Outcome {
    let value = f64::from((row[0] ^ (epoch * 0x555)).count_ones()) - 100.0 * epoch as f64;
    match row[0] % 31 {
        0 => Outcome::FAILED,
        1 => Outcome::new(value, 1.0),
        2 => Outcome::new(f64::INFINITY, 0.0),
        _ => Outcome::new(value, 0.0),
    }
}

fn ask(strategy: &mut Generational, limit: usize) -> Proposals {
    let mut proposals = Proposals::new(BITS);
    strategy.propose(limit, &mut proposals, NEVER).unwrap();
    proposals
}

fn tell(strategy: &mut Generational, proposals: &Proposals, epoch: u64) {
    proposals
        .rows
        .iter()
        .zip(&proposals.tags)
        .for_each(|(row, &tag)| strategy.receive(tag, row, objective(row, epoch)));
}

/// Finishes the generation, and returns the sizes of its batches.
fn finish(strategy: &mut Generational, epoch: u64) -> Vec<usize> {
    let (generation, mut batches) = (strategy.generation(), Vec::new());
    while strategy.generation() == generation {
        let proposals = ask(strategy, usize::MAX);
        tell(strategy, &proposals, epoch);
        strategy.digest(NEVER).unwrap();
        batches.push(proposals.tags.len());
    }
    batches
}

fn is_current(strategy: &Generational, epoch: u64) -> bool {
    let (rows, outcomes) = strategy.population().unwrap();
    rows.len() == SIZE && rows.iter().zip(outcomes).all(|(row, &outcome)| outcome == objective(row, epoch))
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn batching_order_interruptions_and_saving_change_nothing(settings in combinations(), seed: u64) {
        let mut plain = Generational::new(settings, start(seed))?;
        let (mut harried, mut random) = (plain.clone(), Random::new(seed));
        for epoch in [0, 0, 1, 1] {
            finish(&mut plain, epoch);
            while harried.generation() < plain.generation() {
                let mut batches: Vec<_> = (0..3).map(|_| ask(&mut harried, 1 + random.below(30))).collect();
                harried = rmp_serde::from_slice(&rmp_serde::to_vec(&harried)?)?;
                random.shuffle(&mut batches);
                batches.iter().for_each(|batch| tell(&mut harried, batch, epoch));
                let patience = Cell::new(random.below(3));
                let _ = harried.digest(&|| patience.replace(patience.get().wrapping_sub(1)) == 0);
                harried.digest(NEVER)?;
            }
            prop_assert_eq!(harried.population(), plain.population());
            if plain.generation() == 2 {
                plain.changed();
                harried.changed();
            }
        }
    }

    #[test]
    fn rapid_changes_leave_no_stale_value_behind(settings in combinations(), seed: u64) {
        let (mut strategy, mut random) = (Generational::new(settings.clone(), start(seed))?, Random::new(seed));
        for epoch in 0..30 {
            let (told, lost) = (ask(&mut strategy, 1 + random.below(SIZE)), ask(&mut strategy, random.below(9)));
            prop_assert!(!told.tags.is_empty() && lost.tags.iter().all(|tag| !told.tags.contains(tag)));
            tell(&mut strategy, &told, epoch);
            strategy.digest(NEVER)?;
            strategy.changed();
        }
        let restarts = matches!(settings.on_change(), Restart | LastModel | LastInformativeModel);
        prop_assert!(restarts || strategy.generation() > 0);
        for _ in 0..if restarts { 1 } else { 2 } {
            finish(&mut strategy, 30);
        }
        prop_assert!(is_current(&strategy, 30) || settings.on_change() == Ignore && settings.keeps_parents());
    }
}

#[test]
fn each_response_to_a_change_costs_what_it_should() {
    let cases = [
        (All, Ignore, vec![1, 1, 1, 1]),
        (All, Restart, vec![1, 1, 1, 1]),
        (All, LastModel, vec![1, 1, 2, 1]),
        (All, LastInformativeModel, vec![1, 1, 2, 1]),
        (Rtr, Reevaluate, vec![2, 1, 2, 1]),
    ];
    for (replacement, on_change, passes) in cases {
        let mut strategy = Generational::new(settings(Sample, replacement, on_change), start(0)).unwrap();
        for (generation, passes) in (0..).zip(passes) {
            if generation == 2 {
                strategy.changed();
            }
            assert_eq!(finish(&mut strategy, generation / 2), vec![SIZE; passes], "{on_change:?}");
            assert!(is_current(&strategy, generation / 2));
        }
    }
}

#[test]
fn the_blind_evaluate_again_exactly_those_not_replaced() {
    let mut strategy = Generational::new(settings(Sample, Rtr, Blind), start(0)).unwrap();
    finish(&mut strategy, 0);
    let before = strategy.population().unwrap().0.clone();
    let batches = finish(&mut strategy, 0);
    let kept = before.iter().zip(strategy.population().unwrap().0.iter()).filter(|(old, new)| old == new).count();
    assert!(kept < SIZE && batches == [SIZE, kept]);
    finish(&mut strategy, 1);
    assert!(is_current(&strategy, 1));
}

#[test]
fn starting_points_come_first_even_after_a_change_and_known_groups_stay_whole() {
    let points = Rows::random(BITS, 3, &mut Random::new(1));
    let domain = |last| Domain { last, ..Domain::default() };
    let start = Start::new(Space::new([(domain(1), 2), (domain(7), 1), (domain(1), BITS - 5)]), 0, points.clone());
    let mut strategy = Generational::new(settings(Sample, All, Restart), start).unwrap();
    strategy.changed();
    assert_eq!(ask(&mut strategy.clone(), 3).rows, points);
    finish(&mut strategy, 0);
    assert!(strategy.linkage().iter().any(|group| [2, 3, 4].iter().all(|bit| group.contains(bit))));
}

#[test]
fn knowledge_carries_over_to_a_new_strategy() {
    let new = || Generational::new(settings(Shuffle, Srtr, Reevaluate), start(0)).unwrap();
    let (mut old, mut heir) = (new(), new());
    (0..3).for_each(|_| drop(finish(&mut old, 0)));
    heir.restore(old.knowledge());
    assert_eq!((heir.generation(), heir.linkage()), (3, old.linkage()));
    assert_eq!(&ask(&mut heir, SIZE).rows, old.population().unwrap().0);
}

#[test]
fn elite_immigrants_are_mutants_of_the_best() {
    let immigrant_source = crate::generational::ImmigrantSource::Elite;
    let settings = Settings { immigrants: 0.5, immigrant_source, ..settings(Uniform, All, Ignore) };
    let mut strategy = Generational::new(settings, start(0)).unwrap();
    finish(&mut strategy, 0);
    let (rows, outcomes) = strategy.population().unwrap();
    let best = rows.row(outcomes.iter().position(|outcome| Some(outcome) == outcomes.iter().max()).unwrap()).to_vec();
    let brood = ask(&mut strategy, usize::MAX).rows;
    let flips: usize = brood.iter().skip(SIZE).map(|row| bits::ones(&bits::xor(row, &best)).count()).sum();
    assert!(brood.len() == SIZE + SIZE / 2 && (15..50).contains(&flips));
}
