//! Runs templates as Go's text/template does under helm, where a missing key is no error.

pub mod chart_values;
pub mod objects;
mod pipelines;
pub mod run;
pub mod settings;
pub mod standalone;
mod written;

use super::runtime::context::{Cx, Evaluated, Origin};
use super::runtime::format::printed;
use super::runtime::output::Output;
use super::runtime::value::{Data, Value, fails};
use super::syntax::{Body, Keyword, Kind, Parsed, Statement};
use super::trace::{Branch, Depends, Place, Stop};
use crate::support::limits;

pub struct Evaluator<'a> {
    cx: Cx<'a>,
    /// Which of the chart's parts are switched on.
    enabled: Vec<bool>,
    /// The texts that `tpl` is running, whose `define`s come first.
    running: Vec<&'a Parsed>,
    variables: Vec<Value<'a>>,
    depth: usize,
    /// Whether each statement has run in this template.
    has_run: Vec<bool>,
    /// What the enclosing conditions read.
    enclosing: Origin<'a>,
    /// What any condition has read since the innermost `include` began.
    decided: Origin<'a>,
    written: written::Written<'a>,
}

/// The body that is running.
#[derive(Clone, Copy)]
struct Frame<'a> {
    /// Where its variables begin.
    base: usize,
    location: Location<'a>,
}

#[derive(Clone, Copy)]
enum Location<'a> {
    /// A file of the chart, with the number of its first statement.
    File { file: u32, first: u32 },
    /// Text that `tpl` was given, with its origin.
    Text(Origin<'a>),
    /// Such text that is one of the chart's plain files. It has lines, but its statements have no numbers.
    PlainFile(u32),
}

#[derive(PartialEq)]
enum Flow {
    Next,
    Break,
    Continue,
}

impl<'a> Evaluator<'a> {
    pub fn new(cx: Cx<'a>, enabled: Vec<bool>) -> Self {
        Self {
            cx,
            enabled,
            running: Vec::new(),
            variables: Vec::new(),
            depth: 0,
            has_run: vec![false; cx.program.statements()],
            enclosing: Origin::NONE,
            decided: Origin::NONE,
            written: Default::default(),
        }
    }

    /// Runs one file of `templates/`. What it printed is kept even if it stops.
    pub fn file(&mut self, file: u32, body: &'a Body, dot: Value<'a>, out: &mut Output<'a>) -> Evaluated<()> {
        self.enclosing = Origin::NONE;
        self.decided = Origin::NONE;
        let result = self.body(body, self.location_of(file), dot, out);
        for &statement in &self.cx.log.borrow().ran {
            self.has_run[statement as usize] = false;
        }
        result
    }

