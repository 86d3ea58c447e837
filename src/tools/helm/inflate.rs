//! Renders an entry of a kustomization's `helmCharts`, with the flags that kustomize would give.

use anyhow::Result;
use serde_json::Value;

use super::Helm;
use crate::manifest::Lenient;
use crate::support::{scratch, write_scratch};
use crate::tools::Outcome;

impl Helm {
    /// `values` has the text of each values file.
    pub fn template_as_kustomize(
        &self,
        archive: &[u8],
        values: &[String],
        entry: &Value,
    ) -> Result<Outcome<String>> {
        let folder = scratch::folder()?;
        let mut helm = self.for_rendering()?.arg("template");
        for (number, text) in values.iter().enumerate() {
            let file = folder.join(format!("values-{number}.yaml"));
            write_scratch(&file, text)?;
            helm = helm.arg("-f").arg(file);
        }
        // With `=`, and after `--`, nothing that the entry says can be taken for a flag.
        let valued =
            [("namespace", "namespace"), ("nameTemplate", "name-template"), ("kubeVersion", "kube-version")];
        let valued = valued.iter().map(|(field, flag)| (flag, &entry[field]));
        let valued = valued.chain(entry["apiVersions"].items().iter().map(|api| (&"api-versions", api)));
        let given = valued.filter(|(_, value)| !value.is_null());
        helm = helm.args(given.map(|(flag, value)| format!("--{flag}={}", value.printed())));
        let switches =
            [("includeCRDs", "--include-crds"), ("skipTests", "--skip-tests"), ("skipHooks", "--no-hooks")];
        helm = helm.args(switches.iter().filter(|(field, _)| entry[field] == true).map(|(_, flag)| flag));
        let chart = folder.join("chart.tgz");
        write_scratch(&chart, archive)?;
        self.template(&helm.arg("--").args(entry["releaseName"].as_str()).arg(chart), false)
    }
}
