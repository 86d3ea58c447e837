//! Tells a secret by the key that it stands under, such as `password`.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::manifest::{FieldPath, Lenient, walk};

/// A shorter value says nothing, even where it is known to be a secret.
pub const SHORTEST: usize = 4;

static SECRET_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        "(?i)(passwords?|passwd|passphrase|(^|[_.-])pass|(?-i:[a-z]Pass)|pwd|tokens?|secret|credentials?",
        "|(api|secret|private|access|license|encryption|auth|signing|master)[_.-]?keys?)",
        "([_.-]?(hash|base|value))?$"
    ))
    .expect("a valid pattern")
});
static FLAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"--([\w.-]+)=([^\s"'$]+)"#).expect("a valid pattern"));

pub fn is_secret_name(key: &str) -> bool {
    // `existingSecret` and `useExistingSecret` name a Secret, and hold none.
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
