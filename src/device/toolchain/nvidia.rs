//! NVIDIA: LLVM writes PTX, ptxas assembles it, and nvlink links cubins.

use super::{BackEnd, Step, Toolchain, contraction, llvm_tool, users_linker_options};
use crate::abi::names::USED_EXTERNAL;
use crate::cache::Kind;
use crate::cpu::HOST;
use crate::device::{ListedImage, Tools, compile, fixups};
use crate::image::{self, Arch, Format, PTX_DEBUG_OPTIONS, Vendor};
use crate::llvm::{Ir, Value};
use crate::support::blob::Blob;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::process;
use foldhash::HashSet;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::Command;

/// A cubin runs on the later GPUs of its generation, so these cover all that CUDA 13 supports.
const MAJOR_ARCHS: [&str; 6] = ["sm_75", "sm_80", "sm_90", "sm_100", "sm_110", "sm_120"];

/// What clang asks for when it finds no toolkit. It is too old for any GPU of today, and without it
/// LLVM takes the oldest version that the GPU allows.
const PLACEHOLDER_PTX_VERSION: &str = "+ptx42";

pub struct Nvidia;

impl Toolchain for Nvidia {
    fn vendor(&self) -> Vendor {
        Vendor::Nvidia
    }

    fn triples(&self) -> &'static [&'static str] {
        &["nvptx64-"]
    }

    fn marks_constants(&self) -> bool {
        true
    }

    fn packs_ir(&self) -> bool {
        false
    }

    /// Every generation that the toolkit knows, or the oldest PTX.
    fn default_archs(&self, tools: &Tools<'_>) -> Result<Vec<Arch>> {
        let mut names = MAJOR_ARCHS.to_vec();
        if has_toolkit(tools) {
            let help =
                process::run(command("ptxas", "device IR", tools)?.arg("--help"), tools.options.verbose)?;
            names.retain(|name| String::from_utf8_lossy(&help.stdout).contains(&format!("'{name}'")));
        } else {
            names.truncate(1);
        }
        Ok(names.into_iter().filter_map(Arch::parse).collect())
    }

    /// clang lists other units' kernels that host code launches, but declares them as device
    /// functions, which nvlink refuses.
    fn fix_up(&self, ir: &Ir<'_>) -> bool {
        let mut declared = ir.list(USED_EXTERNAL);
        declared.retain(|global| global.is_function() && !global.is_gpu_kernel());
        declared.iter().for_each(|function| function.make_ptx_kernel());
        !declared.is_empty()
    }

    /// nvlink wants declarations marked too.
    fn make_managed<'c>(&self, ir: &Ir<'c>, variables: Vec<Value<'c>>) -> Result<()> {
        variables.into_iter().for_each(|variable| ir.annotate(fixups::ANNOTATIONS, variable, "managed"));
        Ok(())
    }

    fn back_end(&self, ir: &Ir<'_>, features: &str, _: &Arch) -> BackEnd {
        BackEnd {
            features: features.split(',').filter(is_ptx_version).map(str::to_owned).collect(),
            writes_assembly: true,
            fuses_all: contraction::is_module_wide(ir),
        }
    }

    fn make_loadable(
        &self,
        ptx: ListedImage,
        keeps_portable: bool,
        step: Step<'_>,
    ) -> Result<Vec<ListedImage>> {
        if !has_toolkit(step.tools) {
            return Ok(vec![ptx]);
        }
        let cubin = assemble(&ptx, false, step)?;
        Ok(if keeps_portable { vec![cubin, ptx] } else { vec![cubin] })
    }

    /// Without a toolkit that is PTX, for a device link that has one.
    fn make_relocatable(&self, source: &ListedImage, step: Step<'_>) -> Result<Option<ListedImage>> {
        if source.listing.lto_features.is_some() {
            return Ok(None);
        }
        let ptx =
            if source.image.format == Format::Ir { compile::generate(source, step)? } else { source.clone() };
        Ok(Some(if has_toolkit(step.tools) { assemble(&ptx, true, step)? } else { ptx }))
    }

    fn require_linker(&self, input: &str, tools: &Tools<'_>) -> Result<()> {
        command("nvlink", input, tools).map(drop)
    }

    fn linker(&self, inputs: &[&ListedImage], step: Step<'_>) -> Result<Command> {
        let nvlink = command("nvlink", inputs[0].image.file(), step.tools)?;
        let for_lto: Vec<_> = inputs.iter().filter(|input| input.listing.lto_features.is_some()).collect();
        let mut linker = if for_lto.is_empty() { nvlink } else { with_lto(&nvlink, &for_lto, step)? };
        linker.args(["-m64", "-arch", &step.arch.to_string()]);
        linker.args(inputs.iter().any(|input| input.listing.is_debug).then_some("-g"));
        linker.args(users_linker_options(self, step));
        Ok(linker)
    }

    /// PTX is marked from what its host side shows, which leaves out the variables that only kernels use.
    fn linker_input(&self, input: &ListedImage, managed: &HashSet<&str>) -> Result<Blob> {
        let contents = input.image.contents()?;
        if managed.is_empty() || input.image.format != Format::Cubin {
            return Ok(contents);
        }
        image::mark_managed_in_cubin(&contents, |name| managed.contains(name))
    }

    fn object_extension(&self) -> &'static str {
        "cubin"
    }

    fn libraries(&self, unresolved: &[&str], step: Step<'_>) -> Result<Vec<String>> {
        if !unresolved.iter().any(|name| is_in_device_runtime(name)) {
            return Ok(Vec::new());
        }
        let name = step.file_name("cudadevrt.a");
        step.tools.write(&name, &Blob::open(&device_runtime(step.tools)?)?)?;
        Ok(vec![name])
    }
}

