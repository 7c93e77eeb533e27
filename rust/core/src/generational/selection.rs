//! Tournament selection without replacement.

use std::hint::select_unpredictable;

use super::population::Rank;
use crate::error::{Interrupt, Result};
use crate::parallel;
use crate::random::Random;

/// As many winners as there are individuals, each of whom enters exactly `size` tournaments.
pub fn select(ranks: &[Rank], size: usize, random: &mut Random, interrupt: Interrupt) -> Result<Vec<u32>> {
    let mut winners = vec![0; ranks.len()];
    // The fewest tournaments that take everyone in equally often are independent of the others.
    let rounds = (1..size).find(|rounds| (rounds * ranks.len()).is_multiple_of(size)).unwrap_or(size);
    let heats = winners.chunks_mut(rounds * ranks.len() / size).map(|winners| (winners, random.word())).collect();
    parallel::try_for_each(ranks.len() * size, heats, interrupt, |(winners, seed)| {
        run_heat(ranks, size, Random::new(seed), winners);
    })?;
    Ok(winners)
}

/// Deals one random permutation after another into tournaments, shuffling as it goes.
fn run_heat(ranks: &[Rank], size: usize, mut random: Random, winners: &mut [u32]) {
    let mut deck: Vec<u32> = (0..ranks.len() as u32).collect();
    let mut dealt = 0;
    for winner in winners {
        let left = size.min(deck.len() - dealt);
        let mut best = deal(&mut deck[dealt..], left, ranks, (0, 0), &mut random);
        dealt += left;
        if left < size {
            // The next permutation fills the tournament, from those who are not yet in it.
            dealt = size - left;
            best = deal(&mut deck[..ranks.len() - left], dealt, ranks, best, &mut random);
        }
        *winner = best.1;
    }
}

/// Moves `count` random entrants to the front of `deck`, and returns the first best of `best` and them.
#[inline(always)]
fn deal(deck: &mut [u32], count: usize, ranks: &[Rank], mut best: (Rank, u32), random: &mut Random) -> (Rank, u32) {
    for place in 0..count {
        let drawn = place + random.below(deck.len() - place);
        let entrant = deck[drawn];
        deck.swap(place, drawn);
        let rank = ranks[entrant as usize];
        let wins = rank > best.0;
        best = (select_unpredictable(wins, rank, best.0), select_unpredictable(wins, entrant, best.1));
    }
    best
}
