//! Conditions, as one shared binary decision diagram. Its atoms are terms, each taken to be true or false
//! whatever the others are. That loses some proofs, and makes no wrong one.

use foldhash::{HashMap, HashSet};

use super::{Facts, Node, Term, Terms};

/// How many steps one operation may take. Past that, its result is an atom of its own.
const MOST_STEPS: usize = 600;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Guard(pub(super) u32);

impl Guard {
    pub const NEVER: Self = Self(0);
    pub const ALWAYS: Self = Self(1);

    pub fn of(flag: bool) -> Self {
        Self(flag.into())
    }
}

/// Atoms are numbered from 1 as they are met, and the newest is asked first. The two ends have the atom 0.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Decision {
    atom: u32,
    yes: Guard,
    no: Guard,
}

pub struct Guards {
    decisions: Vec<(Decision, Facts)>,
    numbers: HashMap<Decision, Guard>,
    atoms: Vec<(Term, Facts)>,
    of_atoms: HashMap<Term, Guard>,
    answers: HashMap<[Guard; 3], Guard>,
    too_large: HashSet<[Guard; 3]>,
    steps_left: usize,
}

impl Default for Guards {
    fn default() -> Self {
        let end = |guard| (Decision { atom: 0, yes: guard, no: guard }, Facts::default());
        Self {
            decisions: vec![end(Guard::NEVER), end(Guard::ALWAYS)],
            numbers: HashMap::default(),
            atoms: vec![(Term::NIL, Facts::default())],
            of_atoms: HashMap::default(),
            answers: HashMap::default(),
            too_large: HashSet::default(),
            steps_left: 0,
        }
    }
}

impl Guards {
    fn decide(&mut self, atom: u32, yes: Guard, no: Guard) -> Guard {
        if yes == no {
            return yes;
        }
        let decision = Decision { atom, yes, no };
        *self.numbers.entry(decision).or_insert_with(|| {
            let all = [
                self.atoms[atom as usize].1,
                self.decisions[yes.0 as usize].1,
                self.decisions[no.0 as usize].1,
            ];
            let loops = all[0].loops | all[1].loops | all[2].loops;
            let depth = all[0].depth.max(all[1].depth + 1).max(all[2].depth + 1).min(u16::MAX / 2);
            self.decisions.push((decision, Facts { loops, depth, is_unknown: true, ..Facts::default() }));
            Guard(self.decisions.len() as u32 - 1)
        })
    }

    fn top(&self, guard: Guard) -> u32 {
        self.decisions[guard.0 as usize].0.atom
    }

    fn halves(&self, guard: Guard, atom: u32) -> [Guard; 2] {
        let own = self.decisions[guard.0 as usize].0;
        if own.atom == atom { [own.yes, own.no] } else { [guard; 2] }
    }

    fn choose(&mut self, asked @ [test, yes, no]: [Guard; 3]) -> Option<Guard> {
        match asked {
            [Guard::ALWAYS, ..] => return Some(yes),
            [Guard::NEVER, ..] => return Some(no),
            [_, Guard::ALWAYS, Guard::NEVER] => return Some(test),
            _ if yes == no || test == yes && no == Guard::NEVER => return Some(yes),
            _ => {}
        }
        if let Some(known) = self.answers.get(&asked) {
            return Some(*known);
        }
        self.steps_left = self.steps_left.checked_sub(1)?;
        let atom = self.top(test).max(self.top(yes)).max(self.top(no));
        let halves = asked.map(|guard| self.halves(guard, atom));
        let (yes, no) = (self.choose(halves.map(|half| half[0]))?, self.choose(halves.map(|half| half[1]))?);
        let answer = self.decide(atom, yes, no);
        self.answers.insert(asked, answer);
        Some(answer)
    }

    fn within(&mut self, guard: Guard, known: Guard) -> Option<Guard> {
        if self.top(guard) == 0 || self.top(known) == 0 {
            return Some(guard);
        }
        // No choice has this for its test.
        let asked = [Guard::NEVER, guard, known];
        if let Some(known) = self.answers.get(&asked) {
            return Some(*known);
        }
        self.steps_left = self.steps_left.checked_sub(1)?;
        let atom = self.top(guard).max(self.top(known));
        let answer = match (self.halves(guard, atom), self.halves(known, atom)) {
            ([own, _], [known, Guard::NEVER]) | ([_, own], [Guard::NEVER, known]) => {
                self.within(own, known)?
            }
            (_, [yes, no]) if self.top(guard) < atom => {
                let either = self.choose([yes, Guard::ALWAYS, no])?;
                self.within(guard, either)?
            }
            ([yes, no], known) => {
                let (yes, no) = (self.within(yes, known[0])?, self.within(no, known[1])?);
                self.decide(atom, yes, no)
            }
        };
        self.answers.insert(asked, answer);
        Some(answer)
    }
}

