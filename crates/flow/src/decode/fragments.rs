//! Gives later fragments, which have no ports, to the flow of their first.

use std::collections::VecDeque;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::Skip;
use super::ip::FragmentId;
use crate::SECOND;
use crate::batch::Packet;
use crate::clock::Steady;
use crate::key::FlowKey;
use crate::recent::Recent;

/// How far apart the fragments of one datagram may be. Short, since identifiers are reused.
const LONGEST_WAIT: Steady = 5 * SECOND as Steady;
const MOST_DATAGRAMS: usize = 8192;
/// Enough for the longest datagram in pieces of 512 bytes.
const MOST_WAITING_PER_DATAGRAM: usize = 128;

type Followers = SmallVec<[Packet; 2]>;

struct First {
    clock: Steady,
    /// The flow and the sender; `None` for a tunnel's packet.
    owner: Option<(FlowKey, bool)>,
}

pub struct Fragments {
    firsts: Recent<FragmentId, First>,
    /// Later fragments that came before their first.
    waiting: HashMap<FragmentId, Followers>,
    arrivals: VecDeque<(Steady, FragmentId)>,
}

impl Default for Fragments {
    fn default() -> Self {
        Self {
            firsts: Recent::new(MOST_DATAGRAMS),
            waiting: HashMap::new(),
            arrivals: VecDeque::new(),
        }
    }
}

impl Fragments {
    /// Notes a first fragment, and returns those that were waiting for it.
    pub fn begin(&mut self, id: FragmentId, first: &Packet) -> Followers {
        let owner = Some((first.key, first.sent_by_side_1));
        self.firsts.insert(id, First { clock: first.clock, owner });
        let mut followers = self.waiting.remove(&id).unwrap_or_default();
        for follower in &mut followers {
            (follower.key, follower.sent_by_side_1) = (first.key, first.sent_by_side_1);
        }
        followers
    }

    /// Notes the first fragment of a tunnel's packet, and drops and counts those that waited.
    pub fn begin_tunnelled(&mut self, id: FragmentId, clock: Steady) -> usize {
        self.firsts.insert(id, First { clock, owner: None });
        self.waiting.remove(&id).map_or(0, |followers| followers.len())
    }

    /// Takes a later fragment, and returns it with its flow unless it must wait.
    pub fn follow(&mut self, id: FragmentId, packet: Packet) -> Result<Option<Packet>, Skip> {
        let first = self.firsts.get(&id).filter(|first| packet.clock - first.clock <= LONGEST_WAIT);
        if let Some(first) = first {
            let (key, sent_by_side_1) = first.owner.ok_or(Skip::TunnelFragment)?;
            return Ok(Some(Packet { key, sent_by_side_1, ..packet }));
        }
        let followers = self.waiting.entry(id).or_default();
        if followers.len() == MOST_WAITING_PER_DATAGRAM {
            return Ok(Some(packet));
        }
        followers.push(packet);
        self.arrivals.push_back((packet.clock, id));
        Ok(None)
    }

    /// A fragment whose first never came. It will make a flow without ports.
    #[inline]
    pub fn take_overdue(&mut self, now: Steady) -> Option<Packet> {
        while let Some(&(arrival, id)) = self.arrivals.front() {
            if now - arrival <= LONGEST_WAIT
                && self.arrivals.len() <= MOST_DATAGRAMS
                && now != Steady::MAX
            {
                break;
            }
            self.arrivals.pop_front();
            if let Some(followers) = self.waiting.get_mut(&id).filter(|all| all[0].clock == arrival)
            {
                let orphan = followers.remove(0);
                if followers.is_empty() {
                    self.waiting.remove(&id);
                }
                return Some(orphan);
            }
        }
        None
    }
}
