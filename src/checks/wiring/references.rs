//! Follows `.Values` through variables, `with`, `range` and helpers, to see what a template reads.
//!
//! It only suggests where to look, and what to say of a template that did not render: renders
//! decide where a value lands.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::syntax::{Action, Keyword, Pipeline, Template, Term};

/// Keys from the top chart's values; `*` is any key.
pub type ValuePath = Vec<String>;

/// What one template file does, with the helpers that it includes.
#[derive(Default)]
pub struct References {
    /// The values that it reads, and whether it does more than test them.
    pub values: BTreeMap<ValuePath, bool>,
    /// The values that the conditions around its first resource test.
    pub guards: Vec<ValuePath>,
    /// Whether it can give a resource, rather than only check values.
    pub gives_resources: bool,
    pub has_pod: bool,
}

/// The bodies of a chart's helpers, by name.
pub struct Helpers<'a>(HashMap<&'a str, &'a [Action]>);

impl<'a> Helpers<'a> {
    pub fn of(templates: impl Iterator<Item = &'a Template>) -> Self {
        let mut helpers = HashMap::new();
        for actions in templates.map(|template| &template.actions) {
            for (start, action) in
                actions.iter().enumerate().filter(|(_, action)| action.keyword == Keyword::Define)
            {
                helpers.entry(action.defined_name()).or_insert(&actions[start + 1..=end_of(actions, start)]);
            }
        }
        Self(helpers)
    }

    /// `scope` is where the values of the template's chart lie.
    pub fn references(&self, template: &Template, scope: &[String]) -> References {
        let mut walker = Walker {
            helpers: self,
            scope,
            found: References::default(),
            guards: Vec::new(),
            entered: HashSet::new(),
            depth: 0,
        };
        walker.body(&template.actions, &Known::Root);
        walker.text(&template.text_after);
        walker.found
    }
}

/// The position of the `end` that closes a block.
fn end_of(actions: &[Action], start: usize) -> usize {
    let mut open = 0;
    let closes = |action: &Action| {
        open += match action.keyword {
            Keyword::End => -1,
            Keyword::None => 0,
            _ => i32::from(!action.is_else),
        };
        open == 0
    };
    actions[start..].iter().position(closes).map_or(actions.len() - 1, |offset| start + offset)
}

/// What is known of a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Known {
    Nothing,
    Root,
    /// One of these values, or a merge of them.
    Values(BTreeSet<ValuePath>),
    /// A dictionary, or a list by its positions.
    Bag(BTreeMap<String, Known>),
}

impl Known {
    fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Values(mut a), Self::Values(b)) => {
                a.extend(b.into_iter().take(16usize.saturating_sub(a.len())));
                Self::Values(a)
            }
            (Self::Bag(mut a), Self::Bag(b)) => {
                a.extend(b);
                Self::Bag(a)
            }
            (a, b) => a.max(b),
        }
    }
}

struct Walker<'a> {
    helpers: &'a Helpers<'a>,
    scope: &'a [String],
    found: References,
    /// For each open block.
    guards: Vec<Vec<ValuePath>>,
    entered: HashSet<(String, Known)>,
    depth: usize,
}

/// One run of a template or helper.
struct Frame {
    variables: HashMap<String, Known>,
    dots: Vec<Known>,
    /// The values that the present action reads.
    read: Vec<ValuePath>,
}

