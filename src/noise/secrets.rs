//! Keeps the values of Secrets out of reports, wherever they recur.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::utf8_percent_encode;
use regex::Regex;
use serde_json::Value;

use super::MaskedResource;
use super::text::{RANDOM, decoded};
use crate::manifest::{FieldPath, Layout, Lenient, Resource, walk, walk_mut};
use crate::support::{Digest, NOT_IN_A_URL};

/// What a report shows in place of a secret.
pub const REDACTED: &str = "<redacted>";
/// A shorter secret may be an ordinary word, so it is hidden only inside its Secret.
const SHORTEST_RECURRENCE: usize = 12;
const SECRET_FIELDS: [&str; 2] = ["data", "stringData"];

static SECRET_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?i)(password|passwd|token|secret|credentials?|(api|secret|private|access)_?key)$")
        .expect("a valid pattern")
});
static BASE64_RUN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[A-Za-z0-9+/]{16,}={0,2}").expect("a valid pattern"));

/// Gathers secrets from renders.
#[derive(Default)]
pub struct SecretCollector {
    secrets: BTreeSet<String>,
    suspects: BTreeSet<String>,
    names: BTreeSet<String>,
}

impl SecretCollector {
    pub fn add_masked(&mut self, resource: &MaskedResource) {
        for resource in [resource, &*resource.source] {
            self.add(resource);
        }
    }

    pub fn add(&mut self, resource: &Resource) {
        for name in [&resource.label(), &resource.template] {
            if !self.names.contains(name) {
                self.names.insert(name.clone());
            }
        }
        if !resource.is("Secret") {
            return;
        }
        for field in SECRET_FIELDS {
            for (_, value) in resource.body[field].entries() {
                let text = value.printed();
                let masked =
                    text.strip_prefix("base64(").and_then(|inner| inner.strip_suffix(')')).map(str::to_owned);
                let plain = if field == "data" { masked.or_else(|| decoded(&text)) } else { None };
                self.secrets.extend(spellings(plain.as_deref().unwrap_or(&text)));
            }
        }
    }

    /// Values under keys such as `password`. When nothing renders, no Secret can tell us of them,
    /// yet helm's error may quote them.
    pub fn add_values(&mut self, values: &Value) {
        walk(values, &mut FieldPath::default(), &mut |path, value| {
            let key = path.last_key();
            if value.is_string() && SECRET_KEY.is_match(key) && !key.contains("xisting") {
                self.suspects.extend(spellings(value.text()));
            }
            true
        });
    }

    pub fn finish(self) -> Secrets {
        let names = self.names.into_iter().collect::<Vec<_>>().join("\n");
        let finder = |texts: &mut dyn Iterator<Item = &String>| {
            let texts = texts.filter(|text| !names.contains(text.as_str()));
            // Building fails only past billions of states, which the size limits rule out. A DFA
            // would take time that grows with the square of a long secret.
            AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .kind(Some(AhoCorasickKind::NoncontiguousNFA))
                .build(texts)
                .expect("a bounded automaton")
        };
        Secrets {
            in_manifests: finder(&mut self.secrets.iter()),
            in_messages: finder(&mut self.secrets.union(&self.suspects)),
        }
    }
}

/// The forms in which a secret turns up elsewhere.
fn spellings(secret: &str) -> Vec<String> {
    let trimmed = secret.trim();
    if trimmed.replace(RANDOM, "").chars().count() < SHORTEST_RECURRENCE {
        let encoded = STANDARD.encode(secret);
        return Vec::from_iter(
            (encoded.len() >= SHORTEST_RECURRENCE && !secret.contains(RANDOM)).then_some(encoded),
        );
    }
    let json = Value::from(trimmed).to_string();
    let mut forms = vec![trimmed.to_owned(), STANDARD.encode(secret), json[1..json.len() - 1].to_owned()];
    let in_url = utf8_percent_encode(trimmed, NOT_IN_A_URL).to_string();
    forms.extend([in_url.replace("%20", "+"), trimmed.replace('\'', r"'\''"), trimmed.replace('\'', "''")]);
    // Its lines recur with other indentation.
    let lines = trimmed.lines().map(str::trim);
    forms.extend(
        lines.filter(|line| line.replace(RANDOM, "").len() >= SHORTEST_RECURRENCE).map(str::to_owned),
    );
    forms
}

/// The secrets of a run.
pub struct Secrets {
    in_manifests: AhoCorasick,
    in_messages: AhoCorasick,
}

/// What to show for a secret.
pub type Replacement<'a> = &'a dyn Fn(&str) -> String;

pub fn redacted(_secret: &str) -> String {
    REDACTED.to_owned()
}

/// For files that must notice when a secret changes.
pub fn digested(secret: &str) -> String {
    format!("<secret {}>", Digest::of(["secret", secret]).short())
}

impl Secrets {
    /// Hides secrets in a message or a command line.
    pub fn hide_in_message(&self, text: &str) -> String {
        replace(&self.in_messages, text, &redacted)
    }

    /// Hides secrets in a value that stands at `path` in a resource.
    pub fn hide(&self, layout: &Layout, path: &FieldPath, value: &mut Value, cover: Replacement) {
        let is_secret = layout.built_in && layout.kind == "Secret";
        walk_mut(value, &mut path.clone(), &mut |path, value| {
            let keys = path.keys();
            // Anything else in a Secret may be a value that was indented wrongly.
            let is_value = is_secret
                && !matches!(keys[..], [] | ["apiVersion" | "kind" | "type" | "immutable" | "metadata", ..]);
            if is_value && (keys.len() > 1 || !value.is_object()) {
                if value != RANDOM && value != "" {
                    *value = cover(&value.printed()).into();
                }
                return false;
            }
            if matches!(keys[..], ["kind" | "apiVersion"] | [.., "metadata", "name" | "namespace"])
                || layout.scheduling_field(path).is_some()
            {
                return false;
            }
            if let Value::String(text) = value {
                *text = replace(&self.in_manifests, text, cover);
            }
            true
        });
    }
}

fn replace(finder: &AhoCorasick, text: &str, cover: Replacement) -> String {
    if finder.patterns_len() == 0 {
        return text.to_owned();
    }
    let mut out = String::new();
    finder.replace_all_with(text, &mut out, |_, secret, out| {
        out.push_str(&cover(secret));
        true
    });
    let inside_base64 = |run: &regex::Captures| match decoded(&run[0]) {
        Some(plain) if finder.is_match(&plain) => cover(&run[0]),
        _ => run[0].to_owned(),
    };
    BASE64_RUN.replace_all(&out, inside_base64).into_owned()
}

pub fn is_secret_name(key: &str) -> bool {
    SECRET_KEY.is_match(key)
}
