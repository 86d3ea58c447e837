//! Runs the Kyverno CLI over pods, offline. Only this file knows its flags and output.

pub mod policy;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::manifest::{Labels, Lenient, emit, labels, yaml};
use crate::support::{Command, parse_version, read_text, scratch, write_scratch};
use policy::Stage;

/// The first version with `--output-format`.
const OLDEST: (u64, u64) = (1, 14);
/// What it prints, in lower case, when it goes on without a policy. Some need `-v 3`.
const POLICY_DROPPED: [&str; 5] = [
    "policies skipped",
    "invalid polic",
    "policy validation error",
    "non-fatal parsing error",
    "skipping invalid yaml",
];

/// A policy of ours that every pod passes. It shows that the CLI has really applied the file.
const CANARY: &str = "chartproof-canary";

/// What the policies make of one pod.
#[derive(Clone, Default)]
pub struct Admitted {
    pub pod: Value,
    pub refusals: Vec<String>,
    /// Rules that could not be evaluated.
    pub errors: Vec<String>,
}

pub fn version() -> Result<String> {
    which::which("kyverno").ok().context(
        "the matrix has `policies`, which need the Kyverno CLI; install it (conda-forge: kyverno-cli, \
         Homebrew: kyverno) and put it on PATH",
    )?;
    let printed = Command::new("kyverno").arg("version").read()?;
    let version = printed.lines().find_map(|line| line.strip_prefix("Version: "));
    let version = version.context("`kyverno version` printed no version")?;
    // A build from source has no version, or one that begins with 0.
    let is_old =
        parse_version(version).is_some_and(|found| found.major > 0 && (found.major, found.minor) < OLDEST);
    ensure!(!is_old, "kyverno {version} is too old; install {}.{} or later", OLDEST.0, OLDEST.1);
    Ok(version.to_owned())
}

/// Applies the policies to the pods. `documents` may also hold their exceptions, and Namespaces,
/// whose labels the CLI has no cluster to ask for.
pub fn apply(documents: &[Value], pods: &[&Value]) -> Result<Vec<Admitted>> {
    let mut admitted: Vec<Admitted> =
        pods.iter().map(|pod| Admitted { pod: (*pod).clone(), ..Admitted::default() }).collect();
    for stage in [Stage::Mutate, Stage::Validate] {
        let policies: Vec<Value> = documents.iter().filter_map(|one| policy::in_stage(one, stage)).collect();
        if !policies.is_empty() {
            let run = Run { documents, policies };
            batches(pods).iter().try_for_each(|batch| run.apply(batch, &mut admitted))?;
        }
    }
    Ok(admitted)
}

/// Positions of pods, by the names that they have in one run.
type Batch = IndexMap<String, usize>;

/// The CLI names its output after the pods, so in one run their names must be plain and differ.
fn batches(pods: &[&Value]) -> Vec<Batch> {
    let mut batches: Vec<Batch> = Vec::new();
    for (index, pod) in pods.iter().enumerate() {
        let is_plain = |c: &char| c.is_ascii_alphanumeric() || "-.".contains(*c);
        let mut name: String = pod["metadata"]["name"].text().chars().filter(is_plain).take(200).collect();
        // A controller's pod has a suffix in a cluster too.
        if name.is_empty() || pod["metadata"]["ownerReferences"].is_array() {
            name += &format!("-{index}");
        }
        match batches.iter_mut().find(|batch| !batch.contains_key(&name)) {
            Some(batch) => batch.extend([(name, index)]),
            None => batches.push(Batch::from([(name, index)])),
        }
    }
    batches
}

struct Run<'a> {
    documents: &'a [Value],
    /// Those of one stage.
    policies: Vec<Value>,
}

