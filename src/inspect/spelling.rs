//! How the report's values are spelled in JSON.

use super::report::Kind;
use crate::image::{Arch, Binding, Format};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Writes a type as a string, and reads it back.
macro_rules! spell {
    ($type:ty, $what:literal, $write:expr, $read:expr) => {
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                $write(self.clone()).serialize(serializer)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let text = String::deserialize(deserializer)?;
                $read(&text).ok_or_else(|| de::Error::invalid_value(de::Unexpected::Str(&text), &$what))
            }
        }
    };
}

const FORMATS: [Format; 5] = [Format::Cubin, Format::Ptx, Format::CodeObject, Format::Ir, Format::Opaque];
const BINDINGS: [Binding; 3] = [Binding::Local, Binding::Weak, Binding::Global];

spell!(Arch, "an architecture", |arch: Arch| arch.to_string(), Arch::parse);
spell!(Format, "a format", Format::name, one_of(&FORMATS, Format::name));
spell!(Binding, "a binding", binding_name, one_of(&BINDINGS, binding_name));
spell!(Kind, "a kind of symbol", Kind::name, one_of(&Kind::ALL, Kind::name));

fn one_of<T: Copy>(values: &[T], name: fn(T) -> &'static str) -> impl Fn(&str) -> Option<T> {
    move |text| values.iter().copied().find(|&value| name(value) == text)
}

fn binding_name(binding: Binding) -> &'static str {
    match binding {
        Binding::Local => "local",
        Binding::Weak => "weak",
        Binding::Global => "global",
    }
}

/// Diagnostics, as their first lines.
pub mod messages {
    use super::*;
    use crate::support::error::Diagnostic;

    pub fn serialize<S: Serializer>(list: &[Diagnostic], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(list.iter().map(|diagnostic| &diagnostic.message))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Diagnostic>, D::Error> {
        Ok(Vec::<String>::deserialize(deserializer)?.into_iter().map(Diagnostic::new).collect())
    }
}
