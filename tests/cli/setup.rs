//! `init`, matrices for many charts, and the manual's examples.

use crate::harness::{DEPLOYMENT, PIN, PROJECT, Repo};
use crate::server::Server;

#[test]
fn init_writes_a_matrix_that_works_at_once_and_overwrites_nothing() {
    let repo = Repo::hello().with_tool("actionlint");
    repo.append("chart/Chart.yaml", "kubeVersion: '>=1.30.0-0'")
        .append(DEPLOYMENT, "      wrong: {{ required \"a zone\" .Values.zone }}");
    repo.write("chart/ci/zoned-values.yaml", "zone: a").commit();
    repo.run("init --workflow").expect(0, "the case default renders nothing");
    insta::assert_snapshot!(repo.read("chartproof.yaml"));
    repo.sh("chartproof check && actionlint");
    repo.write("chartproof.yaml", "mine").run("init").expect(0, "left as it is");
    assert_eq!(repo.read("chartproof.yaml"), "mine");
    repo.sh("rm chartproof.yaml && cp -R chart second");
    repo.write("matrix/chart.yaml", "chart: ../chart")
        .sh("chartproof init && test -f matrix/second.yaml && test ! -e chartproof.yaml");
}

#[test]
fn init_writes_one_file_for_many_charts_after_those_of_chart_testing() {
    let repo = Repo::with_archives().with_tool("actionlint");
    let server = Server::of_folder(repo.root.join("../archives"));
    repo.sh(&format!(
        "helm repo index ../archives --url {} && mkdir stable && mv chart stable/web",
        server.url
    ));
    repo.sh(
        "for name in old retired shy zoned; do cp -R stable/web stable/$name; done; cp -R stable/web aside",
    );
    let needy = "      hostname: {{ required \"a zone\" .Values.zone }}";
    let settings = format!(
        "target-branch: develop\nchart-dirs: [stable]\nexcluded-charts: old\nexclude-deprecated: true\nchart-repos:\n  - shop={}\n",
        server.url
    );
    repo.append(
        "stable/web/Chart.yaml",
        "dependencies: [{name: hello, alias: part, version: 1.0.0, repository: '@shop'}]",
    )
    .append("stable/retired/Chart.yaml", "deprecated: true")
    .append("stable/shy/templates/deployment.yaml", needy)
    .append("stable/zoned/templates/deployment.yaml", needy)
    .write("stable/zoned/ci/a-values.yaml", "zone: a")
    .write(".github/linters/ct.yaml", settings)
    .commit()
    .sh("git branch develop");
    repo.run("init --workflow").expect(0, "read .github/linters/ct.yaml").expect(0, "stable/shy: left out");
    insta::assert_snapshot!(repo.read("chartproof.yaml").replace(&server.url, "URL"));
    assert!(repo.read(".github/workflows/chartproof.yml").contains("[\"develop\"]"));
    repo.sh("actionlint");
    assert_eq!(
        repo.report("check").rows("cells", &["chart", "case"]),
        ["stable/web default", "stable/zoned a-values"]
    );

    repo.commit().sh("git branch -f develop && git checkout -q -b topic");
    repo.append("stable/zoned/templates/deployment.yaml", PIN).commit();
    let printed =
        repo.run("check --changed").expect(1, "1 scheduling change in 1 cell against develop").stdout;
    let command = |start: &str| printed.lines().find(|line| line.starts_with(start)).unwrap();
    repo.attempt(command("  chartproof check")).expect(1, "gains nodeName");
    repo.sh(command("  chartproof accept"));
    repo.sh("chartproof check && chartproof check stable/zoned && test -d stable/zoned/chartproof.accepted");
    repo.append("stable/web/templates/deployment.yaml", PIN).run("check").expect(1, "[stable/web]");
}

