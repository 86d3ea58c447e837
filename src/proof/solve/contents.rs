//! What to give each knob, by undoing what the terms do to it.

use foldhash::HashMap;
use indexmap::IndexSet;
use regex::regex;
use serde_json::{Value as Json, json};

use super::knobs::{Knob, Knobs};
use crate::manifest::{BUILT_IN, FieldPath, is_set};
use crate::proof::Question;
use crate::proof::term::{Node, Op, Term, Terms};
use crate::support::hash;

/// Two values must not get the same word, or one could be read for the other unnoticed.
const WORDS: [&str; 8] = ["gpu", "spot", "batch", "arm", "edge", "fast", "large", "shared"];
const LONGEST_LIST: i64 = 12;
const LONGEST_WORD: i64 = 253;

/// What a function asks of the value that it is given.
#[derive(Clone)]
enum Wish {
    Word(String),
    Number(i64),
    /// A list that has this word, and not only in front.
    Item(String),
    Capital,
    Spaces,
    /// Any word, with this in it.
    Containing(String),
    Longer(i64),
    Repeat,
}

/// What is worth giving a function whose other arguments are these words and numbers.
fn wishes(function: &str, words: &[&str], numbers: &[i64]) -> Vec<Wish> {
    let around = |word: &str| {
        [word.to_owned(), format!("{word}-a"), format!("a-{word}"), format!("a-{word}-a")].map(Wish::Word)
    };
    let each = words.iter().copied().filter(|word| !word.is_empty());
    match function {
        "eq" => each.map(|word| Wish::Word(word.into())).collect(),
        "has" | "without" => each.map(|word| Wish::Item(word.into())).collect(),
        "contains" | "hasPrefix" | "hasSuffix" | "trimPrefix" | "trimSuffix" | "trimAll" => {
            each.flat_map(around).collect()
        }
        "replace" | "split" | "splitList" => each.take(1).map(|part| Wish::Containing(part.into())).collect(),
        "lower" | "kebabcase" | "snakecase" | "untitle" => vec![Wish::Capital],
        "trim" | "nospace" => vec![Wish::Spaces],
        "trunc" | "substr" | "abbrev" => {
            numbers.iter().map(|length| Wish::Longer(length.saturating_abs())).collect()
        }
        "uniq" => vec![Wish::Repeat],
        "semverCompare" => {
            let named = each.flat_map(|word| regex!(r"(\d+)\.(\d+)").captures_iter(word));
            let named = named.filter_map(|found| Some((found[1].to_owned(), found[2].parse::<u64>().ok()?)));
            let beside = |(major, minor): (String, u64)| {
                [minor, minor.saturating_sub(1), minor.saturating_add(1)]
                    .map(|minor| Wish::Word(format!("{major}.{minor}.0")))
            };
            named.flat_map(beside).collect()
        }
        _ if function.starts_with("regex") => {
            let runs = Vec::from_iter(
                each.take(1)
                    .flat_map(|pattern| regex!(r"\\.|\[.*?\]|([\w-]+)").captures_iter(pattern))
                    .filter_map(|found| Some(found.get(1)?.as_str())),
            );
            runs.iter().copied().chain([&*runs.concat()]).flat_map(around).collect()
        }
        _ => Vec::new(),
    }
}

pub struct Contents<'a> {
    question: &'a Question<'a>,
    wishes: HashMap<Knob, Vec<Wish>>,
    /// Those that the two terms spell out. They may bound any number or length in them.
    numbers: IndexSet<i64>,
    /// The knobs of the two terms, which decides the word of each.
    knobs: IndexSet<Knob>,
}

