//! Kubernetes quantities such as `500m` and `1Gi`.

use serde_json::Value;

use super::Lenient;
use super::resource::is_string_map;

/// The amount in billionths, rounded up as Kubernetes does; `None` if it is not a quantity.
pub fn nanos(value: &Value) -> Option<i128> {
    let text = if value.is_string() || value.is_number() { value.printed() } else { return None };
    let text = text.trim();
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (number, suffix) =
        unsigned.split_at(unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: i128 = format!("{whole}{fraction}").parse().ok()?;

    let binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].iter().position(|unit| *unit == suffix);
    let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].iter().position(|unit| *unit == suffix);
    let (factor, exponent) = match (binary, decimal) {
        (Some(power), _) => (1i128 << (10 * (power + 1)), 9),
        (_, Some(power)) => (1, 3 * power as i32),
        _ => (1, i32::from(suffix.strip_prefix(['e', 'E'])?.parse::<i16>().ok()?) + 9),
    };
    let exponent = exponent - i32::try_from(fraction.len()).ok()?;
    let (amount, scale) = (digits.saturating_mul(factor), 10i128.saturating_pow(exponent.unsigned_abs()));
    let amount = if exponent >= 0 {
        amount.saturating_mul(scale)
    } else {
        amount / scale + i128::from(amount % scale != 0)
    };
    Some(if text.starts_with('-') { -amount } else { amount })
}

/// Whether the field at these keys is a quantity. A label or a ConfigMap entry is text, whatever its name.
pub fn is_quantity(keys: &[&str]) -> bool {
    matches!(
        keys,
        [.., "limits" | "requests" | "hard" | "overhead" | "capacity", _]
            | [.., "sizeLimit" | "averageValue" | "divisor"]
    ) && !matches!(keys, [.., parent, _] if is_string_map(parent))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn units_are_read_exactly() {
        for (a, b) in [
            (json!("1Gi"), json!("1024Mi")),
            (json!(0.1), json!("100m")),
            (json!("1e3"), json!("1k")),
            (json!(".5Ki"), json!(512)),
            (json!("1E"), json!("1e18")),
        ] {
            assert!(nanos(&a).is_some() && nanos(&a) == nanos(&b), "{a} {b}");
        }
        assert!(nanos(&json!("1Gi")) > nanos(&json!("1G")));
        for bad in ["1MB", "1K", "", "Gi", "1.2.3", "1 Gi", "1gi"] {
            assert_eq!(nanos(&json!(bad)), None, "{bad}");
        }
    }
}
