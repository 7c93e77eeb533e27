//! What earlier environments say about the present one.

pub mod environments;
mod group_testing;
pub mod peak_relocation;
mod shapes;
