use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::error::{Error, NEVER};
use crate::kernel::Kernel;
use crate::random::Random;

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() }
}

fn counts(rows: &Rows, members: &[usize]) -> BTreeMap<usize, f64> {
    let mut counts = BTreeMap::new();
    for row in rows.iter() {
        let value = members.iter().rfold(0, |value, &bit| 2 * value + usize::from(bits::get(row, bit)));
        *counts.entry(value).or_default() += 1.0;
    }
    counts
}

fn naive_length(rows: &Rows, members: &[usize]) -> f64 {
    let size = rows.len() as f64;
    let entropy: f64 = counts(rows, members).values().map(|count| -count / size * (count / size).log2()).sum();
    (size + 1.0).log2() * (2f64.powi(members.len() as i32) - 1.0) + size * entropy
}

fn naive_search(rows: &Rows, mut groups: Groups) -> Groups {
    let mut lengths = BTreeMap::new();
    let mut length =
        |members: &[usize]| *lengths.entry(members.to_vec()).or_insert_with(|| naive_length(rows, members));
    loop {
        let mut best = (0.0, None);
        for first in 0..groups.len() {
            for second in first + 1..groups.len() {
                let (a, b) = (&groups[first][..], &groups[second][..]);
                let gain = length(a) + length(b) - length(&[a, b].concat());
                if gain > best.0 + 1e-7 {
                    best = (gain, Some((first, second)));
                }
            }
        }
        let Some((first, second)) = best.1 else { return groups };
        let absorbed = groups.remove(second);
        groups[first].extend(absorbed);
        groups[first].sort_unstable();
    }
}

/// Each of a few families of bits copies one of a few patterns, with noise; whole rows repeat too.
fn linked_rows(bits: usize, count: usize, seed: u64) -> Rows {
    let random = &mut Random::new(seed);
    let patterns = Rows::random(bits, 1 + random.below(6), random);
    let (families, noise, repeats) = (1 + random.below(4), [0.0, 0.02, 0.2][random.below(3)], 1 + random.below(5));
    let family: Vec<_> = (0..bits).map(|_| random.below(families)).collect();
    let mut rows = Rows::new(bits);
    while rows.len() < count {
        let copied: Vec<_> = (0..families).map(|_| patterns.row(random.below(patterns.len()))).collect();
        let cells: Vec<_> =
            (0..bits).map(|bit| bits::get(copied[family[bit]], bit) ^ (random.unit() < noise)).collect();
        (0..=random.below(repeats)).for_each(|_| rows.push(Rows::pack(bits, &cells).words()));
    }
    rows.truncate(count);
    rows
}

fn samples() -> impl Strategy<Value = Rows> {
    let counts = prop_oneof![1..12usize, 12..200usize, 200..4000usize];
    (1..18usize, counts, any::<u64>()).prop_map(|(bits, count, seed)| linked_rows(bits, count, seed))
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn every_kernel_finds_the_naive_greedy_model(rows in samples(), known_bits in 0..13usize) {
        let known = [(0..rows.bits()).rev().take(known_bits).rev().collect::<Vec<_>>()];
        for known in [&[][..], &known] {
            let expected = naive_search(&rows, complete(known, rows.bits(), 10));
            let mut sample = Sample::of(&rows, NEVER)?;
            for kernel in Kernel::available() {
                sample.kernel = kernel;
                let model = Model::search(&sample, known, NEVER)?;
                prop_assert_eq!(&model.groups, &expected, "{}", kernel.name());
                prop_assert_eq!(model.weights, Model::fit(&sample, model.groups, NEVER)?.weights);
            }
        }
    }

    #[test]
    fn lengths_follow_the_formula(rows in samples()) {
        let model = Model::learn(&rows, NEVER)?;
        let whole = vec![(0..rows.bits()).collect()];
        for (groups, length) in [(&model.groups, model.description_length()), (&whole, description_length(&rows, &whole, NEVER)?)] {
            let expected: f64 = groups.iter().map(|members| naive_length(&rows, members)).sum();
            prop_assert!((length - expected).abs() <= 1e-12 * expected);
        }
    }

    #[test]
    fn shuffling_keeps_counts(rows in samples(), cut in 0..18usize, seed: u64) {
        let groups = complete(&[(0..cut.min(rows.bits())).collect()], rows.bits(), 12);
        let shuffled = Model::fit(&Sample::of(&rows, NEVER)?, groups.clone(), NEVER)?.shuffle(rows.len(), &mut Random::new(seed), NEVER)?;
        for members in &groups {
            prop_assert_eq!(counts(&shuffled, members), counts(&rows, members));
        }
    }
}

#[test]
fn every_order_of_a_shuffle_is_equally_likely() {
    let model = Model::new(vec![vec![0, 1]], vec![vec![1.0, 2.0, 0.0, 1.0]]).unwrap();
    let (mut random, mut seen) = (Random::new(0), BTreeMap::new());
    for _ in 0..12_000 {
        *seen.entry(model.shuffle(4, &mut random, NEVER).unwrap().words().to_vec()).or_insert(0) += 1;
    }
    assert!(seen.len() == 12 && seen.values().all(|count| (880..1120).contains(count)), "{seen:?}");
}

#[test]
fn sampling_follows_the_weights_of_independent_groups() {
    let mut wide = vec![0.0; 512];
    (wide[3], wide[256], wide[511]) = (0.6, 0.3, 0.1);
    let model = Model::new(vec![(0..9).collect(), vec![9]], vec![wide.clone(), vec![1.0, 3.0]]).unwrap();
    let rows = model.sample(100_001, &mut Random::new(0), NEVER).unwrap();
    let seen = counts(&rows, &(0..10).collect::<Vec<_>>());
    assert_eq!(seen.len(), 6);
    for (value, count) in seen {
        let expected = 100_001.0 * wide[value % 512] * [0.25, 0.75][value / 512];
        assert!((count - expected).abs() < 4.0 * expected.sqrt(), "{value}: {count}");
    }
}

#[test]
fn lengths_equal_on_paper_are_equal() {
    let costs = cost::Costs::of(100);
    // 12^12 = 6^6 * 6^6 * 4^4 * 2^2 * 2^2
    assert_eq!(costs.terms([12, 0, 1, 1]), costs.terms([6, 6, 4, 2]) + costs.terms([2, 0, 0, 0]));
}

#[test]
fn learning_can_be_interrupted() {
    assert_eq!(Model::learn(&linked_rows(16, 500, 1), &|| true).err(), Some(Error::Interrupted));
}
