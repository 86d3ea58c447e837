//! One call of a function: its arguments as Go's types demand them, and the origin of its result.

use crate::template::bytes;
use crate::template::runtime::context::{Cx, Evaluated, Origin};
use crate::template::runtime::format::{plain, type_name};
use crate::template::runtime::output::follow_lines;
use crate::template::runtime::time;
use crate::template::runtime::value::{Data, IntType, ListType, Map, MapType, Time, Value, fails};
use crate::template::trace::Depends;

/// Random text shorter than this may come out the same twice.
pub const SHORTEST_UNIQUE: usize = 6;

pub struct Function {
    /// With spaces between them. Sprig's `must` forms differ only in how they fail.
    pub names: &'static str,
    /// A letter for each parameter: `s`tring, `i`nt, `f`loat, `b`ool, `m`ap, `l`ist, `t`ime or `a`ny.
    /// A `*` lets the last come any number of times.
    pub takes: &'static str,
    pub runs: Runs,
    /// The oldest helm that has it.
    pub since: (u64, u64),
}

type Body = for<'a> fn(&Call<'_, 'a>) -> Evaluated<Value<'a>>;

#[derive(Clone, Copy)]
pub enum Runs {
    /// Its result is made from all of its arguments.
    Making(Body),
    /// It passes on parts of its arguments, which keep their own origins.
    Passing(Body),
    /// `and` and `or`, which stop at the first argument with this truth.
    Until(bool),
    Include,
    Tpl,
}

/// A row for a function whose result is made from all of its arguments.
pub const fn makes(names: &'static str, takes: &'static str, body: Body) -> Function {
    special(names, takes, Runs::Making(body))
}

/// A row for a function that sets the origin of its result itself.
pub const fn passes(names: &'static str, takes: &'static str, body: Body) -> Function {
    special(names, takes, Runs::Passing(body))
}

pub const fn special(names: &'static str, takes: &'static str, runs: Runs) -> Function {
    Function { names, takes, runs, since: (0, 0) }
}

impl Function {
    pub const fn since(self, major: u64, minor: u64) -> Self {
        Self { since: (major, minor), ..self }
    }

    pub fn name(&self) -> &'static str {
        self.names.split(' ').next().unwrap_or_default()
    }
}

pub struct Call<'c, 'a> {
    pub cx: Cx<'a>,
    pub args: &'c [Value<'a>],
    pub function: &'static Function,
}

impl<'c, 'a> Call<'c, 'a> {
    /// Checks the arguments. A number that `is_constant` takes the type that is wanted.
    pub fn check(self, is_constant: impl Fn(usize) -> bool) -> Evaluated<Self> {
        let name = self.function.name();
        let takes = self.function.takes.trim_end_matches('*').as_bytes();
        let is_open = takes.len() < self.function.takes.len();
        if self.args.len() != takes.len() && !(is_open && self.args.len() + 1 >= takes.len()) {
            return fails(format!("wrong number of arguments for {name}"));
        }
        for (index, arg) in self.args.iter().enumerate() {
            let wanted = takes[index.min(takes.len() - 1)];
            let fits = match (wanted, arg.data) {
                (b'a', _) | (b's', Data::Text(_)) | (b'b', Data::Bool(_)) | (b't', Data::Time(_)) => true,
                (b'i', Data::Int(_, IntType::Int))
                | (b'f', Data::Float(_))
                | (b'm' | b'l', Data::Missing) => true,
                (b'i', Data::Float(number)) => is_constant(index) && number.fract() == 0.0,
                (b'f', Data::Int(..)) => is_constant(index),
                (b'l', Data::List(_, kind)) => matches!(kind, ListType::Any | ListType::Nil),
                (b'm', Data::Map(map)) => is_general(map),
                _ => false,
            };
            if self.cx.detailed {
                self.log_argument(index);
            }
            if !fits {
                let given = type_name(*arg, self.cx.is_helm_4);
                return fails(format!("{name} cannot take {given} as argument {}", index + 1));
            }
            self.cx.spend(1 + arg.as_text().map_or(0, |text| text.len() / 256))?;
        }
        Ok(self)
    }

