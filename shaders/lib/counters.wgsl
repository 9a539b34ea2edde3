// SLOTS signed 64-bit counters, in workgroup memory and in the result. Integer additions commute, so the order of the
// atomics does not matter. As digits of a long number the counters are 32 bits apart, and the host carries.

// The counters as (lo, hi) pairs. Whatever follows them is the kernel's.
@group(0) @binding(1) var<storage, read_write> totals: array<atomic<u32>>;

var<workgroup> sh_counters: array<atomic<u32>, 2u * SLOTS>;

fn clear_counters(invocation: u32) {
    for (var word = invocation; word < 2u * SLOTS; word += WG_SIZE) {
        atomicStore(&sh_counters[word], 0u);
    }
}

fn count(slot: u32, amount: u32, negative: bool) {
    if amount != 0u {
        let lo = select(amount, 0u - amount, negative);
        let hi = u32(atomicAdd(&sh_counters[2u * slot], lo) > ~lo) - u32(negative);
        if hi != 0u {
            atomicAdd(&sh_counters[2u * slot + 1u], hi);
        }
    }
}

// Adds ±magnitude × 2^place to the number whose digits start at `first_slot`.
fn deposit(first_slot: u32, place: u32, magnitude: vec2<u32>, negative: bool) {
    let slot = first_slot + place / 32u;
    let kept = magnitude << vec2(place % 32u);
    let spilt = (magnitude >> vec2(1u)) >> vec2(31u - place % 32u);
    count(slot, kept.x, negative);
    count(slot + 1u, kept.y | spilt.x, negative);
    count(slot + 2u, spilt.y, negative);
}

fn add_to_total(slot: u32, lo: u32, extension: u32) {
    if lo != 0u {
        let hi = u32(atomicAdd(&totals[2u * slot], lo) > ~lo) + extension;
        if hi != 0u {
            atomicAdd(&totals[2u * slot + 1u], hi);
        }
    }
}

// Comes after a barrier. A counter's high word goes to the next digit, so a total overflows only after 2^30 workgroups.
fn publish_counters(invocation: u32) {
    for (var slot = invocation; slot < SLOTS; slot += WG_SIZE) {
        let hi = atomicLoad(&sh_counters[2u * slot + 1u]);
        add_to_total(slot, atomicLoad(&sh_counters[2u * slot]), 0u);
        add_to_total(slot + 1u, hi, select(0u, ALL_ONES, hi >= SIGN));
    }
}
