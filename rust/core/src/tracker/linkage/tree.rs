//! Clusters the variables of a set of solutions by normalised mutual information, with average linkage.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::bits::Rows;

/// The distance matrix is quadratic, so a larger space is clustered one window at a time.
pub const MOST_LEAVES: usize = 1024;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct LinkageTree {
    /// In an order in which every cluster is contiguous.
    leaves: Vec<usize>,
    /// Smallest first. The root is left out, and so are parts of a cluster whose variables always go together.
    clusters: Vec<Range<usize>>,
}

impl LinkageTree {
    /// Each variable has a column, with a bit for each solution. Ties go by their order.
    pub fn new(columns: &Rows, variables: &[usize]) -> Self {
        let count = variables.len();
        let mut distance = distances(columns);
        let mut members: Vec<Vec<usize>> = (0..count).map(|leaf| vec![leaf]).collect();
        // Each cluster by its first leaf and its size; a merge appends one list of members to the other.
        let mut clusters = Vec::new();
        let (mut alive, mut chain): (Vec<usize>, Vec<usize>) = ((0..count).collect(), Vec::new());
        while alive.len() > 1 {
            let a = chain.pop().unwrap_or(alive[0]);
            let from_a = &distance[a * count..][..count];
            let nearer = |nearest: usize, &other: &usize| if from_a[other] < from_a[nearest] { other } else { nearest };
            let b = alive.iter().fold(chain.last().copied().unwrap_or(a), nearer);
            if chain.last() != Some(&b) {
                chain.extend([a, b]);
                continue;
            }
            chain.pop();
            if from_a[b] > 1e-6 {
                clusters.extend([a, b].map(|part| (members[part][0], members[part].len())));
            }
            let share = members[a].len() as f32 / (members[a].len() + members[b].len()) as f32;
            alive.retain(|&other| other != b);
            for &other in alive.iter().filter(|&&other| other != a) {
                let mean = share * distance[a * count + other] + (1.0 - share) * distance[b * count + other];
                (distance[a * count + other], distance[other * count + a]) = (mean, mean);
            }
            let absorbed = std::mem::take(&mut members[b]);
            members[a].extend(absorbed);
        }
        let leaves = members.concat();
        let mut place = vec![0; count];
        leaves.iter().enumerate().for_each(|(index, &leaf)| place[leaf] = index);
        let leaves = leaves.iter().map(|&leaf| variables[leaf]).collect();
        clusters.sort_by_key(|&(_, size)| size);
        Self { leaves, clusters: clusters.iter().map(|&(first, size)| place[first]..place[first] + size).collect() }
    }

    pub fn cluster(&self, index: usize) -> Option<&[usize]> {
        self.clusters.get(index).map(|range| &self.leaves[range.clone()])
    }
}

/// `2 - (H(a) + H(b)) / H(a, b)` for each pair of columns, and infinity on the diagonal.
fn distances(columns: &Rows) -> Vec<f32> {
    let (total, count) = (columns.bits(), columns.len());
    let surprise = |carriers: usize| -(carriers as f32) * libm::log2f(carriers.max(1) as f32 / total as f32);
    let surprise: Vec<f32> = (0..=total).map(surprise).collect();
    let both = |a: &[u64], b: &[u64]| a.iter().zip(b).map(|(a, b)| (a & b).count_ones() as usize).sum::<usize>();
    let ones: Vec<usize> = columns.iter().map(|column| both(column, column)).collect();
    let mut distance = vec![f32::INFINITY; count * count];
    for (a, column) in columns.iter().enumerate() {
        for (b, other) in columns.iter().enumerate().take(a) {
            let (both, x, y) = (both(column, other), ones[a], ones[b]);
            let joint = surprise[both] + surprise[x - both] + surprise[y - both] + surprise[total + both - x - y];
            let apart = surprise[x] + surprise[total - x] + surprise[y] + surprise[total - y];
            let value = if joint > 0.0 { 2.0 - apart / joint } else { 0.0 };
            (distance[a * count + b], distance[b * count + a]) = (value, value);
        }
    }
    distance
}
