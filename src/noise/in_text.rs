//! Finds the secrets that a text gives away by their place in it, such as the password in a URL.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Regex, regex};

use super::secret_names::{is_reference, is_secret_name, may_hold_contents};

/// A quoted text, or a word. A backslash before the quote is that of JSON around it.
const VALUE: &str = r#"(?:\\?"(?<double>[^"\n]*[^"\\\n])\\?"|'(?<single>[^'\n]+)'|(?<secret>[^\s"'`\\]+))"#;

/// Where a pattern has the group `name`, that must be a name such as `password`.
static PATTERNS: LazyLock<[Regex; 16]> = LazyLock::new(|| {
    [
        r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----\s*(?<secret>(?s:.+?))\s*(?:-----END|\z)".to_owned(),
        // Digits and a slash after the colon are a port and a path.
        r#"://[^\s/:@"']*:(?<secret>[^\s/"']+|[0-9]*[^\s0-9/"'][^\s"'@]*)@"#.into(),
        r"://(?<secret>[\w-]{16,})@".into(),
        r#"(?:^|\s)(?:-u|--user)[ =]["']?[^\s:"']+:(?<secret>[^\s"']*[^\s0-9"'][^\s"']*)"#.into(),
        r"(?:PASSWORD|IDENTIFIED BY) +'(?<secret>[^'\n]+)'".into(),
        r#"(?:name|key)="(?<name>[\w.-]+)" +value="(?<secret>[^"\n]+)""#.into(),
        // In a header, or in YAML's flow style; and in a block of YAML.
        r#"(?:["{]|, )(?<name>[\w.-]+): +(?<secret>[^\s"',}]+)["',}]"#.into(),
        r"(?<name>[\w.-]+): [|>][-+]?\r?\n[ \t]+(?<secret>\S[^\r\n]*)".into(),
        // A variable as Kubernetes writes one, in YAML or JSON, and a list under a name.
        format!(r#"\b(?:name|key)"?: *"?(?<name>[\w.-]+)"?,?\s*"?value"?: *{VALUE}"#),
        r"(?<name>[\w.-]+):[ \t]*\r?\n[ \t]*- (?<secret>[^\s:]+(?:\r?\n[ \t]*- [^\s:]+)*)(?:\r?\n|\z)".into(),
        // Go's address of a database has no scheme.
        r#"\b\w+:(?<secret>[^\s/"':]+)@(?:tcp|unix)\("#.into(),
        r#"(?i:authorization\W{1,6}(?:basic|token|bearer)|(?-i:Bearer))[ ]+(?<secret>[\w.~+/=-]{6,})"#.into(),
        // In a command, or as the next item of a list.
        format!(r#"(?:^|[\s"'\[,])--?(?<name>\w[\w.-]*)(?:["']?,\s*|["']?\r?\n\s*- +| +\\\r?\n\s*| +){VALUE}"#),
        // A line of a configuration file, whose value may have spaces.
        r#"(?m)^[ \t]*(?:export |- )?(?<name>[\w.-]+)(?:[ \t]*=|:[ \t])[ \t]*(?<secret>[^\s"'][^\r\n]*?)\s*$"#
            .into(),
        format!(r"(?m)^[ \t]*(?<name>requirepass|masterauth|\w*(?i:password|passwd))[ \t]+{VALUE}[ \t;\r]*$"),
        r"<(?<name>[\w.-]+)>(?<secret>[^<\n]+)</".into(),
    ]
    // With all of Unicode's letters, building these would take longer than a small run does.
    .map(|pattern| pattern.replace(r"\w", "[[:word:]]").replace(r"\W", "[[:^word:]]").replace(r"\b", r"(?-u:\b)"))
    .map(|pattern| Regex::new(&pattern).expect("a valid pattern"))
});

static ASSIGNED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("^{VALUE}")).expect("a valid pattern"));

/// Where the secrets are, in order and apart.
pub fn secrets_in(text: &str) -> Vec<Range<usize>> {
    let value = |found: &regex::Captures| {
        ["secret", "double", "single"].iter().find_map(|group| found.name(group)).map(|one| one.range())
    };
    let is_named = |found: &regex::Captures| {
        let name = found.name("name").map(|name| name.as_str());
        name.is_none_or(|name| is_secret_name(name) && may_hold_contents(name))
    };
    let mut all = Vec::new();
    for pattern in PATTERNS.iter() {
        let mut from = 0;
        while let Some(found) = pattern.captures_at(text, from) {
            all.extend(value(&found).filter(|_| is_named(&found)));
            // What was taken for the value of a harmless flag may be the next flag.
            from = found.name("name").unwrap_or(found.get_match()).end();
        }
    }
    // Names are found apart from their values, since one assignment may be the value of another.
    let assignment = regex!(r#"(?<name>[\w.-]+)(?:\\?["']?[ \t]*=>?|\\?["']:|:(?<quote>[ \t]+["']))[ \t]*"#);
    for found in assignment.captures_iter(text).filter(is_named) {
        let start = found.name("quote").map_or(found.get_match().end(), |quote| quote.end() - 1);
        let range = ASSIGNED.captures(&text[start..]).as_ref().and_then(value);
        all.extend(range.map(|range| start + range.start..start + range.end));
    }
    all.retain(|range| is_contents(&text[range.clone()]));
    all.sort_by_key(|range| (range.start, std::cmp::Reverse(range.end)));
    all.dedup_by(|later, earlier| {
        let overlaps = later.start < earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
    all
}

/// Not a reference, another flag, the start of a block, or what already stands for a secret.
fn is_contents(text: &str) -> bool {
    let is_placeholder =
        ["<redacted>", "<secret", "<random>", "<masked>"].iter().any(|one| text.contains(one));
    !is_reference(text) && !is_placeholder && !text.starts_with("--") && text.contains(char::is_alphanumeric)
}
