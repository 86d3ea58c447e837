//! Masks the tokens in which several renders of one string differ, and nothing else.
//!
//! The result must not depend on which random values came up. So whole tokens are masked, and
//! things with a structure that random values share in part (certificates, timestamps, base64)
//! count as one token.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use data_encoding::BASE64;
use regex::Regex;

/// What stands for a value that varies.
pub const RANDOM: &str = "<random>";
/// What begins text whose words vary only in their order.
const UNORDERED: &str = "<in any order>";
/// Fewer characters than this may agree by luck.
const LEAST_FIXED: usize = 3;
/// A run of base64 this long is a key or a certificate, and not a path.
const BLOB: usize = 200;

static STRUCTURED: LazyLock<Regex> = LazyLock::new(|| {
    let pem = r"-----(?<pem>(?:\n|\r|\\n)[A-Za-z0-9+/=\s\\]+)-----END";
    let date = "[0-9]{4}[-/.][0-9]{2}[-/.][0-9]{2}";
    let clock = r"[0-9]{2}[:.-][0-9]{2}(?:[:.-][0-9]{2}(?:\.[0-9]+)?)?";
    let time = format!("(?<time>{date}[T _-]{clock})");
    Regex::new(&format!("{pem}|{time}|(?<base64>[A-Za-z0-9+/]{{12,}}={{0,2}})")).expect("a valid pattern")
});

pub fn is_masked(text: &str) -> bool {
    text.contains(RANDOM) || text.contains(UNORDERED)
}

pub fn in_base64(text: &str) -> String {
    BASE64.encode(text.as_ref())
}

/// The text that base64 holds, if it is text.
pub fn decoded(text: &str) -> Option<String> {
    let plain = String::from_utf8(BASE64.decode(text.as_ref()).ok()?).ok()?;
    plain.chars().all(|c| !c.is_control() || c.is_ascii_whitespace()).then_some(plain)
}

/// What the samples have in common, with [`RANDOM`] for the rest.
pub fn mask(samples: &[&str]) -> String {
    if samples.iter().all(|sample| *sample == samples[0]) {
        return samples[0].to_owned();
    }
    if let Some(masked) = encoded(samples).or_else(|| reordered(samples)) {
        return masked;
    }
    let tokens: Vec<Vec<&str>> = samples.iter().map(|sample| tokenise(sample)).collect();
    let mut out = String::new();
    // Spans still to do, last first: recursion could go as deep as the text is long.
    let mut pending: Vec<Vec<&[&str]>> = vec![tokens.iter().map(Vec::as_slice).collect()];
    while let Some(mut spans) = pending.pop() {
        while all_same(spans.iter().map(|span| span.first())) {
            out.push_str(spans[0][0]);
            spans.iter_mut().for_each(|span| *span = &span[1..]);
        }
        let whole = spans[0];
        while all_same(spans.iter().map(|span| span.last())) {
            spans.iter_mut().for_each(|span| *span = &span[..span.len() - 1]);
        }
        if spans[0].len() < whole.len() {
            pending.push(vec![&whole[spans[0].len()..]]);
        }
        if let Some(positions) = anchor(&spans) {
            let part = |range: &dyn Fn(usize, usize) -> Range<usize>| {
                spans.iter().zip(&positions).map(|(span, &at)| &span[range(at, span.len())]).collect()
            };
            pending.extend([part(&|at, end| at + 1..end), part(&|at, _| at..at + 1), part(&|at, _| 0..at)]);
        } else if spans.iter().any(|span| !span.is_empty()) {
            out.push_str(&varying(&spans));
        }
    }
    out
}

/// Whether every span has a token there, and it is the same one.
fn all_same<T: PartialEq>(mut tokens: impl Iterator<Item = Option<T>>) -> bool {
    let first = tokens.next().flatten();
    first.is_some() && tokens.all(|token| token == first)
}

