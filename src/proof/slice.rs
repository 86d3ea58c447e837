//! Cuts a document down to what can bear on scheduling.

use std::collections::{BTreeMap, BTreeSet};

use super::compare::ANY_KEY;
use super::compare::shapes::{Piece, pieces};
use super::term::{Gather, Guard, Node, Op, Term, Terms};
use super::words::{each_literal, names_scheduling, words};
use super::yaml::{self, Document};
use crate::manifest::pods::names_a_pod;
use crate::manifest::{Bearing, FieldPath, Layout, POD_FIELDS, is_scheduling_word, is_string_map};
use crate::template::runtime::value::MapType;

/// The keys of a built-in kind that lead to a label, an annotation or a container's claim.
const LEADING: [&str; 9] = [
    "spec",
    "template",
    "jobTemplate",
    "metadata",
    "labels",
    "annotations",
    "containers",
    "initContainers",
    "resources",
];
/// For a document that does not say, so that any field may count.
const ANY_GROUP: &str = "any.group/v1";

/// A document, as one of the kinds that it can be.
#[derive(Clone)]
pub struct Resource<'a> {
    pub file: u32,
    pub guard: Guard,
    pub loops: Vec<Term>,
    pub body: Term,
    /// Empty if it is the user's to say.
    pub kind: &'a str,
    pub group: &'a str,
    pub is_built_in: bool,
    pub name: Term,
    pub slice: Slice<'a>,
}

#[derive(Clone, Default, PartialEq)]
pub struct Slice<'a> {
    pub fields: BTreeMap<Vec<&'a str>, Term>,
    /// The labels of each of its pods. There is an entry for each pod, even if it has none.
    pub labels: Vec<(Vec<&'a str>, Term)>,
    /// What users fill in where a scheduling field could be, but hardly ever is.
    pub open: BTreeSet<(Vec<&'a str>, Term)>,
}

impl Resource<'_> {
    pub fn is_workload(&self) -> bool {
        !self.slice.labels.is_empty()
    }
}

/// The words that the chart has for a kind or a version. What is found in a user's own text can be anything.
fn offered<'a>(terms: &Terms<'a>, field: Term) -> Vec<&'a str> {
    let (mut all, mut left, mut seen) = (Vec::new(), vec![field], BTreeSet::new());
    while let Some(term) = left.pop() {
        match terms.node(term) {
            _ if !seen.insert(term) => {}
            Node::Str(_) | Node::Given(..) => {
                each_literal(terms, &[term], &mut |text| all.extend(words(text)))
            }
            Node::Choice(_, yes, no) => left.extend([yes, no]),
            Node::Call(Op::Tpl | Op::Templated | Op::After, args) => left.push(args[0]),
            Node::Call(Op::Field | Op::Parsed | Op::Unknown, _) => {}
            Node::Call(_, args) => left.extend(args),
            _ => {}
        }
    }
    all
}

