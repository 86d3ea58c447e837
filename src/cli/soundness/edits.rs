//! Edits and inputs that are made by machine.

use std::sync::Arc;

use fastrand::Rng;
use regex::regex;
use serde_json::{Value, json};

use crate::manifest::{FieldPath, is_scheduling_word};
use crate::proof::words;
use crate::template::{ChartPart, Program};

/// A chart after one edit.
pub struct Edited {
    pub program: Arc<Program>,
    pub what: String,
    /// The values that the edited file reads, and then those of the chart's helpers.
    paths: [Vec<FieldPath>; 2],
    /// The strings that the file spells out.
    literals: Vec<String>,
}

fn paths_in(part: &ChartPart, text: &str) -> Vec<FieldPath> {
    let found = regex!(r"\.Values((?:\.\w+)+)").captures_iter(text).map(|found| found.extract::<1>().1[0]);
    let paths =
        found.map(|path| FieldPath::of(part.scope.iter().map(String::as_str).chain(path[1..].split('.'))));
    indexmap::IndexSet::<_>::from_iter(paths).into_iter().collect()
}

/// `None` if the chart has nothing to edit, or the edit that was drawn does not fit its line.
pub fn edit(program: &Program, rng: &mut Rng) -> Option<Edited> {
    let names_scheduling = |text: &str| words(text).any(is_scheduling_word);
    let files = program
        .files()
        .map(|(_, file)| file)
        .filter(|file| file.is_template() && file.text().len() < 100_000);
    let file = rng.choice(Vec::from_iter(
        files.filter(|file| names_scheduling(file.text()) || file.text().contains("define")),
    ))?;
    let mut parts = program.parts.to_vec();
    let part = &mut parts[file.part];
    let mut lines = Vec::from_iter(file.text().lines().map(str::to_owned));
    let near = Vec::from_iter((0..lines.len()).filter(|at| names_scheduling(&lines[*at])));
    let at = match rng.choice(near).filter(|_| rng.bool()) {
        Some(at) => (at + rng.usize(..4)).saturating_sub(1).min(lines.len() - 1),
        None => rng.usize(..lines.len()),
    };
    let (line, paths) = (lines[at].clone(), paths_in(part, file.text()));
    let kind = ["indent", "dedent", "trim", "swap", "negate", "rename", "delete", "default"][rng.usize(..8)];
    match kind {
        "indent" => {
            lines[at] = regex!(r"indent (\d+)")
                .replace(&format!("  {line}"), |found: &regex::Captures| {
                    format!("indent {}", found[1].parse().unwrap_or(0) + 2)
                })
                .into()
        }
        "dedent" => lines[at] = line.strip_prefix("  ")?.to_owned(),
        "trim" if line.contains("{{-") && rng.bool() => lines[at] = line.replacen("{{-", "{{", 1),
        "trim" => lines[at] = line.strip_suffix(" }}")?.to_owned() + " -}}",
        "swap" if at > 0 => lines.swap(at, at - 1),
        "negate" => lines[at] = regex!(r"\bif (.*?) *(-?\}\})").replace(&line, "if not ($1) $2").into(),
        "rename" => {
            let other = rng.choice(&paths)?.keys()[part.scope.len()..].join(".");
            lines[at] = regex!(r"\.Values(\.\w+)+").replace(&line, format!(".Values.{other}")).into();
        }
        "default" => {
            let path = FieldPath::of(&rng.choice(&paths)?.keys()[part.scope.len()..]);
            let new = contents(&path, path.get(&part.values), &[], rng);
            path.insert(&mut part.values, new);
            part.values_in_helm_3 = None;
        }
        _ => lines[at].clear(),
    }
    let text = lines.join("\n") + if file.text().ends_with('\n') { "\n" } else { "" };
    (kind == "default" || text != file.text()).then_some(())?;
    part.files.insert(file.name[part.prefix.len() + 1..].to_owned(), text.as_bytes().into());
    let others = program.files().filter(|(_, other)| {
        other.is_template() && other.part == file.part && (!other.is_run() || !file.is_run())
    });
    let paths = [paths, others.flat_map(|(_, other)| paths_in(part, other.text())).collect()];
    let literals = regex!(r#""([\w.-]+)""#).captures_iter(&text).map(|found| found[1].to_owned()).collect();
    let what = format!("{kind} at {}:{}", file.name, at + 1);
    Some(Edited {
        program: Arc::new(Program::new(Arc::clone(&program.tracer), parts.into())),
        what,
        paths,
        literals,
    })
}

/// Something that the value could hold, going by its name and its default. It breaks no assumption about contents.
fn contents(path: &FieldPath, default: Option<&Value>, literals: &[String], rng: &mut Rng) -> Value {
    let word = format!("w{}", rng.u8(..));
    let (key, selector) = (path.last_key().to_lowercase(), json!({"matchLabels": {"of-the-user": word}}));
    match default.unwrap_or(&Value::Null) {
        Value::Bool(flag) => (!flag || rng.bool()).into(),
        Value::Number(_) => rng.u8(..4).into(),
        Value::String(own) if own.contains(['\n', '{']) => "".into(),
        Value::String(_) if !literals.is_empty() && rng.bool() => {
            rng.choice(literals).map(String::as_str).into()
        }
        Value::String(_) => word.into(),
        _ if key.ends_with("tolerations") => json!([{"key": word, "operator": "Exists"}]),
        _ if key.ends_with("spreadconstraints") => {
            json!([{"maxSkew": 1, "topologyKey": word, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector}])
        }
        _ if key == "affinity" => {
            json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": word, "labelSelector": selector}]}})
        }
        Value::Array(_) => json!([{"name": word}]),
        _ if key.ends_with("name") => word.into(),
        Value::Null if !["selector", "labels", "annotations"].iter().any(|end| key.ends_with(end)) => {
            true.into()
        }
        _ => json!({word: "a", "other": "b"}),
    }
}

impl Edited {
    pub fn input(&self, defaults: &Value, rng: &mut Rng) -> Value {
        let mut input = json!({});
        for (paths, share) in self.paths.iter().zip([4, 24]) {
            for path in paths {
                let default = path.get(defaults);
                let is_leaf = default.and_then(Value::as_object).is_none_or(|map| map.is_empty())
                    && !paths.iter().any(|other| other != path && other.starts_with(path));
                let is_telling = path.last_key() == "enabled" || is_scheduling_word(path.last_key());
                if is_leaf && rng.u8(..if is_telling { share / 2 } else { 2 * share }) == 0 {
                    path.insert(&mut input, contents(path, default, &self.literals, rng));
                }
            }
        }
        input
    }
}
