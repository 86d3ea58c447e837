//! Says in plain words what an edit does.

use super::walk::Edit;
use crate::manifest::{FieldPath, Layout, PREFERRED, REQUIRED, Step, walk};
use crate::model::Op;

/// A phrase that follows the resource's name.
pub fn edit(layout: &Layout, edit: &Edit) -> String {
    let path = &edit.path;
    match edit.op {
        Op::Added if path.0.is_empty() => return "is added".into(),
        Op::Removed if path.0.is_empty() => return "is removed".into(),
        Op::Renamed if path.last_key() == "kind" => return "changes kind".into(),
        Op::Renamed => return "is renamed".into(),
        Op::Modified if matches!(path.keys()[..], [.., "containers" | "initContainers", "name"]) => {
            return "renames a container".into();
        }
        _ if edit.reordered => return format!("reorders {}", path.last_key()),
        _ => {}
    }
    let verb = match edit.op {
        Op::Added => "gains",
        Op::Removed => "loses",
        _ => "changes",
    };
    let Some(field) = layout.scheduling_field(path) else {
        return format!("{verb} {}", field_name(path));
    };
    let rules = affinity_rules(edit);
    let is_whole = path.last_key() == field
        || matches!(path.last_key(), REQUIRED | PREFERRED)
        || path.last_key().ends_with("Affinity");
    let verb = if is_whole { verb } else { "changes" };
    let (article, plain) = if verb == "gains" { ("a", "") } else { ("its", "its ") };
    if !rules.is_empty() {
        let rules = Vec::from_iter(rules.iter().map(|rule| format!("{article} {rule}")));
        return format!("{verb} {}", rules.join(" and "));
    }
    let is_item = !matches!(path.0.last(), Some(Step::Key(_)));
    match field {
        "tolerations" if is_whole && is_item => format!("{verb} a toleration"),
        "topologySpreadConstraints" if is_whole && is_item => format!("{verb} a topology spread constraint"),
        "tolerations" => format!("{verb} {plain}tolerations"),
        "topologySpreadConstraints" => format!("{verb} {plain}topology spread constraints"),
        "nodeSelector" => format!("{verb} {article} node selector"),
        "priorityClassName" | "podPriorityClassName" => format!("{verb} {article} priority class"),
        "runtimeClassName" => format!("{verb} {article} runtime class"),
        other => format!("{verb} {plain}{other}"),
    }
}

/// The last key, with what it takes to make sense of it: `env HOME`, `limits.memory`.
fn field_name(path: &FieldPath) -> String {
    match &path.0[..] {
        [.., Step::Key(list), Step::Item { value, .. }] => {
            let is_regular = !list.ends_with("ies") && !list.ends_with("ses");
            format!("{} {value}", list.strip_suffix('s').filter(|_| is_regular).unwrap_or(list))
        }
        [.., Step::Key(list), Step::Item { value, .. }, Step::Key(key)] if key == "value" => {
            format!("{list} {value}")
        }
        [.., Step::Key(map), Step::Key(key)] if map == "requests" || map == "limits" || key == "name" => {
            format!("{map}.{key}")
        }
        _ => path.last_key().to_owned(),
    }
}

/// Such as "required pod anti-affinity", for each rule that the edit is in or holds.
fn affinity_rules(edit: &Edit) -> Vec<String> {
    let mut rules = Vec::new();
    for value in edit.values() {
        walk(value, &mut edit.path.clone(), &mut |path, _| {
            let rule = affinity_rule(path);
            rules.extend(rule.clone().filter(|rule| !rules.contains(rule)));
            rule.is_none()
        });
    }
    rules
}

fn affinity_rule(path: &FieldPath) -> Option<String> {
    path.keys().windows(2).find_map(|pair| {
        let noun = match pair[0] {
            "nodeAffinity" => "node affinity",
            "podAffinity" => "pod affinity",
            "podAntiAffinity" => "pod anti-affinity",
            _ => return None,
        };
        match pair[1] {
            REQUIRED => Some(format!("required {noun}")),
            PREFERRED => Some(format!("preferred {noun}")),
            _ => None,
        }
    })
}
