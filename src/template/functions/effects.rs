//! What each function does besides giving its result, and what sort of result that is. The prover goes by this
//! for arguments that it does not know, so a function without a row stops it.

use std::collections::HashMap;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    /// The same arguments give the same result.
    Pure,
    /// It changes its first argument.
    Writes,
    Chance,
    Clock,
    /// It lists a map in no fixed order.
    Order,
    Cluster,
    /// It runs templates, ends the render, or leaves some arguments unevaluated.
    Steers,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gives {
    Text,
    Flag,
    Whole,
    /// Anything else that shares no map with its arguments.
    New,
    /// It may hold maps of its arguments, or be one.
    Parts,
}

#[rustfmt::skip]
const ROWS: &[(Effect, Gives, &str)] = &[
    (Effect::Pure, Gives::Text,
     "print println printf html js urlquery getHostByName hello typeOf kindOf toString quote squote cat indent nindent \
      trim trimAll trimPrefix trimSuffix replace repeat plural trunc substr abbrev abbrevboth nospace initials wrap \
      wrapWith join base dir clean ext upper lower title untitle swapcase snakecase kebabcase camelcase encryptAES \
      derivePassword b64enc b32enc b64dec b32dec sha1sum sha256sum sha512sum adler32sum toJson toRawJson toPrettyJson \
      toYaml mustToYaml toYamlPretty toToml mustToToml seq regexFind regexReplaceAll regexReplaceAllLiteral \
      regexQuoteMeta unixEpoch duration urlJoin"),
    (Effect::Pure, Gives::Flag,
     "not all any eq ne lt le gt ge typeIs typeIsLike kindIs deepEqual hasKey contains hasPrefix hasSuffix isAbs has \
      regexMatch mustRegexMatch semverCompare"),
    (Effect::Pure, Gives::Whole, "len int int64 atoi toDecimal add1 add sub mul div mod max min"),
    (Effect::Pure, Gives::New,
     "call float64 add1f addf subf mulf divf maxf minf floor ceil round until untilStep splitList split splitn \
      toStrings sortAlpha fromYaml fromYamlArray fromJson fromJsonArray mustFromJson fromToml deepCopy regexFindAll \
      regexSplit semver urlParse buildCustomCert toDate mustToDate dateModify mustDateModify mustToDuration \
      durationNanoseconds durationMicroseconds durationMilliseconds durationSeconds durationMinutes durationHours \
      durationDays durationWeeks durationRoundTo durationTruncateTo"),
    (Effect::Pure, Gives::Parts,
     "index default coalesce ternary dict get pluck dig pick omit list append prepend concat first last rest initial \
      reverse compact uniq without slice chunk"),
    (Effect::Writes, Gives::Parts, "set unset merge mergeOverwrite"),
    (Effect::Chance, Gives::Text,
     "randAlphaNum randAlpha randNumeric randAscii randBytes uuidv4 shuffle bcrypt htpasswd genPrivateKey"),
    (Effect::Chance, Gives::Whole, "randInt"),
    (Effect::Chance, Gives::New,
     "genCA genCAWithKey genSelfSignedCert genSelfSignedCertWithKey genSignedCert genSignedCertWithKey"),
    // These take the present time for an argument that is none.
    (Effect::Clock, Gives::Text, "date dateInZone htmlDate htmlDateInZone ago durationRound"),
    (Effect::Clock, Gives::New, "now"),
    (Effect::Order, Gives::New, "keys"),
    (Effect::Order, Gives::Parts, "values"),
    (Effect::Cluster, Gives::New, "lookup"),
    (Effect::Steers, Gives::Text, "include tpl fail"),
    (Effect::Steers, Gives::Parts, "and or required"),
];

static BY_NAME: LazyLock<HashMap<&str, (Effect, Gives), foldhash::fast::FixedState>> = LazyLock::new(|| {
    let of_row = |&(effect, gives, names): &(_, _, &'static str)| {
        names.split_whitespace().map(move |name| (name, (effect, gives)))
    };
    ROWS.iter().flat_map(of_row).collect()
});

/// By the first of a function's names.
pub fn effect_of(name: &str) -> Option<(Effect, Gives)> {
    BY_NAME.get(name).copied()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::template::functions::{find, names};

    #[test]
    fn each_function_has_one_row() {
        let all = BTreeSet::from_iter(names().map(|name| find(name).unwrap().name));
        let mut listed = Vec::from_iter(ROWS.iter().flat_map(|(.., names)| names.split_whitespace()));
        listed.sort_unstable();
        assert_eq!(listed, Vec::from_iter(all));
    }
}
