//! Finds two things in a render that want the same port or name.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use rayon::prelude::*;
use serde_json::Value;

use crate::checks::driver::{CellRender, Check};
use crate::checks::installer::Installer;
use crate::findings::Results;
use crate::manifest::{Lenient, Resource, containers};
use crate::model::{Finding, Rule};
use crate::noise::MaskedRender;

pub fn ports(render: &MaskedRender) -> Vec<Finding> {
    let surges = render.all().filter_map(|one| Some(surge_onto_own_port(one)?.about(one)));
    surges.chain(node_ports(render)).collect()
}

/// Finds the variables and ports that a container has twice.
pub struct Repeats<'a>(pub Installer<'a>);

impl Repeats<'_> {
    pub fn find(&self, render: &MaskedRender) -> Vec<Finding> {
        render
            .all()
            .flat_map(|one| repeats(&one.source, self.0).into_iter().map(|found| found.about(one)))
            .collect()
    }
}

impl Check for Repeats<'_> {
    fn check(&self, renders: &[CellRender]) -> Result<Vec<Results>> {
        Ok(renders.par_iter().map(|one| self.find(one.render).into()).collect())
    }

    /// Server-side apply would have refused the baseline too, so those who run it do not use that.
    fn is_mild_if_preexisting(&self) -> bool {
        true
    }
}

/// The server hands a node port to one Service, whatever the protocol.
fn node_ports(render: &MaskedRender) -> Vec<Finding> {
    let mut taken: HashMap<u64, &Resource> = HashMap::new();
    let mut findings = Vec::new();
    let mut services = Vec::from_iter(render.all().filter(|one| one.is("Service") && !one.is_hook()));
    // Which is the second must not depend on the order of a render.
    services.sort_by_key(|one| one.identity(""));
    for service in services {
        let spec = &service.body["spec"];
        let ports = spec["ports"]
            .items()
            .iter()
            .enumerate()
            .map(|(at, port)| (format!("spec.ports[{at}].nodePort"), &port["nodePort"]));
        for (path, port) in ports.chain([("spec.healthCheckNodePort".into(), &spec["healthCheckNodePort"])]) {
            let Some(port) = port.as_u64().filter(|port| *port > 0) else { continue };
            let first = *taken.entry(port).or_insert(service);
            if first.identity("") != service.identity("") {
                let message = format!(
                    "{} has the node port {port} too, so the second of them will be refused; give each its own",
                    first.label()
                );
                let cause = format!("{} {port}", first.label());
                findings.push(Finding::new(Rule::Admission, message).because(cause).about(service).at(path));
            }
        }
    }
    findings
}

fn surge_onto_own_port(resource: &Resource) -> Option<Finding> {
    let strategy = &resource.body["spec"]["updateStrategy"];
    let surges = strategy["type"] != "OnDelete"
        && !matches!(&*strategy["rollingUpdate"]["maxSurge"].printed(), "" | "0" | "0%");
    let pod = resource.pod().filter(|_| resource.is("DaemonSet") && surges)?;
    let key = if pod.spec["hostNetwork"] == true { "containerPort" } else { "hostPort" };
    let mut ports = containers(pod.spec)
        .flat_map(|container| container["ports"].items())
        .filter_map(|port| port[key].as_u64());
    let finding = |port| {
        let message = format!(
            "a rolling update will hang: the surge pod needs the host port {port}, which the old pod \
             holds until the new one is ready; set `maxSurge: 0` and `maxUnavailable: 1`"
        );
        Finding::new(Rule::StuckRollout, message).at("spec.updateStrategy.rollingUpdate.maxSurge")
    };
    ports.find(|port| *port > 0).map(finding)
}

/// The server takes a repeated variable or port in a create or a patch, and not in an apply.
fn repeats(resource: &Resource, installer: Installer) -> Vec<Finding> {
    let Some(pod) = resource.pod().filter(|_| resource.is_built_in() && installer.helm.is_some()) else {
        return Vec::new();
    };
    let name = |list: &str, item: &Value| match list {
        "env" => format!("the variable {}", item["name"].text()),
        _ => format!(
            "the port {}/{}",
            item["containerPort"],
            item["protocol"].as_str().filter(|one| !one.is_empty()).unwrap_or("TCP")
        ),
    };
    let mut findings = Vec::new();
    for (group, list) in
        ["initContainers", "containers"].into_iter().flat_map(|group| [(group, "env"), (group, "ports")])
    {
        for (number, container) in pod.spec[group].items().iter().enumerate() {
            let mut seen = HashSet::new();
            for (at, item) in
                container[list].items().iter().enumerate().filter(|(_, item)| !seen.insert(name(list, item)))
            {
                let name = name(list, item);
                let message = format!(
                    "{name} is given twice, which helm 4 refuses, since it applies on the server; keep one"
                );
                let path = pod.path.join(group).join(number).join(list).join(at);
                let finding = Finding::new(Rule::Admission, message).because(name);
                findings.push(finding.given(installer.on_the_server()).at(path));
            }
        }
    }
    findings
}
