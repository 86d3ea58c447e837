//! The sections of the upgrade notes that are about the chart's values.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{LONGEST_VALUE, listed};
use crate::manifest::{Lenient, emit};
use crate::model::{ChartRecord, DefaultChange, Detail, Finding, Op, Renamed};
use crate::report::folds::grouped;
use crate::report::prose::code;

pub struct ValueChanges<'a> {
    defaults: &'a [DefaultChange],
    /// The findings about values that had an effect, and no longer have one.
    lost: Vec<&'a Finding>,
}

impl<'a> ValueChanges<'a> {
    pub fn of(chart: &'a ChartRecord, findings: &[&'a Finding]) -> Self {
        let lost = findings.iter().copied().filter(|one| one.detail == Some(Detail::HadEffect));
        Self { defaults: &chart.defaults, lost: lost.collect() }
    }

    /// The old names and the new, of a lost value or of what is in it. Where one key of a map is shown to have
    /// moved, so have those beside it whose defaults went the same way.
    fn renames(&self, lost: &'a Finding) -> BTreeSet<(String, String)> {
        let Some(Renamed { from, to }) = &lost.new_name else { return BTreeSet::new() };
        let key = lost.value.as_deref().unwrap_or_default();
        let new_home =
            from.strip_prefix(key).filter(|rest| !rest.is_empty()).and_then(|rest| to.strip_suffix(rest));
        let beside = new_home.into_iter().flat_map(|home| {
            self.old_keys(key).map(move |own| (format!("{key}.{own}"), format!("{home}.{own}")))
        });
        let is_added =
            |name: &String| self.defaults.iter().any(|one| one.op == Op::Added && one.value == *name);
        beside.filter(|(_, new)| is_added(new)).chain([(from.clone(), to.clone())]).collect()
    }

    /// The keys of a map that has left the defaults.
    fn old_keys(&self, value: &'a str) -> impl Iterator<Item = &'a String> + use<'a> {
        let removed = self.defaults.iter().filter(move |one| one.op == Op::Removed && one.value == value);
        removed.flat_map(|one| one.before.entries()).map(|(key, _)| key)
    }

    pub fn renamed(&self) -> Vec<String> {
        let renamed = BTreeSet::from_iter(self.lost.iter().flat_map(|one| self.renames(one)));
        table(&["if you set", "now set"], renamed.into_iter().map(|(from, to)| vec![code(&from), code(&to)]))
    }

    pub fn removed(&self) -> Vec<String> {
        let is_renamed = |one: &'a Finding| {
            let (value, renames) = (one.value.as_deref().unwrap_or_default(), self.renames(one));
            let has = |name: &str| renames.iter().any(|(from, _)| from == name);
            let mut keys = self.old_keys(value).peekable();
            has(value) || keys.peek().is_some() && keys.all(|key| has(&format!("{value}.{key}")))
        };
        let line = |one: &&Finding| {
            let rest = one.new_name.as_ref().map_or("", |_| ", apart from what is renamed above");
            let within = one
                .only_in
                .as_ref()
                .map(|chart| format!(" in {}", code(chart.rsplit('/').next().unwrap_or(chart))));
            Some(format!("- {}{}{rest}", code(one.value.as_ref()?), within.unwrap_or_default()))
        };
        Vec::from_iter(BTreeSet::from_iter(self.lost.iter().filter(|one| !is_renamed(one)).filter_map(line)))
    }

    pub fn changed_defaults(&self) -> Vec<String> {
        let is_lost = |name: &str| {
            self.lost
                .iter()
                .filter_map(|one| one.value.as_ref())
                .any(|lost| format!("{name}.").starts_with(&format!("{lost}.")))
        };
        let changed = self.defaults.iter().filter(|one| one.op != Op::Added && !is_lost(&one.value));
        let shown = |value: &Value| match emit::inline(value) {
            _ if value.is_null() => "none".to_owned(),
            text if text.len() > LONGEST_VALUE => "see `values.yaml`".into(),
            text => code(&text),
        };
        let groups = grouped(changed.map(|one| ((shown(&one.before), shown(&one.after)), code(&one.value))));
        table(
            &["value", "was", "is now"],
            groups.into_iter().map(|((before, after), names)| vec![names.join(", "), before, after]),
        )
    }

    pub fn added(&self) -> Vec<String> {
        let renamed = Vec::from_iter(self.lost.iter().flat_map(|one| self.renames(one)).map(|(_, new)| new));
        let added = self.defaults.iter().filter(|one| one.op == Op::Added && !renamed.contains(&one.value));
        // Many components often get the same one.
        let by_key =
            grouped(added.map(|one| {
                one.value.rsplit_once('.').map_or((&*one.value, ""), |(parent, key)| (key, parent))
            }));
        let line = |(key, parents): (&str, Vec<&str>)| match parents[..] {
            [_, _, ..] if !parents.contains(&"") => {
                format!("- {} under {}", code(key), listed(parents.into_iter().map(code)))
            }
            _ => format!(
                "- {}",
                listed(
                    parents.into_iter().map(|parent| code(format!("{parent}.{key}").trim_start_matches('.')))
                )
            ),
        };
        by_key.into_iter().map(line).collect()
    }
}

fn table(heads: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Vec<String> {
    let line = |cells: Vec<String>| {
        format!("| {} |", Vec::from_iter(cells.iter().map(|cell| cell.replace('|', "\\|"))).join(" | "))
    };
    let rows = Vec::from_iter(rows.map(line));
    let head = [format!("| {} |", heads.join(" | ")), "|---".repeat(heads.len()) + "|"];
    if rows.is_empty() { rows } else { head.into_iter().chain(rows).collect() }
}
