// COUNTERS counters, of 32 bits in workgroup memory and of 64 in the result. Integer additions commute, so the order of
// the atomics does not matter.
//
// As digits of a long unsigned number, the counters are SPACING bits apart and so overlap; the host joins them. A term
// then needs next to no shift, and takes as few atomics as it has words.

// For a whole source, the counters as (lo, hi) pairs. Whatever follows them is the kernel's.
@group(0) @binding(1) var<storage, read_write> totals: array<atomic<u32>>;

var<workgroup> sh_counters: array<atomic<u32>, COUNTERS>;

fn clear_counters(invocation: u32) {
    for (var counter = invocation; counter < COUNTERS; counter += WG_SIZE) {
        atomicStore(&sh_counters[counter], 0u);
    }
}

// A workgroup has far fewer than 2^32 elements.
fn count(counter: u32, amount: u32) {
    if amount != 0u {
        atomicAdd(&sh_counters[counter], amount);
    }
}

// Adds magnitude × 2^place to the number whose digits start at `start`. The magnitude is below 2^(128 - SPACING).
// Like the loop of `spill`, this one tests at its end; Mesa would run it once more, masked, to get past a first test.
fn deposit(start: u32, place: u32, magnitude: vec4<u32>) {
    let shift = vec4(place % SPACING);
    var words = (magnitude << shift) | vec4(0u, ((magnitude >> vec4(1u)) >> (31u - shift)).xyz);
    var carry = 0u;
    var counter = start + place / SPACING;
    loop {
        let addend = words.x + carry;
        let before = atomicAdd(&sh_counters[counter], addend);
        carry = u32((addend < carry) | (before > ~addend));
        words = vec4(words.yzw, 0u);
        counter += 32u / SPACING;
        continuing { break if (words.x | words.y | words.z | carry) == 0u; }
    }
}

// Adds those from VALID_AT on, after a barrier. A total overflows only after 2^32 workgroups.
// `counters` is COUNTERS from a uniform, and the loop counts words: Mesa unrolls one that has a constant bound or whose counter
// indexes a small array, and then takes twice as long to compile.
fn publish_counters(invocation: u32, counters: u32) {
    for (var word = 2u * (VALID_AT + invocation); word < 2u * counters; word += 2u * WG_SIZE) {
        let amount = atomicLoad(&sh_counters[word / 2u]);
        if amount != 0u && atomicAdd(&totals[word], amount) > ~amount {
            atomicAdd(&totals[word + 1u], 1u);
        }
    }
}
