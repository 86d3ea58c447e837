//! Which templates luck can reach, through the helpers and files that they include.

use std::collections::{BTreeMap, BTreeSet};

use super::syntax::{Action, Term, each_command};

/// Stands for an `include` whose name is computed.
const ANY: &str = "";

/// Scopes are helpers by their names and templates by their paths.
#[derive(Clone, Debug, Default)]
pub struct Reach {
    includes: BTreeMap<String, BTreeSet<String>>,
    /// Scopes that can pass a value to others without being included: they change a shared
    /// dictionary, or they are text that any `tpl` may run.
    leaky: BTreeSet<String>,
    lucky: BTreeSet<String>,
}

impl Reach {
    pub fn add(&mut self, scope: &str, action: &Action, is_lucky: bool, is_text: bool) {
        let mut changes_shared = false;
        each_command(&action.pipeline, &mut |command| match command {
            [Term::Word(function), name, ..] if function == "include" || function == "template" => {
                self.includes.entry(scope.to_owned()).or_default().insert(included(name).to_owned());
            }
            [Term::Word(function), ..] => {
                changes_shared |= function == "set" || function.to_lowercase().contains("merge")
            }
            _ => {}
        });
        self.leaky.extend((changes_shared || is_text).then(|| scope.to_owned()));
        self.lucky.extend(is_lucky.then(|| scope.to_owned()));
    }

    /// Follows the includes; call it after adding.
    pub fn spread(&mut self) {
        loop {
            let is_lucky = |name: &String| self.lucky.iter().any(|lucky| lucky.ends_with(name.as_str()));
            let callers = self
                .includes
                .iter()
                .filter(|(scope, names)| !self.lucky.contains(*scope) && names.iter().any(is_lucky));
            let reached: Vec<String> = callers.map(|(scope, _)| scope.clone()).collect();
            if reached.is_empty() {
                return;
            }
            self.lucky.extend(reached);
        }
    }

    pub fn reaches(&self, template: &str) -> bool {
        // A post-renderer may drop the names of templates.
        let is_unknown = !template.contains('/') && !self.lucky.is_empty();
        is_unknown || self.lucky.contains(template) || !self.lucky.is_disjoint(&self.leaky)
    }
}

/// A helper's name, or the end of a template's path in `(print $.Template.BasePath "/x.yaml")`.
fn included(name: &Term) -> &str {
    match name {
        Term::Text(name) => name,
        Term::Group(inner, _) => match &inner.concat()[..] {
            [Term::Word(print), _, Term::Text(_)] if print == "print" => {
                inner[0].last().and_then(Term::text).unwrap_or(ANY)
            }
            _ => ANY,
        },
        _ => ANY,
    }
}
