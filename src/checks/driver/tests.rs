use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;
use crate::config::ExpandedCase;
use crate::manifest::{KubeVersion, Reader};
use crate::model::Rule;
use crate::noise::Masker;

/// A render with a ConfigMap of each name.
fn render(names: &str) -> MaskedRender {
    let document = |name| format!("---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}}}\n");
    let text: String = names.split_whitespace().map(document).collect();
    Masker::default().mask(vec![Arc::new(Reader::default().rendered(&text, "t"))])
}

fn phases(install: &str, upgrade: Option<&str>) -> Phases<MaskedRender> {
    Phases { install: render(install), upgrade: upgrade.map(render) }
}

/// Objects to each name that begins with `bad`; from 1.31 on, if it goes by the cell.
struct BadNames {
    per_cell: bool,
}

impl Check for BadNames {
    fn check(&self, renders: &[CellRender]) -> Result<Vec<Results>> {
        let check = |one: &CellRender| {
            let applies = !self.per_cell || one.cell.version.minor() >= 31;
            let bad = one.of_interest.iter().filter(|resource| applies && resource.name().starts_with("bad"));
            bad.map(|resource| Finding::new(Rule::Schema, "bad").about(resource)).collect::<Vec<_>>().into()
        };
        Ok(renders.iter().map(check).collect())
    }

    fn is_per_cell(&self) -> bool {
        self.per_cell
    }
}

fn drive(
    per_cell: bool,
    head: Phases<MaskedRender>,
    base: Option<Phases<MaskedRender>>,
) -> (Vec<String>, usize) {
    drive_with(&BadNames { per_cell }, head, base)
}

/// Each finding in a line, and how often the baseline was asked for.
fn drive_with(
    check: &dyn Check,
    head: Phases<MaskedRender>,
    base: Option<Phases<MaskedRender>>,
) -> (Vec<String>, usize) {
    let (name, plain_name, layers) = Default::default();
    let case =
        Arc::new(ExpandedCase { name, plain_name, layers, compare: true, fails: None, is_guessed: false });
    let cells = [30, 31, 32].map(|minor| Cell {
        id: minor.to_string(),
        case: Arc::clone(&case),
        version: KubeVersion::of_minor(minor),
    });
    let asked = AtomicUsize::new(0);
    let baseline = Box::new(|| {
        asked.fetch_add(1, Ordering::Relaxed);
        Ok(base.clone())
    });
    let group = Renders { cells: cells.iter().collect(), head: head.map(|render| render), baseline };
    let line = |found: &Finding| {
        format!(
            "{} {} {}",
            found.resource,
            if found.preexisting { "old" } else { "new" },
            found.cells.join(",")
        )
    };
    let lines = run(check, &[group]).unwrap().report.findings.iter().map(line).collect();
    (lines, asked.into_inner())
}

#[test]
fn a_clean_head_needs_no_baseline() {
    assert_eq!(drive(false, phases("fine", None), Some(phases("bad1", None))), (Vec::new(), 0));
}

#[test]
fn only_what_the_baseline_has_too_is_preexisting() {
    let (found, _) = drive(false, phases("bad1 bad2", None), Some(phases("bad1 bad3", None)));
    assert_eq!(found, ["ConfigMap/bad1 old 30,31,32", "ConfigMap/bad2 new 30,31,32"]);
    assert_eq!(drive(false, phases("bad1", None), None).0, ["ConfigMap/bad1 new 30,31,32"]);
}

#[test]
fn a_known_mistake_excuses_only_one() {
    let (found, _) = drive(false, phases("bad1 bad1", None), Some(phases("bad1", None)));
    assert_eq!(found, ["ConfigMap/bad1 old 30,31,32", "ConfigMap/bad1 new 30,31,32"]);
}

#[test]
fn an_upgrade_adds_only_its_own_and_is_held_against_the_baselines_upgrade() {
    let head = || phases("bad1", Some("bad1 bad2"));
    let (found, _) = drive(false, head(), Some(phases("fine", Some("bad1 bad2"))));
    assert_eq!(found, ["ConfigMap/bad1 new 30,31,32", "ConfigMap/bad2 old 30,31,32"]);
    // A baseline that cannot tell the phases apart upgrades as it installs.
    assert_eq!(drive(false, head(), Some(phases("bad2", None))).0, found);
}

#[test]
fn cells_that_share_a_render_can_differ_and_share_a_baseline() {
    let (found, asked) = drive(true, phases("bad1", None), Some(phases("bad1", None)));
    assert_eq!(found, ["ConfigMap/bad1 old 31", "ConfigMap/bad1 old 32"]);
    assert_eq!(asked, 1);
}

#[test]
fn an_upgrade_that_repeats_a_known_mistake_in_another_place_is_new() {
    let places = |render: &MaskedRender| -> Vec<Finding> {
        (0..render.all().count())
            .map(|index| Finding::new(Rule::Schema, "bad").at(format!("items[{index}]")))
            .collect()
    };
    let (found, _) = drive_with(&places, phases("a", Some("a b")), Some(phases("a", None)));
    assert_eq!(found, [" old 30,31,32", " new 30,31,32"]);
}
