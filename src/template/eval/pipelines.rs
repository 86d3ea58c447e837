//! Evaluates what stands inside an action: fields, variables, and calls of functions and methods.

use gotmpl::parse::SmolStr;

use super::{Evaluator, Frame, Location};
use crate::template::functions;
use crate::template::functions::{Call, Function, Runs};
use crate::template::runtime::context::{Evaluated, Origin};
use crate::template::runtime::format::NO_VALUE;
use crate::template::runtime::output::Output;
use crate::template::runtime::value::{Data, MapType, Value, fails};
use crate::template::syntax::{Parsed, Pipeline, Term};
use crate::template::trace::{Depends, Stop};

/// What a function or a method is called with.
struct Arguments<'a> {
    /// Those written after it, not yet evaluated.
    terms: &'a [Term],
    /// The result of the command before it, which comes last.
    piped: Option<Value<'a>>,
}

impl Arguments<'_> {
    const NONE: Self = Self { terms: &[], piped: None };

    fn count(&self) -> usize {
        self.terms.len() + usize::from(self.piped.is_some())
    }
}

impl<'a> Evaluator<'a> {
    pub(super) fn pipeline(
        &mut self,
        pipeline: &'a Pipeline,
        frame: Frame<'a>,
        dot: Value<'a>,
    ) -> Evaluated<Value<'a>> {
        let mut piped = None;
        for command in &pipeline.commands {
            let Some((first, terms)) = command.split_first() else { return fails("a command is empty") };
            if matches!(first, Term::Nil) {
                return fails("nil is not a command");
            }
            piped = Some(null_as_missing(self.term(first, &Arguments { terms, piped }, frame, dot)?));
        }
        let Some(value) = piped else { return fails("a pipeline is empty") };
        for slot in &pipeline.targets {
            let origin = if pipeline.assigns {
                self.cx.also_decided(value.origin, self.enclosing)
            } else {
                value.origin
            };
            self.variables[frame.base + slot] = value.with(origin);
        }
        Ok(value)
    }

    /// A term, called with `args` if it is a function or ends in a method.
    fn term(
        &mut self,
        term: &'a Term,
        args: &Arguments<'a>,
        frame: Frame<'a>,
        dot: Value<'a>,
    ) -> Evaluated<Value<'a>> {
        let (mut value, fields): (Value, &[SmolStr]) = match term {
            Term::Function(function) => {
                return self.deeper(|this| this.call(functions::named(*function), args, frame, dot));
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
                    self.apply(method, Some(value), args, frame, dot)?
                }
                Some(method) => self.apply(method, Some(value), &Arguments::NONE, frame, dot)?,
                None => self.field(value, field)?,
            };
        }
        if !takes_args && args.count() > 0 {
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

    /// `and` and `or` evaluate only as many arguments as they need; other functions get all of theirs.
    fn call(
        &mut self,
        function: &'static Function,
        args: &Arguments<'a>,
        frame: Frame<'a>,
        dot: Value<'a>,
    ) -> Evaluated<Value<'a>> {
        let Runs::Until(wanted) = function.runs else {
            return self.apply(function, None, args, frame, dot);
        };
        let mut last = None;
        let mut by = Origin::NONE;
        for index in 0..args.count() {
            let value = match args.terms.get(index) {
                Some(term) => self.term(term, &Arguments::NONE, frame, dot)?,
                None => args.piped.unwrap_or(Value::NIL),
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

    /// Evaluates the arguments and runs a function, or a method of `receiver`.
    fn apply(
        &mut self,
        function: &'static Function,
        receiver: Option<Value<'a>>,
        args: &Arguments<'a>,
        frame: Frame<'a>,
        dot: Value<'a>,
    ) -> Evaluated<Value<'a>> {
        let mut values = Vec::with_capacity(args.terms.len() + 2);
        values.extend(receiver);
        for term in args.terms {
            values.push(self.term(term, &Arguments::NONE, frame, dot)?);
        }
        values.extend(args.piped);
        let terms = if receiver.is_none() { args.terms } else { &[] };
        let is_constant = |index: usize| matches!(terms.get(index), Some(Term::Int(_) | Term::Float(_)));
        let call = Call { cx: self.cx, args: &values, function }.check(is_constant)?;
        match function.runs {
            Runs::Include => self.include(call.text(0), values[1]),
            Runs::Tpl => self.tpl(values[0], values[1]),
            _ if self.cx.detailed => Ok(self.written.follow(self.cx, function.name(), &values, call.run()?)),
            _ => call.run(),
        }
    }

    /// What `work` prints, as a value.
    fn captured(
        &mut self,
        work: impl FnOnce(&mut Self, &mut Output<'a>) -> Evaluated<()>,
    ) -> Evaluated<Value<'a>> {
        let mut out = Output::default();
        let before = std::mem::take(&mut self.decided);
        work(self, &mut out)?;
        let decided = self.decided;
        self.decided = self.cx.union(before, decided);
        self.cx.reserve(out.text.len())?;
        Ok(out.into_value(self.cx, decided))
    }

    pub fn include(&mut self, name: &str, dot: Value<'a>) -> Evaluated<Value<'a>> {
        self.captured(|this, out| this.named(name, null_as_missing(dot), out))
    }

    pub fn tpl(&mut self, given: Value<'a>, dot: Value<'a>) -> Evaluated<Value<'a>> {
        let (cx, text, dot) = (self.cx, given.as_text().unwrap_or_default(), null_as_missing(dot));
        let mut result = given;
        if text.contains("{{") {
            cx.spend(text.len())?;
            let parsed =
                cx.program.tracer.parse(text).map_err(|(_, error)| Stop::Fails(format!("tpl: {error}")))?;
            let parsed: &'a Parsed = cx.kept_templates.alloc(parsed);
            if !cx.program.tracer.dialect.is_at_least(parsed.needs) {
                return fails("tpl: this helm lacks a function");
            }
            self.running.push(parsed);
            let is_it = |file: &u32| cx.program.file(*file).text() == text;
            let file = cx.log.borrow().files.iter().map(|(_, file)| *file).find(is_it);
            let location = file
                .map_or_else(|| Location::Text(cx.union(given.origin, Origin::NONE)), Location::PlainFile);
            result = self.captured(|this, out| this.body(&parsed.body, location, dot, out))?;
            self.running.pop();
            result = result.with(cx.also_decided(result.origin, given.origin));
        }
        Ok(match result.as_text().filter(|text| text.contains(NO_VALUE)) {
            Some(text) => Value::text(cx, &text.replace(NO_VALUE, "")).with(result.origin),
            None => result,
        })
    }
}

/// A null that is handed to a template or down a pipeline arrives as a missing value.
fn null_as_missing(value: Value) -> Value {
    if value.is_nil() { Value { data: Data::Missing, ..value } } else { value }
}
