//! Go's strings are bytes, and may not be UTF-8. Ours spell each stray byte as a private character.

use std::borrow::Cow;

const FIRST_STRAY: u32 = 0x10_FE00;

/// The byte that a character stands for, if it is a stray one.
pub fn stray(c: char) -> Option<u8> {
    u8::try_from(u32::from(c).checked_sub(FIRST_STRAY)?).ok()
}

pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = std::str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().filter_map(|&byte| char::from_u32(FIRST_STRAY + u32::from(byte))));
    }
    text.into()
}

pub fn bytes(text: &str) -> Cow<'_, [u8]> {
    // Each such character begins with this byte.
    if !text.as_bytes().contains(&0xF4) {
        return text.as_bytes().into();
    }
    let mut bytes = Vec::new();
    for c in text.chars() {
        match stray(c) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes.into()
}
