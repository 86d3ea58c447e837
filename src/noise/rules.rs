//! The matrix's `mask` and `ignore`, for noise that repeating a render does not reveal.

use regex::Regex;
use serde_json::Value;

use super::text::decoded;
use crate::manifest::canonical::canonical;
use crate::manifest::path::{Path, walk_mut};
use crate::manifest::resource::Resource;
use crate::manifest::select::{Select, places};

const MASKED: &str = "<masked>";

/// Part of some resources. With no path it is the whole of each.
#[derive(Clone, Debug, Default)]
pub struct Rule {
    pub select: Select,
    pub path: Option<Path>,
    /// Only the text that matches, rather than the whole value.
    pub pattern: Option<Regex>,
}

#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// Values that are replaced; whether the field exists is still compared.
    pub mask: Vec<Rule>,
    /// Fields and resources that are left out.
    pub ignore: Vec<Rule>,
}

impl Rules {
    /// Whether the whole resource is left out.
    pub fn ignores(&self, resource: &Resource) -> bool {
        self.ignore.iter().any(|rule| rule.path.is_none() && rule.select.matches(resource))
    }

    /// Hides parts of a resource, and returns their paths.
    pub fn apply(&self, resource: &mut Resource) -> Vec<Path> {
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
                let paths =
                    rule.path.as_ref().map_or_else(|| vec![Path::default()], |path| places(path, resource));
                for mut path in paths {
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
fn mask(rule: &Rule, path: &Path, value: &mut Value, hidden: &mut Vec<Path>) -> bool {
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
