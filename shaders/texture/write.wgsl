// Writes the elements of a source to a texture. A window starts at a texel, so a quad is one, two or four whole texels.
// `put_texels` is that of to_storage.wgsl or to_buffer.wgsl.

struct Params {
    steps: u32,
    first_texel: u32,
    width: u32,
    layer: u32,
}

@group(0) @binding(0) var<uniform> params: Params;

// The nearest level of a normalised format. GPUs differ in how they round, and agree on a value that is a level already.
fn nearest_level(value: Quad) -> vec4<u32> {
    let number = bitcast<vec4<f32>>(select(value, vec4(0u), is_nan(value)));
    var clamped = clamp(number, vec4(select(0.0, -1.0, IS_SNORM)), vec4(1.0));
    if IS_SRGB {
        clamped = srgb_encoded(clamped);
    }
    return bitcast<vec4<u32>>(vec4<i32>(round(clamped * LEVELS)));
}

fn visit(at: u32, live: vec4<bool>, value: Quad) {
    if FLOAT && IS_NORMALISED {
        put_texels(at, live, nearest_level(value));
    } else if HAS_TEN_BITS {
        put_texels(at, live, min(value, vec4<u32>(LEVELS)));
    } else {
        put_texels(at, live, value);
    }
}

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    sweep(workgroup.x, invocation, params.steps);
}
