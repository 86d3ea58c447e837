//! Which statements can include which. Nothing is run, so a computed name stands for every helper that ends like it.

use std::collections::HashSet;

use super::program::Program;

impl Program {
    /// The statements of the helpers that a statement names.
    fn included_by(&self, statement: u32) -> impl Iterator<Item = u32> {
        let ends = self.statement(statement).1.includes.iter().filter(|end| !end.is_empty());
        ends.flat_map(move |end| {
            let exact = self.bodies().get(end);
            let others = exact.is_none().then(|| self.bodies().iter()).into_iter().flatten();
            let alike = others.filter(move |(name, _)| name.ends_with(end)).map(|(_, body)| body);
            exact.into_iter().chain(alike).flatten().copied()
        })
    }

    /// The statements of all the helpers that these can lead to.
    pub fn helpers_of(&self, statements: impl IntoIterator<Item = u32>) -> HashSet<u32> {
        let (mut pending, mut all) = (Vec::from_iter(statements), HashSet::new());
        while let Some(statement) = pending.pop() {
            pending.extend(self.included_by(statement).filter(|one| all.insert(*one)));
        }
        all
    }

    /// The statements of a template, with those of its helpers.
    pub fn reached_from(&self, file: u32) -> HashSet<u32> {
        let own = self.statements_of(file).filter(|one| self.statement(*one).1.define.is_none());
        self.helpers_of(own.clone()).into_iter().chain(own).collect()
    }

    /// The branches and includes that lead to the goals, each with whether it must be taken.
    pub fn way_to(&self, goals: &HashSet<u32>) -> HashSet<(u32, bool)> {
        let (mut way, mut reached) = (HashSet::new(), goals.clone());
        loop {
            way.extend(reached.iter().flat_map(|statement| self.branches_around(*statement)));
            // A template that is included for its checksum is also run by itself.
            reached.retain(|one| {
                let (file, outline) = self.statement(*one);
                outline.define.is_some() || !self.file(file).is_run()
            });
            let is_new_call = |one: &u32| {
                !way.contains(&(*one, true)) && self.included_by(*one).any(|own| reached.contains(&own))
            };
            let calls = HashSet::from_iter((0..self.statements() as u32).filter(is_new_call));
            if calls.is_empty() {
                return way;
            }
            way.extend(calls.iter().map(|call| (*call, true)));
            reached = calls;
        }
    }

    /// Whether the template can reach a function that changes a map. Text that users give to `tpl` is taken not to.
    pub fn may_write(&self, file: u32) -> bool {
        self.writers.get_or_init(|| self.find_writers()).get(file as usize) == Some(&true)
    }

    /// For each file whether it may write, or nothing if none does.
    fn find_writers(&self) -> Vec<bool> {
        let outline = |statement| self.statement(statement).1;
        let has_write = |text: &str| {
            let mut actions = text.split("{{").skip(1).filter_map(|rest| rest.split("}}").next());
            actions.any(|action| action.contains("set ") || action.contains("merge"))
        };
        let in_text = self.parts.iter().any(|part| has_write(&part.values.to_string()))
            || self.files().any(|(_, file)| !file.is_template() && has_write(file.text()));
        if !in_text && !(0..self.statements() as u32).any(|statement| outline(statement).writes) {
            return Vec::new();
        }
        let writes = |statement| {
            let own = outline(statement);
            // A helper whose whole name is computed may be any.
            own.writes || own.runs_text && in_text || own.includes.iter().any(String::is_empty)
        };
        let reaches_write = |number| self.reached_from(number).into_iter().any(writes);
        self.files().map(|(number, file)| file.is_run() && reaches_write(number)).collect()
    }
}
