//! Spares helm the parsing of a large document that it has already taken, which is most of its time on a chart with CRDs.
//!
//! Helm gets a copy of the chart in which such a template still runs. If its text has the known checksum, it prints a
//! line in place of each large document, and we put those back. So the output is helm's own to the byte.

use std::collections::{HashMap, HashSet};

use data_encoding::HEXLOWER;
use regex::{Captures, regex};
use serde_json::json;
use sha2::{Digest as _, Sha256};

use super::traces::Traced;
use crate::manifest::{Chunk, Render};
use crate::sources::Chart;
use crate::support::Digest;
use crate::template::{Depends, TemplateTrace};

/// The size in bytes from which a document is left out.
const LARGE: usize = 16 << 10;
/// Below this many bytes of them, making the copy costs more than it saves.
const WORTHWHILE: usize = 256 << 10;

pub struct Abridged {
    pub chart: Chart,
    /// What was left out, by the number in its line.
    documents: Vec<String>,
    /// The digests of the files that print less.
    files: HashSet<Digest>,
}

impl Abridged {
    /// From one request's trace, and helm's render of it. `None` if too little could be left out.
    pub fn new(traced: &Traced, helm: impl FnOnce() -> Render) -> Option<Self> {
        let large = Vec::from_iter(traced.manifests().filter(|one| one.text.len() >= LARGE));
        if large.iter().map(|one| one.text.len()).sum::<usize>() < WORTHWHILE {
            return None;
        }
        let (helm, included) = (helm(), included(traced));
        let (mut documents, mut sources) = (Vec::new(), HashMap::new());
        for template in large.into_iter().filter(|one| !one.depends.intersects(Depends::VARIES)) {
            let file = traced.program.file(template.file);
            // One definition cannot stand inside another.
            if !regex!(r"\{\{-?\s*(define|block)\b").is_match(file.text())
                && !included.contains(&file.digest())
            {
                let chunks = helm.chunks.iter().filter(|chunk| chunk.template == file.name);
                let short = shortened(template, chunks.map(AsRef::as_ref), &mut documents);
                sources.insert(file.digest(), wrapped(file.text(), &file.name, template, &short));
            }
        }
        let chart = traced.request.chart().filter(|_| !documents.is_empty())?;
        let replaced = |old: &[u8]| Some(sources.get(&Digest::of([old]))?.as_bytes().into());
        let package = chart.package.with_templates(&replaced).ok()?;
        Some(Self { chart: chart.with_files(package), documents, files: sources.into_keys().collect() })
    }

    /// A template that includes one of those files, as for a checksum, must get its whole text.
    pub fn serves(&self, traced: &Traced) -> bool {
        included(traced).is_disjoint(&self.files)
    }

    /// What helm would have printed for the whole chart.
    pub fn restore(&self, printed: &str) -> String {
        let document = |line: &Captures| {
            let known = line[1].parse().ok().and_then(|number: usize| self.documents.get(number));
            known.map_or(&line[0], String::as_str).to_owned()
        };
        regex!(r"\{kind: \w+, abridgedByChartproof: (\d+)\}").replace_all(printed, document).into_owned()
    }
}

/// The digests of the templates that another includes.
fn included(traced: &Traced) -> HashSet<Digest> {
    let mut files = HashSet::new();
    for template in &traced.trace.templates {
        let ran = template.log.ran.iter().map(|statement| traced.program.statement(*statement));
        files.extend(
            ran.filter(|(file, one)| *file != template.file && one.define.is_none()).map(|(file, _)| file),
        );
    }
    files.into_iter().map(|file| traced.program.file(file).digest()).collect()
}

/// The template's text with a line for each large document. Helm sorts by the kind, and by nothing else but hooks.
fn shortened<'c>(
    template: &TemplateTrace,
    chunks: impl Iterator<Item = &'c Chunk>,
    documents: &mut Vec<String>,
) -> String {
    let own = template.documents();
    let mut text = template.text.clone();
    for chunk in chunks.filter(|chunk| chunk.text.len() >= LARGE) {
        let ([resource], body) = (&chunk.resources[..], chunk.body()) else { continue };
        // The one item of a `List` has its kind further in.
        let kind = regex!(r"(?m)^kind: (\w+)$").captures(body).filter(|kind| &kind[1] == resource.kind());
        let is_whole = own.iter().any(|(_, document)| document.trim() == body);
        if kind.is_some() && is_whole && !resource.is_hook() && text.matches(body).count() == 1 {
            let line = format!("{{kind: {}, abridgedByChartproof: {}}}", resource.kind(), documents.len());
            text = text.replace(body, &line);
            documents.push(body.to_owned());
        }
    }
    text
}

/// A template that prints what `source` does, but `short` for the known text.
fn wrapped(source: &str, name: &str, known: &TemplateTrace, short: &str) -> String {
    let sum = HEXLOWER.encode(&Sha256::digest(&known.text));
    let [own, short] = [&format!("{name} in full"), short].map(|text| json!(text));
    format!(
        "{{{{ define {own} }}}}{source}{{{{ end }}}}{{{{ $text := include {own} . }}}}\
         {{{{ if eq (sha256sum $text) \"{sum}\" }}}}{{{{ {short} }}}}\
         {{{{ else }}}}{{{{ $text }}}}{{{{ end }}}}"
    )
}