pub fn resources<'a>(
    terms: &Terms<'a>,
    file: u32,
    is_enabled: Guard,
    document: &Document,
) -> Vec<Resource<'a>> {
    let body = document.body;
    let ways = |key| {
        terms.ways(terms.get(body, key), false).unwrap_or_else(|| vec![(Guard::ALWAYS, terms.get(body, key))])
    };
    let mut all: Vec<Resource> = Vec::new();
    for (has_kind, kind) in ways("kind").into_iter().filter(|(_, kind)| *kind != Term::NIL) {
        for (has_version, version) in ways("apiVersion") {
            let guard = terms.all([is_enabled, document.guard, has_kind, has_version]);
            // Where the values say, it may be any that the chart mentions, or another.
            let mut versions = BTreeSet::from([terms
                .as_str(version)
                .filter(|_| terms.as_str(kind).is_some())
                .unwrap_or(ANY_GROUP)]);
            let mut kinds = BTreeSet::from([terms.as_str(kind).unwrap_or_default()]);
            versions.extend(offered(terms, version).into_iter().filter(|word| word.contains("/v")));
            kinds
                .extend(offered(terms, kind).into_iter().filter(|word| word.starts_with(char::is_uppercase)));
            // Whoever names the version of a built-in kind names another of that kind's.
            let is_built_in = |version: &&str| {
                terms.as_str(kind).is_some_and(|kind| Layout::of_kind(version, kind).built_in)
            };
            if versions.len() > 1 && versions.iter().filter(|version| **version != ANY_GROUP).all(is_built_in)
            {
                versions.remove(ANY_GROUP);
            }
            for (kind, version) in
                kinds.iter().flat_map(|kind| versions.iter().map(move |version| (*kind, *version)))
            {
                let (layout, group) =
                    (Layout::of_kind(version, kind), version.rsplit_once('/').map_or("", |(group, _)| group));
                if guard == Guard::NEVER || kind.is_empty() && version != ANY_GROUP {
                    continue;
                }
                if let Some(known) = all.iter_mut().find(|known| (known.kind, known.group) == (kind, group)) {
                    known.guard = terms.or(known.guard, guard);
                    continue;
                }
                let mut slicer = Slicer::new(terms, &layout);
                if layout.can_place() || kind == "List" {
                    slicer.add(body);
                }
                if layout.built_in && matches!(kind, "ConfigMap" | "Secret") {
                    slicer.slice.fields = embedded_pods(terms, body);
                }
                // One that has lost its pod's spec is still compared with what it was.
                if layout.built_in && slicer.slice.labels.is_empty() && layout.has_pod() {
                    slicer.slice.labels.push((Vec::new(), Term::NIL));
                }
                let metadata = terms.get(body, "metadata");
                let name = terms.tuple([terms.get(metadata, "name"), terms.get(metadata, "generateName")]);
                all.push(Resource {
                    file,
                    guard,
                    loops: document.loops.clone(),
                    body,
                    kind,
                    group,
                    is_built_in: layout.built_in,
                    name,
                    slice: slicer.slice,
                });
            }
        }
    }
    all
}

/// The scheduling fields of the pod templates that a ConfigMap or a Secret holds as text, for a program to start.
fn embedded_pods<'a>(terms: &Terms<'a>, body: Term) -> BTreeMap<Vec<&'a str>, Term> {
    let (layout, mut fields) = (Layout::of_kind(ANY_GROUP, ""), BTreeMap::new());
    let entries = ["data", "stringData"]
        .into_iter()
        .flat_map(|map| terms.keys(terms.get(body, map)).into_iter().map(move |key| [map, key]));
    for path in entries {
        let read = |text: Term| {
            let Node::Call(Op::Scalar, &[text]) = terms.node(text) else { return text };
            let mut parts = terms.parts(text);
            let Some((_, rest)) =
                terms.as_str(parts[0]).map(|first| first.split_once('\n').unwrap_or_default())
            else {
                return text;
            };
            parts[0] = terms.str(rest);
            terms.text(parts)
        };
        let (text, mut has_pod) = (terms.get(terms.get(body, path[0]), path[1]), false);
        each_literal(terms, &[text], &mut |own| has_pod |= names_a_pod(own));
        if !has_pod {
            continue;
        }
        let data = terms.each_way(text, &|way| {
            if terms.facts(read(way)).is_text { yaml::data(terms, read(way), "fromYaml") } else { way }
        });
        let mut slicer = Slicer::new(terms, &layout);
        slicer.add(data);
        if slicer.slice.labels.is_empty() && names_scheduling(terms, &[text]) {
            slicer.slice.fields = [(Vec::new(), terms.raw(Op::Unknown, &[text]))].into();
        }
        fields
            .extend(slicer.slice.fields.into_iter().map(|(own, field)| ([&path[..], &own].concat(), field)));
    }
    fields
}