impl<'a> Contents<'a> {
    pub fn new(
        terms: &Terms<'a>,
        question: &'a Question<'a>,
        knobs: &Knobs,
        roots: &[Term],
        refusals: &[Term],
    ) -> Self {
        let number = |term: &Term| match terms.node(*term) {
            Node::Int(number, _) => Some(number),
            Node::Float(bits) => Some(f64::from_bits(bits) as i64),
            _ => None,
        };
        let (mut all, mut numbers) = (HashMap::<_, Vec<_>>::default(), IndexSet::new());
        terms.walk(roots, &mut |term, _| {
            numbers.extend(number(&term));
            true
        });
        terms.walk(&[roots, refusals].concat(), &mut |term, node| {
            let (function, args) = match node {
                Node::Call(Op::Function(function), args) => (function, args),
                Node::Call(Op::TrimStart | Op::TrimEnd, args) => ("trim", args),
                _ => return terms.facts(term).is_unknown,
            };
            let words = Vec::from_iter(args.iter().filter_map(|arg| terms.as_str(*arg)));
            let numbers = Vec::from_iter(args.iter().filter_map(number));
            let mut own = wishes(function, &words, &numbers);
            if matches!(
                terms.node(args.first().copied().unwrap_or_default()),
                Node::Call(Op::Function("kindOf" | "typeOf"), _)
            ) {
                own.clear();
            }
            own.extend(
                numbers
                    .iter()
                    .filter(|_| matches!(function, "eq" | "lt"))
                    .map(|number| Wish::Number(*number)),
            );
            for knob in if own.is_empty() { IndexSet::new() } else { knobs.of(args) } {
                all.entry(knob).or_default().extend(own.iter().cloned());
            }
            true
        });
        Self { question, wishes: all, numbers, knobs: knobs.of(roots) }
    }

    /// The likeliest come first.
    pub fn of(&self, knob: &Knob, defaults: &Json) -> Vec<Json> {
        let wishes = self.wishes.get(knob).map_or(&[][..], Vec::as_slice);
        let word = WORDS[self.knobs.get_index_of(knob).unwrap_or(hash(knob) as usize) % WORDS.len()];
        let all = match knob {
            Knob::Value(path) => self.of_value(path, path.get(defaults).unwrap_or(&Json::Null), wishes, word),
            Knob::Release | Knob::Namespace => {
                let is_name = |word: &String| regex!("^[a-z]([a-z0-9-]{0,51}[a-z0-9])?$").is_match(word);
                words(wishes, "shop", 53).into_iter().filter(is_name).map(Json::from).collect()
            }
            Knob::Version => versions(wishes),
            Knob::Api(_) | Knob::Upgrade => vec![true.into()],
        };
        let mut seen = IndexSet::new();
        all.into_iter().filter(|one| seen.insert(one.to_string())).collect()
    }

    fn of_value(&self, path: &FieldPath, default: &Json, wishes: &[Wish], word: &str) -> Vec<Json> {
        let examples = self.question.examples.iter().filter_map(|(own, example)| {
            let mut whole = Json::Null;
            own.insert(&mut whole, example.clone());
            path.get(&whole).filter(|found| is_set(found)).cloned()
        });
        let samples = self.question.samples.map(|samples| samples(path, word)).unwrap_or_default();
        let fits = |sample: &&Json| {
            default.is_null() || std::mem::discriminant(*sample) == std::mem::discriminant(default)
        };
        let mut all = Vec::from_iter(samples.iter().filter(fits).cloned());
        let bounds = wishes
            .iter()
            .filter_map(|wish| if let Wish::Number(number) = wish { Some(number) } else { None });
        let numbers = bounds
            .chain(&self.numbers)
            .flat_map(|number| [*number, number.saturating_add(1), number.saturating_sub(1)]);
        let numbers = Vec::from_iter(numbers.chain([2, 0]).filter(|number| *number >= 0));
        let words = || {
            words(wishes, word, LONGEST_WORD).into_iter().filter(|word| self.could_be_in_use(word, wishes))
        };
        let lists = |item: Json| {
            let has = |wish: &Wish| match wish {
                Wish::Item(own) | Wish::Word(own) => vec![json!([own]), json!([word, own])],
                Wish::Repeat => vec![json!([item, item])],
                _ => Vec::new(),
            };
            let sized = numbers.iter().filter(|size| (1..=LONGEST_LIST).contains(*size));
            let sized = sized.map(|size| Json::from_iter((0..*size).map(|at| numbered(&item, word, at))));
            Vec::from_iter(wishes.iter().flat_map(has).chain([json!([item])]).chain(sized))
        };
        let keys = path.keys();
        match all.first().unwrap_or(default).clone() {
            // A label holds a string, and nothing below that.
            _ if keys.iter().rev().skip(2).any(|key| is_label_map(key)) => return Vec::new(),
            _ if is_label_map(path.parent().last_key()) => {
                all = words().chain([String::new()]).map(Json::from).collect()
            }
            Json::Bool(flag) => all.extend([!flag, flag].map(Json::from)),
            Json::Number(_) => all.extend(numbers.iter().copied().map(Json::from)),
            Json::String(_) => all.extend(words().chain([String::new()]).map(Json::from)),
            Json::Array(items) => all
                .extend(lists(items.first().cloned().unwrap_or(word.into())).into_iter().chain([json!([])])),
            Json::Object(_) => {
                all.extend([json!({"pool": word}), json!({word: "true"}), json!({"pool": ""}), Json::Null])
            }
            Json::Null => {
                let is_number = wishes.iter().any(|wish| matches!(wish, Wish::Number(_)));
                all.extend(numbers.iter().filter(|_| is_number).map(|number| json!(number)));
                all.extend(words().map(Json::from).chain([
                    json!(true),
                    json!({"pool": word}),
                    json!(2),
                    json!(0),
                    json!(false),
                    json!(""),
                ]));
                all.extend(lists(word.into()).into_iter().take(3));
            }
        }
        all.extend(examples.take(3));
        all
    }

