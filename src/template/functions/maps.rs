//! Functions on maps. `set`, `unset` and the merges change the map that they are given.

use super::builtin::shallow;
use super::call::{Call, Function, is_general, makes, passes};
use crate::template::runtime::context::{Cx, Evaluated, Origin};
use crate::template::runtime::format::yaml;
use crate::template::runtime::value::{Data, Entry, ListType, Map, MapType, Value, fails};
use crate::template::trace::Depends;

pub const ALL: &[Function] = &[
    passes("dict", "a*", |c| {
        let entry = |pair: &[_]| {
            Ok((c.string_of(pair[0])?, pair.get(1).map_or("".into(), |value: &Value| value.held())))
        };
        Ok(Map::of(c.cx, MapType::Any, c.args.chunks(2).map(entry).collect::<Evaluated<Vec<_>>>()?).into())
    }),
    passes("get", "ms", |c| {
        let found = c.map(0).get(c.cx, c.text(1)).unwrap_or_else(|origin| Value::from("").with(origin));
        Ok(found.inside(c.cx, c.args[0].origin))
    }),
    passes("hasKey", "ms", |c| match c.map(0).get(c.cx, c.text(1)) {
        Ok(Value { origin, .. }) if origin.is_known() => Ok(Value::from(true).with(c.cx.deciding(origin))),
        Err(origin) if origin.is_known() => Ok(Value::from(false).with(c.cx.deciding(origin))),
        found => shallow(c, found.is_ok()),
    }),
    passes("set", "msa", |c| {
        if c.map(0).kind.get() == MapType::Nil {
            return fails("assignment to an entry of a nil map");
        }
        c.map(0).set(c.cx, c.text(1), c.args[2]);
        Ok(c.args[0])
    }),
    passes("unset", "ms", |c| {
        c.map(0).remove(c.cx, c.text(1));
        Ok(Value::from(c.map(0)).with(c.args[0].origin))
    }),
    passes("pluck", "sm*", |c| {
        let found: Vec<_> = (1..c.args.len()).map(|index| c.map(index).get(c.cx, c.text(0))).collect();
        let by = found.iter().fold(Origin::NONE, |all, one| {
            c.cx.union(all, one.map_or_else(|origin| origin, |value| value.origin))
        });
        Ok(c.give_list(found.into_iter().flatten())?.with(c.cx.deciding(by)))
    }),
    passes("dig", "aaaa*", dig),
    passes("pick", "ms*", |c| {
        let found = (1..c.args.len())
            .filter_map(|index| Some((c.text(index), c.map(0).get(c.cx, c.text(index)).ok()?)));
        Ok(Value::from(Map::of(c.cx, MapType::Any, found)).with(c.cx.deciding(c.args[0].origin)))
    }),
    passes("omit", "ms*", |c| {
        let is_kept = |(key, _): &Entry| !c.args[1..].iter().any(|name| name.as_text() == Some(key));
        let rest = Map::of(c.cx, MapType::Any, entries(c, 0)?.into_iter().filter(is_kept));
        rest.stand_for(c.cx, c.map(0));
        Ok(Value::from(rest).with(c.cx.union(c.args[0].origin, Origin::NONE)))
    }),
    passes("keys", "m*", |c| {
        let all =
            (0..c.args.len()).map(|index| in_some_order(c, index)).collect::<Evaluated<Vec<_>>>()?.concat();
        shallow(c, c.give_strings(all.into_iter().map(|(key, _)| key))?)
    }),
    passes("values", "m", |c| {
        shallow(c, c.give_list(in_some_order(c, 0)?.into_iter().map(|(_, value)| value))?)
    }),
    passes("merge mustMerge", "mm*", |c| merge_all(c, false)),
    passes("mergeOverwrite mustMergeOverwrite", "mm*", |c| merge_all(c, true)),
    passes("deepCopy mustDeepCopy", "a", |c| {
        if c.args[0].is_nil() { fails("deepCopy of nil") } else { copy(c.cx, c.args[0], 0) }
    }),
];

pub const VALUES_METHODS: &[Function] = &[
    passes("AsMap", "a", |c| {
        let plain = c.map(0).copied(c.cx, Ok)?;
        plain.kind.set(MapType::Any);
        Ok(Value::from(plain).with(c.args[0].origin))
    }),
    makes("YAML", "a", |c| c.give(yaml::text(c.cx, c.args[0], false)? + "\n")),
];

