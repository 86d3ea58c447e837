//! Splits a text that has choices and loops in it into lines, each with the condition under which it is printed.

use foldhash::HashMap;

use crate::proof::term::{Gather, Guard, Node, Op, Term, Terms};
use crate::support::Digest;

/// How many beginnings one line may have.
const MOST_BEGINNINGS: usize = 96;

pub enum Row {
    Line(Guard, Term),
    /// The rows up to its `End` are printed in each turn of the loop.
    Loop(Guard, Term),
    End,
}

/// The lines that have begun, one for each way of getting here. `None` if it has been put out already, because a
/// line end is sure to come next.
type Begun = Vec<(Guard, Option<Term>)>;

/// How a text can begin.
#[derive(Clone, Copy, PartialEq)]
enum Start {
    Newline,
    NewlineOrNothing,
    Other,
}

struct Splitter<'t, 'a> {
    terms: &'t Terms<'a>,
    rows: Vec<Row>,
    starts: HashMap<Term, Start>,
    /// Whether the document is a definition, and its schema has begun.
    is_in_schema: bool,
    last_step: usize,
}

pub fn rows(terms: &Terms, text: Term, last_step: usize) -> Option<Vec<Row>> {
    let mut splitter =
        Splitter { terms, rows: Vec::new(), starts: HashMap::default(), is_in_schema: false, last_step };
    splitter.split(text, vec![(Guard::ALWAYS, Some(Term::NO_TEXT))], true)?;
    Some(splitter.rows)
}

/// The lines below a schema's `properties`, if they end in the same text. They are most of the lines of a chart with
/// definitions, and none can place a pod, so a digest stands for them.
fn block_below<'t>(line: &str, rest: &'t str) -> &'t str {
    if line.trim_start() != "properties:" {
        return "";
    }
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut starts =
        rest.match_indices('\n').map(|(at, _)| (at, rest[at + 1..].split('\n').next().unwrap_or_default()));
    starts
        .find(|(_, next)| !next.trim().is_empty() && indent(next) <= indent(line))
        .map_or("", |(at, _)| &rest[..at])
}

impl Splitter<'_, '_> {
    fn start(&mut self, text: Term) -> Start {
        if let Some(known) = self.starts.get(&text) {
            return *known;
        }
        let start = match self.terms.node(text) {
            Node::Str("") => Start::NewlineOrNothing,
            Node::Str(own) if own.trim_start_matches([' ', '\t', '\r']).starts_with('\n') => Start::Newline,
            Node::Call(Op::Text, parts) => parts
                .iter()
                .map(|part| self.start(*part))
                .find(|start| *start != Start::NewlineOrNothing)
                .unwrap_or(Start::NewlineOrNothing),
            Node::Choice(_, yes, no) => match (self.start(yes), self.start(no)) {
                (Start::Other, _) | (_, Start::Other) => Start::Other,
                (Start::Newline, Start::Newline) => Start::Newline,
                _ => Start::NewlineOrNothing,
            },
            Node::Call(Op::Loop(..), &[_, inner, ..]) | Node::Call(Op::TrimEnd, &[inner])
                if self.start(inner) != Start::Other =>
            {
                Start::NewlineOrNothing
            }
            _ => Start::Other,
        };
        self.starts.insert(text, start);
        start
    }

    fn put_out(&mut self, begun: Begun) -> Begun {
        let all = self.terms.any(begun.iter().map(|(guard, _)| *guard));
        self.rows.extend(begun.into_iter().filter_map(|(guard, line)| Some(Row::Line(guard, line?))));
        vec![(all, None)]
    }

    fn extended(&self, begun: Begun, piece: Term) -> Begun {
        let extend = |line: Option<Term>| {
            if piece == Term::NO_TEXT { line } else { Some(self.terms.text(line.into_iter().chain([piece]))) }
        };
        begun.into_iter().map(|(guard, line)| (guard, extend(line))).collect()
    }