impl Terms<'_> {
    /// That the term is true, with no look inside it.
    pub fn atom(&self, term: Term) -> Guard {
        let (facts, mut guards) = (self.facts(term), self.guards.borrow_mut());
        if let Some(known) = guards.of_atoms.get(&term) {
            return *known;
        }
        guards.atoms.push((term, facts));
        let atom = guards.atoms.len() as u32 - 1;
        let guard = guards.decide(atom, Guard::ALWAYS, Guard::NEVER);
        guards.of_atoms.insert(term, guard);
        guard
    }

    fn limited(&self, work: impl FnOnce(&mut Guards) -> Option<Guard>) -> Option<Guard> {
        let mut guards = self.guards.borrow_mut();
        let allowed = if self.is_exhausted() { 0 } else { MOST_STEPS };
        guards.steps_left = allowed;
        let answer = work(&mut guards);
        self.spend(1 + 3 * (allowed - guards.steps_left));
        answer
    }

    /// `yes` where the test holds, and `no` elsewhere.
    pub fn either(&self, test: Guard, yes: Guard, no: Guard) -> Guard {
        if test == Guard::ALWAYS || test == Guard::NEVER {
            return if test == Guard::ALWAYS { yes } else { no };
        }
        let asked = [test, yes, no];
        // What was too large stays so: a second try would get further, and give the other side another term.
        let is_too_large = self.guards.borrow().too_large.contains(&asked);
        (!is_too_large).then(|| self.limited(|guards| guards.choose(asked))).flatten().unwrap_or_else(|| {
            self.guards.borrow_mut().too_large.insert(asked);
            self.atom(self.make(Node::Choice(test, self.test(yes), self.test(no))))
        })
    }

    pub fn and(&self, one: Guard, other: Guard) -> Guard {
        self.either(one.max(other), one.min(other), Guard::NEVER)
    }

    pub fn or(&self, one: Guard, other: Guard) -> Guard {
        self.either(one.min(other), Guard::ALWAYS, one.max(other))
    }

    pub fn not(&self, guard: Guard) -> Guard {
        self.either(guard, Guard::NEVER, Guard::ALWAYS)
    }

    pub fn and_not(&self, one: Guard, other: Guard) -> Guard {
        if one == other { Guard::NEVER } else { self.either(other, Guard::NEVER, one) }
    }

    pub fn xor(&self, one: Guard, other: Guard) -> Guard {
        if one == other { Guard::NEVER } else { self.either(one, self.not(other), other) }
    }

    pub fn any(&self, guards: impl IntoIterator<Item = Guard>) -> Guard {
        guards.into_iter().fold(Guard::NEVER, |all, one| self.or(all, one))
    }

    pub fn all(&self, guards: impl IntoIterator<Item = Guard>) -> Guard {
        guards.into_iter().fold(Guard::ALWAYS, |all, one| self.and(all, one))
    }

    /// A simpler guard that agrees with this one wherever `known` holds.
    pub fn within(&self, guard: Guard, known: Guard) -> Guard {
        let asked = [Guard::NEVER, guard, known];
        if guard == known {
            return Guard::ALWAYS;
        }
        let is_too_large = self.guards.borrow().too_large.contains(&asked);
        (!is_too_large).then(|| self.limited(|guards| guards.within(guard, known))).flatten().unwrap_or_else(
            || {
                self.guards.borrow_mut().too_large.insert(asked);
                guard
            },
        )
    }

    /// The first atom that it asks about, and what is left if that is true and if it is false.
    pub fn decision(&self, guard: Guard) -> Option<(Term, Guard, Guard)> {
        let guards = self.guards.borrow();
        let Decision { atom, yes, no } = guards.decisions[guard.0 as usize].0;
        (atom > 0).then(|| (guards.atoms[atom as usize].0, yes, no))
    }

    pub fn atoms(&self, guard: Guard) -> Vec<Term> {
        let (mut left, mut seen, mut atoms) = (vec![guard], HashSet::default(), Vec::new());
        while let Some(guard) = left.pop() {
            if let Some((atom, yes, no)) = self.decision(guard).filter(|_| seen.insert(guard)) {
                atoms.push(atom);
                left.extend([yes, no]);
            }
        }
        self.spend(atoms.len());
        atoms.sort_unstable();
        atoms.dedup();
        atoms
    }

    pub(super) fn facts_of_guard(&self, guard: Guard) -> Facts {
        self.guards.borrow().decisions[guard.0 as usize].1
    }
}
