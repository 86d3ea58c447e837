//! Dates and durations. The clock gives another time for each seed, and never the real one.

use jiff::tz::TimeZone;

use super::call::{Call, Function, makes};
use crate::template::runtime::context::{Evaluated, Origin};
use crate::template::runtime::time::{self, SECOND};
use crate::template::runtime::value::{Data, IntType, Time, Value, fails};
use crate::template::trace::Depends;

const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

pub const ALL: &[Function] = &[
    makes("now", "", |c| Ok(moment(c, now(c)).with(Origin::RANDOM))),
    makes("date", "sa", |c| formatted(c, c.text(0), c.args[1], "Local")),
    makes("dateInZone date_in_zone", "sas", |c| formatted(c, c.text(0), c.args[1], c.text(2))),
    makes("htmlDate", "a", |c| formatted(c, "2006-01-02", c.args[0], "Local")),
    makes("htmlDateInZone", "as", |c| formatted(c, "2006-01-02", c.args[0], c.text(1))),
    makes("toDate", "ss", |c| Ok(moment(c, time::parse(c.text(0), c.text(1)).unwrap_or(time::ZERO)))),
    makes("mustToDate", "ss", |c| {
        time::parse(c.text(0), c.text(1))
            .map_or_else(|| fails("cannot parse the time"), |time| Ok(moment(c, time)))
    }),
    makes("dateModify date_modify", "st", |c| {
        Ok(later(c, c.time(1), time::parse_duration(c.text(0)).unwrap_or(0)))
    }),
    makes("mustDateModify must_date_modify", "st", |c| {
        time::parse_duration(c.text(0))
            .map_or_else(|| fails("invalid duration"), |by| Ok(later(c, c.time(1), by)))
    }),
    makes("unixEpoch", "t", |c| c.give(c.time(0).seconds.to_string())),
    makes("ago", "a", |c| {
        let passed = since(c, &taken_as_time(c, c.args[0]));
        Ok(c.give(time::duration(rounded(passed, SECOND)))?.with(Origin::RANDOM))
    }),
    makes("duration", "a", |c| {
        let seconds = match c.args[0].data {
            Data::Text(text) => text.parse().unwrap_or(0),
            Data::Int(seconds, IntType::Int64) => seconds,
            _ => 0,
        };
        c.give(time::duration(seconds.wrapping_mul(SECOND)))
    }),
    makes("durationRound", "a", |c| {
        let length = match c.args[0].data {
            Data::Text(text) => time::parse_duration(text).unwrap_or(0),
            Data::Int(length, IntType::Int64) => length,
            Data::Time(time) => since(c, time),
            _ => 0,
        }
        .saturating_abs();
        let units =
            [(365 * DAY, "y"), (30 * DAY, "mo"), (DAY, "d"), (HOUR, "h"), (MINUTE, "m"), (SECOND, "s")];
        let largest = units.iter().find(|(unit, _)| length > *unit);
        c.give(largest.map_or("0s".into(), |(unit, name)| format!("{}{name}", length / unit)))
    }),
    makes("mustToDuration", "a", |c| {
        length(c, 0).map_or_else(|| fails("invalid duration"), |length| Ok(duration(length)))
    })
    .since(4, 3),
    makes("durationNanoseconds", "a", |c| whole_units(c, 1)).since(4, 3),
    makes("durationMicroseconds", "a", |c| whole_units(c, 1000)).since(4, 3),
    makes("durationMilliseconds", "a", |c| whole_units(c, 1_000_000)).since(4, 3),
    makes("durationSeconds", "a", |c| units(c, SECOND)).since(4, 3),
    makes("durationMinutes", "a", |c| units(c, MINUTE)).since(4, 3),
    makes("durationHours", "a", |c| units(c, HOUR)).since(4, 3),
    makes("durationDays", "a", |c| units(c, DAY)).since(4, 3),
    makes("durationWeeks", "a", |c| units(c, 7 * DAY)).since(4, 3),
    makes("durationRoundTo", "aa", |c| to_multiple(c, rounded)).since(4, 3),
    makes("durationTruncateTo", "aa", |c| to_multiple(c, |length, unit| length - length % unit)).since(4, 3),
];

pub const METHODS: &[Function] = &[
    makes("Format", "ts", |c| c.give(time::format(c.time(0), c.text(1), None))),
    makes("String", "t", |c| c.give(time::to_string(c.time(0)))),
    makes("UTC", "t", |c| Ok(moment(c, Time { offset: 0, ..*c.time(0) }))),
    makes("Unix", "t", |c| Ok(c.time(0).seconds.into())),
    makes("UnixMilli", "t", |c| Ok(((c.time(0).since_1970() / 1_000_000) as i64).into())),
    makes("UnixNano", "t", |c| Ok((c.time(0).since_1970() as i64).into())),
    makes("Year", "t", |c| part(c, "2006")),
    makes("YearDay", "t", |c| part(c, "002")),
    makes("Day", "t", |c| part(c, "2")),
    makes("Hour", "t", |c| part(c, "15")),
    makes("Minute", "t", |c| part(c, "4")),
    makes("Second", "t", |c| part(c, "5")),
    makes("Month", "t", |c| c.give(time::format(c.time(0), "January", None))),
    makes("Weekday", "t", |c| c.give(time::format(c.time(0), "Monday", None))),
    makes("IsZero", "t", |c| Ok((c.time(0).since_1970() == time::ZERO.since_1970()).into())),
    makes("After", "tt", |c| Ok((c.time(0).since_1970() > c.time(1).since_1970()).into())),
    makes("Before", "tt", |c| Ok((c.time(0).since_1970() < c.time(1).since_1970()).into())),
    makes("Sub", "tt", |c| Ok(duration(between(c.time(1), c.time(0))))),
];

