// Moves the elements of a block with one workgroup of 128, a tile at a time. A tile is first sorted by its digit in
// workgroup memory, so that neighbouring invocations store neighbouring elements.
//
// A crew of 16 invocations ranks a stretch of the tile, 16 elements at a time, and needs no subgroup for it. It has a word
// for each digit: the high half counts the earlier elements, and the low half has a bit for each member that has it now.

const CREW = 16u;
const CREWS = WG_SIZE / CREW;
const TILE = 16u * WG_SIZE;

// Sixteen words of each invocation.
struct Held {
    a: vec4<u32>,
    b: vec4<u32>,
    c: vec4<u32>,
    d: vec4<u32>,
}

// The words of the crews, then where each crew's digits start, and then the tile itself.
var<workgroup> board: array<atomic<u32>, TILE>;
var<workgroup> pair_counts: array<u32, WG_SIZE>;
var<workgroup> crew_counts: array<u32, CREWS>;
// From a place in the sorted tile to one in the line.
var<workgroup> shifts: array<u32, DIGITS>;

fn rank_one(word: u32, bit: u32) -> u32 {
    atomicAdd(&board[word], bit);
    workgroupBarrier();
    let seen = atomicLoad(&board[word]);
    workgroupBarrier();
    atomicAdd(&board[word], (1u << CREW) - bit);
    return (seen >> CREW) + countOneBits(seen & (bit - 1u));
}

// How many earlier elements of the crew have the same digit.
fn rank(word: vec4<u32>, bit: u32) -> vec4<u32> {
    let x = rank_one(word.x, bit);
    let y = rank_one(word.y, bit);
    let z = rank_one(word.z, bit);
    return vec4(x, y, z, rank_one(word.w, bit));
}

fn from_board(at: vec4<u32>) -> vec4<u32> {
    let first = vec2(atomicLoad(&board[at.x]), atomicLoad(&board[at.y]));
    return vec4(first, atomicLoad(&board[at.z]), atomicLoad(&board[at.w]));
}

fn to_board(at: vec4<u32>, words: vec4<u32>) {
    atomicStore(&board[at.x], words.x);
    atomicStore(&board[at.y], words.y);
    atomicStore(&board[at.z], words.z);
    atomicStore(&board[at.w], words.w);
}

fn spaced(first: u32, step: u32) -> Held {
    let at = first + LANES * step;
    return Held(at, at + 4u * step, at + 8u * step, at + 12u * step);
}

fn all_to_board(at: Held, words: Held) {
    workgroupBarrier();
    to_board(at.a, words.a);
    to_board(at.b, words.b);
    to_board(at.c, words.c);
    to_board(at.d, words.d);
    workgroupBarrier();
}

fn all_from_board(at: Held) -> Held {
    return Held(from_board(at.a), from_board(at.b), from_board(at.c), from_board(at.d));
}

fn exchanged(words: Held, places: Held, own: Held) -> Held {
    all_to_board(places, words);
    return all_from_board(own);
}

// Turns the crews' counts of a digit into where their elements start.
fn start_digit(digit: u32, start: u32, counts_low: vec4<u32>, counts_high: vec4<u32>) {
    let low = vec4(0u, counts_low.x, counts_low.x + counts_low.y, lane_sum(counts_low) - counts_low.w);
    let high = vec4(0u, counts_high.x, counts_high.x + counts_high.y, lane_sum(counts_high) - counts_high.w);
    to_board(digit + LANES * DIGITS, start + low);
    to_board(digit + (LANES + 4u) * DIGITS, start + lane_sum(counts_low) + high);
}

