//! Charts that helm fetches, from a chart repository and from a registry that both want a login.

use std::sync::atomic::Ordering;

use crate::harness::Repo;
use crate::registry::{Door, Registry};
use crate::server::Server;

const MOVED: &str = " a node selector";

/// Helm knows it as `shop`.
fn with_repository() -> (Repo, Door) {
    let repo = Repo::with_archives();
    let door = Door::before(&Server::of_folder(repo.home.path().join("archives")).url);
    repo.sh(&format!(
        "helm repo index ../archives && helm repo add shop http://{} --username user --password secret",
        door.address
    ));
    (repo, door)
}

fn with_registry() -> (Repo, Door, Registry) {
    let (repo, registry) = (Repo::with_archives(), Registry::start());
    let door = Door::before(&registry.address);
    repo.sh(&format!(
        "for one in ../archives/*; do helm push $one oci://{}/charts --plain-http || exit; done",
        registry.address
    ));
    repo.sh(&format!("helm registry login {} --plain-http --username user --password secret", door.address));
    (repo, door, registry)
}

fn application(name: &str, url: &str) -> String {
    format!(
        "---\n{{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {{name: {name}}}, spec: {{source: {{repoURL: '{url}', chart: hello, targetRevision: 1.0.0}}}}}}\n"
    )
}

#[test]
fn two_published_versions_are_compared_with_no_repository_of_ones_own() {
    let ((repo, door), (other, registry, _running)) = (with_repository(), with_registry());
    let oci = format!("oci://{}/charts/hello:", registry.address);
    for (repo, chart) in
        [(&repo, "shop/hello@".to_owned()), (&repo, format!("http://{}/hello@", door.address)), (&other, oci)]
    {
        repo.write("../mine.yaml", "greeting: Hi").write("../new.yaml", "message: Hi");
        let diff = |args: &str| {
            repo.attempt(&format!("cd .. && chartproof diff --from {chart}1.0.0 --to '{chart}^1' {args}"))
        };
        diff("-f mine.yaml")
            .expect(1, MOVED)
            .expect(1, "mine.yaml still sets it")
            .expect(1, "1.0.0 to 1.1.0 (for ^1)");
        let migrated =
            diff("--from-values mine.yaml --to-values new.yaml --fail-on none").expect(0, MOVED).stdout;
        assert!(!migrated.contains("ignored-value") && !migrated.contains("GREETING"), "{migrated}");
        diff("--offline").expect(1, MOVED);
    }
    repo.run("diff --from ../archives/hello-1.0.0.tgz --to shop/hello@1.1.0 -f ../mine.yaml")
        .expect(1, "mine.yaml still sets it");
}

#[test]
fn a_wrong_login_and_a_missing_version_are_named() {
    let ((repo, door), (other, registry, _running)) = (with_repository(), with_registry());
    for (repo, url, door) in [
        (&repo, format!("http://{}", door.address), &door),
        (&other, format!("oci://{}/charts", registry.address), &registry),
    ] {
        repo.write("web.yaml", application("web", &url)).commit().edit("web.yaml", "1.0.0", "1.1.0");
        repo.run("check web.yaml --no-cache").expect(1, MOVED);
        repo.edit("web.yaml", "1.1.0", "1.2.0");
        repo.report("check web.yaml --no-cache")
            .finds(&["error unrendered-release"])
            .mentions("cannot get the chart hello 1.2.0");
        repo.run(&format!("diff --from {url}/hello@1.0.0 --to {url}/hello@1.2.0 --no-cache"))
            .expect(2, "hello@1.2.0");
        door.is_locked.store(true, Ordering::SeqCst);
        repo.edit("web.yaml", "1.2.0", "1.1.0")
            .run("check web.yaml")
            .expect(1, "unrendered-release")
            .expect(1, "401");
    }
}

#[test]
fn a_registry_that_stops_answering_is_waited_for_once_and_the_cache_serves() {
    let (repo, door, _running) = with_registry();
    let all: String =
        ["a", "b", "c"].map(|name| application(name, &format!("oci://{}/charts", door.address))).concat();
    repo.write("web.yaml", &all)
        .commit()
        .edit("web.yaml", "1.0.0", "1.1.0")
        .run("check web.yaml")
        .expect(1, MOVED);
    door.is_silent.store(true, Ordering::SeqCst);
    door.requests.lock().unwrap().clear();
    repo.run("check web.yaml").expect(1, MOVED);
    repo.run("check web.yaml --no-cache --timeout 5 --jobs 1").expect(1, "did not answer within 5 s");
    assert_eq!(door.requests.lock().unwrap().len(), 1);
}

#[test]
fn a_login_goes_to_no_other_host() {
    let ((repo, door), (other, registry, running)) = (with_repository(), with_registry());
    for (repo, url, own) in [(&repo, "http://HOST", &door), (&other, "oci://HOST/charts", &registry)] {
        let stranger = Door::before(&running.address);
        repo.write("web.yaml", application("web", &url.replace("HOST", &own.address))).commit().edit(
            "web.yaml",
            &own.address,
            &stranger.address,
        );
        repo.report("check web.yaml").finds(&["error unrendered-release"]);
        assert!(
            own.saw_a_login() && !stranger.saw_a_login() && !stranger.requests.lock().unwrap().is_empty()
        );
    }
}

#[test]
fn a_digest_pins_a_chart() {
    let (repo, door, running) = with_registry();
    let digest = repo.sh(&format!(
        "{}/crane digest {}/charts/hello:1.1.0",
        crate::harness::tool("crane"),
        running.address
    ));
    let chart = format!("oci://{}/charts/hello", door.address);
    repo.run(&format!("diff --from {chart}:1.0.0 --to {chart}@{digest}")).expect(1, MOVED);
}
