//! What, besides its values, a chart's render can depend on.
//!
//! This only decides how often to render. What is random is found by comparing the renders.

use std::collections::BTreeSet;

use super::reach::Reach;
use super::syntax::{Action, Keyword, Template, Term, each_command};
use super::version_use::VersionUse;

/// How two renders of the same input can differ, least troublesome first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Volatility {
    #[default]
    Fixed,
    /// Passwords and keys, which never come out the same twice.
    Fresh,
    /// The order of a map's keys, which usually comes out the same twice.
    Order,
    /// A choice among few values.
    Chance,
}

#[derive(Clone, Debug, Default)]
pub struct Traits {
    pub volatility: Volatility,
    /// Templates that list a map's keys in no fixed order.
    pub unsorted: BTreeSet<String>,
    /// Templates that read the time.
    pub clock: BTreeSet<String>,
    /// Templates that ask the cluster.
    pub lookups: BTreeSet<String>,
    /// Templates that read `.Release.Revision`, which `helm template` always gives as 1.
    pub revisions: BTreeSet<String>,
    /// Whether an upgrade can render differently from an install.
    pub reads_phase: bool,
    /// Whether it runs text that it may have computed, which we cannot read.
    pub runs_text: bool,
    pub version: VersionUse,
    reach: Reach,
}

const FRESH: [&str; 11] = [
    "uuidv4",
    "genCA",
    "genCAWithKey",
    "genPrivateKey",
    "genSelfSignedCert",
    "genSelfSignedCertWithKey",
    "genSignedCert",
    "genSignedCertWithKey",
    "bcrypt",
    "htpasswd",
    "encryptAES",
];
const FRESH_IF_LONG: [&str; 5] = ["randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes"];
const CHANCE: [&str; 2] = ["randInt", "shuffle"];
/// The date functions fall back on the present time when given something that is not a time.
const CLOCK: [&str; 8] =
    ["now", "ago", "date", "dateInZone", "date_in_zone", "htmlDate", "htmlDateInZone", "durationRound"];
/// Functions that can reduce a long random value to a few possibilities.
const NARROWING: [&str; 16] = [
    "trunc",
    "substr",
    "mod",
    "regexFind",
    "regexMatch",
    "contains",
    "hasPrefix",
    "hasSuffix",
    "lt",
    "le",
    "gt",
    "ge",
    "atoi",
    "int",
    "abbrev",
    "len",
];

impl Traits {
    /// Adds what these templates do. They may call those added before.
    pub fn add(&mut self, templates: &[Template]) {
        self.version.add(templates);
        let mut actions = templates.iter().flat_map(|template| &template.actions);
        self.reads_phase |= actions.any(|action| mentions(action, &["IsUpgrade", "IsInstall"]));
        // NOTES.txt can refuse an upgrade, but is no part of the manifests.
        for template in templates.iter().filter(|template| !template.name.ends_with("/NOTES.txt")) {
            let mut holding_random = BTreeSet::new();
            // The scope of each open block.
            let mut scopes: Vec<&str> = Vec::new();
            for action in &template.actions {
                let scope = scopes.last().copied().unwrap_or(&template.name);
                let volatility = self.add_action(&template.name, action, &mut holding_random);
                self.volatility = self.volatility.max(volatility);
                self.reach.add(
                    scope,
                    action,
                    volatility > Volatility::Fresh,
                    !template.name.contains("/templates/"),
                );
                match action.keyword {
                    Keyword::End => drop(scopes.pop()),
                    Keyword::Define => scopes.push(action.defined_name()),
                    Keyword::If | Keyword::With | Keyword::Range if !action.is_else => scopes.push(scope),
                    _ => {}
                }
            }
        }
        self.reach.spread();
    }

    /// Whether two renders of a template may agree although it varies.
    pub fn may_agree_by_luck(&self, template: &str) -> bool {
        self.reach.reaches(template)
    }

