//! Every function that helm offers templates: Go's own, Sprig's and helm's.

mod builtin;
mod call;
mod cases;
mod certificates;
mod chance;
mod dates;
mod effects;
mod encodings;
mod files;
mod lists;
mod maps;
mod numbers;
mod patterns;
mod strings;
mod urls;
mod uses;
mod versions;
mod wishes;

use std::collections::HashMap;
use std::sync::LazyLock;

use super::runtime::value::{Data, IntType, ListType, MapType, Struct, Value};
use super::syntax::FunctionName;
pub use call::{Call, Function, Runs};
pub use certificates::certificate_arguments;
pub use effects::{Effect, Gives, effect_of};
#[cfg(test)]
pub use encodings::UNREADABLE;
pub use maps::deep_copy;
pub use wishes::{Wish, wishes};

const TABLES: [&[Function]; 13] = [
    builtin::ALL,
    cases::ALL,
    certificates::ALL,
    chance::ALL,
    dates::ALL,
    encodings::ALL,
    lists::ALL,
    maps::ALL,
    numbers::ALL,
    patterns::ALL,
    strings::ALL,
    urls::ALL,
    versions::ALL,
];

static ALL: LazyLock<Vec<&Function>> = LazyLock::new(|| TABLES.into_iter().flatten().collect());

static BY_NAME: LazyLock<HashMap<&str, FunctionName>> = LazyLock::new(|| {
    let named = |(number, function): (usize, &&'static Function)| {
        let own = FunctionName { name: function.name(), number, since: function.since };
        function.names.split(' ').map(move |name| (name, own))
    };
    ALL.iter().enumerate().flat_map(named).collect()
});

pub fn find(name: &str) -> Option<FunctionName> {
    BY_NAME.get(name).copied()
}

pub fn named(function: FunctionName) -> &'static Function {
    ALL[function.number]
}

/// Every name, for the test that holds each against helm.
#[cfg(test)]
pub fn names() -> impl Iterator<Item = &'static str> {
    BY_NAME.keys().copied()
}

/// A method of the value's Go type. It takes the value as its first argument.
pub fn method(value: Value, name: &str) -> Option<&'static Function> {
    let table = match value.data {
        Data::Map(map) => match map.kind.get() {
            MapType::Files => files::METHODS,
            MapType::Values => maps::VALUES_METHODS,
            MapType::Struct(Struct::KubeVersion) => versions::KUBE_METHODS,
            MapType::Struct(Struct::Semver) => versions::METHODS,
            _ => return None,
        },
        Data::List(_, ListType::Apis) => versions::API_METHODS,
        Data::Time(_) => dates::METHODS,
        Data::Int(_, IntType::Duration) => dates::DURATION_METHODS,
        _ => return None,
    };
    table.iter().find(|method| method.names == name)
}