fn encoded(samples: &[&str]) -> Option<String> {
    let plain: Vec<String> =
        samples.iter().map(|sample| decoded(sample).filter(|_| sample.len() >= 8)).collect::<Option<_>>()?;
    let masked = mask(&plain.iter().map(String::as_str).collect::<Vec<_>>());
    Some(if masked == RANDOM { masked } else { format!("base64({masked})") })
}

/// Samples with the same lines or words in another order, as unsorted `keys` gives. Keeping them,
/// sorted, lets a new key show.
fn reordered(samples: &[&str]) -> Option<String> {
    let sorted = |split: &dyn Fn(&str) -> Vec<String>| {
        let mut all = samples.iter().map(|sample| {
            let mut parts = split(sample);
            parts.sort();
            parts
        });
        let first = all.next()?;
        all.all(|parts| parts == first).then_some(first)
    };
    let words = |text: &str| {
        let words = text.split(|c: char| c.is_whitespace() || ",;|[]{}\"".contains(c));
        let words = words.filter(|word| !word.is_empty());
        words.flat_map(|word| word.split_inclusive(['=', ':'])).map(str::to_owned).collect()
    };
    match sorted(&|text| text.lines().map(str::to_owned).collect()) {
        Some(lines) => Some(format!("{UNORDERED}\n{}\n", lines.join("\n"))),
        None => Some(format!("{UNORDERED} {}", sorted(&words)?.join(" "))),
    }
}

fn tokenise(text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut done = 0;
    for found in STRUCTURED.captures_iter(text) {
        let blob = found.name("base64").filter(|run| run.len() >= BLOB || decoded(run.as_str()).is_some());
        if let Some(token) = found.name("pem").or(found.name("time")).or(blob) {
            words_and_marks(&text[done..token.start()], &mut tokens);
            tokens.push(token.as_str());
            done = token.end();
        }
    }
    words_and_marks(&text[done..], &mut tokens);
    tokens
}

fn words_and_marks<'a>(mut text: &'a str, tokens: &mut Vec<&'a str>) {
    while let Some(first) = text.chars().next() {
        let word = text.find(|c: char| !c.is_alphanumeric()).unwrap_or(text.len());
        let (token, rest) = text.split_at(word.max(first.len_utf8()));
        tokens.push(token);
        text = rest;
    }
}

fn is_word(token: &str) -> bool {
    token.chars().all(char::is_alphanumeric)
}

