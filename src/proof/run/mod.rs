//! Runs a chart's templates once, on values that are not known. Both halves of a branch run and are then joined, so
//! no path is ever counted. What would fail gives any value, since a proof is about renders that do not.

mod aliases;
mod chart;
mod freeze;
mod functions;
mod heap;
mod includes;
mod layers;
mod loops;
mod places;
mod rough;
mod tpl;
mod writes;

use std::cell::RefCell;

use foldhash::{HashMap, HashSet};
use gotmpl::parse::SmolStr;

use super::term::{Guard, Node, Op, Term, Terms};
use crate::manifest::FieldPath;
use crate::support::limits;
use crate::template::runtime::value::{MapType, Struct};
use crate::template::syntax::{self, Body, Keyword, Kind, Pipeline, Statement};
use crate::template::{Place, Program};
pub use chart::{Output, Printed, run};
use heap::{Cell, Heap};
pub use layers::layers;

/// Why a template cannot be read.
type Run<T> = Result<T, String>;

/// How many levels of blocks, calls and includes are followed.
const DEEPEST: usize = limits::TEMPLATE_DEPTH;

/// What is known of a side besides its chart.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    /// The contents that users are shown or known to give, by their paths.
    pub examples: &'a [(FieldPath, serde_json::Value)],
    /// Whether the chart's own `crds/` define an API.
    pub defines_api: &'a (dyn Fn(&str) -> bool + Sync),
    /// The helpers that took too many steps. Both sides run those roughly, so that their terms can still be the same.
    pub costly: &'a RefCell<HashSet<String>>,
}

struct Runner<'t, 'a> {
    terms: &'t Terms<'a>,
    program: &'a Program,
    setting: Setting<'a>,
    heap: Heap<'t, 'a>,
    /// Where each part is switched on.
    enabled: Vec<Guard>,
    /// What `tpl` is told in place of each dot, and of the objects in it that hold a version.
    standard: HashMap<Term, Term>,
    /// The conditions of the branches around the statement that is running.
    path: Guard,
    /// How many of those there are, with the loops.
    undecided: usize,
    /// How many loops over what is not known are running.
    level: u8,
    depth: usize,
    /// The step at which the running file is given up.
    last_step: usize,
    /// The step at which the running helper is begun again, roughly.
    patience: usize,
    /// While a helper is run only for its writes, the first object that it made.
    rough: Option<u32>,
    /// How many texts have been given up on.
    unknown_texts: i64,
    /// The names by which users choose a file to include.
    chosen_files: Vec<Term>,
    /// Conditions under which the render fails, as seen from the start of the innermost branch or helper.
    refusals: Vec<Guard>,
    helpers: includes::Helpers<'a>,
    /// How often each call of chance has been made in the running file.
    draws: HashMap<Term, i64>,
    /// The lists of strings that `sortAlpha` has sorted in place, each with where it has.
    sorted: HashMap<Term, Guard>,
    /// What each statement that ran gave.
    sources: Vec<(Place, Term)>,
}

/// The body that is running.
#[derive(Clone, Copy)]
struct Frame {
    /// Where its variables begin.
    base: usize,
    /// `None` for text that `tpl` runs.
    file: Option<u32>,
    /// In a loop, two variables say where this turn is over, and where the whole loop is.
    flow: Option<usize>,
}

