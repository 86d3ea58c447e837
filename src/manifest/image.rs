//! The parts of an image's reference.

use regex::regex;

/// An image's repository, and its tag with any digest.
pub fn parts(image: &str) -> (&str, &str) {
    let name = image.split('@').next().unwrap_or_default().rfind('/').unwrap_or(0);
    let (repository, tag) =
        image.split_at(image[name..].find([':', '@']).map_or(image.len(), |at| name + at));
    (repository, tag.strip_prefix(':').unwrap_or(tag))
}

/// Whether a kubelet can read it. The API server takes any text.
pub fn is_valid(image: &str) -> bool {
    let (repository, rest) = parts(image);
    let is_host = |first: &str| first.contains(['.', ':']) || first.contains(char::is_uppercase);
    let (host, path) =
        repository.split_once('/').filter(|(first, _)| is_host(first)).unwrap_or(("host", repository));
    let (tag, digest) = rest.split_once('@').map_or((rest, None), |(tag, digest)| (tag, Some(digest)));
    let has_tag = image[repository.len()..].starts_with(':');
    regex!(r"^([a-zA-Z0-9]([a-zA-Z0-9.-]*[a-zA-Z0-9])?|\[[0-9a-fA-F:]+\])(:[0-9]+)?$").is_match(host)
        && path.split('/').all(|name| regex!("^[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*$").is_match(name))
        && (!has_tag || tag.len() <= 128 && regex!("^[a-zA-Z0-9_][a-zA-Z0-9_.-]*$").is_match(tag))
        && digest.is_none_or(|digest| regex!("^[a-z][a-z0-9]*:[0-9a-fA-F]{32,}$").is_match(digest))
}

/// Whether both are versions, and the second is the earlier. Only the numbers that both have count.
pub fn goes_back(old: &str, new: &str) -> bool {
    let read = |tag: &str| {
        let found = regex!(r"^v?(\d{1,4}(?:\.\d{1,9})*)($|[-+_@].*)").captures(tag)?;
        let numbers = Vec::from_iter(found[1].split('.').filter_map(|number| number.parse::<u32>().ok()));
        Some((numbers, !regex!("^-(alpha|beta|rc)").is_match(&found[2])))
    };
    let Some(((old, was_final), (new, is_final))) = read(old).zip(read(new)) else { return false };
    let shared = old.len().min(new.len());
    (&new[..shared], is_final) < (&old[..shared], was_final)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_no_tag() {
        assert_eq!(parts("host:5000/a/web:1.2"), ("host:5000/a/web", "1.2"));
        assert_eq!(parts("host:5000/web"), ("host:5000/web", ""));
        assert_eq!(parts("web:1@sha256:ab"), ("web", "1@sha256:ab"));
        assert_eq!(parts("a/web@sha256:ab"), ("a/web", "@sha256:ab"));
    }

    #[test]
    fn each_part_of_a_reference_has_its_form() {
        let pinned = format!("web:1@sha256:{}", "a".repeat(64));
        for image in ["web", "a/b-c/d_e:v1.2_3", "Host.example:5000/web", "[::1]:5000/web", &pinned] {
            assert!(is_valid(image), "{image}");
        }
        for image in [
            "web:",
            ":1",
            "/web",
            "a//web",
            "Web",
            "web:1+2",
            "web@",
            "web@sha256:ab",
            "web:1:2",
            "https://a/b",
        ] {
            assert!(!is_valid(image), "{image}");
        }
    }

    #[test]
    fn versions_are_compared_by_their_numbers() {
        for (old, new) in
            [("6.10.5", "6.8.6"), ("v2.0", "1.9.9"), ("16-alpine", "15-alpine"), ("1.0.0", "1.0.0-rc1")]
        {
            assert!(goes_back(old, new) && !goes_back(new, old), "{old}");
        }
        for (old, new) in
            [("1.2.3", "1.2"), ("1.2", "latest"), ("9876543", "1234567"), ("9f1", "1a2"), ("1.0", "1.0-slim")]
        {
            assert!(!goes_back(old, new), "{old}");
        }
    }
}
