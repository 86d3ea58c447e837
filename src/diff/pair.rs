//! Decides which resource of the head is which resource of the baseline.
//!
//! Pairing is generous: a renamed workload taken for a new one would hide what it lost.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use crate::manifest::{FieldPath, Lenient, POD_FIELDS, Resource, is_set, walk};
use crate::noise::MaskedResource;
use crate::support::{Digest, Pair};

/// A resource on each side, or on only one.
pub type Match<'a> = (Option<&'a Arc<MaskedResource>>, Option<&'a Arc<MaskedResource>>);

/// The resources that both sides have, perhaps under other names or kinds.
pub struct Counterparts {
    pub all: Vec<Pair<Arc<MaskedResource>>>,
    /// Their positions, by each side's digest.
    positions: Pair<HashMap<Digest, usize>>,
}

impl Counterparts {
    pub(super) fn new(matches: &[Match]) -> Self {
        let both =
            |(base, head): &Match| Some(Pair { base: Arc::clone((*base)?), head: Arc::clone((*head)?) });
        let all = Vec::from_iter(matches.iter().filter_map(both));
        let (base, head) =
            all.iter().enumerate().map(|(at, one)| ((one.base.digest, at), (one.head.digest, at))).unzip();
        Self { all, positions: Pair { base, head } }
    }

    /// What one of the baseline's resources has become.
    pub fn successor(&self, old: &Resource) -> Option<&MaskedResource> {
        Some(&self.all[*self.positions.base.get(&old.digest)?].head)
    }

    pub fn predecessor(&self, new: &Resource) -> Option<&MaskedResource> {
        Some(&self.all[*self.positions.head.get(&new.digest)?].base)
    }
}

/// How alike two resources of different names must be, from 0 to 1, to be taken for one.
const LIKENESS_IN_ONE_TEMPLATE: f64 = 0.4;
const LIKENESS_ACROSS_TEMPLATES: f64 = 0.7;
/// How many resources of the head each one of the baseline is compared with.
const MOST_CANDIDATES: usize = 200;

pub fn pair<'a>(
    base: &'a [Arc<MaskedResource>],
    head: &'a [Arc<MaskedResource>],
    namespace: &'a str,
) -> Vec<Match<'a>> {
    let mut pairing =
        Pairing { base: base.iter().collect(), head: head.iter().collect(), pairs: Vec::new(), leaves };
    let counts = LazyCell::new(|| {
        let mut counts: HashMap<_, [usize; 2]> = HashMap::new();
        for (side, resources) in [base, head].into_iter().enumerate() {
            for one in resources {
                counts.entry((family(one).to_owned(), one.template.clone())).or_default()[side] += 1;
            }
        }
        counts
    });
    let is_alone = |resource: &MaskedResource| {
        counts[&(family(resource).to_owned(), resource.template.clone())] == [1, 1]
    };
    pairing.round(|resource| resource.identity(namespace), |_, _, _| true);
    // Moved to another namespace or API group, or changed in kind.
    pairing.round(|resource| (resource.kind(), resource.name()), |_, _, _| true);
    pairing.round(|resource| (family(resource), resource.name()), |_, _, _| true);
    pairing.round(
        |resource| (family(resource), resource.template.as_str()),
        |old, _, likeness| likeness() >= LIKENESS_IN_ONE_TEMPLATE || is_alone(old),
    );
    pairing.round(family, |_, _, likeness| likeness() >= LIKENESS_ACROSS_TEMPLATES);

    // A component that was renamed throughout: in its labels, its containers and perhaps its image.
    pairing.leaves = leaves_without_its_words;
    let images = |resource: &MaskedResource| {
        let container = resource.pod().map(|pod| pod.spec["containers"].items().first());
        let repository =
            |image: &str| without_its_words(image.split([':', '@']).next().unwrap_or_default(), resource);
        container.map(|first| first.map(|container| repository(container["image"].text())))
    };
    pairing.round(images, |old, _, likeness| old.is_workload() && likeness() >= LIKENESS_ACROSS_TEMPLATES);

    // Whatever takes the place of a pinned workload may be that one, rewritten.
    pairing.round(
        |one| (one.is_workload(), one.is_hook(), one.runs_once(), one.is("DaemonSet")),
        |old, new, _| old.is_workload() && !placing_fields(old).is_subset(&placing_fields(new)),
    );
    let Pairing { base, head, mut pairs, .. } = pairing;
    pairs.extend(base.into_iter().map(|old| (Some(old), None)));
    pairs.extend(head.into_iter().map(|new| (None, Some(new))));
    pairs
}

/// The fields of its pods' spec that say where they run. A rule about pods names them, so only that it is there counts.
fn placing_fields(resource: &MaskedResource) -> HashSet<String> {
    let spec = resource.pod().map_or(&Value::Null, |pod| pod.spec);
    let described = |field: &str| match field {
        "affinity" => {
            let kinds = Vec::from_iter(spec[field].entries().map(|(key, _)| key));
            format!("{kinds:?}{}", spec[field]["nodeAffinity"])
        }
        "topologySpreadConstraints" => field.to_owned(),
        _ => format!("{field}{}", spec[field]),
    };
    POD_FIELDS.into_iter().filter(|field| is_set(&spec[*field])).map(described).collect()
}

