//! Changes declarations in the PTX that LLVM writes, where each starts a line of its own.

use super::lexer::Lexer;
use foldhash::HashMap;
use std::ops::Range;

/// A variable, or another unit's function.
pub struct Declaration<'a> {
    pub name: &'a str,
    /// `.global`, `.const`, `.shared` or `.func`.
    pub space: &'a str,
    pub is_external: bool,
    initialiser: &'a [u8],
    space_at: Range<usize>,
    line: Range<usize>,
}

pub struct PtxEditor<'a> {
    text: &'a [u8],
    edits: Vec<(Range<usize>, &'a str)>,
    new_names: HashMap<&'a [u8], &'a str>,
}

impl<'a> Declaration<'a> {
    fn at(text: &'a [u8], line: Range<usize>) -> Option<Self> {
        let mut lexer = Lexer::new(&text[line.clone()]);
        let is_external = lexer.accept(b".extern");
        let _ = lexer.accept(b".visible") || lexer.accept(b".weak") || lexer.accept(b".common");
        let space = str::from_utf8(lexer.next()?).ok()?;
        let end = line.start + lexer.position;
        let is_wanted = matches!(space, ".global" | ".const" | ".shared") || is_external && space == ".func";
        let is_name = |token: &&[u8]| token[0].is_ascii_alphabetic() || b"_$".contains(&token[0]);
        // A function with a result, which comes before its name, is no kernel.
        let name = str::from_utf8(lexer.by_ref().take_while(|&token| token != b"(").find(is_name)?).ok()?;
        let initialiser = &text[line.start + lexer.position..line.end];
        is_wanted.then_some(Self {
            name,
            space,
            is_external,
            initialiser,
            space_at: end - space.len()..end,
            line,
        })
    }

    /// Whether a variable's value holds the address of this symbol.
    pub fn refers_to(&self, name: &str) -> bool {
        Lexer::new(self.initialiser).any(|token| token == name.as_bytes())
    }
}

impl<'a> PtxEditor<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, edits: Vec::new(), new_names: HashMap::default() }
    }

    pub fn declarations(&self) -> Vec<Declaration<'a>> {
        let declaration = |before: usize| {
            let start = before + 1;
            let len = memchr::memchr(b'\n', &self.text[start..]).unwrap_or(self.text.len() - start);
            Declaration::at(self.text, start..start + len)
        };
        memchr::memmem::find_iter(self.text, "\n.").filter_map(declaration).collect()
    }

    pub fn mark_managed(&mut self, variable: &Declaration<'a>) {
        self.edits.push((variable.space_at.clone(), ".global .attribute(.managed)"));
    }

    pub fn make_kernel(&mut self, function: &Declaration<'a>) {
        self.edits.push((function.space_at.clone(), ".entry"));
    }

    /// Gives an external function without parameters a weak body that ends the kernel.
    pub fn define_as_trap(&mut self, function: &Declaration<'a>) {
        if let Some(length) = memchr::memchr(b';', &self.text[function.line.start..]) {
            let end = function.line.start + length;
            self.edits.push((function.line.start..function.space_at.start, ".weak "));
            self.edits.push((end..end + 1, "{ trap; }"));
        }
    }

    /// Puts lines before a kernel's body, if there is such a kernel.
    pub fn add_directive(&mut self, kernel: &str, lines: &'a str) -> Option<()> {
        let head = memchr::memmem::rfind(self.text, format!(".entry {kernel}(").as_bytes())?;
        let body = head + memchr::memmem::find(&self.text[head..], b"\n{")? + 1;
        self.edits.push((body..body, lines));
        Some(())
    }

    /// Removes an external variable, and gives its uses to another.
    pub fn replace(&mut self, variable: &Declaration<'a>, other: &Declaration<'a>) {
        self.edits.push((variable.line.clone(), ""));
        self.new_names.insert(variable.name.as_bytes(), other.name);
    }

    /// The new text, if anything has changed.
    pub fn finish(mut self) -> Option<Vec<u8>> {
        let mut lexer = Lexer::new(if self.new_names.is_empty() { b"" } else { self.text });
        while let Some(token) = lexer.next() {
            let place = lexer.position - token.len()..lexer.position;
            self.edits.extend(self.new_names.get(token).map(|&name| (place, name)));
        }
        self.edits.sort_by_key(|(place, _)| place.start);
        let (mut edited, mut position) = (Vec::new(), 0);
        for (place, text) in &self.edits {
            // Those within a line that is removed do not count.
            if place.start >= position {
                edited.extend([&self.text[position..place.start], text.as_bytes()].concat());
                position = place.end;
            }
        }
        (!self.edits.is_empty()).then(|| [&edited, &self.text[position..]].concat())
    }
}
