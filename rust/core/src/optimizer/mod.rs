//! The driver around a strategy.