impl Run<'_> {
    fn apply(&self, batch: &Batch, admitted: &mut [Admitted]) -> Result<()> {
        for (name, &index) in batch {
            admitted[index].pod["metadata"]["name"] = name.as_str().into();
        }
        let folder = self.write(&batch.values().map(|&index| &admitted[index].pod).collect::<Vec<_>>())?;
        for result in results(&folder)? {
            let Some(&index) = batch.get(result["resources"][0]["name"].text()) else { continue };
            let one = &mut admitted[index];
            let [policy, rule, message] = ["policy", "rule", "message"].map(|field| result[field].text());
            let said = format!("{policy}{}{rule}: {message}", if rule.is_empty() { "" } else { ", rule " });
            match result["result"].text() {
                "fail" if self.enforces(policy, rule, one.pod["metadata"]["namespace"].text()) => {
                    one.refusals.push(said)
                }
                "error" => one.errors.push(said),
                _ => {}
            }
        }
        for (name, &index) in batch {
            let file = folder.join(format!("out/{name}-mutated.yaml"));
            // Each policy adds the pod as it left it, so the last has all their changes.
            let documents = if file.exists() { yaml::parse(&read_text(&file)?, 1)? } else { Vec::new() };
            if let Some(last) = documents.into_iter().rfind(|document| document.value.is_object()) {
                admitted[index].pod = last.value;
            }
        }
        Ok(())
    }

    /// `reported` is the policy's name, after its namespace if it has one.
    fn enforces(&self, reported: &str, rule: &str, namespace: &str) -> bool {
        let (home, name) = reported.split_once('/').unwrap_or(("", reported));
        let is_it = |policy: &&Value| {
            let (kind, metadata) = (policy["kind"].text(), &policy["metadata"]);
            let own_home = if policy::is_namespaced(kind) { metadata["namespace"].text() } else { "" };
            (own_home, metadata["name"].text()) == (home, name)
        };
        let mut named = self.policies.iter().filter(is_it).peekable();
        named.peek().is_none()
            || named.any(|one| policy::enforces(one, rule, namespace, &self.labels_of(namespace)))
    }

    fn labels_of(&self, namespace: &str) -> Labels {
        let is_it = |one: &&Value| one["kind"] == "Namespace" && one["metadata"]["name"] == namespace;
        let own = self.documents.iter().filter(is_it).flat_map(|one| labels(&one["metadata"]["labels"]));
        own.chain([("kubernetes.io/metadata.name".to_owned(), namespace.to_owned())]).collect()
    }

    /// Writes the CLI's input to a new folder.
    fn write(&self, pods: &[&Value]) -> Result<PathBuf> {
        let folder = scratch::folder()?;
        let names = pods.iter().map(|pod| pod["metadata"]["namespace"].text());
        let namespaces: BTreeMap<&str, Value> =
            names.map(|name| (name, json!({"name": name, "labels": self.labels_of(name)}))).collect();
        let values = json!({
            "apiVersion": "cli.kyverno.io/v1alpha1",
            "kind": "Values",
            "namespaceSelector": Vec::from_iter(namespaces.values()),
        });
        let canary = canary();
        let exceptions = self.documents.iter().filter(|one| one["kind"] == "PolicyException");
        let files: [(&str, Vec<&Value>); 4] = [
            ("policies.yaml", self.policies.iter().chain([&canary]).collect()),
            ("exceptions.yaml", exceptions.collect()),
            ("pods.yaml", pods.to_vec()),
            ("values.yaml", vec![&values]),
        ];
        for (name, documents) in files.into_iter().filter(|(_, documents)| !documents.is_empty()) {
            let stream: Vec<String> = documents.into_iter().map(emit::to_yaml).collect();
            write_scratch(&folder.join(name), stream.join("---\n"))?;
        }
        std::fs::create_dir(folder.join("out"))?;
        Ok(folder)
    }
}

fn canary() -> Value {
    json!({
        "apiVersion": "kyverno.io/v1",
        "kind": "ClusterPolicy",
        "metadata": {"name": CANARY},
        "spec": {"rules": [{
            "name": "any",
            "match": {"any": [{"resources": {"kinds": ["Pod"]}}]},
            "validate": {"pattern": {"kind": "Pod"}},
        }]},
    })
}

/// Runs the CLI in the folder, and returns the results of its reports.
fn results(folder: &Path) -> Result<Vec<Value>> {
    let output = Command::new("kyverno")
        .folder(folder)
        .args(["apply", "policies.yaml", "--resource=pods.yaml", "--values-file=values.yaml", "--output=out"])
        .args(["--policy-report", "--output-format=json", "--remove-color", "-v=3"])
        .args(folder.join("exceptions.yaml").exists().then_some("--exception=exceptions.yaml"))
        .output()?;
    let (mut reports, mut chatter) = (Vec::new(), String::new());
    for line in String::from_utf8_lossy(&output.stdout).lines() {
        let json = line.find("{\"").and_then(|start| serde_json::from_str::<Value>(&line[start..]).ok());
        match json {
            Some(report) => reports.push(report),
            None => {
                chatter +=
                    &line.replace("Mutation has been applied successfully.", "").replace("Mutation:", "")
            }
        }
    }
    let log = anstream::adapter::strip_str(&output.stderr).to_string();
    let drops_a_policy = |line: &&str| POLICY_DROPPED.iter().any(|sign| line.to_lowercase().contains(sign));
    let complaint = log.lines().chain([chatter.as_str()]).find(drops_a_policy);
    let results: Vec<Value> = reports.iter().flat_map(|report| report["results"].items()).cloned().collect();
    let is_answer = matches!(output.status, 0 | 1) && results.iter().any(|result| result["policy"] == CANARY);
    let said = complaint.map_or_else(
        || format!("{} {}", log.lines().last().unwrap_or_default(), chatter.trim()),
        // Before that sign stand the time and a place in kyverno's source.
        |line| line.split_once(" > ").map_or(line, |(_, words)| words).to_owned(),
    );
    ensure!(
        is_answer && complaint.is_none(),
        "kyverno could not apply the policies (status {}): {said:.1000}",
        output.status
    );
    Ok(results)
}
