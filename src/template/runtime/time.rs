//! Times and durations as Go spells them. `jiff` does the calendar.

use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, civil};

use super::value::Time;

pub const SECOND: i64 = 1_000_000_000;
pub const RFC_3339: &str = "2006-01-02T15:04:05.999999999Z07:00";
/// The first moment of the year 1, which Go gives for a time that it could not read.
pub const ZERO: Time = Time { seconds: -62_135_596_800, nanoseconds: 0, offset: 0, is_now: false };

/// The parts of Go's reference time, longest first, as `strftime` spells them.
#[rustfmt::skip]
const PARTS: [(&str, &str); 31] = [
    ("January", "%B"), ("Monday", "%A"), ("Jan", "%b"), ("Mon", "%a"), ("MST", "%Z"),
    ("_2006", "_%Y"), ("2006", "%Y"),
    ("-07:00:00", "%::z"), ("-07:00", "%:z"), ("-0700", "%z"), ("-07", "%:::z"),
    ("Z07:00:00", "%::z"), ("Z07:00", "%:z"), ("Z0700", "%z"), ("Z07", "%:::z"),
    ("002", "%j"), ("01", "%m"), ("02", "%d"), ("03", "%I"), ("04", "%M"), ("05", "%S"), ("06", "%y"),
    ("15", "%H"), ("_2", "%e"), ("PM", "%p"), ("pm", "%P"),
    ("1", "%-m"), ("2", "%-d"), ("3", "%-I"), ("4", "%-M"), ("5", "%-S"),
];

/// A layout in `strftime`'s terms. `fraction` spells a run of zeros or nines after its dot.
fn translated(layout: &str, is_utc: bool, zone: &str, fraction: impl Fn(&str) -> String) -> String {
    let (mut out, mut rest) = (String::new(), layout);
    while let Some(first) = rest.chars().next() {
        let digits = rest[first.len_utf8()..].bytes().take_while(u8::is_ascii_digit).count();
        let is_all = |digit| rest[1..=digits].chars().all(|c| c == digit);
        let is_fraction = ".,".contains(first) && digits > 0 && (is_all('0') || is_all('9'));
        // `Janet` and `Month` are only words.
        let is_word = |part: &str| {
            matches!(part, "Jan" | "Mon") && rest[3..].starts_with(|c: char| c.is_ascii_lowercase())
        };
        let known = PARTS.iter().find(|(part, _)| rest.starts_with(part) && !is_word(part));
        let (length, spelled) = match known {
            _ if is_fraction => (1 + digits, fraction(&rest[..=digits])),
            Some((part, _)) if part.starts_with('Z') && is_utc => (part.len(), "Z".into()),
            Some(("MST", _)) => (3, zone.into()),
            Some((part, spelled)) => (part.len(), (*spelled).into()),
            None => (first.len_utf8(), first.to_string().replace('%', "%%")),
        };
        out += &spelled;
        rest = &rest[length..];
    }
    out
}

/// `zone` is `None` for the time's own.
pub fn format(time: &Time, layout: &str, zone: Option<&TimeZone>) -> String {
    let moment = Timestamp::new(time.seconds, time.nanoseconds).unwrap_or_default();
    let own = TimeZone::fixed(Offset::from_seconds(time.offset).unwrap_or(Offset::UTC));
    let zoned = moment.to_zoned_datetime(zone.cloned().unwrap_or(own));
    let name = match zone {
        Some(_) => "%Z",
        None if time.offset == 0 || time.is_now => "UTC",
        None => "%z",
    };
    let fraction = |run: &str| {
        let digits = format!("{}{:09}", &run[..1], time.nanoseconds);
        let digits = &digits[..run.len().min(10)];
        if run.ends_with('9') { digits.trim_end_matches('0').trim_end_matches(['.', ',']) } else { digits }
            .to_owned()
    };
    let layout = translated(layout, zoned.offset() == Offset::UTC, name, fraction);
    jiff::fmt::strtime::format(layout, &zoned).unwrap_or_default()
}

pub fn parse(layout: &str, text: &str) -> Option<Time> {
    let layout = translated(layout, text.ends_with('Z'), "UTC", |_| String::new()).replace("%S", "%S%.f");
    let parts = BrokenDownTime::parse(layout, text).ok()?;
    let date =
        civil::Date::new(parts.year().unwrap_or(0), parts.month().unwrap_or(1), parts.day().unwrap_or(1))
            .ok()?;
    let offset = parts.offset().unwrap_or(Offset::UTC);
    let moment = offset.to_timestamp(date.to_datetime(parts.to_time().unwrap_or_default())).ok()?;
    Some(Time { offset: offset.seconds(), ..ZERO }.at(moment.as_nanosecond()))
}

impl Time {
    pub fn since_1970(&self) -> i128 {
        i128::from(self.seconds) * i128::from(SECOND) + i128::from(self.nanoseconds)
    }

    /// Another moment, in nanoseconds since 1970, in the same zone.
    pub fn at(self, moment: i128) -> Self {
        let second = i128::from(SECOND);
        let (seconds, nanoseconds) = (moment.div_euclid(second) as i64, moment.rem_euclid(second) as i32);
        Self { seconds, nanoseconds, ..self }
    }
}

pub fn to_string(time: &Time) -> String {
    let text = format(time, "2006-01-02 15:04:05.999999999 -0700 MST", None);
    // Go adds how long the program has run.
    if time.is_now { format!("{text} m=+0.{:09}", time.nanoseconds / 7) } else { text }
}

pub fn duration(nanoseconds: i64) -> String {
    let (sign, size) = (if nanoseconds < 0 { "-" } else { "" }, nanoseconds.unsigned_abs());
    let decimal = |amount: u64, places: u32| {
        let unit = 10u64.pow(places);
        let text = format!("{}.{:02$}", amount / unit, amount % unit, places as usize);
        text.trim_end_matches('0').trim_end_matches('.').to_owned()
    };
    let minute = 60 * SECOND as u64;
    match size {
        0 => "0s".into(),
        1..1000 => format!("{sign}{size}ns"),
        1000..1_000_000 => format!("{sign}{}µs", decimal(size, 3)),
        1_000_000..1_000_000_000 => format!("{sign}{}ms", decimal(size, 6)),
        _ if size < minute => format!("{sign}{}s", decimal(size, 9)),
        _ if size < 60 * minute => format!("{sign}{}m{}s", size / minute, decimal(size % minute, 9)),
        _ => format!("{sign}{}h{}m{}s", size / minute / 60, size / minute % 60, decimal(size % minute, 9)),
    }
}

/// `1h30m`, in nanoseconds.
pub fn parse_duration(text: &str) -> Option<i64> {
    let (mut rest, mut total) = (text.strip_prefix(['+', '-']).unwrap_or(text), 0i64);
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    if rest == "0" {
        return Some(0);
    }
    loop {
        let (amount, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let unit;
        (unit, rest) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let size = match unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => 60 * SECOND,
            "h" => 3600 * SECOND,
            _ => return None,
        };
        let amount: f64 = amount.parse().ok()?;
        total = total
            .checked_add((amount as i64).checked_mul(size)?)?
            .checked_add((amount.fract() * size as f64).round() as i64)?;
        if rest.is_empty() {
            return Some(if text.starts_with('-') { -total } else { total });
        }
    }
}
