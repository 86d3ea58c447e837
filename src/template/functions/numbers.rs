//! Arithmetic, and the conversions that take anything for a number.

use bigdecimal::{BigDecimal, RoundingMode, Zero};

use super::call::{Call, Function, makes};
use crate::manifest::scalar;
use crate::template::runtime::context::Evaluated;
use crate::template::runtime::format::plain;
use crate::template::runtime::value::{Data, ListType, Value, fails};

pub const ALL: &[Function] = &[
    makes("int", "a", |c| Ok(Value::int(whole(c.args[0])))),
    makes("int64", "a", |c| Ok(whole(c.args[0]).into())),
    makes("float64", "a", |c| Ok(float(c.args[0]).into())),
    makes("atoi", "s", |c| {
        Ok(Value::int(c.text(0).parse::<i128>().unwrap_or(0).clamp(i64::MIN.into(), i64::MAX.into()) as i64))
    }),
    makes("toDecimal", "a", |c| Ok(i64::from_str_radix(&plain(c.cx, c.args[0])?, 8).unwrap_or(0).into())),
    makes("add1", "a", |c| Ok(whole(c.args[0]).wrapping_add(1).into())),
    makes("add", "a*", |c| fold(c, |a, b| Some(a.wrapping_add(b)))),
    makes("sub", "aa", |c| fold(c, |a, b| Some(a.wrapping_sub(b)))),
    makes("mul", "aa*", |c| fold(c, |a, b| Some(a.wrapping_mul(b)))),
    makes("div", "aa", |c| fold(c, |a, b| (b != 0).then(|| a.wrapping_div(b)))),
    makes("mod", "aa", |c| fold(c, |a, b| (b != 0).then(|| a.wrapping_rem(b)))),
    makes("max biggest", "aa*", |c| fold(c, |a, b| Some(a.max(b)))),
    makes("min", "aa*", |c| fold(c, |a, b| Some(a.min(b)))),
    makes("add1f", "a", |c| exactly(c, &[c.args[0], Value::int(1)], |a, b| Some(a + b))),
    makes("addf", "a*", |c| exactly(c, c.args, |a, b| Some(a + b))),
    makes("subf", "aa*", |c| exactly(c, c.args, |a, b| Some(a - b))),
    makes("mulf", "aa*", |c| exactly(c, c.args, |a, b| Some(a * b))),
    makes("divf", "aa*", |c| {
        exactly(c, c.args, |a, b| (!b.is_zero()).then(|| (a / b).with_scale_round(16, RoundingMode::HalfUp)))
    }),
    makes("maxf", "aa*", |c| {
        Ok(c.args.iter().map(|arg| float(*arg)).fold(f64::NEG_INFINITY, f64::max).into())
    }),
    makes("minf", "aa*", |c| Ok(c.args.iter().map(|arg| float(*arg)).fold(f64::INFINITY, f64::min).into())),
    makes("floor", "a", |c| Ok(float(c.args[0]).floor().into())),
    makes("ceil", "a", |c| Ok(float(c.args[0]).ceil().into())),
    makes("round", "aif*", |c| {
        let scale = 10f64.powi(c.int(1) as i32);
        let rounds_up_from = c.args.get(2).map_or(0.5, |from| float(*from));
        let scaled = float(c.args[0]) * scale;
        Ok((if scaled.fract() >= rounds_up_from { scaled.ceil() } else { scaled.floor() } / scale).into())
    }),
    makes("until", "i", |c| ints(c, steps(c, 0, c.int(0), c.int(0).signum())?)),
    makes("untilStep", "iii", |c| ints(c, steps(c, c.int(0), c.int(1), c.int(2))?)),
    makes("seq", "i*", |c| {
        let (start, step, end) = match c.args.len() {
            1 => (1, None, c.int(0)),
            2 => (c.int(0), None, c.int(1)),
            3 => (c.int(0), Some(c.int(1)), c.int(2)),
            _ => return Ok("".into()),
        };
        let towards = if end < start { -1 } else { 1 };
        let all = steps(c, start, end.saturating_add(towards), step.unwrap_or(towards))?;
        c.give(all.iter().map(i64::to_string).collect::<Vec<_>>().join(" "))
    }),
];

/// Zero for whatever is not a number. A string is read as Go source is, so `010` is eight.
pub fn whole(value: Value) -> i64 {
    match value.data {
        Data::Bool(flag) => flag.into(),
        Data::Int(number, _) => number,
        // Out of range, x86 gives its least integer.
        Data::Float(number) if number.abs() < 9.223_372_036_854_776e18 => number as i64,
        Data::Float(_) => i64::MIN,
        Data::Text(text) => {
            let is_zeros = |(_, fraction): &(&str, &str)| {
                !fraction.is_empty() && fraction.bytes().all(|byte| byte == b'0')
            };
            let text = text.rsplit_once('.').filter(is_zeros).map_or(text, |(whole, _)| whole);
            let is_odd = text.starts_with('_') || text.ends_with('_') || text.contains("__");
            let number = scalar::integer(&text.replace('_', "")).filter(|_| !is_odd);
            number.and_then(|number| number.as_i64()).unwrap_or(0)
        }
        _ => 0,
    }
}

pub fn float(value: Value) -> f64 {
    match value.data {
        Data::Float(number) => number,
        Data::Text(text) => text.parse().unwrap_or(0.0),
        _ => whole(value) as f64,
    }
}

/// `step` gives `None` for a division by zero.
fn fold<'a>(c: &Call<'_, 'a>, step: fn(i64, i64) -> Option<i64>) -> Evaluated<Value<'a>> {
    let mut numbers = c.args.iter().map(|arg| whole(*arg));
    let first = numbers.next().unwrap_or(0);
    numbers.try_fold(first, step).map_or_else(|| fails("division by zero"), |result| Ok(result.into()))
}

/// The same in decimal, so that 0.1 and 0.2 make 0.3.
fn exactly<'a>(
    c: &Call<'_, 'a>,
    args: &[Value],
    step: fn(BigDecimal, BigDecimal) -> Option<BigDecimal>,
) -> Evaluated<Value<'a>> {
    c.cx.spend(args.len().saturating_pow(2) * 8)?;
    let mut numbers = args.iter().map(|arg| format!("{:e}", float(*arg)).parse::<BigDecimal>().ok());
    let first = numbers.next().unwrap_or(Some(BigDecimal::zero()));
    let result = numbers
        .fold(first, |all, next| step(all?, next?))
        .and_then(|result| result.to_string().parse::<f64>().ok());
    result
        .map_or_else(|| fails("division by zero, or a number that is not finite"), |result| Ok(result.into()))
}

fn steps(c: &Call, start: i64, stop: i64, step: i64) -> Evaluated<Vec<i64>> {
    let is_towards = step != 0 && (stop > start) == (step > 0);
    let count = if is_towards { stop.abs_diff(start).div_ceil(step.unsigned_abs()) as usize } else { 0 };
    c.cx.reserve(count.saturating_mul(size_of::<Value>()))?;
    Ok((0..count as i64).map(|index| start.wrapping_add(index.wrapping_mul(step))).collect())
}

fn ints<'a>(c: &Call<'_, 'a>, numbers: Vec<i64>) -> Evaluated<Value<'a>> {
    Ok(Value::list(c.cx, ListType::Ints, numbers.into_iter().map(Value::int)))
}
