//! Stored renders.

use crate::harness::{DEPLOYMENT, Repo, VALUES};

const SELECTOR: &str = "scheduling added spec.template.spec.nodeSelector";
const DIFFERS: &str = "error snapshot Deployment/test-hello";

fn with_snapshots() -> Repo {
    let repo = Repo::hello();
    repo.write(
        "chartproof.yaml",
        "chart: chart\nsnapshots: snaps\nkube_versions: 1.30..1.32\ncases: [{name: big, set: \
         {replicas: 9}}]\n",
    );
    repo
}

#[test]
fn the_projects_own_matrices_and_snapshots_hold() {
    Repo::examples().run("check").expect(0, "PASS: proved for all values");
}

#[test]
fn snapshots_are_the_same_whatever_the_luck_the_zone_and_the_version() {
    let repo = with_snapshots();
    repo.data("Secret", "made: {{ randAlphaNum 9 | b64enc }}\nfixed: {{ .Values.greeting | b64enc }}").edit(
        VALUES,
        "Hello",
        "correct-horse",
    );
    repo.data(
        "ConfigMap",
        "'on': 'n'\nmode: '0644'\nday: {{ now | date \"2006-01-02\" | quote }}\nsum: \
         {{ include (print $.Template.BasePath \"/Secret.yaml\") . | sha256sum }}",
    );
    repo.edit(
        DEPLOYMENT,
        "        app: hello\n    spec:",
        "        app: hello\n      annotations: {sum: {{ sha256sum .Chart.Version }} }\n    spec:",
    );
    repo.sh("chartproof snapshot update --cell default && mv snaps first");
    insta::assert_snapshot!(
        regex::Regex::new(r"helm \d").unwrap().replace(&repo.read("first/default@1.30.yaml"), "helm MAJOR")
    );
    repo.edit("chart/Chart.yaml", "0.1.0", "0.2.0");
    repo.sh("cd chart && TZ=Pacific/Kiritimati chartproof snapshot update --no-cache --cell default && \
        diff -r ../first ../snaps");
}

#[test]
fn what_cannot_be_made_stable_comes_with_its_mask() {
    let repo = with_snapshots();
    repo.data("ConfigMap", "order: {{ keys (dict \"a\" 1 \"b\" 2 \"c\" 3) | join \",\" }}");
    let ran = repo.run("snapshot update --cell default").expect(0, "templates/ConfigMap.yaml");
    repo.append(
        "chartproof.yaml",
        ran.stdout.lines().find_map(|line| line.split_once("add to the matrix: ")).unwrap().1,
    );
    repo.report("snapshot update --cell default").expect(0, &[], &["note snapshot"]);
}

#[test]
fn checking_shows_a_classified_diff_and_never_writes() {
    let repo = with_snapshots();
    repo.run("snapshot check").expect(1, "missing");
    assert_eq!(
        repo.sh("test ! -e snaps && chartproof snapshot update >/dev/null && ls snaps"),
        "big@1.30.yaml\ndefault@1.30.yaml\n"
    );
    repo.commit().edit(VALUES, "nodeSelector: {}", "nodeSelector: {a: b}");
    repo.report("snapshot check").expect(1, &[SELECTOR], &[DIFFERS]);
    repo.run("check --fail-on none").expect(1, "chartproof snapshot update --matrix chartproof.yaml");
    repo.sh("git diff --quiet snaps && chartproof snapshot update && chartproof snapshot check");
    repo.report("check").expect(1, &[SELECTOR], &[]);
}

#[test]
fn update_keeps_what_it_must() {
    let repo = with_snapshots();
    repo.write("snaps/notes.yaml", "mine: true").sh("chartproof snapshot update");
    repo.commit().edit(VALUES, "Hello", "Goodbye").sh("chartproof snapshot update --cell default@1.31");
    assert_eq!(
        repo.sh("grep -l Goodbye snaps/*; ls snaps | wc -l | tr -d ' '"),
        "snaps/default@1.31.yaml\n4\n"
    );

    repo.append(DEPLOYMENT, "{{ if eq (int .Values.replicas) 9 }}{{ fail \"big\" }}{{ end }}")
        .run("snapshot update")
        .expect(1, "render");
    repo.sh("git diff --quiet snaps/big@1.30.yaml");
    repo.edit("chartproof.yaml", "cases:", "#").run("snapshot check").expect(1, "is an orphan");
    assert_eq!(repo.sh("chartproof snapshot update >/dev/null; ls snaps"), "default@1.30.yaml\nnotes.yaml\n");
}

#[test]
fn review_takes_one_answer_for_each_change() {
    let repo = with_snapshots();
    repo.sh("chartproof snapshot update");
    repo.edit(VALUES, "replicas: 2", "replicas: 3").edit("chartproof.yaml", "replicas: 9", "replicas: 8");
    repo.run("snapshot review").expect(2, "needs a terminal");
    repo.attempt("printf 'r\\na\\n' | chartproof snapshot review").expect(1, "+ replicas: 3");
    assert_eq!(repo.sh("grep -h replicas snaps/*"), "  replicas: 8\n  replicas: 2\n");
}

#[test]
fn a_mismatch_of_format_or_helm_is_named() {
    let repo = with_snapshots();
    repo.sh("chartproof snapshot update && sed -i.old '1s/helm ./helm 9/; s/$/\r/' snaps/big*.yaml");
    repo.run("snapshot check").expect(0, "made with helm 9");
    repo.edit("snaps/big@1.30.yaml", "format 1", "format 7").run("snapshot update").expect(2, "format 7");
}
