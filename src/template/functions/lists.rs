//! Functions on lists. None changes the list that it is given.

use super::call::{Call, Function, makes, passes};
use super::numbers::whole;
use super::versions::is_served;
use crate::template::runtime::context::Evaluated;
use crate::template::runtime::value::{Data, ListType, Value, fails};

pub const ALL: &[Function] = &[
    passes("list tuple", "a*", |c| c.give_list(c.args.iter().map(|arg| arg.held()))),
    passes("append push mustAppend mustPush", "aa", |c| {
        from(c, c.items(0)?.into_iter().chain([c.args[1].held()]))
    }),
    passes("prepend mustPrepend", "aa", |c| from(c, [c.args[1].held()].into_iter().chain(c.items(0)?))),
    passes("concat", "a*", |c| {
        let all = (0..c.args.len()).map(|index| c.items(index)).collect::<Evaluated<Vec<_>>>()?.concat();
        let kind = if all.is_empty() { ListType::Nil } else { ListType::Any };
        Ok(Value::list(c.cx, kind, all).with(c.origins()))
    }),
    passes("first mustFirst", "a", |c| {
        Ok(c.items(0)?.first().copied().unwrap_or(Value::NIL.with(c.origins())))
    }),
    passes("last mustLast", "a", |c| Ok(c.items(0)?.last().copied().unwrap_or(Value::NIL.with(c.origins())))),
    passes("rest mustRest", "a", |c| all_but(c, c.items(0)?.split_first())),
    passes("initial mustInitial", "a", |c| all_but(c, c.items(0)?.split_last())),
    passes("reverse mustReverse", "a", |c| from(c, c.items(0)?.into_iter().rev())),
    passes("compact mustCompact", "a", |c| from(c, c.items(0)?.into_iter().filter(|item| item.is_true()))),
    passes("uniq mustUniq", "a", |c| {
        let mut kept = Vec::new();
        for item in c.items(0)? {
            if !holds(c, &kept, item)? {
                kept.push(item);
            }
        }
        from(c, kept)
    }),
    passes("without mustWithout", "aa*", |c| {
        let mut kept = Vec::new();
        for item in c.items(0)? {
            if !holds(c, &c.args[1..], item)? {
                kept.push(item);
            }
        }
        from(c, kept)
    }),
    makes("has mustHas", "aa", |c| match (c.args[1].data, c.args[0].as_text()) {
        (Data::Nil | Data::Missing, _) => Ok(false.into()),
        (Data::List(apis, ListType::Apis), Some(api)) => Ok(is_served(c, apis, api).into()),
        _ => Ok(holds(c, &c.items(1)?, c.args[0])?.into()),
    }),
    passes("slice mustSlice", "aa*", |c| {
        let (items, Data::List(_, kind)) = (c.items(0)?, c.args[0].data) else {
            return fails("slice needs a list");
        };
        let bound = |index: usize, default| c.args.get(index).map_or(default, |bound| whole(*bound) as usize);
        match items.get(bound(1, 0)..bound(2, items.len())) {
            _ if items.is_empty() => Ok(Value::NIL),
            Some(part) => Ok(Value::list(c.cx, kind, part.iter().copied())),
            None => fails("slice index out of range"),
        }
    }),
    passes("chunk mustChunk", "ia", |c| {
        let Ok(size @ 1..) = usize::try_from(c.int(0)) else { return fails("chunk needs a size") };
        let chunk = |part: &[_]| Value::list(c.cx, ListType::Any, part.iter().copied());
        Ok(Value::list(c.cx, ListType::Lists, c.items(1)?.chunks(size).map(chunk)))
    }),
];

/// A list made from the first argument.
fn from<'a>(c: &Call<'_, 'a>, items: impl IntoIterator<Item = Value<'a>>) -> Evaluated<Value<'a>> {
    Ok(c.give_list(items)?.with(c.cx.deciding(c.args[0].origin)))
}

fn all_but<'a>(c: &Call<'_, 'a>, split: Option<(&Value<'a>, &[Value<'a>])>) -> Evaluated<Value<'a>> {
    split.map_or(Ok(Data::List(&[], ListType::Nil).into()), |(_, others)| from(c, others.iter().copied()))
}

fn holds<'a>(c: &Call<'_, 'a>, items: &[Value<'a>], wanted: Value<'a>) -> Evaluated<bool> {
    items.iter().map(|item| item.same(c.cx, wanted, 0)).find(|same| *same != Ok(false)).unwrap_or(Ok(false))
}
