//! Windows that grow without wasting room.

use std::collections::VecDeque;

/// Windows are most of a route's memory, and doubling their room would waste up to half of it.
pub fn push_frugally<T>(window: &mut VecDeque<T>, item: T) {
    /// The default windows at once, since growing a whole fleet's in steps would leave holes in the heap.
    const GROWTH: usize = 61;
    if window.len() == window.capacity() {
        window.reserve_exact(GROWTH.max(window.len() / 4));
    }
    window.push_back(item);
}
