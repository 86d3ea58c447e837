//! Finds the line that each line belongs to. That is the last one before it that is printed and begins further left,
//! so under other conditions it may be another.

mod holes;

use super::lines::Row;
use super::scan::{In, Scanned, State, scan};
use super::{Hole, indent_of, padded, unindented};
use crate::proof::term::{Guard, Node, Op, Term, Terms};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Document,
    Key(Term),
    Dash,
    /// It begins with a hole, which may hold any number of entries or items.
    Hole,
    /// It goes on with the value of its parent.
    Text,
}

pub struct Line {
    pub kind: Kind,
    pub guard: Guard,
    pub column: usize,
    /// As it is printed, and what follows its key or dash.
    pub text: Term,
    pub value: Term,
    pub end: State,
    /// The loops around it, each by its position in [`Tree::loops`].
    pub loops: Vec<usize>,
    /// Each with the condition under which it belongs here.
    pub children: Vec<(Guard, usize)>,
    /// What its contents depend on in a way that the lines do not show.
    pub tangles: Vec<Term>,
    /// Twice its column, and one more for an item, since a list may stand in the column of its key.
    rank: usize,
}

pub struct Tree<'t, 'a> {
    pub terms: &'t Terms<'a>,
    pub lines: Vec<Line>,
    pub loops: Vec<(Guard, Term)>,
    /// The values that are taken to be lists.
    pub lists: Vec<Term>,
    /// The lines that can still be parents.
    open: Vec<usize>,
    /// The loops that have begun and not ended.
    running: Vec<usize>,
    /// For each running loop, the lines outside it that its own belong to, with the columns of those.
    exits: Vec<Vec<(usize, usize)>>,
    /// Where the present document has anything in it.
    has_content: Guard,
    /// Documents that begin with a loop or its end and with no `---`, each with where that would join it to another.
    unmarked: Vec<(usize, Guard)>,
    is_file: bool,
    last_step: usize,
}

/// `Err` says why the text cannot be read.
type Read<T = ()> = Result<T, &'static str>;

/// In a file, `---` begins a document.
pub fn tree<'t, 'a>(
    terms: &'t Terms<'a>,
    rows: &[Row],
    is_file: bool,
    last_step: usize,
) -> Read<Tree<'t, 'a>> {
    let mut tree = Tree {
        terms,
        lines: Vec::new(),
        loops: Vec::new(),
        lists: Vec::new(),
        open: Vec::new(),
        running: Vec::new(),
        exits: Vec::new(),
        has_content: Guard::NEVER,
        unmarked: Vec::new(),
        is_file,
        last_step,
    };
    tree.document(Guard::ALWAYS);
    let mut around = Vec::new();
    for (at, row) in rows.iter().enumerate() {
        match *row {
            Row::Line(guard, text) => tree.line(guard, text, &rows[at + 1..])?,
            Row::Loop(guard, looped) => {
                tree.running.push(tree.loops.len());
                tree.loops.push((guard, looped));
                tree.exits.push(Vec::new());
                let before = tree.has_content;
                around.push(
                    (is_file && has_separator(terms, &rows[at..]))
                        .then(|| (tree.unmarked_document(guard, before), before)),
                );
            }
            Row::End => tree.end_loop(around.pop().flatten()),
        }
    }
    let content = |line: usize| terms.any(tree.lines[line].children.iter().map(|(guard, _)| *guard));
    if tree.unmarked.iter().any(|&(line, joins)| terms.and(content(line), joins) != Guard::NEVER) {
        return Err("it is not sure that `---` parts the documents of its loop");
    }
    Ok(tree)
}

/// Whether a piece of a line may have lines of the chart's own that begin further left.
fn may_leave(terms: &Terms, piece: Term, column: usize) -> bool {
    let Hole { core, indent } = Hole::of(terms, piece);
    match terms.node(core) {
        _ if indent >= column => false,
        Node::Call(Op::Print, &[inner]) => may_leave(terms, inner, column),
        Node::Choice(..) => {
            terms.ways(core, false).into_iter().flatten().any(|(_, way)| may_leave(terms, way, column))
        }
        node => matches!(node, Node::Call(Op::Opaque | Op::Include, _)),
    }
}

fn is_separator(terms: &Terms, line: Term) -> bool {
    match terms.node(terms.parts(line).first().copied().unwrap_or(Term::NO_TEXT)) {
        Node::Str(text) => text.starts_with("---"),
        Node::Choice(_, yes, no) => is_separator(terms, yes) || is_separator(terms, no),
        _ => false,
    }
}

