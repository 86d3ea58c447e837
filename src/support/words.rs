//! Small pieces of English and of shell, and the patterns that users match names with.

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobMatcher};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};

/// What percent-encoding escapes.
pub const NOT_IN_A_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// "1 cell", "2 cells".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first `most` items, and how many were left out.
pub fn some_of<T: AsRef<str>>(items: &[T], most: usize) -> String {
    let shown: Vec<&str> = items.iter().take(most).map(AsRef::as_ref).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// "; did you mean `x`?" when a known word is close to the unknown one, else nothing.
pub fn suggestion<'a>(unknown: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    known
        .into_iter()
        .map(|word| (strsim::jaro_winkler(&unknown.to_lowercase(), &word.to_lowercase()), word))
        .filter(|(likeness, _)| *likeness > 0.82)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map_or_else(String::new, |(_, word)| format!("; did you mean `{word}`?"))
}

/// What a word such as `False` or `no` means where a switch is wanted.
pub fn boolean(word: &str) -> Option<bool> {
    match &*word.to_lowercase() {
        "true" | "yes" | "on" | "y" => Some(true),
        "false" | "no" | "off" | "n" => Some(false),
        _ => None,
    }
}

/// A command line that a POSIX shell splits back into these words.
pub fn shell_line<W: AsRef<str>>(words: impl IntoIterator<Item = W>) -> String {
    let quoted: Vec<String> = words.into_iter().map(|word| shell_word(word.as_ref())).collect();
    quoted.join(" ")
}

/// A command line without a flag and its value.
pub fn without_flag(arguments: &str, flag: &str) -> String {
    let words = shlex::split(arguments).unwrap_or_default();
    let is_dropped = |at: usize| words[at] == flag || at > 0 && words[at - 1] == flag;
    shell_line((0..words.len()).filter(|at| !is_dropped(*at)).map(|at| &words[at]))
}

/// `shlex` would quote every `a=b`.
fn shell_word(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=@+,:".contains(c)) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// A glob for names, in which `*` also crosses `/`.
#[derive(Clone, Debug)]
pub struct Pattern(GlobMatcher);

impl Pattern {
    pub fn new(text: &str) -> Result<Self> {
        let glob = GlobBuilder::new(text).backslash_escape(true).build();
        Ok(Self(glob.with_context(|| format!("`{text}` is not a valid pattern"))?.compile_matcher()))
    }

    pub fn matches(&self, name: &str) -> bool {
        self.text() == name || self.0.is_match(name)
    }

    /// Whether it matches the path or any tail of it, so that `job.yaml` finds a template.
    pub fn matches_tail(&self, path: &str) -> bool {
        self.matches(path) || path.match_indices('/').any(|(at, _)| self.matches(&path[at + 1..]))
    }

    pub fn text(&self) -> &str {
        self.0.glob().glob()
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}

impl Eq for Pattern {}

impl std::hash::Hash for Pattern {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.text().hash(state);
    }
}

impl<'de> serde::Deserialize<'de> for Pattern {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(&String::deserialize(deserializer)?)
            .map_err(|error| serde::de::Error::custom(format!("{error:#}")))
    }
}
