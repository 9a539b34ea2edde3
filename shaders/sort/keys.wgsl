// The order of elements that are held as unsigned words, as `Order::key` has it, and searches among sorted ones.

// Each field is a (lo, hi) pair. Integers have no `sign`, and an `infinity` that nothing exceeds.
struct Order {
    sign: vec2<u32>,
    below_sign: vec2<u32>,
    infinity: vec2<u32>,
    flip: vec2<u32>,
}

const KEY_WORDS = 1u + u32(WIDE);

@group(0) @binding(1) var<storage> elements: array<u32>;

fn words_at(at: vec4<u32>) -> vec4<u32> {
    return vec4(elements[at.x], elements[at.y], elements[at.z], elements[at.w]);
}

fn elements_at(at: vec4<u32>) -> Quad {
    if WIDE {
        return from_64(Quad64(words_at(2u * at), words_at(2u * at + 1u)));
    }
    return from_64(Quad64(words_at(at), vec4(0u)));
}

fn keeping(q: Quad, bits: vec2<u32>) -> Quad {
    return from_64(Quad64(as_64(q).lo & bits.xxxx, as_64(q).hi & bits.yyyy));
}

fn flipping(q: Quad, bits: vec2<u32>) -> Quad {
    return from_64(Quad64(as_64(q).lo ^ bits.xxxx, as_64(q).hi ^ bits.yyyy));
}

fn sort_key(element: Quad) -> Quad {
    let order = params.order;
    let magnitude = keeping(element, order.below_sign);
    let is_negative = !is_zero(keeping(element, order.sign)) & !is_zero(magnitude);
    let ascending = choose(flipping(magnitude, order.sign), flipping(magnitude, order.below_sign), is_negative);
    let last = splat(order.sign | order.below_sign);
    return choose(flipping(ascending, order.flip), last, key_less(splat(order.infinity), magnitude));
}

// How many of `len` sorted elements from `first` come before a key. `top` is a power of two, and more than half of `len`.
fn count_before(first: vec4<u32>, len: vec4<u32>, bound: Quad, or_equal: vec4<bool>, top: u32) -> vec4<u32> {
    var count = vec4(0u);
    var step = top;
    loop {
        let probe = count + step;
        let found = sort_key(elements_at(first + max(min(probe, len), vec4(1u)) - 1u));
        let is_before = key_less(found, bound) | (or_equal & !key_less(bound, found));
        count = select(count, probe, is_before & (probe <= len));
        continuing {
            step >>= 1u;
            break if step == 0u;
        }
    }
    return count;
}
