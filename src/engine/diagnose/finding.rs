//! What a mechanism says of a case.

use crate::model::evidence::{Loop, NoLoop};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finding {
    Holds(Loop),
    /// It may hold, but more time, a good period or a setting is needed to tell.
    Needs(NoLoop),
    RuledOut(NoLoop),
}

impl Finding {
    pub fn rank(&self) -> u8 {
        match self {
            Self::Holds(_) => 2,
            Self::Needs(_) => 1,
            Self::RuledOut(_) => 0,
        }
    }

    pub fn found(self) -> Option<Loop> {
        if let Self::Holds(found) = self { Some(found) } else { None }
    }
}
