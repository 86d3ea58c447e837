//! Regular expressions. Go's dialect is respelled for the `regex` crate, which matches alike.

use std::iter::Peekable;
use std::str::Chars;
use std::sync::Arc;

use regex::{NoExpand, Regex, RegexBuilder, regex};

use super::call::{Call, Function, makes};
use crate::template::runtime::context::Evaluated;
use crate::template::runtime::value::{Data, ListType, Value, fails};

pub const ALL: &[Function] = &[
    makes("regexMatch", "ss", |c| {
        Ok(try_compile(c, c.text(0))?.is_some_and(|pattern| pattern.is_match(c.text(1))).into())
    }),
    makes("mustRegexMatch", "ss", |c| Ok(compiled(c)?.is_match(c.text(1)).into())),
    makes("regexFind mustRegexFind", "ss", |c| {
        Ok(compiled(c)?.find(c.text(1)).map_or("", |found| found.as_str()).into())
    }),
    makes("regexFindAll mustRegexFindAll", "ssi", |c| {
        let pattern = compiled(c)?;
        strings(c, pattern.find_iter(c.text(1)).take(most(c)).map(|found| found.as_str()).collect())
    }),
    makes("regexReplaceAll mustRegexReplaceAll", "sss", |c| {
        c.give(for_replacing(c)?.replace_all(c.text(1), c.text(2)))
    }),
    makes("regexReplaceAllLiteral mustRegexReplaceAllLiteral", "sss", |c| {
        c.give(for_replacing(c)?.replace_all(c.text(1), NoExpand(c.text(2))))
    }),
    makes("regexSplit mustRegexSplit", "ssi", |c| {
        let text = c.text(1);
        let mut parts = Vec::new();
        let mut start = 0;
        let pattern = compiled(c)?;
        // An empty match at either end makes no part.
        let cuts = pattern.find_iter(text).filter(|found| found.end() > 0 && found.start() < text.len());
        for found in cuts.take(most(c).saturating_sub(1)) {
            parts.push(&text[start..found.start()]);
            start = found.end();
        }
        if most(c) > 0 {
            parts.push(&text[start..]);
        }
        strings(c, parts)
    }),
    makes("regexQuoteMeta", "s", |c| c.give(regex!(r"[\\.+*?()|\[\]{}^$]").replace_all(c.text(0), r"\$0"))),
];

fn most(c: &Call) -> usize {
    usize::try_from(c.int(2)).unwrap_or(usize::MAX)
}

fn strings<'a>(c: &Call<'_, 'a>, all: Vec<&'a str>) -> Evaluated<Value<'a>> {
    if all.is_empty() { Ok(Data::List(&[], ListType::NilStrings).into()) } else { c.give_strings(all) }
}

pub fn try_compile(c: &Call, pattern: &str) -> Evaluated<Option<Arc<Regex>>> {
    // Compiling is charged each time, so that the count does not depend on what other traces have left here.
    c.cx.spend(200 + pattern.len() * 8)?;
    let compile =
        || RegexBuilder::new(&respelled(pattern)?).octal(true).size_limit(1 << 22).build().ok().map(Arc::new);
    Ok(c.cx.program.tracer.patterns.get(pattern.to_owned(), compile))
}

fn compiled(c: &Call) -> Evaluated<Arc<Regex>> {
    c.cx.spend(c.text(1).len() / 8)?;
    try_compile(c, c.text(0))?.map_or_else(|| fails("the regular expression is not valid"), Ok)
}

fn for_replacing(c: &Call) -> Evaluated<Arc<Regex>> {
    let pattern = compiled(c)?;
    let copies = c.text(2).matches('$').count().saturating_mul(c.text(1).len());
    let matches = pattern.find_iter(c.text(1)).count();
    c.cx.reserve(matches.saturating_mul(c.text(2).len()).saturating_add(copies))?;
    Ok(pattern)
}

/// In Go, `\d` and the like are ASCII, and punctuation that has no meaning where it stands is literal.
fn respelled(pattern: &str) -> Option<String> {
    let (mut rest, mut out) = (pattern.chars().peekable(), String::new());
    while let Some(c) = rest.next() {
        match c {
            '\\' if rest.next_if_eq(&'Q').is_some() => {
                let after: String = rest.collect();
                let (literal, after) = after.split_once(r"\E").unwrap_or((&after, ""));
                return Some(out + &regex::escape(literal) + &respelled(after)?);
            }
            '\\' => out += &escape(&mut rest)?,
            '[' => out += &class(&mut rest)?,
            '{' => {
                let inside: String = rest.clone().take_while(|&c| c != '}').take(12).collect();
                let is_count = inside.starts_with(|c: char| c.is_ascii_digit())
                    && inside.chars().all(|c| c.is_ascii_digit() || c == ',');
                out += if is_count && rest.clone().nth(inside.len()) == Some('}') { "{" } else { r"\{" };
            }
            c => out.push(c),
        }
    }
    Some(out)
}

fn escape(rest: &mut Peekable<Chars>) -> Option<String> {
    Some(match rest.next()? {
        'd' => "[0-9]".into(),
        'D' => "[^0-9]".into(),
        'w' => "[0-9A-Za-z_]".into(),
        'W' => "[^0-9A-Za-z_]".into(),
        's' => r"[\t\n\f\r ]".into(),
        'S' => r"[^\t\n\f\r ]".into(),
        c @ ('b' | 'B') => format!(r"(?-u:\{c})"),
        c @ ('p' | 'P' | 'x') if rest.peek() == Some(&'{') => {
            format!(r"\{c}{}}}", rest.take_while(|&c| c != '}').collect::<String>())
        }
        '1'..='9' if !rest.peek().is_some_and(char::is_ascii_digit) => return None,
        c if c.is_alphanumeric() => format!(r"\{c}"),
        c => regex::escape(&c.to_string()),
    })
}

/// A class, from after its `[`.
fn class(rest: &mut Peekable<Chars>) -> Option<String> {
    let mut out: String = ['['].into_iter().chain(rest.next_if_eq(&'^')).collect();
    let (mut is_first, mut can_open_range, mut in_range) = (true, false, false);
    loop {
        let piece = match rest.next()? {
            ']' if !is_first => return Some(out + "]"),
            '[' if rest.peek() == Some(&':') => {
                format!("[{}]", rest.take_while(|&c| c != ']').collect::<String>())
            }
            '-' if can_open_range && rest.peek() != Some(&']') => "-".into(),
            '\\' => escape(rest)?,
            c => regex::escape(&c.to_string()),
        };
        is_first = false;
        can_open_range = piece != "-" && !in_range && !piece.starts_with('[');
        in_range = piece == "-";
        out += &piece;
    }
}
