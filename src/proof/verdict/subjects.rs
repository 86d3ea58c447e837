//! Makes a subject of each group of resources, with its names, and with its doubts in words.

use std::cell::Cell;

use super::Prover;
use crate::proof::assumptions::Assumption;
use crate::proof::compare::ANY_KEY;
use crate::proof::naming::{names, outlines};
use crate::proof::pairs::{Group, Mismatch};
use crate::proof::reading::Read;
use crate::proof::slice::Resource;
use crate::proof::words::names_scheduling;
use crate::proof::{Doubt, Subject, explain};
use crate::support::{Digest, Pair};

/// Further doubts get neither a line nor their expressions.
const MOST_EXPLAINED: usize = 40;

impl<'a> Prover<'_, 'a> {
    /// Without `explains`, the doubts are only counted.
    pub(super) fn subjects(
        &self,
        groups: &[Group<'_, 'a>],
        read: Pair<&Read<'a>>,
        explains: bool,
    ) -> Vec<Subject> {
        let explained = Cell::new(0);
        let (terms, sides) = (self.terms, self.question.sides);
        let in_head = Vec::from_iter(groups.iter().map(|group| &group.sides.head[..]));
        let gone = Vec::from_iter(
            groups.iter().map(|group| if group.sides.head.is_empty() { &group.sides.base[..] } else { &[] }),
        );
        let names = Pair { base: names(terms, sides.base, &gone), head: names(terms, sides.head, &in_head) };
        let subject = |(at, group): (usize, &Group<'_, 'a>)| {
            let is_in_head = !group.sides.head.is_empty();
            let (all, side, names) = if is_in_head {
                (&group.sides.head, sides.head, &names.head)
            } else {
                (&group.sides.base, sides.base, &names.base)
            };
            let (first, program) = (all[0], side.program);
            let doubt = |doubt: &Mismatch| {
                if !explains || terms.is_exhausted() {
                    return Doubt::default();
                }
                let is_spelled = explained.replace(explained.get() + 1) < MOST_EXPLAINED;
                let own = explain::own_parts(terms, doubt.part.terms);
                let is_open = !group.all().any(Resource::is_workload)
                    && !names_scheduling(
                        terms,
                        &[doubt.field.terms.base, doubt.field.terms.head]
                            .into_iter()
                            .chain(doubt.field.path.iter().map(|key| terms.str(key)))
                            .collect::<Vec<_>>(),
                    )
                    && !first.is_built_in
                    && (doubt.field.path.is_empty() || doubt.field.path.ends_with(&[ANY_KEY]));
                let unread = match explain::is_unread(terms, &own) {
                    true => Some("it is built in a way that the prover does not follow"),
                    false => is_open.then_some("it is the user's to fill in"),
                };
                let places = |read: &Read, own, whole| {
                    if is_spelled {
                        explain::places(terms, &read.output.sources, own, whole)
                    } else {
                        Vec::new()
                    }
                };
                let (field, part) = (&doubt.field, &doubt.part);
                let whole = [
                    field.terms.base,
                    field.terms.head,
                    part.terms.base,
                    part.terms.head,
                    terms.test(field.care),
                ];
                Doubt {
                    path: explain::path(&doubt.field.path),
                    unread: unread.map(str::to_owned),
                    expressions: is_spelled.then(|| explain::expressions(terms, &doubt.field, &doubt.part)),
                    digest: if unread.is_some() {
                        String::new()
                    } else {
                        terms.digest(terms.tuple(whole)).short()
                    },
                    places: Pair {
                        base: places(read.base, &own.base, doubt.part.terms.base),
                        head: places(read.head, &own.head, doubt.part.terms.head),
                    },
                }
            };
            let mut assumptions = group.assumed.clone();
            assumptions.0.entry(Assumption::Renders).or_default();
            Subject {
                resources: names[at].clone(),
                outlines: if explains && !group.doubts.is_empty() {
                    outlines(terms, side, all)
                } else {
                    Vec::new()
                },
                template: program.file(first.file).name.clone(),
                is_workload: group.all().any(Resource::is_workload),
                assumptions,
                doubts: once_each(group.doubts.iter().map(doubt)),
            }
        };
        groups.iter().enumerate().map(subject).collect()
    }
}

/// One edit may reach many fields alike, as when a user's own entries are no longer printed in the pod's spec.
fn once_each(doubts: impl Iterator<Item = Doubt>) -> Vec<Doubt> {
    let mut all: Vec<Doubt> = Vec::new();
    for doubt in doubts {
        let parent = |path: &str| path.rsplit_once('.').map_or("", |(parent, _)| parent).to_owned();
        let is_same = |known: &&mut Doubt| {
            known.expressions.is_some()
                && known.expressions == doubt.expressions
                && known.unread == doubt.unread
                && (known.path == parent(&doubt.path) || parent(&known.path) == parent(&doubt.path))
        };
        match all.iter_mut().find(is_same) {
            Some(known) => {
                (known.path, known.digest) =
                    (parent(&doubt.path), Digest::of([&known.digest, &doubt.digest]).short())
            }
            None => all.push(doubt),
        }
    }
    all
}
