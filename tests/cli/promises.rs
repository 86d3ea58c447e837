//! What worked with an earlier release still works. `tests/data/release-1` has what that release printed.

use serde_json::Value;

use crate::harness::{DEPLOYMENT, PROJECT, Repo, VALUES};

fn released(name: &str) -> String {
    std::fs::read_to_string(format!("{PROJECT}/tests/data/release-1/{name}")).unwrap()
}

/// Each line has a command, and after a colon its flags with their values.
#[test]
fn each_command_flag_and_choice_is_still_taken() {
    let repo = Repo::bare();
    for (command, flags) in released("commands.txt").lines().filter_map(|line| line.split_once(": ")) {
        for flag in flags.split(", ") {
            // The help is printed only if what comes before it was understood.
            let ran = repo.run(&format!("{command} {flag} --help"));
            assert!(ran.status == 0 && ran.stdout.contains("Usage:"), "{command} {flag}: {}", ran.stderr);
        }
    }
    repo.run("check --never-was --help").expect(2, "unexpected argument");
}

/// What the new schema lacks of the old one's keys, words and types, or newly requires.
fn losses(old: &Value, new: &Value, place: &str, found: &mut Vec<String>) {
    let holds = |old: &Value, new: &Value| {
        let mut lost = Vec::new();
        losses(old, new, "", &mut lost);
        lost.is_empty()
    };
    let is_kept = match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            for (key, value) in
                old.iter().filter(|(key, _)| !matches!(key.as_str(), "description" | "default"))
            {
                losses(value, new.get(key).unwrap_or(&Value::Null), &format!("{place}/{key}"), found);
            }
            old.get("required") == new.get("required")
        }
        (Value::Array(old), Value::Array(new)) => old.iter().all(|old| new.iter().any(|new| holds(old, new))),
        _ => old == new,
    };
    found.extend((!is_kept).then(|| place.to_owned()));
}

#[test]
fn each_matrix_key_rule_and_field_of_a_report_is_still_there() {
    for name in ["matrix", "report"] {
        let [old, new]: [Value; 2] =
            [released(&format!("{name}.json")), Repo::bare().sh(&format!("chartproof schema {name}"))]
                .map(|text| serde_json::from_str(&text).unwrap());
        let (mut lost, mut added) = (Vec::new(), Vec::new());
        losses(&old, &new, name, &mut lost);
        losses(&new, &old, name, &mut added);
        assert!(lost.is_empty() && !added.is_empty(), "{lost:?}");
    }
}

#[test]
fn files_of_format_1_still_open() {
    let repo = Repo::hello();
    repo.sh(&format!("cp -R '{PROJECT}/tests/data/format-1/.' ."));
    repo.edit(VALUES, "nodeSelector: {}", "nodeSelector: {pool: a}")
        .run("check")
        .expect(0, "1 scheduling change (1 accepted)");
    repo.run("report report.json").expect(0, "Deployment/test-hello gains a node selector (accepted)");
    repo.append(DEPLOYMENT, "      hostname: a").run("snapshot check").expect(1, "hostname");
}

/// The second set has a secret, a random value, an accepted finding, and a report in two shards.
#[test]
fn what_the_first_release_stored_for_a_larger_change_opens_whole() {
    let repo = Repo::hello();
    let stored = format!("{PROJECT}/tests/data/release-1/stored");
    repo.sh(&format!("cp -R '{stored}/base/.' ."));
    repo.commit().sh(&format!("cp -R '{stored}/head/.' ."));
    let report = repo.report("check");
    assert_eq!(
        (report.status, report.rows("findings", &["rule", "reason"])),
        (1, vec!["immutable a new selector".to_owned(), "unproved null".to_owned()])
    );
    // A user's own rule may select on the label that changed, which that release did not ask about.
    repo.sh("chartproof accept --reason 'no rule selects on it' && chartproof check");

    let merged = repo.report("report shard-1.json shard-2.json");
    let whole: Value = serde_json::from_str(&repo.read("report.json")).unwrap();
    let mut lost = Vec::new();
    for list in ["verdict", "changes", "findings", "masked", "cells", "wiring", "not_covered"] {
        losses(&whole[list], &merged.json[list], list, &mut lost);
    }
    assert!(lost.is_empty() && merged.count("changes") > 2, "{lost:?}");
}

/// These entries hold digests of the program's own structures, which a renamed variant would change.
#[test]
fn accepted_releases_and_doubts_stay_accepted() {
    let repo = Repo::bare();
    repo.write("apps/web.yaml", released("releases/web.yaml"))
        .commit()
        .sh("sed -i.old s/1.0.0/2.0.0/ apps/web.yaml && rm apps/*.old");
    repo.run("accept --offline --reason r").expect(0, "accepted unrendered-release: Application/web");
    repo.sh("rm -r chartproof.accepted");
    repo.write("chartproof.accepted.yaml", released("releases/chartproof.accepted.yaml"));
    repo.run("check --offline").expect(0, "unrendered-release (accepted)");

    let repo = Repo::hello();
    let stored = |name| std::fs::read_to_string(format!("{PROJECT}/tests/data/format-2/{name}")).unwrap();
    repo.append(DEPLOYMENT, "      nodeName: a").commit();
    repo.edit(DEPLOYMENT, "      nodeName: a\n", &stored("unproved.txt"));
    repo.write("chart/chartproof.accepted/a.accepted.yaml", stored("unproved.accepted.yaml"));
    repo.run("check").expect(0, "unproved Deployment/test-hello (accepted)");
}
