//! Finds anti-affinity and spread rules that select no rendered pod, and so do nothing.

use crate::manifest::added_labels::is_added;
use crate::manifest::{LabelIndex, Selector, labels, pod_rules};
use crate::model::{Finding, Rule};
use crate::noise::MaskedRender;

pub fn check(render: &MaskedRender) -> Vec<Finding> {
    let pods = render.all().filter_map(|resource| Some((resource, resource.pod()?)));
    let pods: Vec<_> = pods.map(|(resource, pod)| (resource, labels(&pod.metadata["labels"]), pod)).collect();
    let index = LabelIndex::new(pods.iter().map(|(_, labels, _)| labels));
    let mut findings = Vec::new();
    for (resource, _, pod) in &pods {
        for rule in pod_rules(pod.spec).iter().filter(|rule| !rule.path.keys().contains(&"podAffinity")) {
            // Pods in other namespaces are not ours to know, nor are the labels that controllers add.
            let is_idle = |selector: Selector| {
                !selector.0.iter().any(|wanted| is_added(&wanted.key) || wanted.key.ends_with("-hash"))
                    && index.matching(&selector).next().is_none()
            };
            if !rule.looks_elsewhere() && Selector::read(&rule.term["labelSelector"]).is_some_and(is_idle) {
                let message =
                    "this selector matches no rendered pod, so the rule has no effect within the release";
                let path = pod.path.extended(&rule.path.0).join("labelSelector");
                findings.push(Finding::new(Rule::IdleSelector, message).about(resource).at(path));
            }
        }
    }
    findings
}
