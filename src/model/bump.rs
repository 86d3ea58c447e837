//! Whether a chart's version has risen enough for what changed. It is advice, and fails nothing.

use indexmap::IndexSet;
use semver::Version;

use super::{Bump, Change, ChartRecord, Class, Detail, Finding, Op, Report, Rule, Severity, VersionBump};
use crate::support::parse_version;

impl Bump {
    fn between(old: &Version, new: &Version) -> Self {
        match () {
            () if new < old => Self::None,
            // What leads up to a release may change in any way.
            () if new.major > old.major || !old.pre.is_empty() && old != new => Self::Major,
            () if new.minor > old.minor => Self::Minor,
            () if new.patch > old.patch => Self::Patch,
            () => Self::None,
        }
    }

    /// Whether the step between two versions tells users that they may have to act.
    pub fn announces_breaks(old: &str, new: &str) -> bool {
        let Some((old, new)) = parse_version(old).zip(parse_version(new)) else { return false };
        let step = |version: &Version| (version.major, if version.major == 0 { version.minor } else { 0 });
        let leads_up_to_one = !old.pre.is_empty() && old.patch == 0 && (old.major == 0 || old.minor == 0);
        let is_same_release = (old.major, old.minor, old.patch) == (new.major, new.minor, new.patch);
        step(&new) > step(&old) || leads_up_to_one && is_same_release && new > old
    }
}

impl Report {
    /// `None` for a release, whose values may be the cause, and where the version is set only when publishing.
    pub(super) fn bump_of(&self, chart: &ChartRecord) -> Option<VersionBump> {
        let (base, head) = chart.base_chart.as_ref().zip(chart.head_chart.as_ref())?;
        let (old, new) = (parse_version(&base.version)?, parse_version(&head.version)?);
        let is_placeholder =
            old == new && (!new.pre.is_empty() || (new.major, new.minor, new.patch) == (0, 0, 0));
        if chart.deployed_by.is_some() || base.name != head.name || new < old || is_placeholder {
            return None;
        }
        let made = Bump::between(&old, &new);
        let (witnessed, plain): (Vec<_>, Vec<_>) =
            self.changes.iter().filter(|one| one.chart == chart.name).partition(|one| one.witness.is_some());
        let changes = plain.into_iter().chain(witnessed).filter_map(of_change);
        let findings = self.findings.iter().filter(|one| one.chart == chart.name).filter_map(of_finding);
        let all = Vec::from_iter(findings.chain(changes));
        let needed = all.iter().map(|(needed, _)| *needed).max()?;
        let reasons = IndexSet::<_>::from_iter(
            all.into_iter().filter(|(own, _)| *own == needed).map(|(_, reason)| reason),
        );
        let needed = match needed {
            Bump::Major if new.major == 0 => Bump::Minor,
            _ if new.major == 0 => Bump::Patch,
            needed => needed,
        };
        Some(VersionBump { made, needed, because: reasons[0].clone(), reasons: Vec::from_iter(reasons) })
    }
}

/// The bump that a finding calls for, and why.
fn of_finding(finding: &Finding) -> Option<(Bump, String)> {
    let Finding { rule, resource, value, .. } = finding;
    let because = match rule.record().breaks {
        _ if finding.preexisting || finding.detail == Some(Detail::NewValue) => return None,
        _ if finding.detail == Some(Detail::HadEffect) => {
            format!("the value `{}` no longer has an effect", value.as_ref()?)
        }
        _ if finding.severity != Severity::Error => return None,
        Some(because) => because.replace("{}", resource),
        None if finding.refuses.is_some() => "an upgrade with the old values fails".to_owned(),
        None => match rule {
            Rule::Render => "values that worked no longer render".to_owned(),
            Rule::Schema | Rule::Admission => format!("{resource} is refused with values that worked"),
            Rule::BrokenReference | Rule::InvalidContent | Rule::NotApplied => {
                format!("{resource} stops working")
            }
            Rule::LostWiring | Rule::Unproved => return Some((Bump::Minor, "pods may move".to_owned())),
            _ => return None,
        },
    };
    Some((Bump::Major, because))
}

fn of_change(change: &Change) -> Option<(Bump, String)> {
    let needed = match change.class {
        Class::Version => return None,
        Class::Workload if change.op == Op::Removed && change.witness.is_none() => Bump::Major,
        Class::Scheduling | Class::Workload => Bump::Minor,
        _ if change.path.is_empty() => Bump::Minor,
        _ => Bump::Patch,
    };
    Some((needed, format!("{} {}", change.resource, change.summary)))
}