/// clang's own front to nvlink, which optimises and assembles the IR among its inputs.
fn with_lto(nvlink: &Command, inputs: &[&&ListedImage], step: Step<'_>) -> Result<Command> {
    let options = step.tools.options;
    let mut wrapper = llvm_tool("clang-nvlink-wrapper", "clang-tools", inputs[0].image.file())?;
    let toolkit = Path::new(nvlink.get_program()).ancestors().nth(2).unwrap_or(Path::new("/"));
    wrapper.arg(OsString::from_iter(["--cuda-path=".as_ref(), toolkit.as_os_str()]));
    wrapper.args([format!("--plugin-opt=O{}", options.codegen.level), "--plugin-opt=jobs=1".to_owned()]);
    let features =
        inputs.iter().flat_map(|input| input.listing.lto_features.iter().flat_map(|it| it.split(',')));
    let newest_ptx = features.filter(is_ptx_version).max_by_key(|feature| (feature.len(), *feature));
    wrapper.args(newest_ptx.map(|feature| format!("--plugin-opt=-mattr={feature}")));
    wrapper.args(options.device_link.llvm.iter().flat_map(|option| ["-mllvm", option]));
    wrapper.args(options.device_link.ptxas.iter().flat_map(|option| ["-Xptxas", option]));
    Ok(wrapper)
}

fn is_ptx_version(feature: &&str) -> bool {
    feature.starts_with("+ptx") && *feature != PLACEHOLDER_PTX_VERSION
}

/// Whether libcudadevrt, which dynamic parallelism needs, is where to look for a symbol.
pub fn is_in_device_runtime(name: &str) -> bool {
    name.starts_with("cuda") || name.starts_with("__cuda")
}

/// The names of `Toolchain::default_archs`.
pub fn major_cuda_archs(tools: &Tools<'_>) -> Result<Vec<String>> {
    Ok(Nvidia.default_archs(tools)?.iter().map(Arch::to_string).collect())
}

