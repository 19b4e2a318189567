//! The compiler's allocator for small blocks: a list of free ones for each size, in each thread.
//!
//! It saves up to a tenth of a compilation, beside glibc's alone. `mimalloc` would too, but its start-up
//! is a tenth of every FileCheck call. This one does nothing until a compiler tool asks for it, and
//! never gives memory back, which suits only a process that ends with its one job.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};

/// The addresses that are reserved. Beyond them, the system's allocator takes over.
const REGION: usize = 16 << 30;
/// What a thread takes of the region at a time.
const CHUNK: usize = 128 << 10;
/// A free block serves only its own class, so larger ones would cost more memory than they save time.
const LARGEST: usize = 512;
const ALIGN: usize = 16;
const CLASSES: usize = class(LARGEST).0 + 1;

static START: AtomicPtr<u8> = AtomicPtr::new(null_mut());
static TAKEN: AtomicUsize = AtomicUsize::new(0);

struct Local {
    /// By class. A free block holds the address of the next.
    free: [Cell<*mut u8>; CLASSES],
    next: Cell<*mut u8>,
    room: Cell<usize>,
}

thread_local! {
    static LOCAL: Local = const {
        Local { free: [const { Cell::new(null_mut()) }; CLASSES], next: Cell::new(null_mut()), room: Cell::new(0) }
    };
}

/// The number and the size of a size's class: steps of 16 up to 128, and then four to a doubling.
const fn class(size: usize) -> (usize, usize) {
    let last = size - 1;
    let shift = (last | 127).ilog2() as usize - 2;
    ((shift - 4) * 4 + (last >> shift), ((last >> shift) + 1) << shift)
}

pub(crate) fn start() {
    let (access, kind) = (
        libc::PROT_READ | libc::PROT_WRITE,
        libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_NORESERVE,
    );
    // SAFETY: a new mapping at an address of the system's choice touches nothing that exists.
    let region = unsafe { libc::mmap(null_mut(), REGION, access, kind, -1, 0) };
    if region == libc::MAP_FAILED
        || START.compare_exchange(null_mut(), region.cast(), Relaxed, Relaxed).is_err()
    {
        return;
    }
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: both only tune how memory is provided; the range is within the new mapping.
    unsafe {
        // Clearing a huge page would double the time of a small input, which ends before these.
        const SMALL: usize = 2 << 20;
        libc::madvise(region.add(SMALL), REGION - SMALL, libc::MADV_HUGEPAGE);
        // glibc would grow a thread's heap by a page at a time, stalling the other threads.
        libc::mallopt(libc::M_TOP_PAD, 64 << 20);
    }
}

impl Local {
    #[inline]
    fn take(&self, size: usize) -> Option<*mut u8> {
        let (class, size) = class(size);
        let block = self.free[class].get();
        if !block.is_null() {
            // SAFETY: `dealloc` has written the link there.
            self.free[class].set(unsafe { block.cast::<*mut u8>().read() });
            return Some(block);
        }
        if self.room.get() < size {
            self.refill()?;
        }
        self.room.set(self.room.get() - size);
        Some(self.next.replace(self.next.get().wrapping_add(size)))
    }

    #[cold]
    fn refill(&self) -> Option<()> {
        let start = std::ptr::NonNull::new(START.load(Relaxed))?;
        let at =
            TAKEN.try_update(Relaxed, Relaxed, |at| (at < REGION).then_some(at + CHUNK)).ok()?;
        self.next.set(start.as_ptr().wrapping_add(at));
        self.room.set(CHUNK);
        Some(())
    }
}

fn is_small(layout: Layout) -> bool {
    layout.size() <= LARGEST && layout.align() <= ALIGN
}

fn is_ours(block: *mut u8) -> bool {
    let start = START.load(Relaxed);
    !start.is_null() && block.addr().wrapping_sub(start.addr()) < REGION
}

/// The system's allocator, until a compiler tool starts.
pub struct Heap;

// SAFETY: a chunk goes to one thread, which cuts it into blocks that are aligned and at least as
// large as asked for. A block is on one list or in use, and its address says whose it is.
unsafe impl GlobalAlloc for Heap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let block = is_small(layout).then(|| LOCAL.with(|local| local.take(layout.size())));
        // SAFETY: the caller's promises are passed on.
        block.flatten().unwrap_or_else(|| unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on, and the block has that size.
        unsafe {
            if !is_small(layout) {
                return System.alloc_zeroed(layout);
            }
            let block = self.alloc(layout);
            if !block.is_null() {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block is no longer in use, and one of ours has room for a pointer.
        unsafe {
            if !is_ours(block) {
                return System.dealloc(block, layout);
            }
            let next = LOCAL.with(|local| local.free[class(layout.size()).0].replace(block));
            block.cast::<*mut u8>().write(next);
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises a valid new size; no more is copied than both blocks hold.
        unsafe {
            if !is_ours(block) {
                return System.realloc(block, layout, size);
            }
            if class(size) == class(layout.size()) {
                return block;
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_has_one_size_that_is_aligned_and_large_enough() {
        let mut sizes = [None; CLASSES];
        for asked in 1..=LARGEST {
            let (class, size) = class(asked);
            assert!(size >= asked && size % ALIGN == 0);
            assert_eq!(*sizes[class].get_or_insert(size), size);
        }
    }
}
