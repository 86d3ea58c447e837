//! Leaves out of each command's help the shared flags that it has no use for. It still takes them.

use clap::{Command, CommandFactory};

use super::args::Cli;

const BASELINE: &str = "base no_base fail_on new_only changed";
const SEARCH: &str = "explore no_explore";
const VALIDATION: &str = "validator schema_location crds";
const RELEASES: &str = "only_release releases no_releases sources";
const CHARTS: &str = "values set set_string set_json release api_versions omit_dependency archives post_renderer \
    post_renderer_args helm exhaustive allow_programs";

/// What each command has no use for.
const UNUSED: [(&str, &[&str]); 10] = [
    ("diff", &["no_base validator schema_location"]),
    ("validate", &[BASELINE, SEARCH, RELEASES, CHARTS, "matrix cell head nodes shard"]),
    ("list", &[SEARCH, VALIDATION, "no_base fail_on new_only nodes details show_secrets exhaustive"]),
    ("render", &[BASELINE, SEARCH, VALIDATION, "nodes shard"]),
    ("snapshot", &[SEARCH, VALIDATION, "no_base fail_on new_only nodes"]),
    ("accept", &["no_base head shard new_only"]),
    ("wiring", &[SEARCH, VALIDATION, RELEASES, "fail_on nodes"]),
    ("coverage", &[BASELINE, SEARCH, VALIDATION, RELEASES, "nodes"]),
    ("place", &[SEARCH, VALIDATION, "fail_on"]),
    (
        "init",
        &[
            BASELINE,
            SEARCH,
            VALIDATION,
            RELEASES,
            "matrix cell shard head nodes show_secrets exhaustive allow_programs",
            "values set set_string set_json namespace release kube_version api_versions post_renderer post_renderer_args",
        ],
    ),
];

pub fn command() -> Command {
    UNUSED.iter().fold(Cli::command(), |all, (name, groups)| {
        let flags = Vec::from_iter(groups.iter().flat_map(|group| group.split_whitespace()));
        all.mut_subcommand(name, |one| without(one, &flags))
    })
}

fn without(command: Command, flags: &[&str]) -> Command {
    let hidden =
        command.mut_args(|arg| if flags.contains(&arg.get_id().as_str()) { arg.hide(true) } else { arg });
    hidden.mut_subcommands(|inner| without(inner, flags))
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_name_is_that_of_a_flag() {
        let all = super::command();
        let known = Vec::from_iter(
            all.find_subcommand("check").unwrap().get_arguments().map(|arg| arg.get_id().as_str()),
        );
        let mut named =
            super::UNUSED.iter().flat_map(|(_, groups)| *groups).flat_map(|group| group.split_whitespace());
        assert_eq!(named.find(|name| !known.contains(name)), None);
    }
}
