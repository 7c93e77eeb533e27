//! Static objectives that are evaluated natively.