/// Kinds that can become one another.
fn family(resource: &MaskedResource) -> &str {
    if resource.is_workload() { "workload" } else { resource.kind() }
}

struct Pairing<'a> {
    base: Vec<&'a Arc<MaskedResource>>,
    head: Vec<&'a Arc<MaskedResource>>,
    pairs: Vec<Match<'a>>,
    /// What two resources are compared by, to see how alike they are.
    leaves: Leaves,
}

type Leaves = fn(&MaskedResource) -> HashSet<String>;

type Unmatched<'a> = Vec<Option<&'a Arc<MaskedResource>>>;

impl<'a> Pairing<'a> {
    /// Pairs the unpaired resources that share a key, the most alike first.
    fn round<K: Ord>(
        &mut self,
        key: impl Fn(&'a MaskedResource) -> K,
        accept: impl Fn(&MaskedResource, &MaskedResource, &dyn Fn() -> f64) -> bool,
    ) {
        let mut groups: BTreeMap<K, (Unmatched<'a>, Unmatched<'a>)> = BTreeMap::new();
        self.base.drain(..).for_each(|old| groups.entry(key(old)).or_default().0.push(Some(old)));
        self.head.drain(..).for_each(|new| groups.entry(key(new)).or_default().1.push(Some(new)));
        let leaves = self.leaves;
        for (mut base, mut head) in groups.into_values() {
            for (old_index, new_index, known) in candidates(&base, &head, leaves) {
                if let (Some(old), Some(new)) = (base[old_index], head[new_index])
                    && accept(old, new, &|| known.unwrap_or_else(|| likeness(&leaves(old), &leaves(new))))
                {
                    self.pairs.push((base[old_index].take(), head[new_index].take()));
                }
            }
            self.base.extend(base.into_iter().flatten());
            self.head.extend(head.into_iter().flatten());
        }
    }
}

/// Every way to pair the two sides, best first. Likeness is left out where there is no choice.
fn candidates(base: &Unmatched, head: &Unmatched, leaves: Leaves) -> Vec<(usize, usize, Option<f64>)> {
    match (base.len(), head.len()) {
        (0, _) | (_, 0) => return Vec::new(),
        (1, 1) => return vec![(0, 0, None)],
        _ => {}
    }
    let [old, new] = [base, head].map(|side| {
        side.iter().flatten().map(|resource| (resource.name(), leaves(resource))).collect::<Vec<_>>()
    });
    let mut scored = Vec::new();
    for (old_index, (old_name, old)) in old.iter().enumerate() {
        // Among thousands, a resource's counterpart is near its own place in the order.
        let nearest = (old_index * head.len() / base.len())
            .saturating_sub(MOST_CANDIDATES / 2)
            .min(head.len().saturating_sub(MOST_CANDIDATES));
        for (new_index, (new_name, new)) in new.iter().enumerate().skip(nearest).take(MOST_CANDIDATES) {
            let names_alike = strsim::sorensen_dice(old_name, new_name);
            scored.push((likeness(old, new), names_alike, old_index, new_index));
        }
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.total_cmp(&a.1)));
    scored.into_iter().map(|(likeness, _, old, new)| (old, new, Some(likeness))).collect()
}

/// Each scalar with its last keys, and with the resource's own name taken out. Scheduling
/// fields are what a renamed workload may have lost, so they do not count against it.
fn leaves(resource: &MaskedResource) -> HashSet<String> {
    let mut leaves = HashSet::new();
    let scheduling = if resource.is_workload() { resource.scheduling_fields() } else { Vec::new() };
    walk(&resource.body, &mut FieldPath::default(), &mut |path, value| {
        if !value.is_object() && !value.is_array() {
            let keys = path.keys();
            let text = value.printed().replace(resource.name(), "");
            leaves.insert(format!("{}={text}", keys[keys.len().saturating_sub(3)..].join(".")));
        }
        !scheduling.iter().any(|(field, _)| field == path)
    });
    leaves
}

fn leaves_without_its_words(resource: &MaskedResource) -> HashSet<String> {
    let all = if resource.is_workload() { leaves(resource) } else { HashSet::new() };
    all.iter().map(|leaf| without_its_words(leaf, resource)).collect()
}

/// The text without the words of the resource's name.
fn without_its_words(text: &str, resource: &MaskedResource) -> String {
    let is_apart = |c: char| !c.is_alphanumeric();
    let is_other = |word: &&str| !resource.name().split(is_apart).any(|own| own.eq_ignore_ascii_case(word));
    text.split(is_apart).filter(is_other).collect()
}

fn likeness(a: &HashSet<String>, b: &HashSet<String>) -> f64 {
    2.0 * a.intersection(b).count() as f64 / (a.len() + b.len()).max(1) as f64
}