    fn add_action<'a>(
        &mut self,
        template: &str,
        action: &'a Action,
        holding_random: &mut BTreeSet<&'a str>,
    ) -> Volatility {
        let terms = action.terms();
        let calls =
            |names: &[&str]| terms.iter().filter_map(|term| term.word()).any(|word| names.contains(&word));
        if mentions(action, &["Revision"]) && mentions(action, &["Release"]) {
            self.revisions.insert(template.to_owned());
        }
        self.runs_text |= calls(&["tpl"]);
        if calls(&["lookup"]) {
            self.lookups.insert(template.to_owned());
        }

        let mut volatility = Volatility::Fixed;
        if calls(&FRESH) || calls(&FRESH_IF_LONG) {
            volatility = Volatility::Fresh;
            holding_random.extend(action.variables.iter().map(String::as_str));
        }
        let uses_random = volatility == Volatility::Fresh
            || terms
                .iter()
                .any(|term| matches!(term, Term::Field(name, _) if holding_random.contains(name.as_str())));
        if calls(&["keys", "values"]) && !calls(&["sortAlpha", "len", "has"]) {
            volatility = Volatility::Order;
            self.unsorted.insert(template.to_owned());
        }
        let mut is_short = false;
        each_command(&action.pipeline, &mut |command| {
            let is_long = match command.get(1) {
                Some(Term::Number(length)) => length.parse().is_ok_and(|length: u32| length >= 5),
                _ => false,
            };
            is_short |= !is_long
                && command.first().and_then(Term::word).is_some_and(|word| FRESH_IF_LONG.contains(&word));
        });
        let reads_clock = calls(&CLOCK);
        if reads_clock {
            self.clock.insert(template.to_owned());
        }
        if is_short || reads_clock || calls(&CHANCE) || uses_random && calls(&NARROWING) {
            volatility = Volatility::Chance;
        }
        volatility
    }
}

/// Whether the action has one of the names as a field, or as a string for `index`.
fn mentions(action: &Action, names: &[&str]) -> bool {
    let terms = action.terms();
    let mut all = terms.iter().flat_map(|term| term.fields().iter().map(String::as_str).chain(term.text()));
    all.any(|name| names.contains(&name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn luck_follows_includes() {
        let files = [
            ("_h.tpl", r#"{{ define "t" }}{{ if 1 }}{{ now }}{{ end }}{{ end }}{{ define "f" }}x{{ end }}"#),
            ("direct.yaml", r#"{{ include "t" . }}"#),
            ("sum.yaml", r#"{{ include (print $.Template.BasePath "/direct.yaml") . }}"#),
            ("computed.yaml", "{{ include .Values.name . }}"),
            ("fixed.yaml", r#"{{ include "f" . }}"#),
        ];
        let mut traits = Traits::default();
        traits.add(
            &files.map(|(name, text)| Template::with_nested(&format!("c/templates/{name}"), text)).concat(),
        );
        let reached =
            |traits: &Traits| files.map(|(name, _)| traits.may_agree_by_luck(&format!("c/templates/{name}")));
        assert_eq!(reached(&traits), [false, true, true, true, false]);
        traits.add(&Template::with_nested("values.yaml", "{{ now }}"));
        assert_eq!(reached(&traits), [true; 5]);
    }

    #[test]
    fn volatility_comes_from_calls_and_not_from_prose() {
        for (text, expected) in [
            ("# the keys are now {{ .Values.keys }} {{/* now */}} {{ \"now\" }}", Volatility::Fixed),
            ("{{ keys .Values.m | sortAlpha }}", Volatility::Fixed),
            ("{{ .Values.p | default (randAlphaNum 32) | b64enc }}", Volatility::Fresh),
            ("{{ tpl \"{{ uuidv4 }}\" . }}", Volatility::Fresh),
            ("{{ range keys .Values.m }}{{ end }}", Volatility::Order),
            ("{{ randNumeric 1 }}", Volatility::Chance),
            ("{{ $x := uuidv4 }}{{ $x | trunc 1 }}", Volatility::Chance),
            ("{{- now | unixEpoch -}}", Volatility::Chance),
        ] {
            let mut traits = Traits::default();
            traits.add(&Template::with_nested("t", text));
            assert_eq!(traits.volatility, expected, "{text}");
        }
    }
}
