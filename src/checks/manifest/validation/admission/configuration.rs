//! Constraints on ConfigMaps and Secrets.

use serde_json::Value;

use super::constraint::On::Kind;
use super::constraint::*;
use super::formats::*;
use crate::manifest::Lenient;

const SECRET: On = Kind("Secret");
const CONFIG_MAP: On = Kind("ConfigMap");
const MOST_BYTES: usize = 1 << 20;

/// What the Secret holds under a key; `stringData` wins.
fn content(secret: &Value, key: &str) -> Option<Vec<u8>> {
    let encoded = || Some(from_base64(secret["data"].get(key)?.text()).unwrap_or_default());
    secret["stringData"].get(key).map(|text| text.printed().into_bytes()).or_else(encoded)
}

fn of_type(name: &'static str, needs: &str, holds: fn(&Value) -> bool) -> Constraint {
    refuse(SECRET, "", format!("a Secret of this type needs {needs}"), move |secret, _| {
        secret["type"].text().strip_prefix("kubernetes.io/") == Some(name) && !holds(secret)
    })
}

pub fn table() -> Vec<Constraint> {
    vec![
        refuse(
            Kind("ConfigMap|Secret"),
            "{data,stringData,binaryData}",
            "a key is letters, digits, `-`, `_` and `.`",
            |v, _| v.entries().any(|(key, _)| !is_data_key(key)),
        ),
        refuse(CONFIG_MAP, "", "a key is in both data and binaryData", |v, _| {
            v["data"].entries().any(|(key, _)| v["binaryData"].get(key).is_some())
        }),
        refuse(CONFIG_MAP, "data", "a ConfigMap holds at most 1 MiB", |v, _| {
            v.entries().map(|(_, value)| value.text().len()).sum::<usize>() > MOST_BYTES
        }),
        refuse(SECRET, "", "a Secret holds at most 1 MiB", |v, _| {
            let encoded = v["data"].entries().filter(|(key, _)| v["stringData"].get(key).is_none());
            let contents = encoded.chain(v["stringData"].entries()).filter_map(|(key, _)| content(v, key));
            contents.map(|bytes| bytes.len()).sum::<usize>() > MOST_BYTES
        }),
        formatted(CONFIG_MAP, "binaryData.*", BASE64),
        formatted(SECRET, "data.*", Format { name: "base64; use b64enc, or stringData", ..BASE64 }),
        of_type("tls", "tls.crt and tls.key", |v| content(v, "tls.crt").and(content(v, "tls.key")).is_some()),
        of_type("dockerconfigjson", "a JSON object in .dockerconfigjson", |v| {
            let json = content(v, ".dockerconfigjson")
                .and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
            json.is_some_and(|json| json.is_object() || json.is_null())
        }),
        of_type("basic-auth", "a username or a password", |v| {
            content(v, "username").or(content(v, "password")).is_some()
        }),
        of_type("ssh-auth", "ssh-privatekey", |v| {
            content(v, "ssh-privatekey").is_some_and(|key| !key.is_empty())
        }),
        of_type("service-account-token", "the annotation kubernetes.io/service-account.name", |v| {
            !v["metadata"]["annotations"]["kubernetes.io/service-account.name"].text().is_empty()
        }),
    ]
}
