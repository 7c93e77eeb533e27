//! Local search around the best solution.

pub mod descent;
pub mod effects;
pub mod hill_climbing;
pub mod iterated;
pub mod plateau;
pub mod swaps;
