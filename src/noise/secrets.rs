//! Keeps the values of Secrets out of reports, wherever they recur.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use regex::Regex;
use serde_json::Value;

use super::MaskedResource;
use super::spellings;
use super::text::{RANDOM, decoded};
use crate::manifest::{FieldPath, Layout, Lenient, Resource, walk, walk_mut};
use crate::support::Digest;

/// What a report shows in place of a secret.
pub const REDACTED: &str = "<redacted>";
/// A shorter secret may be an ordinary word, so it is hidden only inside its Secret.
const SHORTEST_RECURRENCE: usize = 12;
/// The same for one under a key such as `password` that has letters and digits.
const SHORTEST_WITH_DIGITS: usize = 7;
/// A shorter one says nothing, even where it is known to be a secret.
const SHORTEST: usize = 4;
const SECRET_FIELDS: [&str; 2] = ["data", "stringData"];

static SECRET_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        "(?i)(passwords?|passwd|passphrase|(^|[_.-])pass|(?-i:[a-z]Pass)|pwd|tokens?|secret|credentials?",
        "|(api|secret|private|access|license|encryption|auth|signing|master)[_.-]?keys?)([_.-]?(hash|base|value))?$"
    ))
        .expect("a valid pattern")
});
/// In helm's errors, what is in quotes, or after a key or an `=`, may be a piece of a value.
static PIECE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"'([^'\n]+)'|`([^`\n]+)`|"([^"\n]+)"|(?:=|: )([^\s'"`,]+)"#).expect("a valid pattern")
});
/// A line of a values file that is not YAML.
static KEY_AND_VALUE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)([\w.-]+): +(\S.*)$").expect("a valid pattern"));
static FLAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"--([\w.-]+)=([^\s"'$]+)"#).expect("a valid pattern"));
static BASE64_RUN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[A-Za-z0-9+/]{10,}={0,2}").expect("a valid pattern"));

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
            if !resource.is("CustomResourceDefinition") {
                // In a manifest, `secret` is far more often the name of one.
                self.add_named(&resource.body, |key| {
                    let (is_variable, key) =
                        (!key.contains(char::is_lowercase), key.to_lowercase().replace(['-', '_'], ""));
                    is_variable
                        || key.ends_with("clientsecret")
                        || !key.ends_with("secret") && !key.ends_with("secretkey")
                });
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
    }

    /// The same in a file that is not YAML, and that helm's error may quote.
    pub fn add_unreadable(&mut self, text: &str) {
        let found = KEY_AND_VALUE.captures_iter(text).filter(|found| is_secret_name(&found[1]));
        self.suspects.extend(found.map(|found| found[2].trim().trim_matches(['"', '\'']).to_owned()));
    }

    fn add_named(&mut self, tree: &Value, counts: impl Fn(&str) -> bool) {
        let found = named_secrets(&FieldPath::default(), tree).into_iter();
        self.suspects.extend(found.filter(|(key, _)| counts(key)).map(|(_, text)| text));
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
        Secrets { finder: finder(forms), suspects, nearby: None }
    }
}

fn finder(texts: impl IntoIterator<Item = String>) -> AhoCorasick {
    // Building fails only past billions of states, which the size limits rule out. A DFA
    // would take time that grows with the square of a long secret.
    let mut builder = AhoCorasick::builder();
    builder.match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::NoncontiguousNFA));
    builder.build(texts).expect("a bounded automaton")
}

