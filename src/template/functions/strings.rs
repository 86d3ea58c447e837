//! Functions on strings. Lengths and positions count bytes, as Go's do.

use super::call::{Call, Function, makes};
use crate::template::bytes::bytes;
use crate::template::runtime::context::Evaluated;
use crate::template::runtime::format::{plain, quoted};
use crate::template::runtime::value::{Map, MapType, Value, fails};

pub const ALL: &[Function] = &[
    makes("toString", "a", |c| Ok(c.string_of(c.args[0])?.into())),
    makes("quote", "a*", |c| each_given(c, |arg| Ok(quoted(c.string_of(arg)?, '"', false)))),
    makes("squote", "a*", |c| each_given(c, |arg| Ok(format!("'{}'", plain(c.cx, arg)?)))),
    makes("cat", "a*", |c| each_given(c, |arg| Ok(plain(c.cx, arg)?.into_owned()))),
    makes("indent", "is", |c| indent(c, "")),
    makes("nindent", "is", |c| indent(c, "\n")),
    makes("trim", "s", |c| Ok(c.text(0).trim().into())),
    makes("trimAll trimall", "ss", |c| Ok(c.text(1).trim_matches(|one| c.text(0).contains(one)).into())),
    makes("trimPrefix", "ss", |c| Ok(c.text(1).strip_prefix(c.text(0)).unwrap_or(c.text(1)).into())),
    makes("trimSuffix", "ss", |c| Ok(c.text(1).strip_suffix(c.text(0)).unwrap_or(c.text(1)).into())),
    makes("contains", "ss", |c| Ok(c.text(1).contains(c.text(0)).into())),
    makes("hasPrefix", "ss", |c| Ok(c.text(1).starts_with(c.text(0)).into())),
    makes("hasSuffix", "ss", |c| Ok(c.text(1).ends_with(c.text(0)).into())),
    makes("replace", "sss", |c| {
        c.cx.reserve(c.text(2).matches(c.text(0)).count().saturating_mul(c.text(1).len()))?;
        c.give(c.text(2).replace(c.text(0), c.text(1)))
    }),
    makes("repeat", "is", |c| c.give(repeated(c, c.text(1), c.int(0), 1)?)),
    makes("plural", "ssi", |c| Ok(c.text(usize::from(c.int(2) != 1)).into())),
    makes("trunc", "is", |c| {
        let (length, most) = (bytes(c.text(1)).len() as i64, c.int(0));
        if most < 0 { cut(c, 1, (length + most).max(0), length) } else { cut(c, 1, 0, most.min(length)) }
    }),
    makes("substr", "iis", |c| {
        let (start, end, length) = (c.int(0), c.int(1), bytes(c.text(2)).len() as i64);
        cut(c, 2, start.max(0), if start >= 0 && !(0..=length).contains(&end) { length } else { end })
    }),
    makes("abbrev", "is", |c| abbreviated(c, 1, 0, c.int(0))),
    makes("abbrevboth", "iis", |c| {
        if c.int(0) > 0 && c.int(1) < 7 { Ok(c.args[2]) } else { abbreviated(c, 2, c.int(0), c.int(1)) }
    }),
    // Sprig takes each byte for a character here.
    makes("nospace", "s", |c| {
        let all = bytes(c.text(0));
        let kept: String = all.iter().copied().map(char::from).filter(|one| !one.is_whitespace()).collect();
        if kept.chars().count() == all.len() { Ok(c.args[0]) } else { c.give(kept) }
    }),
    makes("initials", "s", |c| {
        c.give(c.text(0).split_whitespace().map(|word| char::from(bytes(word)[0])).collect::<String>())
    }),
    makes("wrap", "is", |c| wrapped(c, c.text(1), "\n", false)),
    makes("wrapWith", "iss", |c| {
        wrapped(c, c.text(2), if c.text(1).is_empty() { "\n" } else { c.text(1) }, true)
    }),
    makes("splitList", "ss", |c| c.give_strings(split(c.text(1), c.text(0), -1))),
    makes("split", "ss", |c| numbered(c, split(c.text(1), c.text(0), -1))),
    makes("splitn", "sis", |c| numbered(c, split(c.text(2), c.text(0), c.int(1)))),
    makes("join", "sa", |c| {
        let parts = strings(c, 1)?;
        c.cx.reserve(parts.iter().map(|part| part.len() + c.text(0).len()).sum())?;
        c.give(parts.join(c.text(0)))
    }),
    makes("toStrings", "a", |c| c.give_strings(strings(c, 0)?)),
    makes("sortAlpha", "a", |c| {
        let mut all = if c.args[0].is_nil() { vec!["<nil>"] } else { strings(c, 0)? };
        all.sort_unstable();
        c.give_strings(all)
    }),
    makes("base osBase", "s", |c| Ok(base(c.text(0)).into())),
    makes("dir osDir", "s", |c| c.give(clean(&c.text(0)[..c.text(0).rfind('/').map_or(0, |at| at + 1)]))),
    makes("clean osClean", "s", |c| c.give(clean(c.text(0)))),
    makes("ext osExt", "s", |c| {
        let end = c.text(0).rfind(['.', '/']).map(|at| &c.text(0)[at..]);
        Ok(end.filter(|end| end.starts_with('.')).unwrap_or_default().into())
    }),
    makes("isAbs osIsAbs", "s", |c| Ok(c.text(0).starts_with('/').into())),
];

