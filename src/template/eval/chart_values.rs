//! The values that templates get: the user's over the defaults of each chart that is switched on.

use serde_json::Value as Json;

use crate::manifest::{FieldPath, Lenient};
use crate::template::functions::deep_copy;
use crate::template::runtime::context::{Cx, Evaluated};
use crate::template::runtime::value::{Data, Map, MapType, Value, fails};
use crate::template::trace::ValuePath;

pub struct ChartValues<'a> {
    cx: Cx<'a>,
    /// By the number of the part.
    pub enabled: Vec<bool>,
    /// What `enabled` was decided by.
    pub switches: Vec<ValuePath>,
    /// The defaults of a chart that declares dependencies, which take in those of its subcharts and
    /// what it imports from them.
    combined_defaults: Vec<Option<&'a Map<'a>>>,
}

/// What a null does as values are filled in.
#[derive(Clone, Copy, PartialEq)]
enum Nulls {
    /// It stays, to remove a subchart's default later.
    Stay,
    RemoveDefaults,
}

impl<'a> ChartValues<'a> {
    /// Decides which subcharts the user's values switch on. Without any, all are.
    pub fn new(cx: Cx<'a>, user: Option<&'a Map<'a>>) -> Evaluated<Self> {
        let parts = cx.program.parts.len();
        let mut this = Self {
            cx,
            enabled: vec![true; parts],
            switches: Vec::new(),
            combined_defaults: vec![None; parts],
        };
        if let Some(user) = user.filter(|_| (0..parts).any(|part| !this.declared(part).is_empty())) {
            this.switch(0, this.over_defaults(user)?)?;
        }
        for part in (0..parts).rev() {
            if this.enabled[part] && !this.declared(part).is_empty() {
                this.combined_defaults[part] = Some(this.with_imports(part)?);
            }
        }
        Ok(this)
    }

    pub fn over_defaults(&self, user: &'a Map<'a>) -> Evaluated<&'a Map<'a>> {
        let values = self.copy(user)?;
        self.fill_chart(0, values, Nulls::RemoveDefaults).map(|()| values)
    }

