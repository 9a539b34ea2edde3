// Keeps the first of some fault records that is raised.

@group(0) @binding(0) var<storage> next: array<vec4<u32>, 2>;
@group(0) @binding(1) var<storage, read_write> joint: array<vec4<u32>, 2>;

@compute @workgroup_size(1)
fn main() {
    if joint[0].x == 0u {
        joint[0] = next[0];
        joint[1] = next[1];
    }
}
