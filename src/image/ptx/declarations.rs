//! Lists the kernels, functions and variables of a PTX module. Bodies are skipped, not checked.

use super::Header;
use super::lexer::Lexer;
use crate::image::{Binding, INDIRECT_CALL, Listing, Symbol, SymbolKind};
use crate::support::blob::Blob;
use crate::support::error::Result;
use crate::support::fields::lossy_string;

pub fn list(blob: &Blob, listing: &mut Listing) -> Result<()> {
    for_each_definition(blob, listing, |_| {})
}

/// Pairs of a definition and a name that occurs in it.
pub fn uses(blob: &Blob, listing: &mut Listing) -> Result<Vec<(String, String)>> {
    let mut uses = Vec::new();
    for_each_definition(blob, listing, |Definition { name: user, text, .. }| {
        for token in Lexer::new(text).collect::<foldhash::HashSet<_>>() {
            let used = match token {
                b".callprototype" | b".calltargets" => Some(INDIRECT_CALL.to_owned()),
                [b'%' | b'0'..=b'9', ..] => None,
                _ => name(token),
            };
            uses.extend(used.map(|used| (user.to_owned(), used)));
        }
    })?;
    Ok(uses)
}

pub struct Definition<'a> {
    pub name: &'a str,
    pub symbol: &'a Symbol,
    /// The whole statement, which may define further variables.
    pub text: &'a [u8],
    /// Where the statement starts.
    pub offset: usize,
}

