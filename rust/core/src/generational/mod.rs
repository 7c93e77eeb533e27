//! The published algorithms: generational strategies assembled from a few orthogonal parts.