impl<'a> Runner<'_, 'a> {
    fn check_limits(&self) -> Run<()> {
        if self.terms.steps() > self.last_step.min(self.patience) || self.terms.is_exhausted() {
            Err("it takes too many steps".into())
        } else {
            Ok(())
        }
    }

    fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> Run<T>) -> Run<T> {
        if self.depth >= DEEPEST {
            return Err(format!("it nests deeper than {DEEPEST} levels"));
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    /// Runs each half that can be reached, and joins what they give and what they change.
    fn branch(&mut self, test: Guard, half: &mut dyn FnMut(&mut Self, bool) -> Run<Term>) -> Run<Term> {
        if test == Guard::ALWAYS || test == Guard::NEVER {
            return half(self, test == Guard::ALWAYS);
        }
        let test = self.as_tested(test);
        let (terms, path, mark) = (self.terms, self.path, self.heap.mark());
        let (mut results, mut changes) = ([Term::NIL; 2], [Vec::new(), Vec::new()]);
        for (at, own) in [test, terms.not(test)].into_iter().enumerate() {
            let refused = self.refusals.len();
            self.path = terms.and(path, own);
            self.undecided += 1;
            results[at] = self.deeper(|this| half(this, at == 0))?;
            self.undecided -= 1;
            self.refusals[refused..].iter_mut().for_each(|refusal| *refusal = terms.and(own, *refusal));
            changes[at] = self.heap.undo(mark);
        }
        self.path = path;
        self.heap.join(test, changes);
        Ok(terms.choice(test, results[0], results[1]))
    }

    fn body(&mut self, body: &'a Body, file: Option<u32>, dot: Term) -> Run<Term> {
        let base = self.heap.variables();
        self.terms.spend(1 + body.slots / 8);
        self.heap.resize_variables(base + body.slots, dot);
        let text = self.statements(&body.statements, Frame { base, file, flow: None }, dot);
        self.heap.resize_variables(base, dot);
        text.map(|text| if self.rough.is_some() { self.unknown_text() } else { text })
    }

    fn statements(&mut self, statements: &'a [Statement], frame: Frame, dot: Term) -> Run<Term> {
        self.deeper(|this| {
            let (terms, mut parts) = (this.terms, Vec::with_capacity(statements.len()));
            let is_over = |this: &mut Self| {
                frame.flow.map_or(Guard::NEVER, |flow| terms.truth(this.heap.get(Cell::Variable(flow))))
            };
            for (at, statement) in statements.iter().enumerate() {
                if this.rough.is_some() && !rough::has_side_effects(statement) {
                    continue;
                }
                let over = is_over(this);
                if over != Guard::NEVER {
                    parts.push(this.branch(over, &mut |this, is_over| {
                        if is_over {
                            return Ok(Term::NO_TEXT);
                        }
                        frame
                            .flow
                            .into_iter()
                            .for_each(|flow| this.heap.set(Cell::Variable(flow), terms.test(Guard::NEVER)));
                        this.statements(&statements[at..], frame, dot)
                    })?);
                    break;
                }
                parts.push(this.statement(statement, frame, dot)?);
            }
            Ok(terms.text(parts))
        })
    }

    fn statement(&mut self, statement: &'a Statement, frame: Frame, dot: Term) -> Run<Term> {
        self.check_limits()?;
        let terms = self.terms;
        let note = |this: &mut Self, term| {
            this.sources.extend(frame.file.map(|file| (Place { file, line: statement.line }, term)))
        };
        match &statement.kind {
            Kind::Text(text) => Ok(terms.make(Node::Str(text))),
            Kind::Action(pipeline) => {
                let value = self.pipeline(pipeline, frame, dot)?;
                if !pipeline.targets.is_empty() || self.rough.is_some() {
                    return Ok(Term::NO_TEXT);
                }
                let text = terms.print(self.heap.freeze(value));
                note(self, text);
                Ok(text)
            }
            Kind::Branch(Keyword::Range, pipeline, body, otherwise) => {
                let over = self.pipeline(pipeline, frame, dot)?;
                let text = self.range(over, pipeline, body, frame)?;
                if otherwise.is_empty() {
                    return Ok(text);
                }
                let runs = self.heap.truth(over);
                let instead = self.branch(runs, &mut |this, runs| {
                    this.statements(if runs { &[] } else { otherwise }, frame, dot)
                })?;
                Ok(terms.text([text, instead]))
            }
            Kind::Branch(keyword, pipeline, taken, otherwise) => {
                let value = self.pipeline(pipeline, frame, dot)?;
                let (test, inner) =
                    (self.heap.truth(value), if *keyword == Keyword::With { value } else { dot });
                note(self, terms.test(test));
                self.branch(test, &mut |this, is_taken| {
                    if is_taken {
                        this.statements(taken, frame, inner)
                    } else {
                        this.statements(otherwise, frame, dot)
                    }
                })
            }
            Kind::Template(name, pipeline) => {
                let dot =
                    pipeline.as_ref().map(|pipeline| self.pipeline(pipeline, frame, dot)).transpose()?;
                self.named(name, dot.unwrap_or(Term::NIL))
            }
            Kind::Break | Kind::Continue => {
                let ended = frame
                    .flow
                    .into_iter()
                    .flat_map(|flow| flow..=flow + usize::from(matches!(statement.kind, Kind::Break)));
                ended.for_each(|flow| self.heap.set(Cell::Variable(flow), terms.test(Guard::ALWAYS)));
                Ok(Term::NO_TEXT)
            }
        }
    }

    fn pipeline(&mut self, pipeline: &'a Pipeline, frame: Frame, dot: Term) -> Run<Term> {
        let mut piped = None;
        for (first, args) in pipeline.commands.iter().filter_map(|command| command.split_first()) {
            piped = Some(self.term(first, args, piped, frame, dot)?);
        }
        let value = piped.unwrap_or(Term::NIL);
        pipeline.targets.iter().for_each(|slot| self.bind(pipeline, frame.base + slot, value));
        Ok(value)
    }

    /// Only an assignment outlasts the branch or the turn that makes it.
    fn bind(&mut self, pipeline: &Pipeline, variable: usize, value: Term) {
        if pipeline.assigns {
            self.heap.set(Cell::Variable(variable), value)
        } else {
            self.heap.declare(variable, value)
        }
    }

    /// A term of the syntax, called with the arguments if it is a function or ends in a method.
    fn term(
        &mut self,
        term: &'a syntax::Term,
        args: &'a [syntax::Term],
        piped: Option<Term>,
        frame: Frame,
        dot: Term,
    ) -> Run<Term> {
        let terms = self.terms;
        let (mut value, fields): (Term, &[SmolStr]) = match term {
            syntax::Term::Function(function) if matches!(function.name, "and" | "or") => {
                return self.deeper(|this| this.and_or(function.name == "or", args, piped, frame, dot));
            }
            syntax::Term::Function(function) => {
                let args = self.arguments(args, piped, frame, dot)?;
                return self.deeper(|this| this.call(function.name, &args));
            }
            syntax::Term::Dot(fields) => (dot, fields),
            syntax::Term::Variable(slot, fields) => {
                (self.heap.get(Cell::Variable(frame.base + slot)), fields)
            }
            syntax::Term::Group(pipeline, fields) => {
                (self.deeper(|this| this.pipeline(pipeline, frame, dot))?, fields)
            }
            syntax::Term::Text(text) => return Ok(terms.make(Node::Str(text))),
            syntax::Term::Int(number) => return Ok(terms.int(*number)),
            syntax::Term::Float(number) => return Ok(terms.make(Node::Float(number.to_bits()))),
            syntax::Term::Bool(flag) => return Ok(terms.test(Guard::of(*flag))),
            syntax::Term::Nil | syntax::Term::Unset => return Ok(Term::NIL),
        };
        for (at, field) in fields.iter().enumerate() {
            let args =
                if at + 1 == fields.len() { self.arguments(args, piped, frame, dot)? } else { Vec::new() };
            value = self.field(value, field, &args);
        }
        let list = self.heap.first_of(value);
        let sorted = self.sorted.get(&list).filter(|_| !matches!(term, syntax::Term::Group(..)));
        Ok(sorted.map_or(value, |guard| terms.raw(Op::Unknown, &[list, terms.test(*guard)])))
    }

    fn arguments(
        &mut self,
        args: &'a [syntax::Term],
        piped: Option<Term>,
        frame: Frame,
        dot: Term,
    ) -> Run<Vec<Term>> {
        args.iter().map(|arg| self.term(arg, &[], None, frame, dot)).chain(piped.map(Ok)).collect()
    }

    /// `and` and `or` give the first argument with the truth that is `wanted`, and evaluate none after it.
    fn and_or(
        &mut self,
        wanted: bool,
        args: &'a [syntax::Term],
        piped: Option<Term>,
        frame: Frame,
        dot: Term,
    ) -> Run<Term> {
        let Some((first, rest)) = args.split_first() else { return Ok(piped.unwrap_or(Term::NIL)) };
        let value = self.term(first, &[], None, frame, dot)?;
        if rest.is_empty() && piped.is_none() {
            return Ok(value);
        }
        let test = self.heap.truth(value);
        self.branch(test, &mut |this, is_true| {
            if is_true == wanted { Ok(value) } else { this.and_or(wanted, rest, piped, frame, dot) }
        })
    }

    fn field(&mut self, whole: Term, name: &'a str, args: &[Term]) -> Term {
        let terms = self.terms;
        let method = |this: &mut Self| {
            terms.call(
                Op::Method(name),
                &Vec::from_iter([&[whole], args].concat().into_iter().map(|arg| this.heap.freeze(arg))),
            )
        };
        match (terms.node(self.heap.first_of(whole)), name, args) {
            (Node::Choice(test, yes, no), ..) if !args.is_empty() || name == "GitVersion" => {
                let (yes, no) = (self.field(yes, name, args), self.field(no, name, args));
                terms.choice(test, yes, no)
            }
            (Node::Nil, ..) => Term::NIL,
            (Node::Map(MapType::Struct(Struct::KubeVersion), ..), "GitVersion", []) => {
                terms.get(whole, "Version")
            }
            (Node::Map(MapType::Struct(Struct::KubeVersion), ..), "String", [])
            | (Node::Map(MapType::Files, ..), "AsConfig" | "AsSecrets", []) => method(self),
            (Node::Input(_), "Has", [api]) if terms.as_str(*api).is_some_and(self.setting.defines_api) => {
                terms.test(Guard::ALWAYS)
            }
            (_, "AsMap", []) => whole,
            (_, "YAML", []) => {
                terms.text([terms.call(Op::Function("toYaml"), &[self.heap.freeze(whole)]), terms.str("\n")])
            }
            (Node::Map(MapType::Struct(Struct::Semver), ..), ..) if name.starts_with("Inc") => method(self),
            (Node::Call(Op::Method("Glob"), _), "AsConfig" | "AsSecrets", []) | (_, _, [_, ..]) => {
                method(self)
            }
            _ => self.heap.read(whole, terms.make(Node::Str(name))),
        }
    }
}
