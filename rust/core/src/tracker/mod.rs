//! The default algorithm. So far it is a (1+1) evolutionary algorithm.

use serde::{Deserialize, Serialize};

use crate::bits::{self, Row, Rows};
use crate::error::{Interrupt, Result};
use crate::outcome::Outcome;
use crate::random::Random;
use crate::strategy::{Groups, Knowledge, Proposals, Start, Strategy};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tracker {
    random: Random,
    starts: Vec<Row>,
    centre: Rows,
    outcome: [Outcome; 1],
}

impl Tracker {
    pub fn new(start: &Start) -> Self {
        let mut random = Random::new(start.seed);
        let centre = Rows::random(start.bits, 1, &mut random);
        Self { random, starts: start.points.iter().map(Row::from_slice).collect(), centre, outcome: [Outcome::FAILED] }
    }
}

impl Strategy for Tracker {
    fn propose(&mut self, limit: usize, into: &mut Proposals, _: Interrupt) -> Result<()> {
        for _ in 0..limit {
            let row = self.starts.pop().unwrap_or_else(|| {
                let mut row = Row::from_slice(self.centre.row(0));
                (0..=self.random.below(3)).for_each(|_| bits::flip(&mut row, self.random.below(self.centre.bits())));
                row
            });
            into.push(&row, 0);
        }
        Ok(())
    }

    fn receive(&mut self, _: u64, row: &[u64], outcome: Outcome) {
        if outcome >= self.outcome[0] {
            self.centre.row_mut(0).copy_from_slice(row);
            self.outcome = [outcome];
        }
    }

    fn changed(&mut self) {
        self.outcome = [Outcome::FAILED];
    }

    fn natural_batch(&self, _: bool) -> usize {
        1
    }

    fn generation(&self) -> u64 {
        0
    }

    fn population(&self) -> (&Rows, &[Outcome]) {
        (&self.centre, &self.outcome)
    }

    fn linkage(&self) -> Groups {
        (0..self.centre.bits()).map(|bit| vec![bit]).collect()
    }

    fn knowledge(&self) -> Knowledge {
        let memory = Rows::new(self.centre.bits());
        Knowledge { generation: 0, population: self.centre.clone(), linkage: self.linkage(), memory }
    }

    fn restore(&mut self, knowledge: Knowledge) {
        self.starts = knowledge.population.iter().map(Row::from_slice).collect();
    }
}
