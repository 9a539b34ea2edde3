// Ends every compute pass, and counts the command buffers that have run since the pass before. A command buffer that
// the GPU aborts leaves the count short for good.

struct State {
    finished: u32,
    // Every run of copies clears this.
    copies_counted: u32,
    serial: u32,
}

// Its x is the submit's serial number, which arrives with the submit's uploads.
@group(0) @binding(0) var<uniform> submit: vec4<u32>;
@group(0) @binding(1) var<storage, read_write> state: State;

@compute @workgroup_size(1)
fn main() {
    state.finished += 1u + u32(state.copies_counted == 0u) + u32(state.serial != submit.x);
    state.copies_counted = 1u;
    state.serial = submit.x;
}
