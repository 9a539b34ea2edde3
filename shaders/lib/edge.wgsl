// What lies beyond the ends of an axis: src/kernels/edge.rs. An edge is its variant's number.

const EDGE_CONSTANT = 0u;
const EDGE_CLAMP = 1u;
const EDGE_REFLECT = 2u;
const EDGE_MIRROR = 3u;
const EDGE_WRAP = 4u;

// The positions that stand for `index` on an axis of fewer than 2^30 elements. Where the constant does, it clamps.
fn fold_edge(edge: u32, index: vec4<i32>, len: u32) -> vec4<u32> {
    let last = vec4(len - 1u);
    let clamped = min(vec4<u32>(max(index, vec4(0))), last);
    if edge <= EDGE_CLAMP || all(vec4<i32>(clamped) == index) {
        return clamped;
    }
    let period = max(select(2u * len - 2u * u32(edge == EDGE_MIRROR), len, edge == EDGE_WRAP), 1u);
    // The remainder of a negative number is left to the driver, so that of its complement is taken.
    let is_before = index < vec4(0);
    let rest = vec4<u32>(select(index, ~index, is_before)) % period;
    let turn = select(rest, period - 1u - rest, is_before);
    return select(turn, period - u32(edge == EDGE_REFLECT) - turn, turn > last);
}
