// Lets a formula work on one element of 64 bits at a time, as (lo, hi) words.

struct Params {
    steps: u32,
    first: u32,
    second: u32,
    third: u32,
}

fn lane_of(q: Quad64, lane: u32) -> vec2<u32> {
    return vec2(q.lo[lane], q.hi[lane]);
}

fn with_lane(q: Quad64, lane: u32, words: vec2<u32>) -> Quad64 {
    let is_lane = LANES == vec4(lane);
    return Quad64(select(q.lo, words.xxxx, is_lane), select(q.hi, words.yyyy, is_lane));
}
