//! A symbol's name in the forms that the views need. Names run to kilobytes and recur in every
//! architecture, so each is stored once, and each form is worked out once.

use crate::abi::exemptions::Exemptions;
use crate::image::unit_id::without_unit_ids;
use crate::llvm::demangle;
use crate::support::fields::lossy_string;
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};
use std::borrow::Cow;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use xxhash_rust::xxh3::xxh3_128;

#[derive(Debug, Deserialize)]
#[serde(from = "Saved")]
pub struct Name {
    symbol: String,
    /// `None` if the symbol has no unit id.
    without_unit_id: Option<String>,
    identity: Identity,
    demangled: OnceLock<String>,
    readable: OnceLock<String>,
    family: OnceLock<String>,
    /// The symbol and its demangled form as strings of JSON.
    escaped: OnceLock<[Box<RawValue>; 2]>,
}

/// Equal for names that differ only in their unit's id, and quick to compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identity(u128);

#[derive(Deserialize)]
struct Saved {
    name: String,
}

impl From<Saved> for Name {
    fn from(saved: Saved) -> Self {
        Self::new(&saved.name)
    }
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let escape = |text| to_raw_value(text).expect("any string can be written");
        let [symbol, demangled] = self.escaped.get_or_init(|| [self.symbol(), self.demangled()].map(escape));
        let mut fields = serializer.serialize_map(Some(2))?;
        fields.serialize_entry("name", symbol)?;
        fields.serialize_entry("demangled", demangled)?;
        fields.end()
    }
}

impl Name {
    fn new(symbol: &str) -> Self {
        let stripped = without_unit_ids(symbol.as_bytes());
        let identity = Identity(xxh3_128(&stripped));
        let without_unit_id = matches!(stripped, Cow::Owned(_)).then(|| lossy_string(&stripped));
        let (demangled, readable, family, escaped) = Default::default();
        Self { symbol: symbol.into(), without_unit_id, identity, demangled, readable, family, escaped }
    }

    pub fn symbol(&self) -> &str {
        &self.symbol
    }

    pub fn identity(&self) -> Identity {
        self.identity
    }

    pub fn demangled(&self) -> &str {
        self.demangled.get_or_init(|| demangle(&self.symbol))
    }

    /// Demangled, without a unit id and without a kernel's `void`.
    pub fn readable(&self) -> &str {
        let symbol = self.without_unit_id.as_deref().unwrap_or(&self.symbol);
        // ptxas makes copies of a function for its callers, and numbers them.
        let stem = symbol.trim_end_matches(|character: char| character.is_ascii_digit());
        let text = match stem.strip_suffix('$') {
            Some(original) => self.readable.get_or_init(|| demangle(original) + &symbol[original.len()..]),
            None if self.without_unit_id.is_some() => self.readable.get_or_init(|| demangle(symbol)),
            None => self.demangled(),
        };
        text.strip_prefix("void ").unwrap_or(text)
    }

    /// What the instances of a template and the overloads of a function share.
    pub fn family(&self) -> &str {
        self.family.get_or_init(|| family(self.readable()))
    }

    pub fn contains(&self, text: &str) -> bool {
        self.symbol.contains(text) || self.demangled().contains(text) || self.readable().contains(text)
    }

    pub fn is_exempt(&self, exemptions: &Exemptions) -> bool {
        [self.symbol()]
            .into_iter()
            .chain(self.without_unit_id.as_deref())
            .any(|symbol| exemptions.matches(symbol))
    }
}

/// A demangled name without return type, template arguments and parameters.
fn family(name: &str) -> String {
    const ANONYMOUS: &str = "(anonymous namespace)";
    const OPERATORS: [&str; 11] = ["()", "<<=", ">>=", "<=>", "<<", ">>", "<=", ">=", "->", "<", ">"];
    let (mut family, mut rest) = (String::new(), name);
    while let Some(first) = rest.chars().next() {
        let operator = OPERATORS.into_iter().find(|it| family.ends_with("operator") && rest.starts_with(it));
        let mut len = first.len_utf8();
        if let Some(kept) = operator.or(rest.starts_with(ANONYMOUS).then_some(ANONYMOUS)) {
            family.push_str(kept);
            len = kept.len();
        } else if first == '<' {
            len = list_len(rest);
        } else if first == '(' {
            // The parameters end the name, unless it is of something within that function.
            len = list_len(rest);
            let behind = rest[len..].trim_start_matches(" const");
            if !behind.starts_with("::") && !family.ends_with("decltype") {
                break;
            }
            len = rest.len() - behind.len();
        } else if first == ' ' && !family.ends_with("operator") {
            family.clear();
        } else {
            family.push(first);
        }
        rest = &rest[len..];
    }
    if family.is_empty() { name.to_owned() } else { family }
}

/// The length of the bracketed list that `text` starts with. Within parentheses, `<` and `>` may be operators.
fn list_len(text: &str) -> usize {
    let (mut angles, mut parentheses) = (0_usize, 0_usize);
    for (index, byte) in text.bytes().enumerate() {
        match byte {
            b'(' => parentheses += 1,
            b')' => parentheses = parentheses.saturating_sub(1),
            b'<' if parentheses == 0 => angles += 1,
            b'>' if parentheses == 0 => angles = angles.saturating_sub(1),
            _ => continue,
        }
        if angles + parentheses == 0 {
            return index + 1;
        }
    }
    text.len()
}

/// The names of one file, by a hash of the symbol.
#[derive(Default)]
pub struct Names(Mutex<foldhash::HashMap<u128, Arc<Name>>>);

impl Names {
    pub fn get(&self, symbol: &str) -> Arc<Name> {
        let hash = xxh3_128(symbol.as_bytes());
        let mut names = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        names.entry(hash).or_insert_with(|| Arc::new(Name::new(symbol))).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_family_is_the_name_alone() {
        for (name, expected) in [
            ("plain", "plain"),
            ("ns::fill<float, (3 > 2)>(float*)", "ns::fill"),
            (
                "std::pair<int, int> (anonymous namespace)::Box<int>::get<1>() const",
                "(anonymous namespace)::Box::get",
            ),
            ("bool A<int>::operator<(A<int>)", "A::operator<"),
            ("run(int) const::'lambda'(int)::operator()(int) const", "run::'lambda'::operator()"),
            ("unsigned long größe<char>(char)", "größe"),
        ] {
            assert_eq!(family(name), expected);
        }
    }
}