/// The first of these libraries that the toolkit has.
pub fn find_cuda_library(names: &[&str], tools: &Tools<'_>) -> Option<PathBuf> {
    let nvlink = find("nvlink", tools)?;
    let places = [std::fs::canonicalize(&nvlink).unwrap_or_default(), nvlink];
    let roots = places.iter().filter_map(|tool| tool.ancestors().nth(2));
    let folders = roots.flat_map(|root| HOST.library_folders().map(|folder| root.join(folder)));
    folders.flat_map(|folder| names.iter().map(move |name| folder.join(name))).find(|path| path.is_file())
}

fn device_runtime(tools: &Tools<'_>) -> Result<PathBuf> {
    let missing =
        Diagnostic::new("the device code calls the CUDA runtime, and the toolkit has no libcudadevrt.a");
    find_cuda_library(&["libcudadevrt.a"], tools).ok_or(Error::Tool(vec![missing]))
}

fn assemble(ptx: &ListedImage, relocatable: bool, step: Step<'_>) -> Result<ListedImage> {
    let Step { arch, tools, .. } = step;
    let (text, origin) = (ptx.image.contents()?, ptx.image.file());
    let (input, output) = (step.file_name("ptx"), step.file_name("cubin"));
    // LLVM names source files in comments, and ptxas takes nothing but ASCII even there.
    let ascii = text.contents()?.iter().map(|&byte| if byte.is_ascii() { byte } else { b'?' }).collect();
    tools.write(&input, &Blob::new(origin, ascii))?;
    let mut ptxas = command("ptxas", origin, tools)?;
    ptxas.args(["-m64", "-arch", &arch.to_string(), &input, "-o", &output]).args(relocatable.then_some("-c"));
    // As clang does: ptxas cannot optimise code with full debug information.
    if ptx.listing.is_debug {
        ptxas.args(PTX_DEBUG_OPTIONS);
    } else {
        let has_lines = memchr::memmem::find(&text.contents()?, b".loc\t").is_some();
        ptxas
            .arg(if tools.options.codegen.level == 0 { "-O0" } else { "-O3" })
            .args(has_lines.then_some("-lineinfo"));
    }
    ptxas.args(&tools.options.device_link.ptxas);
    tools.run(
        ptxas,
        Kind::DeviceAssembly,
        &format!("{origin}: ptxas failed for {arch}"),
        &[(input, origin)],
    )?;
    ListedImage::from_output(tools.read(&output)?, origin, arch)
}

fn named_toolkit(tools: &Tools<'_>) -> Option<PathBuf> {
    let from_environment =
        || std::env::var_os("CUDA_PATH").filter(|path| !path.is_empty()).map(PathBuf::from);
    tools.options.cuda_path.clone().or_else(from_environment)
}

fn find(name: &str, tools: &Tools<'_>) -> Option<PathBuf> {
    let path = match named_toolkit(tools) {
        Some(toolkit) => toolkit.join("bin").join(name),
        None => which::which(name).ok()?,
    };
    path::absolute(path).ok().filter(|path| path.is_file())
}

/// A toolkit that the user has named counts even if it is broken: that is an error, not PTX alone.
fn has_toolkit(tools: &Tools<'_>) -> bool {
    named_toolkit(tools).is_some() || find("ptxas", tools).is_some()
}

/// `input` is what the tool is needed for.
fn command(name: &str, input: &str, tools: &Tools<'_>) -> Result<Command> {
    if let Some(path) = find(name, tools) {
        return Ok(Command::new(path));
    }
    let place =
        named_toolkit(tools).map_or("PATH".to_owned(), |toolkit| toolkit.join("bin").display().to_string());
    let diagnostic = Diagnostic::new(format!("{input}: this needs {name}, which is not in {place}"));
    Err(Error::Tool(vec![
        diagnostic.help("install the CUDA toolkit, and name its folder with --cuda-path or CUDA_PATH"),
    ]))
}
