//! A scratch repository, and the results of running chartproof in it.

use std::collections::BTreeMap;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde_json::Value;
use tempfile::TempDir;

pub const PROJECT: &str = env!("CARGO_MANIFEST_DIR");
/// Files of the `hello` example, which [`Repo::hello`] puts in `chart/`.
pub const DEPLOYMENT: &str = "chart/templates/deployment.yaml";
pub const VALUES: &str = "chart/values.yaml";

/// The end of its pod spec, and what [`Report::expect`] calls that change.
pub const PIN: &str = "      nodeName: a";
pub const PINNED: &str = "scheduling added spec.template.spec.nodeName";

/// The folder of a program that `tools/install.sh` provides.
pub fn tool(name: &str) -> String {
    static INSTALLED: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
    let install = || duct::cmd!(format!("{PROJECT}/tools/install.sh"), name).read().unwrap();
    // One that cannot be installed fails only the tests that need it.
    let mut installed = INSTALLED.lock().unwrap_or_else(PoisonError::into_inner);
    installed.entry(name.into()).or_insert_with(install).clone()
}

pub fn helm_folder() -> String {
    tool(&std::env::var("CHARTPROOF_TEST_HELM").unwrap_or_else(|_| "helm4".into()))
}

/// Whether the real kubeconform is here. Its absence is announced, and fails where it is required.
pub fn has_kubeconform() -> bool {
    let found = which::which("kubeconform").is_ok();
    assert!(
        found || std::env::var_os("CHARTPROOF_REQUIRE_KUBECONFORM").is_none(),
        "kubeconform is required, and not on PATH"
    );
    if !found {
        // Not through `eprintln!`, which the test runner would swallow.
        std::io::stderr().write_all(b"NOT TESTED: the real kubeconform is not on PATH\n").unwrap();
    }
    found
}

pub struct Repo {
    pub home: TempDir,
    pub root: PathBuf,
    pub env: Vec<(String, String)>,
}

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A JSON report.
pub struct Report {
    pub status: i32,
    pub json: Value,
}

impl Repo {
    /// An empty folder that is not a repository yet.
    pub fn bare() -> Self {
        let home = TempDir::new().unwrap();
        let place = home.path().canonicalize().unwrap();
        ["repo", "tmp", "bin"].iter().for_each(|name| std::fs::create_dir(place.join(name)).unwrap());
        let built = Path::new(env!("CARGO_BIN_EXE_chartproof")).parent().unwrap().display();
        let path =
            format!("{}/bin:{built}:{}:{}", place.display(), helm_folder(), std::env::var("PATH").unwrap());
        let mut env = vec![("PATH".to_owned(), path), ("HOME".into(), place.display().to_string())];
        env.extend(
            [("TMPDIR", "tmp"), ("CHARTPROOF_CACHE_DIR", "cache")]
                .map(|(name, folder)| (name.into(), place.join(folder).display().to_string())),
        );
        for role in ["AUTHOR", "COMMITTER"] {
            env.extend(
                [("NAME", "test"), ("EMAIL", "test@example.invalid")]
                    .map(|(field, value)| (format!("GIT_{role}_{field}"), value.into())),
            );
        }
        Self { home, root: place.join("repo"), env }
    }

    /// The small example chart in `chart/`, committed on main.
    pub fn hello() -> Self {
        let repo = Self::bare();
        repo.sh(&format!("cp -R '{PROJECT}/examples/hello' chart"));
        repo.commit();
        repo
    }

    /// All the examples with their matrices, committed on main.
    pub fn examples() -> Self {
        let repo = Self::bare();
        repo.sh(&format!("cp -R '{PROJECT}/examples' '{PROJECT}/matrix' '{PROJECT}/snapshots' ."));
        repo.commit();
        repo
    }

