//! A bounded table of what exporters have announced, and on which day.

use std::collections::BTreeMap;

/// An announcement is current from the day before it was last made or used, to the day after.
pub fn days_around(day: i32) -> std::ops::RangeInclusive<i32> {
    day - 1..=day + 1
}

/// Roughly what the two trees spend on an entry.
const ENTRY_BYTES: usize = 256;

/// One key can have a value for each of several days. Files from different times, and raw files
/// from different exporters, use the same ids for different things.
pub struct Memory<K, V, const MOST_BYTES: usize> {
    entries: BTreeMap<(K, i32), Entry<V>>,
    by_age: BTreeMap<u64, (K, i32)>,
    next_serial: u64,
    bytes: usize,
}

struct Entry<V> {
    value: V,
    serial: u64,
    bytes: usize,
}

impl<K, V, const MOST_BYTES: usize> Default for Memory<K, V, MOST_BYTES> {
    fn default() -> Self {
        Self { entries: BTreeMap::new(), by_age: BTreeMap::new(), next_serial: 0, bytes: 0 }
    }
}

impl<K: Ord + Copy, V: Clone, const MOST_BYTES: usize> Memory<K, V, MOST_BYTES> {
    /// Replaces the current value, and returns how many old entries had to go to make room.
    pub fn insert(&mut self, key: K, day: i32, value: V, heap_bytes: usize) -> usize {
        self.remove(key, day);
        self.put(key, day, value, ENTRY_BYTES + heap_bytes);
        let mut evicted = 0;
        while self.bytes > MOST_BYTES
            && let Some((_, &oldest)) = self.by_age.first_key_value()
        {
            self.take(oldest);
            evicted += 1;
        }
        evicted
    }

    pub fn remove(&mut self, key: K, day: i32) {
        for day in days_around(day) {
            self.take((key, day));
        }
    }

    /// Using a value keeps it current, for exporters that announce things only once.
    pub fn current(&mut self, key: K, day: i32) -> Option<V> {
        if let Some(entry) = self.entries.get(&(key, day)) {
            return Some(entry.value.clone());
        }
        let entry = self.take((key, day - 1)).or_else(|| self.take((key, day + 1)))?;
        self.put(key, day, entry.value.clone(), entry.bytes);
        Some(entry.value)
    }

    /// The value from the closest day, however far that is.
    pub fn nearest(&self, key: K, day: i32) -> Option<V> {
        if let Some(entry) = self.entries.get(&(key, day)) {
            return Some(entry.value.clone());
        }
        let before = self.entries.range((key, i32::MIN)..=(key, day)).next_back();
        let after = self.entries.range((key, day)..=(key, i32::MAX)).next();
        let (_, entry) =
            before.into_iter().chain(after).min_by_key(|(at, _)| at.1.abs_diff(day))?;
        Some(entry.value.clone())
    }

    fn put(&mut self, key: K, day: i32, value: V, bytes: usize) {
        let serial = self.next_serial;
        self.next_serial += 1;
        self.bytes += bytes;
        self.by_age.insert(serial, (key, day));
        self.entries.insert((key, day), Entry { value, serial, bytes });
    }

    fn take(&mut self, at: (K, i32)) -> Option<Entry<V>> {
        let entry = self.entries.remove(&at)?;
        self.by_age.remove(&entry.serial);
        self.bytes -= entry.bytes;
        Some(entry)
    }
}
