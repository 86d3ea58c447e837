//! What is shown or stored in place of a secret.

use regex::regex;
use serde_json::Value;

use crate::support::Digest;

/// What a report shows in place of a secret.
pub const REDACTED: &str = "<redacted>";
const UNDIGESTED: &str = "<secret>";

/// What to show for a secret.
pub type Replacement<'a> = &'a dyn Fn(&str) -> String;

pub fn redacted(_secret: &str) -> String {
    REDACTED.to_owned()
}

/// For files that must notice when a secret changes.
pub fn digested(secret: &str) -> String {
    format!("<secret {}>", Digest::of(["secret", secret]).short())
}

/// For a secret that git does not have. A digest of a short one can be guessed.
pub fn undigested(_secret: &str) -> String {
    UNDIGESTED.to_owned()
}

/// The text without those of its digests that are `private`: ours, a checksum, or the hash that kustomize adds to a name.
pub fn without_digests(text: &str, is_private: impl Fn(&str) -> bool) -> String {
    let digest = regex!(r"<secret [0-9a-f]+>|\b(?:[0-9a-f]{8,}|[24-9bcdfghkmt]{10})\b");
    let replace =
        |found: &regex::Captures| if is_private(&found[0]) { UNDIGESTED } else { &found[0] }.to_owned();
    digest.replace_all(text, replace).into_owned()
}

/// Whether two stored values are the same, where one may have digests that the other was denied.
pub fn is_same_but_for_digests(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::String(a), Value::String(b)) if a.contains(UNDIGESTED) || b.contains(UNDIGESTED) => {
            a == UNDIGESTED || b == UNDIGESTED || without_digests(a, |_| true) == without_digests(b, |_| true)
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same_but_for_digests(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_same_but_for_digests(a, b)))
        }
        _ => a == b,
    }
}
