//! Downloads schemas, with a cache and a few attempts.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde_json::Value;
use ureq::tls::{RootCerts, TlsConfig};

use crate::support::{Cache, Digest, lock, process, read_limited};

const ATTEMPTS: u32 = 3;
/// How long a download is used before the server is asked again.
const FRESH: Duration = Duration::from_secs(24 * 3600);

/// How a server failed every attempt at some address.
#[derive(Clone)]
enum Outage {
    /// It gave no answer at all, for this reason.
    Unreachable(String),
    BadAnswer,
}

pub struct Downloads {
    cache: Arc<Cache>,
    /// By server.
    outages: Mutex<HashMap<String, Outage>>,
}

impl Downloads {
    pub fn new(cache: Arc<Cache>) -> Self {
        Self { cache, outages: Mutex::default() }
    }

    /// `None` if the server has no such file. An old download stands in for a server that fails.
    pub fn get(&self, url: &str) -> Result<Option<String>> {
        let key = Digest::of(["schema", url]);
        let cached: Option<(Duration, Option<String>)> = self
            .cache
            .get_dated("a downloaded schema", key)
            .and_then(|(age, entry)| Some((age, serde_json::from_slice(&entry).ok()?)));
        // A schema that was missing may be published at any time, so only the server can say.
        if let Some((age, Some(text))) = &cached
            && *age < FRESH
        {
            return Ok(Some(text.clone()));
        }
        let text = match self.fetch_with_retries(url) {
            Ok(text) => text,
            Err(error) => return cached.map(|(_, text)| text).ok_or(error),
        };
        if text.as_ref().is_none_or(|text| serde_json::from_str(text).is_ok_and(|json| is_schema(&json))) {
            self.cache.put_dated(key, &serde_json::to_vec(&text)?);
        }
        Ok(text)
    }

    /// A server that has failed every attempt is not waited for again.
    fn fetch_with_retries(&self, url: &str) -> Result<Option<String>> {
        ensure!(!process::is_offline(), "it is not in the cache, and --offline allows no request");
        let server = url.splitn(4, '/').take(3).collect::<String>();
        let outage = lock(&self.outages).get(&server).cloned();
        let mut result = match outage {
            Some(Outage::Unreachable(reason)) => bail!(reason),
            // It may do better for another file.
            Some(Outage::BadAnswer) => return fetch(url),
            None => fetch(url),
        };
        for attempt in 1..ATTEMPTS {
            if result.is_err() {
                std::thread::sleep(Duration::from_millis(250) * attempt);
                result = fetch(url);
            }
        }
        if let Err(error) = &result {
            let is_silent = error.is::<ureq::Error>();
            let outage = if is_silent { Outage::Unreachable(error.to_string()) } else { Outage::BadAnswer };
            lock(&self.outages).insert(server, outage);
        }
        result
    }
}

/// A server's complaint in JSON would be a schema that allows anything.
pub fn is_schema(json: &Value) -> bool {
    let keywords = [
        "$schema",
        "$ref",
        "$defs",
        "definitions",
        "type",
        "properties",
        "required",
        "allOf",
        "anyOf",
        "oneOf",
    ];
    keywords.iter().any(|keyword| json.get(keyword).is_some())
}

fn fetch(url: &str) -> Result<Option<String>> {
    let agent: ureq::Agent = ureq::Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .timeout_global(Some(process::timeout()))
        .http_status_as_error(false)
        .build()
        .into();
    let response = agent.get(url).call()?;
    match response.status().as_u16() {
        200 => Ok(Some(String::from_utf8(read_limited(response.into_body().into_reader())?)?)),
        404 | 410 => Ok(None),
        status => bail!("the server answered with status {status}"),
    }
}
