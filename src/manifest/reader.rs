//! Splits a stream of manifests into resources, parsing each distinct document once.

use std::sync::Arc;

use regex::regex;
use serde_json::Value;

use super::Lenient;
use super::dump::drop_server_fields;
use super::path::{FieldPath, Step, each_node};
use super::resource::Resource;
use super::yaml::{self, Document};
use crate::support::{Digest, Memo, limits};

/// Everything that one run of a tool printed, or one set of files holds.
#[derive(Clone, Default)]
pub struct Render {
    pub chunks: Vec<Arc<Chunk>>,
}

/// The text between two `---` lines, and what it holds.
#[derive(Clone)]
pub struct Chunk {
    pub template: String,
    pub text: String,
    pub digest: Digest,
    pub resources: Vec<Arc<Resource>>,
    /// Why some of it could not be read.
    pub problem: Option<String>,
    /// How many maps, lists and scalars it has.
    size: usize,
}

impl Render {
    pub fn resources(&self) -> impl Iterator<Item = &Arc<Resource>> {
        self.chunks.iter().flat_map(|chunk| &chunk.resources)
    }

    /// The same with resources edited, or left out. `how` tells one way of editing from another.
    pub fn revised(&self, how: &str, revise: impl Fn(&Resource) -> Option<Resource>) -> Self {
        let resource = |old: &Arc<Resource>| {
            let new = revise(old)?;
            if new.body == old.body && (new.is_synced, new.is_kept) == (old.is_synced, old.is_kept) {
                return Some(Arc::clone(old));
            }
            Some(Arc::new(Resource { digest: Digest::of([old.digest.as_ref(), how.as_bytes()]), ..new }))
        };
        let chunk = |old: &Arc<Chunk>| {
            let resources = Vec::from_iter(old.resources.iter().filter_map(resource));
            let digest = Digest::of(resources.iter().map(|one| one.digest).chain([old.digest]));
            (old.resources.is_empty() || !resources.is_empty())
                .then(|| Arc::new(Chunk { resources, digest, ..Chunk::clone(old) }))
        };
        Self { chunks: self.chunks.iter().filter_map(chunk).collect() }
    }

    /// Templates with the reason why they could not be read.
    pub fn problems(&self) -> impl Iterator<Item = (&str, &str)> {
        self.chunks.iter().filter_map(|chunk| Some((chunk.template.as_str(), chunk.problem.as_deref()?)))
    }
}

/// Reads manifests, sharing the documents that renders have in common.
#[derive(Default)]
pub struct Reader {
    /// One that is asked first, and is given nothing to keep.
    lasting: Option<Arc<Reader>>,
    chunks: Memo<Digest, Arc<Chunk>>,
}

impl Reader {
    /// For documents that are not worth keeping. It does not parse again what this one has.
    pub fn temporary(self: &Arc<Self>) -> Self {
        Self { lasting: Some(Arc::clone(self)), ..Self::default() }
    }

    /// Reads a tool's output, in which `# Source:` comments name templates. Lines count from the
    /// start of each document, so that they do not depend on what else was rendered.
    pub fn rendered(&self, output: &str, origin: &str) -> Render {
        let mut template = origin;
        let chunks = split(output).map(|(_, text)| {
            let text = text.strip_prefix("---\n").unwrap_or(text);
            // A file in `crds/` has one such comment for all its documents.
            template = source_comment(text).unwrap_or(template);
            self.chunk(text, template, None)
        });
        within_limit(chunks)
    }

    /// Reads a file, which may be a dump from a cluster.
    pub fn file(&self, text: &str, name: &str) -> Render {
        within_limit(split(text).map(|(line, text)| self.chunk(text, name, Some(line))))
    }

    fn chunk(&self, text: &str, template: &str, line_in_file: Option<usize>) -> Arc<Chunk> {
        let digest = Digest::of([text, template, &line_in_file.unwrap_or(0).to_string()]);
        if let Some(known) = self.lasting.as_ref().and_then(|lasting| lasting.chunks.known(&digest)) {
            return known;
        }
        self.chunks.get(digest, || {
            // Helm 4.2 leaves blank lines after a document where the tracer has none. Only a `|+` block keeps them.
            if text.ends_with("\n\n") && !regex!(r"[|>]\d?\+").is_match(text) {
                let same = self.chunk(&text[..=text.trim_end_matches('\n').len()], template, line_in_file);
                if same.problem.is_none() {
                    return Arc::new(Chunk { text: text.to_owned(), digest, ..Chunk::clone(&same) });
                }
            }
            let mut chunk = Chunk {
                template: template.to_owned(),
                text: text.to_owned(),
                digest,
                resources: Vec::new(),
                problem: None,
                size: 0,
            };
            let first_line = line_in_file.unwrap_or(1);
            let as_json = |error: yaml::Error| {
                if error.is_past_limit { Err(error) } else { json_stream(text).ok_or(error) }
            };
            match yaml::parse(text, first_line).or_else(as_json) {
                Ok(documents) => {
                    chunk.size = documents.iter().map(|document| document.size).sum();
                    documents.into_iter().for_each(|document| chunk.add(document, line_in_file))
                }
                Err(error) => chunk.problem = Some(format!("not valid YAML: {error}")),
            }
            Arc::new(chunk)
        })
    }
}