    pub fn run(&self) -> Evaluated<Value<'a>> {
        let cx = self.cx;
        let result = match self.function.runs {
            Runs::Making(body) => body(self)?,
            Runs::Passing(body) => return body(self),
            Runs::Until(_) | Runs::Include | Runs::Tpl => unreachable!("the evaluator runs these itself"),
        };
        cx.reserve(0)?;
        if !cx.detailed && !cx.has_varied.get() {
            return Ok(result);
        }
        let mut origin =
            self.args.iter().fold(result.origin, |all, arg| cx.union(all, arg.whole_origin(cx, 0)));
        if origin.is_random()
            && result.as_text().map_or(is_scalar(result), |text| text.len() < SHORTEST_UNIQUE)
        {
            cx.note(Depends::FEW_OUTCOMES);
        }
        if !result.origin.lines().is_empty() {
            origin = cx.with_lines(origin, result.origin.lines());
        } else if let (Some(text), Some(from)) =
            (result.as_text(), self.args.iter().max_by_key(|arg| arg.origin.lines().len()))
            && !from.origin.lines().is_empty()
        {
            origin = follow_lines(cx, *from, text, origin);
        }
        Ok(result.with(origin))
    }

    /// An argument that `takes` says is a string; likewise the next few.
    pub fn text(&self, index: usize) -> &'a str {
        self.args[index].as_text().unwrap_or_default()
    }

    pub fn int(&self, index: usize) -> i64 {
        match self.args[index].data {
            Data::Int(number, _) => number,
            Data::Float(number) => number as i64,
            _ => 0,
        }
    }

    pub fn map(&self, index: usize) -> &'a Map<'a> {
        self.args[index].as_map().unwrap_or_else(|| Map::new(self.cx, MapType::Nil))
    }

    pub fn time(&self, index: usize) -> &'a Time {
        if let Data::Time(time) = self.args[index].data { time } else { &time::ZERO }
    }

    /// The items of an argument that must turn out to be a list, each knowing where it came from.
    pub fn items(&self, index: usize) -> Evaluated<Vec<Value<'a>>> {
        let list = self.args[index];
        let Some(items) = list.items(self.cx) else {
            return fails(format!("{} needs a list", self.function.name()));
        };
        self.cx.reserve(size_of_val(items))?;
        self.cx.spend(items.len() / 8)?;
        Ok(items.iter().map(|item| item.inside(self.cx, list.origin)).collect())
    }

    /// Sprig's `toString`.
    pub fn string_of(&self, value: Value<'a>) -> Evaluated<&'a str> {
        Ok(match value.data {
            Data::Text(text) | Data::Bytes(text) => text,
            _ => self.cx.bump.alloc_str(&plain(self.cx, value)?),
        })
    }

    pub fn give(&self, text: impl AsRef<str>) -> Evaluated<Value<'a>> {
        self.cx.reserve(text.as_ref().len())?;
        Ok(Value::text(self.cx, text.as_ref()))
    }

    pub fn give_bytes(&self, raw: &[u8]) -> Evaluated<Value<'a>> {
        self.give(bytes::text(raw))
    }

    pub fn give_list(&self, items: impl IntoIterator<Item = Value<'a>>) -> Evaluated<Value<'a>> {
        Ok(Value::list(self.cx, ListType::Any, items))
    }

    pub fn give_strings(&self, texts: impl IntoIterator<Item = &'a str>) -> Evaluated<Value<'a>> {
        let texts: Vec<&str> = texts.into_iter().collect();
        self.cx.reserve(texts.len() * size_of::<Value>())?;
        Ok(Value::list(self.cx, ListType::Strings, texts.into_iter().map(Value::from)))
    }

    /// The origin of the arguments themselves, without what is in them.
    pub fn origins(&self) -> Origin<'a> {
        self.args.iter().fold(Origin::NONE, |all, arg| self.cx.union(all, arg.origin))
    }
}

/// Whether Go can pass it as a `map[string]interface{}`.
pub fn is_general(map: &Map) -> bool {
    matches!(map.kind.get(), MapType::Any | MapType::Nil | MapType::Values | MapType::Release)
}

fn is_scalar(value: Value) -> bool {
    matches!(value.data, Data::Bool(_) | Data::Int(..) | Data::Float(_))
}