    fn under(&self, begun: &Begun, test: Guard) -> Begun {
        begun
            .iter()
            .map(|&(guard, line)| (self.terms.and(guard, test), line))
            .filter(|(guard, _)| *guard != Guard::NEVER)
            .collect()
    }

    fn joined(&self, mut all: Begun, more: Begun) -> Option<Begun> {
        for (guard, line) in more {
            match all.iter_mut().find(|(_, known)| *known == line) {
                Some((known, _)) => *known = self.terms.or(*known, guard),
                None => all.push((guard, line)),
            }
        }
        (all.len() <= MOST_BEGINNINGS).then_some(all)
    }

    /// `ends_line` says whether a line end, or the end of all, is sure to follow the text.
    fn split(&mut self, text: Term, mut begun: Begun, ends_line: bool) -> Option<Begun> {
        let terms = self.terms;
        terms.spend(1);
        if terms.steps() > self.last_step {
            return None;
        }
        if begun.is_empty() {
            return Some(begun);
        }
        let begun = match terms.node(text) {
            _ if !terms.facts(text).has_newline => self.extended(begun, text),
            Node::Str(own) => {
                let mut lines = own.split('\n').enumerate().peekable();
                while let Some((at, line)) = lines.next() {
                    if at > 0 {
                        begun = vec![(self.put_out(begun)[0].0, Some(Term::NO_TEXT))];
                    }
                    let line = line.strip_suffix('\r').unwrap_or(line);
                    self.is_in_schema =
                        !line.starts_with("---") && (self.is_in_schema || line.trim() == "openAPIV3Schema:");
                    let start = line.as_ptr() as usize - own.as_ptr() as usize + line.len();
                    let block =
                        if self.is_in_schema && at > 0 { block_below(line, &own[start..]) } else { "" };
                    if block.contains('\n') {
                        lines.nth(block.matches('\n').count() - 1);
                        begun = self.extended(begun, terms.str(&format!("{line} x{}", Digest::of([block]))));
                        continue;
                    }
                    begun = self.extended(begun, terms.make(Node::Str(line)));
                    // Helm cuts there, whatever follows on the line.
                    if at > 0 && line == "---" && lines.peek().is_none() && !ends_line {
                        begun = vec![(self.put_out(begun)[0].0, Some(Term::NO_TEXT))];
                    }
                }
                begun
            }
            Node::Call(Op::Text, parts) => {
                let mut ends = vec![ends_line; parts.len()];
                for at in (1..parts.len()).rev() {
                    let start = self.start(parts[at]);
                    ends[at - 1] = start == Start::Newline || start == Start::NewlineOrNothing && ends[at];
                }
                parts
                    .iter()
                    .zip(ends)
                    .try_fold(begun, |begun, (part, ends_line)| self.split(*part, begun, ends_line))?
            }
            Node::Choice(test, yes, no) => {
                let all = terms.any(begun.iter().map(|(guard, _)| *guard));
                let (first, second) = (self.under(&begun, test), self.under(&begun, terms.not(test)));
                let (first, second) =
                    (self.split(yes, first, ends_line)?, self.split(no, second, ends_line)?);
                match self.joined(first, second)?[..] {
                    // This keeps the guard the very same, even where the diagram has passed its limit.
                    [(_, only)] => vec![(all, only)],
                    ref several => several.to_vec(),
                }
            }
            Node::Call(Op::TrimEnd, &[inner]) if ends_line => self.split(inner, begun, true)?,
            Node::Call(Op::TrimEnd, &[inner]) if terms.trimmed_end(inner) != text => {
                self.split(terms.trimmed_end(inner), begun, false)?
            }
            _ => self.looped(text, begun, ends_line)?,
        };
        Some(if ends_line { self.put_out(begun) } else { begun })
    }

    fn is_blank(&self, line: Option<Term>) -> bool {
        line.is_none_or(|line| self.terms.as_str(line).is_some_and(|line| line.trim().is_empty()))
    }