/// Fills the listing, and shows `visit` each definition.
pub fn for_each_definition(
    blob: &Blob,
    listing: &mut Listing,
    mut visit: impl FnMut(Definition),
) -> Result<()> {
    listing.is_debug = Header::read(blob)?.is_debug;
    let text = blob.contents()?;
    if let Some(offset) = memchr::memchr(0, &text) {
        return Err(blob.damaged(offset as u64, "a NUL byte within PTX"));
    }
    let mut parser = Parser { lexer: Lexer::new(&text), listing, defined: Vec::new() };
    while let Some(token) = parser.lexer.next() {
        let start = parser.lexer.position - token.len();
        parser.statement(token).ok_or_else(|| {
            let line = memchr::memchr_iter(b'\n', &text[..start]).count() + 1;
            blob.damaged(start as u64, format!("the PTX declaration in line {line} is invalid or cut short"))
        })?;
        for (name, symbol) in parser.defined.drain(..) {
            let text = &text[start..parser.lexer.position];
            visit(Definition { name: &name, symbol: &symbol, text, offset: start });
            parser.listing.symbols.insert(name, symbol);
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
enum Linkage {
    Defined(Binding),
    External,
}

/// What precedes a variable's or parameter's name.
struct Type {
    /// Of one element; 0 for textures, surfaces and samplers.
    size: u64,
    is_managed: bool,
}

/// Each method returns `None` for text that is not PTX.
struct Parser<'a> {
    lexer: Lexer<'a>,
    listing: &'a mut Listing,
    /// What the current statement defines.
    defined: Vec<(String, Symbol)>,
}

impl<'a> Parser<'a> {
    fn statement(&mut self, first: &[u8]) -> Option<()> {
        let (linkage, directive) = match first {
            b".extern" => (Linkage::External, self.lexer.next()?),
            b".visible" => (Linkage::Defined(Binding::Global), self.lexer.next()?),
            b".weak" | b".common" => (Linkage::Defined(Binding::Weak), self.lexer.next()?),
            _ => (Linkage::Defined(Binding::Local), first),
        };
        match directive {
            b".entry" => self.function(SymbolKind::Kernel, linkage),
            b".func" => self.function(SymbolKind::Function, linkage),
            b".global" => self.variables(false, linkage),
            b".const" => self.variables(true, linkage),
            b"{" => self.lexer.skip_block(),
            b"}" => None,
            _ => Some(()),
        }
    }

    fn function(&mut self, kind: SymbolKind, linkage: Linkage) -> Option<()> {
        if self.lexer.accept(b".attribute") {
            self.attributes()?;
        }
        let _results = self.parameters()?;
        let name = name(self.lexer.next()?)?;
        let arguments = Some(self.parameters()?).filter(|_| kind == SymbolKind::Kernel);
        loop {
            match self.lexer.next()? {
                b".pragma" => drop(self.lexer.find(|&token| token == b";")?),
                b"{" => break,
                b";" => {
                    self.listing.undefined.extend(matches!(linkage, Linkage::External).then_some(name));
                    return Some(());
                }
                _ => {}
            }
        }
        let start = self.lexer.position;
        self.lexer.skip_block()?;
        let Linkage::Defined(binding) = linkage else { return None };
        let size = (self.lexer.position - start) as u64;
        self.defined.push((name, Symbol { arguments, ..Symbol::new(kind, size, binding) }));
        Some(())
    }

    /// The sizes in a parameter list, which may be absent.
    fn parameters(&mut self) -> Option<Vec<u64>> {
        let mut sizes = Vec::new();
        if !self.lexer.accept(b"(") || self.lexer.accept(b")") {
            return Some(sizes);
        }
        loop {
            let (element, _) = self.type_and_name()?;
            sizes.push(element.size.checked_mul(self.dimensions()?.unwrap_or(0))?);
            match self.lexer.next()? {
                b"," => {}
                b")" => return Some(sizes),
                _ => return None,
            }
        }
    }

    fn variables(&mut self, is_constant: bool, linkage: Linkage) -> Option<()> {
        let (element, mut variable) = self.type_and_name()?;
        let kind = if element.is_managed { SymbolKind::Managed } else { SymbolKind::Variable };
        loop {
            let stated_count = self.dimensions()?;
            let (value_count, is_last) = self.initialiser(stated_count.is_none())?;
            let size = element.size.checked_mul(stated_count.unwrap_or(value_count))?;
            match linkage {
                Linkage::External => self.listing.undefined.push(variable),
                Linkage::Defined(_) if element.size == 0 => {}
                Linkage::Defined(binding) => {
                    let symbol = Symbol { constant: Some(is_constant), ..Symbol::new(kind, size, binding) };
                    self.defined.push((variable, symbol));
                }
            }
            if is_last {
                return Some(());
            }
            variable = name(self.lexer.next()?)?;
        }
    }

    fn type_and_name(&mut self) -> Option<(Type, String)> {
        let (mut scalar, mut lanes, mut is_managed) = (0, 1, false);
        loop {
            match self.lexer.next()? {
                b".align" => drop(self.lexer.next()?),
                b".attribute" => is_managed |= self.attributes()?.contains(&&b".managed"[..]),
                b".v2" => lanes = 2,
                b".v4" => lanes = 4,
                b".v8" => lanes = 8,
                [b'.', directive @ ..] => scalar = scalar_size(directive).unwrap_or(scalar),
                token => return Some((Type { size: scalar * lanes, is_managed }, name(token)?)),
            }
        }
    }

    /// The tokens between the parentheses of `.attribute(...)`.
    fn attributes(&mut self) -> Option<Vec<&'a [u8]>> {
        let mut depth = usize::from(self.lexer.accept(b"("));
        let mut tokens = Vec::new();
        while depth > 0 {
            match self.lexer.next()? {
                b"(" => depth += 1,
                b")" => depth -= 1,
                token => tokens.push(token),
            }
        }
        Some(tokens)
    }

    /// The number of elements, or an inner `None` where `[]` leaves it to the initialiser.
    fn dimensions(&mut self) -> Option<Option<u64>> {
        let mut count = Some(1_u64);
        while self.lexer.accept(b"[") {
            if self.lexer.accept(b"]") {
                count = None;
                continue;
            }
            let extent = integer(self.lexer.next()?).filter(|_| self.lexer.accept(b"]"))?;
            count = count.map(|count| count.saturating_mul(extent));
        }
        Some(count)
    }

    /// Passes a variable's values; gives their number if asked, and whether the statement ends behind them.
    fn initialiser(&mut self, must_count: bool) -> Option<(u64, bool)> {
        let mut count = u64::from(self.lexer.accept(b"="));
        let mut depth = 0_usize;
        loop {
            match self.lexer.next()? {
                b"{" if must_count => depth += 1,
                b"{" => self.lexer.skip_block()?,
                b"}" => depth = depth.checked_sub(1)?,
                b"," if depth > 0 => count += 1,
                b"," => return Some((count, false)),
                b";" => return (depth == 0).then_some((count, true)),
                _ => {}
            }
        }
    }
}

fn name(token: &[u8]) -> Option<String> {
    let is_name = token.first().is_some_and(|first| !first.is_ascii_punctuation() || b"_$%".contains(first));
    is_name.then(|| lossy_string(token))
}

/// The bytes of a type such as `u32`, `bf16` or `f16x2`.
fn scalar_size(name: &[u8]) -> Option<u64> {
    let name = str::from_utf8(name).ok()?;
    let bits = ["bf", "b", "u", "s", "f"].into_iter().find_map(|class| name.strip_prefix(class))?;
    let (bits, lanes) = bits.strip_suffix("x2").map_or((bits, 1), |bits| (bits, 2));
    Some(u64::from(bits.parse::<u8>().ok()?) / 8 * lanes)
}

pub fn integer(token: &[u8]) -> Option<u64> {
    let text = str::from_utf8(token).ok()?.trim_end_matches('U');
    let prefixes = [("0x", 16), ("0X", 16), ("0b", 2), ("0B", 2), ("0", 8), ("", 10)];
    prefixes
        .into_iter()
        .find_map(|(prefix, radix)| u64::from_str_radix(text.strip_prefix(prefix)?, radix).ok())
}
