//! The matrix's `rules`, which give findings other severities.

use anyhow::{Result, anyhow, bail};
use serde_json::Value;

use super::file::{Level, RuleEntry};
use super::parse;
use crate::manifest::Lenient;
use crate::model::{Finding, Rule};
use crate::support::Pattern;

/// Each rule with the resources that it is for, and its level. The last that applies wins.
#[derive(Clone, Debug)]
pub struct Severities(Vec<(Rule, Option<Pattern>, Level)>);

impl Severities {
    /// The finding with the severity that it is given; `None` if it is switched off.
    pub fn grade(&self, finding: Finding) -> Option<Finding> {
        Self::strictest([self], finding)
    }

    /// The same for a finding that belongs to none of several matrices: the strictest that speaks of it decides.
    pub fn strictest<'a>(all: impl IntoIterator<Item = &'a Self>, finding: Finding) -> Option<Finding> {
        let applies = |(rule, resource, _): &&(Rule, Option<Pattern>, Level)| {
            *rule == finding.rule
                && resource.as_ref().is_none_or(|pattern| pattern.matches_tail(&finding.resource))
        };
        let level = all.into_iter().filter_map(|own| Some(own.0.iter().rfind(applies)?.2)).min();
        finding.graded(level.map(Level::severity))
    }

    /// Drops the entries that newly lower a rule that guards pods, and says whether there was any.
    pub(super) fn take_back(&mut self, old: &Self) -> bool {
        let all = self.0.len();
        self.0.retain(|entry @ (rule, _, level)| {
            !rule.record().guards_pods || *level == Level::Error || old.0.contains(entry)
        });
        self.0.len() < all
    }

    pub fn read(entries: &[RuleEntry]) -> Result<Self> {
        fn word<T: serde::de::DeserializeOwned>(value: Value) -> Result<T> {
            serde_json::from_value(value)
                .map_err(|error| anyhow!("rules: {}", parse::explain(&error.to_string())))
        }
        let mut severities = Vec::new();
        for entry in entries {
            let resource = entry.resource.as_ref().map(|pattern| &pattern.0);
            match (entry.rule, entry.severity) {
                (Some(rule), Some(level)) => severities.push((rule, resource.cloned(), level)),
                (None, None) => {}
                _ => bail!("rules: `rule` and `severity` go together"),
            }
            for (name, setting) in &entry.by_rule {
                let rule = word(name.as_str().into())?;
                if !setting.is_object() {
                    severities.push((rule, resource.cloned(), word(setting.clone())?));
                }
                for (resource, level) in setting.entries() {
                    severities.push((rule, Some(Pattern::new(resource)?), word(level.clone())?));
                }
            }
        }
        Ok(Self(severities))
    }
}
