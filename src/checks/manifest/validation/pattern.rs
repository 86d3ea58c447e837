//! A CRD's `pattern`, which is in Go's dialect.

use std::sync::LazyLock;

use regex::{Captures, Regex, regex};
use serde_json::json;

use crate::support::Memo;

#[derive(Clone)]
pub enum Pattern {
    /// JSON Schema reads it as Go does, so the validator can apply it.
    Portable,
    /// Only Go reads it so, and we apply this translation ourselves.
    GoOnly(Regex),
    Unreadable,
}

impl Pattern {
    pub fn of(text: &str) -> Self {
        static KNOWN: LazyLock<Memo<String, Pattern>> = LazyLock::new(Memo::default);
        KNOWN.get(text.to_owned(), || {
            let go_only = regex!(r"\[:|\(\?[^:]|\\[AzQ]|\\[pP][^{]");
            if !go_only.is_match(text) && jsonschema::draft4::new(&json!({"pattern": text})).is_ok() {
                return Self::Portable;
            }
            // A quotation, and a dash after a class: Go takes both literally.
            let literals = regex!(r"\\Q(.*?)\\E|(\\[wds])-|\\.");
            let translated =
                literals.replace_all(text, |found: &Captures| match (found.get(1), found.get(2)) {
                    (Some(quoted), _) => regex::escape(quoted.as_str()),
                    (_, Some(class)) => format!(r"{}\-", class.as_str()),
                    _ => found[0].to_owned(),
                });
            Regex::new(&translated).map_or(Self::Unreadable, Self::GoOnly)
        })
    }
}
