//! A runtime module, and how generated code reaches it.

use super::register_loop::Needs;
use crate::llvm::{Code, Ir, Type, Value};
use crate::runtime::Runtime;
use inkwell::module::Linkage;

pub enum Home {
    /// The output holds the image and the handle.
    Own,
    /// A device link supplies the module, behind this symbol:
    ///
    /// ```c
    /// struct { void **(*open)(void); void (*end)(void); char (*initialise)(void); };
    /// ```
    Shared(String),
}

/// The fields of that struct. Objects that users have stored call them, so they never change.
#[derive(Clone, Copy)]
pub enum Operation {
    Open,
    End,
    Initialise,
}

impl Operation {
    pub const ALL: [Self; 3] = [Self::Open, Self::End, Self::Initialise];

    pub fn function_type<'c>(self, ir: &Ir<'c>) -> Type<'c> {
        let result = match self {
            Self::Open => ir.ptr(),
            Self::End => ir.void(),
            Self::Initialise => ir.int_type(8),
        };
        result.function(&[])
    }
}

/// What one group registers on.
pub struct Module {
    pub runtime: &'static Runtime,
    pub home: Home,
    pub priority: u16,
    /// Tells this module's symbols from those of the others in the output.
    pub number: usize,
    /// Whether it is registered even without a table.
    pub is_wanted: bool,
    pub(super) tables: Vec<String>,
    pub(super) needs: Needs,
    pub(super) needs_init_constructor: bool,
}

impl Module {
    pub fn new(runtime: &'static Runtime, home: Home, priority: u16, number: usize) -> Self {
        let (tables, needs) = Default::default();
        Self {
            runtime,
            home,
            priority,
            number,
            is_wanted: false,
            tables,
            needs,
            needs_init_constructor: false,
        }
    }

    pub fn is_registered(&self) -> bool {
        self.is_wanted || !self.tables.is_empty()
    }

    /// Linking invalidates values, so units and constructors meet through hidden symbols like this.
    pub(super) fn link_name(&self, what: &str) -> String {
        format!("__fatlink_{what}.{}", self.number)
    }

    /// The symbol behind which the image's bytes are put when the output is written.
    pub fn image_symbol(&self) -> String {
        self.link_name("image")
    }

    pub(super) fn image<'c>(&self, ir: &Ir<'c>) -> Value<'c> {
        ir.declare_hidden(&self.image_symbol(), ir.int_type(8))
    }

    /// The handle's variable, or the device link's symbol.
    pub(super) fn anchor<'c>(&self, ir: &Ir<'c>) -> Value<'c> {
        match &self.home {
            Home::Own => ir.declare_hidden(&self.link_name("handle"), ir.ptr()),
            Home::Shared(symbol) => ir.declare_hidden(symbol, ir.ptr().array(Operation::ALL.len())),
        }
    }

    /// Defines the handle's variable, after the last use of [`Self::anchor`].
    pub(super) fn define_handle<'c>(&self, ir: &Ir<'c>) -> Option<Value<'c>> {
        let handle = ir.variable(self.link_name("handle"))?;
        handle.set_initializer(ir.null());
        handle.hide(Linkage::Internal).set_name(self.runtime.symbol("gpubin_handle"));
        Some(handle)
    }

    fn call<'c>(&self, code: &Code<'_, 'c>, operation: Operation) -> Value<'c> {
        let field = code.ir.address(self.anchor(code.ir), operation as u64 * 8);
        code.call_typed(operation.function_type(code.ir), code.load_pointer(field), &[])
    }

    pub(super) fn handle<'c>(&self, code: &Code<'_, 'c>) -> Value<'c> {
        match self.home {
            Home::Own => code.load_pointer(self.anchor(code.ir)),
            Home::Shared(_) => self.call(code, Operation::Open),
        }
    }

    /// Makes sure that registration has ended. An own module's constructor has seen to that.
    pub(super) fn end(&self, code: &Code<'_, '_>) {
        if let Home::Shared(_) = self.home {
            self.call(code, Operation::End);
        }
    }

    /// `handle ? __cudaInitModule(handle) : 0`
    pub(super) fn initialise<'c>(&self, code: &Code<'_, 'c>) -> Value<'c> {
        match (&self.home, &self.runtime.initialisation) {
            (Home::Shared(_), _) => self.call(code, Operation::Initialise),
            (Home::Own, None) => code.ir.int(8, 1),
            (Home::Own, Some(initialisation)) => {
                let handle = self.handle(code);
                code.value_when(code.is_set(handle), "registered", code.ir.int(8, 0), || {
                    code.call_named(code.ir.int_type(8), initialisation.function, &[handle])
                })
            }
        }
    }

    /// `handle = __cudaRegisterFatBinary(&wrapper);`
    pub(super) fn register_image<'c>(&self, code: &Code<'_, 'c>) -> Value<'c> {
        let (ir, runtime) = (code.ir, self.runtime);
        let fields = [ir.int(32, runtime.wrapper_magic.into()), ir.int(32, 1), self.image(ir), ir.null()];
        let wrapper =
            ir.define_constant(&runtime.symbol("fatbin_wrapper"), ir.structure(&fields), Linkage::Internal);
        wrapper.set_section(runtime.wrapper_section);
        wrapper.global().set_alignment(8);
        // Tools read the section as an array of wrappers, which padding would break.
        wrapper.exempt_from_sanitizers();
        let handle = code.call_named(ir.ptr(), runtime.register_image, &[wrapper]);
        code.store(handle, self.anchor(ir));
        handle
    }

    /// `__cudaRegisterFatBinaryEnd(handle);`
    pub(super) fn end_registration<'c>(&self, code: &Code<'_, 'c>, handle: Value<'c>) {
        if let Some(end) = self.runtime.end_registration {
            code.call_named(code.ir.void(), end, &[handle]);
        }
    }
}
