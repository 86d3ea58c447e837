//! Records in a detailed trace what each call does with chart values. `wishes` turns that into values to try.

use super::call::Call;
use crate::template::runtime::context::Cx;
use crate::template::runtime::format::plain;
use crate::template::runtime::value::{Data, ListType, Map, MapType};

/// A map with more keys than this is no list of choices.
const MOST_CHOICES: usize = 16;
/// How far a pod's spec lies below the top of a CronJob.
const DEEPEST_POD: usize = 5;

impl Call<'_, '_> {
    pub(super) fn log_argument(&self, index: usize) {
        let (name, arg) = (self.function.name(), self.args[index]);
        if arg.origin.values().next().is_some() {
            self.cx.log_use(arg.origin, name, &self.literals());
            if let Some(keys) = self.keys_to_choose_from(name).filter(|_| arg.as_text().is_some()) {
                self.cx.log_use(arg.origin, "key", &keys);
            }
        }
        if name.starts_with("merge") {
            self.log_merged_with(index);
        }
    }

    /// The scalars among the arguments that the template itself spells out.
    fn literals(&self) -> Vec<String> {
        let own = self.args.iter().filter(|arg| arg.origin.values().next().is_none());
        let flat = own.flat_map(|arg| {
            if let Data::List(items, ListType::Any) = arg.data { items } else { std::slice::from_ref(arg) }
        });
        let scalars = flat
            .filter(|one| matches!(one.data, Data::Text(_) | Data::Int(..) | Data::Float(_) | Data::Bool(_)));
        let texts = scalars.take(16).filter_map(|one| plain(self.cx, *one).ok());
        texts.filter(|text| text.len() < 200).map(String::from).collect()
    }

    /// The keys of the map that the function looks into, if they are few enough to be choices.
    fn keys_to_choose_from(&self, name: &str) -> Option<Vec<String>> {
        let looks_up = matches!(name, "index" | "get" | "hasKey" | "pluck" | "dig");
        let entries = self.args.iter().filter(|_| looks_up).find_map(|arg| arg.as_map())?.to_vec(self.cx);
        (entries.len() <= MOST_CHOICES).then(|| entries.iter().map(|(key, _)| (*key).to_owned()).collect())
    }

    /// Notes what an argument of `merge` is merged with: a pod's spec, or keys that the chart sets too.
    fn log_merged_with(&self, index: usize) {
        let (cx, own) = (self.cx, self.args[index].origin);
        let others = self.args.iter().enumerate().filter(|(at, _)| *at != index && own.is_known());
        let maps = others.filter_map(|(_, other)| Some((other, other.as_map()?)));
        for (other, map) in maps.filter(|(_, map)| map.kind.get() == MapType::Any) {
            if let Some(keys) = way_to_pod(cx, map, DEEPEST_POD).filter(|_| other.origin.path().is_none()) {
                // An empty value is often replaced by a `default` before it gets here.
                cx.log_uses(own.values().chain(own.deciders()), "pod", &keys);
            } else if map.len() <= MOST_CHOICES {
                let keys = map.to_vec(cx).into_iter().filter(|(_, value)| value.as_text().is_some());
                cx.log_use(own, "omit", &Vec::from_iter(keys.map(|(key, _)| key.to_owned())));
            }
        }
    }
}

/// The keys that lead to a map with a list of containers.
fn way_to_pod<'a>(cx: Cx<'a>, map: &'a Map<'a>, depth: usize) -> Option<Vec<String>> {
    if map.peek(cx, "containers").is_some_and(|found| matches!(found.data, Data::List(..))) {
        return Some(Vec::new());
    }
    ["spec", "template", "jobTemplate"].into_iter().find_map(|key| {
        let inside = way_to_pod(cx, map.peek(cx, key)?.as_map()?, depth.checked_sub(1)?)?;
        Some([vec![key.to_owned()], inside].concat())
    })
}
