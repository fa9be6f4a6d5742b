//! nvcc's command line, read through the table.

use super::table::{Effect, Phase, Row, Setting, Subject, TABLE, Takes, To};
use crate::launcher::job::strip_prefix;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::limits::{ARGUMENTS, RESPONSE_FILE_DEPTH};
use crate::support::words;
use bstr::ByteSlice;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;
use wildmatch::WildMatch;

/// With one of these a host option would change device code too, or be refused for a GPU. The others may
/// decide what a source means, so both sides get them, as nvcc's preprocessor does.
const HOST_CODE_OPTIONS: &[&str] = &[
    "-O",
    "-g",
    "-m",
    "-pg",
    "--coverage",
    "-fassociative-math",
    "-fcf-protection",
    "-ffast-math",
    "-ffinite-math",
    "-ffp-",
    "-finstrument",
    "-flto",
    "-fno-inline",
    "-fno-signed-zeros",
    "-fno-unroll",
    "-fprofile",
    "-freciprocal-math",
    "-fsanitize",
    "-fstack-",
    "-ftest-coverage",
    "-funsafe-math",
];

#[derive(Default)]
pub struct Invocation {
    pub inputs: Vec<PathBuf>,
    pub warnings: Vec<Diagnostic>,
    /// With the option that has asked for it.
    phase: Option<(Phase, String)>,
    words: Vec<(To, OsString)>,
    subjects: BTreeMap<Subject, Vec<OsString>>,
    /// Each with its value, and the option as a diagnostic shows it.
    settings: Vec<(Setting, OsString, String)>,
    words_read: usize,
}

/// An option as the user has written it.
pub struct Found<'a> {
    pub row: &'static Row,
    pub name: &'static str,
    /// The value, if it is in the same word.
    pub joined: Option<&'a OsStr>,
}

impl<'a> Found<'a> {
    /// nvcc takes `-name value` and `-name=value`, and after a single letter also the value alone.
    pub fn in_word(word: &'a OsStr) -> Option<Self> {
        strip_prefix(word, "-")?;
        let candidates = TABLE.iter().flat_map(|row| row.names.split(' ').map(move |name| (row, name)));
        let matches = candidates.filter_map(|(row, name)| {
            let rest = strip_prefix(word, name)?;
            if rest.is_empty() {
                return Some(Self { row, name, joined: None });
            }
            // Not -e, -m or -o, with which options of the host compiler begin.
            let may_join = ["-D", "-U", "-I", "-L", "-l", "-O"].contains(&name)
                || name == "-t" && rest.as_bytes().iter().all(u8::is_ascii_digit);
            let value = strip_prefix(rest, "=").or(may_join.then_some(rest))?;
            (row.takes != Takes::Nothing).then_some(Self { row, name, joined: Some(value) })
        });
        matches.max_by_key(|found| found.name.len())
    }

    pub fn needs_next_word(&self) -> bool {
        self.row.takes != Takes::Nothing && self.joined.is_none()
    }
}

impl Invocation {
    pub fn read(arguments: &[OsString]) -> Result<Self> {
        let mut invocation = Self::default();
        let mut unknown = Vec::new();
        invocation.read_words(arguments, 0, &mut unknown)?;
        match unknown.first().filter(|_| !invocation.has(Setting::ForwardsUnknown)) {
            Some(option) => Err(Error::Usage(
                Diagnostic::new(format!("`{}` is no option of nvcc", option.display()))
                    .help("put -Xcompiler before an option of the host compiler"),
            )),
            None => Ok(invocation),
        }
    }

    fn read_words(
        &mut self,
        arguments: &[OsString],
        depth: usize,
        unknown: &mut Vec<OsString>,
    ) -> Result<()> {
        let mut arguments = arguments.iter().map(OsString::as_os_str);
        while let Some(word) = arguments.next() {
            match Found::in_word(word) {
                Some(found) => {
                    let next = if found.needs_next_word() { arguments.next() } else { None };
                    self.take(&found, next)?;
                    for words in self.take_options_files(depth)? {
                        self.read_words(&words, depth + 1, unknown)?;
                    }
                }
                None if strip_prefix(word, "-").is_some_and(|rest| !rest.is_empty()) => {
                    unknown.push(word.to_owned());
                    let is_for_linker = strip_prefix(word, "-Wl,").is_some();
                    self.words.push((if is_for_linker { To::Link } else { To::Host }, word.to_owned()));
                }
                None if word.is_empty() => {}
                None => self.inputs.push(word.into()),
            }
        }
        Ok(())
    }

