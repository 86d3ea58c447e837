//! Flux's `postBuild` substitution: `${name}`, with the part of the shell's operators that Flux has.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail, ensure};
use globset::Glob;

use super::unknown::Unknown;
use crate::manifest::{Reader, Render};
use crate::support::limits;

#[derive(Clone, Debug, Default)]
pub struct Variables {
    /// `None` for one that is encrypted.
    pub values: BTreeMap<String, Option<String>>,
    /// Whether the cluster may have others. If not, an unset variable is empty.
    pub is_open: bool,
}

impl Variables {
    /// Flux works on each resource's text, so a number that was in quotes comes out as a number.
    pub fn substitute(&self, render: &Render, reader: &Reader, unknown: &mut Unknown) -> Result<Render> {
        let mut done = Render::default();
        for chunk in &render.chunks {
            let opts_out = chunk.resources.iter().any(|one| one.tells_flux("substitute", "disabled"));
            if opts_out || !chunk.text.contains('$') {
                done.chunks.push(chunk.clone());
                continue;
            }
            let label = chunk.resources.first().map(|one| one.label()).unwrap_or_default();
            let text = self
                .expand(&chunk.text, unknown, 0)
                .map_err(|error| error.context(format!("Flux cannot substitute in {label}")))?;
            done.chunks.extend(reader.rendered(&text, &chunk.template).chunks);
        }
        Ok(done)
    }

    fn expand(&self, text: &str, unknown: &mut Unknown, depth: usize) -> Result<String> {
        ensure!(depth < limits::NESTING, "variables nest deeper than the limit of {}", limits::NESTING);
        let mut out = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('$') {
            out += before;
            let Some(inside) = after.strip_prefix('{') else {
                out.push('$');
                rest = after.strip_prefix('$').unwrap_or(after);
                continue;
            };
            let Some(end) = closing_brace(inside) else { bail!("a `${{` is never closed") };
            out += &self.evaluate(&inside[..end], unknown, depth)?;
            ensure!(
                out.len() <= limits::DOCUMENT_BYTES,
                "it grows past the limit of {} MiB",
                limits::DOCUMENT_BYTES >> 20
            );
            rest = &inside[end + 1..];
        }
        Ok(out + rest)
    }

    fn evaluate(&self, expression: &str, unknown: &mut Unknown, depth: usize) -> Result<String> {
        let bare = expression.strip_prefix('#').unwrap_or(expression);
        let (name, operation) =
            bare.split_at(bare.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(bare.len()));
        let refusal = || format!("`${{{expression}}}` is no variable; write `$${{` to keep it as it is");
        ensure!(!name.is_empty(), refusal());
        let operation = self.expand(operation, unknown, depth + 1)?;
        let default = [":=", ":-", ":?", ":+", "="].iter().find_map(|sign| operation.strip_prefix(sign));
        ensure!(default.is_some() || apply("", &operation).is_some(), refusal());
        let value = match (self.values.get(name), default) {
            (Some(Some(value)), _) => value.as_str(),
            (None, _) if !self.is_open => {
                unknown.unset.extend(default.is_none().then(|| name.to_owned()));
                ""
            }
            (None, Some(default)) => {
                unknown.leave_out(format!("${{{name}}}, taken at its default"));
                default
            }
            _ => return Ok(unknown.stand_in(format!("${{{expression}}}"), expression)),
        };
        Ok(match default {
            _ if bare != expression => value.len().to_string(),
            Some(default) => if value.is_empty() { default } else { value }.to_owned(),
            None => apply(value, &operation).ok_or_else(|| anyhow!(refusal()))?,
        })
    }
}

fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 0;
    text.match_indices(['{', '}']).map(|(at, _)| at).find(|&at| {
        depth += if text[at..].starts_with('}') { -1 } else { i64::from(text[..at].ends_with('$')) };
        depth < 0
    })
}

