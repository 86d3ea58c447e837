//! A chart's `.helmignore`, read as helm reads it.
//!
//! We apply it ourselves so that a chart at a repository's root is not copied whole, and because
//! a `file://` dependency's own rules apply only when helm packages it. It is not git's dialect.

use std::iter::Peekable;
use std::str::Chars;

use regex::Regex;

use crate::tools::{Failure, Outcome};

struct Rule {
    pattern: Regex,
    negated: bool,
    folders_only: bool,
    whole_path: bool,
}

pub struct HelmIgnore(Vec<Rule>);

impl HelmIgnore {
    pub fn parse(text: &str) -> Outcome<Self> {
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        lines.chain(["templates/.?*"]).map(rule).collect::<Outcome<_>>().map(Self)
    }

    pub fn ignores(&self, path: &str, is_folder: bool) -> bool {
        self.0.iter().any(|rule| {
            let name = if rule.whole_path { path } else { path.rsplit('/').next().unwrap_or(path) };
            // To helm, `!x` ignores everything that is not x.
            ((is_folder || !rule.folders_only) && rule.pattern.is_match(name)) != rule.negated
        })
    }
}

fn rule(line: &str) -> Outcome<Rule> {
    if line.contains("**") {
        return Err(Failure::Refusal(".helmignore: double-star (**) syntax is not supported".into()));
    }
    let pattern = line.strip_prefix('!').unwrap_or(line);
    let bare = pattern.strip_suffix('/').unwrap_or(pattern);
    let malformed = || Failure::Refusal(format!(".helmignore: syntax error in pattern `{line}`"));
    Ok(Rule {
        pattern: translate(bare.strip_prefix('/').unwrap_or(bare)).ok_or_else(malformed)?,
        negated: line.starts_with('!'),
        folders_only: pattern.ends_with('/'),
        whole_path: bare.contains('/'),
    })
}

/// A pattern of Go's `filepath.Match`. Glob crates read `[!a]`, braces and escapes in a class otherwise.
fn translate(glob: &str) -> Option<Regex> {
    let mut rest = glob.chars().peekable();
    let mut pattern = String::new();
    while let Some(c) = rest.next() {
        pattern += &match c {
            '*' => "[^/]*".into(),
            '?' => "[^/]".into(),
            '[' => class(&mut rest)?,
            '\\' => literal(rest.next()?),
            c => literal(c),
        };
    }
    Regex::new(&format!("^{pattern}$")).ok()
}

/// Reads a class from after its `[`.
fn class(rest: &mut Peekable<Chars>) -> Option<String> {
    let bound = |rest: &mut Peekable<Chars>| match rest.next()? {
        '-' | ']' => None,
        '\\' => rest.next(),
        c => Some(c),
    };
    let negation = if rest.next_if_eq(&'^').is_some() { "^" } else { "" };
    // No name holds a NUL. It keeps the class valid when every range is backwards, and so empty.
    let mut ranges = literal('\0');
    loop {
        let low = bound(rest)?;
        let high = if rest.next_if_eq(&'-').is_some() { bound(rest)? } else { low };
        if low <= high {
            ranges += &format!("{}-{}", literal(low), literal(high));
        }
        if rest.next_if_eq(&']').is_some() {
            return Some(format!("[{negation}{ranges}]"));
        }
    }
}

fn literal(c: char) -> String {
    c.escape_unicode().to_string()
}
