//! Runs templates as Go's text/template does under helm, where a missing key is no error.

use gotmpl::parse::SmolStr;

use super::context::{Cx, Evaluated, Origin};
use super::format::{NO_VALUE, printed};
use super::functions::{self, Call, Function, Runs};
use super::output::Output;
use super::syntax::{Body, Keyword, Kind, Parsed, Pipeline, Statement, Term};
use super::trace::{Branch, Depends, Place, Stop};
use super::value::{Data, MapType, Value, fails};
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
    under: Origin<'a>,
    /// What any condition has read since the innermost `include` began.
    decided: Origin<'a>,
}

/// The body that is running.
#[derive(Clone, Copy)]
struct Frame<'a> {
    /// Where its variables begin.
    base: usize,
    home: Home<'a>,
}

#[derive(Clone, Copy)]
enum Home<'a> {
    /// A file of the chart, with the number of its first statement.
    File { file: u32, first: u32 },
    /// Text that `tpl` was given, which came from there.
    Text(Origin<'a>),
}

#[derive(PartialEq)]
enum Flow {
    On,
    Break,
    Continue,
}

impl<'a> Evaluator<'a> {
    pub fn new(cx: Cx<'a>, enabled: Vec<bool>) -> Self {
        let (running, variables, depth, under, decided) = Default::default();
        let has_run = vec![false; cx.program.statements()];
        Self { cx, enabled, running, variables, depth, has_run, under, decided }
    }

    /// Runs one file of `templates/`. What it printed is kept even if it stops.
    pub fn file(&mut self, file: u32, body: &'a Body, dot: Value<'a>, out: &mut Output<'a>) -> Evaluated<()> {
        (self.under, self.decided) = Default::default();
        let result = self.body(body, self.home_of(file), dot, out);
        self.cx.log.borrow().ran.iter().for_each(|&statement| self.has_run[statement as usize] = false);
        result
    }

