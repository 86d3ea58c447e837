//! Applies the matrix's `mask` and `ignore`.

use serde_json::Value;

use super::text::decoded;
use crate::config::{NoiseRule, NoiseRules};
use crate::manifest::canonical::canonical;
use crate::manifest::{FieldPath, Resource, places, walk_mut};

const MASKED: &str = "<masked>";

impl NoiseRules {
    /// Whether the whole resource is left out.
    pub fn ignores(&self, resource: &Resource) -> bool {
        self.ignore.iter().any(|rule| rule.path.is_none() && rule.select.matches(resource))
    }

    /// Hides parts of a resource, and returns their paths.
    pub fn apply(&self, resource: &mut Resource) -> Vec<FieldPath> {
        let mut hidden = Vec::new();
        for rule in &self.ignore {
            if let Some(path) = rule.path.as_ref().filter(|_| rule.select.matches(resource)) {
                // Last first, so that removing an item does not move the others.
                for path in places(path, resource).into_iter().rev() {
                    path.remove(&mut resource.body);
                    hidden.push(path);
                }
            }
        }
        if !hidden.is_empty() {
            resource.body = canonical(&resource.body);
        }
        for rule in &self.mask {
            if rule.select.matches(resource) {
                let named = rule.path.as_ref().map(|path| places(path, resource));
                for mut path in named.unwrap_or(vec![FieldPath::default()]) {
                    if let Some(value) = path.get_mut(&mut resource.body) {
                        walk_mut(value, &mut path, &mut |path, value| mask(rule, path, value, &mut hidden));
                    }
                }
            }
        }
        hidden
    }
}

/// Returns whether to look inside the value.
fn mask(rule: &NoiseRule, path: &FieldPath, value: &mut Value, hidden: &mut Vec<FieldPath>) -> bool {
    let masked = match (&rule.pattern, value.as_str()) {
        (None, _) => MASKED.to_owned(),
        (Some(pattern), Some(text)) if pattern.is_match(text) => {
            pattern.replace_all(text, MASKED).into_owned()
        }
        (Some(pattern), Some(text)) => match decoded(text).filter(|plain| pattern.is_match(plain)) {
            Some(plain) => format!("base64({})", pattern.replace_all(&plain, MASKED)),
            None => return false,
        },
        (Some(_), None) => return true,
    };
    *value = masked.into();
    hidden.push(path.clone());
    false
}
