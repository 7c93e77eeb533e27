use proptest::prelude::*;

use super::population;
use crate::bits::{self, Rows};
use crate::error::NEVER;
use crate::generational::past_models::PastModels;
use crate::generational::population::{Population, keys};
use crate::generational::replacement::{admit, restricted_tournaments};
use crate::generational::{niching, selection, variation};
use crate::kernel::{Draws, below};
use crate::model::Model;
use crate::model::tests::seeded;
use crate::outcome::Outcome;
use crate::random::Random;
use crate::strategy::Groups;

fn outcomes() -> impl Strategy<Value = Outcome> {
    let number = || prop_oneof![prop::num::f64::ANY, prop::sample::select(vec![0.0, -0.0, 1.0, f64::INFINITY])];
    (number(), number()).prop_map(|(value, violation)| Outcome::new(value, violation))
}

fn random_population(bits: usize, size: usize, random: &mut Random) -> Population {
    let outcomes = (0..size).map(|_| Outcome::new(random.below(5) as f64, 0.0)).collect();
    Population { outcomes, ..Population::unevaluated(Rows::random(bits, size, random)) }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn keys_order_as_outcomes_do(mixed in prop::collection::vec(outcomes(), 16)) {
        let feasible = mixed.iter().copied().filter(|outcome| outcome.feasible()).collect();
        for outcomes in [feasible, mixed] {
            let members: Vec<_> = keys(&outcomes).into_iter().zip(outcomes).collect();
            for (a, b) in members.iter().flat_map(|a| members.iter().map(move |b| (a, b))) {
                prop_assert_eq!(a.0.cmp(&b.0), a.1.cmp(&b.1), "{:?} {:?}", a, b);
            }
        }
    }

    /// Whoever is best wins all the tournaments that it enters, and the draw does not depend on who that is.
    #[test]
    fn everyone_enters_exactly_as_many_tournaments_as_their_size(count in 1..40usize, size in 1..40usize, seed: u64) {
        let size = size.min(count);
        for best in 0..count {
            let ranks: Vec<_> = (0..count).map(|member| u64::from(member == best)).collect();
            let winners = selection::select(&ranks, size, &mut Random::new(seed), NEVER)?;
            prop_assert_eq!(winners.iter().filter(|&&winner| winner as usize == best).count(), size);
            prop_assert_eq!(winners.len(), count);
        }
    }

    #[test]
    fn uniform_crossover_keeps_each_bit_of_a_pair(bits in 1..150usize, count in 1..9usize, seed: u64) {
        let random = &mut Random::new(seed);
        let parents = Rows::random(bits, count, random);
        let offspring = variation::cross_uniformly(&parents, &(0..count as u32).collect::<Vec<_>>(), random);
        for (first, bit) in (0..count).step_by(2).flat_map(|first| (0..bits).map(move |bit| (first, bit))) {
            let ones = |rows: &Rows| rows.iter().skip(first).take(2).filter(|row| bits::get(row, bit)).count();
            prop_assert_eq!(ones(&offspring), ones(&parents));
        }
        prop_assert!(bits < 64 || count < 2 || offspring.row(0) != parents.row(0) && offspring.row(0) != parents.row(1));
    }

    #[test]
    fn restricted_tournaments_follow_the_definition(
        bits in prop_oneof![1..8usize, 8..400usize], size in 1..40usize, window in 1..12usize, stride in 1..80usize, seed: u64,
    ) {
        let random = &mut Random::new(seed);
        let (parents, offspring) = (random_population(bits, size, random), random_population(bits, size, random));
        let stride = stride.clamp(bits.div_ceil(20), bits);
        let groups: Groups = (0..stride).map(|first| (first..bits).step_by(stride).collect()).collect();
        let occupants = restricted_tournaments(&parents, &offspring, window, Some(&groups), &mut random.clone(), NEVER)?;

        let (mut expected, mut residents) = (vec![None; size], parents.clone());
        let mut draws = Draws::new(random.word());
        let mut windows = draws.take(size * window).chunks(window);
        let worst = *parents.outcomes.iter().min().unwrap();
        for child in (0..size).filter(|&child| offspring.outcomes[child] > worst) {
            let differs = |slot, bit| bits::get(residents.rows.row(slot), bit) != bits::get(offspring.rows.row(child), bit);
            let distance = |&slot: &usize| groups.iter().filter(|group| group.iter().any(|&bit| differs(slot, bit))).count();
            let slot = windows.next().unwrap().iter().map(|&draw| below(draw, size)).min_by_key(distance).unwrap();
            if offspring.outcomes[child] > residents.outcomes[slot] {
                residents.replace(slot, &offspring, child);
                expected[slot] = Some(child as u32);
            }
        }
        prop_assert_eq!(&occupants, &expected);
        for (occupant, parent) in occupants.iter().zip(&parents.outcomes) {
            prop_assert!(occupant.is_none_or(|child| offspring.outcomes[child as usize] > *parent));
        }
    }
}

