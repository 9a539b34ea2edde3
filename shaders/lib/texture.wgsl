// What reading and writing textures share.

struct TexelPlaces {
    x: vec4<u32>,
    y: vec4<u32>,
}

// The columns and rows of texels that are counted row by row. No GPU divides integers quickly. The quotient of floats is
// off by less than a half in up to 2^18 rows, so `above` is the row or the one before it.
fn locate_texels(texels: vec4<u32>, width: u32) -> TexelPlaces {
    let above = vec4<u32>(vec4<i32>(vec4<f32>(texels) * (1.0 / f32(width)) - 0.5));
    let rest = texels - above * width;
    let wraps = rest >= vec4(width);
    return TexelPlaces(select(rest, rest - width, wraps), above + vec4<u32>(wraps));
}

// A linear colour from 0 to 1 on the sRGB curve, which leaves alpha alone.
fn srgb_encoded(linear: vec4<f32>) -> vec4<f32> {
    let curved = 1.055 * pow(max(linear.rgb, vec3(0.0031308)), vec3(1.0 / 2.4)) - 0.055;
    return vec4(select(curved, 12.92 * linear.rgb, linear.rgb <= vec3(0.0031308)), linear.a);
}
