//! Says how a masked value is generated, its recipe, so that generating it another way is a change.

use serde_json::Value;

use super::text::{RANDOM, decoded};
use crate::manifest::{FieldPath, Lenient};
use crate::template::certificate_arguments;

type HasCharacter = fn(char) -> bool;

/// Base64's own marks come and go by luck, so they are in no class.
const CLASSES: [(&str, HasCharacter); 4] = [
    ("small letters", |c| c.is_ascii_lowercase()),
    ("capitals", |c| c.is_ascii_uppercase()),
    ("digits", |c| c.is_ascii_digit()),
    ("marks", |c| c.is_ascii_punctuation() && !"+/=".contains(c)),
];

/// The masked body, with a recipe after each mask. `traced` are the tracer's variants of it.
pub fn describe(body: &Value, varying: &[FieldPath], traced: &[Value]) -> Value {
    let mut described = body.clone();
    // In a list that is shuffled, a position holds another item each time.
    let is_steady =
        |path: &&FieldPath| !varying.iter().any(|above| above != *path && path.starts_with(above));
    for path in varying.iter().filter(is_steady) {
        let samples: Option<Vec<String>> =
            traced.iter().map(|variant| path.get(variant).map(Lenient::printed)).collect();
        if let (Some(Value::String(masked)), Some(samples)) = (path.get_mut(&mut described), samples)
            && masked.contains(RANDOM)
        {
            *masked += &format!(" ({})", recipe(samples));
        }
    }
    described
}

/// The recipe at the end of a described value.
pub fn recipe_in(value: &Value) -> Option<&str> {
    let (_, end) = value.as_str()?.rsplit_once(RANDOM)?;
    end.rsplit_once(" (")?.1.strip_suffix(')')
}

fn recipe(samples: Vec<String>) -> String {
    let samples = samples.iter().map(|sample| decoded(sample)).collect::<Option<_>>().unwrap_or(samples);
    let encoded =
        samples[0].split(|c: char| !c.is_ascii_alphanumeric() && !"+/=".contains(c)).filter_map(decoded);
    let texts = [samples[0].clone()].into_iter().chain(encoded);
    let certificates = Vec::from_iter(texts.flat_map(|text| certificate_arguments(&text)));
    if !certificates.is_empty() {
        return format!("a certificate for {}", certificates.join("; and for "));
    }
    let samples: Vec<Vec<char>> = samples.iter().map(|sample| sample.chars().collect()).collect();
    let length = samples[0].len();
    if samples.iter().any(|sample| sample.len() != length) {
        return "of no fixed length".into();
    }
    let column = |at: usize| samples.iter().map(move |sample| sample[at]);
    let varying: Vec<char> =
        (0..length).filter(|&at| column(at).any(|c| c != samples[0][at])).flat_map(column).collect();
    let classes = CLASSES.iter().filter(|(_, has)| varying.iter().copied().any(has)).map(|(name, _)| *name);
    format!("{length} characters, with random {}", Vec::from_iter(classes).join(", "))
}
