//! Which statements enclose and call which.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::program::{File, Program};
use crate::template::trace::Place;

/// It is made without running anything, so a computed name stands for every helper that ends like it.
pub struct Graph<'a> {
    pub program: &'a Program,
    /// The top statements of each `define` and of each file that is only included.
    bodies: HashMap<&'a str, Vec<u32>>,
    /// The statements that include each of those.
    callers: HashMap<&'a str, Vec<u32>>,
    /// The bodies that each statement includes.
    callees: HashMap<u32, Vec<&'a str>>,
    /// The statements directly inside each branch.
    children: HashMap<u32, Vec<u32>>,
    /// The lines of each template, by the number of its file.
    texts: Vec<Vec<&'a str>>,
}

impl<'a> Graph<'a> {
    pub fn new(program: &'a Program) -> Self {
        let lines = |(_, file): (u32, &'a File)| {
            if file.is_template() { file.text().lines().collect() } else { Vec::new() }
        };
        let mut graph = Self {
            program,
            bodies: HashMap::new(),
            callers: HashMap::new(),
            callees: HashMap::new(),
            children: HashMap::new(),
            texts: program.files().map(lines).collect(),
        };
        for number in 0..program.statements() as u32 {
            match (graph.parent(number), graph.body_of(number)) {
                (Some((branch, _)), _) => graph.children.entry(branch).or_default().push(number),
                (None, Some(name)) => graph.bodies.entry(name).or_default().push(number),
                (None, None) => {}
            }
        }
        for number in 0..program.statements() as u32 {
            for end in program.statement(number).1.includes.iter().filter(|end| !end.is_empty()) {
                let names: Vec<&str> = match graph.bodies.get_key_value(end.as_str()) {
                    Some((name, _)) => vec![name],
                    None => graph.bodies.keys().copied().filter(|name| name.ends_with(end)).collect(),
                };
                for name in &names {
                    graph.callers.entry(name).or_default().push(number);
                }
                graph.callees.entry(number).or_default().extend(names);
            }
        }
        graph
    }

    /// The name by which a statement's body is included; `None` in a template that helm runs.
    fn body_of(&self, statement: u32) -> Option<&'a str> {
        let (file, outline) = self.program.statement(statement);
        let file = self.program.file(file);
        outline.define.as_deref().or((!file.is_run()).then_some(&*file.name))
    }

    pub fn statements_of(&self, file: u32) -> std::ops::Range<u32> {
        let first = self.program.file(file).first_statement;
        first..first + self.program.file(file).outline().len() as u32
    }

    pub fn text_at(&self, place: Place) -> &'a str {
        self.texts[place.file as usize].get(place.line as usize - 1).copied().unwrap_or_default()
    }

    pub fn places(&self, statement: u32) -> impl Iterator<Item = Place> {
        let (file, outline) = self.program.statement(statement);
        outline.lines.iter().map(move |&line| Place { file, line })
    }

    pub fn lines(&self, statements: &HashSet<u32>) -> HashSet<Place> {
        statements.iter().flat_map(|statement| self.places(*statement)).collect()
    }

    /// The branch that a statement is directly in, and whether that must be taken.
    pub fn parent(&self, statement: u32) -> Option<(u32, bool)> {
        let (file, outline) = self.program.statement(statement);
        outline.inside.map(|(branch, taken)| (self.program.file(file).first_statement + branch, taken))
    }

    pub fn with_line(&self, test: impl Fn(Place, &str) -> bool) -> Vec<u32> {
        let all = 0..self.program.statements() as u32;
        all.filter(|one| self.places(*one).any(|place| test(place, self.text_at(place)))).collect()
    }

    /// The branches and includes that lead to the goals, each with whether it must be taken, and the
    /// templates that they begin in.
    pub fn way_to(&self, goals: &HashSet<u32>) -> (HashSet<(u32, bool)>, BTreeSet<u32>) {
        let mut way = HashSet::new();
        let mut roots = BTreeSet::new();
        let mut pending = Vec::from_iter(goals.iter().copied());
        while let Some(statement) = pending.pop() {
            let steps = match (self.parent(statement), self.body_of(statement)) {
                (Some(branch), _) => vec![branch],
                (None, Some(name)) => {
                    self.callers.get(name).into_iter().flatten().map(|caller| (*caller, true)).collect()
                }
                (None, None) => {
                    roots.insert(self.program.statement(statement).0);
                    continue;
                }
            };
            pending.extend(steps.into_iter().filter(|step| way.insert(*step)).map(|(next, _)| next));
        }
        (way, roots)
    }

    /// The statements of a template, with those of the helpers that it can reach.
    pub fn reached_from(&self, file: u32) -> HashSet<u32> {
        self.below(self.statements_of(file).filter(|one| self.body_of(*one).is_none()).collect())
    }

    /// Whether a line of the template, or of a helper that it can reach, begins with one of these keys.
    pub fn prints(&self, file: u32, keys: &[&str]) -> bool {
        self.reached_from(file).into_iter().any(|statement| self.is_printing(statement, keys))
    }

    pub fn is_printing(&self, statement: u32, keys: &[&str]) -> bool {
        self.places(statement).any(|place| {
            let text = self.text_at(place).trim_start_matches([' ', '"', '{']);
            keys.iter().any(|key| text.starts_with(key))
        })
    }

    pub fn has_pod(&self, file: u32) -> bool {
        self.prints(file, &["containers:"])
    }

    /// All of the helpers that the statements call.
    pub fn called_by(&self, statements: &HashSet<u32>) -> HashSet<u32> {
        let names = statements.iter().filter_map(|statement| self.callees.get(statement)).flatten();
        self.below(names.flat_map(|name| &self.bodies[name]).copied().collect())
    }

    /// The statements, with all that they enclose and call.
    pub fn below(&self, mut all: HashSet<u32>) -> HashSet<u32> {
        let mut pending = Vec::from_iter(all.iter().copied());
        while let Some(statement) = pending.pop() {
            let called =
                self.callees.get(&statement).into_iter().flatten().flat_map(|name| &self.bodies[name]);
            let next = self.children.get(&statement).into_iter().flatten().chain(called);
            pending.extend(next.filter(|one| all.insert(**one)));
        }
        all
    }
}

impl Program {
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
        let graph = Graph::new(self);
        let writes = |statement| {
            let own = outline(statement);
            // A helper whose whole name is computed may be any.
            own.writes || own.runs_text && in_text || own.includes.iter().any(String::is_empty)
        };
        let reaches_write = |number| graph.reached_from(number).into_iter().any(writes);
        self.files().map(|(number, file)| file.is_run() && reaches_write(number)).collect()
    }
}
