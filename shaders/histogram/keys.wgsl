// What a counting pass and the stages around it share: their parameters, and keys. All keys are Quad64; a narrow one's
// upper half folds away.

struct Parameters {
    // A range is its first key and its last, each as (lo, hi).
    nodata: vec4<u32>,
    ranges: array<vec4<u32>, 4>,
    workgroups: u32,
    steps: u32,
    // This dispatch counts `cells` of the rule's cells, from `first_cell`.
    first_cell: u32,
    cells: u32,
    // Copies of each counter, and room for collected keys.
    copies: u32,
    room: u32,
    // Entries of `bounds` to search.
    searched: u32,
    shift: u32,
    cells_per_range: u32,
    scale: f32,
    offset: f32,
    margin: f32,
}

@group(0) @binding(0) var<uniform> uniforms: Parameters;
@group(0) @binding(1) var<storage> bounds: array<u32>;

// A copy of the uniforms, which some drivers would load again after every store.
var<private> parameters: Parameters;

const KEY_WORDS = select(1u, 2u, WIDE);

fn spread(bits: vec2<u32>) -> Quad64 {
    return as_64(splat(bits));
}

fn pick(otherwise: Quad64, chosen: Quad64, condition: vec4<bool>) -> Quad64 {
    return Quad64(select(otherwise.lo, chosen.lo, condition), select(otherwise.hi, chosen.hi, condition));
}

fn precedes(a: Quad64, b: Quad64) -> vec4<bool> {
    return (a.hi < b.hi) | ((a.hi == b.hi) & (a.lo < b.lo));
}

fn within(keys: Quad64, first: Quad64, last: Quad64) -> vec4<bool> {
    return !(precedes(keys, first) | precedes(last, keys));
}

// (keys - first) >> shift, where that fits 32 bits.
fn digits_from(first: Quad64, keys: Quad64) -> vec4<u32> {
    let lo = keys.lo - first.lo;
    let places = vec4(parameters.shift & 31u);
    if !WIDE {
        return lo >> places;
    }
    let hi = keys.hi - first.hi - vec4<u32>(keys.lo < first.lo);
    return select((lo >> places) | ((hi << vec4(1u)) << (31u - places)), hi >> places, parameters.shift >= 32u);
}

fn bounds_at(at: vec4<u32>) -> Quad64 {
    let i = at * KEY_WORDS;
    let lo = vec4(bounds[i.x], bounds[i.y], bounds[i.z], bounds[i.w]);
    if !WIDE {
        return Quad64(lo, vec4(0u));
    }
    return Quad64(lo, vec4(bounds[i.x + 1u], bounds[i.y + 1u], bounds[i.z + 1u], bounds[i.w + 1u]));
}

// The last of the searched bounds that does not exceed each key; 0 if all do.
fn search(keys: Quad64) -> vec4<u32> {
    var found = vec4(0u);
    for (var left = parameters.searched; left > 1u; left -= left / 2u) {
        let middle = found + left / 2u;
        found = select(middle, found, precedes(keys, bounds_at(middle)));
    }
    return found;
}

// The floats that have these keys. An f64 is cut to an f32, if it is within that range.
fn approximate(keys: Quad64) -> vec4<f32> {
    if !WIDE {
        return bitcast<vec4<f32>>(keys.lo ^ (sign_mask(~keys.lo) | vec4(SIGN)));
    }
    let negative = sign_mask(~keys.hi);
    let magnitude = (keys.hi ^ negative) & vec4(~SIGN);
    let cut = ((magnitude - (896u << 20u)) << vec4(3u)) | ((keys.lo ^ negative) >> vec4(29u));
    return bitcast<vec4<f32>>(select(cut, vec4(0u), magnitude < vec4(897u << 20u)) | (negative & vec4(SIGN)));
}
