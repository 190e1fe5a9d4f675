//! Where the process gets its memory.

use std::alloc::{GlobalAlloc, Layout};
use std::io::Write;

use mimalloc::MiMalloc;

/// The system's allocator hands each step's tensors back to the kernel, and pays for new pages.
#[global_allocator]
static ALLOCATOR: Explaining = Explaining;

/// Ends the process with a message where Rust would abort it.
struct Explaining;

fn checked(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        let message =
            b"error: out of memory; use less data, or lower --batch-size, --hidden or --threads\n";
        std::io::stderr().write_all(message).ok();
        std::process::exit(1);
    }
    memory
}

// SAFETY: every call goes to mimalloc unchanged, and none unwinds.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for Explaining {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        checked(unsafe { MiMalloc.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        checked(unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        checked(unsafe { MiMalloc.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { MiMalloc.dealloc(memory, layout) }
    }
}
