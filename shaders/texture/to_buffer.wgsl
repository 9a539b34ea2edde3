// Stores the texels of a quad of stored channels in the source's sink, as a copy to their texture takes them.
fn put_texels(at: u32, live: vec4<bool>, stored: vec4<u32>) {
    if HAS_TEN_BITS {
        store(live, split_8(lane_sum(stored << (LANES * 10u))));
    } else if IS_BGRA {
        store(live, stored.zyxw);
    } else {
        store(live, stored);
    }
}
