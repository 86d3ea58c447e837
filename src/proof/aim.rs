//! Says for each template where a search should look, and gives it inputs to start from.

use std::collections::{BTreeMap, BTreeSet};

use super::Question;
use super::differences::{Differing, Places};
use super::reading::Read;
use super::solve::{Problem, Solver};
use super::survey::{Prints, values_read_by};
use super::term::{Guard, Term, Terms};
use crate::support::Pair;
use crate::template::Program;

/// How many of a template's places get an input.
const MOST_PLACES: usize = 24;

/// One template on one side.
struct Template {
    /// `None` if it cannot be read.
    text: Option<Term>,
    refusals: Vec<Guard>,
    prints: Prints,
    /// Where it has claim templates.
    claims: Vec<Term>,
}

impl Template {
    fn named(terms: &Terms, name: &str, program: &Program, read: &Read) -> Self {
        let Some(file) = read.output.files.iter().find(|one| program.file(one.file).short_name() == name)
        else {
            return Self {
                text: Some(Term::NO_TEXT),
                refusals: Vec::new(),
                prints: Prints::default(),
                claims: Vec::new(),
            };
        };
        let resources = Vec::from_iter(read.resources.iter().filter(|one| one.file == file.file));
        let claims = resources.iter().filter(|one| one.kind == "StatefulSet");
        let claims = claims.map(|one| terms.get(terms.get(one.body, "spec"), "volumeClaimTemplates"));
        let is_read = read.unread.iter().all(|(unread, _)| *unread != file.file);
        Self {
            text: file.text.clone().ok().map(|text| terms.choice(file.is_enabled, text, Term::NO_TEXT)),
            refusals: read.output.refusals[file.refusals.clone()].to_vec(),
            claims: claims.map(|claims| terms.test(terms.truth(claims))).collect(),
            prints: Prints::of(terms, program.file(file.file).text(), is_read.then_some(&resources)),
        }
    }
}

/// Every template that helm runs on either side.
pub fn differing<'a>(
    terms: &Terms<'a>,
    question: &'a Question<'a>,
    read: Pair<&Read<'a>>,
    versions: &[(String, String)],
    problems: &[(&str, Problem<'a>)],
) -> BTreeMap<String, Differing> {
    let Some(contents) = question.contents else { return BTreeMap::new() };
    let programs = question.sides.map(|side| side.program);
    let refusals = read.map(|read| Vec::from_iter(BTreeSet::from_iter(read.output.refusals.iter().copied())));
    let defaults = &programs.base.values(&[], &[]).unwrap_or_default();
    let mut solver = Solver {
        terms,
        sides: question.sides,
        contents,
        refusals: refusals.map(Vec::as_slice),
        defaults,
        tries: 0,
    };
    let files = programs.base.files().chain(programs.head.files()).filter(|(_, file)| file.is_run());
    let mut all =
        BTreeMap::from_iter(files.map(|(_, file)| (file.short_name().to_owned(), Differing::default())));
    for (name, problem) in problems.iter().filter(|_| !terms.is_exhausted()) {
        let own = all.entry((*name).to_owned()).or_default();
        own.has_doubts = true;
        own.leads.extend(solver.leads_for(problem));
    }
    let mut goals = Vec::new();
    for (name, own) in &mut all {
        let base = Template::named(terms, name, programs.base, read.base);
        let head = Template::named(terms, name, programs.head, read.head);
        own.is_unread = true;
        if let (Some(old), Some(new)) = (base.text, head.text) {
            // What the notes say is of no account, but they can fail.
            let texts =
                if name.ends_with("NOTES.txt") { Pair::default() } else { Pair { base: old, head: new } };
            let mut places = Places::between(terms, versions, texts);
            let refused =
                Vec::from_iter(head.refusals.iter().copied().filter(|one| !refusals.base.contains(one)));
            places.changed.extend(refused.iter().map(|refusal| terms.test(*refusal)));
            let own_goals = refused.into_iter().chain(places.goals()).take(MOST_PLACES);
            goals.extend(own_goals.enumerate().map(|(rank, goal)| (rank, name.clone(), goal)));
            own.has_places = !places.changed.is_empty();
            if own.has_places {
                (own.changed, own.near) =
                    (values_read_by(terms, &places.changed), values_read_by(terms, &places.near));
                (own.claims, own.others) =
                    (values_read_by(terms, &base.claims), solver.others_in(&places.changed));
            }
            own.is_unread = places.is_unread || terms.is_exhausted();
        }
        own.prints = Pair { base: base.prints, head: head.prints };
    }
    // Should the tries run out, each template has had its first places.
    goals.sort_by_key(|(rank, ..)| *rank);
    let mut solved = BTreeMap::new();
    for (_, name, goal) in goals.into_iter().filter(|_| !terms.is_exhausted()) {
        let leads = solved.entry(goal).or_insert_with(|| solver.reach(goal));
        all.entry(name).or_default().leads.extend(leads.iter().cloned());
    }
    all
}
