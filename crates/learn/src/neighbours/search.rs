//! Two routes to the same answer: a descent that skips most leaves, and a scan of them all.

use pulp::{Simd, WithSimd};

use super::scan::scan;
use super::shortlist::Shortlist;
use super::tree::{Children, Node, Queue};
use super::{Neighbour, Neighbours};
use crate::lanes::LANES;

// The work of each route, in units of one column of one panel. These choose the route, and so
// change the time and never the answer.
const WORK_PER_SCAN: usize = 600;
const WORK_PER_PANEL: usize = 6;
const WORK_PER_VISIT: usize = 35;
const WORK_PER_COLUMN: usize = 2;
const WORK_PER_OFFER: usize = 30;
/// About how many rows a descent is offered, for each that it is asked for.
const OFFERS_PER_NEIGHBOUR: usize = 3;
/// Descents that keep failing may add one part in this many to the work.
const SCANS_PER_TRIAL: usize = 64;

pub(super) struct Search<'a> {
    pub index: &'a Neighbours,
    pub queries: &'a [f32],
    pub count: usize,
    /// After this many, the nearest so far will do.
    pub visits: Option<usize>,
    pub found: &'a mut [Neighbour],
}

// All that this calls is inlined, and so is free of recursion, to be compiled for each instruction set.
impl WithSimd for Search<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { index, count, .. } = self;
        let queries = self.queries.chunks_exact(index.reference.columns());
        let (mut path, mut unfinished) = (Vec::new(), Vec::new());
        let scan_work = scan_work(index, count);
        let is_promising = count * OFFERS_PER_NEIGHBOUR * WORK_PER_OFFER < scan_work;
        // What descents have saved so far, and so may risk.
        let mut credit = 2 * scan_work;
        for (query, found) in queries.zip(self.found.chunks_mut(count)) {
            if let Some(visits) = self.visits {
                let mut shortlist = Shortlist::new(query, count);
                let limit = Effort { visits, work: usize::MAX };
                descend(simd, index, limit, &mut shortlist, &mut path);
                shortlist.write(found);
                continue;
            }
            if is_promising && credit >= scan_work {
                let mut shortlist = Shortlist::new(query, count);
                let limit = Effort { visits: usize::MAX, work: scan_work };
                if let Some(spent) = descend(simd, index, limit, &mut shortlist, &mut path) {
                    credit += scan_work.saturating_sub(spent.work);
                    shortlist.write(found);
                    continue;
                }
                credit -= scan_work;
            }
            credit += scan_work.div_ceil(SCANS_PER_TRIAL);
            unfinished.push((query, found));
        }
        if !unfinished.is_empty() {
            scan::<S>(index, unfinished);
        }
    }
}

fn scan_work(index: &Neighbours, count: usize) -> usize {
    let panels = index.tree.distinct.len().div_ceil(LANES);
    WORK_PER_SCAN + panels * (index.medians.unusual + WORK_PER_PANEL) + count * WORK_PER_OFFER
}

#[derive(Clone, Copy, Default)]
struct Effort {
    visits: usize,
    work: usize,
}

/// A node that a descent has entered and not yet left.
struct Step<'a> {
    nodes: &'a [Node],
    queue: Queue,
    settled: f32,
}

/// Visits the nodes within reach, the nearer children first. `None` if it gave up at the `limit`.
#[inline(always)]
fn descend<'a, S: Simd>(
    simd: S,
    index: &'a Neighbours,
    limit: Effort,
    shortlist: &mut Shortlist,
    path: &mut Vec<Step<'a>>,
) -> Option<Effort> {
    path.clear();
    let (mut node, mut settled) = (&index.tree.root, 0.0);
    let mut spent = Effort::default();
    let work_per_offer = WORK_PER_OFFER + shortlist.query.len() / 4;
    while spent.work < limit.work && (spent.visits < limit.visits || !shortlist.is_full()) {
        spent.visits += 1;
        spent.work += WORK_PER_VISIT + WORK_PER_COLUMN * (node.varying.len() + node.settled.len());
        settled += node.settled_distance(shortlist.query);
        let mut queue = node.measure(simd, shortlist.query, settled);
        match &node.children {
            Children::Nodes { nodes, .. } => path.push(Step { nodes, queue, settled }),
            Children::Rows { rows, .. } => {
                while let Some(lane) = queue.pop_within(shortlist.reach) {
                    spent.work += work_per_offer;
                    shortlist.offer(index, rows[lane]);
                }
            }
        }
        (node, settled) = loop {
            let Some(step) = path.last_mut() else { return Some(spent) };
            match step.queue.pop_within(shortlist.reach) {
                Some(lane) => break (&step.nodes[lane], step.settled),
                None => path.truncate(path.len() - 1),
            }
        };
    }
    None
}