struct Slicer<'s, 'a> {
    terms: &'s Terms<'a>,
    layout: &'s Layout,
    path: Vec<&'a str>,
    slice: Slice<'a>,
}

impl<'s, 'a> Slicer<'s, 'a> {
    fn new(terms: &'s Terms<'a>, layout: &'s Layout) -> Self {
        Self { terms, layout, path: Vec::new(), slice: Slice::default() }
    }

    fn add(&mut self, term: Term) {
        let (terms, layout) = (self.terms, self.layout);
        let last = self.path.last().copied().unwrap_or_default();
        if term == Term::NIL || terms.is_exhausted() {
            return;
        }
        // A `List` holds whole resources, of any kind.
        if layout.kind == "List" && layout.built_in {
            let any = Layout::of_kind(ANY_GROUP, "");
            let mut inner = Slicer::new(terms, &any);
            inner.add(term);
            self.slice = inner.slice;
            return;
        }
        let is_patch = last == "patchesJson6902" && names_scheduling(terms, &[term]);
        match layout.bearing(&FieldPath::of(&self.path)) {
            Some(Bearing::Placement) => return self.keep(term),
            None if is_patch => return self.keep(term),
            Some(Bearing::Capacity) => return,
            None => {}
        }
        let asked = layout.keys_below(&self.path);
        let is_metadata = matches!(last, "labels" | "annotations");
        let holds_names = is_string_map(last) && (layout.built_in || last != "data" && last != "parameters")
            || last == "openAPIV3Schema";
        let is_name =
            self.path.iter().rev().nth(1).is_some_and(|key| matches!(*key, "labels" | "annotations"));
        if is_name
            || holds_names && !is_metadata
            || layout.built_in && asked.is_empty() && !last.is_empty() && !LEADING.contains(&last)
        {
            return;
        }
        let mut keys = terms.keys(term);
        let is_pod = match layout.built_in {
            true => layout.is_pod_spec(&self.path),
            false => {
                keys.contains("containers")
                    || matches!(self.path[..], [.., "template" | "podTemplate", "spec"] | [.., "podSpec"])
                        && !keys.contains("template")
            }
        };
        let is_near_scheduling = is_pod
            || self.path.len() < 2 && last != "metadata"
            || last.ends_with("emplate")
            || last.starts_with("pod")
            || keys.iter().any(|key| is_scheduling_word(key));
        keys.extend(asked.iter().filter_map(|key| terms.as_str(terms.str(key))));
        for key in keys {
            self.path.push(key);
            match terms.get(term, key) {
                Term::NIL => {}
                field if is_pod && POD_FIELDS.contains(&key) => self.keep(field),
                field => {
                    let pods = self.slice.labels.len();
                    self.add(field);
                    // A pod's labels lie beside its spec.
                    if let Some((path, labels)) =
                        self.slice.labels.get_mut(pods).filter(|(path, _)| *path == self.path)
                    {
                        path.splice(path.len() - 1.., ["metadata", "labels"]);
                        *labels = terms.get(terms.get(term, "metadata"), "labels");
                    }
                }
            }
            self.path.pop();
        }
        if is_pod {
            self.slice.labels.push((self.path.clone(), Term::NIL));
        }
        let rest = terms.field(term, Term::OTHER_KEY);
        let may_hold_any = !layout.built_in
            || is_metadata
            || matches!(last, "metadata" | "resources" | "containers" | "initContainers");
        let takes_any_key =
            layout.bearing(&FieldPath::of([&self.path[..], &[ANY_KEY]].concat())) == Some(Bearing::Placement);
        if rest != Term::NIL && (may_hold_any || takes_any_key) {
            let is_sure = takes_any_key || !layout.built_in && !is_metadata && is_near_scheduling;
            self.add_open(rest, is_sure);
        }
        let pods = self.slice.labels.len();
        let mut items = self.items(term, false);
        if items != Term::NIL {
            self.slice.labels.truncate(pods);
            items = self.items(term, true);
        }
        self.slice.fields.extend((items != Term::NIL).then(|| (self.path.clone(), items)));
    }

