//! Tournament selection without replacement.

use std::hint::select_unpredictable;

use crate::error::{Interrupt, Result};
use crate::kernel::{Draws, Kernel, below, read_ahead};
use crate::parallel;
use crate::random::Random;

/// As many winners as there are individuals, each of whom enters exactly `size` tournaments.
pub fn select(keys: &[u64], size: usize, random: &mut Random, interrupt: Interrupt) -> Result<Vec<u32>> {
    let mut winners = vec![0; keys.len()];
    // The fewest tournaments that take everyone in equally often are independent of the others.
    let rounds = (1..size).find(|rounds| (rounds * keys.len()).is_multiple_of(size)).unwrap_or(size);
    let heats = winners.chunks_mut(rounds * keys.len() / size).map(|winners| (winners, random.word())).collect();
    parallel::try_for_each(2 * keys.len() * size, heats, interrupt, |(winners, seed)| {
        run_heat(keys, size, Draws::new(seed), winners);
    })?;
    Ok(winners)
}

/// Deals one random permutation after another into tournaments.
fn run_heat(keys: &[u64], size: usize, mut draws: Draws, winners: &mut [u32]) {
    let count = keys.len();
    let mut deck: Vec<u32> = (0..count as u32).collect();
    let (mut winners, mut left_over) = (winners.iter_mut(), Vec::new());
    while winners.len() > 0 {
        // Those left over, who lie at the end of the deck, first meet others than themselves.
        let joining = size - left_over.len();
        shuffle_front(&mut deck[..count - left_over.len()], draws.take(joining));
        shuffle_front(&mut deck[joining..], draws.take(count - joining));
        left_over.extend_from_slice(&deck[..joining]);
        let tournaments = deck[joining..].chunks_exact(size);
        let rest = tournaments.remainder();
        for (entrants, winner) in [&left_over[..]].into_iter().chain(tournaments).zip(&mut winners) {
            *winner = first_best(entrants, keys);
        }
        left_over = rest.to_vec();
    }
}

/// Moves one random card for each draw to the front of `deck`.
fn shuffle_front(deck: &mut [u32], draws: &mut [u32]) {
    let count = deck.len() as u32;
    Kernel::best().run(
        #[inline(always)]
        |_| {
            for (place, draw) in draws.iter_mut().enumerate() {
                *draw = place as u32 + below(*draw, (count - place as u32) as usize) as u32;
            }
        },
    );
    let mut place = 0;
    read_ahead(draws, |chosen| {
        deck.swap(place, chosen as usize);
        place += 1;
    });
}

#[inline]
fn first_best(entrants: &[u32], keys: &[u64]) -> u32 {
    let (mut highest, mut best) = (0, entrants[0]);
    for &entrant in entrants {
        let key = keys[entrant as usize];
        best = select_unpredictable(key > highest, entrant, best);
        highest = highest.max(key);
    }
    best
}
