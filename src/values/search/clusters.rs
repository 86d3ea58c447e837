//! Varies the cluster of an input: its version, its APIs, and whether the release is there already.

use std::collections::BTreeSet;

use regex::regex;

use super::aim::Aim;
use super::input::Input;
use super::space::{Scope, Space, in_scope};
use crate::manifest::built_in::is_own_api;
use crate::manifest::{BUILT_IN, Lenient};
use crate::render::Traced;
use crate::support::{Pair, allows, parse_version};
use crate::template::Depends;

/// As vendors add to their versions. A constraint without `-0` takes it for a prerelease.
const VENDOR_SUFFIX: &str = "eks-7f9249a";

/// The input as an upgrade, with other APIs and on other versions, as far as the templates ask about those.
pub fn variations(space: &Space, scope: Scope, input: &Input, traced: &Pair<Traced>) -> Vec<Input> {
    let templates = || in_scope(scope, &traced.base).chain(in_scope(scope, &traced.head));
    let depends: Depends = templates().map(|template| template.depends).collect();
    let mut all = Vec::new();
    if depends.contains(Depends::PHASE) && !input.is_upgrade && space.upgrades {
        all.push(Input { is_upgrade: true, ..input.clone() });
    }
    let claimed = &traced.head.program.tracer.dialect.claimed_apis;
    for api in BTreeSet::from_iter(templates().flat_map(|template| &template.log.apis)) {
        if !traced.any(|side| side.apis.contains(api)) && !claimed.contains(api) && !is_own_api(api) {
            let mut other = input.clone();
            other.apis.push(api.clone());
            all.push(other);
        }
    }
    if depends.contains(Depends::VERSION) && input.version.is_none() {
        let others = versions(space, scope, traced).into_iter();
        all.extend(others.map(|version| Input { version: Some(version), ..input.clone() }));
    }
    all
}

/// The cell's own with a vendor's suffix, and those that the templates name, if both charts allow them.
fn versions(space: &Space, scope: Scope, traced: &Pair<Traced>) -> Vec<String> {
    let own = &traced.head.request.version.full;
    let mut all = Vec::new();
    if own.pre.is_empty() {
        all.push(format!("{}.{}.{}-{VENDOR_SUFFIX}", own.major, own.minor, own.patch));
    }
    let mut minors = named_minors(scope, &traced.base, &space.aims.base);
    minors.extend(named_minors(scope, &traced.head, &space.aims.head));
    minors.retain(|minor| BUILT_IN.contains(minor) && *minor != own.minor);
    all.extend(minors.iter().map(|minor| format!("1.{minor}")));
    all.retain(|version| {
        let version = parse_version(version).unwrap_or(own.clone());
        !traced.any(|side| !allows(side.program.parts[0].metadata["kubeVersion"].text(), &version))
    });
    all
}

/// The minor versions that lines near the change compare with, and those on either side of each.
fn named_minors(scope: Scope, side: &Traced, aim: &Aim) -> BTreeSet<u64> {
    let minor = regex!(r#"(?:\b1\.|[\s"])([23][0-9])\b"#);
    let mut minors = BTreeSet::new();
    for statement in in_scope(scope, side).flat_map(|template| &template.log.ran) {
        let (file, outline) = side.program.statement(*statement);
        let first = outline.lines.first();
        let Some(line) = first.and_then(|line| side.program.file(file).line(*line)) else { continue };
        // A guard may have its answer from a variable.
        let matters = aim.near.contains(statement) || aim.is_on_way(*statement) || line.contains(":=");
        if matters && ["semver", "KubeVersion", "Minor"].iter().any(|word| line.contains(word)) {
            let named = minor.captures_iter(line).filter_map(|found| found[1].parse::<u64>().ok());
            minors.extend(named.flat_map(|minor| [minor - 1, minor, minor + 1]));
        }
    }
    minors
}
