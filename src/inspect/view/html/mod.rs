//! `--html`: one page that needs nothing else. The report is data within it, which `page.js` shows.

use crate::inspect::breakdown;
use crate::inspect::figure::Figure;
use crate::inspect::name::{Identity, Name};
use crate::inspect::report::{File, Kind, Report};
use crate::inspect::shorten::ShortNames;
use crate::support::blob::Blob;
use crate::support::error::Result;
use crate::support::output;
use indexmap::IndexMap;
use serde::Serialize;
use std::path::Path;

#[derive(Serialize)]
struct Page<'a> {
    figures: Vec<&'static str>,
    names: Vec<NameData<'a>>,
    files: Vec<FileData<'a>>,
    /// What the page lacks.
    remarks: Vec<String>,
}

#[derive(Serialize)]
struct NameData<'a> {
    full: &'a str,
    short: String,
    family: &'a str,
}

#[derive(Serialize)]
struct FileData<'a> {
    name: &'a str,
    size: u64,
    beside_images: Vec<breakdown::Row>,
    images: Vec<ImageData>,
}

#[derive(Serialize)]
struct ImageData {
    module: usize,
    target: String,
    size: u64,
    stored_size: u64,
    /// Each symbol's index in `names`, and the bytes that it takes.
    symbols: Vec<(usize, u64)>,
    /// Each kernel's index in `names`, and its figures.
    kernels: Vec<(usize, Vec<Cell>)>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Cell {
    Number(Option<u64>),
    /// Larger than any number.
    OpenEnded(String),
}

pub fn write(path: &Path, report: &Report, has_full_names: bool) -> Result<()> {
    let mut names = NameTable::default();
    let files = report.files.iter().map(|file| file_data(file, &mut names)).collect();
    let errors = report.errors.iter().chain(&report.warnings).map(|fault| fault.message.clone());
    let narrowed = report.narrowed.then(|| "Options have left some images or symbols out.".to_owned());
    let page = Page {
        figures: Figure::all().map(Figure::title).collect(),
        names: names.into_data(has_full_names),
        files,
        remarks: errors.chain(narrowed).collect(),
    };
    // Within a script element only `<` has a meaning, and JSON has it only in strings.
    let data = serde_json::to_string(&page).expect("the keys are strings").replace('<', "\\u003c");
    let text = format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        data = data,
        treemap = include_str!("treemap.js"),
        script = include_str!("page.js"),
    );
    output::write(path, &Blob::new("the page", text.into_bytes()).into())
}

fn file_data<'a>(file: &'a File, names: &mut NameTable<'a>) -> FileData<'a> {
    let mut images = Vec::new();
    for placed in file.images() {
        let (mut symbols, mut kernels) = (Vec::new(), Vec::new());
        for symbol in placed.image.symbols() {
            if symbol.footprint > 0 {
                symbols.push((names.index(&symbol.name), symbol.footprint));
            }
            if symbol.kind == Kind::Kernel {
                let cell = |figure: Figure| match figure.of(symbol) {
                    _ if figure.is_open_ended(symbol) => Cell::OpenEnded(figure.text(symbol)),
                    number => Cell::Number(number),
                };
                kernels.push((names.index(&symbol.name), Figure::all().map(cell).collect()));
            }
        }
        let (size, stored_size) = (placed.image.size, placed.image.stored_size);
        images.push(ImageData {
            module: placed.index,
            target: placed.target.to_string(),
            size,
            stored_size,
            symbols,
            kernels,
        });
    }
    FileData { name: &file.name, size: file.size, beside_images: breakdown::beside_images(file), images }
}

/// Holds each name once, however many images have it.
#[derive(Default)]
struct NameTable<'a>(IndexMap<Identity, &'a Name>);

impl<'a> NameTable<'a> {
    fn index(&mut self, name: &'a Name) -> usize {
        self.0.insert_full(name.identity(), name).0
    }

    fn into_data(self, has_full_names: bool) -> Vec<NameData<'a>> {
        let short = ShortNames::new(self.0.values().copied(), has_full_names);
        let data = |name: &'a Name| NameData {
            full: name.readable(),
            short: short.get(name).to_owned(),
            family: name.family(),
        };
        self.0.into_values().map(data).collect()
    }
}
