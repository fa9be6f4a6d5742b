//! Calls a kernel that build.rs has compiled.

unsafe extern "C" {
    safe fn triple_on_gpu(number: i32) -> i32;
}

fn main() {
    println!("3 * 14 = {}", triple_on_gpu(14));
}
