//! etcd, kube-apiserver and kube-scheduler on loopback, for as long as the value lives.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::tool;

/// The version whose verdicts the examples record.
pub const EXAMPLES_VERSION: &str = "1.34";

/// The version of Kubernetes to run.
pub fn version() -> String {
    std::env::var("CHARTPROOF_TEST_KUBERNETES").unwrap_or_else(|_| EXAMPLES_VERSION.into())
}

pub struct ControlPlane {
    url: String,
    token: String,
    agent: ureq::Agent,
    children: Vec<duct::Handle>,
    folder: TempDir,
}

impl ControlPlane {
    pub fn start() -> Self {
        let (folder, programs) = (TempDir::new().unwrap(), tool(&format!("kubernetes-{}", version())));
        let [etcd, peer, api] = [(); 3]
            .map(|()| std::net::TcpListener::bind("127.0.0.1:0").unwrap())
            .map(|held| held.local_addr().unwrap().port());
        let (url, token) = (
            format!("https://127.0.0.1:{api}"),
            (0..32).map(|_| fastrand::alphanumeric()).collect::<String>(),
        );
        let config = json!({"apiVersion": "v1", "kind": "Config", "current-context": "a", "users": [{"name": "a", "user": {"token": token}}],
            "clusters": [{"name": "a", "cluster": {"server": url, "insecure-skip-tls-verify": true}}],
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}]});
        std::fs::write(folder.path().join("kubeconfig"), config.to_string()).unwrap();
        std::fs::write(folder.path().join("tokens"), format!("{token},admin,admin,system:masters")).unwrap();
        duct::cmd!("openssl", "genrsa", "-out", "accounts.key", "2048")
            .dir(folder.path())
            .stderr_null()
            .run()
            .unwrap();
        let start = |line: String| {
            let (program, args) = line.split_once(' ').unwrap();
            duct::cmd(format!("{programs}/{program}"), args.split_whitespace())
                .dir(folder.path())
                .stdout_null()
                .stderr_null()
                .unchecked()
                .start()
                .unwrap()
        };
        let (etcd, peer) = (format!("http://127.0.0.1:{etcd}"), format!("http://127.0.0.1:{peer}"));
        // With no controllers, nothing would untaint new nodes, make service accounts or let a claim go.
        let children = vec![
            start(format!("etcd --unsafe-no-fsync --listen-client-urls={etcd} --advertise-client-urls={etcd} \
                --listen-peer-urls={peer}")),
            start(format!(
                "kube-apiserver --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={api} --cert-dir=. --etcd-servers={etcd}
                 --token-auth-file=tokens --service-account-issuer={url} --service-account-key-file=accounts.key --allow-privileged
                 --service-account-signing-key-file=accounts.key --endpoint-reconciler-type=none --watch-cache=false
                 --service-cluster-ip-range=10.96.0.0/16
                 --disable-admission-plugins=TaintNodesByCondition,ServiceAccount,StorageObjectInUseProtection"
            )),
            start("kube-scheduler --secure-port=0 --kubeconfig=kubeconfig --leader-elect=false \
                --kube-api-qps=1000 --kube-api-burst=1000".into()),
        ];
        // The certificate is one that our own server has just made for itself.
        let tls = ureq::tls::TlsConfig::builder().disable_verification(true).build();
        let agent = ureq::Agent::config_builder()
            .tls_config(tls)
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(Duration::from_secs(20)))
            .build()
            .into();
        let plane = Self { url, token, agent, children, folder };
        [
            "/readyz",
            "/api/v1/namespaces/default",
            "/apis/scheduling.k8s.io/v1/priorityclasses/system-cluster-critical",
        ]
        .iter()
        .for_each(|path| plane.wait_for(path));
        plane
    }

    pub fn kubeconfig(&self) -> String {
        self.folder.path().join("kubeconfig").display().to_string()
    }

    pub fn request(&self, method: &str, path: &str, body: &Value) -> Result<Value, String> {
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = request
            .header("Authorization", format!("Bearer {}", self.token))
            .header("Content-Type", "application/json");
        let mut response = self
            .agent
            .run(request.body(if body.is_null() { String::new() } else { body.to_string() }).unwrap())
            .map_err(|error| error.to_string())?;
        let answer: Value =
            serde_json::from_str(&response.body_mut().read_to_string().unwrap()).unwrap_or_default();
        if response.status().is_success() {
            Ok(answer)
        } else {
            Err(answer["message"].to_string().chars().take(300).collect())
        }
    }

    pub fn wait_for(&self, path: &str) {
        until(|| self.request("GET", path, &Value::Null).ok());
    }

    fn collection(manifest: &Value) -> String {
        let (api, kind) =
            (manifest["apiVersion"].as_str().unwrap(), manifest["kind"].as_str().unwrap().to_lowercase());
        let is_global = ["node", "persistentvolume", "csidriver", "customresourcedefinition"]
            .contains(&&*kind)
            || kind.starts_with("cluster")
            || kind.ends_with("class")
            || kind.ends_with("webhookconfiguration");
        let namespace = if is_global {
            String::new()
        } else {
            format!("namespaces/{}/", manifest["metadata"]["namespace"].as_str().unwrap_or("default"))
        };
        let plural = match kind.strip_suffix('y') {
            Some(stem) => format!("{stem}ies"),
            None if kind.ends_with('s') => format!("{kind}es"),
            None => format!("{kind}s"),
        };
        format!("/{}/{api}/{namespace}{plural}", if api == "v1" { "api" } else { "apis" })
    }

    pub fn create(&self, manifest: &Value, query: &str) -> Result<Value, String> {
        self.request(
            "POST",
            &format!("{}?fieldValidation=Strict{query}", Self::collection(manifest)),
            manifest,
        )
    }

    pub fn delete(&self, created: &Value) {
        let path = format!(
            "{}/{}?gracePeriodSeconds=0",
            Self::collection(created),
            created["metadata"]["name"].as_str().unwrap()
        );
        self.request("DELETE", &path, &Value::Null).unwrap();
    }

    /// A dry run, except for a Service: only a real one is given its ports.
    pub fn admits(&self, manifest: &Value) -> Result<(), String> {
        match manifest["kind"] == "Service" {
            true => self.create(manifest, "").map(|created| self.delete(&created)),
            false => self.create(manifest, "&dryRun=All").map(drop),
        }
    }
}

impl Drop for ControlPlane {
    fn drop(&mut self) {
        self.children.iter().for_each(|child| drop(child.kill()));
    }
}

pub fn until<T>(mut ready: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(value) = ready() {
            return value;
        }
        assert!(Instant::now() < deadline, "the control plane did not answer in time");
        std::thread::sleep(Duration::from_millis(5));
    }
}