/// The secrets of a run.
#[derive(Clone)]
pub struct Secrets {
    /// Those that are long enough to be hidden anywhere, in each spelling.
    finder: AhoCorasick,
    /// The values under keys such as `password`, of any length.
    suspects: Arc<[String]>,
    /// What the trace shows such values to have become in one template.
    nearby: Option<AhoCorasick>,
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
        let piece = |found: &regex::Captures| {
            let inner = found.iter().skip(1).flatten().next().map_or("", |inner| inner.as_str());
            let (part, is_quoted) = (inner.trim_end_matches("..."), found.get(4).is_none());
            // Go's YAML reader quotes the first seven characters.
            let is_secret = self.is_suspect(part)
                || is_quoted
                    && part.len() >= 6
                    && !is_secret_name(part)
                    && self.suspects.iter().any(|one| one.contains(part));
            match is_secret {
                true => found[0].replacen(inner, REDACTED, 1),
                false if is_quoted => found[0].replacen(inner, &self.hide_in_message(inner), 1),
                false => found[0].to_owned(),
            }
        };
        let text = self.hide_in_text(text, &redacted);
        if self.suspects.is_empty() { text } else { PIECE.replace_all(&text, piece).into_owned() }
    }

    pub fn is_suspect(&self, text: &str) -> bool {
        self.suspects.iter().any(|suspect| suspect == text)
    }

    /// Whether there is anything that [`Self::with_printed`] could add.
    pub fn has_suspects(&self) -> bool {
        !self.suspects.is_empty()
    }

    /// The same, with what some lines have of the values under keys such as `password` that flowed into them.
    pub fn with_printed(&self, lines: &[(String, String)]) -> Self {
        let hidden = |(secret, line): &(String, String)| {
            let spelled =
                Vec::from_iter(spellings::of(secret).into_iter().filter(|form| line.contains(form)));
            // Where a function has made something else of it, that is the line's value.
            let value = line.split_once(": ").map_or(line.trim_start_matches([' ', '-']), |(_, value)| value);
            let value = value.trim().trim_matches(['"', '\'']);
            let is_derived = spelled.is_empty()
                && value.len() >= secret.len()
                && !value.bytes().all(|byte| byte.is_ascii_hexdigit())
                && !line.trim_end().ends_with(':');
            let is_akin = |value: &str| {
                value.to_lowercase().contains(&secret.to_lowercase())
                    || strsim::sorensen_dice(value, secret) > 0.3
            };
            let encoded = BASE64_RUN.find_iter(line).map(|run| run.as_str().to_owned());
            let encoded = Vec::from_iter(
                encoded.filter(|run| decoded(run).is_some_and(|plain| plain.contains(secret))),
            );
            spelled.into_iter().chain(encoded).chain((is_derived && is_akin(value)).then(|| value.to_owned()))
        };
        let all =
            BTreeSet::from_iter(lines.iter().filter(|(secret, _)| self.is_suspect(secret)).flat_map(hidden));
        Self { nearby: (!all.is_empty()).then(|| finder(all)), ..self.clone() }
    }

    pub fn hide_in_text(&self, text: &str, cover: Replacement) -> String {
        let text = replace(&self.finder, text, cover);
        let Some(nearby) = &self.nearby else { return text };
        // Such a secret may be short, so it is not looked for inside words, nor in what stands for another.
        let (mut out, is_word) = (String::new(), |c: char| c.is_alphanumeric() || c == '<');
        nearby.replace_all_with(&text, &mut out, |found, secret, out| {
            let is_word_like = secret.len() < 8 && secret.chars().all(char::is_alphabetic);
            let is_inside = is_word_like
                && (text[..found.start()].ends_with(is_word)
                    || text[found.end()..].starts_with(char::is_alphanumeric));
            out.push_str(&if is_inside || text[..found.start()].ends_with('<') {
                secret.to_owned()
            } else {
                cover(secret)
            });
            true
        });
        out
    }

    /// For what was stored when fewer secrets were known: equal to the same value as it would be stored now.
    pub fn hide_throughout(&self, value: &Value, cover: Replacement) -> Value {
        let mut value = value.clone();
        walk_mut(&mut value, &mut FieldPath::default(), &mut |_, node| {
            self.hide_scalar(node, cover);
            true
        });
        value
    }

    fn hide_scalar(&self, value: &mut Value, cover: Replacement) {
        if value.is_string() || value.is_number() {
            let hidden = self.hide_in_text(&value.printed(), cover);
            if hidden != value.printed() {
                *value = hidden.into();
            }
        }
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
            // These name a Secret or its key.
            let is_reference = matches!(
                keys[..],
                [.., "secretName"] | [.., "secretKeyRef" | "secretRef" | "imagePullSecrets", _]
            );
            if !is_reference || !self.is_suspect(value.text()) {
                self.hide_scalar(value, cover);
            }
            if !keys.is_empty() && is_secret_name(path.last_key()) && self.is_suspect(&value.printed()) {
                *value = cover(&value.printed()).into();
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
    SECRET_KEY.is_match(key) && !key.contains("xisting") && !key.contains("PullSecret")
}

/// The values in a tree that stand under a key such as `password`, each with that key. `at` is where the tree is.
pub fn named_secrets(at: &FieldPath, tree: &Value) -> Vec<(String, String)> {
    let mut found = Vec::new();
    walk(tree, &mut at.clone(), &mut |path, node| {
        // A variable has its name beside its value.
        let (name, value) = node["name"].as_str().zip(node.get("value")).unzip();
        let value = value.unwrap_or(node);
        let text = if value.is_string() || value.is_number() { value.printed() } else { return true };
        let key = name.unwrap_or_else(|| match path.keys()[..] {
            [.., outer, "value" | "plain"] => outer,
            [.., outer @ ("passwords" | "tokens"), inner] if !inner.to_lowercase().contains("name") => outer,
            _ => path.last_key(),
        });
        let flags =
            FLAG.captures_iter(if text.contains("--") { &text } else { "" }).map(|flag| flag.extract().1);
        for [key, text] in [[key, &*text]].into_iter().chain(flags) {
            let is_file =
                text.starts_with('/') && text[1..].contains('/') && !text.contains(char::is_uppercase);
            let is_reference = is_file || ["$(", "${", "{{"].iter().any(|start| text.starts_with(start));
            if text.len() >= SHORTEST
                && !is_reference
                && !matches!(text, "true" | "false")
                && is_secret_name(key)
            {
                found.push((key.to_owned(), text.to_owned()));
            }
        }
        true
    });
    found
}