    fn declared(&self, part: usize) -> &'a [Json] {
        self.cx.program.parts[part].metadata["dependencies"].items()
    }

    /// The declaration of a subchart in its parent, if it has one.
    fn declaration(&self, parent: usize, child: usize) -> &'a Json {
        let name = self.cx.program.parts[child].name();
        self.declared(parent).iter().find(|dependency| known_as(dependency) == name).unwrap_or(&Json::Null)
    }

    pub fn subcharts(&self, parent: usize) -> Vec<usize> {
        self.cx.program.children(parent).filter(|&child| self.enabled[child]).collect()
    }

    fn copy(&self, map: &Map<'a>) -> Evaluated<&'a Map<'a>> {
        deep_copy(self.cx, map, 0)
    }

    fn at(&self, values: &'a Map<'a>, path: &FieldPath) -> Option<Value<'a>> {
        path.0.iter().try_fold(Value::from(values), |value, step| value.part(self.cx, step))
    }

    /// The first `condition` that is a boolean decides; without one, any tag that is on does.
    fn switch(&mut self, parent: usize, values: &'a Map<'a>) -> Evaluated<()> {
        let program = self.cx.program;
        for child in program.children(parent) {
            let declaration = self.declaration(parent, child);
            let conditions =
                declaration["condition"].text().trim().split(',').filter(|path| !path.is_empty());
            let conditions = conditions.map(|path| {
                FieldPath::of(program.parts[parent].scope.iter().map(String::as_str).chain(path.split('.')))
            });
            let tags = declaration["tags"].items().iter().map(|tag| FieldPath::of(["tags", tag.text()]));
            let mut flag = |path: FieldPath| {
                let found = self.at(values, &path).map(|value| value.data);
                self.switches.push(path.into());
                if let Some(Data::Bool(flag)) = found { Some(flag) } else { None }
            };
            let by_tags = tags.filter_map(&mut flag).max();
            let is_on = conditions.into_iter().find_map(flag).or(by_tags).unwrap_or(true);
            self.enabled[child] = self.enabled[parent] && is_on;
            self.switch(child, values)?;
        }
        Ok(())
    }

    /// The defaults of a chart and its subcharts, over what its `import-values` take from them.
    fn with_imports(&self, part: usize) -> Evaluated<&'a Map<'a>> {
        let cx = self.cx;
        let all = Map::new(cx, MapType::Any);
        self.fill_chart(part, all, Nulls::Stay)?;
        let imported = Map::new(cx, MapType::Any);
        for child in self.subcharts(part) {
            for import in self.declaration(part, child)["import-values"].items() {
                let (from, to) = match import.as_str() {
                    Some(name) => (format!("exports.{name}"), "."),
                    None => (import["child"].printed(), import["parent"].text()),
                };
                let path = FieldPath::of([cx.program.parts[child].name()].into_iter().chain(from.split('.')));
                if let Some(table) = self.at(all, &path).and_then(Value::as_map) {
                    let wrap = |inner: &'a Map<'a>, key| Map::of(cx, MapType::Any, [(key, inner.into())]);
                    let nested = to.rsplit('.').filter(|_| to != ".").fold(self.copy(table)?, wrap);
                    self.fill(imported, nested, Nulls::Stay)?;
                }
            }
        }
        self.fill(all, imported, Nulls::Stay).map(|()| all)
    }

    /// Fills in a chart's defaults, and then those of its subcharts, which also get its globals.
    fn fill_chart(&self, part: usize, values: &'a Map<'a>, nulls: Nulls) -> Evaluated<()> {
        let (cx, parts) = (self.cx, &self.cx.program.parts);
        let defaults = match self.combined_defaults[part] {
            Some(combined) => self.copy(combined)?,
            None => {
                let in_helm_3 = parts[part].values_in_helm_3.as_ref().filter(|_| !cx.is_helm_4);
                let own = Value::of_json(cx, in_helm_3.unwrap_or(&parts[part].values), 0);
                own.as_map().unwrap_or_else(|| Map::new(cx, MapType::Any))
            }
        };
        let subcharts = self.subcharts(part);
        let drops_nulls = nulls == Nulls::RemoveDefaults && cx.program.tracer.dialect.drops_default_nulls();
        for (key, default) in defaults.to_vec(cx) {
            let given = values.peek(cx, key);
            let is_subchart = given.is_some() && subcharts.iter().any(|&child| parts[child].name() == key);
            if drops_nulls
                && !is_subchart
                && let Some(default) = default.as_map()
            {
                default.drop_nulls();
            }
            match (given, default.as_map()) {
                (None, _) if drops_nulls && default.is_nil() => {}
                (None, _) => values.set(cx, key, default),
                (Some(given), _) if given.is_nil() && nulls == Nulls::RemoveDefaults => {
                    values.remove(cx, key)
                }
                (Some(Value { data: Data::Map(given), .. }), Some(default)) => {
                    self.fill(given, default, if is_subchart { Nulls::Stay } else { nulls })?
                }
                _ => {}
            }
        }
        for child in subcharts {
            let Some(own) = self.table(values, parts[child].name()) else {
                return fails(format!("type mismatch on {}", parts[child].name()));
            };
            self.hand_down_globals(values, own)?;
            self.fill_chart(child, own, nulls)?;
        }
        Ok(())
    }

    /// The map under a key, made if there is none. `None` if something else is there.
    fn table(&self, values: &Map<'a>, key: &'a str) -> Option<&'a Map<'a>> {
        if values.peek(self.cx, key).is_none() {
            values.set(self.cx, key, Map::new(self.cx, MapType::Any).into());
        }
        values.peek(self.cx, key)?.as_map()
    }

    fn hand_down_globals(&self, parent: &Map<'a>, child: &Map<'a>) -> Evaluated<()> {
        let cx = self.cx;
        let above = match parent.peek(cx, "global").map(Value::as_map) {
            None => Vec::new(),
            Some(Some(globals)) => globals.to_vec(cx),
            Some(None) => return Ok(()),
        };
        let Some(own) = self.table(child, "global") else { return Ok(()) };
        for (key, value) in above {
            // A map and a plain value do not replace each other.
            match (value.as_map(), own.peek(cx, key).map(Value::as_map)) {
                (Some(map), None | Some(Some(_))) => {
                    let merged = map.copied(cx, Ok)?;
                    if let Some(own) = own.peek(cx, key).and_then(Value::as_map) {
                        self.fill(merged, own, Nulls::Stay)?;
                    }
                    own.set(cx, key, merged.into());
                }
                (None, None | Some(None)) => own.set(cx, key, value),
                _ => {}
            }
        }
        Ok(())
    }

    /// Gives `values` what only `defaults` has, at every depth.
    fn fill(&self, values: &Map<'a>, defaults: &Map<'a>, nulls: Nulls) -> Evaluated<()> {
        let (cx, dialect) = (self.cx, &self.cx.program.tracer.dialect);
        cx.spend(1 + defaults.len())?;
        if values.is_unread_as(defaults) && nulls == Nulls::Stay {
            return Ok(());
        }
        if nulls == Nulls::RemoveDefaults && dialect.drops_nulls_without_default() {
            for (key, value) in values.to_vec(cx) {
                if value.is_nil() && defaults.peek(cx, key).is_none() {
                    values.remove(cx, key);
                }
            }
        }
        for (key, default) in defaults.to_vec(cx) {
            match (values.peek(cx, key), default.as_map()) {
                (None, _) => values.set(cx, key, default),
                (Some(given), _)
                    if given.is_nil()
                        && nulls == Nulls::RemoveDefaults
                        && !(default.is_nil() && dialect.keeps_null_over_null()) =>
                {
                    values.remove(cx, key)
                }
                (Some(Value { data: Data::Map(given), .. }), Some(default)) => {
                    self.fill(given, default, nulls)?
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// The name that a declared dependency goes by.
pub fn known_as(dependency: &Json) -> &str {
    dependency["alias"].as_str().filter(|alias| !alias.is_empty()).unwrap_or(dependency["name"].text())
}
