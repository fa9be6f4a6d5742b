//! Where a file's bytes go. The rows of each breakdown add up to the file.
//!
//! Only whole images have a size in the file. What lies within a compressed one gets a share of that
//! in proportion to its decompressed size.

use super::name::Name;
use super::report::{File, Module, Placed, Role};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::Hash;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum By {
    /// Architecture
    Arch,
    Module,
    /// Kind of section
    Section,
    /// Template, with all its instances
    Family,
    /// Kernel, device function or variable
    Symbol,
}

pub type Breakdowns = BTreeMap<By, Vec<Row>>;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Row {
    pub name: String,
    /// `None` for the rows that only make the sum complete, which come last.
    pub role: Option<Role>,
    /// Of images, or of distinct symbols.
    pub count: usize,
    pub size: u64,
    pub stored_size: u64,
}

impl Row {
    pub fn add(&mut self, size: u64, stored_size: u64) {
        self.size = self.size.saturating_add(size);
        self.stored_size = self.stored_size.saturating_add(stored_size);
    }
}

/// The largest in the file come first.
pub fn rows(file: &File, by: By) -> Vec<Row> {
    let mut rows = match by {
        By::Arch => of_images(file, |placed| placed.target, |target| target.name()),
        By::Module => {
            let modules: Vec<_> = file.all_modules().collect();
            of_images(file, |placed| placed.index, |index| module_name(file, index, modules[index]))
        }
        By::Section => of_parts(file),
        By::Family => of_symbols(file, Name::family),
        By::Symbol => of_symbols(file, Name::readable),
    };
    rows.sort_unstable_by(|one, other| order(one).cmp(&order(other)));
    let (mut images, mut listed) = (Row::default(), Row::default());
    file.images().for_each(|placed| images.add(placed.image.size, placed.image.stored_size));
    rows.iter().for_each(|row| listed.add(row.size, row.stored_size));
    let rest = Row {
        name: "tables, metadata and the rest of the images".to_owned(),
        size: images.size.saturating_sub(listed.size),
        stored_size: images.stored_size.saturating_sub(listed.stored_size),
        ..Row::default()
    };
    rows.extend([rest].into_iter().filter(|row| row.stored_size > 0).chain(beside_images(file)));
    rows
}

fn order(row: &Row) -> impl Ord {
    (Reverse(row.stored_size), Reverse(row.size), &row.name, row.role, row.count)
}

/// What the file holds beside the images in the report.
pub fn beside_images(file: &File) -> Vec<Row> {
    let images: u64 = file.images().map(|placed| placed.image.stored_size).sum();
    let unselected = file.size.saturating_sub(images + file.container_size + file.host_size);
    let rows = [
        ("images left out by --arch", unselected),
        ("containers' headers and padding", file.container_size),
        ("host code and data", file.host_size),
    ];
    let row =
        |(name, size): (&str, u64)| Row { name: name.to_owned(), size, stored_size: size, ..Row::default() };
    rows.into_iter().filter(|&(_, size)| size > 0).map(row).collect()
}

/// Rows in the making, kept apart by role.
struct Tally<Key>(foldhash::HashMap<(Key, Role), Row>);

impl<Key: Eq + Hash> Tally<Key> {
    fn new() -> Self {
        Self(Default::default())
    }

    fn row(&mut self, key: Key, role: Role) -> &mut Row {
        self.0.entry((key, role)).or_default()
    }

    fn named(self, name: impl Fn(Key) -> String) -> Vec<Row> {
        self.0
            .into_iter()
            .map(|((key, role), row)| Row { name: name(key), role: Some(role), ..row })
            .collect()
    }
}

fn of_images<'a, Key: Eq + Hash>(
    file: &'a File,
    key: fn(Placed<'a>) -> Key,
    name: impl Fn(Key) -> String,
) -> Vec<Row> {
    let mut tally = Tally::new();
    for placed in file.images() {
        let row = tally.row(key(placed), placed.target.role);
        row.count += 1;
        row.add(placed.image.size, placed.image.stored_size);
    }
    tally.named(name)
}

/// Containers seldom name their source, so a module goes by its number and its largest function.
fn module_name(file: &File, index: usize, module: &Module) -> String {
    let code = module.images.iter().flat_map(|image| image.kernels.iter().chain(&image.functions));
    let mut name = index.to_string();
    if let Some(member) = module.source.strip_prefix(&file.name).filter(|member| !member.is_empty()) {
        name += &format!(" {member}");
    }
    if let Some(section) = module.section.as_ref().filter(|_| module.role == Role::Embedded) {
        name += &format!(" in {section}");
    }
    if let Some(largest) = code.max_by_key(|symbol| symbol.size) {
        name += &format!(", with {}", largest.name.family());
    }
    name
}

fn of_parts(file: &File) -> Vec<Row> {
    let mut tally = Tally::new();
    for placed in file.images() {
        // Shares of the running sum leave nothing to rounding.
        let mut sum = 0;
        for (&part, &size) in &placed.image.parts.0 {
            let row = tally.row(part, placed.target.role);
            row.count += 1;
            row.add(size, placed.image.stored_share(sum + size) - placed.image.stored_share(sum));
            sum += size;
        }
    }
    tally.named(|part| part.description().to_owned())
}

fn of_symbols(file: &File, row_name: fn(&Name) -> &str) -> Vec<Row> {
    let mut symbols = foldhash::HashMap::default();
    for placed in file.images() {
        // Symbols that overlap get no more than the image has.
        let mut left = placed.image.size;
        for symbol in placed.image.symbols().filter(|symbol| symbol.footprint > 0) {
            let key = (symbol.name.identity(), placed.target.role);
            let (_, row) = symbols.entry(key).or_insert_with(|| (&symbol.name, Row::default()));
            let size = symbol.footprint.min(left);
            row.add(size, placed.image.stored_share(size));
            left -= size;
        }
    }
    let mut tally = Tally::new();
    for ((_, role), (name, symbol)) in symbols {
        let row = tally.row(row_name(name), role);
        row.count += 1;
        row.add(symbol.size, symbol.stored_size);
    }
    tally.named(str::to_owned)
}