/// Whether the loop that the rows begin with prints `---`.
fn has_separator(terms: &Terms, rows: &[Row]) -> bool {
    let mut depth = 0;
    let mut inside = rows.iter().take_while(|row| {
        depth += match row {
            Row::Loop(..) => 1,
            Row::End => -1,
            Row::Line(..) => 0,
        };
        depth > 0
    });
    inside.any(|row| matches!(row, Row::Line(_, line) if is_separator(terms, *line)))
}

impl Tree<'_, '_> {
    fn add(
        &mut self,
        kind: Kind,
        guard: Guard,
        rank: usize,
        text: Term,
        Scanned { value, end, .. }: Scanned,
    ) -> usize {
        let (terms, number) = (self.terms, self.lines.len());
        let loops = self.running.clone();
        if kind != Kind::Text {
            // A line that is printed whenever an earlier one is, and no further right, hides that from all later ones.
            let is_hidden = |line: &Line| {
                line.rank >= rank
                    && line.loops.starts_with(&loops)
                    && terms.and_not(line.guard, guard) == Guard::NEVER
            };
            terms.spend(self.open.len() / 4);
            self.open.retain(|at| !is_hidden(&self.lines[*at]));
            self.open.push(number);
        }
        let column = (rank / 2).saturating_sub(1);
        self.lines.push(Line {
            kind,
            guard,
            column,
            text,
            value,
            end,
            loops,
            children: Vec::new(),
            tangles: Vec::new(),
            rank,
        });
        number
    }

    fn document(&mut self, guard: Guard) -> usize {
        self.has_content = self.terms.and_not(self.has_content, guard);
        self.add(
            Kind::Document,
            guard,
            0,
            Term::NO_TEXT,
            Scanned { value: Term::NO_TEXT, ..Scanned::default() },
        )
    }

    fn unmarked_document(&mut self, guard: Guard, joins: Guard) -> usize {
        let document = self.document(guard);
        self.unmarked.push((document, joins));
        self.unmarked.len() - 1
    }

    fn end_loop(&mut self, documents: Option<(usize, Guard)>) {
        let (terms, exits) = (self.terms, self.exits.pop().unwrap_or_default());
        let (guard, looped) = self.loops[self.running.pop().unwrap_or_default()];
        if let Some((first, before)) = documents {
            // What a turn leaves open says nothing about the conditions of the next.
            let is_left_open = Guard::of(terms.and(self.has_content, guard) != Guard::NEVER);
            self.unmarked[first].1 = terms.or(before, is_left_open);
            self.unmarked_document(guard, self.unmarked[first].1);
            self.has_content = terms.or(self.has_content, terms.or(before, terms.and(guard, is_left_open)));
        }
        // A line that begins further right than a later one belongs to that one from the second turn on.
        if let Some(&(outermost, column)) = exits.iter().min_by_key(|(_, column)| *column)
            && exits.iter().any(|(_, other)| *other != column)
        {
            self.lines[outermost].tangles.push(looped);
        }
    }

    /// The lines that one of this rank belongs to, each with the condition under which it does.
    fn parents(&mut self, guard: Guard, rank: usize, text: Term) -> Vec<(Guard, usize)> {
        let (parents, tangles) = self.candidates(guard, rank, text);
        parents.iter().for_each(|&(_, at)| self.lines[at].tangles.extend(&tangles));
        parents
    }

    /// The same, with what says that it may instead belong to the last turn of a loop that is over.
    fn candidates(&self, mut guard: Guard, rank: usize, text: Term) -> (Vec<(Guard, usize)>, Vec<Term>) {
        let (terms, mut parents, mut tangles) = (self.terms, Vec::new(), Vec::new());
        terms.spend(self.open.len() / 4);
        for &at in self.open.iter().rev() {
            let line = &self.lines[at];
            // An open quote or bracket takes the next line wherever that begins.
            if line.rank >= rank && !line.end.is_open() {
                continue;
            }
            let share = terms.and(guard, line.guard);
            if share == Guard::NEVER {
                continue;
            }
            if let Some(&ended) = line.loops.iter().find(|looped| !self.running.contains(looped)) {
                tangles.extend([self.loops[ended].1, text, terms.test(share)]);
                continue;
            }
            parents.push((share, at));
            guard = terms.and_not(guard, line.guard);
            if guard == Guard::NEVER {
                break;
            }
        }
        (parents, tangles)
    }

    fn attach(&mut self, parents: &[(Guard, usize)], line: usize) {
        for &(share, parent) in parents {
            self.lines[parent].children.push((share, line));
            let (depth, column) = (self.lines[parent].loops.len(), self.lines[line].column);
            if self.lines[line].kind != Kind::Text {
                self.exits[depth..].iter_mut().for_each(|exits| exits.push((parent, column)));
            }
        }
    }

