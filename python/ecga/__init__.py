"""Black-box optimisation that learns linkage and follows an objective as it changes."""
