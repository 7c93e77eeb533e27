//! The evaluations that the present stage of a generation waits for.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub enum Member {
    Parent(u32),
    Brood(u32),
}

/// A member's place in the list is its tag.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Agenda {
    /// None once answered.
    members: Vec<Option<Member>>,
    proposed: usize,
    answered: usize,
}

impl Agenda {
    pub fn new(parents: impl IntoIterator<Item = usize>, brood: impl IntoIterator<Item = usize>) -> Self {
        let parents = parents.into_iter().map(|index| Some(Member::Parent(index as u32)));
        let brood = brood.into_iter().map(|index| Some(Member::Brood(index as u32)));
        Self { members: parents.chain(brood).collect(), proposed: 0, answered: 0 }
    }

    pub fn is_done(&self) -> bool {
        self.answered == self.members.len()
    }

    /// Up to `limit` members that were not yet proposed, with their tags.
    pub fn propose(&mut self, limit: usize) -> impl Iterator<Item = (Member, u64)> {
        let start = self.proposed;
        self.proposed += limit.min(self.members.len() - start);
        self.members[start..self.proposed]
            .iter()
            .zip(start as u64..)
            .filter_map(|(member, tag)| Some(((*member)?, tag)))
    }

    #[inline]
    pub fn answer(&mut self, tag: u64) -> Option<Member> {
        let member = self.members.get_mut(tag as usize)?.take()?;
        self.answered += 1;
        Some(member)
    }

    /// Gives up on outstanding proposals, so that they are made again.
    pub fn recall(&mut self) {
        self.members.retain(Option::is_some);
        (self.proposed, self.answered) = (0, 0);
    }
}