    fn keep(&mut self, field: Term) {
        self.slice.fields.insert(self.path.clone(), field);
    }

    fn add_open(&mut self, rest: Term, is_sure: bool) {
        let entry = ([&self.path[..], &[ANY_KEY]].concat(), rest);
        if is_sure || self.writes_scheduling(rest) {
            self.slice.fields.insert(entry.0, entry.1);
        } else {
            self.slice.open.insert(entry);
        }
    }

    /// Whether the chart itself may put a scheduling field in there. Its conditions say nothing of that.
    fn writes_scheduling(&self, term: Term) -> bool {
        let terms = self.terms;
        let ways = Vec::from_iter(terms.ways_or_whole(term, false).into_iter().map(|(_, way)| way));
        let mut is_opaque = false;
        terms.walk(&ways, &mut |_, node| {
            is_opaque |= matches!(node, Node::Call(Op::Opaque | Op::Include, _));
            !matches!(node, Node::Call(Op::Scalar | Op::Tpl | Op::Templated | Op::After, _) | Node::Test(_))
        });
        is_opaque || names_scheduling(terms, &ways)
    }

    /// The list with only those items that have a slice, and only that of each. With `keeps_places`, the others
    /// that have no name stay too, since such items are known by their position.
    fn items(&mut self, list: Term, keeps_places: bool) -> Term {
        let terms = self.terms;
        let is_metadata = matches!(self.path.last(), Some(&"labels" | &"annotations"));
        let sliced = |(guard, piece): (Guard, Piece)| {
            let (whole, is_unknown) = (piece.term(), terms.keys(piece.term()).is_empty() && !is_metadata);
            (
                guard,
                match (piece, terms.node(whole)) {
                    (Piece::Item(item), _) => self.item(item, keeps_places),
                    (_, Node::Call(Op::Loop(..), &[_, body, ..])) => {
                        terms.with_body(whole, Gather::Block, self.items(body, keeps_places))
                    }
                    _ if is_unknown && self.writes_scheduling(whole) => whole,
                    _ => {
                        let path = [&self.path[..], &[ANY_KEY]].concat();
                        self.slice
                            .open
                            .extend((is_unknown && !self.layout.built_in).then_some((path, whole)));
                        Term::NIL
                    }
                },
            )
        };
        terms.block(Vec::from_iter(pieces(terms, list).into_iter().map(sliced)))
    }

    /// An item for each of its scheduling fields, with what tells it from the others.
    fn item(&mut self, item: Term, keeps_place: bool) -> Term {
        let terms = self.terms;
        let (others, depth) = (std::mem::take(&mut self.slice.fields), self.path.len());
        self.add(item);
        let own = std::mem::replace(&mut self.slice.fields, others);
        let names = terms.keys(item).into_iter().filter(|key| matches!(*key, "name" | "groupName" | "kind"));
        let names = names
            .map(|key| terms.entry(key, terms.get(item, key)))
            .chain([terms.entry("metadata.name", terms.get(terms.get(item, "metadata"), "name"))]);
        let names = terms.map(MapType::Any, None, names.filter(|entry| entry.value != Term::NIL));
        let nested = |(path, field): (Vec<&str>, Term)| {
            let key = |key: &str| terms.str(if key == ANY_KEY { "any other key" } else { key });
            let field =
                path[depth..].iter().rfold(field, |inner, own| terms.put(Term::NO_ENTRIES, key(own), inner));
            terms.block([(Guard::ALWAYS, field), (Guard::ALWAYS, names)])
        };
        match own.is_empty() {
            true if keeps_place && terms.get(item, "name") == Term::NIL => terms.tuple([names]),
            true => Term::NIL,
            false => terms.tuple(own.into_iter().map(nested)),
        }
    }
}
