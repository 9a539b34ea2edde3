// Counts into a table too large for workgroup memory, which serves as a direct-mapped cache of it. An entry belongs to
// the first slot that asks for it. Frequent slots tend to ask first, so what goes straight to the table is the rare ones,
// which do not queue there.

const ENTRIES = WORDS / 2u;
const FREE = ALL_ONES;

var<workgroup> sh_owners: array<atomic<u32>, ENTRIES>;
var<workgroup> sh_counts: array<atomic<u32>, ENTRIES>;

fn begin() {
    for (var entry = invocation; entry < ENTRIES; entry += WG_SIZE) {
        atomicStore(&sh_owners[entry], FREE);
        atomicStore(&sh_counts[entry], 0u);
    }
}

fn add(slot: u32, count: u32) {
    // Folding in the upper bits spreads slots that are multiples of a power of two, as the digits of round numbers are.
    let entry = (slot + slot / ENTRIES) % ENTRIES;
    var owner = atomicLoad(&sh_owners[entry]);
    if owner == FREE {
        // An exchange that fails for no reason only sends this count to the table.
        let claim = atomicCompareExchangeWeak(&sh_owners[entry], FREE, slot);
        owner = select(claim.old_value, slot, claim.exchanged);
    }
    if owner == slot {
        atomicAdd(&sh_counts[entry], count);
    } else {
        atomicAdd(&table.slots[slot], count);
    }
}

fn end() {
    for (var entry = invocation; entry < ENTRIES; entry += WG_SIZE) {
        let count = atomicLoad(&sh_counts[entry]);
        if count > 0u {
            atomicAdd(&table.slots[atomicLoad(&sh_owners[entry])], count);
        }
    }
}