    /// The words of each options file that the last option has named.
    pub fn take_options_files(&mut self, depth: usize) -> Result<Vec<Vec<OsString>>> {
        let named = self.settings.extract_if(.., |(setting, ..)| *setting == Setting::OptionsFile);
        let mut files = Vec::new();
        for (_, path, _) in named {
            let words =
                words::expand_response_files([OsString::from_iter(["@".as_ref(), path.as_os_str()])])?;
            self.words_read += words.len();
            if depth == RESPONSE_FILE_DEPTH || self.words_read > ARGUMENTS {
                let message = format!("{}: options files nest too deeply", path.display());
                return Err(Diagnostic::new(message).help("does one include itself?").into());
            }
            files.push(words);
        }
        Ok(files)
    }

    /// Takes one option, with the word after it if it needs that.
    pub fn take(&mut self, found: &Found<'_>, next: Option<&OsStr>) -> Result<()> {
        let Found { row, name, joined } = *found;
        if row.takes == Takes::Nothing {
            return self.apply(row.effects, name, "".as_ref());
        }
        let value = joined.or(next).ok_or_else(|| usage(format!("`{name}` needs a value")))?;
        let values = split(value, row.takes).map_err(|cause| usage(format!("`{name}`: {cause}")))?;
        values
            .iter()
            .try_for_each(|value| self.apply(row.effects, &format!("{name} {}", value.display()), value))
    }

    /// `option` is what to call the option in a diagnostic.
    pub fn apply(&mut self, effects: &[Effect], option: &str, value: &OsStr) -> Result<()> {
        let filled = |words: &str| -> Vec<_> {
            let fill = |word: &str| OsString::from_vec(word.as_bytes().replace("{}", value.as_bytes()));
            words.split_whitespace().map(fill).collect()
        };
        for effect in effects {
            match *effect {
                Effect::Add(to, words) => self.words.extend(filled(words).into_iter().map(|word| (to, word))),
                Effect::Put(subject, words) => drop(self.subjects.insert(subject, filled(words))),
                Effect::Fallback(subject, words) => _ = self.subjects.entry(subject).or_insert(filled(words)),
                Effect::Set(setting) => self.settings.push((setting, value.to_owned(), option.to_owned())),
                Effect::Stop(phase) => self.stop_after(phase, option)?,
                Effect::Choose(choices) => self.apply(choose(choices, option, value)?, option, value)?,
                Effect::Ignore(reason) => {
                    self.warnings.push(Diagnostic::new(format!("`{option}` has no effect: {reason}")));
                }
                Effect::Refuse(help) => {
                    let message = format!("nvcc's `{option}` has no equal in clang");
                    return Err(Error::Usage(Diagnostic::new(message).help(help)));
                }
            }
        }
        Ok(())
    }

    fn stop_after(&mut self, phase: Phase, option: &str) -> Result<()> {
        match &self.phase {
            // Rules often add one of the others to flags that hold -c.
            Some((earlier, _)) if *earlier == phase || phase == Phase::Compile => {}
            None | Some((Phase::Compile, _)) => self.phase = Some((phase, option.to_owned())),
            // sccache adds these to a command that holds -ptx.
            Some((earlier, _))
                if earlier.makes_only_device_code()
                    && matches!(phase, Phase::Preprocess | Phase::Dependencies) =>
            {
                self.phase = Some((phase, option.to_owned()));
            }
            Some((_, other)) => {
                return Err(usage(format!("`{other}` and `{option}` ask for different outputs")));
            }
        }
        Ok(())
    }

    pub fn phase(&self) -> Phase {
        self.phase.as_ref().map(|&(phase, _)| phase).unwrap_or_default()
    }

    pub fn phase_option(&self) -> &str {
        self.phase.as_ref().map_or("", |(_, option)| option)
    }

    pub fn option_that_sets(&self, wanted: &[Setting]) -> Option<&str> {
        self.settings
            .iter()
            .find(|(setting, ..)| wanted.contains(setting))
            .map(|(.., option)| option.as_str())
    }

    pub fn values(&self, wanted: Setting) -> impl Iterator<Item = &OsStr> {
        self.settings
            .iter()
            .filter(move |(setting, ..)| *setting == wanted)
            .map(|(_, value, _)| value.as_os_str())
    }

