//! Reads a text with holes in it as block YAML, and gives the data as a term.
//!
//! A hole is taken to hold one plain line, or a list or a map where it stands alone on its line. What cannot be
//! taken apart stays one term with all its text, which is the same on both sides only if that text is.

mod data;
mod lines;
mod scan;
mod tree;

use super::term::{Guard, Node, Op, Term, Terms};
use crate::manifest::is_string_map;
use crate::support::limits;
use crate::template::runtime::value::{ListType, MapType};
use data::Builder;

/// One document of a file.
#[derive(Clone)]
pub struct Document {
    pub guard: Guard,
    /// The loops that print it, from the outside in.
    pub loops: Vec<Term>,
    pub body: Term,
}

#[derive(Clone)]
pub struct Documents {
    pub all: Vec<Document>,
    /// What is printed without quoting.
    pub holes: Vec<Term>,
    /// What stands in the column of its key, and is taken for a list.
    pub lists: Vec<Term>,
}

pub fn documents(terms: &Terms, text: Term) -> Result<Documents, String> {
    let last_step = terms.steps() + limits::PROOF_STEPS_OF_A_TEMPLATE;
    let rows = lines::rows(terms, text, last_step).ok_or("its lines can be put together in too many ways")?;
    let tree = tree::tree(terms, &rows, true, last_step)?;
    Ok(Builder::new(&tree, text).documents())
}

/// What `fromYaml` or one of its kin makes of the text.
pub fn data(terms: &Terms, text: Term, function: &'static str) -> Term {
    let (wants_list, is_json) = (function.ends_with("Array"), function.contains("Json"));
    let one = |text: Term| {
        let hole = Hole::of(terms, text);
        let read = match terms.written_data(hole.source(terms)) {
            _ if !terms.facts(text).is_unknown => return None,
            Some((_, was_json)) if hole.indent == 0 && (was_json || !is_json) => hole.data(terms),
            _ if is_json => return None,
            _ => {
                let last_step = terms.steps() + limits::PROOF_STEPS_OF_A_FIELD;
                let rows = lines::rows(terms, text, last_step)?;
                let tree = tree::tree(terms, &rows, false, last_step).ok()?;
                Builder::new(&tree, text).value(0)
            }
        };
        if function == "mustFromJson" {
            return Some(read);
        }
        // Helm hands on an error as a map or a list with its words, and nothing at all as an empty one.
        let error = terms.raw(Op::Unknown, &[terms.str(function), terms.shallow(read)]);
        let (empty, error, kind) = match wants_list {
            true => (terms.list(ListType::Any, []), terms.tuple([error]), "slice"),
            false => (Term::NO_ENTRIES, terms.put(Term::NO_ENTRIES, terms.str("Error"), error), "map"),
        };
        let other_kind = terms.is_kind(read, if wants_list { "map" } else { "slice" });
        let is_surely_wrong = other_kind == Guard::ALWAYS
            || terms.facts(read).is_text
            || matches!(terms.node(read), Node::Call(Op::Scalar, _));
        Some(match terms.node(read) {
            _ if is_surely_wrong => error,
            // What is printed only under a condition is a map all the same, with no entries elsewhere.
            Node::Choice(_, whole, Term::NIL)
                if terms.is_kind(whole, kind) == Guard::ALWAYS
                    && terms.and_not(terms.truth(whole), terms.truth(read)) == Guard::NEVER =>
            {
                whole
            }
            _ if !wants_list => terms.map(MapType::Any, Some(read), []),
            _ => terms.choice(terms.is_nil(read), empty, read),
        })
    };
    let each = |way| one(way).unwrap_or_else(|| terms.call(Op::Function(function), &[way]));
    if terms.facts(text).has_newline { each(text) } else { terms.each_way(text, &each) }
}

fn indent_of(terms: &Terms, line: Term) -> usize {
    let first = if let Node::Call(Op::Text, parts) = terms.node(line) { parts[0] } else { line };
    terms.as_str(first).map_or(0, |text| text.len() - text.trim_start_matches(' ').len())
}

fn padded(terms: &Terms, column: usize, line: Term) -> Term {
    terms.text([terms.str(&" ".repeat(column)), line])
}

fn unindented(terms: &Terms, line: Term) -> Term {
    let parts = terms.parts(line);
    match parts.first().and_then(|first| terms.as_str(*first)) {
        Some(text) => terms.text(
            [terms.make(Node::Str(text.trim_start_matches(' ')))]
                .into_iter()
                .chain(parts[1..].iter().copied()),
        ),
        None => line,
    }
}

/// Something that a template prints, without what only lays it out.
#[derive(Clone, Copy)]
struct Hole {
    core: Term,
    /// The column of its lines after the first.
    indent: usize,
}

impl Hole {
    fn of(terms: &Terms, text: Term) -> Self {
        match terms.node(text) {
            Node::Call(Op::TrimStart | Op::TrimEnd | Op::Clean, &[inner]) => Self::of(terms, inner),
            Node::Call(Op::Indent(width), &[inner]) => {
                Self { indent: width as usize, ..Self::of(terms, inner) }
            }
            _ => Self { core: text, indent: 0 },
        }
    }

    /// The text before any `tpl`.
    fn source(self, terms: &Terms) -> Term {
        if let Node::Call(Op::Tpl, args) = terms.node(self.core) { args[0] } else { self.core }
    }

    /// Whether it is YAML or a file, or is made from that, and so likely to have several lines.
    fn is_block(self, terms: &Terms) -> bool {
        let source = self.source(terms);
        match terms.node(source) {
            _ if terms.is_one_line(source) => false,
            Node::Call(Op::Method("Get"), _) => true,
            Node::Call(Op::Function(_) | Op::Print, args) if terms.written_data(source).is_none() => {
                args.iter().any(|arg| Self::of(terms, *arg).is_block(terms))
            }
            _ => terms.written_data(source).is_some_and(|(_, is_json)| !is_json),
        }
    }

    fn data(self, terms: &Terms) -> Term {
        match (terms.written_data(self.source(terms)), terms.node(self.core)) {
            (Some((value, _)), Node::Call(Op::Tpl, &[_, dot, ran])) => {
                terms.templated(terms.reread(value), dot, ran)
            }
            (Some((value, _)), _) => terms.reread(value),
            (None, _) => terms.raw(Op::Parsed, &[terms.cleaned(self.core)]),
        }
    }

    /// Whether it is taken for a list, going by its defaults and by the key above it.
    fn is_list(self, terms: &Terms, key: &str, is_alone: bool) -> bool {
        let is_map =
            is_string_map(key) || key.ends_with("ffinity") || matches!(key, "labelSelector" | "resources");
        let is_plural = key.ends_with('s') || matches!(key, "env" | "envFrom" | "command");
        let stem = key.to_lowercase().trim_start_matches("init").trim_end_matches('s').to_owned();
        let (mut lists, mut maps) = (false, false);
        terms.walk(&[self.source(terms)], &mut |_, node| {
            if let Node::Given(path, defaults) = node {
                let layers = terms.layers(defaults);
                let name = terms.keys_of_path(path).pop().flatten().unwrap_or_default().to_lowercase();
                // Many charts have `{}` for the default of a list.
                let is_named_so = is_plural && name.contains(&stem);
                lists |= is_named_so || layers.iter().any(|layer| layer.json.is_array());
                maps |= !is_named_so && layers.iter().any(|layer| layer.json.is_object());
            }
            !matches!(node, Node::Given(..) | Node::Test(_))
        });
        !is_map && !maps && (lists || is_plural && is_alone)
    }
}
