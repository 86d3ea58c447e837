//! Random values. Each seed gives a placeholder of the real thing's shape.

use data_encoding::BASE64;

use super::call::{Call, Function, SHORTEST_UNIQUE, makes};
use crate::template::runtime::context::{Evaluated, Origin};
use crate::template::runtime::value::{Value, fails};
use crate::template::trace::Depends;

const DIGITS: &str = "0123456789";
const SMALL: &str = "abcdefghijklmnopqrstuvwxyz";
const CAPITALS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
/// Without those that would break the YAML around them, as the real ones seldom do.
const MARKS: &str = "+-./;=^_~";

pub const ALL: &[Function] = &[
    makes("randAlphaNum", "i", |c| random(c, text(c, c.int(0), &[SMALL, CAPITALS, DIGITS])?)),
    makes("randAlpha", "i", |c| random(c, text(c, c.int(0), &[SMALL, CAPITALS])?)),
    makes("randNumeric", "i", |c| random(c, text(c, c.int(0), &[DIGITS])?)),
    makes("randAscii", "i", |c| random(c, text(c, c.int(0), &[SMALL, CAPITALS, DIGITS, MARKS])?)),
    makes("randBytes", "i", |c| {
        let Ok(length) = usize::try_from(c.int(0)) else { return fails("negative length") };
        random(c, BASE64.encode(&noise(c, length)?))
    }),
    makes("uuidv4", "", |c| {
        let hex = text(c, 30, &[DIGITS, &SMALL[..6]])?;
        let variant = ["8", "9", "a", "b"][c.cx.seed as usize % 4];
        let (version, variant) = (format!("4{}", &hex[12..15]), format!("{variant}{}", &hex[15..18]));
        random(c, [&hex[..8], &hex[8..12], &version, &variant, &hex[18..]].join("-"))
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
];

/// Gives the text as a random value.
pub fn random<'a>(c: &Call<'_, 'a>, text: String) -> Evaluated<Value<'a>> {
    if text.is_empty() {
        return Ok("".into());
    }
    let few = if text.len() < SHORTEST_UNIQUE { Depends::FEW_OUTCOMES } else { Depends::empty() };
    c.cx.vary(Depends::CHANCE | few);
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

pub fn noise(c: &Call, length: usize) -> Evaluated<Vec<u8>> {
    c.cx.reserve(length.saturating_mul(2))?;
    let mut all = vec![0; length];
    c.cx.chance.borrow_mut().fill(&mut all);
    Ok(all)
}

fn bcrypt(c: &Call) -> Evaluated<String> {
    Ok(format!("$2a$10${}", text(c, 53, &[SMALL, CAPITALS, DIGITS])?))
}
