// The items of a source. Its mask holds marks: HAS_VALUE and STARTS_SEGMENT are their bits, or 0 if it has no such mark.

// `load` leaves the mask of its quad here.
var<private> op_mask: vec4<u32>;

struct Marked {
    bits: Quad64,
    marks: vec4<u32>,
}

// The quad of one slot if the box is FLAT, and otherwise that of one step.
fn load_marked(of_slot: u32, of_step: vec4<u32>) -> Marked {
    let bits = as_64(load(select(of_step, of_slot + LANES, FLAT)));
    return Marked(bits, op_mask);
}

fn item_of(path: Path, lo: vec4<u32>, hi: vec4<u32>, marks: vec4<u32>) -> Item {
    let value = from_64(Quad64(lo, hi));
    let has_value = vec4(HAS_VALUE == 0u) | ((marks & vec4(HAS_VALUE)) != vec4(0u));
    let counts = is_live(path) & has_value & !(vec4(SKIP_NAN) & is_nan(value));
    let restarts = ((marks & vec4(STARTS_SEGMENT)) != vec4(0u)) | (vec4(MANY_LINES) & (path.row == vec4(0u)));
    return Item(lift_where(value, grid.first_row + path.row, counts), is_live(path) & restarts);
}

fn read_four(path: Path) -> Four {
    let second = next(path);
    let third = next(second);
    let fourth = next(third);
    let a = load_marked(path.at.x, path.at);
    let b = load_marked(path.at.y, second.at);
    let c = load_marked(path.at.z, third.at);
    let d = load_marked(path.at.w, fourth.at);
    let lo = turned(a.bits.lo, b.bits.lo, c.bits.lo, d.bits.lo);
    let hi = turned(a.bits.hi, b.bits.hi, c.bits.hi, d.bits.hi);
    let marks = turned(a.marks, b.marks, c.marks, d.marks);
    return Four(
        item_of(path, lo[0], hi[0], marks[0]),
        item_of(second, lo[1], hi[1], marks[1]),
        item_of(third, lo[2], hi[2], marks[2]),
        item_of(fourth, lo[3], hi[3], marks[3]),
    );
}

// Nothing comes before the first element of a segment.
fn is_first(item: Item) -> vec4<bool> {
    return vec4(RESTARTS) & item.restarts;
}