impl Chunk {
    /// Its text without helm's `# Source:` comment and the white space around it.
    pub fn body(&self) -> &str {
        let after_comment = self.text.strip_prefix("# Source: ").and_then(|rest| rest.split_once('\n'));
        after_comment.map_or(&*self.text, |(_, rest)| rest).trim()
    }

    fn add(&mut self, Document { mut value, duplicates, .. }: Document, line_in_file: Option<usize>) {
        if value.is_null() || value.as_object().is_some_and(|map| map.is_empty()) {
            return;
        }
        if !value.is_object() {
            let line = line_in_file.unwrap_or(1);
            self.problem =
                Some(format!("the document at line {line} is not a Kubernetes object: it is not a map"));
            return;
        }
        let kind = value["kind"].text().to_owned();
        if let Some(item_kind) =
            kind.strip_suffix("List").filter(|_| kind == "List" || value.get("items").is_some())
        {
            let items = if let Value::Array(items) = value["items"].take() { items } else { Vec::new() };
            for (index, mut item) in items.into_iter().enumerate() {
                // The API's own lists leave the type out of their items.
                if !item_kind.is_empty() && item.is_object() && item["kind"].is_null() {
                    item["kind"] = item_kind.into();
                    item["apiVersion"] = value["apiVersion"].clone();
                }
                let prefix = [Step::from("items"), index.into()];
                let inside = duplicates.iter().filter_map(|duplicate| {
                    let path = FieldPath(duplicate.path.0.strip_prefix(&prefix[..])?.to_vec());
                    Some(yaml::DuplicateKey { path, lines: duplicate.lines })
                });
                self.add(Document { value: item, duplicates: inside.collect(), size: 0 }, line_in_file);
            }
            return;
        }
        if line_in_file.is_some() {
            drop_server_fields(&mut value);
        }
        let digest = Digest::of([self.digest.as_ref(), &self.resources.len().to_le_bytes()]);
        let resource = Resource { duplicates, ..Resource::with_digest(value, &self.template, digest) };
        self.resources.push(Arc::new(resource));
    }
}

/// Stops reading where the documents together pass the limit, and keeps only that problem.
fn within_limit(chunks: impl Iterator<Item = Arc<Chunk>>) -> Render {
    let (mut render, mut size) = (Render::default(), 0);
    for chunk in chunks {
        size += chunk.size;
        if size > limits::VALUES {
            let problem = Some(yaml::too_many_values());
            let (template, digest) = (chunk.template.clone(), Digest::of([chunk.digest]));
            let refusal =
                Chunk { template, text: String::new(), digest, resources: Vec::new(), problem, size: 0 };
            return Render { chunks: vec![Arc::new(refusal)] };
        }
        render.chunks.push(chunk);
    }
    render
}

/// Each document's text with the number of its first line.
pub fn split(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_separator =
        |at: &usize| matches!(text.as_bytes().get(at + 3), None | Some(b' ' | b'\t' | b'\r' | b'\n'));
    let ends = text.match_indices("\n---").map(|(at, _)| at + 1).filter(is_separator).chain([text.len()]);
    let (mut start, mut line) = (0, 1);
    ends.filter_map(move |end| {
        let (first_line, piece) = (line, &text[start..end]);
        start = end;
        line += piece.bytes().filter(|&byte| byte == b'\n').count();
        let is_directive = piece
            .lines()
            .find(|line| !line.is_empty() && !line.starts_with('#'))
            .is_some_and(|line| line.starts_with("%YAML"));
        (!is_directive).then_some((first_line, piece))
    })
}

fn source_comment(text: &str) -> Option<&str> {
    text.lines().next()?.strip_prefix("# Source: ").map(str::trim)
}

/// JSON that is not YAML, which kubectl reads all the same: several objects, or `\/`.
fn json_stream(text: &str) -> Option<Vec<Document>> {
    let values =
        serde_json::Deserializer::from_str(text.strip_prefix("---").unwrap_or(text)).into_iter::<Value>();
    values
        .map(|value| {
            let value = value.ok().filter(Value::is_object)?;
            let mut size = 0;
            each_node(&value, |_, _| size += 1);
            Some(Document { value, duplicates: Vec::new(), size })
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(render: &Render) -> Vec<String> {
        render.resources().map(|resource| format!("{} {}", resource.template, resource.label())).collect()
    }

    #[test]
    fn documents_keep_the_template_that_came_before_them() {
        let output = "---\n# Source: c/crds/a.yaml\n---\nkind: A\n--- # two\nkind: B\nx: \
            |\n  ---\n---\n# Source: c/t.yaml\n# nothing\n\
            ---\n# Source: c/u.yaml\nkind: List\nitems:\n- {kind: C, metadata: {generateName: c-}}\n";
        let render = Reader::default().rendered(output, "");
        assert_eq!(labels(&render), ["c/crds/a.yaml A/", "c/crds/a.yaml B/", "c/u.yaml C/c-"]);
        assert_eq!(render.problems().count(), 0);
    }

    #[test]
    fn a_broken_document_does_not_hide_the_others() {
        let render = Reader::default()
            .file("%YAML 1.1\n---\nkind: A\n---\nkind: [\n---\nwords\n---\n{\"kind\": \"B\\/\"}", "f");
        assert_eq!(labels(&render), ["f A/", "f B//"]);
        let problems: Vec<_> = render.problems().map(|(_, problem)| problem).collect();
        assert!(problems[0].contains("line 6") && problems[1].contains("not a map"), "{problems:?}");
    }
}
