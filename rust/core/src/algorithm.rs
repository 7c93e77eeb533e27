//! The choice of algorithm, and the strategy that runs it.

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::generational::{Generational, Settings};
use crate::situation::Situation;
use crate::strategy::{Start, Strategy};
use crate::tracker::{Omission, Tracker};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Algorithm {
    Tracker {
        /// Parts to leave out, to measure what they add.
        #[serde(default)]
        without: Vec<Omission>,
    },
    Ecga(Settings),
}

/// Any strategy, as plain data.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Engine {
    Tracker(Box<Tracker>),
    Generational(Box<Generational>),
}

impl Engine {
    pub fn new(algorithm: &Algorithm, start: &Start) -> Result<Self> {
        Ok(match algorithm {
            Algorithm::Tracker { without } => Self::Tracker(Box::new(Tracker::new(start, without.clone()))),
            Algorithm::Ecga(settings) => {
                Self::Generational(Box::new(Generational::new(settings.clone(), start.clone())?))
            }
        })
    }

    /// As [`Strategy::situation`], without the indirect call: it is read many times for each evaluation.
    #[inline]
    pub fn situation(&self) -> &Situation {
        match self {
            Self::Tracker(tracker) => tracker.situation(),
            Self::Generational(generational) => generational.situation(),
        }
    }
}

impl Deref for Engine {
    type Target = dyn Strategy;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Tracker(tracker) => &**tracker,
            Self::Generational(generational) => &**generational,
        }
    }
}

impl DerefMut for Engine {
    fn deref_mut(&mut self) -> &mut Self::Target {
        match self {
            Self::Tracker(tracker) => &mut **tracker,
            Self::Generational(generational) => &mut **generational,
        }
    }
}