// Each invocation does that for two digits, whose `next` places in the line it holds. It returns them for the next tile.
fn start_digits(invocation: u32, next: vec2<u32>) -> vec2<u32> {
    let digit = 2u * invocation;
    let low = digit + LANES * DIGITS;
    let high = low + 4u * DIGITS;
    workgroupBarrier();
    let words = all_from_board(Held(low, high, low + 1u, high + 1u));
    let counts = Held(words.a >> vec4(CREW), words.b >> vec4(CREW), words.c >> vec4(CREW), words.d >> vec4(CREW));
    let totals = vec2(lane_sum(counts.a + counts.b), lane_sum(counts.c + counts.d));
    pair_counts[invocation] = totals.x + totals.y;
    workgroupBarrier();
    var start = 0u;
    for (var other = invocation / CREW * CREW; other < invocation; other++) {
        start += pair_counts[other];
    }
    if invocation % CREW == CREW - 1u {
        crew_counts[invocation / CREW] = start + totals.x + totals.y;
    }
    workgroupBarrier();
    for (var crew = 0u; crew < invocation / CREW; crew++) {
        start += crew_counts[crew];
    }
    start_digit(digit, start, counts.a, counts.b);
    start_digit(digit + 1u, start + totals.x, counts.c, counts.d);
    shifts[digit] = next.x - start;
    shifts[digit + 1u] = next.y - start - totals.x;
    workgroupBarrier();
    return next + totals;
}

// What is past the end takes the last digit, and so the last places.
fn words_of_crew(element: Quad, offset: vec4<u32>, block: Block, crew: u32) -> vec4<u32> {
    return crew * DIGITS + select(vec4(DIGITS - 1u), digits_of(element), offset < vec4(block.len));
}

fn first_positions(block: Block, offset: vec4<u32>) -> vec4<u32> {
    return positions_at(in_piece(block, offset), block.in_line + offset);
}

fn move_sorted(in_tile: vec4<u32>, count: u32, lo: vec4<u32>, hi: vec4<u32>, position: vec4<u32>) {
    let digit = digits_of(from_64(Quad64(lo, hi)));
    let place = in_tile + vec4(shifts[digit.x], shifts[digit.y], shifts[digit.z], shifts[digit.w]);
    move_to(place, in_tile < vec4(count), Quad64(lo, hi), position);
}

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    let unit = min(number_of(workgroup), params.units - 1u);
    let block = block_of(number_of(workgroup));
    let crew = invocation / CREW;
    let bit = 1u << (invocation % CREW);
    let own = spaced(invocation, WG_SIZE);
    var next = vec2(first_place(unit, block, 2u * invocation), first_place(unit, block, 2u * invocation + 1u));
    for (var first = 0u; first < block.len; first += TILE) {
        let offset = spaced(first + crew * (TILE / CREWS) + invocation % CREW, CREW);
        let a = elements_at(params.elements_start + in_piece(block, offset.a));
        let b = elements_at(params.elements_start + in_piece(block, offset.b));
        let c = elements_at(params.elements_start + in_piece(block, offset.c));
        let d = elements_at(params.elements_start + in_piece(block, offset.d));
        let word = Held(
            words_of_crew(a, offset.a, block, crew),
            words_of_crew(b, offset.b, block, crew),
            words_of_crew(c, offset.c, block, crew),
            words_of_crew(d, offset.d, block, crew),
        );
        all_to_board(own, Held());
        let rank_a = rank(word.a, bit);
        let rank_b = rank(word.b, bit);
        let rank_c = rank(word.c, bit);
        let rank_d = rank(word.d, bit);
        next = start_digits(invocation, next);
        let start = all_from_board(word);
        let places = Held(start.a + rank_a, start.b + rank_b, start.c + rank_c, start.d + rank_d);

        let lo = exchanged(Held(as_64(a).lo, as_64(b).lo, as_64(c).lo, as_64(d).lo), places, own);
        var hi = Held();
        var position = Held();
        if WIDE {
            hi = exchanged(Held(as_64(a).hi, as_64(b).hi, as_64(c).hi, as_64(d).hi), places, own);
        }
        if PAIRS {
            let held = Held(
                first_positions(block, offset.a),
                first_positions(block, offset.b),
                first_positions(block, offset.c),
                first_positions(block, offset.d),
            );
            position = exchanged(held, places, own);
        }
        let count = block.len - first;
        move_sorted(own.a, count, lo.a, hi.a, position.a);
        move_sorted(own.b, count, lo.b, hi.b, position.b);
        move_sorted(own.c, count, lo.c, hi.c, position.c);
        move_sorted(own.d, count, lo.d, hi.d, position.d);
    }
}
