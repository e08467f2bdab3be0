//! What the detector of one share tells the others, so that together they judge as one would.

use serde::{Deserialize, Serialize};

use crate::Seen;
use crate::context::Sightings;
use crate::endpoint::Triple;
use crate::finding::Finding;
use crate::population::Profile;
use crate::state::channel::Channel;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Digest {
    pub(crate) seen: Seen,
    pub(crate) sightings: Sightings,
    /// Of hosts, and of channels, each with its fingerprint.
    pub(crate) samples: [Vec<(u64, Profile)>; 2],
    /// Those that rest on one client or one victim, the strongest first.
    pub(crate) findings: Vec<Finding>,
    /// The latest first.
    pub(crate) logins: Vec<(Triple, Channel)>,
}

impl Digest {
    /// Leaves out the less telling half of its longest lists. Returns whether there was any to leave out.
    pub fn shorten(&mut self) -> bool {
        // About as many bytes as this many entries of the sightings.
        const FINDING: usize = 50;
        let weights = [self.sightings.len(), (self.findings.len() + self.logins.len()) * FINDING];
        if weights[0] > weights[1] {
            self.sightings.halve();
        } else {
            self.findings.truncate(self.findings.len() / 2);
            self.logins.truncate(self.logins.len() / 2);
        }
        weights != [0, 0]
    }
}
