//! The Kubernetes versions of a matrix that names none.

use anyhow::Result;
use serde_json::Value;

use super::head_files::HeadFiles;
use crate::manifest::{BUILT_IN, KubeVersion, Lenient, yaml};
use crate::support::{allows, read_text};

/// The newest built-in version that a chart's `kubeVersion` allows.
pub fn newest_allowed(constraint: &str) -> Option<KubeVersion> {
    BUILT_IN.rev().map(KubeVersion::of_minor).find(|version| allows(constraint, &version.full))
}

/// Of each cluster whose node files say it. No kubelet is newer than its control plane, so the newest is taken.
pub fn of_nodes(files: &HeadFiles) -> Result<Vec<KubeVersion>> {
    let texts = |patterns| {
        files.read_all(patterns).map(|files| Vec::from_iter(files.into_iter().map(|(_, text)| text)))
    };
    let named = files.matrix.clusters.values().map(|cluster| texts(&cluster.nodes));
    let clusters = named.chain(files.matrix.caller.nodes.iter().map(|file| Ok(vec![read_text(file)?])));
    let mut minors = Vec::new();
    for texts in clusters {
        // A manifest loses its status when it is read.
        let documents = texts?.into_iter().flat_map(|text| yaml::parse(&text, 1).unwrap_or_default());
        let of_node =
            |node: &Value| KubeVersion::parse(node["status"]["nodeInfo"]["kubeletVersion"].text()).ok();
        let versions = documents.flat_map(|one| {
            Vec::from_iter(one.value["items"].items().iter().chain([&one.value]).filter_map(of_node))
        });
        minors.extend(versions.map(|version| version.minor()).max().filter(|minor| BUILT_IN.contains(minor)));
    }
    minors.sort();
    Ok(minors.into_iter().map(KubeVersion::of_minor).collect())
}
