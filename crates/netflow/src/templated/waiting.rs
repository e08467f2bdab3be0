//! A bounded place for things to wait in until what they need has been announced.

use std::collections::{BTreeMap, VecDeque};

use flowsift_flow::{Nanos, SECOND};

/// How long, by the exporter's clock, to wait for something that we can do without.
const PATIENCE: Nanos = 60 * SECOND;

/// Roughly what the two trees spend on a key.
const QUEUE_BYTES: usize = 256;

/// One queue for each thing awaited.
pub struct Waiting<K, T, const MOST_BYTES: usize> {
    queues: BTreeMap<K, VecDeque<Entry<T>>>,
    /// The serial number at the front of each queue.
    fronts: BTreeMap<u64, K>,
    next_serial: u64,
    bytes: usize,
}

struct Entry<T> {
    item: T,
    exported: Nanos,
    serial: u64,
    bytes: usize,
}

impl<K, T, const MOST_BYTES: usize> Default for Waiting<K, T, MOST_BYTES> {
    fn default() -> Self {
        Self { queues: BTreeMap::new(), fronts: BTreeMap::new(), next_serial: 0, bytes: 0 }
    }
}

impl<K: Ord + Copy, T, const MOST_BYTES: usize> Waiting<K, T, MOST_BYTES> {
    pub fn push(&mut self, key: K, exported: Nanos, item: T, heap_bytes: usize) {
        let (serial, bytes) = (self.next_serial, size_of::<Entry<T>>() + heap_bytes);
        self.next_serial += 1;
        let queue = self.queues.entry(key).or_insert_with(|| {
            self.fronts.insert(serial, key);
            self.bytes += QUEUE_BYTES;
            VecDeque::with_capacity(1)
        });
        queue.push_back(Entry { item, exported, serial, bytes });
        self.bytes += bytes;
    }

    pub fn is_overdue(&self, key: K, now: Nanos) -> bool {
        let front = self.queues.get(&key).and_then(VecDeque::front);
        front.is_some_and(|front| (now - front.exported).abs() > PATIENCE)
    }

    /// The caller makes room, since it knows what to do with what leaves.
    pub fn is_overfull(&self) -> bool {
        self.bytes > MOST_BYTES
    }

    /// The key of the item that has waited longest.
    pub fn oldest(&self) -> Option<K> {
        self.fronts.values().next().copied()
    }

    pub fn pop(&mut self, key: K) -> Option<T> {
        let queue = self.queues.get_mut(&key)?;
        let entry = queue.pop_front()?;
        self.fronts.remove(&entry.serial);
        self.bytes -= entry.bytes;
        if let Some(next) = queue.front() {
            self.fronts.insert(next.serial, key);
            if queue.len() < queue.capacity() / 4 {
                queue.shrink_to_fit();
            }
        } else {
            self.queues.remove(&key);
            self.bytes -= QUEUE_BYTES;
        }
        Some(entry.item)
    }
}
