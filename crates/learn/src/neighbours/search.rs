//! Two routes to the same answer: a descent that skips most leaves, and a scan of them all.

use pulp::{Simd, WithSimd};

use super::shortlist::Shortlist;
use super::tree::{Children, Node, Queue};
use super::{Neighbour, Neighbours};

/// A descent waits on memory for each leaf, where a scan reads it once for many queries. So a
/// descent is given up after about one leaf in this many.
const SCAN_ADVANTAGE: usize = 4;
/// A descent may always visit this many nodes.
const LEAST_VISITS: usize = 64;
/// How many descents must fail for a task to try no more.
const TRIALS: usize = 3;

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
        let queries = self.queries.chunks_exact(self.index.reference.columns());
        let (mut path, mut unfinished, mut places) = (Vec::new(), Vec::new(), Vec::new());
        let visits = self.visits.unwrap_or(LEAST_VISITS + self.index.tree.leaves / SCAN_ADVANTAGE);
        for (turn, (query, found)) in queries.zip(self.found.chunks_mut(self.count)).enumerate() {
            let mut shortlist = Shortlist::new(query, self.count);
            // Where every descent fails, as in noise, the rest are not worth starting.
            let is_hopeless = turn >= TRIALS && unfinished.len() == turn;
            if !is_hopeless
                && (descend(simd, self.index, visits, &mut shortlist, &mut path)
                    || self.visits.is_some())
            {
                shortlist.write(found);
            } else {
                shortlist.restart();
                unfinished.push(shortlist);
                places.push(found);
            }
        }
        if !unfinished.is_empty() {
            scan(simd, self.index, &mut unfinished);
        }
        unfinished.into_iter().zip(places).for_each(|(shortlist, found)| shortlist.write(found));
    }
}

/// A node that a descent has entered and not yet left.
struct Step<'a> {
    nodes: &'a [Node],
    queue: Queue,
    settled: f32,
}

/// Visits the nodes within reach, the nearer children first. False if it gave up.
#[inline(always)]
fn descend<'a, S: Simd>(
    simd: S,
    index: &'a Neighbours,
    visits: usize,
    shortlist: &mut Shortlist,
    path: &mut Vec<Step<'a>>,
) -> bool {
    path.clear();
    let (mut node, mut settled) = (&index.tree.root, 0.0);
    let mut visited = 0;
    while visited < visits || !shortlist.is_full() {
        visited += 1;
        settled += node.settled_distance(shortlist.query);
        let queue = node.measure(simd, shortlist.query, settled);
        match &node.children {
            Children::Nodes { nodes, .. } => path.push(Step { nodes, queue, settled }),
            Children::Rows { rows, .. } => nominate(index, rows, queue, shortlist),
        }
        (node, settled) = loop {
            let Some(step) = path.last_mut() else { return true };
            match step.queue.pop_within(shortlist.reach) {
                Some(lane) => break (&step.nodes[lane], step.settled),
                None => path.truncate(path.len() - 1),
            }
        };
    }
    false
}

/// Shows each leaf to every query while it is in cache.
#[inline(always)]
fn scan<S: Simd>(simd: S, index: &Neighbours, shortlists: &mut [Shortlist]) {
    let mut waiting = vec![(&index.tree.root, vec![0.0; shortlists.len()])];
    let mut near = Vec::new();
    while let Some((node, mut settled)) = waiting.pop() {
        near.clear();
        for (at, (shortlist, settled)) in shortlists.iter().zip(&mut settled).enumerate() {
            *settled += node.settled_distance(shortlist.query);
            near.extend((*settled <= shortlist.reach).then_some(at));
        }
        match &node.children {
            Children::Nodes { nodes, .. } => {
                waiting.extend(nodes.iter().map(|node| (node, settled.clone())));
            }
            Children::Rows { rows, values } => {
                for pair in near.chunks(2) {
                    // One that is left over is paired with itself.
                    let (first, last) = (pair[0], pair[pair.len() - 1]);
                    let queries = [shortlists[first].query, shortlists[last].query];
                    let sums =
                        node.measure_rows(simd, values, queries, [settled[first], settled[last]]);
                    for (&at, sums) in pair.iter().zip(sums) {
                        nominate(index, rows, Queue::new(sums, rows.len()), &mut shortlists[at]);
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn nominate(index: &Neighbours, rows: &[u32], mut queue: Queue, shortlist: &mut Shortlist) {
    while let Some(lane) = queue.pop_within(shortlist.reach) {
        shortlist.offer(index, rows[lane]);
    }
}
