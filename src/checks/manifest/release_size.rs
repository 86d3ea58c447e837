//! Finds a release that is too large for the Secret in which helm stores it.

use std::io::Write;

use anyhow::Result;
use data_encoding::BASE64;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::checks::driver::mark_preexisting;
use crate::checks::installer::Installer;
use crate::findings::Results;
use crate::model::{Circumstance, Finding, Rule};
use crate::noise::MaskedRender;
use crate::render::{RenderedGroup, Request};
use crate::sources::Chart;
use crate::support::{Cache, Digest, Memo, cache};

/// The most that a Secret may hold.
const LIMIT: usize = 1 << 20;
/// Ours is an estimate of helm's JSON and gzip, so this near the limit it gives only a warning.
const MARGIN: usize = LIMIT / 50;

pub fn check(groups: &[RenderedGroup], installer: Installer, cache: &Cache) -> Result<Results> {
    let sizes = Sizes { cache, of_parts: Memo::default() };
    let mut results = Results::default();
    for group in groups.iter().filter(|_| installer.helm.is_some()) {
        let Some(head) = group.head() else { continue };
        let planned = group.cells.first();
        let mut findings = sizes.findings(&planned.head, head.install);
        mark_preexisting(&mut findings, || {
            let baseline = planned.pair.as_ref().zip(group.baseline()?);
            Ok(baseline.map(|(pair, render)| sizes.findings(&pair.base, &render.install)).unwrap_or_default())
        })?;
        results.add(findings, &group.cells.ids());
    }
    Ok(results)
}

struct Sizes<'a> {
    cache: &'a Cache,
    of_parts: Memo<Digest, usize>,
}

impl Sizes<'_> {
    fn findings(&self, request: &Request, render: &MaskedRender) -> Vec<Finding> {
        let Some(chart) = request.chart() else { return Vec::new() };
        let chunks = render.repeats[0]
            .chunks
            .iter()
            .filter(|chunk| chunk.resources.iter().any(|one| !one.is_from_crds_folder()));
        let values = request.input.values.files.iter().map(|file| file.text.as_str());
        let texts = Vec::from_iter(chunks.map(|chunk| chunk.text.as_str()).chain(values));
        let own = self.stored(chart.digest, || stored_chart(chart));
        // Compressing is slow, so first try two upper bounds. One is the size without compression.
        if own + texts.iter().map(|text| text.len()).sum::<usize>() * 4 / 3 < LIMIT - MARGIN {
            return Vec::new();
        }
        // The other compresses each document alone, which is cheap since most are the same in every cell.
        let alone = |text: &&str| self.stored(Digest::of([text]), || (*text).into());
        if own + texts.iter().map(alone).sum::<usize>() < LIMIT - MARGIN {
            return Vec::new();
        }
        let (circumstance, outcome) = match own + self.stored(Digest::of(&texts), || texts.concat().into()) {
            size if size > LIMIT + MARGIN => (None, "so every install and upgrade fails"),
            size if size > LIMIT - MARGIN => (Some(Circumstance::Uncertain), "or all but"),
            _ => return Vec::new(),
        };
        let message = format!(
            "the Secret in which helm stores the release will pass 1 MiB, {outcome}; \
             move large files and CRDs to a subchart, whose files are not stored, or list them in `.helmignore`"
        );
        let finding = Finding::new(Rule::Admission, message).given(circumstance);
        vec![finding.in_template(&format!("{}/Chart.yaml", chart.name()))]
    }

    /// The size of a part of the release as JSON, gzipped and in base64.
    fn stored(&self, digest: Digest, part: impl FnOnce() -> Value) -> usize {
        let key = Digest::of([Digest::of(["stored size", &cache::build()]), digest]);
        let measure = || {
            let mut packed = GzEncoder::new(Vec::new(), Compression::default());
            let size = packed
                .write_all(part().to_string().as_bytes())
                .and_then(|()| packed.finish())
                .map_or(0, |bytes| bytes.len() * 4 / 3);
            self.cache.put(key, size.to_string().as_bytes());
            size
        };
        self.of_parts
            .get(digest, || self.cache.get_json("the size of a release", key).unwrap_or_else(measure))
    }
}

/// Helm stores the chart's own files in base64, and of its subcharts only their values.
fn stored_chart(chart: &Chart) -> Value {
    let own =
        chart.package.0.iter().filter(|(name, _)| !name.starts_with("charts/") && *name != "values.yaml");
    let files = own.map(|(name, bytes)| json!({"name": name, "data": BASE64.encode(bytes.as_ref())}));
    json!([Value::from_iter(files), chart.defaults()])
}
