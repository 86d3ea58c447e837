//! The verdict, on reports that are built by hand.

use super::*;

/// One chart with one cell that was compared.
fn passing() -> Report {
    let base = Some(Revision { name: "main".into(), commit: Some("abc".into()) });
    let chart = ChartRecord {
        name: "a".into(),
        baseline: BaselineState::Present,
        base,
        arguments: "a --head b --raw".into(),
        ..ChartRecord::default()
    };
    let cell = CellRecord {
        chart: "a".into(),
        comparison: Comparison::Compared,
        resources: 1,
        ..CellRecord::default()
    };
    Report { command: "check".into(), charts: vec![chart], cells: vec![cell], ..Report::default() }
}

fn concluded(edit: impl FnOnce(&mut Report)) -> Report {
    let mut report = passing();
    edit(&mut report);
    report.conclude();
    report
}

fn passes(edit: impl FnOnce(&mut Report)) -> bool {
    concluded(edit).verdict == Verdict::Pass
}

fn moved() -> Change {
    let (resource, path) = ("Job/a".into(), "spec.tolerations".into());
    Change { chart: "a".into(), class: Class::Scheduling, gated: true, resource, path, ..Change::default() }
}

fn error(rule: Rule) -> Finding {
    Finding { chart: "a".into(), ..Finding::new(rule, "wrong") }
}

#[test]
fn a_change_fails_if_it_is_gated_and_not_accepted() {
    for (gated, accepted) in [(true, false), (true, true), (false, false), (false, true)] {
        assert_eq!(
            passes(|report| report.changes.push(Change { gated, accepted, ..moved() })),
            accepted || !gated
        );
    }
}

#[test]
fn an_error_fails_unless_it_is_accepted_or_old_and_only_new_ones_count() {
    for [accepted, preexisting, new_only] in (0..8).map(|bits| [1, 2, 4].map(|bit| bits & bit > 0)) {
        let verdict = passes(|report| {
            report.charts.insert(
                0,
                ChartRecord { name: "other".into(), new_only: !new_only, ..ChartRecord::default() },
            );
            report.charts[1].new_only = new_only;
            report.findings.push(Finding { accepted, preexisting, ..error(Rule::Schema) });
        });
        assert_eq!(verdict, accepted || preexisting && new_only);
    }
    assert!(passes(|report| report
        .findings
        .push(Finding { severity: Severity::Warning, ..error(Rule::Schema) })));
}

#[test]
fn other_text_fails_only_where_other_changes_do() {
    for class in [Class::Other, Class::Scheduling] {
        let verdict = passes(|report| {
            report.charts[0].fail_on = vec![class];
            report.raw.push(TextDiff { chart: "a".into(), diff: "+a".into(), cells: Vec::new() });
        });
        assert_eq!(verdict, class != Class::Other);
    }
}

#[test]
fn a_run_that_proves_nothing_does_not_pass() {
    let reasons = |edit: fn(&mut Report)| {
        let report = concluded(edit);
        assert!(report.incomplete.is_empty() || report.verdict == Verdict::Fail);
        report.incomplete.concat()
    };
    assert_eq!(reasons(|_| ()), "");
    assert_eq!(
        reasons(|report| report.cells[0].resources = 0),
        "no cell has any resource, so nothing was checked"
    );
    assert!(
        reasons(|report| report.cells[0].comparison = Comparison::NewCase).contains("no cell was compared")
    );
    let two_charts = |report: &mut Report| {
        report.cells[0].resources = 0;
        report.charts.push(ChartRecord::default());
    };
    assert!(reasons(two_charts).contains("no cell of a has"));
    assert!(
        reasons(|report| report.cells[0].comparison = Comparison::BaselineFails)
            .contains("renders in no cell")
    );
    let excuses: [fn(&mut Report); 5] = [
        |report| (report.cells[0].resources, report.charts[0].deployed_by) = (0, Some("root".into())),
        |report| (report.cells[0].comparison, report.command) = (Comparison::NoBaseline, "wiring".into()),
        |report| {
            (report.cells[0].comparison, report.cells[0].resources) = (Comparison::MustFail, 0);
            report.charts[0].baseline = BaselineState::NewChart;
        },
        |report| {
            (report.cells[0].resources, report.shard) =
                (0, Some(Shard { index: 1, count: 2, plan: String::new() }))
        },
        |report| (report.cells[0].resources, report.changes) = (0, vec![moved()]),
    ];
    assert_eq!(excuses.map(reasons), [""; 5]);
}

#[test]
fn a_run_that_proves_nothing_does_not_pass_when_merged_with_another_command() {
    let check = concluded(|report| report.cells[0].comparison = Comparison::Excluded);
    let validate = Report { command: "validate".into(), ..Report::default() };
    let whole = Report::merge(vec![check.clone(), validate]).unwrap();
    assert_eq!((whole.verdict, whole.incomplete), (Verdict::Fail, check.incomplete));
}

#[test]
fn the_summary_counts_each_kind() {
    let report = concluded(|report| {
        report.cells.extend(["b", "c"].map(|id| CellRecord {
            id: id.into(),
            validated: 2,
            ..CellRecord::default()
        }));
        report.changes = [Class::Scheduling, Class::Other, Class::Capacity]
            .map(|class| Change { class, ..moved() })
            .into();
        report.findings = vec![
            error(Rule::Schema),
            Finding::new(Rule::Lint, "a").given(Circumstance::Tolerable).graded(None).unwrap(),
            Finding::new(Rule::Lint, "b").graded(Some(Some(Severity::Warning))).unwrap(),
        ];
    });
    let Summary { cells, compared, changes, scheduling_changes, errors, warnings, validated, .. } =
        report.summary;
    assert_eq!(
        [cells, compared, changes, scheduling_changes, errors, warnings, validated],
        [3, 1, 3, 1, 1, 2, 4]
    );
}

#[test]
fn accepting_is_offered_for_what_fails_and_compares() {
    let offered = |edit: fn(&mut Report)| concluded(edit).charts[0].accept.clone();
    let command = Some("chartproof accept a --reason 'WHY'".to_owned());
    assert_eq!(offered(|report| report.changes.push(moved())), command);
    assert_eq!(offered(|report| report.findings.push(error(Rule::Immutable))), command);
    assert_eq!(offered(|report| report.findings.push(error(Rule::Schema))), None);
    assert_eq!(
        offered(|report| report.findings.push(Finding { accepted: true, ..error(Rule::Immutable) })),
        None
    );
    assert_eq!(offered(|report| (report.changes, report.charts[0].base) = (vec![moved()], None)), None);
}
