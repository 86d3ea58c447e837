//! Tells a secret by the key that it stands under, such as `password`.

use std::sync::LazyLock;

use regex::{Regex, regex};
use serde_json::Value;

use crate::manifest::{FieldPath, Lenient, walk};

/// A shorter value says nothing, even where it is known to be a secret.
pub const SHORTEST: usize = 4;

static SECRET_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        "(?i)(passwords?|passwd|passphrase|requirepass|masterauth|(^|[_.-])pass|(?-i:[a-z]Pass)|pwd|bindpw|rootpw|tokens?|secret|credentials?",
        "|(api|secret|private|access|license|encryption|auth|signing|master)[_.-]?keys?)",
        "([_.-]?(hash|base|value))?$"
    ))
    .expect("a valid pattern")
});
/// A key such as `passwordAdmin` or `API_KEY_PROD`, with what follows the telling word.
static QUALIFIED_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        "(?i:password|passwd|passphrase|token|(?:api|secret|private|access)[_-]?key|client[_-]?secret)",
        "((?:[_.-]|[A-Z][a-z]|[0-9])[A-Za-z0-9_-]*)$"
    ))
    .expect("a valid pattern")
});

/// Starts of words that make a key describe a secret and not hold one, as in `passwordFile` or `tokenTTL`.
const ABOUT_A_SECRET: &str = "name key secret ref file path dir uri url endpoint env var from source field header param \
    attr property id length size min max polic enable disable auth authentication login type mode method algo format encry encod expir ttl \
    time valid age period interval duration seconds reset rotat cache limit count audience scope issuer request review \
    volume mount command cmd provider store prefix pattern regex stdin change";

pub fn is_secret_name(key: &str) -> bool {
    let is_about = |word: regex::Match| {
        let word = word.as_str().to_lowercase();
        // `min` is one, and `minio` is not.
        let fits = |start: &str| {
            word.strip_prefix(start).is_some_and(|rest| start.len() > 4 || matches!(rest, "" | "s"))
        };
        ABOUT_A_SECRET.split(' ').any(fits)
    };
    let words = regex!("[A-Z]?[a-z]+|[A-Z]+");
    let is_qualified =
        || QUALIFIED_KEY.captures(key).is_some_and(|found| !words.find_iter(&found[1]).any(is_about));
    // `existingSecret` and `useExistingSecret` name a Secret, and hold none.
    (SECRET_KEY.is_match(key) || is_qualified()) && !key.contains("xisting") && !key.contains("PullSecret")
}

/// In a manifest, a key that ends in `secret` far more often has the name of a Secret than its contents.
pub fn may_hold_contents(key: &str) -> bool {
    let is_variable = !key.contains(char::is_lowercase);
    // Configuration files spell their settings with underscores, and Kubernetes never does.
    let is_setting = key.contains('_') && key.ends_with("key");
    let key = key.to_lowercase().replace(['-', '_'], "");
    is_variable
        || is_setting
        || key.ends_with("clientsecret")
        || !key.ends_with("secret") && !key.ends_with("secretkey")
}

/// Whether the text says where a secret is, or whether there is one.
pub fn is_reference(text: &str) -> bool {
    let is_file = text.starts_with('/') && text[1..].contains('/') && !text.contains(char::is_uppercase);
    let is_variable =
        text.strip_prefix('$').is_some_and(|name| name.chars().all(|c| c.is_ascii_uppercase() || c == '_'));
    is_file
        || is_variable
        || ["$(", "${", "{{", "$__"].iter().any(|start| text.starts_with(start))
        || matches!(text, "true" | "false" | "null")
}

/// The values in a tree that stand under a key such as `password`, each with that key. `at` is where the tree is.
pub fn named_secrets(at: &FieldPath, tree: &Value) -> Vec<(String, String)> {
    let mut found = named_of_any_length(at, tree);
    found.retain(|(_, text)| text.len() >= SHORTEST);
    found
}

pub fn named_of_any_length(at: &FieldPath, tree: &Value) -> Vec<(String, String)> {
    let mut found = Vec::new();
    let mut add = |key: &str, value: &Value| {
        if (value.is_string() || value.is_number()) && is_secret_name(key) {
            let text = value.printed();
            if !is_reference(&text) {
                found.push((key.to_owned(), text));
            }
        }
    };
    walk(tree, &mut at.clone(), &mut |path, node| {
        for pair in node.items().windows(2) {
            let flag = pair[0].text().strip_prefix('-').filter(|flag| !flag.contains([' ', '=']));
            if let Some(flag) = flag.filter(|_| !pair[1].text().starts_with("--")) {
                add(flag.trim_start_matches('-'), &pair[1]);
            }
        }
        // A variable has its name beside its value.
        let (name, value) = node["name"].as_str().zip(node.get("value")).unzip();
        let key = name.unwrap_or_else(|| match path.keys()[..] {
            [.., outer, "value" | "plain"] => outer,
            [.., outer @ ("passwords" | "tokens"), inner] if !inner.to_lowercase().contains("name") => outer,
            [.., outer @ "password", inner] if is_secret_name(&format!("{outer}.{inner}")) => outer,
            _ => path.last_key(),
        });
        add(key, value.unwrap_or(node));
        true
    });
    found
}
