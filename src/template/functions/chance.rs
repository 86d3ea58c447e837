//! Random values, keys and certificates. Each seed gives a placeholder of the real thing's shape.

use aes::Aes256;
use aes::cipher::block_padding::Pkcs7;
use aes::cipher::{BlockModeDecrypt, BlockModeEncrypt, KeyIvInit};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};

use super::call::{Call, Function, SHORTEST_UNIQUE, makes};
use crate::template::bytes::bytes;
use crate::template::context::{Evaluated, Origin};
use crate::template::format::plain;
use crate::template::trace::Depends;
use crate::template::value::{Map, MapType, Struct, Value, fails};

const DIGITS: &str = "0123456789";
const SMALL: &str = "abcdefghijklmnopqrstuvwxyz";
const CAPITALS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
/// Without those that would break the YAML around them, as the real ones seldom do.
const MARKS: &str = "+-./;=^_~";
/// What precedes the arguments inside a placeholder certificate or key.
const ARGUMENTS: &str = "chartproof:";

pub const ALL: &[Function] = &[
    makes("randAlphaNum", "i", |c| random(c, text(c, c.int(0), &[SMALL, CAPITALS, DIGITS])?)),
    makes("randAlpha", "i", |c| random(c, text(c, c.int(0), &[SMALL, CAPITALS])?)),
    makes("randNumeric", "i", |c| random(c, text(c, c.int(0), &[DIGITS])?)),
    makes("randAscii", "i", |c| random(c, text(c, c.int(0), &[SMALL, CAPITALS, DIGITS, MARKS])?)),
    makes("randBytes", "i", |c| {
        if c.int(0) < 0 {
            fails("negative length")
        } else {
            random(c, STANDARD.encode(noise(c, c.int(0) as usize)?))
        }
    }),
    makes("uuidv4", "", |c| {
        let hex = text(c, 30, &[DIGITS, &SMALL[..6]])?;
        let variant = ["8", "9", "a", "b"][c.cx.seed as usize % 4];
        random(
            c,
            format!(
                "{}-{}-4{}-{variant}{}-{}",
                &hex[..8],
                &hex[8..12],
                &hex[12..15],
                &hex[15..18],
                &hex[18..]
            ),
        )
    }),
    makes("randInt", "ii", |c| {
        let Some(span @ 1..) = c.int(1).checked_sub(c.int(0)) else { return fails("randInt needs a range") };
        c.cx.vary(Depends::CHANCE | Depends::FEW_OUTCOMES);
        // The first seeds give both ends, and of a small range each number.
        let step = match i64::from(c.cx.seed) {
            0 => span - 1,
            seed if seed == 1 || seed <= span && span < 32 => seed - 1,
            _ => c.cx.chance.borrow_mut().i64(0..span),
        };
        Ok(Value::int(c.int(0) + step).with(Origin::RANDOM))
    }),
    makes("shuffle", "s", |c| {
        let mut all: Vec<char> = c.text(0).chars().collect();
        c.cx.chance.borrow_mut().shuffle(&mut all);
        random(c, String::from_iter(all))
    }),
    makes("bcrypt", "s", |c| random(c, bcrypt(c)?)),
    makes("htpasswd", "ss", |c| match c.text(0).contains(':') {
        true => c.give(format!("invalid username: {}", c.text(0))),
        false => random(c, format!("{}:{}", c.text(0), bcrypt(c)?)),
    }),
    makes("genPrivateKey", "s", |c| match c.text(0) {
        "" | "rsa" => random(c, pem(c, "RSA PRIVATE KEY", "")?),
        "dsa" => random(c, pem(c, "DSA PRIVATE KEY", "")?),
        "ecdsa" => random(c, pem(c, "EC PRIVATE KEY", "")?),
        "ed25519" => random(c, pem(c, "PRIVATE KEY", "")?),
        other => c.give(format!("Unknown type {other}")),
    }),
    makes("genCA", "si", |c| authority(c, None)),
    makes("genCAWithKey", "sis", |c| authority(c, Some(2))),
    makes("genSelfSignedCert", "slli", |c| leaf(c, None, None)),
    makes("genSelfSignedCertWithKey", "sllis", |c| leaf(c, None, Some(4))),
    makes("genSignedCert", "sllia", |c| leaf(c, Some(4), None)),
    makes("genSignedCertWithKey", "sllias", |c| leaf(c, Some(4), Some(5))),
    makes("buildCustomCert", "ss", |c| {
        let read = |index| {
            String::from_utf8(STANDARD.decode(c.text(index)).ok()?)
                .ok()
                .filter(|text| text.contains("-----BEGIN "))
        };
        read(0).zip(read(1)).map_or_else(
            || fails("unable to decode the certificate or its key"),
            |(own, key)| certificate(c, &own, &key),
        )
    }),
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

fn random<'a>(c: &Call<'_, 'a>, text: String) -> Evaluated<Value<'a>> {
    if text.is_empty() {
        return Ok("".into());
    }
    c.cx.vary(if text.len() < SHORTEST_UNIQUE {
        Depends::CHANCE | Depends::FEW_OUTCOMES
    } else {
        Depends::CHANCE
    });
    Ok(c.give(text)?.with(Origin::RANDOM))
}

/// Each position goes through the classes from seed to seed, so that few seeds show the whole alphabet.
fn text(c: &Call, length: i64, classes: &[&str]) -> Evaluated<String> {
    let (length, mut chance) = (length.max(0) as usize, c.cx.chance.borrow_mut());
    c.cx.spend(length / 16)?;
    let one = |at: usize| {
        let class = classes[(at + c.cx.seed as usize) % classes.len()].as_bytes();
        char::from(class[chance.usize(..class.len())])
    };
    Ok((0..length).map(one).collect())
}

fn noise(c: &Call, length: usize) -> Evaluated<Vec<u8>> {
    c.cx.reserve(length.saturating_mul(2))?;
    let mut all = vec![0; length];
    c.cx.chance.borrow_mut().fill(&mut all);
    Ok(all)
}

fn bcrypt(c: &Call) -> Evaluated<String> {
    Ok(format!("$2a$10${}", text(c, 53, &[SMALL, CAPITALS, DIGITS])?))
}

/// A block of noise that carries `arguments`, so that they can be found wherever it ends up.
fn pem(c: &Call, kind: &str, arguments: &str) -> Evaluated<String> {
    c.cx.vary(Depends::CHANCE);
    // Real ones differ in length too.
    let body =
        [noise(c, 300 + c.cx.seed as usize % 3 * 49)?, format!("{ARGUMENTS}{arguments}").into()].concat();
    let lines: String = STANDARD
        .encode(body)
        .as_bytes()
        .chunks(64)
        .map(|line| String::from_utf8_lossy(line) + "\n")
        .collect();
    Ok(format!("-----BEGIN {kind}-----\n{lines}-----END {kind}-----\n"))
}

/// What the placeholder certificates in a text were made with.
pub fn certificate_arguments(text: &str) -> Vec<String> {
    let read = |block: &str| {
        let body: String = block.split("-----").next()?.replace("\\n", "").split_whitespace().collect();
        let body = STANDARD.decode(body).ok()?;
        Some(String::from_utf8_lossy(&body).split_once(ARGUMENTS)?.1.to_owned())
    };
    text.split("-----BEGIN CERTIFICATE-----").skip(1).filter_map(read).collect()
}

fn certificate<'a>(c: &Call<'_, 'a>, own: &str, key: &str) -> Evaluated<Value<'a>> {
    Ok(Map::of(c.cx, MapType::Struct(Struct::Certificate), [("Cert", c.give(own)?), ("Key", c.give(key)?)])
        .into())
}

/// `key` is the argument that holds one, if it is not to be generated.
fn generated<'a>(c: &Call<'_, 'a>, arguments: &str, key: Option<usize>) -> Evaluated<Value<'a>> {
    let key = match key.map(|index| c.text(index)) {
        Some(given) if given.contains("PRIVATE KEY-----") => given.to_owned(),
        Some(_) => return fails("cannot parse the private key"),
        None => pem(c, "RSA PRIVATE KEY", "")?,
    };
    Ok(certificate(c, &pem(c, "CERTIFICATE", arguments)?, &key)?.with(Origin::RANDOM))
}

fn authority<'a>(c: &Call<'_, 'a>, key: Option<usize>) -> Evaluated<Value<'a>> {
    generated(c, &format!("the authority {}, for {} days", c.text(0), c.int(1)), key)
}

fn leaf<'a>(c: &Call<'_, 'a>, signer: Option<usize>, key: Option<usize>) -> Evaluated<Value<'a>> {
    let listed = |index: usize, is_valid: fn(&str) -> bool| {
        let items = c.args[index]
            .items(c.cx)
            .unwrap_or_default()
            .iter()
            .map(|item| item.as_text().filter(|text| is_valid(text)));
        let Some(mut all) = items.collect::<Option<Vec<_>>>() else {
            return fails("a name or an address is not valid");
        };
        all.sort_unstable();
        Ok(all.join(" "))
    };
    let (addresses, names) =
        (listed(1, |text| text.parse::<std::net::IpAddr>().is_ok())?, listed(2, |_| true)?);
    let signer = signer.map(|index| plain(c.cx, c.args[index])).transpose()?;
    if signer.as_ref().is_some_and(|signer| !signer.contains("BEGIN CERTIFICATE")) {
        return fails("the signer is not a certificate");
    }
    let by = if signer.is_some() { "an authority" } else { "itself" };
    generated(
        c,
        &format!(
            "{}, names [{names}], addresses [{addresses}], for {} days, signed by {by}",
            c.text(0),
            c.int(3)
        ),
        key,
    )
}

/// The password, cut or padded with zeros.
fn aes_key(c: &Call) -> [u8; 32] {
    let password = bytes(c.text(0));
    std::array::from_fn(|at| password.get(at).copied().unwrap_or(0))
}

/// The Master Password algorithm, version 3, which is not random.
fn derived<'a>(c: &Call<'_, 'a>) -> Evaluated<Value<'a>> {
    const SCOPE: &[u8] = b"com.lyndir.masterpassword";
    const LONG: &str = "CvcvnoCvcvCvcv CvcvCvcvnoCvcv CvcvCvcvCvcvno CvccnoCvcvCvcv CvccCvcvnoCvcv CvccCvcvCvcvno CvcvnoCvccCvcv \
        CvcvCvccnoCvcv CvcvCvccCvcvno CvcvnoCvcvCvcc CvcvCvcvnoCvcc CvcvCvcvCvccno CvccnoCvccCvcv CvccCvccnoCvcv CvccCvccCvcvno \
        CvcvnoCvccCvcc CvcvCvccnoCvcc CvcvCvccCvccno CvccnoCvcvCvcc CvccCvcvnoCvcc CvccCvcvCvccno";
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
            'n' => DIGITS,
            'o' => "@&%?,=[]_:-+*$#!'^~;()/.",
            _ => "AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz0123456789!@#$%^&*()",
        };
        char::from(alphabet.as_bytes()[usize::from(*byte) % alphabet.len()])
    };
    c.give(
        shapes[usize::from(seed[0]) % shapes.len()].chars().zip(&seed[1..]).map(letter).collect::<String>(),
    )
}
