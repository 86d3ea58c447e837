//! Semantic versions, and what templates can ask of the cluster's.

use semver::Version;

use super::call::{Call, Function, makes};
use crate::support::{allows, is_constraint, strict_version};
use crate::template::runtime::context::Evaluated;
use crate::template::runtime::value::{Data, IntType, Map, MapType, Struct, Value, fails};
use crate::template::trace::Depends;

pub const ALL: &[Function] = &[
    makes("semver", "s", |c| object(c, &version(c.text(0))?, c.text(0))),
    makes("semverCompare", "ss", |c| {
        c.cx.spend(50 + c.text(0).len())?;
        if is_constraint(c.text(0)) {
            Ok(allows(c.text(0), &version(c.text(1))?).into())
        } else {
            fails("improper constraint")
        }
    }),
];

pub const METHODS: &[Function] = &[
    makes("Compare", "aa", |c| Ok(Value::int(order(c)? as i64))),
    makes("LessThan", "aa", |c| Ok(order(c)?.is_lt().into())),
    makes("LessThanEqual", "aa", |c| Ok(order(c)?.is_le().into())),
    makes("GreaterThan", "aa", |c| Ok(order(c)?.is_gt().into())),
    makes("GreaterThanEqual", "aa", |c| Ok(order(c)?.is_ge().into())),
    makes("Equal", "aa", |c| Ok(order(c)?.is_eq().into())),
    makes("IncMajor", "a", |c| next(c, |own| Version::new(own.major.wrapping_add(1), 0, 0))),
    makes("IncMinor", "a", |c| next(c, |own| Version::new(own.major, own.minor.wrapping_add(1), 0))),
    makes("IncPatch", "a", |c| {
        next(c, |own| Version::new(own.major, own.minor, own.patch.wrapping_add(own.pre.is_empty().into())))
    }),
];

pub const KUBE_METHODS: &[Function] = &[
    makes("GitVersion", "a", |c| Ok(field(c, 0, "Version").into())),
    makes("String", "a", |c| Ok(field(c, 0, "Version").split(['-', '+']).next().unwrap_or_default().into())),
];

pub const API_METHODS: &[Function] = &[makes("Has", "as", |c| {
    let Data::List(apis, _) = c.args[0].data else { return fails("Has needs the list of APIs") };
    Ok(is_served(c, apis, c.text(1)).into())
})];

pub fn is_served(c: &Call, apis: &[Value], api: &str) -> bool {
    c.cx.note(Depends::APIS);
    c.cx.log.borrow_mut().apis.insert(api.to_owned());
    apis.iter().any(|served| served.as_text() == Some(api))
}

fn version(text: &str) -> Evaluated<Version> {
    strict_version(text).map_or_else(|| fails("invalid semantic version"), Ok)
}

fn field<'a>(c: &Call<'_, 'a>, index: usize, name: &'a str) -> &'a str {
    let Data::Map(fields) = c.args[index].data else { return "" };
    fields.get(c.cx, name).ok().and_then(Value::as_text).unwrap_or_default()
}

/// Its methods without arguments are kept as fields.
fn object<'a>(c: &Call<'_, 'a>, version: &Version, original: &str) -> Evaluated<Value<'a>> {
    let numbers = [("Major", version.major), ("Minor", version.minor), ("Patch", version.patch)];
    let texts = [
        ("Prerelease", version.pre.as_str()),
        ("Metadata", version.build.as_str()),
        ("Original", original),
        ("String", &version.to_string()),
    ];
    let numbers = numbers.map(|(name, number)| (name, Data::Int(number as i64, IntType::Uint64).into()));
    let fields = numbers.into_iter().chain(texts.map(|(name, text)| (name, Value::text(c.cx, text))));
    Ok(Map::of(c.cx, MapType::Struct(Struct::Semver), fields).into())
}

fn order(c: &Call) -> Evaluated<std::cmp::Ordering> {
    Ok(version(field(c, 0, "String"))?.cmp_precedence(&version(field(c, 1, "String"))?))
}

fn next<'a>(c: &Call<'_, 'a>, step: fn(Version) -> Version) -> Evaluated<Value<'a>> {
    let next = step(version(field(c, 0, "String"))?);
    object(c, &next, &format!("{}{next}", if field(c, 0, "Original").starts_with('v') { "v" } else { "" }))
}
