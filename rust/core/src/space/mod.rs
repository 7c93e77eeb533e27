//! The variables of a problem, and where each lies in a row of bits.

pub mod coding;

use serde::{Deserialize, Serialize};

use self::coding::Code;
use crate::bits::{self, Row};
use crate::random::Random;

/// The values that a variable takes, numbered as the levels `0..=last`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Domain {
    pub last: u64,
    /// Whether neighbouring levels are alike.
    pub ordered: bool,
    /// Equal for variables whose levels mean the same, and whose values can therefore be swapped.
    pub class: u32,
}

/// Consecutive variables of one domain.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Block {
    domain: Domain,
    first: usize,
    offset: usize,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Space {
    blocks: Vec<Block>,
    variables: usize,
    bits: usize,
    binary: bool,
}

impl Space {
    /// From domains, each with its number of variables.
    pub fn new(domains: impl IntoIterator<Item = (Domain, usize)>) -> Self {
        let mut space = Self { binary: true, ..Self::default() };
        for (domain, count) in domains {
            space.blocks.push(Block { domain, first: space.variables, offset: space.bits });
            space.variables += count;
            space.bits += count * Code::new(domain.last).bits();
            space.binary &= domain.last == 1;
        }
        space
    }

    pub fn binary(bits: usize) -> Self {
        Self::new([(Domain { last: 1, ordered: false, class: 0 }, bits)])
    }

    /// The number of variables.
    pub fn len(&self) -> usize {
        self.variables
    }

    pub fn is_empty(&self) -> bool {
        self.variables == 0
    }

    pub fn bits(&self) -> usize {
        self.bits
    }

    /// Whether variable `i` is bit `i`, for all `i`.
    #[inline]
    pub fn is_binary(&self) -> bool {
        self.binary
    }

    fn block(&self, variable: usize) -> &Block {
        &self.blocks[self.blocks.partition_point(|block| block.first <= variable) - 1]
    }

    pub fn domain(&self, variable: usize) -> Domain {
        self.block(variable).domain
    }

    /// A variable's code, and its first bit.
    fn field(&self, variable: usize) -> (Code, usize) {
        let block = self.block(variable);
        let code = Code::new(block.domain.last);
        (code, block.offset + (variable - block.first) * code.bits())
    }

    /// The bits that spell a variable.
    pub fn bits_of(&self, variable: usize) -> std::ops::Range<usize> {
        let (code, offset) = self.field(variable);
        offset..offset + code.bits()
    }

    /// The variable that a bit helps to spell.
    pub fn owner(&self, bit: usize) -> usize {
        let block = &self.blocks[self.blocks.partition_point(|block| block.offset <= bit) - 1];
        block.first + (bit - block.offset) / Code::new(block.domain.last).bits()
    }

    #[inline]
    pub fn level(&self, row: &[u64], variable: usize) -> u64 {
        if self.binary {
            return bits::get(row, variable).into();
        }
        let (code, offset) = self.field(variable);
        code.read(row, offset)
    }

    pub fn set(&self, row: &mut [u64], variable: usize, level: u64) {
        let (code, offset) = self.field(variable);
        code.store(row, offset, level);
    }

    /// Whether a variable's conditions hold at a point.
    pub fn active(&self, _row: &[u64], _variable: usize) -> bool {
        true
    }

    /// Gives a point its one spelling, so that equal points have equal rows.
    pub fn canonicalize(&self, row: &mut [u64]) {
        for variable in (0..self.variables).filter(|_| !self.binary) {
            self.set(row, variable, self.level(row, variable));
        }
    }

    /// A point in which every level is equally likely.
    pub fn random(&self, random: &mut Random) -> Row {
        let mut row = bits::zeros(self.bits);
        if self.binary {
            bits::randomize(&mut row, self.bits, random);
            return row;
        }
        for variable in 0..self.variables {
            let levels = u128::from(self.domain(variable).last) + 1;
            self.set(&mut row, variable, ((u128::from(random.word()) * levels) >> 64) as u64);
        }
        row
    }
}