/// Where a fixed word stands between two varying parts, in each span.
fn anchor(spans: &[&[&str]]) -> Option<Vec<usize>> {
    /// A long word alone, or a short one with its neighbours.
    fn places<'a>(span: &'a [&'a str]) -> HashMap<&'a [&'a str], Vec<usize>> {
        let mut places: HashMap<_, Vec<usize>> = HashMap::new();
        for (at, token) in span.iter().enumerate() {
            let key = if token.len() >= LEAST_FIXED {
                span.get(at..=at)
            } else {
                at.checked_sub(1).and_then(|from| span.get(from..at + 2))
            };
            if let Some(key) = key {
                places.entry(key).or_default().push(at);
            }
        }
        places
    }
    let all: Vec<_> = spans.iter().map(|span| places(span)).collect();
    let everywhere = all[0].iter().filter(|(key, here)| {
        all.iter().all(|other| other.get(*key).is_some_and(|there| there.len() == here.len()))
    });
    // Of the safest kind, the one nearest the middle, so that long texts halve.
    let (key, _) = everywhere
        .min_by_key(|(key, here)| (key.len(), here[here.len() / 2].abs_diff(spans[0].len() / 2), here[0]))?;
    Some(all.iter().map(|places| places[key][places[key].len() / 2]).collect())
}

/// Masks spans that share no token, keeping letters glued to the random part, as in `userX7f2`.
fn varying(spans: &[&[&str]]) -> String {
    let texts: Vec<String> = spans.iter().map(|span| span.concat()).collect();
    let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    if let Some(masked) = encoded(&texts) {
        return masked;
    }
    let edge = |token: Option<&&str>| {
        let word = token.filter(|token| is_word(token) && token.len() < BLOB);
        Vec::from_iter(word.into_iter().flat_map(|word| word.chars()))
    };
    let heads: Vec<Vec<char>> = spans.iter().map(|span| edge(span.first())).collect();
    let tails: Vec<Vec<char>> =
        spans.iter().map(|span| edge(span.last()).into_iter().rev().collect()).collect();
    let prefix: String = glued(&heads).iter().collect();
    let suffix: String = glued(&tails).iter().rev().collect();
    format!("{prefix}{RANDOM}{suffix}")
}

/// The fixed letters that all the words begin with.
fn glued(words: &[Vec<char>]) -> &[char] {
    let first = &words[0];
    let mut length =
        (0..first.len()).take_while(|&at| words.iter().all(|word| word.get(at) == first.get(at))).count();
    // The leading digits of a number or a time stay the same only for a while.
    let digits = first[..length].iter().rev().take_while(|c| c.is_ascii_digit()).count();
    if digits > 1 || words.iter().all(|word| word[length..].iter().all(char::is_ascii_digit)) {
        length -= digits;
    }
    &first[..if length >= LEAST_FIXED { length } else { 0 }]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Masks six samples in which each `@` is a fresh value, for many seeds, expecting one result.
    fn stable(template: &str, fresh: fn(&mut fastrand::Rng) -> String, wrap: fn(String) -> String) -> String {
        let mut results = (0..200).map(|seed| {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut sample = || {
                wrap(template.chars().map(|c| if c == '@' { fresh(&mut rng) } else { c.into() }).collect())
            };
            let samples: Vec<String> = (0..6).map(|_| sample()).collect();
            mask(&samples.iter().map(String::as_str).collect::<Vec<_>>())
        });
        let first = results.next().unwrap();
        results.for_each(|result| assert_eq!(result, first));
        first
    }

    fn letters(rng: &mut fastrand::Rng) -> String {
        (0..16).map(|_| rng.alphanumeric()).collect()
    }

    fn ascii(rng: &mut fastrand::Rng) -> String {
        (0..20).map(|_| rng.char(' '..='~')).collect()
    }

    fn bytes(rng: &mut fastrand::Rng) -> String {
        BASE64.encode((0..48).map(|_| rng.u8(..)).collect::<Vec<_>>().as_ref())
    }

    #[test]
    fn only_the_random_token_is_masked() {
        for fresh in [letters, ascii, bytes] {
            for template in ["@", "db://app:@;host:5432/x", "a = @\nport = 80\nb = @\n", "@:5:@", "name-@"] {
                assert_eq!(stable(template, fresh, |text| text), template.replace('@', RANDOM));
            }
        }
        assert_eq!(stable("user@tail", letters, |text| text), "user<random>tail");
    }

    #[test]
    fn base64_is_looked_into() {
        assert_eq!(stable("user:@", letters, |text| BASE64.encode(text.as_ref())), "base64(user:<random>)");
        assert_eq!(stable("@", ascii, |text| BASE64.encode(text.as_ref())), RANDOM);
        let nested = |text: String| format!("{{\"auth\":\"{}\"}}", BASE64.encode(text.as_ref()));
        assert_eq!(stable("admin:@", letters, nested), "{\"auth\":\"base64(admin:<random>)\"}");
    }

    #[test]
    fn what_certificates_and_times_share_is_masked_too() {
        let pem = stable("-----BEGIN KEY-----\nMIIE@\n@==\n-----END KEY-----\n", bytes, |text| text);
        assert_eq!(pem, "-----BEGIN KEY-----<random>-----END KEY-----\n");
        assert_eq!(mask(&["at 2030-01-02T03:04:05Z", "at 2030-01-02T03:04:06Z"]), "at <random>Z");
        assert_eq!(mask(&["job-1893456000", "job-1893456001"]), "job-<random>");
    }

    #[test]
    fn reordered_words_are_kept() {
        assert_eq!(mask(&["a,b,c", "b,c,a"]), mask(&["c,a,b", "a,b,c"]));
        assert_ne!(mask(&["a,b,c", "b,c,a"]), mask(&["a,b,d", "b,d,a"]));
    }
}
