//! Drops each `unproved` finding whose difference helm has shown, since the report has that change already.

use std::sync::Arc;

use anyhow::Result;

use crate::diff::Difference;
use crate::findings::{Results, What};
use crate::manifest::FieldPath;
use crate::model::{Class, Finding, ProofVerdict, Report, Rule};
use crate::render::{CellGroup, RenderedGroup, Renderer};

/// What the cells show, also those that another shard reports.
pub fn shown_in(groups: &[CellGroup], renderer: &Renderer) -> Result<Vec<Arc<Difference>>> {
    let mut all = Vec::new();
    for cells in groups.iter().filter(|cells| cells.cells.iter().any(|cell| cell.requested)) {
        let group = RenderedGroup::render(renderer, cells, true)?;
        all.extend(group.each_compared().flat_map(|(_, compared)| compared.differences.iter().cloned()));
    }
    Ok(all)
}

fn is_proved(report: &Report) -> bool {
    report.proofs.iter().all(|proof| proof.verdict == ProofVerdict::Proved)
}

/// Under other values the resource may have another name.
fn is_about(doubt: &Finding, report: &Report, resource: &str, template: &str) -> bool {
    resource == doubt.resource
        || template == doubt.template
        || report.proofs.iter().any(|proof| proof.resource == doubt.resource && proof.template == template)
}

fn shows(difference: &Difference, doubt: &Finding, report: &Report) -> bool {
    let path = doubt.path.parse::<FieldPath>().unwrap_or_default();
    let is_in_field =
        path.keys().into_iter().zip(difference.path().keys()).all(|(own, theirs)| own == theirs);
    let is_here = difference
        .base
        .iter()
        .chain(&difference.head)
        .any(|side| is_about(doubt, report, &side.label(), &side.template));
    // With scheduling proved, a doubt is about any other class.
    if is_proved(report) {
        difference.class != Class::Version && is_here
    } else {
        difference.class == Class::Scheduling && (is_here && is_in_field || doubt.template.is_empty())
    }
}

pub fn drop_what_is_shown(results: &mut Results, in_cells: &[Arc<Difference>]) {
    let (mut differences, mut wires) = (Vec::from_iter(in_cells), Vec::from_iter(&results.report.findings));
    for one in &results.explored {
        match &one.what {
            What::Change(difference) => differences.push(difference),
            What::Finding(finding, _) => wires.push(finding),
        }
    }
    wires.retain(|one| matches!(one.rule, Rule::LostWiring | Rule::NewWiring));
    let is_proved = is_proved(&results.report);
    let is_shown = |doubt: &Finding| {
        let path = doubt.path.parse::<FieldPath>().unwrap_or_default();
        let is_wire = |wire: &&Finding| {
            let field = wire.field.as_deref().and_then(|field| field.split('.').next());
            is_about(doubt, &results.report, &wire.resource, &wire.template)
                && field.is_some_and(|field| path.keys().contains(&field))
        };
        differences.iter().any(|one| shows(one, doubt, &results.report)) || wires.iter().any(is_wire)
    };
    let shown = results.on_lines.extract_if(.., |(one, _)| one.rule == Rule::Unproved && is_shown(one));
    for (doubt, _) in Vec::from_iter(shown).iter().filter(|_| !is_proved) {
        for proof in &mut results.report.proofs {
            if proof.resource == doubt.resource && proof.verdict == ProofVerdict::Unknown {
                (proof.verdict, proof.reason) = (ProofVerdict::Moved, None);
            }
        }
    }
}
