//! Stand-ins for what only the cluster knows: its variables, and what is encrypted.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::manifest::{FieldPath, Lenient, walk_mut};

#[derive(Clone, Debug, Default)]
pub struct Unknown {
    /// What is not known, each with the word that stands in for it; with none, it was left out.
    pub words: BTreeMap<String, Option<String>>,
    /// The variables that are known not to be set, and that have no default.
    pub unset: BTreeSet<String>,
}

impl Unknown {
    /// The word is a valid name, host name and label, so that most templates take it.
    pub fn stand_in(&mut self, what: String, name: &str) -> String {
        let parts = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|part| !part.is_empty());
        let word = format!("unknown-{}", Vec::from_iter(parts).join("-").to_lowercase());
        self.words.insert(what, Some(word.clone()));
        word
    }

    pub fn leave_out(&mut self, what: String) {
        self.words.insert(what, None);
    }

    /// Those whose stand-ins are in the text.
    pub fn used_in(&self, text: &str) -> Self {
        let used =
            self.words.iter().filter(|(_, word)| word.as_ref().is_some_and(|word| text.contains(word)));
        Self { words: used.map(|(what, word)| (what.clone(), word.clone())).collect(), ..Self::default() }
    }

    /// Whether a stand-in is in the text.
    pub fn shows_in(&self, text: &str) -> bool {
        self.words.values().flatten().any(|word| text.contains(word))
    }

    /// Replaces what SOPS has encrypted in a values file, and what helmfile would look up.
    pub fn replace_hidden(&mut self, values: &mut Value, holder: &str) {
        if values["sops"].is_object()
            && let Some(map) = values.as_object_mut()
        {
            map.remove("sops");
        }
        walk_mut(values, &mut FieldPath::default(), &mut |path, value| {
            if is_encrypted(value.text()) || value.text().starts_with("ref+") && value.text().contains("://")
            {
                *value = self.stand_in(format!("{path} in {holder}"), path.last_key()).into();
            }
            true
        });
    }
}

pub fn is_encrypted(text: &str) -> bool {
    text.starts_with("ENC[")
}
