// Writes four steps of a FLAT box as one aligned quad for each slot.
// The generated `result_of` and `emit_bits` take results of any width as 64 bits.

fn write_quad(at: u32, left: i32, lo: vec4<u32>, hi: vec4<u32>) {
    emit_bits(at + LANES, vec4<i32>(LANES) < vec4(left), Quad64(lo, hi));
}

fn write_four(path: Path, a: State, b: State, c: State, d: State) {
    let results = array(result_of(a), result_of(b), result_of(c), result_of(d));
    let lo = turned(results[0].lo, results[1].lo, results[2].lo, results[3].lo);
    let hi = turned(results[0].hi, results[1].hi, results[2].hi, results[3].hi);
    write_quad(path.output.x, path.left.x, lo[0], hi[0]);
    write_quad(path.output.y, path.left.y, lo[1], hi[1]);
    write_quad(path.output.z, path.left.z, lo[2], hi[2]);
    write_quad(path.output.w, path.left.w, lo[3], hi[3]);
}
