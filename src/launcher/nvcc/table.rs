//! Each of nvcc's options, and what it becomes.

use Effect::{Add, Choose, Fallback, Ignore, Put, Refuse, Set, Stop};
use Takes::{List, Nothing, Value, Words};
use To::{Archiver, Compiles, Cuda, Cxx, Host, Link};

pub struct Row {
    /// nvcc's long name, then its short one.
    pub names: &'static str,
    pub takes: Takes,
    /// A row without effects asks for what clang does anyway, or only steers nvcc's own work.
    pub effects: &'static [Effect],
}

impl Row {
    pub fn is_refused(&self) -> bool {
        matches!(self.effects, [Refuse(_)])
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    Nothing,
    Value,
    /// Values with commas between them.
    List,
    /// A list that nvcc hands to a shell, which splits it further.
    Words,
}

/// Words have spaces between them, and `{}` stands for the option's value.
pub enum Effect {
    Add(To, &'static str),
    /// Gives clang these words for CUDA sources, in place of any earlier ones on the subject.
    Put(Subject, &'static str),
    /// The same, unless another option has its say on the subject.
    Fallback(Subject, &'static str),
    Set(Setting),
    Stop(Phase),
    /// The effects of the first pattern that matches the value.
    Choose(&'static [(&'static str, &'static [Effect])]),
    /// Warns, with the reason.
    Ignore(&'static str),
    /// Fails, with what to do instead.
    Refuse(&'static str),
}

/// The commands that get a word.
#[derive(Clone, Copy, PartialEq)]
pub enum To {
    /// clang, on CUDA sources.
    Cuda,
    /// Those, and C++ compiles.
    Cxx,
    /// Those, and C compiles.
    Compiles,
    /// The host compiler, also when it links, and the host side of CUDA sources.
    Host,
    Link,
    Archiver,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Optimisation,
    Debugging,
    Denormals,
    Division,
    SquareRoot,
    Contraction,
    Stream,
    Compression,
}

/// What fatlink itself acts on.
#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    Arch,
    ArchiverProgram,
    Code,
    Cudadevrt,
    Cudart,
    Dependencies,
    DependencyFile,
    DependencyTarget,
    DryRun,
    FastMath,
    ForwardsUnknown,
    Gencode,
    Help,
    HostCompiler,
    Keep,
    KeepFolder,
    Language,
    ListArchs,
    ListCodes,
    Lto,
    NoDeviceLink,
    OptionsFile,
    Output,
    OutputFolder,
    Partial,
    Quiet,
    Rdc,
    RunArguments,
    Threads,
    Verbose,
    Version,
}

/// What a command ends with.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Phase {
    Dependencies,
    Preprocess,
    Ptx,
    Cubin,
    Fatbin,
    Compile,
    DeviceLink,
    Library,
    #[default]
    Link,
    Run,
}

impl Phase {
    pub fn is_for_one_gpu(self) -> bool {
        matches!(self, Self::Preprocess | Self::Ptx | Self::Cubin)
    }

    pub fn makes_only_device_code(self) -> bool {
        matches!(self, Self::Ptx | Self::Cubin | Self::Fatbin)
    }
}

const fn row(names: &'static str, takes: Takes, effects: &'static [Effect]) -> Row {
    Row { names, takes, effects }
}

const OPTIMISED: &str = "-Xarch_device -O3";
const FLUSH: &str = "-fgpu-flush-denormals-to-zero";
const APPROXIMATE_ROOT: &str = "-Xarch_device -mllvm=-nvptx-prec-sqrtf32=0";
/// Without this, libdevice's `sqrtf` is an approximation.
const EXACT_ROOT: &str = "-Xarch_device -mllvm=-nvvm-reflect-add=__CUDA_PREC_SQRT=1";
const EITHER: &[Effect] = &[Choose(&[("true", &[]), ("false", &[])])];
const ONLY_NVCC: &[Effect] = &[Refuse("only nvcc can do that; compile this source with nvcc")];

/// Where nvcc's defaults are not clang's.
pub const DEFAULTS: &[Effect] =
    &[Fallback(Subject::Optimisation, OPTIMISED), Fallback(Subject::SquareRoot, EXACT_ROOT)];

#[rustfmt::skip]
pub const TABLE: &[Row] = &[
    // Phases
    row("--generate-dependencies -M", Nothing, &[Stop(Phase::Dependencies), Add(Compiles, "-M")]),
    row("--generate-nonsystem-dependencies -MM", Nothing, &[Stop(Phase::Dependencies), Add(Compiles, "-MM")]),
    row("--preprocess -E", Nothing, &[Stop(Phase::Preprocess)]),
    row("--ptx -ptx", Nothing, &[Stop(Phase::Ptx)]),
    row("--cubin -cubin", Nothing, &[Stop(Phase::Cubin)]),
    row("--fatbin -fatbin", Nothing, &[Stop(Phase::Fatbin)]),
    row("--compile -c", Nothing, &[Stop(Phase::Compile)]),
    row("--device-c -dc", Nothing, &[Stop(Phase::Compile), Set(Setting::Rdc)]),
    row("--device-w -dw", Nothing, &[Stop(Phase::Compile)]),
    row("--device-link -dlink", Nothing, &[Stop(Phase::DeviceLink)]),
    row("--lib -lib", Nothing, &[Stop(Phase::Library)]),
    row("--link -link", Nothing, &[Stop(Phase::Link)]),
    row("--run -run", Nothing, &[Stop(Phase::Run)]),
    row("--run-args -run-args", Words, &[Set(Setting::RunArguments)]),
    row("--cuda -cuda", Nothing, ONLY_NVCC),
    row("--ltoir -ltoir", Nothing, ONLY_NVCC),
    row("--optix-ir -optix-ir", Nothing, &[Refuse("give OptiX the output of -ptx, or compile this source with nvcc")]),
    row("--clean-targets -clean", Nothing, &[Refuse("remove the outputs with rm")]),

    // Files and the preprocessor
    row("--output-file -o", Value, &[Set(Setting::Output)]),
    row("--output-directory -odir", Value, &[Set(Setting::OutputFolder)]),
    row("--options-file -optf", List, &[Set(Setting::OptionsFile)]),
    row("--x -x", Value, &[Choose(&[("cu", LANGUAGE), ("c++", LANGUAGE), ("c", LANGUAGE)])]),
    row("--define-macro -D", List, &[Add(Compiles, "-D{}")]),
    row("--undefine-macro -U", List, &[Add(Compiles, "-U{}")]),
    row("--include-path -I", List, &[Add(Compiles, "-I{}")]),
    row("--system-include -isystem", List, &[Add(Compiles, "-isystem {}")]),
    row("--pre-include -include", List, &[Add(Compiles, "-include {}")]),
    row("--generate-dependencies-with-compile -MD", Nothing, &[Set(Setting::Dependencies), Add(Compiles, "-MD")]),
    row("--generate-nonsystem-dependencies-with-compile -MMD", Nothing, &[Set(Setting::Dependencies), Add(Compiles, "-MMD")]),
    row("--dependency-output -MF", Value, &[Set(Setting::DependencyFile)]),
    row("--dependency-target-name -MT", Value, &[Set(Setting::DependencyTarget)]),
    row("--generate-dependency-targets -MP", Nothing, &[Add(Compiles, "-MP")]),
    row("--keep -keep", Nothing, &[Set(Setting::Keep)]),
    row("--save-temps -save-temps", Nothing, &[Set(Setting::Keep)]),
    row("--keep-dir -keep-dir", Value, &[Set(Setting::KeepFolder)]),

    // The language
    row("--std -std", Value, &[Add(Cxx, "-std={}")]),
    row("--extended-lambda -extended-lambda", Nothing, &[Add(Cuda, "-D__CUDACC_EXTENDED_LAMBDA__")]),
    row("--expt-extended-lambda -expt-extended-lambda", Nothing, &[Add(Cuda, "-D__CUDACC_EXTENDED_LAMBDA__")]),
    row("--expt-relaxed-constexpr -expt-relaxed-constexpr", Nothing, &[Add(Cuda, "-D__CUDACC_RELAXED_CONSTEXPR__")]),
    row("--ftemplate-depth -ftemplate-depth", Value, &[Add(Cxx, "-ftemplate-depth={}")]),
    row("--ftemplate-backtrace-limit -ftemplate-backtrace-limit", Value, &[Add(Cxx, "-ftemplate-backtrace-limit={}")]),
    row("--no-exceptions -noeh", Nothing, &[Add(Cxx, "-fno-exceptions")]),
    row("--default-stream -default-stream", Value, &[Choose(&[
        ("legacy", &[Put(Subject::Stream, "")]),
        ("null", &[Put(Subject::Stream, "")]),
        ("per-thread", &[Put(Subject::Stream, "-fgpu-default-stream=per-thread -DCUDA_API_PER_THREAD_DEFAULT_STREAM=1")]),
    ])]),
    row("--no-host-device-initializer-list -nohdinitlist", Nothing, &[]),
    row("--no-host-device-move-forward -nohdmoveforward", Nothing, &[]),
    row("--static-global-template-stub -static-global-template-stub", Value, EITHER),
    row("--device-entity-has-hidden-visibility -device-entity-has-hidden-visibility", Value, EITHER),

    // Device code
    row("--gpu-architecture -arch", Value, &[Set(Setting::Arch)]),
    row("--gpu-code -code", Value, &[Set(Setting::Code)]),
    row("--generate-code -gencode", Value, &[Set(Setting::Gencode)]),
    row("--relocatable-device-code -rdc", Value, &[Choose(&[("true", &[Set(Setting::Rdc)]), ("false", &[Set(Setting::Rdc)])])]),
    row("--dlink-time-opt -dlto", Nothing, &[Set(Setting::Lto)]),
    row("--lto -lto", Nothing, &[Set(Setting::Lto)]),
    row("--gen-opt-lto -gen-opt-lto", Nothing, &[]),
    row("--device-debug -G", Nothing, &[
        Put(Subject::Debugging, "-Xarch_device -g -D__CUDACC_DEBUG__"),
        Fallback(Subject::Optimisation, "-Xarch_device -O0 --cuda-noopt-device-debug"),
    ]),
    row("--generate-line-info -lineinfo", Nothing, &[Fallback(Subject::Debugging, "-Xarch_device -gline-directives-only")]),
    row("--dopt -dopt", Value, &[Choose(&[("on", &[Put(Subject::Optimisation, OPTIMISED)])])]),
    row("--use_fast_math -use_fast_math", Nothing, &[
        Set(Setting::FastMath),
        Add(Cuda, "-Xarch_device -fgpu-approx-transcendentals"),
        // clang has the fast forms of only sinf, cosf, sincosf, logf and log2f.
        Add(Cuda, "-D__nv_expf=__nv_fast_expf -D__nv_exp10f=__nv_fast_exp10f -D__nv_log10f=__nv_fast_log10f"),
        Add(Cuda, "-D__nv_powf=__nv_fast_powf -D__nv_tanf=__nv_fast_tanf"),
        Fallback(Subject::Denormals, FLUSH),
        Fallback(Subject::Division, "-Xarch_device -mllvm=-nvptx-prec-divf32=0"),
        Fallback(Subject::SquareRoot, APPROXIMATE_ROOT),
    ]),
    row("--ftz -ftz", Value, &[Choose(&[("true", &[Put(Subject::Denormals, FLUSH)]), ("false", &[Put(Subject::Denormals, "")])])]),
    row("--prec-div -prec-div", Value, &[Choose(&[
        ("true", &[Put(Subject::Division, "")]),
        ("false", &[Fallback(Subject::Division, "-Xarch_device -mllvm=-nvptx-prec-divf32=1")]),
    ])]),
    row("--prec-sqrt -prec-sqrt", Value, &[Choose(&[
        ("true", &[Put(Subject::SquareRoot, EXACT_ROOT)]),
        ("false", &[Put(Subject::SquareRoot, APPROXIMATE_ROOT)]),
    ])]),
    row("--fmad -fmad", Value, &[Choose(&[
        ("true", &[Put(Subject::Contraction, "")]),
        ("false", &[Put(Subject::Contraction, "-Xarch_device -ffp-contract=off -Xcuda-ptxas --fmad=false")]),
    ])]),
    row("--maxrregcount -maxrregcount", Value, &[Add(Cuda, "-Xcuda-ptxas -maxrregcount={}")]),
    row("--resource-usage -res-usage", Nothing, &[Add(Cuda, "-Xcuda-ptxas -v -Xoffload-linker -v")]),
    row("--optimization-info -opt-info", List, &[Choose(&[("inline", &[Add(Cuda, "-Xarch_device -Rpass=inline")])])]),
    row("--compress-mode -compress-mode", Value, &[Put(Subject::Compression, "-Xcuda-fatbinary --compress-mode={}")]),
    row("--no-compress -no-compress", Nothing, &[Put(Subject::Compression, "-Xcuda-fatbinary --compress=false")]),
    row("--frandom-seed -frandom-seed", Value, &[Add(Host, "-frandom-seed={}")]),
    row("--ptxas-options -Xptxas", Words, &[Add(Cuda, "-Xcuda-ptxas {}")]),
    row("--fatbin-options -Xfatbin", Words, &[Add(Cuda, "-Xcuda-fatbinary {}")]),
    row("--nvlink-options -Xnvlink", Words, &[Add(Cuda, "-Xoffload-linker {}")]),
    row("--clang-options", Words, &[Add(Cuda, "{}")]), // fatlink's own
    row("--cicc-options -Xcicc", Words, &[Choose(&[("-O?", &[Put(Subject::Optimisation, "-Xarch_device {}")]), ("*", ONLY_NVCC)])]),
    row("--cudafe-options -Xcudafe", Value, &[Choose(&[("*--diag_*", &[]), ("*--display_error_number*", &[]), ("*", ONLY_NVCC)])]),
    row("--device-stack-protector -device-stack-protector", Value, &[Choose(&[("false", &[]), ("true", ONLY_NVCC)])]),
    row("--entries -e", Value, ONLY_NVCC),
    row("--extensible-whole-program -ewp", Nothing, &[Refuse("use -rdc=true")]),
    row("--compile-as-tools-patch -astoolspatch", Nothing, ONLY_NVCC),
    row("--relocatable-ptx -reloc-ptx", Nothing, &[Refuse("use -dlto, whose device link keeps PTX")]),
    row("--sanitize -sanitize", Value, ONLY_NVCC),
    row("--fdevice-syntax-only -fdevice-syntax-only", Nothing, ONLY_NVCC),
    row("--libdevice-directory -ldir", Value, &[Refuse("choose the whole toolkit with CUDA_PATH")]),
    row("--target-directory -target-dir", Value, &[Choose(&[("x86_64-linux", &[]), ("*", ONLY_NVCC)])]),
    row("--source-in-ptx -src-in-ptx", Nothing, &[Ignore("clang cannot put source text into PTX")]),
    row("--restrict -restrict", Nothing, &[Ignore("clang follows only __restrict__ in the source")]),
    row("--keep-device-functions -keep-device-functions", Nothing, &[]),
    row("--extra-device-vectorization -extra-device-vectorization", Nothing, &[]),
    row("--jump-table-density -jtd", Value, &[]),
    row("--Ofast-compile -Ofc", Value, &[]),

    // Host code and the link
    row("--compiler-bindir -ccbin", Value, &[Set(Setting::HostCompiler)]),
    row("--compiler-options -Xcompiler", Words, &[Add(Host, "{}")]),
    row("--optimize -O", Value, &[Add(Host, "-O{}")]),
    row("--debug -g", Nothing, &[Add(Host, "-g")]),
    row("--profile -pg", Nothing, &[Add(Host, "-pg")]),
    row("--machine -m", Value, &[Choose(&[("64", &[])])]),
    row("--m64 -m64", Nothing, &[]),
    row("--library -l", List, &[Add(Link, "-l{}")]),
    row("--library-path -L", List, &[Add(Link, "-L{}")]),
    row("--linker-options -Xlinker", Words, &[Add(Link, "-Xlinker {}")]),
    row("--shared -shared", Nothing, &[Add(Link, "-shared")]),
    row("--relocatable-link -r", Nothing, &[Set(Setting::Partial), Add(Link, "-r -nostdlib")]),
    row("--no-device-link -nodlink", Nothing, &[Set(Setting::NoDeviceLink)]),
    row("--cudart -cudart", Value, &[Choose(&[("static", CUDART), ("shared", CUDART), ("none", CUDART)])]),
    row("--cudadevrt -cudadevrt", Value, &[Choose(&[("static", CUDADEVRT), ("none", CUDADEVRT)])]),
    row("--archiver-binary -arbin", Value, &[Set(Setting::ArchiverProgram)]),
    row("--archive-options -Xarchive", Words, &[Add(Archiver, "{}")]),
    row("--host-linker-script -hls", Value, &[Choose(&[("use-lcs", &[]), ("gen-lcs", &[Refuse("use `fatlink --print-linker-script`")])])]),
    row("--augment-host-linker-script -aug-hls", Nothing, &[]),
    row("--allow-unsupported-compiler -allow-unsupported-compiler", Nothing, &[]),
    row("--forward-unknown-to-host-compiler -forward-unknown-to-host-compiler", Nothing, &[Set(Setting::ForwardsUnknown)]),
    row("--forward-unknown-to-host-linker -forward-unknown-to-host-linker", Nothing, &[Set(Setting::ForwardsUnknown)]),
    row("--forward-unknown-opts -forward-unknown-opts", Nothing, &[Set(Setting::ForwardsUnknown)]),

    // Diagnostics. nvcc's numbers and its own warnings name nothing that clang reports.
    row("--disable-warnings -w", Nothing, &[Set(Setting::Quiet), Add(Compiles, "-w"), Add(Cuda, "-Xcuda-ptxas -w")]),
    row("--Werror -Werror", List, &[Choose(&[
        ("all-warnings", &[Add(Cuda, "-Werror -Wno-error=unused-command-line-argument -Xcuda-ptxas --warning-as-error")]),
        ("reorder", &[Add(Cuda, "-Werror=reorder")]),
        ("deprecated-declarations", &[Add(Cuda, "-Werror=deprecated-declarations")]),
        ("cross-execution-space-call", &[]),
        ("ext-lambda-captures-this", &[]),
        ("default-stream-launch", NO_SUCH_WARNING),
        ("missing-launch-bounds", NO_SUCH_WARNING),
    ])]),
    row("--Wreorder -Wreorder", Nothing, &[Add(Cuda, "-Wreorder")]),
    row("--Wno-deprecated-declarations -Wno-deprecated-declarations", Nothing, &[Add(Cuda, "-Wno-deprecated-declarations")]),
    row("--Wno-deprecated-gpu-targets -Wno-deprecated-gpu-targets", Nothing, &[]),
    row("--Wext-lambda-captures-this -Wext-lambda-captures-this", Nothing, &[]),
    row("--Wdefault-stream-launch -Wdefault-stream-launch", Nothing, NO_SUCH_WARNING),
    row("--Wmissing-launch-bounds -Wmissing-launch-bounds", Nothing, NO_SUCH_WARNING),
    row("--diag-suppress -diag-suppress", Value, &[]),
    row("--diag-warn -diag-warn", Value, &[]),
    row("--diag-error -diag-error", Value, NO_SUCH_WARNING),
    row("--display-error-number -err-no", Nothing, &[]),
    row("--no-display-error-number -no-err-no", Nothing, &[]),
    row("--brief-diagnostics -brief-diag", Value, &[Choose(&[("true", &[Add(Cuda, "-fno-caret-diagnostics")]), ("false", &[])])]),

    // The driver
    row("--threads -t", Value, &[Set(Setting::Threads)]),
    row("--verbose -v", Nothing, &[Set(Setting::Verbose)]),
    row("--dryrun -dryrun", Nothing, &[Set(Setting::DryRun)]),
    row("--version -V", Nothing, &[Set(Setting::Version)]),
    row("--help -h", Nothing, &[Set(Setting::Help)]),
    row("--list-gpu-arch -arch-ls", Nothing, &[Set(Setting::ListArchs)]),
    row("--list-gpu-code -code-ls", Nothing, &[Set(Setting::ListCodes)]),
    row("--time -time", Value, &[Ignore("fatlink does not time its steps")]),
    row("--fdevice-time-trace -fdevice-time-trace", Value, &[Ignore("clang's own is -Xcompiler -ftime-trace")]),
    row("--split-compile -split-compile", Value, &[]),
    row("--split-compile-extended -split-compile-extended", Value, &[]),
    row("--jobserver -jobserver", Nothing, &[]),
    row("--objdir-as-tempdir -objtemp", Nothing, &[]),
    row("--dont-use-profile -noprof", Nothing, &[]),
    row("--use-local-env -use-local-env", Nothing, &[]),
    row("--force-cl-env-setup -force-cl-env-setup", Nothing, &[]),
    row("--no-align-double", Nothing, &[]),
    row("--input-drive-prefix -idp", Value, OTHER_SYSTEM),
    row("--dependency-drive-prefix -ddp", Value, OTHER_SYSTEM),
    row("--drive-prefix -dp", Value, OTHER_SYSTEM),
    row("--qpp-config -qpp-config", Value, OTHER_SYSTEM),
];

const LANGUAGE: &[Effect] = &[Set(Setting::Language)];
const CUDART: &[Effect] = &[Set(Setting::Cudart)];
const CUDADEVRT: &[Effect] = &[Set(Setting::Cudadevrt)];
const NO_SUCH_WARNING: &[Effect] = &[Ignore("clang has no such warning")];
const OTHER_SYSTEM: &[Effect] = &[Refuse("fatlink builds only for Linux")];
