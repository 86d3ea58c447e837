//! Runs kubeconform over batches of resources. Only this file knows its flags and output.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use crate::manifest::{Resource, emit};
use crate::support::{Command, Digest, absolute, parse_version, scratch, write_scratch};

/// Where it finds the schemas that we write. Any location replaces its default, on the internet.
const LOCATION: &str = "schemas/{{ .Group }}/{{ .ResourceKind }}_{{ .ResourceAPIVersion }}.json";
/// Keeps a command line within what Windows allows.
const LARGEST_BATCH: usize = 2000;

pub struct Kubeconform {
    program: PathBuf,
    pub version: String,
}

/// A resource, and the schema to hold it against.
pub struct Document<'a> {
    pub resource: &'a Resource,
    /// As the API server would validate it.
    pub body: Cow<'a, Value>,
    pub schema: &'a Value,
    pub schema_digest: Digest,
}

#[derive(Deserialize)]
struct Answer {
    resources: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    filename: String,
    status: String,
    msg: String,
}

/// Documents in which each kind has one schema.
#[derive(Default)]
struct Batch {
    schemas: HashMap<String, Digest>,
    documents: Vec<usize>,
}

impl Kubeconform {
    pub fn find() -> Result<Option<Self>> {
        let Ok(program) = which::which("kubeconform").map(|path| absolute(&path)) else { return Ok(None) };
        let version = Command::new(&program).arg("-v").read()?.trim().to_owned();
        // A build from source calls itself `development`. Releases before 0.4.14 lack `{{ .Group }}`.
        let is_old = version.starts_with('v')
            && parse_version(&version).is_some_and(|found| (found.major, found.minor) < (0, 5));
        ensure!(
            !is_old,
            "kubeconform {version} is too old; install 0.5 or later, or pass --validator builtin"
        );
        Ok(Some(Self { program, version }))
    }

    /// For each document, kubeconform's message if it refuses the resource.
    pub fn refusals(&self, documents: &[Document]) -> Result<Vec<Option<String>>> {
        let mut batches: Vec<Batch> = Vec::new();
        for (index, document) in documents.iter().enumerate() {
            let file = schema_file(document);
            let fits = |batch: &Batch| {
                batch.documents.len() < LARGEST_BATCH
                    && batch.schemas.get(&file).is_none_or(|known| *known == document.schema_digest)
            };
            let position = batches.iter().position(fits).unwrap_or_else(|| {
                batches.push(Batch::default());
                batches.len() - 1
            });
            batches[position].schemas.insert(file, document.schema_digest);
            batches[position].documents.push(index);
        }
        let answers: Vec<Vec<_>> =
            batches.par_iter().map(|batch| self.run(batch, documents)).collect::<Result<_>>()?;
        let mut refusals = vec![None; documents.len()];
        answers.into_iter().flatten().for_each(|(index, message)| refusals[index] = Some(message));
        Ok(refusals)
    }

    fn run(&self, batch: &Batch, documents: &[Document]) -> Result<Vec<(usize, String)>> {
        let folder = scratch::folder()?;
        let names: Vec<String> = batch.documents.iter().map(|index| format!("{index}.yaml")).collect();
        for (&index, name) in batch.documents.iter().zip(&names) {
            let document = &documents[index];
            let schema = folder.join(schema_file(document));
            if !schema.exists() {
                write_scratch(&schema, document.schema.to_string())?;
            }
            write_scratch(&folder.join(name), emit::to_yaml(&document.body))?;
        }
        // With one worker it compiles each schema once; our batches run side by side.
        let flags = ["-strict", "-verbose", "-output", "json", "-n", "1", "-schema-location", LOCATION];
        let command = Command::new(&self.program).folder(&folder).env("GOGC", "400");
        let output = command.args(flags).args(&names).output()?;
        let answer =
            serde_json::from_slice::<Answer>(&output.stdout).ok().filter(|_| matches!(output.status, 0 | 1));
        let answer = answer.with_context(|| {
            format!("kubeconform ended with status {} and no JSON report: {}", output.status, output.stderr)
        })?;

        let entries: HashMap<&str, &Entry> =
            answer.resources.iter().map(|entry| (entry.filename.as_str(), entry)).collect();
        let mut refusals = Vec::new();
        for (&index, name) in batch.documents.iter().zip(&names) {
            let label = documents[index].resource.label();
            let entry =
                entries.get(&**name).with_context(|| format!("kubeconform said nothing about {label}"))?;
            let causes = entry.msg.split_once(" - ").map_or(&*entry.msg, |(_, causes)| causes);
            match entry.status.as_str() {
                "statusValid" => {}
                "statusInvalid" => refusals.push((index, causes.to_owned())),
                _ => bail!("kubeconform could not check {label}: {}", entry.msg),
            }
        }
        Ok(refusals)
    }
}

/// [`LOCATION`] as kubeconform fills it in. The catalog has made sure that the parts are plain names.
fn schema_file(document: &Document) -> String {
    let api_version = document.resource.api_version();
    let (group, version) = api_version.split_once('/').unwrap_or((api_version, api_version));
    format!("schemas/{group}/{}_{version}.json", document.resource.kind().to_lowercase())
}