impl Walker<'_> {
    fn text(&mut self, text: &str) {
        let has_key =
            |key: &str| text.lines().any(|line| line.trim_start_matches([' ', '"', '{']).starts_with(key));
        self.found.has_pod |= has_key("containers:");
        if has_key("kind:") || has_key("apiVersion:") {
            self.gives_resource();
        }
    }

    fn gives_resource(&mut self) {
        if !std::mem::replace(&mut self.found.gives_resources, true) {
            self.found.guards = self.guards.concat();
        }
    }

    fn body(&mut self, actions: &[Action], argument: &Known) {
        let mut frame = Frame {
            variables: HashMap::from([("$".into(), argument.clone())]),
            dots: vec![argument.clone()],
            read: Vec::new(),
        };
        let (outer_guards, mut next, mut ranges) = (self.guards.len(), 0, 0);
        while let Some(action) = actions.get(next) {
            self.text(&action.text_before);
            if action.keyword == Keyword::Define {
                next = end_of(actions, next) + 1;
                continue;
            }
            next += 1;
            let mut guards = Vec::new();
            if (action.is_else || action.keyword == Keyword::End) && frame.dots.len() > 1 {
                frame.dots.pop();
                guards = self.guards.pop().unwrap_or_default();
            }
            let mut value = self.pipeline(&action.pipeline, &mut frame);
            if action.keyword == Keyword::Range {
                value = self.field(&value, "*");
                ranges += usize::from(matches!(value, Known::Values(_)));
            }
            if let Some(name) = action.variables.last() {
                let earlier = frame.variables.remove(name).filter(|_| value == Known::Nothing);
                frame.variables.insert(name.clone(), earlier.unwrap_or_else(|| value.clone()));
            }
            for path in frame.read.drain(..) {
                *self.found.values.entry(path.clone()).or_default() |= action.keyword != Keyword::If;
                guards.push(path);
            }
            match action.keyword {
                Keyword::With | Keyword::Range => frame.dots.push(value),
                Keyword::If => frame.dots.extend(frame.dots.last().cloned()),
                Keyword::None if action.is_else => frame.dots.extend(frame.dots.last().cloned()),
                // A list of whole objects in the values, such as `extraObjects`.
                Keyword::None if self.depth == 0 && ranges > 0 && action.text_before.contains("---") => {
                    self.gives_resource()
                }
                _ => {}
            }
            if self.guards.len() - outer_guards < frame.dots.len() - 1 {
                self.guards.push(guards);
            }
        }
        self.guards.truncate(outer_guards);
    }

    fn field(&self, of: &Known, name: &str) -> Known {
        match of {
            Known::Bag(entries) if entries.contains_key(name) => entries[name].clone(),
            // Whatever has a `Values` is taken for the root.
            _ if name == "Values" => Known::Values([self.scope.to_vec()].into()),
            Known::Values(paths) => {
                let child = |path: &ValuePath| {
                    [if name == "global" && path == self.scope { &[] } else { &path[..] }, &[name.to_owned()]]
                        .concat()
                };
                Known::Values(paths.iter().filter(|path| path.len() < 16).map(child).collect())
            }
            _ => Known::Nothing,
        }
    }

    fn pipeline(&mut self, pipeline: &Pipeline, frame: &mut Frame) -> Known {
        let mut piped = None;
        for (first, rest) in pipeline.iter().filter_map(|command| command.split_first()) {
            let mut args: Vec<Known> = rest.iter().map(|term| self.term(term, frame)).collect();
            args.extend(piped);
            piped = Some(match first {
                Term::Word(function) => self.call(function, rest, args),
                _ => self.term(first, frame),
            });
            note(piped.as_ref(), frame);
        }
        piped.unwrap_or(Known::Nothing)
    }

    fn term(&mut self, term: &Term, frame: &mut Frame) -> Known {
        let base = match term {
            Term::Field(name, _) if name == "." => frame.dots.last().cloned(),
            Term::Field(name, _) => frame.variables.get(name).cloned(),
            Term::Group(inner, _) => Some(self.pipeline(inner, frame)),
            _ => None,
        };
        let value =
            term.fields().iter().fold(base.unwrap_or(Known::Nothing), |value, name| self.field(&value, name));
        note(Some(&value), frame);
        value
    }

    fn call(&mut self, function: &str, terms: &[Term], args: Vec<Known>) -> Known {
        let key = |term: &Term| match term {
            Term::Text(text) | Term::Number(text) => text.clone(),
            _ => "*".to_owned(),
        };
        match (function, &args[..]) {
            ("include" | "template", [_, argument]) => {
                let name = key(&terms[0]);
                if let Some(body) =
                    self.helpers.0.get(&*name).filter(|_| self.depth < 12 && self.entered.len() < 2000)
                    && self.entered.insert((name, argument.clone()))
                {
                    self.depth += 1;
                    self.body(body, argument);
                    self.depth -= 1;
                }
                Known::Nothing
            }
            ("dict", _) => Known::Bag(
                terms.iter().map(key).step_by(2).zip(args.into_iter().skip(1).step_by(2)).collect(),
            ),
            ("list" | "tuple", _) => Known::Bag(
                args.into_iter().enumerate().map(|(position, arg)| (position.to_string(), arg)).collect(),
            ),
            ("index" | "get", [from, ..]) => {
                terms.iter().skip(1).fold(from.clone(), |value, term| self.field(&value, &key(term)))
            }
            ("dig", [keys @ .., _, from]) => {
                terms.iter().take(keys.len()).fold(from.clone(), |value, term| self.field(&value, &key(term)))
            }
            ("first", [list]) => self.field(list, "0"),
            (
                "default" | "coalesce" | "ternary" | "or" | "required" | "deepCopy" | "mustDeepCopy" | "omit"
                | "pick" | "merge" | "mustMerge" | "mergeOverwrite" | "mustMergeOverwrite",
                _,
            ) => args.into_iter().fold(Known::Nothing, Known::or),
            _ => Known::Nothing,
        }
    }
}

fn note(value: Option<&Known>, frame: &mut Frame) {
    if let Some(Known::Values(paths)) = value {
        frame.read.extend(
            paths
                .iter()
                .filter(|path| !path.is_empty() && !frame.read.contains(path))
                .cloned()
                .collect::<Vec<_>>(),
        );
    }
}