/// The arguments that are not null, spelled and joined.
fn each_given<'a>(c: &Call<'_, 'a>, spell: impl Fn(Value<'a>) -> Evaluated<String>) -> Evaluated<Value<'a>> {
    c.cx.reserve(c.args.iter().filter_map(|arg| arg.as_text()).map(str::len).sum())?;
    let spelled = c.args.iter().filter(|arg| !arg.is_nil()).map(|arg| spell(*arg));
    c.give(spelled.collect::<Evaluated<Vec<_>>>()?.join(" "))
}

/// `uses` is how often the result will be copied.
fn repeated(c: &Call, text: &str, count: i64, uses: usize) -> Evaluated<String> {
    let Ok(count) = usize::try_from(count) else { return fails("negative count") };
    c.cx.reserve(count.saturating_mul(text.len()).saturating_mul(uses))?;
    Ok(text.repeat(count))
}

fn indent<'a>(c: &Call<'_, 'a>, lead: &str) -> Evaluated<Value<'a>> {
    let lines = c.text(1).split('\n');
    let pad = repeated(c, " ", c.int(0), lines.clone().count())?;
    let mut out = String::new();
    for (index, line) in lines.enumerate() {
        out.extend([if index == 0 { lead } else { "\n" }, &pad, line]);
    }
    c.give(out)
}

fn cut<'a>(c: &Call<'_, 'a>, index: usize, start: i64, end: i64) -> Evaluated<Value<'a>> {
    bytes(c.text(index))
        .get(start as usize..end as usize)
        .map_or_else(|| fails("slice bounds out of range"), |part| c.give_bytes(part))
}

/// At most `width` bytes from about `offset` on, with dots for what is left out.
fn abbreviated<'a>(c: &Call<'_, 'a>, index: usize, offset: i64, width: i64) -> Evaluated<Value<'a>> {
    let text = bytes(c.text(index));
    if width < 4 || text.len() as i64 <= width {
        return Ok(c.args[index]);
    }
    let kept = width as usize - 3;
    let parts: [&[u8]; 3] = match (offset.max(0) as usize).min(text.len() - kept) {
        ..=4 => [b"", &text[..kept], b"..."],
        start if start + kept < text.len() => [b"...", &text[start..start + kept - 3], b"..."],
        start => [b"...", &text[start..], b""],
    };
    c.give_bytes(&parts.concat())
}

fn wrapped<'a>(c: &Call<'_, 'a>, text: &str, newline: &str, cuts_words: bool) -> Evaluated<Value<'a>> {
    let (text, width) = (bytes(text), c.int(0).max(1) as usize);
    let (mut rest, mut out) = (&text[..], Vec::new());
    while rest.len() > width {
        let (line, skipped) = match rest[..=width].iter().rposition(|&byte| byte == b' ') {
            _ if rest[0] == b' ' => {
                rest = &rest[1..];
                continue;
            }
            Some(space) => (space, 1),
            None if cuts_words => (width, 0),
            None => match rest.iter().position(|&byte| byte == b' ') {
                Some(space) => (space, 1),
                None => break,
            },
        };
        c.cx.reserve_beyond(out.len(), newline.len())?;
        out.extend(rest[..line].iter().chain(newline.as_bytes()));
        rest = &rest[line + skipped..];
    }
    c.give_bytes(&[&out, rest].concat())
}

/// At most `most` parts, or all if that is negative.
fn split<'a>(text: &'a str, separator: &'a str, most: i64) -> Vec<&'a str> {
    let most = usize::try_from(most).unwrap_or(usize::MAX);
    if !separator.is_empty() {
        return text.splitn(most, separator).collect();
    }
    let starts: Vec<usize> = text.char_indices().map(|(at, _)| at).take(most).chain([text.len()]).collect();
    starts.windows(2).map(|ends| &text[ends[0]..ends[1]]).collect()
}

fn numbered<'a>(c: &Call<'_, 'a>, parts: Vec<&'a str>) -> Evaluated<Value<'a>> {
    c.cx.spend(parts.len())?;
    let entry = |(index, part): (usize, &'a str)| (&*c.cx.bump.alloc_str(&format!("_{index}")), part.into());
    Ok(Map::of(c.cx, MapType::Strings, parts.into_iter().enumerate().map(entry)).into())
}

/// A list's items that are not null, or else the value itself, as strings.
fn strings<'a>(c: &Call<'_, 'a>, index: usize) -> Evaluated<Vec<&'a str>> {
    let items = c.args[index].items(c.cx).unwrap_or(&c.args[index..=index]);
    c.cx.spend(items.len())?;
    items.iter().filter(|item| !item.is_nil()).map(|item| c.string_of(*item)).collect()
}

pub fn base(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit('/').next() {
        _ if path.is_empty() => ".",
        None | Some("") => "/",
        Some(name) => name,
    }
}

fn clean(path: &str) -> String {
    let root = if path.starts_with('/') { "/" } else { "" };
    let mut kept = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        match (part, kept.last()) {
            ("..", Some(&last)) if last != ".." => _ = kept.pop(),
            ("..", None) if root == "/" => {}
            _ => kept.push(part),
        }
    }
    if root.is_empty() && kept.is_empty() { ".".into() } else { root.to_owned() + &kept.join("/") }
}
