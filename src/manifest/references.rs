//! What one resource needs of others.

use std::path::Path;

use regex::regex;
use serde_json::Value;

use super::{FieldPath, Lenient, Pod, Resource, Step};

#[derive(Clone, PartialEq)]
pub struct Reference<'a> {
    /// Where it is written.
    pub path: FieldPath,
    pub target: Referent<'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Referent<'a> {
    Object(Object<'a>, Part<'a>),
    /// The pods that a Service selects, and the name of a port that they must have.
    Pods {
        namespace: &'a str,
        selector: &'a Value,
        port: Option<&'a str>,
    },
    /// What the pod's own spec shows to be missing: its sort, and its name.
    Absent(&'static str, &'a str),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Object<'a> {
    pub kind: &'a str,
    pub name: &'a str,
    pub namespace: &'a str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Part<'a> {
    Whole,
    Key(&'a str),
    /// A key that counts only if the baseline has it, as one whose file a script names.
    File(&'a str),
    /// A Service's port, by its name or number.
    Port(&'a Value),
}

/// `namespace` is the resource's own.
pub fn references<'a>(resource: &'a Resource, namespace: &'a str) -> Vec<Reference<'a>> {
    let mut found = Found { all: Vec::new(), body: &resource.body, namespace };
    let spec = &resource.body["spec"];
    if let Some(pod) = resource.pod() {
        found.of_pod(&pod);
    }
    match resource.kind() {
        "Service" if resource.is_built_in() => found.of_service(),
        "StatefulSet" => {
            found.add(FieldPath::of(["spec", "serviceName"]), "Service", &spec["serviceName"], Part::Whole)
        }
        "RoleBinding" | "ClusterRoleBinding" => found.of_binding(),
        "Ingress" => found.of_ingress(),
        "HorizontalPodAutoscaler" | "VerticalPodAutoscaler" | "ScaledObject" => {
            for (path, target) in found.at(&["spec.scaleTargetRef", "spec.targetRef"]) {
                found.add_typed(path, target["kind"].as_str().unwrap_or("Deployment"), target);
            }
        }
        "ValidatingWebhookConfiguration" | "MutatingWebhookConfiguration" | "APIService" => {
            for (path, service) in found.at(&["webhooks[*].clientConfig.service", "spec.service"]) {
                found.add_typed(path, "Service", service);
            }
        }
        _ => {}
    }
    found.all
}

/// The object that it is, and a Secret that an operator makes of it.
pub fn provided<'a>(resource: &'a Resource, namespace: &'a str) -> impl Iterator<Item = Object<'a>> {
    let spec = &resource.body["spec"];
    let named = [&spec["target"]["name"], &spec["destination"]["name"], &spec["secretName"]]
        .into_iter()
        .find_map(Value::as_str);
    let makes_one =
        !resource.is_built_in() && (resource.kind().ends_with("Secret") || resource.kind() == "Certificate");
    let made =
        makes_one.then(|| Object { kind: "Secret", name: named.unwrap_or(resource.name()), namespace });
    let namespace = if resource.is_cluster_scoped() { "" } else { namespace };
    [Object { kind: resource.kind(), name: resource.name(), namespace }].into_iter().chain(made)
}

pub fn runs_as(workload: &Resource, account: &str) -> bool {
    workload.pod().is_some_and(|pod| pod.spec["serviceAccountName"] == account)
}

struct Found<'a> {
    all: Vec<Reference<'a>>,
    body: &'a Value,
    namespace: &'a str,
}

/// The items of a list, each by its name if it has one, so that a path outlasts their order.
fn items<'a>(
    path: &FieldPath,
    parent: &'a Value,
    key: &'static str,
) -> impl Iterator<Item = (FieldPath, &'a Value)> {
    parent[key].items().iter().enumerate().map(move |(index, item)| {
        let step = item["name"]
            .as_str()
            .map_or(Step::Index(index), |name| Step::Item { field: "name".into(), value: name.into() });
        (path.join(key).join(step), item)
    })
}

impl<'a> Found<'a> {
    fn at(&self, patterns: &[&str]) -> Vec<(FieldPath, &'a Value)> {
        let find = |pattern: &&str| pattern.parse::<FieldPath>().expect("a valid path").find(self.body);
        let paths = patterns.iter().flat_map(find);
        paths.filter_map(|path| Some((path.clone(), path.get(self.body)?))).collect()
    }

    fn add(&mut self, path: FieldPath, kind: &'a str, name: &'a Value, part: Part<'a>) {
        let object = name.as_str().map(|name| Object { kind, name, namespace: self.namespace });
        self.all.extend(object.map(|object| Reference { path, target: Referent::Object(object, part) }));
    }

    /// A reference that may name its namespace.
    fn add_typed(&mut self, path: FieldPath, kind: &'a str, reference: &'a Value) {
        let named = reference["namespace"].as_str().unwrap_or(self.namespace);
        let namespace = if kind == "ClusterRole" { "" } else { named };
        let object = Object { kind, name: reference["name"].text(), namespace };
        self.all.push(Reference { path, target: Referent::Object(object, Part::Whole) });
    }

    /// A Secret or ConfigMap under one of two keys, with the keys that are taken from it.
    fn add_data(&mut self, path: &FieldPath, parent: &'a Value, keys: [&'static str; 2]) {
        for (key, kind) in
            keys.into_iter().zip(["Secret", "ConfigMap"]).filter(|(key, _)| parent[key]["optional"] != true)
        {
            let (source, path) = (&parent[key], path.join(key));
            let name = source.get("secretName").unwrap_or(&source["name"]);
            self.add(path.clone(), kind, name, source["key"].as_str().map_or(Part::Whole, Part::Key));
            items(&path, source, "items")
                .for_each(|(path, item)| self.add(path, kind, name, Part::Key(item["key"].text())));
        }
    }

    fn of_service(&mut self) {
        let spec = &self.body["spec"];
        let selector = &spec["selector"];
        if !selector.is_object() || spec["type"] == "ExternalName" {
            return;
        }
        let namespace = self.namespace;
        let pods = |port| Referent::Pods { namespace, selector, port };
        self.all.push(Reference { path: FieldPath::of(["spec", "selector"]), target: pods(None) });
        for (path, port) in self.at(&["spec.ports[*].targetPort"]) {
            if let Some(name) = port.as_str() {
                self.all.push(Reference { path, target: pods(Some(name)) });
            }
        }
    }

    fn of_binding(&mut self) {
        let accounts =
            self.at(&["subjects[*]"]).into_iter().filter(|(_, one)| one["kind"] == "ServiceAccount");
        for (path, one) in accounts.chain(self.at(&["roleRef"])) {
            self.add_typed(path, one["kind"].text(), one);
        }
    }

    fn of_ingress(&mut self) {
        // An annotation can have a controller make the certificate.
        let is_issued = self.body["metadata"]["annotations"]
            .entries()
            .any(|(key, _)| key.contains("issuer") || key.contains("acme"));
        if !is_issued {
            for (path, name) in self.at(&["spec.tls[*].secretName"]) {
                self.add(path, "Secret", name, Part::Whole);
            }
        }
        let backends = ["spec.defaultBackend.service", "spec.rules[*].http.paths[*].backend.service"];
        for (path, service) in self.at(&backends) {
            let port = service["port"].get("name").unwrap_or(&service["port"]["number"]);
            // A load balancer controller takes this word to mean that there is no Service.
            if port != "use-annotation" {
                self.add(path, "Service", &service["name"], Part::Port(port));
            }
        }
    }

    /// A probe looks only among the ports of its own container.
    fn of_probes(&mut self, path: &FieldPath, container: &'a Value) {
        for probe in ["livenessProbe", "readinessProbe", "startupProbe"] {
            for action in ["httpGet", "tcpSocket"] {
                let name = container[probe][action]["port"].as_str();
                let is_absent = |name: &&str| {
                    name.parse::<u16>().is_err()
                        && container["ports"].items().iter().all(|port| port["name"] != *name)
                };
                let path = path.join(probe).join(action).join("port");
                self.all.extend(
                    name.filter(is_absent)
                        .map(|name| Reference { path, target: Referent::Absent("a port named", name) }),
                );
            }
        }
    }

    /// The files that its mounts and arguments name in a Secret or a ConfigMap.
    fn of_files(&mut self, path: &FieldPath, container: &'a Value, pod: &'a Value) {
        let mounts = container["volumeMounts"].items();
        for (mount, name) in mounts.iter().filter_map(|mount| Some((mount, mount["subPath"].as_str()?))) {
            let item = Step::Item { field: "mountPath".into(), value: mount["mountPath"].printed() };
            self.add_file(path.join("volumeMounts").join(item), pod, mount, name, Part::Key);
        }
        for key in ["command", "args"] {
            for text in container[key].items().iter().map(Lenient::text) {
                let lines = text.lines().filter(|line| !regex!(r"\[|\|\||\btest -").is_match(line));
                for file in
                    lines.flat_map(|line| line.split(|c: char| c.is_whitespace() || "=,;'\"".contains(c)))
                {
                    let inside = |mount: &'a Value| {
                        Some((mount, Path::new(file).strip_prefix(mount["mountPath"].text()).ok()?.to_str()?))
                    };
                    let innermost = mounts.iter().filter_map(inside).min_by_key(|(_, name)| name.len());
                    if let Some((mount, name)) = innermost.filter(|(mount, _)| mount["subPath"].is_null()) {
                        self.add_file(
                            path.join(key),
                            pod,
                            mount,
                            name,
                            if text.contains('\n') { Part::File } else { Part::Key },
                        );
                    }
                }
            }
        }
    }

    fn add_file(
        &mut self,
        path: FieldPath,
        pod: &'a Value,
        mount: &Value,
        name: &'a str,
        part: fn(&'a str) -> Part<'a>,
    ) {
        let volume = pod["volumes"]
            .items()
            .iter()
            .find(|one| one["name"] == mount["name"] && regex!(r"^\w[\w.-]*$").is_match(name));
        for (field, kind) in [("secret", "Secret"), ("configMap", "ConfigMap")] {
            // Any of several may have it.
            let projected = volume.into_iter().flat_map(|one| one["projected"]["sources"].items());
            for source in projected.filter_map(|one| one.get(field)).filter(|one| one["items"].is_null()) {
                self.add(path.clone(), kind, &source["name"], Part::File(name));
            }
            let Some(source) = volume.and_then(|one| one.get(field)).filter(|one| one["optional"] != true)
            else {
                continue;
            };
            let listed = source["items"].items();
            if listed.is_empty() {
                self.add(path.clone(), kind, source.get("secretName").unwrap_or(&source["name"]), part(name));
            } else if part(name) == Part::Key(name)
                && listed.iter().all(|item| item["path"].text().split('/').next() != Some(name))
            {
                self.all.push(Reference {
                    path: path.clone(),
                    target: Referent::Absent("the mounted file", name),
                });
            }
        }
    }

    fn of_pod(&mut self, pod: &Pod<'a>) {
        let (path, spec) = (&pod.path, pod.spec);
        let account =
            if spec["serviceAccountName"].is_string() { "serviceAccountName" } else { "serviceAccount" };
        self.add(path.join(account), "ServiceAccount", &spec[account], Part::Whole);
        items(path, spec, "imagePullSecrets")
            .for_each(|(path, one)| self.add(path, "Secret", &one["name"], Part::Whole));
        // A StatefulSet puts its own claim in the place of a volume of that name.
        let claims = self.body["spec"]["volumeClaimTemplates"].items();
        let is_mounted_as_written =
            |volume: &Value| claims.iter().all(|claim| claim["metadata"]["name"] != volume["name"]);
        for (path, volume) in items(path, spec, "volumes").filter(|(_, volume)| is_mounted_as_written(volume))
        {
            self.add_data(&path, volume, ["secret", "configMap"]);
            let claim = &volume["persistentVolumeClaim"]["claimName"];
            self.add(path.join("persistentVolumeClaim"), "PersistentVolumeClaim", claim, Part::Whole);
            items(&path.join("projected"), &volume["projected"], "sources")
                .for_each(|(path, one)| self.add_data(&path, one, ["secret", "configMap"]));
        }
        for (path, container) in items(path, spec, "initContainers").chain(items(path, spec, "containers")) {
            self.of_probes(&path, container);
            self.of_files(&path, container, spec);
            items(&path, container, "envFrom")
                .for_each(|(path, one)| self.add_data(&path, one, ["secretRef", "configMapRef"]));
            for (path, variable) in
                items(&path, container, "env").filter(|(_, one)| one["valueFrom"].is_object())
            {
                let keys = ["secretKeyRef", "configMapKeyRef"];
                self.add_data(&path.join("valueFrom"), &variable["valueFrom"], keys);
            }
        }
    }
}
