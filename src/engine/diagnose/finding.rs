//! What a mechanism says of a case.

use crate::model::Check;
use crate::model::evidence::{Clue, Loop, NoLoop};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Support {
    RuledOut,
    /// Nothing speaks for it, but nothing that is watched would show it.
    Remote,
    /// It would look like this, as would others.
    Possible,
    /// The best reading of the data. For a loop, that is enough to call the failure self-sustaining.
    Likely,
    /// The data rules out its look-alikes.
    Shown,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Finding {
    pub support: Support,
    /// A loop has this exactly if it is likely or shown.
    pub found: Option<Loop>,
    /// Otherwise, why not.
    pub objection: Option<NoLoop>,
    pub clue: Option<Clue>,
    /// What would settle it.
    pub check: Check,
}

impl Finding {
    pub fn new(support: Support) -> Self {
        Self { support, found: None, objection: None, clue: None, check: Check::Experiment }
    }

    pub fn holds(found: Loop, is_shown: bool) -> Self {
        Self { found: Some(found), ..Self::new(if is_shown { Support::Shown } else { Support::Likely }) }
    }

    /// More time, a good period or a setting is needed to tell.
    pub fn needs(objection: NoLoop) -> Self {
        Self::new(Support::Possible).because(objection)
    }

    pub fn ruled_out(objection: NoLoop) -> Self {
        Self::new(Support::RuledOut).because(objection)
    }

    pub fn because(self, objection: NoLoop) -> Self {
        Self { objection: Some(objection), ..self }
    }

    pub fn given(self, clue: impl Into<Option<Clue>>) -> Self {
        Self { clue: clue.into(), ..self }
    }

    pub fn settled_by(self, check: Check) -> Self {
        Self { check, ..self }
    }
}
