//! Adds up what one pod takes of a node.

use serde_json::Value;

use super::cluster::{Amounts, amount};
use crate::manifest::Lenient;

pub fn of_pod(spec: &Value) -> Amounts {
    let mut total = Amounts::new();
    let mut peak = Amounts::new();
    for container in spec["initContainers"].items() {
        // It runs beside the sidecars before it.
        let mut during = of_container(container);
        combine(&mut during, &total, i64::saturating_add);
        combine(&mut peak, &during, i64::max);
        if container["restartPolicy"] == "Always" {
            total = during;
        }
    }
    for container in spec["containers"].items() {
        combine(&mut total, &of_container(container), i64::saturating_add);
    }
    combine(&mut total, &peak, i64::max);
    for (name, limit) in read(&spec["resources"]["limits"]) {
        total.entry(name).or_insert(limit);
    }
    total.extend(read(&spec["resources"]["requests"]));
    combine(&mut total, &read(&spec["overhead"]), i64::saturating_add);
    total.insert("pods".into(), 1);
    total.retain(|_, amount| *amount > 0);
    total
}

/// A limit with no request is the request.
fn of_container(container: &Value) -> Amounts {
    let mut amounts = read(&container["resources"]["limits"]);
    amounts.extend(read(&container["resources"]["requests"]));
    amounts
}

fn read(map: &Value) -> Amounts {
    map.entries().filter_map(|(name, quantity)| Some((name.clone(), amount(name, quantity)?))).collect()
}

fn combine(into: &mut Amounts, from: &Amounts, how: fn(i64, i64) -> i64) {
    for (name, amount) in from {
        into.insert(name.clone(), how(into.get(name).copied().unwrap_or(0), *amount));
    }
}
