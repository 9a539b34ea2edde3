// Counts straight into the table.

fn begin() {}

fn add(slot: u32, count: u32) {
    atomicAdd(&table.slots[slot], count);
}

fn end() {}
