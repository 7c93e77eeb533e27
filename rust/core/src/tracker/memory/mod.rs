//! What earlier environments say about the present one.

pub mod environments;
pub mod group_testing;
pub mod peak_relocation;
