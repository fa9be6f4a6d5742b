//! Turns a crash inside LLVM into an error that names the input.
//!
//! LLVM's bitcode reader trusts its input: damage can end in a fatal error, an abort or a wild
//! access. None can be recovered from, so the handlers print a message that was prepared
//! beforehand, and have the clean-up thread end the process.

use llvm_sys::error_handling::LLVMInstallFatalErrorHandler;
use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::sync::Mutex;

/// If the crash left a lock held that cleaning up needs, the process ends without it.
const CLEAN_UP_SECONDS: u32 = 2;

const DAMAGED_INPUT: &str = "the input is probably damaged; if it is not, this is a fault in LLVM";
const LLVM_FAULT: &str = "if llc takes the same input, this is a fault in fatlink";
const OWN_FAULT: &str = "this is a fault in fatlink; please report it, with the command and its inputs";

thread_local! {
    static CURRENT: Cell<*const str> = const { Cell::new("") };
    static IS_READING: Cell<bool> = const { Cell::new(false) };
}

/// What a worker thread without an activity of its own is part of.
static LATEST: Mutex<String> = Mutex::new(String::new());

/// While it lives, a crash on this thread is reported as a failure to do `what`.
pub struct Activity {
    _what: Box<str>,
    outer: *const str,
    was_reading: bool,
}

impl Activity {
    /// Only here is a crash likely to be the input's fault: later, the verifier has accepted it.
    pub fn reading(file: &str) -> Self {
        let activity = Self::new(format!("read {file}"));
        IS_READING.set(true);
        activity
    }

    /// `what` reads like `link a.bc`.
    pub fn new(what: String) -> Self {
        if let Ok(mut latest) = LATEST.lock() {
            latest.clone_from(&what);
        }
        let what = what.into_boxed_str();
        Self { outer: CURRENT.replace(&*what), _what: what, was_reading: IS_READING.replace(false) }
    }
}

impl Drop for Activity {
    fn drop(&mut self) {
        CURRENT.set(self.outer);
        IS_READING.set(self.was_reading);
    }
}

/// Installs the handlers for the whole process, so only the command does.
pub fn report_crashes() {
    // SAFETY: the handler is a plain function that does not return.
    unsafe { LLVMInstallFatalErrorHandler(Some(on_fatal_error)) };
    std::panic::set_hook(Box::new(|panic| stop(panic.to_string().replace('\n', " ").as_bytes(), OWN_FAULT)));
    for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGABRT, libc::SIGTRAP] {
        // SAFETY: all zeros is a valid `sigaction`, and the handler makes only signal-safe calls.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = on_signal as *const () as usize;
            // Rust gives each thread an alternate stack, on which an overflow can be reported.
            action.sa_flags = libc::SA_ONSTACK;
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

extern "C" fn on_fatal_error(reason: *const c_char) {
    // SAFETY: LLVM passes a C string.
    stop(unsafe { CStr::from_ptr(reason) }.to_bytes().trim_ascii_end(), llvm_help());
}

extern "C" fn on_signal(_: c_int) {
    stop(b"LLVM crashed, or ran out of memory", llvm_help());
}

fn llvm_help() -> &'static str {
    if IS_READING.get() { DAMAGED_INPUT } else { LLVM_FAULT }
}

extern "C" fn on_alarm(_: c_int) {
    // SAFETY: `_exit` is signal-safe.
    unsafe { libc::_exit(crate::support::cleanup::failure_status().into()) }
}

fn stop(reason: &[u8], help: &str) -> ! {
    let latest = LATEST.try_lock();
    // SAFETY: an `Activity` withdraws its text before freeing it.
    let what = match unsafe { &*CURRENT.get() } {
        "" => latest.as_ref().map_or("go on", |latest| latest.as_str()),
        current => current,
    };
    for text in
        [b"fatlink: error: cannot ", what.as_bytes(), b": ", reason, b"\n  help: ", help.as_bytes(), b"\n"]
    {
        // SAFETY: the buffer is live.
        unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
    }
    // SAFETY: all of these are signal-safe.
    unsafe {
        libc::signal(libc::SIGALRM, on_alarm as *const () as usize);
        libc::alarm(CLEAN_UP_SECONDS);
        libc::kill(libc::getpid(), libc::SIGUSR1);
        loop {
            libc::pause();
        }
    }
}
