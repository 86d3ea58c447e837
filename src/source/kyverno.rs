//! Runs the Kyverno CLI over pods, offline. Only this file knows its flags and output.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::manifest::resource::Resource;
use crate::manifest::{Lenient, emit, yaml};
use crate::support::files::{read_text, write_scratch};
use crate::support::process::Command;
use crate::support::scratch;

/// What the policies make of one pod.
#[derive(Clone, Default)]
pub struct Admitted {
    pub pod: Value,
    pub refusals: Vec<String>,
    /// Rules that could not be evaluated, as when they ask a cluster.
    pub errors: Vec<String>,
}

pub fn is_policy(resource: &Resource) -> bool {
    matches!(
        (resource.group(), resource.kind()),
        ("kyverno.io", "Policy" | "ClusterPolicy" | "PolicyException")
    ) || resource.group() == "policies.kyverno.io" && resource.kind().ends_with("Policy")
}

pub fn version() -> Result<String> {
    which::which("kyverno").ok().context("the matrix has `policies`, which need the Kyverno CLI; install it (conda-forge: kyverno-cli, Homebrew: kyverno) and put it on PATH")?;
    let printed = Command::new("kyverno").arg("version").read()?;
    Ok(printed
        .lines()
        .find_map(|line| line.strip_prefix("Version: "))
        .context("`kyverno version` printed no version")?
        .to_owned())
}

/// Applies the policies to all the pods in one run. `policies` may also hold their exceptions, and
/// Namespaces, whose labels the CLI has no cluster to ask for.
pub fn apply(policies: &[Value], pods: &[&Value]) -> Result<Vec<Admitted>> {
    let mut admitted: Vec<Admitted> =
        pods.iter().map(|pod| Admitted { pod: (*pod).clone(), ..Admitted::default() }).collect();
    let of_kind = |kind: &'static str| policies.iter().filter(move |document| document["kind"] == kind);
    let rules: Vec<&Value> = policies
        .iter()
        .filter(|document| !matches!(document["kind"].text(), "PolicyException" | "Namespace"))
        .collect();
    if rules.is_empty() || pods.is_empty() {
        return Ok(admitted);
    }
    // It names its output files after the pods, so the names must be plain and differ. A pod's
    // real name has a suffix too.
    let mut names = HashMap::new();
    for (index, one) in admitted.iter_mut().enumerate() {
        let plain: String = one.pod["metadata"]["name"]
            .text()
            .chars()
            .filter(|c| c.is_ascii_alphanumeric() || *c == '-')
            .take(200)
            .collect();
        let name =
            if plain.is_empty() || names.contains_key(&plain) { format!("{plain}-{index}x") } else { plain };
        one.pod["metadata"]["name"] = name.as_str().into();
        names.insert(name, index);
    }
    let folder = scratch::folder()?;
    let stream = |documents: &mut dyn Iterator<Item = &Value>| {
        documents.map(|document| format!("---\n{}", emit::to_yaml(document))).collect::<String>()
    };
    write_scratch(&folder.join("policies.yaml"), stream(&mut rules.into_iter()))?;
    write_scratch(&folder.join("pods.yaml"), stream(&mut admitted.iter().map(|one| &one.pod)))?;
    let namespace = |name: &str| {
        let own = of_kind("Namespace")
            .filter(|known| known["metadata"]["name"] == name)
            .flat_map(|known| known["metadata"]["labels"].entries());
        let labels: Value = own
            .map(|(key, value)| (key.as_str(), value.printed()))
            .chain([("kubernetes.io/metadata.name", name.to_owned())])
            .collect();
        json!({"name": name, "labels": labels})
    };
    let namespaces: Value = pods
        .iter()
        .map(|pod| pod["metadata"]["namespace"].text())
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(namespace)
        .collect();
    let values =
        json!({"apiVersion": "cli.kyverno.io/v1alpha1", "kind": "Values", "namespaceSelector": namespaces});
    write_scratch(&folder.join("values.yaml"), emit::to_yaml(&values))?;
    write_scratch(&folder.join("exceptions.yaml"), stream(&mut of_kind("PolicyException")))?;
    let exceptions = of_kind("PolicyException").next().map(|_| "--exception=exceptions.yaml");
    std::fs::create_dir(folder.join("out"))?;
    let flags = [
        "apply",
        "policies.yaml",
        "--resource",
        "pods.yaml",
        "--output",
        "out",
        "--policy-report",
        "--output-format",
        "json",
        "--audit-warn",
        "--remove-color",
    ];
    let output = Command::new("kyverno")
        .folder(&folder)
        .args(flags)
        .arg("--values-file=values.yaml")
        .args(exceptions)
        .output()?;

    let text = String::from_utf8_lossy(&output.stdout);
    let reports: Vec<Value> =
        text.lines().filter_map(|line| serde_json::from_str(&line[line.find("{\"")?..]).ok()).collect();
    let skipped_policy = text.contains("Policies Skipped")
        || text.to_lowercase().contains("invalid polic")
        || output.stderr.contains("policy validation error");
    let chatter = text.replace("Mutation has been applied successfully.", "").replace("Mutation:", "");
    let is_answer = if reports.is_empty() {
        output.status == 0 && chatter.trim().is_empty()
    } else {
        matches!(output.status, 0 | 1)
    };
    ensure!(
        is_answer && !skipped_policy,
        "kyverno could not apply the policies (status {}): {} {}",
        output.status,
        output.stderr,
        chatter.trim().chars().take(1000).collect::<String>()
    );
    for result in reports.iter().flat_map(|report| report["results"].items()) {
        let Some(one) = names.get(result["resources"][0]["name"].text()).map(|index| &mut admitted[*index])
        else {
            continue;
        };
        let said = format!(
            "{}, rule {}: {}",
            result["policy"].text(),
            result["rule"].text(),
            result["message"].text()
        );
        match result["result"].text() {
            "fail" => one.refusals.push(said),
            "error" => one.errors.push(said),
            _ => {}
        }
    }
    for (name, index) in names {
        let file = folder.join(format!("out/{name}-mutated.yaml"));
        // Each policy adds the pod as it left it, so the last has all their changes.
        let documents = if file.exists() { yaml::parse(&read_text(&file)?, 1)? } else { Vec::new() };
        if let Some(last) = documents.into_iter().rfind(|document| document.value.is_object()) {
            admitted[index].pod = last.value;
        }
    }
    Ok(admitted)
}