    /// [`Self::hello`], with two published versions in `../archives`. The second pins its pods and renames `greeting`.
    pub fn with_archives() -> Self {
        let repo = Self::hello().with_tool("kustomize");
        repo.sh("helm package chart -d ../archives --version 1.0.0 && cp -R chart ../next");
        repo.edit("../next/values.yaml", "nodeSelector: {}", "nodeSelector: {kubernetes.io/os: linux}")
            .edit("../next/values.yaml", "greeting", "message")
            .edit("../next/templates/deployment.yaml", ".greeting", ".message")
            .sh("helm package ../next -d ../archives --version 1.1.0");
        repo
    }

    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    pub fn with_tool(mut self, name: &str) -> Self {
        self.env[0].1 += &format!(":{}", tool(name));
        self
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.root.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn edit(&self, path: &str, from: &str, to: &str) -> &Self {
        let text = self.read(path);
        assert!(text.contains(from), "{path} lacks {from}");
        self.write(path, text.replace(from, to))
    }

    pub fn append(&self, path: &str, text: &str) -> &Self {
        self.write(path, self.read(path) + text + "\n")
    }

    /// Adds a ConfigMap or Secret named `extra` with these lines of data.
    pub fn data(&self, kind: &str, lines: &str) -> &Self {
        let indented = lines.replace('\n', "\n  ");
        self.write(
            &format!("chart/templates/{kind}.yaml"),
            format!("apiVersion: v1\nkind: {kind}\nmetadata:\n  name: extra\ndata:\n  {indented}\n"),
        )
    }

    /// Puts a shell script first on PATH, to stand in for a program with a fault.
    pub fn stand_in(&self, name: &str, script: &str) {
        let path = self.home.path().join("bin").join(name);
        // Written by a child, so that no thread of ours can hold it open while another runs it.
        duct::cmd!("tee", &path).stdin_bytes(format!("#!/bin/sh\n{script}\n")).stdout_null().run().unwrap();
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn commit(&self) -> &Self {
        self.sh(
            "{ test -e .git || git init -q -b main; } && git add -A && git commit -q --allow-empty -m change",
        );
        self
    }

    pub fn command(&self, script: &str) -> duct::Expression {
        duct::cmd!("bash", "-c", script)
            .dir(&self.root)
            .full_env(self.env.clone())
            .stdin_null()
            .stdout_capture()
            .stderr_capture()
            .unchecked()
    }

    /// Runs a line of shell, whatever its status.
    pub fn attempt(&self, script: &str) -> Ran {
        let output = self.command(script).run().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { status: output.status.code().unwrap_or(-1), stdout, stderr }
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.attempt(script).expect(0, "").stdout
    }

    pub fn run(&self, args: &str) -> Ran {
        self.attempt(&format!("chartproof {args}"))
    }

    #[track_caller]
    pub fn report(&self, args: &str) -> Report {
        let ran = self.run(&format!("{args} --format json"));
        let Ok(json) = serde_json::from_str(&ran.stdout) else {
            panic!("no report from `{args}`: {}{}", ran.stdout, ran.stderr)
        };
        Report { status: ran.status, json }
    }
}

impl Ran {
    /// Asserts the status, and that either stream has the text.
    #[track_caller]
    pub fn expect(self, status: i32, text: &str) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert!(
            self.status == status && all.contains(text),
            "wanted status {status} and `{text}`, got {}:\n{all}",
            self.status
        );
        self
    }

    /// Standard output without what differs between machines.
    pub fn stable(&self) -> String {
        let filters = [
            (r"\b[0-9a-f]{12}\b|\b[0-9a-f]{7}\b", "COMMIT"),
            (r"helm v[34][^\s,]*", "helm VERSION"),
            (r"by (the builtin validator|kubeconform)", "by VALIDATOR"),
            (r", kubeconform [^\s,]+", ""),
        ];
        filters.iter().fold(self.stdout.clone(), |text, (pattern, with)| {
            regex::Regex::new(pattern).unwrap().replace_all(&text, *with).into_owned()
        })
    }
}

impl Report {
    /// The entries of a list, each as the chosen fields joined by spaces.
    pub fn rows(&self, list: &str, fields: &[&str]) -> Vec<String> {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let row = |entry: &Value| {
            fields.iter().map(|field| text(&entry[field])).collect::<Vec<_>>().join(" ").trim().to_owned()
        };
        self.json[list].as_array().unwrap().iter().map(row).collect()
    }

    /// Asserts the status, each change as `class op path`, and each finding as `severity rule resource`.
    #[track_caller]
    pub fn expect(self, status: i32, changes: &[&str], findings: &[&str]) -> Self {
        let got = (
            self.status,
            self.rows("changes", &["class", "op", "path"]),
            self.rows("findings", &["severity", "rule", "resource"]),
        );
        assert!(
            got.0 == status && got.1 == changes && got.2 == findings,
            "got {got:#?}\n{:#?}",
            self.rows("findings", &["message"])
        );
        self
    }

    /// Asserts the status, and each scheduling change as `chart resource`.
    #[track_caller]
    pub fn moves(self, status: i32, moved: &[&str]) -> Self {
        let mut rows = self.rows("changes", &["class", "chart", "resource"]);
        rows.dedup();
        let got = Vec::from_iter(rows.iter().filter_map(|row| row.strip_prefix("scheduling ")));
        assert!(
            (self.status, &got[..]) == (status, moved),
            "got {} and {got:#?}\n{:#?}",
            self.status,
            self.rows("findings", &["severity", "chart", "message"])
        );
        self
    }

    /// Asserts each finding but `missing-schema`, as `severity rule resource`.
    #[track_caller]
    pub fn finds(self, findings: &[&str]) -> Self {
        let mut got = self.rows("findings", &["severity", "rule", "resource"]);
        got.retain(|row| !row.contains("missing-schema"));
        assert!(got == findings, "got {got:#?}\n{:#?}", self.rows("findings", &["message"]));
        self
    }

    #[track_caller]
    pub fn mentions(self, text: &str) -> Self {
        assert!(self.json.to_string().contains(text), "no `{text}` in {:#}", self.json);
        self
    }

    pub fn count(&self, name: &str) -> u64 {
        self.json["summary"][name].as_u64().unwrap()
    }

    /// The report without its run statistics.
    pub fn answer(mut self) -> Value {
        self.json["summary"]["helm_runs"].take();
        self.json
    }
}