#[test]
fn a_matrix_for_many_charts_gives_way_to_a_charts_own_and_keeps_their_snapshots_apart() {
    let repo = Repo::hello();
    repo.sh("mkdir charts && mv chart charts/a && cp -R charts/a charts/b && cp -R charts/a charts/c");
    repo.write("chartproof.yaml", "{charts: charts, snapshots: snaps, kube_versions: 1.30}")
        .write("charts/c/chartproof.yaml", "{chart: ., kube_versions: 1.31}")
        .sh("chartproof snapshot update && test -d snaps/charts/a && test -d snaps/charts/b");
    let cells = ["charts/a default@1.30", "charts/b default@1.30", "charts/c default@1.31"];
    assert_eq!(repo.commit().report("check").moves(0, &[]).rows("cells", &["chart", "id"]), cells);
    assert_eq!(repo.report("check charts/c").rows("cells", &["chart", "id"]), cells[2..]);
    repo.sh("mkdir -p matrix more/charts && cp -R charts/a more/charts/a && mv chartproof.yaml ../kept.yaml");
    repo.write("matrix/all.yaml", "{charts: [../charts, ../more, ../none], exclude: [../charts/a, c]}");
    assert_eq!(repo.report("check").rows("charts", &["name"]), ["charts/b", "more/charts/a"]);
    repo.sh("rm -r matrix more && mv ../kept.yaml chartproof.yaml");
    repo.write("charts/b/chartproof.yaml", "fail_on: any").run("check").expect(2, "needs exactly one of");
    repo.sh("rm -r charts/b");
    repo.report("check").finds(&["warning deleted-chart"]);
    for (text, said) in [
        ("{charts: none}", "no chart below none"),
        ("{charts: charts, chart: a}", "takes the place"),
        ("{charts: ..}", "outside the repository"),
        ("{chart: charts/a, exclude: b}", "with `charts`"),
    ] {
        repo.write("chartproof.yaml", text).run("check").expect(2, said);
    }
}

#[test]
fn completions_and_the_man_page_know_the_commands() {
    for args in ["completions bash", "completions zsh", "completions fish", "man"] {
        Repo::bare().run(args).expect(0, "wiring");
    }
}

#[test]
fn the_demo_prints_what_the_readme_shows() {
    let printed = Repo::bare().attempt(&format!("'{PROJECT}/tools/demo.sh'")).expect(0, "").stable();
    let readme = std::fs::read_to_string(format!("{PROJECT}/README.md")).unwrap();
    let shown = readme.split("```text\n").nth(2).unwrap().split("```").next().unwrap();
    assert!(printed.contains(&shown.replace("140c475", "COMMIT")), "{printed}");
}

/// Runs each `chartproof` line of the manual's `sh` blocks and CI scripts, and each block headed `# chartproof.yaml`.
#[test]
fn the_manuals_commands_and_matrices_work() {
    let pages = std::fs::read_dir(format!("{PROJECT}/docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|end| end == "md"));
    let repo = Repo::examples();
    let mut ran = 0;
    for page in pages.chain([format!("{PROJECT}/README.md").into()]) {
        for block in std::fs::read_to_string(&page).unwrap().split("```").skip(1).step_by(2) {
            if let Some(matrix) = block.strip_prefix("yaml\n# chartproof.yaml\n") {
                repo.write("chartproof.yaml", matrix).sh("chartproof list && rm chartproof.yaml");
                ran += 1;
            }
            let is_script = block.starts_with("sh\n") || block.contains("  script:\n");
            let lines = block.lines().map(|line| line.trim_start_matches("    - "));
            for line in lines.filter(|line| is_script && line.starts_with("chartproof ")) {
                repo.sh(line);
                ran += 1;
            }
        }
    }
    assert!(ran > 20, "{ran}");
}

#[test]
fn validate_sends_a_chart_to_check() {
    let repo = Repo::hello();
    repo.run("validate chart").expect(2, "run: chartproof check chart --no-base");
    repo.run("check chart --no-base").expect(0, "2 resources validated");
}