    fn both_ways(&mut self, guard: Guard, (test, yes, no): (Guard, Term, Term), next: &[Row]) -> Read {
        self.line(self.terms.and(guard, test), yes, next)?;
        self.line(self.terms.and_not(guard, test), no, next)
    }

    fn line(&mut self, guard: Guard, text: Term, next: &[Row]) -> Read {
        let terms = self.terms;
        if terms.steps() > self.last_step {
            return Err("it takes too many steps");
        }
        let (mut column, rest) = (indent_of(terms, text), unindented(terms, text));
        let parts = terms.parts(rest);
        let pad = |column, rest| padded(terms, column, rest);
        let start = match parts.first().map(|first| terms.node(*first)) {
            _ if guard == Guard::NEVER => return Ok(()),
            Some(Node::Choice(test, yes, no)) => {
                let with = |arm| pad(column, terms.text([arm].into_iter().chain(parts[1..].iter().copied())));
                return self.both_ways(guard, (test, with(yes), with(no)), next);
            }
            Some(Node::Str(start)) => start,
            _ => "",
        };
        if parts.iter().any(|part| may_leave(terms, *part, column)) {
            return Err("a helper that is not followed may print at any column");
        }
        if let Some(after) = start.strip_prefix("---").filter(|_| column == 0) {
            if !self.is_file && self.has_content != Guard::NEVER {
                return Err("it has several documents");
            }
            if self.is_file {
                self.document(guard);
            }
            return self.line(
                guard,
                terms.text([terms.str(after.trim_start())].into_iter().chain(parts[1..].iter().copied())),
                next,
            );
        }
        if parts.len() <= 1 && start.trim().is_empty() && terms.as_str(rest).is_some() {
            self.blank(guard, text);
            return Ok(());
        }
        let is_dash = start.starts_with("- ") || start.starts_with("-\t") || start == "-" && parts.len() == 1;
        if start == "-"
            && parts.len() > 1
            && let Node::Choice(test, yes, no) = terms.node(parts[1])
        {
            let with =
                |arm| pad(column, terms.text([parts[0], arm].into_iter().chain(parts[2..].iter().copied())));
            return self.both_ways(guard, (test, with(yes), with(no)), next);
        }
        let (mut parents, tangles) = self.candidates(guard, 2 * column + 2 + usize::from(is_dash), text);
        // A comment belongs to nothing but a block of text, and what is in that counts only there.
        parents
            .iter()
            .filter(|_| !start.starts_with('#'))
            .for_each(|&(_, at)| self.lines[at].tangles.extend(&tangles));
        let texts = Vec::from_iter(parents.extract_if(.., |(_, parent)| self.lines[*parent].takes_text()));
        for &(share, parent) in &texts {
            self.go_on(share, parent, text, rest)?;
        }
        // The shares of a large guard do not add up to the same term again.
        let guard = if texts.is_empty() { guard } else { terms.any(parents.iter().map(|(share, _)| *share)) };
        if parents.is_empty() || start.starts_with('#') {
            self.spill_all(guard, &parts, usize::MAX, text);
            return Ok(());
        }
        // Helm takes away the space before a document's first line.
        if self.is_file
            && column > 0
            && parents.iter().all(|(_, parent)| self.lines[*parent].kind == Kind::Document)
            && terms.and(self.has_content, guard) == Guard::NEVER
        {
            column = 0;
        }
        let rank = 2 * column + 2;
        if is_dash {
            return self.item(
                guard,
                &parents,
                column,
                terms.text([terms.str(&start[1..])].into_iter().chain(parts[1..].iter().copied())),
                next,
            );
        }
        let scanned = match scan(terms, rest, State::default(), true) {
            Ok(scanned) => scanned,
            Err((test, yes, no)) => {
                return self.both_ways(guard, (test, pad(column, yes), pad(column, no)), next);
            }
        };
        self.has_content = terms.or(self.has_content, guard);
        let kept = terms.parts(scanned.value);
        let in_comment = Vec::from_iter(
            parts.iter().copied().filter(|part| scanned.end.inside == In::Comment && !kept.contains(part)),
        );
        let kind = match scanned.key {
            Some(key) => Kind::Key(key),
            None if start.is_empty() => {
                self.hole(guard, column, text, scanned, next);
                self.spill_all(guard, &in_comment, usize::MAX, text);
                return Ok(());
            }
            None => Kind::Text,
        };
        let (end, line) = (scanned.end, self.add(kind, guard, rank, pad(column, rest), scanned));
        self.attach(&parents, line);
        if kind == Kind::Text {
            for (share, parent) in parents {
                self.leave_as(parent, share, end)?;
            }
        }
        self.spill_all(guard, &in_comment, usize::MAX, text);
        Ok(())
    }

