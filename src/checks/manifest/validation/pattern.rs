//! A CRD's `pattern`, which is in Go's dialect.

use std::sync::LazyLock;

use regex::{Captures, Regex};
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

static GO_ONLY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[:|\(\?[^:]|\\[AzQ]|\\[pP][^{]").expect("a valid pattern"));
/// A quotation, and a dash after a class: Go takes both literally.
static LITERALS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\\Q(.*?)\\E|(\\[wds])-|\\.").expect("a valid pattern"));

impl Pattern {
    pub fn of(text: &str) -> Self {
        static KNOWN: LazyLock<Memo<String, Pattern>> = LazyLock::new(Memo::default);
        KNOWN.get(text.to_owned(), || {
            if !GO_ONLY.is_match(text) && jsonschema::draft4::new(&json!({"pattern": text})).is_ok() {
                return Self::Portable;
            }
            let translated =
                LITERALS.replace_all(text, |found: &Captures| match (found.get(1), found.get(2)) {
                    (Some(quoted), _) => regex::escape(quoted.as_str()),
                    (_, Some(class)) => format!(r"{}\-", class.as_str()),
                    _ => found[0].to_owned(),
                });
            Regex::new(&translated).map_or(Self::Unreadable, Self::GoOnly)
        })
    }
}
