//! A runtime module, and how generated code reaches it.

use super::register_loop::Needs;
use crate::abi::runtime::Runtime;
use crate::llvm::{Builder, Ir, Type, Value};
use inkwell::module::Linkage;

/// Where a module's image and handle are.
pub enum ImageSource {
    /// The output holds the image and the handle.
    Embedded,
    /// A device link supplies the module, behind this symbol:
    ///
    /// ```c
    /// struct { void **(*open)(void); void (*end)(void); char (*initialise)(void); };
    /// ```
    DeviceLink(String),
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
pub struct RuntimeModule {
    pub runtime: &'static Runtime,
    pub image_source: ImageSource,
    pub priority: u16,
    /// Tells this module's symbols from those of the others in the output.
    pub number: usize,
    /// Whether it is registered even without a table.
    pub is_wanted: bool,
    pub(super) tables: Vec<String>,
    pub(super) needs: Needs,
    pub(super) needs_init_constructor: bool,
}

impl RuntimeModule {
    pub fn new(runtime: &'static Runtime, image_source: ImageSource, priority: u16, number: usize) -> Self {
        let (tables, needs) = Default::default();
        Self {
            runtime,
            image_source,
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
    pub(super) fn temporary_name(&self, what: &str) -> String {
        format!("__fatlink_{what}.{}", self.number)
    }

    /// The symbol behind which the image's bytes are put when the output is written.
    pub fn image_symbol(&self) -> String {
        self.temporary_name("image")
    }

    pub(super) fn image<'c>(&self, ir: &Ir<'c>) -> Value<'c> {
        ir.declare_hidden(&self.image_symbol(), ir.int_type(8))
    }

    /// The handle's variable, or the device link's symbol.
    pub(super) fn handle_symbol<'c>(&self, ir: &Ir<'c>) -> Value<'c> {
        match &self.image_source {
            ImageSource::Embedded => ir.declare_hidden(&self.temporary_name("handle"), ir.ptr()),
            ImageSource::DeviceLink(symbol) => {
                ir.declare_hidden(symbol, ir.ptr().array(Operation::ALL.len()))
            }
        }
    }

    /// Defines the handle's variable, after the last use of [`Self::handle_symbol`].
    pub(super) fn define_handle<'c>(&self, ir: &Ir<'c>) -> Option<Value<'c>> {
        let handle = ir.variable(self.temporary_name("handle"))?;
        handle.set_initializer(ir.null());
        handle.hide(Linkage::Internal).set_name(self.runtime.symbol("gpubin_handle"));
        Some(handle)
    }

    fn call<'c>(&self, builder: &Builder<'_, 'c>, operation: Operation) -> Value<'c> {
        let field = builder.ir.address(self.handle_symbol(builder.ir), operation as u64 * 8);
        builder.call_typed(operation.function_type(builder.ir), builder.load_pointer(field), &[])
    }

    pub(super) fn handle<'c>(&self, builder: &Builder<'_, 'c>) -> Value<'c> {
        match self.image_source {
            ImageSource::Embedded => builder.load_pointer(self.handle_symbol(builder.ir)),
            ImageSource::DeviceLink(_) => self.call(builder, Operation::Open),
        }
    }

    /// Makes sure that registration has ended. An own module's constructor has seen to that.
    pub(super) fn end(&self, builder: &Builder<'_, '_>) {
        if let ImageSource::DeviceLink(_) = self.image_source {
            self.call(builder, Operation::End);
        }
    }

    /// `handle ? __cudaInitModule(handle) : 0`
    pub(super) fn initialise<'c>(&self, builder: &Builder<'_, 'c>) -> Value<'c> {
        match (&self.image_source, &self.runtime.initialisation) {
            (ImageSource::DeviceLink(_), _) => self.call(builder, Operation::Initialise),
            (ImageSource::Embedded, None) => builder.ir.int(8, 1),
            (ImageSource::Embedded, Some(initialisation)) => {
                let handle = self.handle(builder);
                builder.value_when(builder.is_set(handle), "registered", builder.ir.int(8, 0), || {
                    builder.call_named(builder.ir.int_type(8), initialisation.function, &[handle])
                })
            }
        }
    }

    /// `handle = __cudaRegisterFatBinary(&wrapper);`
    pub(super) fn register_image<'c>(&self, builder: &Builder<'_, 'c>) -> Value<'c> {
        let (ir, runtime) = (builder.ir, self.runtime);
        let fields = [ir.int(32, runtime.wrapper_magic.into()), ir.int(32, 1), self.image(ir), ir.null()];
        let wrapper =
            ir.define_constant(&runtime.symbol("fatbin_wrapper"), ir.structure(&fields), Linkage::Internal);
        wrapper.set_section(runtime.wrapper_section);
        wrapper.global().set_alignment(8);
        // Tools read the section as an array of wrappers, which padding would break.
        wrapper.exempt_from_sanitizers();
        let handle = builder.call_named(ir.ptr(), runtime.register_image, &[wrapper]);
        builder.store(handle, self.handle_symbol(ir));
        handle
    }

    /// `__cudaRegisterFatBinaryEnd(handle);`
    pub(super) fn end_registration<'c>(&self, builder: &Builder<'_, 'c>, handle: Value<'c>) {
        if let Some(end) = self.runtime.end_registration {
            builder.call_named(builder.ir.void(), end, &[handle]);
        }
    }
}
