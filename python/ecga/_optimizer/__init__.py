"""The private helpers of `Optimizer`."""
