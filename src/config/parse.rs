//! Reads a settings file into typed structs, with errors that name the line and suggest a key.

use anyhow::{Result, anyhow, bail};
use regex::{Captures, regex};
use serde::de::DeserializeOwned;

use crate::manifest::yaml;
use crate::support::suggestion;

pub fn parse<T: DeserializeOwned + Default>(text: &str) -> Result<T> {
    // Our own reader goes first: it bounds the input, and serde_yaml keeps the last of repeated keys.
    let mut documents = yaml::parse(text, 1)?;
    documents.retain(|document| !document.value.is_null());
    let document = match &documents[..] {
        [] => return Ok(T::default()),
        [document] => document,
        _ => bail!("it has {} documents; put each in a file of its own", documents.len()),
    };
    // `y` and `on` are one key to Kubernetes, but two to serde_yaml.
    if let Some(duplicate) =
        document.duplicates.iter().find(|duplicate| !matches!(duplicate.path.last_key(), "true" | "false"))
    {
        let [first, second] = duplicate.lines;
        bail!("line {second}: duplicate key `{}`, first on line {first}", duplicate.path);
    }
    // The other documents are empty, and serde_yaml would count them.
    let lines = text
        .split_inclusive('\n')
        .map(|line| if line.trim_end() == "---" && !text.starts_with('%') { "\n" } else { line });
    let text = quote_versions(&lines.collect::<String>());
    let parsed = if text.contains("<<:") { with_merges(&text) } else { serde_yaml::from_str(&text) };
    parsed.map_err(|error| anyhow!(explain(&error.to_string())))
}

/// Left as a number, `1.30` would reach us as 1.3 wherever its type is not known beforehand.
fn quote_versions(text: &str) -> String {
    let lists = regex!(r#"kube_versions"?:(?:\s*&\S+)?(?:[\s\[\],0-9.v"'-]|#.*)*"#);
    let words = regex!(r#""[^"\n]*"|'[^'\n]*'|[^\s\[\],]+"#);
    let quote = |word: &Captures| match word[0].split_once('.') {
        Some((major, minor)) if major.parse::<u8>().is_ok() && minor.parse::<u16>().is_ok() => {
            format!("\"{}\"", &word[0])
        }
        _ => word[0].to_owned(),
    };
    let in_list = |list: &Captures| {
        let (key, versions) = list[0].split_at(list[0].find(':').unwrap_or_default());
        // A vendor's suffix ends the match early; such a version is a string already.
        let is_cut = list[0].ends_with(|c: char| c.is_ascii_digit())
            && text[list.get_match().end()..].starts_with('+');
        if is_cut { list[0].to_owned() } else { format!("{key}{}", words.replace_all(versions, quote)) }
    };
    lists.replace_all(text, in_list).into_owned()
}

fn with_merges<T: DeserializeOwned>(text: &str) -> serde_yaml::Result<T> {
    let mut value: serde_yaml::Value = serde_yaml::from_str(text)?;
    value.apply_merge()?;
    let merged = serde_yaml::to_string(&value)?;
    // The lines are those of the merged text, so only the path of an error is kept.
    serde_yaml::from_str(&merged).map_err(|error| {
        serde::de::Error::custom(error.to_string().split(" at line ").next().unwrap_or_default())
    })
}

pub fn explain(error: &str) -> String {
    let unknown = regex!(r"(?s)^(.*)unknown (field|variant) `([^`]*)`, (.*?)( at line \d+ column \d+)?$");
    let Some(parts) = unknown.captures(error) else { return error.to_owned() };
    let known: Vec<&str> = parts[4].split('`').skip(1).step_by(2).collect();
    let advice = match suggestion(&parts[3], known.iter().copied()) {
        none if none.is_empty() => format!("; the choices are {}", known.join(", ")),
        suggestion => suggestion,
    };
    let what = if &parts[2] == "field" { "key" } else { "value" };
    let place = parts.get(5).map_or("", |place| place.as_str());
    format!("{}unknown {what} `{}`{place}{advice}", &parts[1], &parts[3])
}
