//! The shapes that an independent group of variables has had, and where their peaks have been.

use serde::{Deserialize, Serialize};

use crate::space::Space;
use crate::tracker::linkage::groups::Bits;

/// Of each group: enough for a short cycle, while every shape multiplies the hypotheses.
const MOST_SHAPES: usize = 4;
const MOST_PEAKS: usize = 4;

/// A shape, by its index, and the pattern at which it peaks.
pub type Hypothesis = (usize, usize);

/// A pattern numbers a combination of the group's levels, the first variable's changing fastest.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Group {
    pub variables: Bits,
    radices: Bits,
    /// Newest first: what is lost at each offset from the peak.
    shapes: Vec<Vec<f64>>,
    /// Patterns that have been best, newest first.
    pub peaks: Vec<usize>,
}

impl Group {
    /// From the value of each pattern.
    pub fn new(variables: Bits, table: &[f64], space: &Space) -> Self {
        let radices = variables.iter().map(|&variable| space.domain(variable).last as usize + 1).collect();
        let peak = (0..table.len()).fold(0, |peak, other| if table[other] > table[peak] { other } else { peak });
        let mut group = Self { variables, radices, shapes: Vec::new(), peaks: vec![peak] };
        let mut shape = vec![0.0; table.len()];
        table
            .iter()
            .enumerate()
            .for_each(|(pattern, value)| shape[group.offset(pattern, peak, table.len())] = table[peak] - value);
        group.shapes.push(shape);
        group
    }

    /// Adds what the same group has been before.
    pub fn inherit(&mut self, earlier: &mut Self, tolerance: f64) {
        earlier.shapes.retain(|other| other.iter().zip(&self.shapes[0]).any(|(a, b)| (a - b).abs() > tolerance));
        self.shapes.extend(earlier.shapes.drain(..).take(MOST_SHAPES - 1));
        let peak = std::mem::replace(&mut self.peaks, std::mem::take(&mut earlier.peaks))[0];
        self.note_peak(peak);
    }

    pub fn note_peak(&mut self, peak: usize) {
        self.peaks.retain(|&other| other != peak);
        self.peaks.insert(0, peak);
        self.peaks.truncate(MOST_PEAKS);
    }

    pub fn patterns(&self) -> usize {
        self.shapes[0].len()
    }

    pub fn shapes(&self) -> usize {
        self.shapes.len()
    }

    fn levels(&self, mut pattern: usize) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator {
        let next = |radix: &usize| {
            let level = pattern % radix;
            pattern /= radix;
            level
        };
        self.radices.iter().map(next).collect::<Bits>().into_iter()
    }

    fn number(&self, levels: impl DoubleEndedIterator<Item = usize> + ExactSizeIterator) -> usize {
        levels.zip(&self.radices).rfold(0, |pattern, (level, radix)| pattern * radix + level)
    }

    /// A shape moves with its peak as if each variable's levels lay on a circle. On bits that is exclusive or.
    fn offset(&self, pattern: usize, peak: usize, patterns: usize) -> usize {
        if patterns == 1 << self.radices.len() {
            return pattern ^ peak;
        }
        let pairs = self.levels(pattern).zip(self.levels(peak)).zip(&self.radices);
        self.number(pairs.map(|((level, peak), radix)| (level + radix - peak) % radix))
    }

    /// The number of variables in which two patterns differ.
    pub fn distance(&self, a: usize, b: usize) -> usize {
        if self.patterns() == 1 << self.radices.len() {
            return (a ^ b).count_ones() as usize;
        }
        self.levels(a).zip(self.levels(b)).filter(|(a, b)| a != b).count()
    }

    /// How far a pattern lies below the peak.
    pub fn loss(&self, (shape, peak): Hypothesis, pattern: usize) -> f64 {
        self.shapes[shape][self.offset(pattern, peak, self.patterns())]
    }

    pub fn gain(&self, hypothesis: Hypothesis, from: usize, to: usize) -> f64 {
        self.loss(hypothesis, from) - self.loss(hypothesis, to)
    }

    pub fn pattern(&self, row: &[u64], space: &Space) -> usize {
        self.number(self.variables.iter().map(|&variable| space.level(row, variable) as usize))
    }

    pub fn write(&self, row: &mut [u64], pattern: usize, space: &Space) {
        self.variables
            .iter()
            .zip(self.levels(pattern))
            .for_each(|(&variable, level)| space.set(row, variable, level as u64));
    }
}
