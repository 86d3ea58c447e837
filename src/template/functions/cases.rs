//! Functions that change the case of letters.

use super::call::{Call, Function, makes};
use crate::template::runtime::context::Evaluated;
use crate::template::runtime::value::Value;

pub const ALL: &[Function] = &[
    makes("upper", "s", |c| each(c, |_, one| upper(one))),
    makes("lower", "s", |c| each(c, |_, one| lower(one))),
    makes("title", "s", |c| each(c, |before, one| if ends_word(before) { upper(one) } else { one })),
    makes("untitle", "s", |c| each(c, |before, one| if before.is_whitespace() { lower(one) } else { one })),
    makes("swapcase", "s", |c| each(c, |_, one| if one.is_uppercase() { lower(one) } else { upper(one) })),
    makes("snakecase", "s", |c| c.give(joined(c.text(0), '_'))),
    makes("kebabcase", "s", |c| c.give(joined(c.text(0), '-'))),
    makes("camelcase", "s", |c| c.give(camel(c.text(0)))),
];

/// Go maps one character to one, so `ß` stays.
fn upper(c: char) -> char {
    Some(c.to_uppercase()).filter(|all| all.len() == 1).and_then(|mut all| all.next()).unwrap_or(c)
}

fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

fn ends_word(c: char) -> bool {
    if c.is_ascii() { !c.is_ascii_alphanumeric() && c != '_' } else { c.is_whitespace() }
}

/// Changes each character, given the one before it.
fn each<'a>(c: &Call<'_, 'a>, change: fn(char, char) -> char) -> Evaluated<Value<'a>> {
    let before = [' '].into_iter().chain(c.text(0).chars());
    c.give(before.zip(c.text(0).chars()).map(|(before, one)| change(before, one)).collect::<String>())
}

fn is_separator(c: char) -> bool {
    c == '-' || c == '_' || c.is_whitespace()
}

#[derive(Clone, Copy, PartialEq)]
enum Word {
    Capital,
    Small,
    Number,
    Separator,
    Punctuation,
    Other,
}

fn kind(c: char) -> Word {
    match c {
        _ if is_separator(c) => Word::Separator,
        _ if c.is_uppercase() => Word::Capital,
        _ if c.is_lowercase() => Word::Small,
        _ if c.is_numeric() => Word::Number,
        _ if c.is_ascii_punctuation() && !"$+<=>^`|~".contains(c) => Word::Punctuation,
        _ => Word::Other,
    }
}

/// Runs of one kind, in which a capital goes with the small letters after it: `HTTP`, `Server`.
fn words(text: &str) -> Vec<(Word, String)> {
    let all: Vec<char> = text.chars().collect();
    let mut words: Vec<(Word, String)> = Vec::new();
    for (at, &c) in all.iter().enumerate() {
        let opens =
            kind(c) == Word::Capital && all.get(at + 1).is_some_and(|&next| kind(next) == Word::Small);
        let before = at.checked_sub(1).map(|before| kind(all[before]));
        let goes_on = before == Some(kind(c)) || (before, kind(c)) == (Some(Word::Capital), Word::Small);
        match words.last_mut() {
            Some((_, word)) if !opens && goes_on => word.push(c),
            _ => words.push((kind(c), c.into())),
        }
    }
    words
}

/// A number goes with the small letters after it, or else with the word before it: `Bld4Floor3rd`
/// is `bld4_floor_3rd`.
fn joined(text: &str, separator: char) -> String {
    let words = words(text);
    let mut out = String::new();
    let mut follows_number = false;
    for (at, (kind, word)) in words.iter().enumerate() {
        let is_apart = |kind: &Word| matches!(kind, Word::Separator | Word::Punctuation);
        let is_glued = match kind {
            Word::Small => follows_number,
            Word::Number => follows_number || words.get(at + 1).is_none_or(|(next, _)| *next != Word::Small),
            _ => false,
        };
        if at > 0 && !is_glued && !is_apart(kind) && !is_apart(&words[at - 1].0) {
            out.push(separator);
        }
        out.extend(word.chars().map(|c| if is_separator(c) { separator } else { lower(c) }));
        follows_number = *kind == Word::Number || follows_number && *kind == Word::Small;
    }
    out
}

/// One separator is dropped from between two words; those at the ends stay.
fn camel(text: &str) -> String {
    let all: Vec<char> = text.chars().collect();
    let mut out = String::new();
    let first = all.iter().position(|&c| !is_separator(c)).unwrap_or(all.len());
    let mut in_capitals = false;
    for (at, &c) in all.iter().enumerate() {
        let opens = at == first || at > first && is_separator(all[at - 1]);
        in_capitals = c.is_uppercase() && (opens || in_capitals);
        let precedes_word = all.get(at + 1).is_some_and(|&next| !is_separator(next));
        match c {
            _ if is_separator(c) && at > first && precedes_word => {}
            _ if opens => out.push(upper(c)),
            _ if in_capitals => out.push(lower(c)),
            _ => out.push(c),
        }
    }
    out
}
