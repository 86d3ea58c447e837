//! The HTML report in a real Firefox, through WebDriver.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::harness::{DEPLOYMENT, Repo, VALUES, tool};

/// It ends when this is dropped.
struct Browser {
    session: String,
    driver: duct::ReaderHandle,
}

impl Browser {
    fn start(repo: &Repo) -> Self {
        let folder = tool("browser");
        let start = format!(
            "PATH={folder}:$PATH LD_LIBRARY_PATH={folder}/../lib exec geckodriver --port 0 --websocket-port 0"
        );
        let driver =
            duct::cmd!("bash", "-c", start).full_env(repo.env.clone()).stderr_null().reader().unwrap();
        let line = BufReader::new(&driver).lines().next().unwrap().unwrap();
        let mut browser =
            Self { session: format!("http://{}/session", line.rsplit([' ', '\t']).next().unwrap()), driver };
        // With no names to resolve, it asks no server for anything.
        let options = json!({"args": ["-headless"], "prefs": {"network.dns.disabled": true}});
        let opened =
            browser.post("", json!({"capabilities": {"alwaysMatch": {"moz:firefoxOptions": options}}}));
        browser.session += &format!("/{}", opened["sessionId"].as_str().unwrap());
        browser
    }

    fn agent() -> ureq::Agent {
        ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into()
    }

    fn post(&self, path: &str, body: Value) -> Value {
        let mut answer =
            Self::agent().post(format!("{}{path}", self.session)).send(body.to_string()).unwrap();
        let value: Value = serde_json::from_str(&answer.body_mut().read_to_string().unwrap()).unwrap();
        assert!(answer.status().is_success(), "{path} {body}: {value}");
        value["value"].clone()
    }

    fn click(&self, selector: &str) {
        let found = self.post("/element", json!({"using": "css selector", "value": selector}));
        let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.post(&format!("/element/{id}/click"), json!({}));
    }

    /// An expression about each element that can be seen.
    fn visible(&self, selector: &str, expression: &str) -> Vec<String> {
        let script = format!(
            "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility()).map(e => '' + {expression})"
        );
        serde_json::from_value(self.post("/execute/sync", json!({"script": script, "args": [selector]})))
            .unwrap()
    }

    fn texts(&self, selector: &str) -> Vec<String> {
        self.visible(selector, "e.innerText.trim()")
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = Self::agent().delete(&self.session).call();
        let _ = self.driver.kill();
    }
}

#[test]
fn the_page_filters_its_entries_opens_its_cells_and_shows_what_a_witness_reaches() {
    let repo = Repo::hello();
    let pinned = "      {{- if .Values.pinned }}\n      nodeName: a\n      {{- else if .Values.never }}\n      hostname: b\n      {{- end }}";
    repo.append(VALUES, "pinned: false")
        .append(DEPLOYMENT, pinned)
        .write(
            "chartproof.yaml",
            "{chart: chart, wiring: false, explore: true, cases: [{name: fixed, set: {replicas: 5}}]}",
        )
        .commit();
    repo.edit(DEPLOYMENT, "nodeName: a", "nodeName: '<script>document.title=1</script>'").edit(
        VALUES,
        "replicas: 2",
        "replicas: 3",
    );
    repo.run("check --output html=../report.html").expect(1, "");
    let browser = Browser::start(&repo);
    browser.post("/url", json!({"url": format!("file://{}/report.html", repo.home.path().display())}));
    assert_eq!(browser.visible("html", "document.title"), ["chartproof FAIL"]);

    let replicas = "Deployment/test-hello changes replicas: 2 -> 3";
    let has_replicas = |selector| browser.texts(selector).iter().any(|text| text.ends_with(replicas));
    assert!(has_replicas("article h3"));
    browser.click("#show-capacity");
    assert!(!has_replicas("article h3") && browser.texts("article h3")[0].ends_with("nodeName"));
    browser.click("#show-capacity");

    assert_eq!(browser.texts(".grid a"), ["fail", "same"]);
    assert!(browser.texts(".cell").is_empty());
    browser.click(".grid a.same");
    assert!(browser.texts(".cell")[0].contains("Nothing to report"));
    browser.click(".grid a.fail");
    assert!(has_replicas(".cell li") && browser.texts(".cell pre")[0].contains("--cell default@"));
    browser.click(".cell:target li.is-capacity a");
    assert!(has_replicas("article:target h3") && browser.texts(".cell").is_empty());

    assert_eq!(browser.texts(".witness pre")[0], "pinned: true");
    assert!(browser.texts(".witness .source")[0].contains("nodeName: '<script>"));
    assert!(browser.texts(".witness tr:not(.reached)").iter().any(|line| line.ends_with("hostname: b")));
    let tops = browser.visible(".witness > div", "e.getBoundingClientRect().top");
    assert_eq!(tops[0], tops[1], "the values are beside the lines");
}