fn entries<'a>(c: &Call<'_, 'a>, index: usize) -> Evaluated<Vec<Entry<'a>>> {
    let all = c.map(index).to_vec(c.cx);
    c.cx.spend(all.len()).map(|()| all)
}

/// Go lists a map in no fixed order. Each seed gives another, and between them each entry comes first.
fn in_some_order<'a>(c: &Call<'_, 'a>, index: usize) -> Evaluated<Vec<Entry<'a>>> {
    let mut all = entries(c, index)?;
    if all.len() > 1 {
        c.cx.note(Depends::ORDER);
        let turns = c.cx.seed as usize / 2 % all.len();
        all.rotate_left(turns);
        if c.cx.seed % 2 == 1 {
            all.reverse();
        }
    }
    Ok(all)
}

fn dig<'a>(c: &Call<'_, 'a>) -> Evaluated<Value<'a>> {
    let [keys @ .., default, start] = c.args else { return fails("dig needs three arguments") };
    let mut value = *start;
    for (index, key) in keys.iter().enumerate() {
        // It does not take helm's own type, which is why charts write `.Values.AsMap`.
        let map = value.as_map().filter(|map| is_general(map) && map.kind.get() != MapType::Values);
        let (Some(map), Some(key)) = (map, key.as_text()) else {
            return fails("dig needs keys that lead through maps");
        };
        match map.get(c.cx, key) {
            Ok(found) => value = found.inside(c.cx, value.origin),
            Err(origin) => {
                let rest = keys[index + 1..].iter().filter_map(|key| key.as_text());
                let absent = rest.fold(origin, |origin, key| c.cx.read_absent(origin, key));
                return Ok(default.with(c.cx.union(default.origin, absent)));
            }
        }
    }
    Ok(value)
}

fn merge_all<'a>(c: &Call<'_, 'a>, overwrites: bool) -> Evaluated<Value<'a>> {
    let into = c.map(0);
    for from in (1..c.args.len()).map(|index| c.map(index)) {
        if into.kind.get() == MapType::Nil && from.kind.get() != MapType::Nil {
            into.kind.set(MapType::Any);
        }
        merge(c.cx, into, from, overwrites, 0)?;
    }
    shallow(c, into)
}

/// An empty entry is replaced; with `overwrites`, any is. Maps are merged, and never copied.
fn merge<'a>(
    cx: Cx<'a>,
    into: &'a Map<'a>,
    from: &'a Map<'a>,
    overwrites: bool,
    depth: usize,
) -> Evaluated<()> {
    let depth = cx.descend(depth)?;
    if std::ptr::eq(into, from) {
        return Ok(());
    }
    for (key, new) in from.to_vec(cx) {
        cx.spend(1)?;
        let old = into.peek(cx, key).unwrap_or(Value::NIL);
        if let (Some(old), Some(new)) = (old.as_map(), new.as_map()) {
            merge(cx, old, new, overwrites, depth)?;
            if old.len() > 0 {
                continue;
            }
        }
        if overwrites || !old.is_true() && !new.is_nil() {
            into.set(cx, key, new);
        }
    }
    into.stand_for(cx, from);
    Ok(())
}

pub fn deep_copy<'a>(cx: Cx<'a>, map: &Map<'a>, depth: usize) -> Evaluated<&'a Map<'a>> {
    map.copied(cx, |part| copy(cx, part, depth))
}

fn copy<'a>(cx: Cx<'a>, value: Value<'a>, depth: usize) -> Evaluated<Value<'a>> {
    let depth = cx.descend(depth)?;
    cx.reserve(0)?;
    let data = match value.data {
        // Nothing can change these.
        Data::Map(map) if !is_general(map) => value.data,
        Data::Map(map) => Data::Map(deep_copy(cx, map, depth)?),
        Data::List(items, ListType::Any) => {
            let copies = items.iter().map(|item| copy(cx, *item, depth)).collect::<Evaluated<Vec<_>>>()?;
            Value::list(cx, ListType::Any, copies).data
        }
        data => data,
    };
    Ok(Value { data, ..value })
}