    fn home_of(&self, file: u32) -> Home<'a> {
        Home::File { file, first: self.cx.program.file(file).first_statement }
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
        home: Home<'a>,
        dot: Value<'a>,
        out: &mut Output<'a>,
    ) -> Evaluated<()> {
        let (base, caller) = (self.variables.len(), self.cx.place.get());
        self.cx.spend(1 + body.slots / 8)?;
        self.variables.resize(base + body.slots, dot);
        self.statements(&body.statements, Frame { base, home }, dot, out)?;
        self.variables.truncate(base);
        self.cx.place.set(caller);
        Ok(())
    }

    fn named(&mut self, name: &str, dot: Value<'a>, out: &mut Output<'a>) -> Evaluated<()> {
        let mut own = self.running.iter().rev().flat_map(|parsed| parsed.defines.iter().rev());
        if let Some((_, body)) = own.find(|(own, body)| own == name && !body.is_blank) {
            return self.body(body, Home::Text(Origin::NONE), dot, out);
        }
        match self.cx.program.named(name, &self.enabled) {
            Some((file, body)) => self.body(body, self.home_of(file), dot, out),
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
                if flow != Flow::On {
                    return Ok(flow);
                }
            }
            Ok(Flow::On)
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
        let (number, within) = match frame.home {
            Home::File { file, first } => {
                cx.place.set(Place { file, line: statement.line });
                if !std::mem::replace(&mut self.has_run[(first + statement.id) as usize], true) {
                    cx.log.borrow_mut().ran.push(first + statement.id);
                }
                (Some(first + statement.id), None)
            }
            Home::Text(origin) => (None, Some(origin)),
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
                    out.printed(cx, &printed(cx, value)?, origin, number.map(|_| place))?;
                }
            }
            Kind::Branch(keyword, pipeline, taken, otherwise) => {
                let (value, under) = (self.pipeline(pipeline, frame, dot)?, self.under);
                let entries = if *keyword == Keyword::Range { self.entries(value)? } else { Vec::new() };
                let is_taken = if *keyword == Keyword::Range { !entries.is_empty() } else { value.is_true() };
                self.decide(number, value, is_taken);
                let flow = match keyword {
                    _ if !is_taken => self.statements(otherwise, frame, dot, out)?,
                    Keyword::If => self.statements(taken, frame, dot, out)?,
                    Keyword::With => self.statements(taken, frame, value, out)?,
                    Keyword::Range => self.range(&pipeline.targets, entries, taken, frame, out)?,
                };
                self.under = under;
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
        Ok(Flow::On)
    }

    fn decide(&mut self, statement: Option<u32>, condition: Value<'a>, taken: bool) {
        let cx = self.cx;
        if condition.origin.is_random() && condition.as_text().is_none() {
            cx.note(Depends::FEW_OUTCOMES);
        }
        if cx.detailed {
            let by = cx.deciding(condition.origin);
            (self.under, self.decided) = (cx.union(self.under, by), cx.union(self.decided, by));
            let decided_by = by.deciders().map(|path| cx.spell(path)).collect();
            cx.log.borrow_mut().branches.extend(statement.map(|statement| Branch {
                statement,
                taken,
                decided_by,
            }));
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
        Ok(Flow::On)
    }

    fn pipeline(&mut self, pipeline: &'a Pipeline, frame: Frame<'a>, dot: Value<'a>) -> Evaluated<Value<'a>> {
        let mut piped = None;
        for command in &pipeline.commands {
            let Some((first, args)) = command.split_first() else { return fails("a command is empty") };
            if matches!(first, Term::Nil) {
                return fails("nil is not a command");
            }
            let value = self.term(first, args, piped, frame, dot)?;
            piped = Some(if value.is_nil() { Value { data: Data::Missing, ..value } } else { value });
        }
        let Some(value) = piped else { return fails("a pipeline is empty") };
        for slot in &pipeline.targets {
            let origin =
                if pipeline.assigns { self.cx.also_decided(value.origin, self.under) } else { value.origin };
            self.variables[frame.base + slot] = value.with(origin);
        }
        Ok(value)
    }

    /// A term, called with `args` and then `piped` if it is a function or ends in a method.
    fn term(
        &mut self,
        term: &'a Term,
        args: &'a [Term],
        piped: Option<Value<'a>>,
        frame: Frame<'a>,
        dot: Value<'a>,
    ) -> Evaluated<Value<'a>> {
        let (mut value, fields): (Value, &[SmolStr]) = match term {
            Term::Function(function) => {
                return self.deeper(|this| this.call(function, args, piped, frame, dot));
            }
            Term::Dot(fields) => (dot, fields),
            Term::Variable(slot, fields) => (self.variables[frame.base + slot], fields),
            Term::Group(pipeline, fields) => {
                (self.deeper(|this| this.pipeline(pipeline, frame, dot))?, fields)
            }
            Term::Text(text) => ((&**text).into(), &[]),
            Term::Int(number) => (Value::int(*number), &[]),
            Term::Float(number) => ((*number).into(), &[]),
            Term::Bool(flag) => ((*flag).into(), &[]),
            Term::Nil => (Data::Missing.into(), &[]),
            Term::Unset => return fails("a variable is not defined"),
        };
        let mut takes_args = false;
        for (index, field) in fields.iter().enumerate() {
            let method = functions::method(value, field);
            takes_args = method.is_some() || matches!(value.data, Data::Missing);
            value = match method {
                Some(method) if index + 1 == fields.len() => {
                    self.apply(method, Some(value), args, piped, frame, dot)?
                }
                Some(method) => self.apply(method, Some(value), &[], None, frame, dot)?,
                None => self.field(value, field)?,
            };
        }
        if !takes_args && (!args.is_empty() || piped.is_some()) {
            return fails("only a function takes arguments");
        }
        Ok(value)
    }

    fn field(&self, value: Value<'a>, name: &'a str) -> Evaluated<Value<'a>> {
        let cx = self.cx;
        match value.data {
            Data::Map(map) => match (map.get(cx, name), map.kind.get()) {
                (Ok(found), _) => Ok(found.inside(cx, value.origin)),
                (Err(_), MapType::Struct(_)) => fails(format!("there is no field {name}")),
                (Err(origin), MapType::Strings) => Ok(Value::from("").with(origin)),
                (Err(origin), _) => Ok(Value::NIL.with(origin)),
            },
            data => {
                // The read says what shape the value should have had.
                let origin = cx.read_absent(value.origin, name);
                match data {
                    Data::Missing => Ok(value.with(origin)),
                    Data::Nil => fails(format!("nil pointer evaluating .{name}")),
                    _ => fails(format!("cannot evaluate the field {name} of what is not a map")),
                }
            }
        }
    }

    fn call(
        &mut self,
        function: &'static Function,
        args: &'a [Term],
        piped: Option<Value<'a>>,
        frame: Frame<'a>,
        dot: Value<'a>,
    ) -> Evaluated<Value<'a>> {
        let Runs::Until(wanted) = function.runs else {
            return self.apply(function, None, args, piped, frame, dot);
        };
        let (mut last, mut by) = (None, Origin::NONE);
        for index in 0..args.len() + usize::from(piped.is_some()) {
            let value = match (args.get(index), piped) {
                (Some(term), _) => self.term(term, &[], None, frame, dot)?,
                (None, piped) => piped.unwrap_or(Value::NIL),
            };
            last = Some(value.with(self.cx.also_decided(value.origin, by)));
            by = self.cx.union(by, value.origin);
            if value.is_true() == wanted {
                break;
            }
        }
        if by.is_random() {
            self.cx.note(Depends::FEW_OUTCOMES);
        }
        last.map_or_else(|| fails(format!("{} needs an argument", function.name())), Ok)
    }

    fn apply(
        &mut self,
        function: &'static Function,
        receiver: Option<Value<'a>>,
        args: &'a [Term],
        piped: Option<Value<'a>>,
        frame: Frame<'a>,
        dot: Value<'a>,
    ) -> Evaluated<Value<'a>> {
        let mut values = Vec::with_capacity(args.len() + 2);
        values.extend(receiver);
        for term in args {
            values.push(self.term(term, &[], None, frame, dot)?);
        }
        values.extend(piped);
        let terms = if receiver.is_none() { args } else { &[] };
        let is_constant = |index: usize| matches!(terms.get(index), Some(Term::Int(_) | Term::Float(_)));
        let call = Call { cx: self.cx, args: &values, function }.check(is_constant)?;
        match function.runs {
            Runs::Include => {
                let (name, dot) = (call.text(0), values[1]);
                self.captured(|this, out| this.named(name, passed(dot), out))
            }
            Runs::Tpl => self.tpl(call.text(0), values[0], passed(values[1])),
            _ => call.run(),
        }
    }

    fn captured(
        &mut self,
        work: impl FnOnce(&mut Self, &mut Output<'a>) -> Evaluated<()>,
    ) -> Evaluated<Value<'a>> {
        let (mut out, before) = (Output::default(), std::mem::take(&mut self.decided));
        work(self, &mut out)?;
        let decided = self.decided;
        self.decided = self.cx.union(before, decided);
        self.cx.reserve(out.text.len())?;
        Ok(out.into_value(self.cx, decided))
    }

    fn tpl(&mut self, text: &'a str, given: Value<'a>, dot: Value<'a>) -> Evaluated<Value<'a>> {
        let cx = self.cx;
        let mut result = given;
        if text.contains("{{") {
            cx.spend(text.len())?;
            let parsed = self
                .cx
                .program
                .tracer
                .parse(text)
                .map_err(|(_, error)| Stop::Fails(format!("tpl: {error}")))?;
            let parsed: &'a Parsed = cx.kept_templates.alloc(parsed);
            if !self.cx.program.tracer.dialect.is_at_least(parsed.needs) {
                return fails("tpl: this helm lacks a function");
            }
            self.running.push(parsed);
            let home = Home::Text(cx.union(given.origin, Origin::NONE));
            result = self.captured(|this, out| this.body(&parsed.body, home, dot, out))?;
            self.running.pop();
            result = result.with(cx.also_decided(result.origin, given.origin));
        }
        Ok(match result.as_text().filter(|text| text.contains(NO_VALUE)) {
            Some(text) => Value::text(cx, &text.replace(NO_VALUE, "")).with(result.origin),
            None => result,
        })
    }
}

/// A null that is handed to a template arrives as a missing value.
fn passed(dot: Value) -> Value {
    if dot.is_nil() { Value { data: Data::Missing, ..dot } } else { dot }
}
