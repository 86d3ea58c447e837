//! Places the lines that a hole prints. Those after its first *spill* if they begin in another column.

use super::{Kind, Tree};
use crate::proof::term::{Guard, Op, Term};
use crate::proof::yaml::lines::Row;
use crate::proof::yaml::scan::Scanned;
use crate::proof::yaml::{Hole, indent_of, padded, unindented};

impl Tree<'_, '_> {
    /// Adds a line that begins with a hole.
    pub(super) fn hole(&mut self, guard: Guard, column: usize, text: Term, scanned: Scanned, next: &[Row]) {
        let terms = self.terms;
        let (rank, hole) = (2 * column + 2, Hole::of(terms, scanned.value));
        // In the column of a key, a list belongs to that key, and a map stands beside it.
        let (as_list, _) = self.candidates(guard, rank + 1, text);
        let keys = as_list
            .iter()
            .filter(|(_, at)| self.lines[*at].rank == rank && self.lines[*at].value == Term::NO_TEXT);
        let has_key = terms.any(keys.clone().map(|(share, _)| *share));
        let keys = Vec::from_iter(keys.filter_map(|(_, at)| {
            if let Kind::Key(key) = self.lines[*at].kind { Some((*at, key)) } else { None }
        }));
        let is_list = match keys.first() {
            None => Guard::NEVER,
            Some(&(at, key)) => {
                let has_entries =
                    self.lines[at].children.iter().any(|(_, child)| self.lines[*child].rank > rank + 1);
                let goes_on = next.iter().find_map(|row| {
                    if let Row::Line(_, line) = row {
                        Some(*line).filter(|line| *line != Term::NO_TEXT)
                    } else {
                        None
                    }
                });
                let is_before_item = goes_on.is_some_and(|line| {
                    indent_of(terms, line) == column
                        && terms
                            .parts(unindented(terms, line))
                            .first()
                            .and_then(|first| terms.as_str(*first))
                            .is_some_and(|start| start.starts_with("- "))
                });
                let is_alone = self.lines[at].children.is_empty() && self.lines[at].guard == guard;
                match terms.is_kind(hole.data(terms), "slice") {
                    _ if has_entries => Guard::NEVER,
                    known @ (Guard::ALWAYS | Guard::NEVER) => known,
                    _ if is_before_item
                        || hole.is_list(terms, terms.as_str(key).unwrap_or_default(), is_alone) =>
                    {
                        self.lists.push(hole.core);
                        Guard::ALWAYS
                    }
                    open => open,
                }
            }
        };
        let is_list = terms.and(is_list, has_key);
        for (share, rank) in [(terms.and(guard, is_list), rank + 1), (terms.and_not(guard, is_list), rank)] {
            if share != Guard::NEVER {
                let parents = self.parents(share, rank, text);
                // Further lines of the hole's own items may follow, but no item belongs to it.
                let line = self.add(
                    Kind::Hole,
                    share,
                    rank.max(2 * column + 3),
                    text,
                    Scanned { key: None, ..scanned },
                );
                self.attach(&parents, line);
            }
        }
        if hole.indent > 0 && hole.indent != column || hole.indent == 0 && column > 0 && hole.is_block(terms)
        {
            self.spill(guard, hole.indent, text);
        }
    }

    /// The later lines of each hole that has some, if they begin no further right than `column`.
    pub(super) fn spill_all(&mut self, guard: Guard, parts: &[Term], column: usize, whole: Term) {
        let terms = self.terms;
        for (test, way) in parts.iter().flat_map(|part| terms.ways_or_whole(*part, false)) {
            let (guard, hole) = (terms.and(guard, test), Hole::of(terms, way));
            if guard != Guard::NEVER && hole.indent <= column && (hole.indent > 0 || hole.is_block(terms)) {
                self.spill(guard, hole.indent, whole);
            }
        }
    }

    /// The later lines of a hole, which are in another column than its first.
    fn spill(&mut self, guard: Guard, column: usize, whole: Term) {
        let terms = self.terms;
        let value = terms.raw(Op::Unknown, &[whole]);
        let text = padded(terms, column, value);
        let parents = self.parents(guard, 2 * column + 2, text);
        let line = self.add(Kind::Text, guard, 0, text, Scanned { value, ..Scanned::default() });
        self.attach(&parents, line);
        (self.lines[line].kind, self.lines[line].column) = (Kind::Hole, column);
    }
}
