// Counts into a table too large for workgroup memory, which serves as a direct-mapped cache of it. An entry belongs to
// the first cell that asks for it. Frequent cells tend to ask first, so what goes straight to the table is the rare ones,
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

fn add(cell: u32, count: u32) {
    // Folding in the upper bits spreads cells that are multiples of a power of two, as the digits of round numbers are.
    let entry = (cell + cell / ENTRIES) % ENTRIES;
    var owner = atomicLoad(&sh_owners[entry]);
    if owner == FREE {
        // An exchange that fails for no reason only sends this count to the table.
        let claim = atomicCompareExchangeWeak(&sh_owners[entry], FREE, cell);
        owner = select(claim.old_value, cell, claim.exchanged);
    }
    if owner == cell {
        atomicAdd(&sh_counts[entry], count);
    } else {
        atomicAdd(&table.cells[cell], count);
    }
}

fn end() {
    for (var entry = invocation; entry < ENTRIES; entry += WG_SIZE) {
        let count = atomicLoad(&sh_counts[entry]);
        if count > 0u {
            atomicAdd(&table.cells[atomicLoad(&sh_owners[entry])], count);
        }
    }
}
