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
    pub fn grade(&self, mut finding: Finding) -> Option<Finding> {
        let applies = |(rule, resource, _): &&(Rule, Option<Pattern>, Level)| {
            *rule == finding.rule
                && resource.as_ref().is_none_or(|pattern| pattern.matches_tail(&finding.resource))
        };
        if let Some((_, _, level)) = self.0.iter().rfind(applies) {
            finding.severity = level.severity()?;
        }
        Some(finding)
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
