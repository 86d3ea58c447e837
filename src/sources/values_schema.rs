//! What a chart's `values.schema.json` makes helm read besides itself.

use serde_json::Value;

use crate::manifest::{FieldPath, walk};

/// The addresses that it refers to. Helm reads a schema as a file at the root, and some drafts
/// ignore its `$id`, so a relative address may be a file.
pub fn references(schema: &Value) -> Vec<String> {
    let (mut found, mut bundled, mut moves_its_base) = (Vec::new(), Vec::new(), false);
    walk(schema, &mut FieldPath::default(), &mut |path, node| {
        let address = node.as_str().and_then(|text| text.split('#').next()).unwrap_or_default();
        match path.keys()[..] {
            _ if address.is_empty() => {}
            [.., "$schema"] if is_on_the_web(address) => {}
            [.., "$ref" | "$dynamicRef" | "$recursiveRef" | "$schema"] => found.push(address.to_owned()),
            ["$defs" | "definitions", _, "$id"]
                if is_on_the_web(address) || !address.contains(['/', ':']) =>
            {
                bundled.push(address)
            }
            [.., "$id" | "id"] => moves_its_base |= !is_on_the_web(address),
            _ => {}
        }
        true
    });
    found.retain(|address| moves_its_base || !bundled.contains(&address.as_str()));
    found
}

pub fn is_on_the_web(address: &str) -> bool {
    ["http://", "https://", "urn:"].iter().any(|scheme| address.starts_with(scheme))
}