    pub fn value(&self, setting: Setting) -> Option<&OsStr> {
        self.values(setting).last()
    }

    pub fn has(&self, setting: Setting) -> bool {
        self.value(setting).is_some_and(|value| value != "false")
    }

    pub fn words_for(&self, commands: &[To]) -> Vec<OsString> {
        self.words.iter().filter(|(to, _)| commands.contains(to)).map(|(_, word)| word.clone()).collect()
    }

    /// clang's options for a CUDA source, apart from those that choose the GPUs.
    pub fn cuda_words(&self) -> Vec<OsString> {
        let mut words = Vec::new();
        for (to, word) in self.words.iter().filter(|(to, _)| !matches!(to, To::Link | To::Archiver)) {
            let is_for_host = HOST_CODE_OPTIONS.iter().any(|start| strip_prefix(word, start).is_some());
            let is_value = words
                .last()
                .is_some_and(|last: &OsString| last == "-mllvm" || strip_prefix(last, "-X").is_some());
            if *to == To::Host && is_for_host && !is_value && word != "-mllvm" {
                words.push("-Xarch_host".into());
            }
            words.push(word.clone());
        }
        words.extend(self.subjects.values().flatten().cloned());
        words
    }
}

pub fn usage(message: String) -> Error {
    Error::Usage(Diagnostic::new(message))
}

fn choose(choices: &[(&str, &'static [Effect])], option: &str, value: &OsStr) -> Result<&'static [Effect]> {
    let chosen =
        choices.iter().find(|(pattern, _)| WildMatch::new(pattern).matches(&value.to_string_lossy()));
    chosen.map(|&(_, effects)| effects).ok_or_else(|| {
        let known: Vec<_> = choices.iter().map(|&(pattern, _)| pattern).collect();
        usage(format!("`{option}`: the value must be one of {}", known.join(", ")))
    })
}

/// In a list, double quotes and a backslash protect a comma. The quotes stay, and the backslash goes.
fn split(value: &OsStr, takes: Takes) -> Result<Vec<OsString>, &'static str> {
    if takes == Takes::Value {
        return Ok(vec![value.to_owned()]);
    }
    let (mut items, mut item, mut is_quoted) = (Vec::new(), Vec::new(), false);
    let mut bytes = value.as_bytes().iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => item.extend(bytes.next()),
            b',' if !is_quoted => items.push(std::mem::take(&mut item)),
            _ => {
                is_quoted ^= byte == b'"';
                item.push(byte);
            }
        }
    }
    items.push(item);
    let mut values = Vec::new();
    for item in items.into_iter().filter(|item| !item.is_empty()) {
        match takes {
            Takes::Words => values.extend(words::split_line(&item.replace("\n", " "))?.0),
            _ => values.push(OsString::from_vec(item)),
        }
    }
    Ok(values)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cuda_words(arguments: &[&str]) -> OsString {
        let arguments: Vec<_> = arguments.iter().map(OsString::from).collect();
        Invocation::read(&arguments).unwrap().cuda_words().join("|".as_ref())
    }

    #[test]
    fn splits_lists_as_nvcc_does() {
        assert_eq!(cuda_words(&[r#"-DA,B="1,2",C=f(1\,2),D=a b"#]), r#"-DA|-DB="1,2"|-DC=f(1,2)|-DD=a b"#);
        assert_eq!(cuda_words(&["-Xcompiler", r#","-fPIC","-O2" -Wall"#]), "-fPIC|-Xarch_host|-O2|-Wall");
        assert_eq!(cuda_words(&["-Xcompiler=-Xclang,-O1,-mllvm,-g"]), "-Xclang|-O1|-mllvm|-g");
        assert_eq!(cuda_words(&["-I=a", "-I", "b", "--include-path=c", "-Id"]), "-Ia|-Ib|-Ic|-Id");
    }

    #[test]
    fn the_longest_name_wins() {
        let name = |word: &str| Found::in_word(word.as_ref()).map(|found| found.name);
        assert_eq!(
            ["-lineinfo", "-lm", "-Ofc=max", "-O3"].map(name),
            ["-lineinfo", "-l", "-Ofc", "-O"].map(Some)
        );
        assert_eq!(["-march=native", "-g3", "-trigraphs"].map(name), [None; 3]);
    }
}
