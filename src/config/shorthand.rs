//! Field types for matrix files that take the shorter spellings that people write.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserialize, Deserializer, IntoDeserializer, MapAccess, SeqAccess, Visitor};

use super::flags::FailOn;
use crate::manifest::{FieldPath, KubeVersion};
use crate::support::{Pattern, boolean};

/// A list, or a single value that stands for a list of one.
#[derive(Clone, Debug)]
pub struct List<T>(pub Vec<T>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

// Written by hand because an untagged enum would lose the line and the cause of an error.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OneOrMany<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for OneOrMany<T> {
            type Value = Vec<T>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a list, or a single string or map")
            }

            fn visit_unit<E>(self) -> Result<Vec<T>, E> {
                Ok(Vec::new())
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<T>, E> {
                Ok(vec![T::deserialize(text.into_deserializer())?])
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Vec<T>, A::Error> {
                Ok(vec![T::deserialize(MapAccessDeserializer::new(map))?])
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(items))
            }
        }
        deserializer.deserialize_any(OneOrMany(PhantomData)).map(Self)
    }
}

impl<T: JsonSchema> JsonSchema for List<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("List_of_{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let item = generator.subschema_for::<T>();
        json_schema!({"anyOf": [{"type": ["array", "null"], "items": item}, item]})
    }
}

/// What can be read from one word: a glob, a version, or a section's short form such as `wiring: false`.
pub trait FromWord: Sized {
    fn from_word(word: &str) -> Result<Self, String>;
}

/// A map, or the word or boolean that stands for it.
#[derive(Clone, Debug, Default)]
pub struct Short<T>(pub T);

impl<T> Deref for Short<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<'de, T: Deserialize<'de> + FromWord> Deserialize<'de> for Short<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct WordOrMap<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de> + FromWord> Visitor<'de> for WordOrMap<T> {
            type Value = T;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a map or a word")
            }

            fn visit_bool<E: de::Error>(self, flag: bool) -> Result<T, E> {
                self.visit_str(&flag.to_string())
            }

            fn visit_str<E: de::Error>(self, word: &str) -> Result<T, E> {
                T::from_word(word).map_err(E::custom)
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
                T::deserialize(MapAccessDeserializer::new(map))
            }
        }
        deserializer.deserialize_any(WordOrMap(PhantomData)).map(Self)
    }
}

impl<T: JsonSchema> JsonSchema for Short<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Short_{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [generator.subschema_for::<T>(), {"type": ["string", "boolean"]}]})
    }
}

/// A scalar that is checked as it is read, so that an error has its line.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Checked<T>(pub T);

impl<'de, T: FromWord> Deserialize<'de> for Checked<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Word<T>(PhantomData<T>);
        impl<T: FromWord> Visitor<'_> for Word<T> {
            type Value = T;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_str<E: de::Error>(self, word: &str) -> Result<T, E> {
                T::from_word(word).map_err(E::custom)
            }
        }
        deserializer.deserialize_str(Word(PhantomData)).map(Self)
    }
}

impl<T> JsonSchema for Checked<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Scalar".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "number", "boolean"]})
    }
}

/// A boolean, also as YAML 1.1 spells one, which is how helm reads values.
pub fn yes_or_no<'de, D: Deserializer<'de>, T: From<bool> + Default>(deserializer: D) -> Result<T, D::Error> {
    Ok(Option::<Checked<bool>>::deserialize(deserializer)?.map_or_else(T::default, |flag| flag.0.into()))
}

impl FromWord for bool {
    fn from_word(word: &str) -> Result<Self, String> {
        boolean(word).ok_or_else(|| format!("`{word}` is neither true nor false"))
    }
}

impl FromWord for regex::Regex {
    fn from_word(word: &str) -> Result<Self, String> {
        Self::new(word).map_err(|error| format!("`{word}` is not a valid regular expression: {error}"))
    }
}

impl FromWord for Pattern {
    fn from_word(word: &str) -> Result<Self, String> {
        Self::new(word).map_err(|error| format!("{error:#}"))
    }
}

impl FromWord for FieldPath {
    fn from_word(word: &str) -> Result<Self, String> {
        word.parse()
    }
}

impl FromWord for Vec<KubeVersion> {
    fn from_word(word: &str) -> Result<Self, String> {
        KubeVersion::parse_range(word)
    }
}

impl FromWord for FailOn {
    fn from_word(word: &str) -> Result<Self, String> {
        word.parse()
    }
}
