//! AES and `derivePassword`. These are computed for real, since a chart can print what they give back.

use aes::Aes256;
use aes::cipher::block_padding::Pkcs7;
use aes::cipher::{BlockModeDecrypt, BlockModeEncrypt, KeyIvInit};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};

use super::call::{Call, Function, makes};
use super::chance::{noise, random};
use crate::template::bytes::bytes;
use crate::template::context::Evaluated;
use crate::template::value::{Value, fails};

pub const ALL: &[Function] = &[
    makes("encryptAES", "ss", |c| {
        if c.text(1).is_empty() {
            return Ok("".into());
        }
        let start: [u8; 16] = noise(c, 16)?.try_into().unwrap_or_default();
        let sealed = cbc::Encryptor::<Aes256>::new(&aes_key(c).into(), &start.into())
            .encrypt_padded_vec::<Pkcs7>(&bytes(c.text(1)));
        random(c, STANDARD.encode([&start[..], &sealed].concat()))
    }),
    makes("decryptAES", "ss", |c| {
        let all = STANDARD.decode(c.text(1)).unwrap_or_default();
        let open = |(start, sealed): (&[u8; 16], &[u8])| {
            cbc::Decryptor::<Aes256>::new(&aes_key(c).into(), start.into())
                .decrypt_padded_vec::<Pkcs7>(sealed)
                .ok()
        };
        match all.split_first_chunk().and_then(open) {
            Some(plain) => c.give_bytes(&plain),
            None if c.text(1).is_empty() => Ok("".into()),
            None => fails("cannot decrypt"),
        }
    }),
    makes("derivePassword", "issss", derived),
];

/// The password, cut or padded with zeros.
fn aes_key(c: &Call) -> [u8; 32] {
    let password = bytes(c.text(0));
    std::array::from_fn(|at| password.get(at).copied().unwrap_or(0))
}

/// The Master Password algorithm, version 3, which is not random.
fn derived<'a>(c: &Call<'_, 'a>) -> Evaluated<Value<'a>> {
    const SCOPE: &[u8] = b"com.lyndir.masterpassword";
    const LONG: &str = "CvcvnoCvcvCvcv CvcvCvcvnoCvcv CvcvCvcvCvcvno CvccnoCvcvCvcv CvccCvcvnoCvcv \
        CvccCvcvCvcvno CvcvnoCvccCvcv CvcvCvccnoCvcv CvcvCvccCvcvno CvcvnoCvcvCvcc \
        CvcvCvcvnoCvcc CvcvCvcvCvccno CvccnoCvccCvcv CvccCvccnoCvcv CvccCvccCvcvno \
        CvcvnoCvccCvcc CvcvCvccnoCvcc CvcvCvccCvccno CvccnoCvcvCvcc CvccCvcvnoCvcc \
        CvccCvcvCvccno";
    let shapes: Vec<&str> = match c.text(1) {
        "maximum" => "anoxxxxxxxxxxxxxxxxx axxxxxxxxxxxxxxxxxno",
        "long" => LONG,
        "medium" => "CvcnoCvc CvcCvcno",
        "short" => "Cvcn",
        "basic" => "aaanaaan aannaaan aaannaaa",
        "pin" => "nnnn",
        other => return c.give(format!("cannot find password template {other}")),
    }
    .split(' ')
    .collect();
    c.cx.spend(300_000)?;
    let scoped = |text: &str| [SCOPE, &(text.len() as u32).to_be_bytes(), text.as_bytes()].concat();
    let mut key = [0; 64];
    let stretched = scrypt::Params::new(15, 8, 2)
        .ok()
        .and_then(|cost| scrypt::scrypt(c.text(2).as_bytes(), &scoped(c.text(3)), &cost, &mut key).ok());
    let Some(mac) = stretched.and_then(|()| Hmac::<sha2::Sha256>::new_from_slice(&key).ok()) else {
        return fails("cannot derive the key");
    };
    let seed = mac
        .chain_update(scoped(c.text(4)))
        .chain_update((c.int(0) as u32).to_be_bytes())
        .finalize()
        .into_bytes();
    let letter = |(class, byte): (char, &u8)| {
        let alphabet = match class {
            'V' => "AEIOU",
            'C' => "BCDFGHJKLMNPQRSTVWXYZ",
            'v' => "aeiou",
            'c' => "bcdfghjklmnpqrstvwxyz",
            'a' => "AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz",
            'n' => "0123456789",
            'o' => "@&%?,=[]_:-+*$#!'^~;()/.",
            _ => "AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz0123456789!@#$%^&*()",
        };
        char::from(alphabet.as_bytes()[usize::from(*byte) % alphabet.len()])
    };
    c.give(
        shapes[usize::from(seed[0]) % shapes.len()].chars().zip(&seed[1..]).map(letter).collect::<String>(),
    )
}