    /// The rows of a loop's body, and how it leaves the line.
    fn turn(&mut self, looped: Term, guard: Guard, line: Option<Term>, ends_line: bool) -> Option<Begun> {
        let Node::Call(_, &[_, body, ..]) = self.terms.node(looped) else { return None };
        self.rows.push(Row::Loop(guard, looped));
        let left = self.split(body, vec![(guard, line)], ends_line)?;
        self.rows.push(Row::End);
        Some(left)
    }

    fn looped(&mut self, text: Term, begun: Begun, ends_line: bool) -> Option<Begun> {
        let terms = self.terms;
        let (mut looped, mut is_trimmed) = (text, false);
        while let Node::Call(op @ (Op::TrimStart | Op::TrimEnd), &[inner]) = terms.node(looped) {
            (looped, is_trimmed) = (inner, is_trimmed || op == Op::TrimStart);
        }
        let Node::Call(Op::Loop(_, Gather::Text), &[_, body, ..]) = terms.node(looped) else { return None };
        let (all, rows) = (terms.any(begun.iter().map(|(guard, _)| *guard)), self.rows.len());
        let is_captured = terms.is_captured(looped, terms.test(all));
        let is_plain = !is_captured && (text == looped || is_trimmed && ends_line);
        let begins_line = self.start(body) != Start::Other;
        // Each turn begins with a line end.
        if is_plain && begins_line && (!is_trimmed || begun.iter().all(|(_, line)| self.is_blank(*line))) {
            let prints = if ends_line { Guard::ALWAYS } else { terms.truth(looped) };
            self.put_out(self.under(&begun, prints));
            let first = self.rows.len() + 1;
            let left = self.turn(looped, all, None, ends_line)?;
            let last = Vec::from_iter(left.iter().filter_map(|(_, line)| *line));
            let keeps_indent = !is_trimmed || self.begins_as(first, &begun);
            if keeps_indent && ends_line {
                return Some(vec![(all, None)]);
            }
            if keeps_indent && last.len() == 1 && self.is_blank(Some(last[0])) {
                return self.joined(
                    self.under(&begun, terms.not(prints)),
                    self.under(&vec![(all, Some(last[0]))], prints),
                );
            }
            self.rows.truncate(rows);
        }
        // Each turn leaves the line as it found it.
        if let [(_, Some(line))] = begun[..]
            && is_plain
            && self.is_blank(Some(line))
            && !(is_trimmed && begins_line)
        {
            if self.turn(looped, all, Some(line), false)?.iter().all(|(_, left)| *left == Some(line)) {
                return Some(begun);
            }
            self.rows.truncate(rows);
        }
        // All that is known of any other is how far to the left it can reach.
        let beginning = terms.raw(Op::Unknown, &[text]);
        let left =
            self.turn(looped, if is_captured { Guard::ALWAYS } else { all }, Some(beginning), false)?;
        let lines = self
            .rows
            .drain(rows..)
            .filter_map(|row| if let Row::Line(_, line) = row { Some(line) } else { None });
        let lines = Vec::from_iter(
            lines
                .filter(|line| terms.as_str(*line).is_none_or(|line| !line.trim().is_empty()))
                .chain(left.iter().filter_map(|(_, line)| *line)),
        );
        let indents = lines
            .iter()
            .filter(|line| terms.parts(**line).first() != Some(&beginning))
            .map(|line| super::indent_of(terms, *line));
        let further = super::padded(terms, indents.min().unwrap_or(0), beginning);
        self.put_out(self.extended(begun, beginning));
        self.rows.push(Row::Line(all, further));
        Some(vec![(all, Some(further))])
    }

    /// Whether trimming leaves the first line of a loop where it was: the line has begun with that much space.
    fn begins_as(&self, first: usize, begun: &Begun) -> bool {
        let terms = self.terms;
        let lines = self.rows[first..]
            .iter()
            .filter_map(|row| if let Row::Line(_, line) = row { Some(*line) } else { None });
        let indent =
            lines.filter(|line| !self.is_blank(Some(*line))).map(|line| super::indent_of(terms, line)).next();
        begun.iter().all(|(_, line)| line.map(|line| super::indent_of(terms, line)) == indent)
    }
}
