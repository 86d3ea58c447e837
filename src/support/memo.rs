//! Computes each value once, however many threads ask for it.

use std::collections::HashMap;
use std::convert::Infallible;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A map filled on demand.
///
/// A computation must not use rayon: while it waited, its thread could take up a task that asks
/// for the same key, and deadlock.
pub struct Memo<K, V>(Mutex<HashMap<K, Arc<Mutex<Option<V>>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    pub fn get(&self, key: K, compute: impl FnOnce() -> V) -> V {
        let Ok(value) = self.try_get(key, || Ok::<_, Infallible>(compute()));
        value
    }

    /// The value, if it has been asked for before.
    pub fn known(&self, key: &K) -> Option<V> {
        let slot = Arc::clone(lock(&self.0).get(key)?);
        lock(&slot).clone()
    }

    /// An error is not remembered.
    pub fn try_get<E>(&self, key: K, compute: impl FnOnce() -> Result<V, E>) -> Result<V, E> {
        let slot = Arc::clone(lock(&self.0).entry(key).or_default());
        let mut slot = lock(&slot);
        match &*slot {
            Some(value) => Ok(value.clone()),
            None => Ok(slot.insert(compute()?).clone()),
        }
    }
}

/// Locks a mutex even if a holder panicked: that panic ends the run by itself.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
