//! Things that come in twos: the sides of a comparison, and the phases of a release.

/// Something as the baseline has it, and as the head has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pair<T> {
    pub base: T,
    pub head: T,
}

impl<T> Pair<T> {
    pub fn map<'a, U>(&'a self, change: impl Fn(&'a T) -> U) -> Pair<U> {
        Pair { base: change(&self.base), head: change(&self.head) }
    }

    pub fn try_map<U, E>(&self, change: impl Fn(&T) -> Result<U, E>) -> Result<Pair<U>, E> {
        Ok(Pair { base: change(&self.base)?, head: change(&self.head)? })
    }

    pub fn any(&self, test: impl Fn(&T) -> bool) -> bool {
        test(&self.base) || test(&self.head)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    Install,
    Upgrade,
}

/// Something for an install, and for an upgrade where that was rendered too.
#[derive(Clone, Copy, Debug)]
pub struct Phases<T> {
    pub install: T,
    pub upgrade: Option<T>,
}

impl<T> Phases<T> {
    pub fn map<'a, U>(&'a self, change: impl Fn(&'a T) -> U) -> Phases<U> {
        Phases { install: change(&self.install), upgrade: self.upgrade.as_ref().map(change) }
    }

    /// An upgrade that was not rendered apart is like the install.
    pub fn get(&self, phase: Phase) -> &T {
        self.upgrade.as_ref().filter(|_| phase == Phase::Upgrade).unwrap_or(&self.install)
    }

    pub fn each(self) -> impl Iterator<Item = (Phase, T)> {
        [(Phase::Install, self.install)].into_iter().chain(self.upgrade.map(|one| (Phase::Upgrade, one)))
    }
}

impl<T, E> Phases<Result<T, E>> {
    /// The phases that succeeded, if the install did.
    pub fn ok(&self) -> Option<Phases<&T>> {
        let upgrade = self.upgrade.as_ref().and_then(|upgrade| upgrade.as_ref().ok());
        Some(Phases { install: self.install.as_ref().ok()?, upgrade })
    }
}
