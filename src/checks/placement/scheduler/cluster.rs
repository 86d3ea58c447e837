//! Nodes, from the matrix's pools or from Node documents.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::config::Pool;
use crate::manifest::{Labels, Lenient, Render, labels, nanos};
use crate::support::limits;

pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const ZONE: &str = "topology.kubernetes.io/zone";
const EFFECTS: [&str; 3] = ["NoSchedule", "PreferNoSchedule", "NoExecute"];
/// Labels by which cloud providers name a node's pool.
const POOL_LABELS: [&str; 5] = [
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "karpenter.sh/nodepool",
    "kubernetes.azure.com/agentpool",
    "pool",
];

/// Amounts as the scheduler counts them: thousandths of a core, and whole units of the rest.
pub type Amounts = BTreeMap<String, i64>;

pub fn amount(resource: &str, quantity: &Value) -> Option<i64> {
    let unit: u128 = if resource == "cpu" { 1_000_000 } else { 1_000_000_000 };
    Some(u128::try_from(nanos(quantity)?).ok()?.div_ceil(unit).min(1 << 60) as i64)
}

#[derive(Clone, Debug)]
pub struct Taint {
    pub key: String,
    pub value: String,
    pub effect: String,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub name: String,
    pub pool: String,
    pub labels: Labels,
    pub taints: Vec<Taint>,
    pub is_cordoned: bool,
    allocatable: Amounts,
    /// Whether it is described by hand, so that a size left out means "enough".
    is_sketch: bool,
}

impl Node {
    pub fn room(&self, resource: &str) -> i64 {
        match (self.allocatable.get(resource), resource) {
            (Some(room), _) => *room,
            (None, "pods") => 110,
            (None, "cpu" | "memory" | "ephemeral-storage") if self.is_sketch => i64::MAX,
            (None, _) => 0,
        }
    }
}

pub struct Cluster {
    pub name: String,
    pub nodes: Vec<Node>,
}

impl Cluster {
    pub fn new(name: &str, pools: &[Pool], documents: &Render) -> Result<Self> {
        let pooled = pools.iter().map(|pool| pool.count.unwrap_or(1) as usize).sum::<usize>();
        ensure!(pooled <= limits::NODES, "it has more than the limit of {} nodes", limits::NODES);
        if let Some((file, problem)) = documents.problems().next() {
            bail!("{file}: {problem}");
        }
        // A node that is passed over would change every answer.
        let is_misspelt =
            |kind: &str| kind != "Node" && (kind.is_empty() || kind.eq_ignore_ascii_case("node"));
        if let Some(odd) = documents.resources().find(|resource| is_misspelt(resource.kind())) {
            bail!("{}: the document named `{}` lacks `kind: Node`", odd.template, odd.name());
        }
        let described = documents.resources().filter(|resource| resource.is("Node"));
        let mut nodes: Vec<Node> =
            described.map(|resource| read_node(&resource.body)).collect::<Result<_>>()?;
        for pool in pools {
            nodes.extend(pool_nodes(pool).with_context(|| format!("in the pool {}", pool.name))?);
        }
        ensure!(!nodes.is_empty(), "it has no node; give it `pools`, or a file of Node documents");
        let mut names = HashSet::new();
        if let Some(repeated) = nodes.iter().find(|node| !names.insert(&node.name)) {
            bail!("the node name {} is used twice", repeated.name);
        }
        Ok(Self { name: name.to_owned(), nodes })
    }
}

fn amounts<'a>(entries: impl Iterator<Item = (&'a str, &'a Value)>) -> Result<Amounts> {
    let read = |(name, quantity): (&str, &Value)| {
        let amount =
            amount(name, quantity).with_context(|| format!("{name}: {quantity} is not a quantity"))?;
        Ok((name.to_owned(), amount))
    };
    entries.map(read).collect()
}

/// A map, or `key=value:Effect` as `kubectl taint` takes it.
fn read_taint(taint: &Value) -> Result<Taint> {
    let [key, value, effect] = match taint.as_str().and_then(|text| text.rsplit_once(':')) {
        Some((pair, effect)) => pair
            .split_once('=')
            .map_or([pair, "", effect], |(key, value)| [key, value, effect])
            .map(str::to_owned),
        None => ["key", "value", "effect"].map(|field| taint[field].printed()),
    };
    let effects = EFFECTS.join(", ");
    ensure!(
        !key.is_empty() && EFFECTS.contains(&&*effect),
        "the taint {taint} needs a key, and an effect among {effects}"
    );
    Ok(Taint { key, value, effect })
}

fn read_node(body: &Value) -> Result<Node> {
    let name = body["metadata"]["name"].printed();
    let labels = labels(&body["metadata"]["labels"]);
    let room = body["status"].get("allocatable").unwrap_or(&body["status"]["capacity"]);
    let read = || -> Result<Node> {
        Ok(Node {
            pool: POOL_LABELS.iter().find_map(|label| labels.get(*label)).unwrap_or(&name).clone(),
            taints: body["spec"]["taints"].items().iter().map(read_taint).collect::<Result<_>>()?,
            is_cordoned: body["spec"]["unschedulable"] == true,
            allocatable: amounts(room.entries().map(|(name, quantity)| (name.as_str(), quantity)))?,
            is_sketch: room.is_null(),
            name: name.clone(),
            labels: labels.clone(),
        })
    };
    read().with_context(|| format!("in the node {name}"))
}

fn pool_nodes(pool: &Pool) -> Result<Vec<Node>> {
    let sizes = [("cpu", &pool.cpu), ("memory", &pool.memory), ("pods", &pool.pods)]
        .into_iter()
        .filter_map(|(name, size)| Some((name, size.as_ref()?)));
    let allocatable = amounts(sizes.chain(pool.resources.iter().map(|(name, size)| (name.as_str(), size))))?;
    let taints: Vec<Taint> = pool.taints.iter().map(read_taint).collect::<Result<_>>()?;
    let node = |number: usize| {
        let name = format!("{}-{}", pool.name, number + 1);
        let mut labels: Labels =
            [(HOSTNAME, &*name), ("kubernetes.io/os", "linux"), ("kubernetes.io/arch", "amd64")]
                .map(|(key, value)| (key.into(), value.into()))
                .into();
        labels.extend(pool.zones.iter().cycle().nth(number).map(|zone| (ZONE.to_owned(), zone.clone())));
        labels.extend(pool.labels.clone());
        for label in ["kubernetes.io/os", "kubernetes.io/arch"] {
            let value = labels[label].clone();
            labels.entry(format!("beta.{label}")).or_insert(value);
        }
        Node {
            name,
            pool: pool.name.clone(),
            labels,
            taints: taints.clone(),
            is_cordoned: false,
            allocatable: allocatable.clone(),
            is_sketch: true,
        }
    };
    Ok((0..pool.count.unwrap_or(1) as usize).map(node).collect())
}