#[test]
fn ties_favour_no_position() {
    let (mut random, mut wins) = (Random::new(0), [0; 7]);
    for _ in 0..2000 {
        selection::select(&[1; 7], 3, &mut random, NEVER)
            .unwrap()
            .iter()
            .for_each(|&winner| wins[winner as usize] += 1);
    }
    assert!(wins.iter().all(|wins| (1850..2150).contains(wins)), "{wins:?}");
}

#[test]
fn the_two_distances_pick_different_parents_in_the_example_of_the_slides() {
    let parents = population(&[("011110111110", 0.0), ("000011111111", 0.0)]);
    let offspring = population(&[("111111111111", 1.0), ("000000000000", -1.0)]);
    let groups = vec![vec![0, 1, 2, 3], vec![4, 5, 6, 7], vec![8, 9, 10, 11]];
    let occupants =
        |groups| restricted_tournaments(&parents, &offspring, 50, groups, &mut Random::new(0), NEVER).unwrap();
    assert_eq!(occupants(None), [Some(0), None]);
    assert_eq!(occupants(Some(&groups)), [None, Some(0)]);
}

#[test]
fn niching_weighs_values_by_their_advantage() {
    let weights = |values: [f64; 4]| {
        let mut model = Model::new(vec![vec![0, 1], vec![2]], vec![vec![1.0; 4], vec![0.0, 4.0]]).unwrap();
        let members: Vec<_> = ["001", "001", "101", "111"].into_iter().zip(values).collect();
        niching::reweigh(&mut model, &population(&members), NEVER).unwrap();
        model.weights
    };
    assert_eq!(weights([1.0, 3.0, 7.0, 9.0]), [vec![0.0, 2.0, 0.0, 4.0], vec![0.0, 4.0]]);
    assert_eq!(weights([0.1; 4])[0], [1.0; 4]);
    assert_eq!(weights([f64::NAN, 3.0, f64::INFINITY, 9.0])[0], [0.0, 1.5, 0.0, 0.5]);
}

#[test]
fn mutation_flips_the_expected_number_of_bits() {
    let mut rows = Rows::zeros(70, 10_000);
    variation::mutate(&mut rows, 2.0, &mut Random::new(0));
    for column in rows.columns().iter() {
        assert!((215..360).contains(&bits::ones(column).count()));
    }
    assert!((19_500..20_500).contains(&bits::ones(rows.words()).count()));
}

#[test]
fn immigrants_replace_the_worst() {
    let mut residents = population(&[("00", 3.0), ("01", f64::NAN), ("10", 1.0), ("10", 2.0)]);
    admit(&mut residents, &population(&[("11", 0.0), ("11", 0.0)]));
    assert_eq!(residents.rows, population(&[("00", 3.0), ("11", 0.0), ("11", 0.0), ("10", 2.0)]).rows);
}

#[test]
fn the_informative_model_is_the_latest_that_links_most_since_a_change() {
    let [whole, first, last, none] =
        [vec![vec![0, 1, 2]], vec![vec![0, 1], vec![2]], vec![vec![0], vec![1, 2]], vec![vec![0], vec![1], vec![2]]];
    let mut past_models = PastModels::default();
    [&first, &whole, &last, &none].into_iter().for_each(|groups| past_models.record(groups.clone()));
    assert_eq!((&past_models.informative, &past_models.last), (&whole, &none));
    past_models.changed();
    past_models.record(none);
    assert_eq!(past_models.informative, whole);
    [first, last.clone()].into_iter().for_each(|groups| past_models.record(groups));
    assert_eq!(past_models.informative, last);
}
