//! The first line of a report: the verdict, and what was proved.

use std::collections::BTreeSet;

use crate::model::{
    BaselineState, Change, Class, Comparison, Coverage, LineCoverage, Op, ProofVerdict, Report, Revision,
    Rule, Severity, Verdict,
};
use crate::support::{count, some_of};

pub fn verdict(report: &Report) -> &'static str {
    if report.verdict == Verdict::Pass { "PASS" } else { "FAIL" }
}

pub fn revision(revision: &Revision) -> String {
    match revision.commit.as_deref().map(|commit| (commit, commit.get(..7).unwrap_or(commit))) {
        Some((commit, short)) if commit.starts_with(&revision.name) => short.to_owned(),
        Some((_, short)) => format!("{} {short}", revision.name),
        None => revision.name.clone(),
    }
}

/// What was proved, in one line.
pub fn text(report: &Report) -> String {
    parts(report).join("; ")
}

/// The first is the cause of the verdict.
pub fn parts(report: &Report) -> Vec<String> {
    let summary = &report.summary;
    let of_class = |class: Class| report.changes.iter().filter(move |change| change.class == class);
    let is_proved = summary.proof == Some(ProofVerdict::Proved)
        && summary.compared > 0
        && report.charts.iter().any(|chart| chart.identical.is_some());
    let mut parts = vec![match summary.compared {
        _ if is_proved => proved(report),
        1.. if report.command != "place" => comparison(report),
        _ => without_comparison(report),
    }];
    let is_all_accepted = summary.scheduling_changes > 0
        && !report.changes.iter().any(Change::fails)
        && report.incomplete.is_empty();
    let lacks_cause = report.verdict == Verdict::Fail
        && (is_proved
            || parts[0].starts_with("0 ")
            || is_all_accepted
            || report.cells.is_empty() && report.incomplete.is_empty());
    let unknown = report.proofs.iter().filter(|proof| proof.verdict == ProofVerdict::Unknown);
    let unknown = Vec::from_iter(
        unknown
            .map(|proof| if proof.resource.is_empty() { &proof.template } else { &proof.resource })
            .filter(|name| !name.is_empty()),
    );
    if summary.proof == Some(ProofVerdict::Unknown) {
        parts.push(if unknown.is_empty() {
            "not proved".to_owned()
        } else {
            format!("not proved for {}", some_of(&unknown, 2))
        });
    }
    parts.extend(summary.identical.then(|| "the whole output is the same, version labels aside".to_owned()));
    for (op, verb) in [(Op::Added, "added"), (Op::Removed, "removed")] {
        let workloads: BTreeSet<_> = of_class(Class::Workload)
            .filter(|change| change.op == op)
            .map(|change| (&change.chart, &change.resource))
            .collect();
        parts.extend(
            (!workloads.is_empty()).then(|| format!("{} {verb}", count(workloads.len(), "workload"))),
        );
    }
    let failing = report.findings.iter().filter(|finding| report.fails(finding)).count();
    let numbers = [
        (of_class(Class::Capacity).count(), "capacity change"),
        (of_class(Class::Other).count(), "other change"),
        (report.raw.len(), "text difference"),
        (if lacks_cause { 0 } else { failing }, "error"),
        (summary.errors - failing, "accepted or preexisting error"),
        (
            report
                .findings
                .iter()
                .filter(|one| one.severity == Severity::Warning && !one.preexisting)
                .count(),
            "warning",
        ),
    ];
    parts.extend(
        numbers.into_iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(number, noun)),
    );
    if summary.changed_lines > 0 && !is_proved {
        parts.push(format!(
            "{} of {} exercised",
            summary.exercised_lines,
            count(summary.changed_lines, "changed line")
        ));
    }
    // The verdict is followed by its cause.
    if lacks_cause {
        parts.insert(0, cause(report));
    }
    parts.extend(report.shard.as_ref().map(|shard| format!("shard {}/{}", shard.index, shard.count)));
    parts
}

/// What fails a run that has no scheduling change.
fn cause(report: &Report) -> String {
    let failing = report.findings.iter().filter(|finding| report.fails(finding));
    let (unproved, others): (Vec<_>, Vec<_>) = failing.partition(|finding| finding.rule == Rule::Unproved);
    let rules = Vec::from_iter(others.iter().map(|finding| finding.rule.to_string()));
    let about = if report.summary.proof == Some(ProofVerdict::Proved) { "" } else { " to scheduling" };
    let unproved = (!unproved.is_empty())
        .then(|| format!("{}{about} could not be proved harmless", count(unproved.len(), "change")));
    let classes: BTreeSet<String> = report
        .changes
        .iter()
        .filter(|change| change.fails())
        .map(|change| change.class.to_string())
        .collect();
    let errors = (!rules.is_empty()).then(|| {
        format!(
            "{} ({})",
            count(rules.len(), "error"),
            some_of(&Vec::from_iter(BTreeSet::from_iter(&rules)), 3)
        )
    });
    let changes =
        (!classes.is_empty()).then(|| format!("changes of class {}", some_of(&Vec::from_iter(classes), 4)));
    let causes: Vec<String> = unproved.into_iter().chain(errors).chain(changes).collect();
    match (causes.is_empty(), report.incomplete.is_empty()) {
        (false, _) => causes.join(" and "),
        (true, true) => "the text differs".into(),
        (true, false) => "nothing was proved".into(),
    }
}

