//! Tells a helmfile that only puts values together from one that a pull request could make run a program.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use regex::regex;
use serde_json::Value;

use super::set_aside;
use crate::config::Files;
use crate::gitops::side::Side;
use crate::manifest::{Lenient, each_node, emit, yaml};
use crate::sources::{Bundle, FileSet};
use crate::support::{limits, shown};

/// The keys with which a helmfile starts a program, or rebuilds a chart.
#[rustfmt::skip]
const ACTIVE_KEYS: [&str; 15] = [
    "hooks", "secrets", "helmBinary", "kustomizeBinary", "postRenderer", "args", "lockFilePath", "forceGoGetter",
    "jsonPatches", "strategicMergePatches", "transformers", "dependencies", "forceNamespace", "directory", "charts",
];
/// The functions that reach a secret store, and the one that could spell them.
const ACTIVE_FUNCTIONS: [&str; 3] = ["fetchSecretValue", "expandSecretRefs", "tpl"];

/// The files that helmfile will load, as it is to see them.
#[derive(Default)]
pub struct Checked {
    pub files: FileSet,
    /// Whether anything was set aside.
    pub is_edited: bool,
}

/// Refuses a file unless it can be seen, without running it, to do no more than put values together, once what single
/// releases have besides is set aside.
pub fn ensure_plain(side: &Side, file: &Path, depth: usize, checked: &mut Checked) -> Result<()> {
    let name = shown(file);
    let folder = file.parent().unwrap_or(file);
    ensure!(depth < limits::SUBCHART_DEPTH, "{name} includes itself");
    ensure!(
        !name.ends_with(".gotmpl") && !name.ends_with(".hcl"),
        "{name} is a template that can start programs"
    );
    let text = side.tree.read(file)?.with_context(|| format!("{name} does not exist"))?;
    // helmfile reads these as text, so 1.10 must not become 1.1.
    let quoted = regex!(r"\b(version|kubeVersion|value): +([0-9]+\.[0-9]*0)\b([^.\w-]|$)")
        .replace_all(&text, "$1: '$2'$3");
    let written = yaml::parse(&quoted, 1)
        .or_else(|_| yaml::parse(&text, 1))
        .with_context(|| format!("{name} is not plain YAML"))?;
    let written = Vec::from_iter(written.into_iter().map(|document| document.value));
    let mut documents = written.clone();
    documents.iter_mut().for_each(|document| set_aside::in_document(side, folder, document));
    let edited =
        (documents != written).then(|| Vec::from_iter(documents.iter().map(emit::to_yaml)).join("---\n"));
    checked.is_edited |= edited.is_some();
    checked.files.insert(file.to_owned(), edited.unwrap_or(text).into_bytes().into());
    for document in &documents {
        let mut found = Vec::new();
        each_node(document, |path, value| found.push((path.clone(), value)));
        for (path, value) in found {
            let (keys, text) = (path.keys(), value.text());
            let is_a_value = keys[..keys.len().saturating_sub(1)]
                .iter()
                .any(|key| ["values", "valuesTemplate", "defaults", "labels"].contains(key));
            let is_of_release = matches!(keys.first(), Some(&("releases" | "templates")));
            let key = path.last_key();
            let names_an_environment = keys.len() == 2 && keys[0] == "environments";
            ensure!(is_a_value || names_an_environment || !ACTIVE_KEYS.contains(&key), "{name} has `{key}`");
            ensure!(!text.contains("ref+") && !key.contains("{{"), "{name} looks a value up at {path}");
            ensure!(
                !text.contains("{{") || is_of_release && !calls_out(text),
                "{name} has a template at {path}"
            );
            if text.is_empty() || is_a_value {
                continue;
            }
            match (key, is_of_release) {
                // These are read only when values are embedded, and by then their paths are known.
                ("values" | "valuesTemplate" | "file", true) => {}
                ("chart", true) => {
                    let own = side.path(folder, text).map(|chart| chart.join("Chart.yaml"));
                    let own = Vec::from_iter(own.ok().filter(|own| side.tree.has(own)));
                    checked.files.extend(Bundle::of_manifests(&side.tree, &own)?.files);
                }
                ("values" | "defaults" | "bases" | "helmfiles" | "path", false) => {
                    ensure!(!text.starts_with('/') && !text.contains(':'), "{name} reads {text}");
                    side.path(folder, text)?;
                    for other in side.tree.glob(folder, text)? {
                        ensure_plain(side, &other, depth + 1, checked)?;
                    }
                }
                _ => {}
            }
        }
    }
    Ok(())
}

/// Refuses values files that lie elsewhere or reach a secret store. `file` is the one that has the release.
pub fn ensure_plain_values(side: &Side, file: &Path, release: &Value) -> Result<()> {
    for name in release["values"].items().iter().filter_map(Value::as_str) {
        let name = format!("{}{name}", release["valuesPathPrefix"].text());
        ensure!(
            !name.starts_with('/') && !name.contains([':', '*', '?', '[']),
            "helmfile reads {name} only with --allow-programs"
        );
        let text = side.tree.read(&side.path(file.parent().unwrap_or(file), &name)?)?.unwrap_or_default();
        ensure!(
            !text.contains("{{") || !calls_out(&text),
            "{name} may reach a secret store; pass --allow-programs if you trust it"
        );
    }
    Ok(())
}

fn calls_out(template: &str) -> bool {
    template.split(|c: char| !c.is_alphanumeric()).any(|word| ACTIVE_FUNCTIONS.contains(&word))
}
