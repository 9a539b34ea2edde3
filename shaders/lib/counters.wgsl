// SLOTS signed 64-bit counters, in workgroup memory and in the result. Integer additions commute, so the order of the
// atomics does not matter. As digits of a long number the counters are 32 bits apart, and the host carries.
//
// Loops around these atomics end on their data, not on a count, so that no driver unrolls them: they are off the hot
// path, and each copy adds to the time of a compile.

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
    var slot = first_slot + place / 32u;
    let spilt = (magnitude >> vec2(1u)) >> vec2(31u - place % 32u);
    var words = vec3(magnitude << vec2(place % 32u), 0u) | vec3(0u, spilt);
    while any(words != vec3(0u)) {
        count(slot, words.x, negative);
        words = vec3(words.yz, 0u);
        slot++;
    }
}

// Comes after a barrier. A counter's high word goes to the next digit, so a total overflows only after 2^30 workgroups.
fn publish_counters(invocation: u32) {
    for (var word = invocation; word < 2u * SLOTS; word += WG_SIZE) {
        let lo = atomicLoad(&sh_counters[word]);
        if lo != 0u {
            let slot = (word + 1u) / 2u;
            let hi = u32(atomicAdd(&totals[2u * slot], lo) > ~lo) - u32(word % 2u == 1u && lo >= SIGN);
            if hi != 0u {
                atomicAdd(&totals[2u * slot + 1u], hi);
            }
        }
    }
}
