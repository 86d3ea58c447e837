//! What is worth giving each function, so that what it does to a value shows.

use regex::regex;
use regex_syntax::hir::{Class, Hir, HirKind};

/// How many texts are made to match one pattern, and how often a part of it is repeated at most.
const MOST_MATCHES: usize = 4;
const MOST_REPEATS: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub enum Wish {
    /// One of the words that the chart knows for the value. It may spell a number or a boolean.
    Choice(String),
    /// A word that is made up to meet a test, or nearly.
    Word(String),
    /// This number and those beside it, also as a length.
    Bound(i64),
    /// A map with this key, or a list with this item.
    Member(String),
    /// A map with a pod's spec below these keys.
    Pod(Vec<String>),
    /// The rest change any word or list.
    Capital,
    /// With these before and after it.
    Between(String, String),
    Longer(usize),
    Repeat,
}

/// `literals` are the other arguments, as far as the template spells them out. Besides the functions there are `key`,
/// for a value that chooses among these keys of a map, and `pod`, for one that is merged into a pod.
pub fn wishes(function: &str, literals: &[String]) -> Vec<Wish> {
    let words =
        literals.iter().filter(|word| !word.is_empty() && !word.contains("{{") && *word != "<nil>").cloned();
    let numbers = literals.iter().filter_map(|word| word.parse::<f64>().ok()).map(|number| number as i64);
    let around = |word: String| {
        [word.clone(), format!("{word}-a"), format!("a-{word}"), format!("a-{word}-a")].map(Wish::Word)
    };
    match function {
        "eq" | "ne" | "key" => words.map(Wish::Choice).collect(),
        "has" => words.flat_map(|word| [Wish::Choice(word.clone()), Wish::Member(word)]).collect(),
        "lt" | "le" | "gt" | "ge" | "min" | "max" | "slice" => numbers.map(Wish::Bound).collect(),
        "without" | "omit" | "pick" | "unset" => words.map(Wish::Member).collect(),
        "contains" | "hasPrefix" | "hasSuffix" => words.flat_map(around).collect(),
        "trimPrefix" => words.map(|part| Wish::Between(part, String::new())).collect(),
        "trimSuffix" => words.map(|part| Wish::Between(String::new(), part)).collect(),
        "trimAll" => words.map(|part| Wish::Between(part.clone(), part)).collect(),
        "replace" | "split" | "splitList" => {
            words.take(1).map(|part| Wish::Between(String::new(), part + "a")).collect()
        }
        "lower" | "kebabcase" | "snakecase" | "untitle" => vec![Wish::Capital],
        "trim" | "nospace" => vec![Wish::Between(" ".into(), " ".into())],
        "trunc" | "substr" | "abbrev" => {
            numbers.map(|length| Wish::Longer(length.unsigned_abs() as usize)).collect()
        }
        "uniq" => vec![Wish::Repeat],
        "semverCompare" => {
            words.flat_map(|constraint| versions_around(&constraint)).map(Wish::Word).collect()
        }
        "pod" => vec![Wish::Pod(literals.to_vec())],
        _ if function.to_lowercase().contains("regex") => {
            let pattern = words.take(1).filter_map(|pattern| regex_syntax::parse(&pattern).ok());
            pattern
                .flat_map(|pattern| matches_of(&pattern))
                .filter(|word| !word.is_empty())
                .flat_map(around)
                .collect()
        }
        _ => Vec::new(),
    }
}

fn versions_around(constraint: &str) -> Vec<String> {
    let named = regex!(r"(\d+)\.(\d+)(\.\d+)?").captures_iter(constraint);
    let beside = |found: regex::Captures| {
        let (major, minor) = (&found[1], found[2].parse::<u64>().unwrap_or_default());
        let others =
            [minor.saturating_sub(1), minor.saturating_add(1)].map(|minor| format!("{major}.{minor}.0"));
        [format!("{major}.{minor}{}", found.get(3).map_or(".0", |patch| patch.as_str()))]
            .into_iter()
            .chain(others)
    };
    named.flat_map(beside).collect()
}

/// Short texts that match a pattern, of letters where it allows those.
fn matches_of(pattern: &Hir) -> Vec<String> {
    let mut all = match pattern.kind() {
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => vec![String::new()],
        HirKind::Literal(literal) => vec![String::from_utf8_lossy(&literal.0).into()],
        HirKind::Class(Class::Unicode(class)) => {
            let has =
                |one: &char| class.ranges().iter().any(|range| (range.start()..=range.end()).contains(one));
            let first = class.ranges().first().map(|range| range.start());
            Vec::from_iter(['a', '1', 'A', '-', '_', ' '].into_iter().find(has).or(first).map(String::from))
        }
        HirKind::Repetition(repeated) => {
            let times = (repeated.min as usize).clamp(1, MOST_REPEATS);
            let some = matches_of(&repeated.sub).into_iter().filter(|one| one.len() <= MOST_REPEATS);
            some.map(|one| one.repeat(times)).chain((repeated.min == 0).then(String::new)).collect()
        }
        HirKind::Capture(group) => matches_of(&group.sub),
        HirKind::Alternation(choices) => choices.iter().flat_map(matches_of).collect(),
        HirKind::Concat(parts) => parts.iter().map(matches_of).fold(vec![String::new()], |starts, ends| {
            let joined = starts.iter().flat_map(|start| ends.iter().map(move |end| format!("{start}{end}")));
            joined.take(MOST_MATCHES).collect()
        }),
    };
    all.truncate(MOST_MATCHES);
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_word_for_a_pattern_matches_it() {
        for pattern in [r"^[a-z]+\.[a-z.]+$", r"^(gpu|tpu)-\d{2,}$", r"^v?\d+(\.\d+){2}$", "[^a-z0-9]"] {
            let Wish::Word(word) = &wishes("regexMatch", &[pattern.into()])[0] else { panic!("{pattern}") };
            assert!(regex::Regex::new(pattern).unwrap().is_match(word), "{pattern}: {word}");
        }
    }
}
