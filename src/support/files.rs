//! Reading text as people save it, writing atomically, and showing paths.

use std::io::{Read, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::limits;

/// Reads a stream, refusing one past the size limit.
pub fn read_limited(stream: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.take(limits::STREAM_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limits::STREAM_BYTES {
        bail!("it is larger than the limit of {} MiB", limits::STREAM_BYTES >> 20);
    }
    Ok(bytes)
}

pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    read_limited(std::fs::File::open(path)?)
}

pub fn read_text(path: &Path) -> Result<String> {
    read_bytes(path).and_then(decode).with_context(|| format!("cannot read {}", shown(path)))
}

/// Decodes UTF-8, or the UTF-16 that a PowerShell redirect writes, and drops a byte-order mark.
pub fn decode(bytes: Vec<u8>) -> Result<String> {
    let (text, encoding, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
    if let Some(at) = text.find(char::REPLACEMENT_CHARACTER).filter(|_| is_damaged) {
        bail!(
            "line {} is not {}; save the file as UTF-8",
            1 + text[..at].matches('\n').count(),
            encoding.name()
        );
    }
    Ok(text.into_owned())
}

/// Replaces a file in one step, so that a kill or a full disk leaves the old one whole.
pub fn write_atomically(path: &Path, content: &[u8]) -> Result<()> {
    let write = || -> Result<()> {
        let path = absolute(path);
        let folder = path.parent().context("it is not a file")?;
        std::fs::create_dir_all(folder)?;
        let mut builder = tempfile::Builder::new();
        // The umask applies, as it would to a plain write.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut file = builder.prefix(TEMPORARY_PREFIX).tempfile_in(folder)?;
        file.write_all(content)?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", shown(path)))
}

/// How the name of a file that is still being written begins.
pub const TEMPORARY_PREFIX: &str = ".chartproof-tmp";

/// Writes a file in a scratch folder, making its parents.
pub fn write_scratch(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    path.parent()
        .map_or(Ok(()), std::fs::create_dir_all)
        .and_then(|()| std::fs::write(path, content))
        .with_context(|| format!("cannot write {}", path.display()))
}

pub fn current_folder() -> PathBuf {
    std::env::current_dir().and_then(dunce::canonicalize).unwrap_or_default()
}

/// The path from the root, with `.` and `..` folded and without following symlinks.
pub fn absolute(path: &Path) -> PathBuf {
    let mut result = if path.is_absolute() { PathBuf::new() } else { current_folder() };
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => {
                result.pop();
            }
            other => result.push(other),
        }
    }
    result
}

/// The path as a file in the folder would spell it.
pub fn seen_from(folder: &Path, path: &Path) -> String {
    let relative = slashed(&pathdiff::diff_paths(path, folder).unwrap_or_else(|| path.to_owned()));
    if relative.is_empty() { ".".into() } else { relative }
}

/// The path as a user in the current folder would type it.
pub fn shown(path: &Path) -> String {
    if let Some(address) = path.to_str().filter(|text| path.is_relative() && text.contains("://")) {
        return address.to_owned();
    }
    let here = current_folder();
    let path = absolute(path);
    // `../` helps only where the two share more than a folder such as `/home`.
    let nearby = here.ancestors().any(|above| above.iter().count() > 2 && path.starts_with(above));
    let relative = pathdiff::diff_paths(&path, &here).filter(|_| nearby || path.starts_with(&here));
    match slashed(&relative.unwrap_or(path)) {
        text if text.is_empty() => ".".into(),
        text if text.starts_with('-') => format!("./{text}"),
        text => text,
    }
}

/// The path with forward slashes, as git, helm and reports spell it.
pub fn slashed(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|wanted| found.eq_ignore_ascii_case(wanted)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_decoded_however_it_was_saved() {
        let utf16 =
            |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect::<Vec<_>>();
        for bytes in [
            "\u{feff}a: é".into(),
            utf16("\u{feff}a: é", u16::to_le_bytes),
            utf16("\u{feff}a: é", u16::to_be_bytes),
        ] {
            assert_eq!(decode(bytes).unwrap(), "a: é");
        }
        assert!(decode(b"a: 1\nb: \xe9".to_vec()).unwrap_err().to_string().contains("line 2"));
    }
}