    /// Where the baseline knows some words for a value, nobody has one that only the head knows.
    fn could_be_in_use(&self, word: &str, wishes: &[Wish]) -> bool {
        let baseline = self.question.sides.base.program;
        let is_old = |word: &str| {
            baseline.files().any(|(_, file)| file.text().contains(&format!("\"{word}\"")))
                || baseline
                    .parts
                    .iter()
                    .any(|part| part.text("values.yaml").is_some_and(|text| text.contains(word)))
        };
        let named =
            || wishes.iter().filter_map(|wish| if let Wish::Word(word) = wish { Some(word) } else { None });
        let is_new = named().any(|own| own == word)
            && !is_old(word)
            && self
                .question
                .sides
                .head
                .program
                .files()
                .any(|(_, file)| file.text().contains(&format!("\"{word}\"")));
        !is_new || !named().any(|own| is_old(own))
    }
}

fn is_label_map(key: &str) -> bool {
    ["nodeselector", "labels"].iter().any(|end| key.to_lowercase().ends_with(end))
}

/// The words that are wished for and `plain`, each also with what the other wishes add.
fn words(wishes: &[Wish], plain: &str, longest: i64) -> IndexSet<String> {
    let named =
        wishes.iter().filter_map(|wish| if let Wish::Word(word) = wish { Some(word.clone()) } else { None });
    let mut all = IndexSet::from_iter(named.chain([plain.to_owned()]));
    for word in all.clone() {
        all.extend(wishes.iter().filter_map(|wish| match wish {
            Wish::Capital => {
                Some(word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect())
            }
            Wish::Spaces => Some(format!(" {word} ")),
            Wish::Containing(part) => Some(format!("{word}{part}a")),
            Wish::Longer(length) => {
                Some(format!("{word:a<0$}", length.saturating_add(1).min(longest) as usize))
            }
            _ => None,
        }));
    }
    all
}

/// Those with built-in schemas: as they are named, or with a named part as a vendor's suffix.
fn versions(wishes: &[Wish]) -> Vec<Json> {
    let of_wish = |wish: &Wish| match wish {
        Wish::Number(minor) => [*minor, minor.saturating_sub(1), minor.saturating_add(1)]
            .map(|minor| format!("1.{minor}.0"))
            .into(),
        Wish::Word(word) if word.starts_with("1.") => vec![word.clone()],
        Wish::Word(word) => vec![format!("1.{}.0-{}.1", BUILT_IN.end(), word.trim_matches(['-', '.', '+']))],
        _ => Vec::new(),
    };
    let is_known = |version: &String| {
        version.parse::<semver::Version>().is_ok_and(|version| BUILT_IN.contains(&version.minor))
    };
    wishes
        .iter()
        .flat_map(of_wish)
        .chain([format!("1.{}.0-vendor.1", BUILT_IN.end())])
        .filter(is_known)
        .map(Json::from)
        .collect()
}

/// An item of a list, made to differ from the others.
fn numbered(item: &Json, word: &str, at: i64) -> Json {
    serde_json::from_str(&item.to_string().replace(word, &format!("{word}{at}"))).unwrap_or_default()
}
