//! Keys and certificates. Each is a placeholder of the right shape, which carries what it was made with.

use std::net::IpAddr;

use data_encoding::BASE64;

use super::call::{Call, Function, makes};
use super::chance::{noise, random};
use crate::template::runtime::context::{Evaluated, Origin};
use crate::template::runtime::format::plain;
use crate::template::runtime::value::{Map, MapType, Struct, Value, fails};
use crate::template::trace::Depends;

/// What precedes the arguments inside a placeholder certificate or key.
const ARGUMENTS: &str = "chartproof:";

pub const ALL: &[Function] = &[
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
        let decoded = |index| String::from_utf8(BASE64.decode(c.text(index).as_ref()).ok()?).ok();
        match [0, 1].map(|index| decoded(index).filter(|text| text.contains("-----BEGIN "))) {
            [Some(own), Some(key)] => certificate(c, &own, &key),
            _ => fails("unable to decode the certificate or its key"),
        }
    }),
];

/// A block of noise that carries `arguments`, so that they can be found wherever it ends up.
fn pem(c: &Call, kind: &str, arguments: &str) -> Evaluated<String> {
    c.cx.vary(Depends::CHANCE);
    // Real ones differ in length too.
    let body =
        [noise(c, 300 + c.cx.seed as usize % 3 * 49)?, format!("{ARGUMENTS}{arguments}").into()].concat();
    let body = BASE64.encode(&body);
    let lines: String = body.as_bytes().chunks(64).map(|line| String::from_utf8_lossy(line) + "\n").collect();
    Ok(format!("-----BEGIN {kind}-----\n{lines}-----END {kind}-----\n"))
}

/// What the placeholder certificates in a text were made with.
pub fn certificate_arguments(text: &str) -> Vec<String> {
    let read = |block: &str| {
        let body: String = block.split("-----").next()?.replace("\\n", "").split_whitespace().collect();
        let body = BASE64.decode(body.as_ref()).ok()?;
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
        let items = c.args[index].items(c.cx).unwrap_or_default();
        let items = items.iter().map(|item| item.as_text().filter(|text| is_valid(text)));
        let Some(mut all) = items.collect::<Option<Vec<_>>>() else {
            return fails("a name or an address is not valid");
        };
        all.sort_unstable();
        Ok(all.join(" "))
    };
    let addresses = listed(1, |text| text.parse::<IpAddr>().is_ok())?;
    let names = listed(2, |_| true)?;
    let signer = signer.map(|index| plain(c.cx, c.args[index])).transpose()?;
    if signer.as_ref().is_some_and(|signer| !signer.contains("BEGIN CERTIFICATE")) {
        return fails("the signer is not a certificate");
    }
    let by = if signer.is_some() { "an authority" } else { "itself" };
    let (subject, days) = (c.text(0), c.int(3));
    let arguments =
        format!("{subject}, names [{names}], addresses [{addresses}], for {days} days, signed by {by}");
    generated(c, &arguments, key)
}
