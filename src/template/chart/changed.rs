//! The lines that differ between two versions of a chart, and the statements on them.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::program::{File, Program};
use crate::support::Pair;
use crate::template::trace::Place;

/// A template line that can print or decide something. A replaced one is on both sides.
pub struct ChangedLine {
    /// The head's line, or the baseline's if it was removed.
    pub place: Place,
    pub is_removed: bool,
    /// The statements on it, under each alias of its chart, by their numbers in that side's program.
    pub statements: Vec<u32>,
}

#[derive(Default)]
pub struct ChangedLines {
    pub lines: Vec<ChangedLine>,
    /// Every line that only one side has, in any file.
    pub places: Pair<HashSet<Place>>,
}

impl ChangedLines {
    pub fn between(programs: Pair<&Program>) -> Self {
        let mut changed = Self::default();
        let files = programs.map(|program| files(program));
        for name in BTreeSet::from_iter(files.base.keys().chain(files.head.keys())) {
            let copies = files.map(|files| files.get(name).map_or(&[][..], Vec::as_slice));
            let (base, head) =
                (copies.base.first().map(|(_, file)| *file), copies.head.first().map(|(_, file)| *file));
            if base.zip(head).is_none_or(|(base, head)| !base.runs_as(head, &programs.head.tracer)) {
                changed.add(copies);
            }
        }
        changed
    }

    fn add(&mut self, copies: Pair<&[(u32, &File)]>) {
        let texts =
            copies.map(|copies| copies.first().map_or(Vec::new(), |(_, file)| file.text().lines().collect()));
        let steps = capture_diff_slices(Algorithm::Patience, &texts.base, &texts.head);
        let numbered = |range: std::ops::Range<usize>| range.start as u32 + 1..range.end as u32 + 1;
        let steps = steps.iter().map(|step| step.as_tag_tuple()).filter(|(tag, ..)| *tag != DiffTag::Equal);
        let hunks: Vec<Pair<_>> =
            steps.map(|(_, base, head)| Pair { base: numbered(base), head: numbered(head) }).collect();
        let removed = hunks.iter().flat_map(|hunk| hunk.base.clone()).collect();
        let added = hunks.iter().flat_map(|hunk| hunk.head.clone()).collect();
        let base = Side::new(copies.base, removed, &mut self.places.base);
        let head = Side::new(copies.head, added, &mut self.places.head);
        for hunk in hunks {
            let added: Vec<ChangedLine> = hunk.head.filter_map(|line| head.line(line, false)).collect();
            let removed = hunk.base.filter_map(|line| base.line(line, true)).skip(added.len());
            self.lines.extend(added.into_iter().chain(removed));
        }
    }
}

/// Each file under all the aliases of its chart, by that chart's name and its path in there.
fn files(program: &Program) -> BTreeMap<(&str, &str), Vec<(u32, &File)>> {
    let mut all: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (number, file) in program.files() {
        let part = &program.parts[file.part];
        let chart = part.metadata["name"].as_str().filter(|_| file.part > 0).unwrap_or_default();
        all.entry((chart, &file.name[part.prefix.len()..])).or_default().push((number, file));
    }
    all
}

/// One side of one changed file.
struct Side<'a> {
    copies: &'a [(u32, &'a File)],
    /// The statements on each line that has any, by their numbers in the file.
    statements: BTreeMap<u32, Vec<u32>>,
}

impl<'a> Side<'a> {
    fn new(copies: &'a [(u32, &'a File)], changed: Vec<u32>, places: &mut HashSet<Place>) -> Self {
        places.extend(
            copies.iter().flat_map(|&(file, _)| changed.iter().map(move |&line| Place { file, line })),
        );
        let mut statements: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
        let Some((_, file)) = copies.first() else { return Self { copies, statements } };
        for (number, outline) in (0..).zip(file.outline()) {
            for line in &outline.lines {
                statements.entry(*line).or_default().push(number);
            }
        }
        // An `else` or `end` that changed without any `if` has moved, and counts as a change of its branch.
        let lines: Vec<&str> = file.text().lines().collect();
        let begins_with = |line: u32, words: &[&str]| {
            let action = lines[line as usize - 1].trim_start().strip_prefix("{{").unwrap_or_default();
            let mut all = action.split(|c: char| !c.is_alphabetic() && c != '/');
            all.find(|word| !word.is_empty()).is_some_and(|word| words.contains(&word))
        };
        let opens =
            changed.iter().any(|&line| begins_with(line, &["if", "with", "range", "define", "block"]));
        for &line in changed.iter().filter(|&&line| !opens && begins_with(line, &["else", "end"])) {
            let before = statements.range(..line).next_back().and_then(|(_, numbers)| numbers.last());
            let branch =
                before.and_then(|number| file.outline()[*number as usize].inside).map(|(branch, _)| branch);
            if let Some(branch) = branch {
                statements.entry(line).or_insert(vec![branch]);
            }
        }
        Self { copies, statements }
    }

    fn line(&self, line: u32, is_removed: bool) -> Option<ChangedLine> {
        let numbers = self.statements.get(&line)?;
        let firsts = self.copies.iter().map(|(_, file)| file.first_statement);
        let statements = firsts.flat_map(|first| numbers.iter().map(move |number| first + number)).collect();
        Some(ChangedLine { place: Place { file: self.copies[0].0, line }, is_removed, statements })
    }
}
