//! Finds the CRDs that other charts of the repository have for the kinds that a chart prints.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use regex::regex;

use crate::manifest::built_in::is_own_api;
use crate::manifest::{Lenient, Resource, reader};
use crate::sources::Chart;
use crate::targets::Target;

/// They are read as they are written, without the lines that only hold template actions. That spares a render of each
/// sibling, and takes in those that are off by default.
pub fn definitions(target: &Target, chart: &Chart) -> Result<Vec<Arc<Resource>>> {
    let (mut groups, mut kinds) = (BTreeSet::new(), BTreeSet::new());
    for text in chart.template_texts() {
        for found in regex!(r#"(?m)^apiVersion: *"?([a-z0-9.-]+)/.*\n(?:.*\n){0,3}?kind: *"?([[:alnum:]]+)"#)
            .captures_iter(&text)
        {
            if !is_own_api(&found[1]) {
                groups.insert(format!("group: {}", &found[1]));
                kinds.insert(format!("    kind: {}\n", &found[2]));
            }
        }
    }
    let Some(repository) = target.tree.repository.as_ref().filter(|_| !groups.is_empty()) else {
        return Ok(Vec::new());
    };
    let words = Vec::from_iter(groups.iter().map(String::as_str));
    let mut files = repository.files_with(
        target.tree.commit.as_deref(),
        &words,
        &["*templates/*.y*ml", "*crds/*.y*ml"],
    )?;
    files.retain(|file| !file.starts_with(&chart.folder));
    // Of several copies of one, the longest is probably the newest.
    let mut longest: BTreeMap<String, String> = BTreeMap::new();
    for file in files {
        let text = target.tree.read(&file).unwrap_or_default().unwrap_or_default().replace("\r\n", "\n");
        for (_, document) in reader::split(&text).filter(|(_, own)| own.contains("CustomResourceDefinition"))
        {
            let names = regex!(r"(?m)^  group: .*\n(?s:.*?)^    kind: .*\n")
                .find(document)
                .map_or("", |found| found.as_str());
            if kinds.iter().any(|kind| names.ends_with(kind))
                && groups.iter().any(|group| names.contains(group))
            {
                let known = longest
                    .entry(Vec::from_iter(names.lines().take(1).chain(names.lines().last())).concat())
                    .or_default();
                if document.len() > known.len() {
                    *known = document.to_owned();
                }
            }
        }
    }
    let read = |text: &String| {
        let plain = regex!(r"(?m)^ *\{\{.*\}\} *\n|^  (labels|annotations):.*\n(    .*\n| *\{\{.*\n)*")
            .replace_all(text, "");
        Vec::from_iter(target.reader.file(&plain, "").resources().cloned())
    };
    Ok(longest
        .values()
        .flat_map(read)
        .filter(|one| !one.body["spec"]["versions"].items().is_empty())
        .collect())
}
