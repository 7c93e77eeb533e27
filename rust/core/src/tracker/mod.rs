//! The default algorithm.
