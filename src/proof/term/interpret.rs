//! Gives a term its value under one input, with the real functions. It folds constants, and it is how terms are
//! held against the tracer.

use std::marker::PhantomData;

use foldhash::HashMap;
use serde_json::Value as Json;

use super::{Gather, Guard, Node, Op, Term, Terms};
use crate::manifest::parse_one;
use crate::template::functions::{self, Call, Function};
use crate::template::runtime::context::{Cx, Evaluated};
use crate::template::runtime::format::{NO_VALUE, printed};
use crate::template::runtime::value::{Data, ListType, Map, MapType, Value, fails};
use crate::template::{Prepared, Stop};

pub struct Interpreter<'t, 'a: 'v, 'v> {
    terms: &'t Terms<'a>,
    /// The strings of terms outlive the values.
    outlives: PhantomData<&'v &'a ()>,
    cx: Cx<'v>,
    input: Option<Prepared<'v>>,
    /// What is known outside any loop, and then in the present turn of each.
    known: Vec<HashMap<Term, Value<'v>>>,
    /// Whether it met a write that terms only note, so that the true value may be another.
    pub is_rough: bool,
}

fn beyond<T>(what: &str) -> Evaluated<T> {
    Err(Stop::Beyond(what.to_owned()))
}

impl<'t, 'a: 'v, 'v> Interpreter<'t, 'a, 'v> {
    pub fn new(terms: &'t Terms<'a>, cx: Cx<'v>, input: Option<Prepared<'v>>) -> Self {
        Self { terms, outlives: PhantomData, cx, input, known: vec![HashMap::default()], is_rough: false }
    }

    /// Goes on to another file. What was only roughly known is forgotten, so that `is_rough` is about this one.
    pub fn begin(&mut self, file: u32) {
        if std::mem::take(&mut self.is_rough) {
            self.known.clear();
        }
        if let Some(input) = &self.input {
            input.begin(self.cx.program.file(file));
        }
    }

    /// Takes a term to have this value.
    pub fn take(&mut self, term: Term, value: Value<'v>) {
        let scope = self.scope_of(term);
        self.known[scope].insert(term, value);
    }

    fn scope_of(&mut self, term: Term) -> usize {
        let scope = (u32::BITS - self.terms.facts(term).loops.leading_zeros()) as usize;
        self.known.resize_with(self.known.len().max(scope + 1), HashMap::default);
        scope
    }

    pub fn holds(&mut self, mut guard: Guard) -> Evaluated<bool> {
        // The diagram may ask about what the templates never reach, and what would fail there cannot matter.
        while let Some((atom, yes, no)) = self.terms.decision(guard) {
            guard = match self.value(atom) {
                Ok(value) if value.is_true() => yes,
                Ok(_) | Err(Stop::Fails(_)) => no,
                Err(stop) => return Err(stop),
            };
        }
        Ok(guard == Guard::ALWAYS)
    }

    pub fn value(&mut self, term: Term) -> Evaluated<Value<'v>> {
        let scope = self.scope_of(term);
        if let Some(known) = self.known[scope].get(&term) {
            return Ok(*known);
        }
        self.cx.spend(1)?;
        let value = self.of_node(self.terms.node(term))?;
        self.known[scope].insert(term, value);
        Ok(value)
    }

    pub fn json(&mut self, term: Term) -> Evaluated<Json> {
        Ok(self.value(term)?.to_json(self.cx))
    }

    pub fn text(&mut self, term: Term) -> Evaluated<&'v str> {
        self.value(term)?.as_text().map_or_else(|| fails("it is no string"), Ok)
    }

    fn of_node(&mut self, node: Node<'a>) -> Evaluated<Value<'v>> {
        let cx = self.cx;
        Ok(match node {
            Node::Nil => Value::NIL,
            Node::Int(number, kind) => Data::Int(number, kind).into(),
            Node::Float(bits) => f64::from_bits(bits).into(),
            Node::Str(text) => text.into(),
            Node::Bytes(text) => Data::Bytes(text).into(),
            Node::Test(guard) => self.holds(guard)?.into(),
            Node::List(kind, items) => {
                let mut all = Vec::new();
                for &(guard, item) in items {
                    if self.holds(guard)? {
                        all.push(self.value(item)?.held());
                    }
                }
                Value::list(cx, kind, all)
            }
            Node::Map(kind, under, entries) => {
                let mut all = under
                    .map(|under| self.value(under))
                    .transpose()?
                    .and_then(Value::as_map)
                    .map(|map| map.to_vec(cx))
                    .unwrap_or_default();
                for entry in entries {
                    if under.is_some() {
                        all.retain(|(key, _)| *key != entry.key);
                    }
                    if self.holds(entry.has)? {
                        all.push((entry.key, self.value(entry.value)?.held()));
                    }
                }
                Map::of(cx, kind, all).into()
            }
            Node::Given(path, _) => self.value(path)?,
            Node::Input(name) => {
                let top = self.dot("")?;
                name.split('.').skip(1).try_fold(top, |whole, key| self.field(whole, key.into()))?
            }
            Node::Choice(test, yes, no) => {
                let arm = if self.holds(test)? { yes } else { no };
                self.value(arm)?
            }
            Node::Call(op, args) => self.of_call(op, args)?,
            Node::Key(_) | Node::Carried(..) | Node::Object(_) => return beyond("it is outside its loop"),
        })
    }

    fn input(&mut self) -> Evaluated<&mut Prepared<'v>> {
        self.input.as_mut().map_or_else(|| beyond("there is no input"), Ok)
    }

    /// Null for a subchart that is switched off.
    fn dot(&mut self, scope: &str) -> Evaluated<Value<'v>> {
        let part = self.cx.program.parts.iter().position(|part| part.scope.join(".") == scope);
        let dots = &self.input()?.dots;
        Ok(part.and_then(|part| dots[part]).map_or(Value::NIL, Value::from))
    }

    fn field(&mut self, whole: Value<'v>, key: Value<'v>) -> Evaluated<Value<'v>> {
        Ok(match (whole.data, key.data) {
            (_, Data::Text(name)) if whole.as_map().is_none() && functions::method(whole, name).is_some() => {
                self.method(name, &[whole])?
            }
            (Data::Map(map), Data::Text(name)) => map
                .get(self.cx, name)
                .unwrap_or(if map.kind.get() == MapType::Strings { "".into() } else { Value::NIL }),
            (Data::Int(..), _) => key,
            (_, Data::Int(index, _)) => whole
                .items(self.cx)
                .and_then(|items| items.get(index as usize).copied())
                .unwrap_or(Value::NIL),
            _ => Value::NIL,
        })
    }

    fn run(&self, function: &'static Function, args: &[Value<'v>]) -> Evaluated<Value<'v>> {
        let args =
            Vec::from_iter(args.iter().map(|arg| if arg.is_nil() { Data::Missing.into() } else { *arg }));
        Call { cx: self.cx, args: &args, function }.check(|_| true)?.run()
    }

    fn function(&self, name: &str, args: &[Value<'v>]) -> Evaluated<Value<'v>> {
        functions::find(name)
            .map_or_else(|| beyond(name), |function| self.run(functions::named(function), args))
    }

    fn method(&self, name: &str, args: &[Value<'v>]) -> Evaluated<Value<'v>> {
        functions::method(args[0], name)
            .map_or_else(|| fails("there is no such method"), |method| self.run(method, args))
    }

    fn give(&self, text: &str) -> Evaluated<Value<'v>> {
        self.cx.reserve(text.len()).map(|()| Value::text(self.cx, text))
    }

    fn parsed(&self, text: &str) -> Evaluated<Value<'v>> {
        self.cx.spend(text.len() / 4)?;
        let json = parse_one(text).or_else(|_| beyond("a value does not hold what is assumed"))?;
        Ok(Value::of_json(self.cx, self.cx.kept_json.alloc(json), 0))
    }

    fn of_call(&mut self, op: Op<'a>, args: &[Term]) -> Evaluated<Value<'v>> {
        let cx = self.cx;
        match (op, args) {
            (Op::Loop(level, gather), [over, body, carried @ ..]) => {
                return self.of_loop(level, gather, *over, *body, carried);
            }
            (Op::After, _) => {
                self.is_rough = true;
                return self.value(args[0]);
            }
            (Op::Draw, _) => return self.value(args[0]),
            (Op::HasGiven | Op::IsDefault, _) => return self.of_path(op, args[0]),
            (Op::Tpl | Op::Templated | Op::Include, &[first, dot, _]) => {
                let given = self.value(first)?;
                let text = if op == Op::Templated { self.function("toYaml", &[given])? } else { given };
                if op != Op::Include
                    && text.as_text().is_some_and(|text| !text.contains("{{") && !text.contains(NO_VALUE))
                {
                    return Ok(given);
                }
                // The dot leaves out what templates have written, since the user's text is taken not to read that.
                self.is_rough = true;
                let (dot, name) = (self.value(dot)?, text.as_text().unwrap_or_default());
                let evaluator = &mut self.input()?.evaluator;
                let result =
                    if op == Op::Include { evaluator.include(name, dot) } else { evaluator.tpl(text, dot) }?;
                return if op == Op::Templated {
                    self.parsed(result.as_text().unwrap_or_default())
                } else {
                    Ok(result)
                };
            }
            (Op::Opaque | Op::Unknown | Op::Below | Op::Each | Op::Anywhere | Op::Stored, _) => {
                return beyond("it is not followed");
            }
            _ => {}
        }
        let values = args.iter().map(|arg| self.value(*arg)).collect::<Evaluated<Vec<_>>>()?;
        let text = values.first().and_then(|first| first.as_text()).unwrap_or_default();
        match (op, &values[..]) {
            (Op::Function(name), _) => self.function(name, &values),
            (Op::Method(name), [_, ..]) => self.method(name, &values),
            (Op::Field, &[whole, key]) => self.field(whole, key),
            (Op::Has, &[map, key]) => Ok(self.has(map, key).into()),
            (Op::IsEnabled, _) => Ok(self.dot(text)?.is_true().into()),
            (Op::Dot, _) => self.dot(text),
            (Op::Text, _) => self.gathered(Gather::Text, &values),
            (Op::Block, _) => self.gathered(Gather::Block, &values),
            (Op::Print, &[value]) => self.give(&printed(cx, value)?),
            (Op::Indent(width), _) => {
                self.give(&text.replace('\n', &format!("\n{}", " ".repeat(width as usize))))
            }
            (Op::Clean, _) => self.give(&text.replace(NO_VALUE, "")),
            (Op::TrimStart, _) => Ok(text.trim_start().into()),
            (Op::TrimEnd, _) => Ok(text.trim_end().into()),
            (Op::Merge(overwrites), &[into, from]) => {
                let copy = |map: Value<'v>| {
                    if map.is_nil() {
                        Ok(Map::new(cx, MapType::Any).into())
                    } else {
                        self.function("deepCopy", &[map])
                    }
                };
                self.function(
                    if overwrites { "mergeOverwrite" } else { "merge" },
                    &[copy(into)?, copy(from)?],
                )
            }
            (Op::Put, &[map, key, value]) => {
                let below = map.as_map().map(|map| map.to_vec(cx)).unwrap_or_default();
                let key = cx.bump.alloc_str(&printed(cx, key)?);
                Ok(Map::of(cx, MapType::Any, below.into_iter().chain([(&*key, value.held())])).into())
            }
            (Op::Reread, &[value]) => {
                let json = self
                    .function("toJson", &[value])?
                    .as_text()
                    .and_then(|text| serde_json::from_str::<Json>(text).ok());
                Ok(Value::of_json(cx, cx.kept_json.alloc(json.unwrap_or_default()), 0))
            }
            (Op::Scalar, _) => Ok(self
                .parsed(text)?
                .as_map()
                .and_then(|map| map.to_vec(cx).pop())
                .map_or(Value::NIL, |(_, value)| value)),
            (Op::Parsed, _) => self.parsed(text),
            _ => beyond("it has other arguments than it takes"),
        }
    }

    fn has(&self, map: Value<'v>, key: Value<'v>) -> bool {
        map.as_map().zip(key.as_text()).is_some_and(|(map, key)| map.peek(self.cx, key).is_some())
    }

    fn of_path(&mut self, op: Op, path: Term) -> Evaluated<Value<'v>> {
        let mut keys = Vec::new();
        let mut above = if let Node::Given(path, _) = self.terms.node(path) { path } else { path };
        while let Node::Call(Op::Field, &[next, key]) = self.terms.node(above) {
            keys.push(self.value(key)?);
            above = next;
        }
        let mut whole =
            if op == Op::IsDefault { self.input()?.user.into() } else { self.value(Term::VALUES)? };
        while let Some(key) = keys.pop() {
            if op == Op::IsDefault && !self.has(whole, key) {
                return Ok(whole.as_map().is_some().into());
            }
            if op == Op::HasGiven && keys.is_empty() {
                return Ok(self.has(whole, key).into());
            }
            whole = self.field(whole, key)?;
        }
        Ok(false.into())
    }

    fn gathered(&self, gather: Gather, parts: &[Value<'v>]) -> Evaluated<Value<'v>> {
        let cx = self.cx;
        if gather == Gather::Text {
            cx.reserve(parts.iter().filter_map(|part| part.as_text()).map(str::len).sum())?;
            return self.give(&String::from_iter(parts.iter().filter_map(|part| part.as_text())));
        }
        let parts = Vec::from_iter(parts.iter().copied().filter(|part| !part.is_nil()));
        if parts.len() < 2 {
            Ok(parts.first().copied().unwrap_or(Value::NIL))
        } else if let Some(maps) = parts.iter().map(|part| part.as_map()).collect::<Option<Vec<_>>>() {
            Ok(Map::of(cx, MapType::Any, maps.iter().flat_map(|map| map.to_vec(cx))).into())
        } else if let Some(lists) = parts.iter().map(|part| part.items(cx)).collect::<Option<Vec<_>>>() {
            Ok(Value::list(cx, ListType::Any, lists.concat()))
        } else {
            beyond("a value does not hold what is assumed")
        }
    }

    fn of_loop(
        &mut self,
        level: u8,
        gather: Gather,
        over: Term,
        body: Term,
        carried: &[Term],
    ) -> Evaluated<Value<'v>> {
        let over = self.value(over)?;
        let keys: Vec<Value> = match (over.data, over.as_map(), over.items(self.cx)) {
            (_, Some(map), _) => map.to_vec(self.cx).into_iter().map(|(key, _)| key.into()).collect(),
            (_, _, Some(items)) => (0..items.len() as i64).map(Value::int).collect(),
            (Data::Int(count, kind), ..) => {
                self.cx.spend(count.max(0) as usize)?;
                (0..count).map(|index| Data::Int(index, kind).into()).collect()
            }
            _ => Vec::new(),
        };
        let mut state = carried.chunks(3).map(|one| self.value(one[1])).collect::<Evaluated<Vec<_>>>()?;
        self.known.resize_with(self.known.len().max(level as usize + 1), HashMap::default);
        // A loop of this level may be running already, if this one was made outside it.
        let outer = self.known.split_off(level as usize + 1);
        let turns = || {
            let mut parts = Vec::new();
            for key in keys.into_iter().map(Some).chain((gather == Gather::End).then_some(None)) {
                self.known.truncate(level as usize + 1);
                self.take(self.terms.make(Node::Key(level)), key.unwrap_or(Value::NIL));
                carried.chunks(3).zip(&state).for_each(|(one, value)| self.take(one[0], *value));
                if gather != Gather::End || key.is_none() {
                    parts.push(self.value(body)?);
                }
                if key.is_some() {
                    state = carried.chunks(3).map(|one| self.value(one[2])).collect::<Evaluated<_>>()?;
                }
            }
            if gather == Gather::End { Ok(parts[0]) } else { self.gathered(gather, &parts) }
        };
        let result = { turns }();
        self.known.truncate(level as usize + 1);
        self.known.extend(outer);
        result
    }
}
