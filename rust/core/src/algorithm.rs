//! The choice of algorithm, and the strategy that runs it.

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::strategy::{Start, Strategy};
use crate::tracker::Tracker;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Algorithm {
    Tracker,
}

/// Any strategy, as plain data.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Engine {
    Tracker(Box<Tracker>),
}

impl Engine {
    pub fn new(algorithm: &Algorithm, start: &Start) -> Result<Self> {
        Ok(match algorithm {
            Algorithm::Tracker => Self::Tracker(Box::new(Tracker::new(start))),
        })
    }
}

impl Deref for Engine {
    type Target = dyn Strategy;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Tracker(tracker) => &**tracker,
        }
    }
}

impl DerefMut for Engine {
    fn deref_mut(&mut self) -> &mut Self::Target {
        match self {
            Self::Tracker(tracker) => &mut **tracker,
        }
    }
}
