//! The marginal product model: learning by minimum description length, and sampling.
