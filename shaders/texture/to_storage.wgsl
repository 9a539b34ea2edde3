// Stores the texels of a quad of stored channels in a storage texture, through the generated `store_texel`.
fn put_texels(at: u32, live: vec4<bool>, stored: vec4<u32>) {
    var channels = bitcast<Texel>(stored);
    if IS_NORMALISED {
        channels = Texel(vec4<f32>(bitcast<vec4<i32>>(stored)) / LEVELS);
    }
    let places = locate_texels(params.first_texel + (at + LANES) / CHANNELS, params.width);
    if live.x { store_texel(places.x[0], places.y[0], channels); }
    if CHANNELS == 1u && live.y { store_texel(places.x[1], places.y[1], channels.yyyy); }
    if CHANNELS <= 2u && live.z { store_texel(places.x[2], places.y[2], channels.zwzw); }
    if CHANNELS == 1u && live.w { store_texel(places.x[3], places.y[3], channels.wwww); }
}
