//! The names in the user's headers about which clang may still have something to say after it has parsed
//! them, and which a precompiled header makes it forget. They come from the text, so they err towards too many.

use super::lookups::{directives, words};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

type Names = BTreeSet<Vec<u8>>;

/// `__host__` is a macro around the first.
const MAKE_TWO_SIDED: [&str; 2] = ["host", "constexpr"];
const STATEMENTS: [&str; 6] = ["if", "else", "for", "while", "switch", "return"];

#[derive(Default, Serialize, Deserialize)]
pub struct Outline {
    /// Every word in the declaration of what may be a function for both sides.
    two_sided: Names,
    /// Classes that may have private fields, and their friends.
    see_private_fields: Names,
}

impl Outline {
    /// `all` holds the system's headers too, for their macros.
    pub fn of<'a>(users: impl Iterator<Item = &'a [u8]>, all: &[Vec<u8>]) -> Self {
        let (markers, mut outline) = (two_sided_markers(all), Self::default());
        for text in users.map(without_comments) {
            let (is_forced, has_private) =
                (text.contains_str("force_cuda_host_device"), text.contains_str("private"));
            for declaration in text.split(|byte| b";{}".contains(byte)) {
                let all: Vec<_> = words(declaration).map(|(_, word)| word).collect();
                if is_forced || all.iter().any(|&word| markers.contains(word)) {
                    outline.two_sided.extend(all.iter().map(|word| word.to_vec()));
                }
                if let Some(keyword) =
                    all.iter().position(|&it| it == b"class" || has_private && it == b"struct")
                {
                    outline.see_private_fields.extend(all[keyword + 1..].iter().map(|word| word.to_vec()));
                }
                if all.contains(&&b"friend"[..]) {
                    outline.see_private_fields.extend(called(declaration).map(|(_, name)| name.to_vec()));
                }
            }
        }
        outline
    }

    /// Of a function's demangled name. A template's errors come when the unit instantiates it.
    pub fn may_be_two_sided(&self, function: &str) -> bool {
        let function = function.replace("(anonymous namespace)", "");
        let name = function.split('(').next().unwrap_or_default();
        let is_template = name.split("operator").next().is_some_and(|scope| scope.contains('<'))
            || name.ends_with('>') && name.contains('<') && !name.ends_with("<=>");
        let is_listed = words(name.as_bytes()).last().is_some_and(|(_, word)| self.two_sided.contains(word));
        // Such as `__half::operator float`, whose words the user's declarations hold too.
        let is_reserved = name.starts_with("__") || name.starts_with("std::");
        !is_template && !is_reserved && (is_listed || function.contains("'lambda"))
    }

    /// clang warns of an unused private field in the unit that defines the last member or friend of its class.
    pub fn may_be_completed_by(&self, text: &[u8]) -> bool {
        let text = without_comments(text);
        let is_definition = |piece: &&[u8]| {
            let is_statement =
                words(piece).next().is_some_and(|(_, it)| STATEMENTS.map(str::as_bytes).contains(&it));
            piece.ends_with(b"{") && !is_statement || piece.contains_str("default")
        };
        let mut defined =
            text.split_inclusive(|byte| b";{}".contains(byte)).filter(is_definition).flat_map(called);
        defined.any(|(class, name)| self.see_private_fields.contains(class.unwrap_or(name)))
    }
}

fn two_sided_markers(texts: &[Vec<u8>]) -> Names {
    let all: Vec<_> = texts.iter().flat_map(|text| directives(text)).collect();
    let mut markers: Names = MAKE_TWO_SIDED.map(Into::into).into();
    loop {
        let known = markers.len();
        for directive in &all {
            let mut words = words(directive).map(|(_, word)| word);
            if words.next() == Some(b"define")
                && let Some(name) = words.next()
                && words.any(|word| markers.contains(word))
            {
                markers.insert(name.to_vec());
            }
        }
        if markers.len() == known {
            return markers;
        }
    }
}

/// The `A`, if any, and the `f` of each `A::f(`.
fn called(text: &[u8]) -> impl Iterator<Item = (Option<&[u8]>, &[u8])> {
    let last_word = |text| words(text).last().map(|(_, word)| word);
    text.split_inclusive(|&byte| byte == b'(').filter_map(move |head| {
        let head = head.strip_suffix(b"(")?;
        let is_member =
            |(_, member): &(_, &[u8])| words(member).count() == 1 || member.contains_str("operator");
        let class = head.rsplit_once_str("::").filter(is_member).and_then(|(scope, _)| last_word(scope));
        Some((class, last_word(head)?))
    })
}

fn without_comments(mut text: &[u8]) -> Vec<u8> {
    let mut code = Vec::new();
    while let Some(at) = text.find_byteset("/\"") {
        let (before, rest) = text.split_at(at);
        let end = match rest {
            [b'/', b'/', ..] => rest.find_byte(b'\n'),
            [b'/', b'*', inside @ ..] => inside.find("*/").map(|end| end + 4),
            // A string may hold `/*`.
            [b'"', inside @ ..] => inside.find_byteset("\"\n").map(|end| end + 2),
            _ => Some(1),
        };
        code.extend(before.iter().chain(b" "));
        text = &rest[end.unwrap_or(rest.len())..];
    }
    [&code, text].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(text: &str) -> Outline {
        let system = b"#define BOTH __host__ __device__\n#define __host__ __attribute__((host))\n".to_vec();
        Outline::of([text.as_bytes()].into_iter(), &[system, text.into()])
    }

    #[test]
    fn finds_functions_for_both_sides() {
        let outline = outline(
            "auto s = \"/*\"; BOTH\nint a() {} namespace { constexpr bool operator<(B, B); }\n\
             // on the host\n__device__ int d() {} template <class T> BOTH void t(T); void h() {}",
        );
        for name in
            ["a()", "a", "(anonymous namespace)::operator<(B, B)", "h()::'lambda'()::operator()() const"]
        {
            assert!(outline.may_be_two_sided(name), "{name}");
        }
        for name in [
            "d()",
            "h()",
            "void t<int>(int)",
            "A<int>::a()",
            "__half::operator int()",
            "bool operator<<int>(B, B)",
        ] {
            assert!(!outline.may_be_two_sided(name), "{name}");
        }
    }

    #[test]
    fn finds_members_and_friends() {
        let outline = outline("class API A { int x; friend void peer(A); }; struct Open { void f(); };");
        for text in ["namespace n {\n  int A::f(int)\n  const {} }", "A::~A() = default;", "void peer(A) {}"]
        {
            assert!(outline.may_be_completed_by(text.as_bytes()), "{text}");
        }
        for text in
            ["void Open::f() { A::g(); peer(a); }", "void g(A a) { if (A::h()) {} }", "/* A::f() {} */"]
        {
            assert!(!outline.may_be_completed_by(text.as_bytes()), "{text}");
        }
    }
}