pub const DURATION_METHODS: &[Function] = &[
    makes("String", "a", |c| c.give(time::duration(c.int(0)))),
    makes("Seconds", "a", |c| units(c, SECOND)),
    makes("Minutes", "a", |c| units(c, MINUTE)),
    makes("Hours", "a", |c| units(c, HOUR)),
];

/// The seeds' times lie years apart, in other zones, and share no part. So a date that is masked
/// today is masked tomorrow.
fn now(c: &Call) -> Time {
    c.cx.vary(Depends::CLOCK);
    let seed = i64::from(c.cx.seed);
    let away =
        if seed % 2 == 0 { 1 } else { -1 } * (4052 * 86_400 + seed * (37 * 86_400 + 5 * 3600 + 11 * 60 + 17));
    let nanoseconds = ((seed + 1) * 123_456_791 % SECOND) as i32;
    let offset = [0, 12 * 3600, -(5 * 3600 + 37 * 60)][seed as usize % 3];
    Time { seconds: 1_800_000_000 + if seed == 0 { 0 } else { away }, nanoseconds, offset, is_now: true }
}

fn moment<'a>(c: &Call<'_, 'a>, time: Time) -> Value<'a> {
    Data::Time(c.cx.bump.alloc(time)).into()
}

fn later<'a>(c: &Call<'_, 'a>, time: &Time, by: i64) -> Value<'a> {
    moment(c, time.at(time.since_1970() + i128::from(by)))
}

/// Whatever is neither a time nor a whole number is taken for the present.
fn taken_as_time(c: &Call, value: Value) -> Time {
    match value.data {
        Data::Time(time) => *time,
        Data::Int(seconds, IntType::Int | IntType::Int64) => Time { seconds, ..time::ZERO },
        _ => now(c),
    }
}

fn formatted<'a>(c: &Call<'_, 'a>, layout: &str, value: Value, zone: &str) -> Evaluated<Value<'a>> {
    c.cx.spend(layout.len())?;
    let time = taken_as_time(c, value);
    // Helm is run in UTC.
    let zone = (zone != "Local" || !time.is_now).then(|| TimeZone::get(zone).unwrap_or(TimeZone::UTC));
    let origin = if time.is_now { Origin::RANDOM } else { Origin::NONE };
    Ok(c.give(time::format(&time, layout, zone.as_ref()))?.with(origin))
}

fn part<'a>(c: &Call<'_, 'a>, layout: &str) -> Evaluated<Value<'a>> {
    Ok(Value::int(time::format(c.time(0), layout, None).parse().unwrap_or(0)))
}

fn between(from: &Time, to: &Time) -> i64 {
    (to.since_1970() - from.since_1970()).clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

fn since(c: &Call, time: &Time) -> i64 {
    between(time, &now(c))
}

fn rounded(length: i64, unit: i64) -> i64 {
    length.checked_add(length.signum() * (unit / 2)).map_or(length, |past| past - past % unit)
}

fn duration<'a>(length: i64) -> Value<'a> {
    Data::Int(length, IntType::Duration).into()
}

/// A duration, or a number of seconds, in nanoseconds.
fn length(c: &Call, index: usize) -> Option<i64> {
    let of_seconds = |seconds: f64| {
        let all = (seconds * SECOND as f64).round();
        (all.abs() < i64::MAX as f64).then_some(all as i64)
    };
    match c.args[index].data {
        Data::Int(length, IntType::Duration) => Some(length),
        Data::Int(seconds, _) => seconds.checked_mul(SECOND),
        Data::Float(seconds) => of_seconds(seconds),
        Data::Text(text) => {
            time::parse_duration(text.trim()).or_else(|| of_seconds(text.trim().parse().ok()?))
        }
        _ => None,
    }
}

fn whole_units<'a>(c: &Call<'_, 'a>, unit: i64) -> Evaluated<Value<'a>> {
    Ok((length(c, 0).unwrap_or(0) / unit).into())
}

fn units<'a>(c: &Call<'_, 'a>, unit: i64) -> Evaluated<Value<'a>> {
    Ok((length(c, 0).unwrap_or(0) as f64 / unit as f64).into())
}

fn to_multiple<'a>(c: &Call<'_, 'a>, round: fn(i64, i64) -> i64) -> Evaluated<Value<'a>> {
    let own = length(c, 0).unwrap_or(0);
    Ok(duration(length(c, 1).filter(|unit| *unit > 0).map_or(own, |unit| round(own, unit))))
}
