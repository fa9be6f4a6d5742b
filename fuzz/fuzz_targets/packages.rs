#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| fatlink_fuzz::packages(bytes));
