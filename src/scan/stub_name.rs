//! From a stub's symbol to its kernel's.
//!
//! clang mangles a stub as the kernel with `__device_stub__` in front of its own identifier:
//! `_ZN2ns16__device_stub__kIiEEvT_` stands for `_ZN2ns1kIiEEvT_`. Replacing text is not enough. The
//! marker may also occur in a user's own names, and the digits before it may begin in the identifier
//! before. Where that leaves more than one reading, the demangler says which is the function's name.

use crate::llvm::function_base_name;

const MARKER: &str = "__device_stub__";

/// No identifier's length has more digits.
const LENGTH_DIGITS: usize = 6;

/// A kernel with an `asm` label has the same symbol as its stub.
pub fn kernel_name(stub: &str) -> String {
    if let Some(unmangled) = stub.strip_prefix(MARKER) {
        return unmangled.to_owned();
    }
    let mut readings = readings(stub);
    if readings.len() > 1
        && let Some(identifier) = function_base_name(stub)
    {
        readings.retain(|(own, kernel)| {
            *own == identifier && function_base_name(kernel).as_deref() == identifier.strip_prefix(MARKER)
        });
    }
    readings.into_iter().next().map_or_else(|| stub.to_owned(), |(_, kernel)| kernel)
}

/// Each identifier that may be the marked one, with the kernel's symbol if it is.
fn readings(stub: &str) -> Vec<(&str, String)> {
    let mut readings = Vec::new();
    for (start, _) in stub.match_indices(MARKER).filter(|_| stub.starts_with("_Z")) {
        let digits = stub[..start].bytes().rev().take(LENGTH_DIGITS).take_while(u8::is_ascii_digit).count();
        for length_start in start - digits..start {
            let length_text = &stub[length_start..start];
            let length: usize = length_text.parse().expect("a few digits");
            if let Some(identifier) = stub.get(start..start + length)
                && length > MARKER.len()
                && !length_text.starts_with('0')
            {
                let rest = &stub[start + MARKER.len()..];
                readings
                    .push((identifier, format!("{}{}{rest}", &stub[..length_start], length - MARKER.len())));
            }
        }
    }
    readings
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    #[test]
    fn maps_clangs_names() {
        for (stub, kernel) in [
            ("__device_stub__plain", "plain"),
            ("custom_name", "custom_name"),
            ("_ZN2ns2v121__device_stub__taggedB1xEv", "_ZN2ns2v16taggedB1xEv"),
            ("_Z33__device_stub__my__device_stub__xi", "_Z18my__device_stub__xi"),
            ("_Z18__device_stub__odd16__device_stub__T", "_Z3odd16__device_stub__T"),
            ("_ZL19__device_stub__stepv", "_ZL4stepv"),
            ("_ZN16__device_stub__k16__device_stub__kEv", "_ZN16__device_stub__k1kEv"),
        ] {
            assert_eq!(kernel_name(stub), kernel);
        }
    }

    fn identifier() -> impl Strategy<Value = String> {
        let piece = prop_oneof![
            Just(MARKER),
            Just("a"),
            Just("1"),
            Just("16"),
            Just("_"),
            Just("long_enough_to_matter")
        ];
        (prop_oneof![Just(MARKER), Just("k")], prop::collection::vec(piece, 1..5))
            .prop_map(|(first, rest)| format!("{first}{}", rest.concat()))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn removes_only_the_marker_of_the_function(
            scopes in prop::collection::vec(identifier(), 1..3), name in identifier(), parameter in identifier(),
        ) {
            let source_name = |name: &str| format!("{}{name}", name.len());
            let scopes: String = scopes.iter().map(|scope| source_name(scope)).collect();
            let mangle = |name: &str| format!("_ZN{scopes}{}E{}", source_name(name), source_name(&parameter));
            prop_assert_eq!(kernel_name(&mangle(&format!("{MARKER}{name}"))), mangle(&name));
        }
    }
}
