use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Locks a mutex whose data stays valid when a holder panics.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A cache of bounded weight, shared by threads. A value is made once, even when threads race for it.
pub(crate) struct Cache<K, V> {
    capacity: usize,
    state: Mutex<State<K, V>>,
}

struct State<K, V> {
    entries: HashMap<K, Entry<V>>,
    by_last_use: BTreeMap<u64, K>,
    clock: u64,
    weight: usize,
}

struct Entry<V> {
    made: MadeOnce<V>,
    weight: usize,
    last_use: u64,
}

type MadeOnce<V> = Arc<Mutex<Option<Arc<V>>>>;

impl<K: Copy + Eq + Hash, V> Cache<K, V> {
    pub fn new(capacity: usize) -> Self {
        let state = State { entries: HashMap::new(), by_last_use: BTreeMap::new(), clock: 0, weight: 0 };
        Self { capacity, state: Mutex::new(state) }
    }

    /// The value for `key`, made by `make` unless it is held. Failures are not kept.
    pub fn get<E>(&self, key: K, weight: usize, make: impl FnOnce() -> Result<V, E>) -> Result<Arc<V>, E> {
        let made = self.entry(key, weight);
        let mut value = lock(&made);
        match &*value {
            Some(value) => Ok(value.clone()),
            None => Ok(value.insert(Arc::new(make()?)).clone()),
        }
    }

    /// Drops all values.
    pub fn clear(&self) {
        let state = &mut *lock(&self.state);
        state.entries.clear();
        state.by_last_use.clear();
        state.weight = 0;
    }

    fn entry(&self, key: K, weight: usize) -> MadeOnce<V> {
        let state = &mut *lock(&self.state);
        state.clock += 1;
        let entry = state.entries.entry(key).or_insert_with(|| {
            state.weight += weight;
            Entry { made: MadeOnce::default(), weight, last_use: 0 }
        });
        state.by_last_use.remove(&entry.last_use);
        state.by_last_use.insert(state.clock, key);
        entry.last_use = state.clock;
        let made = entry.made.clone();

        // The newest entry always stays, so that one larger than the capacity is still shared.
        while state.weight > self.capacity && state.entries.len() > 1 {
            let oldest = state.by_last_use.pop_first().and_then(|(_, key)| state.entries.remove(&key));
            state.weight -= oldest.map_or(0, |entry| entry.weight);
        }
        made
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_recently_used_within_its_capacity() {
        let cache = Cache::new(2);
        let mut made = Vec::new();
        for key in [1, 2, 1, 3, 1, 2] {
            let value = cache.get(key, 1, || {
                made.push(key);
                Ok::<_, ()>(key * 10)
            });
            assert_eq!(*value.unwrap(), key * 10);
        }
        assert_eq!(made, [1, 2, 3, 2]);
    }

    #[test]
    fn forgets_failures() {
        let cache = Cache::new(2);
        assert_eq!(cache.get(1, 1, || Err("down")), Err("down"));
        assert_eq!(cache.get(1, 1, || Ok::<_, &str>(5)), Ok(Arc::new(5)));
    }
}