fn bases(report: &Report) -> String {
    let all = BTreeSet::from_iter(report.charts.iter().filter_map(|chart| chart.base.as_ref()).map(revision));
    some_of(&Vec::from_iter(all), 2)
}

fn proved(report: &Report) -> String {
    let workloads = count(report.proofs.len(), "workload");
    format!(
        "proved for all values: no scheduling change in {workloads}, against {}{}",
        bases(report),
        not_compared(report)
    )
}

fn not_compared(report: &Report) -> String {
    let broken = report.cells.iter().filter(|cell| cell.comparison == Comparison::BaselineFails).count();
    match (report.summary.cells - report.summary.compared, broken) {
        (0, _) => String::new(),
        (others, 0) => format!("; {} not compared", count(others, "cell")),
        (others, _) => format!(
            "; {} not compared (nothing was proved for {broken}, where the baseline fails to render)",
            count(others, "cell")
        ),
    }
}

fn comparison(report: &Report) -> String {
    let summary = &report.summary;
    let accepted =
        report.changes.iter().filter(|change| change.class == Class::Scheduling && change.accepted).count();
    format!(
        "{}{} in {} against {}{}{}",
        count(summary.scheduling_changes, "scheduling change"),
        if accepted > 0 { format!(" ({accepted} accepted)") } else { String::new() },
        count(summary.compared, "cell"),
        bases(report),
        match report
            .changes
            .iter()
            .filter(|change| change.class == Class::Scheduling && change.witness.is_some())
            .count()
        {
            0 => String::new(),
            all if all == summary.scheduling_changes => ", under values that no case has".into(),
            some => format!(", {some} of them under values that no case has"),
        },
        not_compared(report)
    )
}

fn without_comparison(report: &Report) -> String {
    let (summary, cells) = (&report.summary, count(report.summary.cells, "cell"));
    let any_cell = |state: Comparison| report.cells.iter().any(|cell| cell.comparison == state);
    let any_chart = |state: BaselineState| report.charts.iter().any(|chart| chart.baseline == state);
    match report.command.as_str() {
        _ if report.charts.is_empty() && report.findings.iter().any(|one| one.rule == Rule::DeletedChart) => {
            "no chart is left to check".to_owned()
        }
        _ if report.charts.is_empty() => {
            "no chart changed, and no release, so nothing was checked".to_owned()
        }
        _ if report.cells.is_empty() => "this shard has no cells".to_owned(),
        "validate" => format!("{} validated", count(summary.validated, "resource")),
        "check" | "diff" if any_cell(Comparison::BaselineFails) => {
            format!("nothing was proved about {cells}: the baseline fails to render")
        }
        "check" | "diff" if any_cell(Comparison::HeadFails) => {
            format!("nothing was proved about {cells}: the head fails to render")
        }
        "check" | "diff" if any_chart(BaselineState::NewChart) => {
            format!("{cells} checked; nothing was compared, since the chart is new")
        }
        "check" | "diff" if any_chart(BaselineState::NoRepository) => {
            format!("{cells} checked; nothing was compared, since there is no git repository")
        }
        "check" | "diff" => format!("{cells} checked; nothing was compared"),
        "wiring" => {
            let values: BTreeSet<_> = report.wiring.iter().map(|wire| (&wire.chart, &wire.value)).collect();
            let (values, workloads) = (
                count(values.len(), "scheduling value"),
                count(report.charts.iter().map(|chart| chart.workloads.len()).sum(), "workload"),
            );
            format!("{values} traced to {workloads}")
        }
        "coverage" => {
            let coverage = report.charts.iter().flat_map(|chart| &chart.coverage);
            let lines = coverage.clone().flat_map(Coverage::all_lines);
            let ((run, lines), (taken, ways)) =
                (LineCoverage::lines(lines.clone()), LineCoverage::branches(lines));
            let (rendered, all) =
                coverage.fold((0, 0), |sums, of| (sums.0 + of.rendered, sums.1 + of.templates));
            format!(
                "{rendered} of {} rendered by {cells}; {run} of {lines} lines run; {taken} of {ways} branches taken",
                count(all, "template")
            )
        }
        "place" => {
            let answers = |fits| report.placements.iter().filter(|row| row.fits == fits).count();
            let (fit, do_not, undecided) =
                (count(answers(Some(true)), "placement"), answers(Some(false)), answers(None));
            format!("in {cells}, {fit} fit, {do_not} do not, and {undecided} cannot be decided")
        }
        "snapshot check" => format!(
            "{} against the snapshots of {cells}",
            count(summary.scheduling_changes, "scheduling change")
        ),
        command => format!("{command} of {cells}"),
    }
}
