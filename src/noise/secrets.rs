//! Keeps the values of Secrets out of reports, wherever they recur.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use regex::{Regex, regex};
use serde_json::Value;

use super::in_text::secrets_in;
use super::replacement::{REDACTED, Replacement, redacted};
use super::secret_names::{is_secret_name, may_hold_contents, named_secrets};
use super::spellings;
use super::text::{RANDOM, decoded};
use crate::manifest::{FieldPath, Layout, Lenient, walk_mut};

static BASE64_RUN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[A-Za-z0-9+/]{10,}={0,2}").expect("a valid pattern"));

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
    suspects: Arc<BTreeSet<String>>,
    very_short: BTreeSet<String>,
    /// What the trace shows such values to have become in one template.
    nearby: Option<AhoCorasick>,
}

impl Secrets {
    pub(super) fn new(
        spellings: BTreeSet<String>,
        suspects: BTreeSet<String>,
        very_short: BTreeSet<String>,
    ) -> Self {
        Self { finder: finder(spellings), suspects: Arc::new(suspects), very_short, nearby: None }
    }

    /// Hides secrets in a message or a command line.
    pub fn hide_in_message(&self, text: &str) -> String {
        // In helm's errors, what is in quotes, or after a key or an `=`, may be a piece of a value.
        let pieces = regex!(r#"'([^'\n]+)'|`([^`\n]+)`|"([^"\n]+)"|(?:=|: )([^\s'"`,]+)"#);
        let piece = |found: &regex::Captures| {
            let inner = found.iter().skip(1).flatten().next().map_or("", |inner| inner.as_str());
            let part = inner.trim_end_matches("...");
            let is_quoted = found.get(4).is_none();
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
        if self.suspects.is_empty() { text } else { pieces.replace_all(&text, piece).into_owned() }
    }

    /// The same for helm's errors, where a chart may put a password among any other words.
    pub fn hide_in_error(&self, text: &str) -> String {
        let text = self.hide_in_message(text);
        let is_glue = |c: char| c.is_alphanumeric() || "<_/".contains(c);
        let mut out = String::new();
        let suspects = self
            .suspects
            .iter()
            .chain(&self.very_short)
            .filter(|one| !is_secret_name(one) && text.contains(*one));
        finder(suspects.cloned()).replace_all_with(&text, &mut out, |found, secret, out| {
            let is_inside =
                text[..found.start()].ends_with(is_glue) || text[found.end()..].starts_with(is_glue);
            out.push_str(if is_inside { secret } else { REDACTED });
            true
        });
        out
    }

    /// With the values under keys such as `password` in resources that no cell renders.
    pub fn with_named<'a>(&self, bodies: impl Iterator<Item = &'a Value>) -> Self {
        let named = bodies.flat_map(|body| named_secrets(&FieldPath::default(), body));
        let mut all = self.clone();
        for (_, text) in named.filter(|(key, text)| may_hold_contents(key) && !self.is_suspect(text)) {
            Arc::make_mut(&mut all.suspects).insert(text);
        }
        all
    }

    pub fn is_suspect(&self, text: &str) -> bool {
        self.suspects.contains(text)
    }

    /// Whether there is anything that [`Self::with_printed`] could add.
    pub fn has_suspects(&self) -> bool {
        !self.suspects.is_empty()
    }

    /// Also hides what the values under keys such as `password` became. Each comes with a line that it reached.
    pub fn with_printed(&self, lines: &[(String, String)]) -> Self {
        let suspect = lines.iter().filter(|(secret, _)| self.is_suspect(secret));
        let all = BTreeSet::from_iter(suspect.flat_map(|(secret, line)| forms_in_line(secret, line)));
        Self { nearby: (!all.is_empty()).then(|| finder(all)), ..self.clone() }
    }

    pub fn hide_in_text(&self, text: &str, cover: Replacement) -> String {
        let text = self.hide_known(text, cover);
        let (mut out, mut done) = (String::new(), 0);
        for range in secrets_in(&text) {
            out += &text[done..range.start];
            done = range.end;
            out += &cover(&text[range]);
        }
        out + &text[done..]
    }

    fn hide_known(&self, text: &str, cover: Replacement) -> String {
        let text = replace(&self.finder, text, cover);
        let Some(nearby) = &self.nearby else { return text };
        // Such a secret may be short, so it is not looked for inside words, nor in what stands for another.
        let is_word = |c: char| c.is_alphanumeric() || c == '<';
        let mut out = String::new();
        nearby.replace_all_with(&text, &mut out, |found, secret, out| {
            let is_word_like = secret.len() < 8 && secret.chars().all(char::is_alphabetic);
            let is_inside = is_word_like
                && (text[..found.start()].ends_with(is_word)
                    || text[found.end()..].starts_with(char::is_alphanumeric));
            let is_kept = is_inside || text[..found.start()].ends_with('<');
            out.push_str(&if is_kept { secret.to_owned() } else { cover(secret) });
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
            // An argument follows its flag, and a variable's value its name.
            let is_named = is_secret_name(path.last_key())
                || keys.iter().any(|key| matches!(*key, "args" | "command"))
                || keys.ends_with(&["env", "value"]);
            if is_named && (value.is_string() || value.is_number()) && self.is_suspect(&value.printed()) {
                *value = cover(&value.printed()).into();
            }
            true
        });
    }
}

/// The parts of a rendered line that give the secret away.
fn forms_in_line(secret: &str, line: &str) -> Vec<String> {
    let mut forms = Vec::from_iter(spellings::of(secret).into_iter().filter(|form| line.contains(form)));
    // Where a function has made something else of it, that is the line's value.
    let value = line.split_once(": ").map_or(line.trim_start_matches([' ', '-']), |(_, value)| value);
    let value = value.trim().trim_matches(['"', '\'']);
    let is_derived = forms.is_empty()
        && value.len() >= secret.len()
        && !value.bytes().all(|byte| byte.is_ascii_hexdigit())
        && !line.trim_end().ends_with(':');
    let is_similar = || {
        value.to_lowercase().contains(&secret.to_lowercase()) || strsim::sorensen_dice(value, secret) > 0.3
    };
    if is_derived && is_similar() {
        forms.push(value.to_owned());
    }
    let encoded = BASE64_RUN.find_iter(line).map(|run| run.as_str().to_owned());
    forms.extend(encoded.filter(|run| decoded(run).is_some_and(|plain| plain.contains(secret))));
    forms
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
