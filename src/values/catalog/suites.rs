//! The inputs with which a repository tests its chart: its `ci/` files, and each test of its helm-unittest suites.

use std::path::Path;

use serde_json::Value;

use crate::config::Files;
use crate::manifest::{FieldPath, Lenient, values};
use crate::sources::{Chart, Tree};
use crate::support::absolute;

#[derive(Debug, Default)]
pub struct Test {
    pub values: Value,
    /// How the names of the templates end that it is about.
    pub templates: Vec<String>,
    pub release: Option<String>,
    pub namespace: Option<String>,
    pub is_upgrade: bool,
    pub version: Option<String>,
    pub apis: Vec<String>,
}

pub fn tests(chart: &Chart, tree: &Tree) -> Vec<Test> {
    // These are no part of the check, so one that cannot be read only offers nothing.
    let text = |file: &Path| tree.read(file).ok().flatten().unwrap_or_default();
    let patterns = ["ci/*.y*ml", "tests/**/*.y*ml", "unittests/**/*.y*ml"].into_iter();
    let mut all = Vec::new();
    for file in patterns.flat_map(|pattern| tree.glob(&chart.folder, pattern).unwrap_or_default()) {
        let beside = |name: &str| values::read(&text(&absolute(&file.with_file_name(name))));
        for document in text(&file).split("\n---").map(values::read).filter(Value::is_object) {
            match document["tests"]
                .as_array()
                .filter(|tests| tests.iter().any(|test| test.get("it").is_some()))
            {
                Some(tests) => all.extend(tests.iter().map(|test| of_suite([&document, test], &beside))),
                None if document.get("apiVersion").is_some() && document.get("kind").is_some() => {}
                None => all.push(Test { values: document, ..Test::default() }),
            }
        }
    }
    all
}

/// What a test says goes over what its suite does.
fn of_suite(levels: [&Value; 2], file: &dyn Fn(&str) -> Value) -> Test {
    let listed =
        |key: &'static str| levels.into_iter().flat_map(move |level| level[key].items()).map(Lenient::text);
    let mut all = Value::Object(Default::default());
    listed("values").map(file).filter(Value::is_object).for_each(|tree| values::overlay(&mut all, &tree));
    for (path, value) in levels.iter().flat_map(|level| level["set"].entries()) {
        let path: FieldPath = path.parse().unwrap_or_default();
        let tree = values::file_with([(&path, value)], &[&all]);
        if tree.is_object() {
            values::overlay(&mut all, &tree);
        }
    }
    let of = |section: &str, key: &str| levels.into_iter().rev().find_map(|level| level[section].get(key));
    let apis = of("capabilities", "apiVersions").map_or(&[][..], Lenient::items);
    Test {
        values: all,
        templates: listed("templates").chain(levels[1]["template"].as_str()).map(str::to_owned).collect(),
        release: of("release", "name").map(Lenient::printed),
        namespace: of("release", "namespace").map(Lenient::printed),
        is_upgrade: of("release", "upgrade").is_some_and(|flag| flag == true),
        version: of("capabilities", "minorVersion").map(|minor| format!("1.{}", minor.printed())),
        apis: apis.iter().map(Lenient::printed).collect(),
    }
}