    /// A blank line counts only inside a block of text.
    fn blank(&mut self, guard: Guard, text: Term) {
        if self.open.last().is_some_and(|last| self.lines[*last].takes_text()) {
            let (mut parents, _) = self.candidates(guard, usize::MAX, text);
            parents.retain(|(_, parent)| self.lines[*parent].takes_text());
            let line = self.add(Kind::Text, guard, 0, text, Scanned::default());
            self.attach(&parents, line);
        }
    }

    /// Adds a line to a block of text, or to a value that a quote or a bracket has left open.
    fn go_on(&mut self, guard: Guard, parent: usize, text: Term, rest: Term) -> Read {
        let (terms, state) = (self.terms, self.lines[parent].end);
        if state.is_open() {
            match scan(terms, rest, state.after_line(), false) {
                Ok(scanned) => self.leave_as(parent, guard, scanned.end)?,
                Err((test, yes, no)) => {
                    let pad = |rest| padded(terms, indent_of(terms, text), rest);
                    // Both ways find the value as this line does.
                    let ways = [(terms.and(guard, test), yes), (terms.and_not(guard, test), no)];
                    return ways
                        .into_iter()
                        .filter(|(guard, _)| *guard != Guard::NEVER)
                        .try_for_each(|(guard, rest)| self.go_on(guard, parent, pad(rest), rest));
                }
            }
        }
        let line = self.add(Kind::Text, guard, 0, text, Scanned::default());
        self.attach(&[(guard, parent)], line);
        // A hole with less indentation than its block can end that block.
        if state.is_block {
            self.spill_all(guard, &terms.parts(rest), self.lines[parent].column, text);
        }
        Ok(())
    }

    fn leave_as(&mut self, parent: usize, guard: Guard, end: State) -> Read {
        let (terms, line) = (self.terms, &mut self.lines[parent]);
        let is_sure =
            line.loops.len() == self.running.len() && terms.and_not(line.guard, guard) == Guard::NEVER;
        if is_sure {
            line.end = State {
                has_alias: line.end.has_alias || end.has_alias,
                is_block: line.end.is_block || end.is_block,
                ..end
            };
        } else if (end.brackets, end.is_open(), end.is_block)
            != (line.end.brackets, line.end.is_open(), line.end.is_block)
        {
            return Err("it opens or closes a quote or a bracket only under a condition");
        }
        line.end.has_alias |= end.has_alias;
        Ok(())
    }

    /// `rest` follows the dash.
    fn item(
        &mut self,
        guard: Guard,
        parents: &[(Guard, usize)],
        column: usize,
        rest: Term,
        next: &[Row],
    ) -> Read {
        let terms = self.terms;
        let (inner, own) = (column + 1 + indent_of(terms, rest), unindented(terms, rest));
        let pad = |column, rest| padded(terms, column, rest);
        let dash = pad(column, terms.str("-"));
        let start = terms.parts(own).first().and_then(|first| terms.as_str(*first));
        // An item that is one value stays on the line of its dash, and anything else gets a line of its own.
        let scanned = match scan(terms, own, State::default(), true) {
            Ok(scanned)
                if scanned.key.is_none()
                    && (scanned.end.inside != In::Comment || !terms.facts(own).is_unknown)
                    && start.is_some_and(|start| !start.starts_with("- ")) =>
            {
                Some(scanned)
            }
            Err((test, yes, no)) if start.is_none() => {
                let with = |arm| terms.text([dash, pad(inner - column - 1, arm)]);
                return self.both_ways(guard, (test, with(yes), with(no)), next);
            }
            _ => None,
        };
        self.has_content = terms.or(self.has_content, guard);
        let goes_on = scanned.is_none();
        let text = if goes_on { dash } else { terms.text([dash, rest]) };
        let line = self.add(
            Kind::Dash,
            guard,
            2 * column + 3,
            text,
            scanned.unwrap_or(Scanned { value: Term::NO_TEXT, ..Scanned::default() }),
        );
        self.attach(parents, line);
        if goes_on { self.line(guard, pad(inner, own), next) } else { Ok(()) }
    }
}

impl Line {
    fn takes_text(&self) -> bool {
        self.end.is_open() || self.end.is_block
    }
}
