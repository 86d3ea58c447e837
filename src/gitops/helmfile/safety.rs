//! Tells a helmfile that only puts values together from one that a pull request could make run a program.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use serde_json::Value;

use crate::config::Files;
use crate::gitops::side::Side;
use crate::manifest::{Lenient, each_node, yaml};
use crate::support::{limits, shown};

/// The keys with which a helmfile starts a program, or rebuilds a chart.
#[rustfmt::skip]
const ACTIVE_KEYS: [&str; 15] = [
    "hooks", "secrets", "helmBinary", "kustomizeBinary", "postRenderer", "args", "lockFilePath", "forceGoGetter",
    "jsonPatches", "strategicMergePatches", "transformers", "dependencies", "forceNamespace", "directory", "charts",
];
/// The functions that reach a secret store, and the one that could spell them.
const ACTIVE_FUNCTIONS: [&str; 3] = ["fetchSecretValue", "expandSecretRefs", "tpl"];

/// Refuses a file unless it can be seen, without running it, to do no more than put values together.
pub fn ensure_plain(side: &Side, file: &Path, depth: usize) -> Result<()> {
    let name = shown(file);
    let folder = file.parent().unwrap_or(file);
    ensure!(depth < limits::SUBCHART_DEPTH, "{name} includes itself");
    ensure!(
        !name.ends_with(".gotmpl") && !name.ends_with(".hcl"),
        "{name} is a template that can start programs"
    );
    let text = side.tree.read(file)?.with_context(|| format!("{name} does not exist"))?;
    for document in yaml::parse(&text, 1).with_context(|| format!("{name} is not plain YAML"))? {
        let mut found = Vec::new();
        each_node(&document.value, |path, value| found.push((path.clone(), value)));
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
                ("chart", true)
                    if text.starts_with(['.', '/'])
                        || text.contains("{{")
                        || text.contains("::")
                        || side.tree.locate(&side.path(folder, text)?)?.exists() =>
                {
                    let is_chart = !text.starts_with('/')
                        && side.tree.is_file(&side.path(folder, text)?.join("Chart.yaml"))?;
                    ensure!(is_chart, "{name} has helmfile make a chart of {text}");
                }
                ("values" | "defaults" | "bases" | "helmfiles" | "path", false) => {
                    ensure!(!text.starts_with('/') && !text.contains(':'), "{name} reads {text}");
                    side.path(folder, text)?;
                    for other in side.tree.glob(folder, text)? {
                        ensure_plain(side, &other, depth + 1)?;
                    }
                }
                _ => {}
            }
        }
    }
    Ok(())
}

/// Refuses values files that lie elsewhere or reach a secret store. `file` is the one that has the releases.
pub fn ensure_plain_values(side: &Side, file: &Path, releases: &[Value]) -> Result<()> {
    for release in releases {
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
    }
    Ok(())
}

fn calls_out(template: &str) -> bool {
    template.split(|c: char| !c.is_alphanumeric()).any(|word| ACTIVE_FUNCTIONS.contains(&word))
}
