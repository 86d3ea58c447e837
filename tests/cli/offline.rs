//! With `--offline` neither chartproof nor a child makes a request, and what would need one is named.

use crate::harness::Repo;
use crate::server::Server;

fn server() -> Server {
    Server::start(|_| (200, "application/json", br#"{"type": "object"}"#.to_vec()))
}

#[test]
fn a_values_schema_is_applied_without_what_it_would_fetch() {
    let (repo, server) = (Repo::hello(), server());
    let schema = format!(
        r#"{{"properties": {{"a": {{"$ref": "{}/a.json"}}, "b": {{"type": "string"}}}}}}"#,
        server.url
    );
    repo.write("sub/Chart.yaml", "{apiVersion: v2, name: sub, version: 1.0.0}")
        .write("sub/values.schema.json", &schema);
    repo.write("chart/values.schema.json", &schema).sh("helm package sub -d chart/charts && rm -r sub");
    repo.append("chart/Chart.yaml", "dependencies: [{name: sub, version: 1.0.0}]");
    repo.commit().run("check --offline --details").expect(0, &format!("{}/a.json", server.url));
    repo.run("check --offline --set b=1").expect(1, "string");
    assert_eq!(server.hits(""), 0);
    repo.run("check");
    assert!(server.hits("a.json") > 0);
}

#[test]
fn a_dependency_a_base_and_a_schema_are_named_and_not_fetched() {
    let (repo, server) = (Repo::hello().with_tool("kustomize"), server());
    let url = &server.url;
    repo.append(
        "chart/Chart.yaml",
        &format!("dependencies: [{{name: sub, version: 1.0.0, repository: '{url}'}}]"),
    );
    repo.run("check chart --offline").expect(2, &format!("sub 1.0.0 from {url}"));
    for field in
        ["resources: ['URL/a.yaml']", "components: ['URL/a.git//b']", "patches: [{path: 'URL/a.yaml'}]"]
    {
        repo.write("k/kustomization.yaml", field.replace("URL", url))
            .run("check k --offline")
            .expect(2, &format!("needs {url}/a"));
    }
    repo.write("thing.yaml", "{apiVersion: a.example/v1, kind: Thing, metadata: {name: a}}");
    repo.run(&format!("validate thing.yaml --offline --schema-location {url}/thing.json"))
        .expect(2, "thing.json: it is not in the cache");
    assert_eq!(server.hits(""), 0);
    repo.sh(&format!("chartproof validate thing.yaml --schema-location {url}/thing.json"));
    repo.run(&format!("validate thing.yaml --offline --schema-location {url}/thing.json"))
        .expect(0, "1 resource validated");
    assert_eq!(server.hits(""), 1);
}

#[test]
fn a_location_that_is_busy_or_down_gives_way_to_a_later_one() {
    let (repo, busy) = (Repo::bare(), Server::start(|_| (429, "text/plain", Vec::new())));
    let hangs_up = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let down = format!("http://{}", hangs_up.local_addr().unwrap());
    std::thread::spawn(move || hangs_up.incoming().for_each(drop));
    repo.write("thing.yaml", "{apiVersion: a.example/v1, kind: Thing, metadata: {name: a}}")
        .write("thing.json", r#"{"required": ["spec"]}"#);
    for url in [&busy.url, &down] {
        let validate = format!("validate thing.yaml --schema-location {url}/thing.json");
        repo.run(&validate).expect(2, "could not fetch the schema");
        repo.run(&format!("{validate} --schema-location thing.json")).expect(1, "spec");
    }
}