    fn location_of(&self, file: u32) -> Location<'a> {
        Location::File { file, first: self.cx.program.file(file).first_statement }
    }

    fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> Evaluated<T>) -> Evaluated<T> {
        if self.depth >= limits::TEMPLATE_DEPTH {
            return Err(Stop::Beyond(format!(
                "it nests deeper than the limit of {} levels",
                limits::TEMPLATE_DEPTH
            )));
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    fn body(
        &mut self,
        body: &'a Body,
        location: Location<'a>,
        dot: Value<'a>,
        out: &mut Output<'a>,
    ) -> Evaluated<()> {
        let base = self.variables.len();
        let caller = self.cx.place.get();
        self.cx.spend(1 + body.slots / 8)?;
        self.variables.resize(base + body.slots, dot);
        self.statements(&body.statements, Frame { base, location }, dot, out)?;
        self.variables.truncate(base);
        self.cx.place.set(caller);
        Ok(())
    }

    fn named(&mut self, name: &str, dot: Value<'a>, out: &mut Output<'a>) -> Evaluated<()> {
        let mut own = self.running.iter().rev().flat_map(|parsed| parsed.defines.iter().rev());
        if let Some((_, body)) = own.find(|(own, body)| own == name && !body.is_blank) {
            return self.body(body, Location::Text(Origin::NONE), dot, out);
        }
        match self.cx.program.named(name, &self.enabled) {
            Some((file, body)) => self.body(body, self.location_of(file), dot, out),
            None => fails(format!("no template named {name:?}")),
        }
    }

    fn statements(
        &mut self,
        statements: &'a [Statement],
        frame: Frame<'a>,
        dot: Value<'a>,
        out: &mut Output<'a>,
    ) -> Evaluated<Flow> {
        self.deeper(|this| {
            for statement in statements {
                let flow = this.statement(statement, frame, dot, out)?;
                if flow != Flow::Next {
                    return Ok(flow);
                }
            }
            Ok(Flow::Next)
        })
    }

    fn statement(
        &mut self,
        statement: &'a Statement,
        frame: Frame<'a>,
        dot: Value<'a>,
        out: &mut Output<'a>,
    ) -> Evaluated<Flow> {
        let cx = self.cx;
        cx.spend(1)?;
        let (number, within) = match frame.location {
            Location::File { file, first } => {
                cx.place.set(Place { file, line: statement.line });
                if !std::mem::replace(&mut self.has_run[(first + statement.id) as usize], true) {
                    cx.log.borrow_mut().ran.push(first + statement.id);
                }
                (Some(first + statement.id), None)
            }
            Location::Text(origin) => (None, Some(origin)),
            Location::PlainFile(file) => {
                cx.place.set(Place { file, line: statement.line });
                (None, None)
            }
        };
        let place = cx.place.get();
        match &statement.kind {
            Kind::Text(text) => out.literal(cx, text, place, within)?,
            Kind::Action(pipeline) => {
                let value = self.pipeline(pipeline, frame, dot)?;
                if pipeline.targets.is_empty() {
                    let origin =
                        if value.as_text().is_some() { value.origin } else { value.whole_origin(cx, 0) };
                    cx.log_use(value.origin, "print", &[]);
                    out.printed(cx, &printed(cx, value)?, origin, within.is_none().then_some(place))?;
                }
            }
            Kind::Branch(keyword, pipeline, taken, otherwise) => {
                let value = self.pipeline(pipeline, frame, dot)?;
                let enclosing = self.enclosing;
                let entries = if *keyword == Keyword::Range { self.entries(value)? } else { Vec::new() };
                let is_taken = if *keyword == Keyword::Range { !entries.is_empty() } else { value.is_true() };
                self.decide(number, value, is_taken);
                let flow = match keyword {
                    _ if !is_taken => self.statements(otherwise, frame, dot, out)?,
                    Keyword::If => self.statements(taken, frame, dot, out)?,
                    Keyword::With => self.statements(taken, frame, value, out)?,
                    Keyword::Range => self.range(&pipeline.targets, entries, taken, frame, out)?,
                };
                self.enclosing = enclosing;
                return Ok(flow);
            }
            Kind::Template(name, pipeline) => {
                let dot =
                    pipeline.as_ref().map(|pipeline| self.pipeline(pipeline, frame, dot)).transpose()?;
                self.named(name, dot.unwrap_or(Data::Missing.into()), out)?;
            }
            Kind::Break => return Ok(Flow::Break),
            Kind::Continue => return Ok(Flow::Continue),
        }
        Ok(Flow::Next)
    }

    /// Records which way a branch went. In text that `tpl` runs, a statement has no number.
    fn decide(&mut self, statement: Option<u32>, condition: Value<'a>, taken: bool) {
        let cx = self.cx;
        if condition.origin.is_random() && condition.as_text().is_none() {
            cx.note(Depends::FEW_OUTCOMES);
        }
        if cx.detailed {
            let by = cx.deciding(condition.origin);
            self.enclosing = cx.union(self.enclosing, by);
            self.decided = cx.union(self.decided, by);
            if let Some(statement) = statement {
                let decided_by = by.deciders().map(|path| cx.spell(path)).collect();
                cx.log.borrow_mut().branches.push(Branch { statement, taken, decided_by });
            }
        }
    }

    /// The keys and values that `range` goes through.
    fn entries(&self, over: Value<'a>) -> Evaluated<Vec<(Value<'a>, Value<'a>)>> {
        let cx = self.cx;
        cx.log_use(over.origin, "range", &[]);
        let entry =
            |key: Value<'a>, value: Value<'a>| (key.inside(cx, over.origin), value.inside(cx, over.origin));
        Ok(match (over.data, over.as_map(), over.items(cx)) {
            (_, Some(map), _) => map
                .to_vec(cx)
                .into_iter()
                .map(|(key, value)| entry(Value::from(key).inside(cx, value.origin), value))
                .collect(),
            (_, _, Some(items)) => {
                (0..).zip(items).map(|(index, item)| entry(Value::int(index), *item)).collect()
            }
            (Data::Int(count, kind), ..) => {
                cx.reserve((count.max(0) as usize).saturating_mul(2 * size_of::<Value>()))?;
                (0..count).map(|index| entry(Value::NIL, Data::Int(index, kind).into())).collect()
            }
            (Data::Nil | Data::Missing, ..) => Vec::new(),
            _ => return fails("range cannot go through this value"),
        })
    }

    fn range(
        &mut self,
        targets: &[usize],
        entries: Vec<(Value<'a>, Value<'a>)>,
        body: &'a [Statement],
        frame: Frame<'a>,
        out: &mut Output<'a>,
    ) -> Evaluated<Flow> {
        self.cx.spend(entries.len())?;
        for (key, value) in entries {
            for (slot, part) in targets.iter().rev().zip([value, key]) {
                self.variables[frame.base + slot] = part;
            }
            if self.statements(body, frame, value, out)? == Flow::Break {
                break;
            }
        }
        Ok(Flow::Next)
    }
}
