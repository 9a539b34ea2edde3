// Counts straight into the table, which has copies of all its cells. A software driver gives each core a run of
// workgroups; with a copy for each run, the cores do not fight over cache lines.

var<private> copy_start: u32;

fn begin() {
    copy_start = workgroup_index * parameters.copies / parameters.workgroups * parameters.cells;
}

fn add(cell: u32, count: u32) {
    atomicAdd(&table.cells[copy_start + cell], count);
}

fn end() {}
