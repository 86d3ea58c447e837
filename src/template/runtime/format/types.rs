//! The names that Go gives to the types of values.

use crate::template::runtime::value::{Data, IntType, ListType, MapType, Struct, Value};

/// `%T`. Helm 4 keeps its types in another package.
pub fn type_name(value: Value, is_helm_4: bool) -> &'static str {
    let by_helm = |three, four| if is_helm_4 { four } else { three };
    match value.data {
        Data::Nil | Data::Missing => "<nil>",
        Data::Int(_, IntType::Duration) => "time.Duration",
        Data::Time(_) => "time.Time",
        Data::List(_, ListType::Any | ListType::Nil) => "[]interface {}",
        Data::List(_, ListType::Strings | ListType::NilStrings) => "[]string",
        Data::List(_, ListType::Ints) => "[]int",
        Data::Bytes(_) => "[]uint8",
        Data::List(_, ListType::Lists) => "[][]interface {}",
        Data::List(_, ListType::Apis) => by_helm("chartutil.VersionSet", "common.VersionSet"),
        Data::Map(map) => match map.kind.get() {
            MapType::Any | MapType::Nil | MapType::Release => "map[string]interface {}",
            MapType::Strings => "map[string]string",
            MapType::Values => by_helm("chartutil.Values", "common.Values"),
            MapType::Files => "engine.files",
            MapType::Struct(Struct::Capabilities) => {
                by_helm("*chartutil.Capabilities", "*common.Capabilities")
            }
            MapType::Struct(Struct::KubeVersion) => by_helm("chartutil.KubeVersion", "common.KubeVersion"),
            MapType::Struct(Struct::HelmVersion) => "version.BuildInfo",
            MapType::Struct(Struct::Chart) => "struct { chart.Metadata; IsRoot bool }",
            MapType::Struct(Struct::Maintainer) => "*chart.Maintainer",
            MapType::Struct(Struct::Dependency) => "*chart.Dependency",
            MapType::Struct(Struct::Semver) => "*semver.Version",
            MapType::Struct(Struct::Certificate) => "sprig.certificate",
        },
        _ => kind_name(value),
    }
}

/// Go's `reflect.Kind`, as `kindOf` gives it.
pub fn kind_name(value: Value) -> &'static str {
    match value.data {
        Data::Nil | Data::Missing => "invalid",
        Data::Bool(_) => "bool",
        Data::Int(_, IntType::Int) => "int",
        Data::Int(_, IntType::Int64 | IntType::Duration) => "int64",
        Data::Int(_, IntType::Uint64) => "uint64",
        Data::Int(_, IntType::Byte) => "uint8",
        Data::Float(_) => "float64",
        Data::Text(_) => "string",
        Data::List(..) | Data::Bytes(_) => "slice",
        Data::Map(map) if map.as_struct().is_none() => "map",
        Data::Map(_) if type_name(value, false).starts_with('*') => "ptr",
        Data::Map(_) | Data::Time(_) => "struct",
    }
}
