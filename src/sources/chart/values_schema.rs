//! What a chart's `values.schema.json` makes helm read besides itself.

use anyhow::Result;
use serde_json::Value;

use super::package::Package;
use crate::manifest::{FieldPath, Lenient, each_node, walk_mut};
use crate::support::decode;

const REFERRING: [&str; 4] = ["$ref", "$dynamicRef", "$recursiveRef", "$schema"];

/// The addresses that it refers to. Helm reads a schema as a file at the root, and some drafts
/// ignore its `$id`, so a relative address may be a file.
pub fn references(schema: &Value) -> Vec<String> {
    let mut found = Vec::new();
    let mut bundled = Vec::new();
    let mut moves_its_base = false;
    each_node(schema, |path, node| {
        let address = node.as_str().and_then(|text| text.split('#').next()).unwrap_or_default();
        match path.keys()[..] {
            _ if address.is_empty() => {}
            [.., "$schema"] if is_on_the_web(address) => {}
            [.., key] if REFERRING.contains(&key) => found.push(address.to_owned()),
            ["$defs" | "definitions", _, "$id"]
                if is_on_the_web(address) || !address.contains(['/', ':']) =>
            {
                bundled.push(address)
            }
            [.., "$id" | "id"] => moves_its_base |= !is_on_the_web(address),
            _ => {}
        }
    });
    found.retain(|address| moves_its_base || !bundled.contains(&address.as_str()));
    found
}

pub fn is_on_the_web(address: &str) -> bool {
    ["http://", "https://", "urn:"].iter().any(|scheme| address.starts_with(scheme))
}

/// Takes out what would make helm send a request, in subcharts too, and gives those addresses.
pub fn keep_offline(package: &mut Package) -> Result<Vec<String>> {
    let mut dropped = Vec::new();
    for (name, bytes) in package.0.iter_mut() {
        let before = dropped.len();
        if name.contains("charts/") && name.ends_with(".tgz") {
            let Ok(mut subchart) = Package::unpack(bytes) else { continue };
            dropped.extend(keep_offline(&mut subchart)?);
            if dropped.len() > before {
                *bytes = subchart.pack()?;
            }
        } else if name.rsplit('/').next() == Some("values.schema.json") {
            let text = decode(bytes.to_vec()).unwrap_or_default();
            let Ok(mut schema) = serde_json::from_str::<Value>(&text) else { continue };
            // A relative address is on the web if the schema says that it is there itself.
            let is_published = is_on_the_web(schema["$id"].text());
            let outside = references(&schema);
            walk_mut(&mut schema, &mut FieldPath::default(), &mut |_, node| {
                let is_remote = |key: &str, address: &str| match key {
                    "$schema" => is_on_the_web(address) && !address.contains("://json-schema.org/"),
                    _ => {
                        REFERRING.contains(&key)
                            && outside.iter().any(|one| one == address)
                            && (is_published || is_on_the_web(address))
                    }
                };
                let Some(map) = node.as_object_mut() else { return true };
                map.retain(|key, value| {
                    let address = value.text().split('#').next().unwrap_or_default();
                    let is_dropped = is_remote(key, address);
                    if is_dropped {
                        dropped.push(address.to_owned());
                    }
                    !is_dropped
                });
                true
            });
            if dropped.len() > before {
                *bytes = schema.to_string().into_bytes().into();
            }
        }
    }
    Ok(dropped)
}