/// `None` for an operator that Flux does not have.
fn apply(value: &str, operation: &str) -> Option<String> {
    let signs = ["^^", "^", ",,", ",", "##", "#", "%%", "%", "//", "/#", "/%", "/", ":"];
    let Some(sign) = signs.into_iter().find(|sign| operation.starts_with(sign)) else {
        return operation.is_empty().then(|| value.to_owned());
    };
    let argument = &operation[sign.len()..];
    let (first, rest) = value.split_at(value.chars().next().map_or(0, char::len_utf8));
    let escaped = argument.replace("\\/", "\0");
    let (old, new) = escaped.split_once('/').unwrap_or((&escaped, ""));
    let (old, new) = (old.replace('\0', "/"), new.replace('\0', "/"));
    Some(match sign {
        "^^" => value.to_uppercase(),
        ",," => value.to_lowercase(),
        "^" => first.to_uppercase() + rest,
        "," => first.to_lowercase() + rest,
        "//" => value.replace(&old, &new),
        "/" => value.replacen(&old, &new, 1),
        "/#" => value.strip_prefix(&old).map_or(value.to_owned(), |rest| new + rest),
        "/%" => value.strip_suffix(&old).map_or(value.to_owned(), |rest| rest.to_owned() + &new),
        ":" => {
            let (from, length) =
                argument.split_once(':').map_or((argument, None), |(from, length)| (from, Some(length)));
            let Ok(from) = from.trim().parse::<isize>() else { return Some(value.to_owned()) };
            let from_end = value.chars().count().saturating_sub(from.unsigned_abs());
            let from = if from < 0 { from_end } else { from as usize };
            let length = length.and_then(|length| length.parse().ok()).unwrap_or(usize::MAX);
            value.chars().skip(from).take(length).collect()
        }
        _ => {
            let pattern = Glob::new(argument).ok()?.compile_matcher();
            let mut cuts = Vec::from_iter(value.char_indices().map(|(at, _)| at).chain([value.len()]));
            if matches!(sign, "##" | "%") {
                cuts.reverse();
            }
            let halves = cuts.into_iter().map(|at| value.split_at(at));
            let mut halves =
                halves.map(|(left, right)| if sign.starts_with('#') { (left, right) } else { (right, left) });
            halves.find(|(gone, _)| pattern.is_match(gone)).map_or(value, |(_, kept)| kept).to_owned()
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand(text: &str, is_open: bool) -> Result<String> {
        let values = [("host", Some("eu.web.example")), ("empty", Some("")), ("sealed", None)];
        let values = values.map(|(name, value)| (name.to_owned(), value.map(str::to_owned))).into();
        Variables { values, is_open }.expand(text, &mut Unknown::default(), 0)
    }

    #[test]
    fn the_operators_give_what_a_shell_gives() {
        let expressions = "${host} ${#host} ${host^} ${host^^} ${host:3} ${host:3:3} ${host#*.} ${host##*.} ${host%.*} \
            ${host%%.*} ${host/./-} ${host//./-} ${host/#eu/us} ${host/%example/org} ${empty:=a} \
            ${other:-${host}} x${other}";
        let script = format!("host=eu.web.example empty=; echo {expressions}");
        assert_eq!(expand(expressions, false).unwrap(), duct::cmd!("bash", "-c", script).read().unwrap());
    }

    #[test]
    fn only_braces_make_a_variable_and_a_second_dollar_keeps_them() {
        assert_eq!(expand("$host $${host} 5$", false).unwrap(), "$host ${host} 5$");
        assert!(
            expand("${host", false).is_err()
                && expand("${a.b}", false).is_err()
                && expand("${}", false).is_err()
        );
    }

    #[test]
    fn what_the_cluster_may_set_gets_a_word_of_its_own() {
        assert_eq!(
            expand("${MY_ZONE} ${sealed} ${size:=2}", true).unwrap(),
            "unknown-my-zone unknown-sealed 2"
        );
    }
}
