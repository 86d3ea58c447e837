//! Gathers a run's secrets from its renders and its values.

use std::collections::BTreeSet;

use regex::regex;
use serde_json::Value;

use super::MaskedResource;
use super::in_text::secrets_in;
use super::secret_names::{SHORTEST, is_secret_name, may_hold_contents, named_of_any_length, named_secrets};
use super::secrets::Secrets;
use super::spellings;
use super::text::{RANDOM, decoded};
use crate::manifest::{FieldPath, Lenient, Resource, each_node};

/// A shorter secret may be an ordinary word, so it is hidden only inside its Secret.
const SHORTEST_RECURRENCE: usize = 12;
/// The same for one under a key such as `password` that has letters and digits.
const SHORTEST_WITH_DIGITS: usize = 7;
const SECRET_FIELDS: [&str; 2] = ["data", "stringData"];

#[derive(Default)]
pub struct SecretCollector {
    /// What Secrets hold.
    secrets: BTreeSet<String>,
    /// The values under keys such as `password`.
    suspects: BTreeSet<String>,
    /// The same, too short to be told from a word anywhere but in an error.
    very_short: BTreeSet<String>,
    /// Resources and templates, which a report must be able to name even if a secret is the same text.
    names: BTreeSet<String>,
}

impl SecretCollector {
    pub fn add_masked(&mut self, resource: &MaskedResource) {
        self.add(resource);
        self.add(&resource.source);
    }

    pub fn add(&mut self, resource: &Resource) {
        self.names.extend([resource.label(), resource.template.clone()]);
        if !resource.is("Secret") {
            if !resource.is("CustomResourceDefinition") {
                self.add_named(&resource.body, may_hold_contents);
            }
            return;
        }
        for field in SECRET_FIELDS {
            for (key, value) in resource.body[field].entries() {
                let text = value.printed();
                let masked =
                    text.strip_prefix("base64(").and_then(|inner| inner.strip_suffix(')')).map(str::to_owned);
                let plain = if field == "data" { masked.or_else(|| decoded(&text)) } else { None };
                let text = plain.unwrap_or(text);
                if is_secret_name(key) && text.len() >= SHORTEST && !text.contains(RANDOM) {
                    self.suspects.insert(text.clone());
                }
                self.secrets.insert(text);
            }
        }
    }

    /// What a Secret holds, wherever that is.
    pub fn add_text(&mut self, secret: &str) {
        self.secrets.insert(secret.to_owned());
    }

    /// Values under keys such as `password`, which need not reach any Secret.
    pub fn add_values(&mut self, values: &Value) {
        self.add_named(values, |_| true);
        let all = named_of_any_length(&FieldPath::default(), values).into_iter().map(|(_, text)| text);
        self.very_short
            .extend(all.filter(|text| (2..SHORTEST).contains(&text.len()) && text.parse::<u8>().is_err()));
    }

    /// The same in a file that is not YAML, and that helm's error may quote.
    pub fn add_unreadable(&mut self, text: &str) {
        let key_and_value = regex!(r"(?m)([\w.-]+): +(\S.*)$");
        let found = key_and_value.captures_iter(text).filter(|found| is_secret_name(&found[1]));
        self.suspects.extend(found.map(|found| found[2].trim().trim_matches(['"', '\'']).to_owned()));
    }

    fn add_named(&mut self, tree: &Value, counts: impl Fn(&str) -> bool) {
        let found = named_secrets(&FieldPath::default(), tree).into_iter();
        self.suspects.extend(found.filter(|(key, _)| counts(key)).map(|(_, text)| text));
        each_node(tree, |_, node| {
            let inside = secrets_in(node.text()).into_iter().map(|range| &node.text()[range]);
            self.suspects.extend(inside.filter(|text| text.len() >= SHORTEST).map(str::to_owned));
        });
    }

    /// What the command line sets, and a Secret that was added before has in it.
    pub fn add_setting(&mut self, values: &Value) {
        each_node(values, |_, node| {
            let text = if node.is_string() || node.is_number() { node.printed() } else { return };
            let holds_it =
                |secret: &String| *secret == text || text.len() >= SHORTEST && secret.contains(&text);
            if !text.is_empty() && self.secrets.iter().any(holds_it) {
                self.suspects.insert(text);
            }
        });
    }

    pub fn finish(self) -> Secrets {
        let names = self.names.into_iter().collect::<Vec<_>>().join("\n");
        let is_long = |text: &&str| {
            let length = text.trim().replace(RANDOM, "").chars().count();
            let is_no_word = || {
                text.contains(char::is_alphabetic)
                    && text.contains(char::is_numeric)
                    && self.suspects.contains(*text)
            };
            length >= SHORTEST_RECURRENCE || length >= SHORTEST_WITH_DIGITS && is_no_word()
        };
        let mut forms = BTreeSet::new();
        for secret in self.secrets.union(&self.suspects).filter(|secret| !names.contains(secret.trim())) {
            let is_whole = |form: &String| {
                is_long(&secret.as_str())
                    || !secret.contains(RANDOM)
                        && decoded(form).as_ref() == Some(secret)
                        && form.len() >= SHORTEST_RECURRENCE
            };
            forms.extend(spellings::of(secret).into_iter().filter(is_whole));
            // Its lines recur with other indentation.
            forms.extend(secret.lines().map(str::trim).filter(is_long).map(str::to_owned));
        }
        forms.retain(|form| !names.contains(form));
        let suspects = self.suspects.into_iter().filter(|suspect| !names.contains(suspect)).collect();
        Secrets::new(forms, suspects, self.very_short)
    }
}
