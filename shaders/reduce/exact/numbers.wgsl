// Binary fractions of any length, in scratch memory. It needs lib/double.wgsl.
//
// They keep no zero limbs at either end, so ordinary data costs a few limbs whatever its type could hold. The longest, of
// f64 with weights of every exponent, take some 50,000 loop turns for one standard deviation.

// The magnitude of `len` limbs from `at` on, least significant first, times 2^(32 × shift).
struct Number {
    at: u32,
    len: u32,
    shift: i32,
}

// The invocations' limbs are interleaved. A private array would need room for the longest numbers.
@group(0) @binding(3) var<storage, read_write> scratch: array<u32>;
// The skeleton sets it to this invocation's index, and the number of all.
var<private> share: vec2<u32>;
// The number that is being made, which follows the one before it, and where its next limb goes.
var<private> made: Number;
var<private> cursor: u32;
// What is yet to go into its limbs, in two's complement.
var<private> pending: vec4<u32>;

fn place(at: u32) -> u32 {
    return at * share.y + share.x;
}

fn begin(shift: i32) {
    cursor = made.at + made.len;
    made = Number(cursor, 0u, shift);
    pending = vec4(0u);
}

fn add_difference(plus: vec4<u32>, minus: vec4<u32>) {
    pending = ~add_128(~add_128(pending, plus), minus);
}

fn push_limb() {
    scratch[place(cursor)] = pending.x;
    if pending.x != 0u {
        cursor++;
        made.len = cursor - made.at;
    } else if made.len != 0u {
        cursor++;
    } else {
        made.shift++;
    }
    pending = vec4(pending.yzw, sign_mask(pending).w);
}

// After its last limb, forgets a number that has turned out negative, and says so.
fn drops_negative() -> bool {
    made.len = select(made.len, 0u, pending.w != 0u);
    return pending.w != 0u;
}

fn small_number(value: u32, high: u32) -> Number {
    begin(0);
    pending = vec4(value, high, 0u, 0u);
    push_limb();
    push_limb();
    return made;
}

// Zero beyond either end.
fn limb(n: Number, index: i32) -> u32 {
    let is_inside = u32(index) < n.len;
    return select(0u, scratch[place(select(0u, n.at + u32(index), is_inside))], is_inside);
}

// The sum of the products of limbs that have the weight 2^(32 × position).
fn column(a: Number, b: Number, position: i32) -> vec4<u32> {
    let last = position - a.shift - b.shift;
    var sum = vec4(0u);
    for (var i = max(last + 1 - i32(b.len), 0); i < min(last + 1, i32(a.len)); i += 2) {
        let p = mul_wide(vec2(limb(a, i), limb(a, i + 1)).xyxy, vec2(limb(b, last - i), limb(b, last - i - 1)).xyxy);
        sum = add_128(add_128(sum, vec4(p.lo.x, p.hi.x, 0u, 0u)), vec4(p.lo.y, p.hi.y, 0u, 0u));
    }
    return sum;
}

// a × b − c × d, or zero if that is negative.
fn product_difference(a: Number, b: Number, c: Number, d: Number) -> Number {
    let starts = vec2(a.shift + b.shift, c.shift + d.shift);
    let ends = starts + vec2<i32>(vec2(a.len + b.len, c.len + d.len));
    begin(min(starts.x, starts.y));
    for (var position = made.shift; position < max(ends.x, ends.y); position++) {
        add_difference(column(a, b, position), column(c, d, position));
        push_limb();
    }
    drops_negative();
    return made;
}

fn bit_length(n: Number) -> i32 {
    return 32 * i32(n.len) - i32(countLeadingZeros(limb(n, i32(n.len) - 1)));
}

fn bits_from(n: Number, bit: i32) -> u32 {
    return shifted_right(vec2(limb(n, bit >> 5u), limb(n, (bit >> 5u) + 1)), u32(bit) & 31u).x;
}

fn with_bit(v: vec2<u32>, bit: bool) -> vec2<u32> {
    return shifted_left(v, 1u) | vec2(u32(bit), 0u);
}

// So many `digits` of dividend × 2^unit / divisor, or of its root, of which up to two are leading zeros, and a last bit for
// all beyond. Long division yields a bit at a time, and the root takes each two as they come. For a root `unit` is even.
fn leading_bits(dividend: Number, unit: i32, divisor: Number, is_root: bool, digits: u32) -> Scaled {
    // The dividend's bits from here up have gone into the remainder, which starts below the divisor.
    var cut = (bit_length(dividend) - bit_length(divisor) + 2) & -2;
    let rest = made.at + made.len;
    for (var i = 0u; i <= divisor.len; i++) {
        scratch[place(rest + i)] = bits_from(dividend, cut + 32 * i32(i));
    }
    var fits = false;
    var is_inexact = false;
    // For a root, only what the quotient has beyond its square.
    var quotient = vec2(0u);
    var root = vec2(0u);
    for (var steps = digits << u32(is_root); ; steps--) {
        // One pass takes off the divisor if that fitted, brings down a bit, and compares again.
        var carry = bits_from(dividend, cut - 1) & 1u;
        var borrow = false;
        var is_less = false;
        is_inexact = false;
        for (var i = 0u; i <= divisor.len; i++) {
            let part = limb(divisor, i32(i));
            let taken = select(0u, part, fits);
            let before = scratch[place(rest + i)];
            let left = before - taken - u32(borrow);
            let doubled = (left << 1u) | carry;
            scratch[place(rest + i)] = doubled;
            borrow = (before < taken) | ((before == taken) & borrow);
            is_less = (doubled < part) | ((doubled == part) & is_less);
            is_inexact |= left != 0u;
            carry = left >> 31u;
        }
        if steps == 0u {
            break;
        }
        cut--;
        fits = !is_less;
        quotient = with_bit(quotient, fits);
        if is_root && steps % 2u == 1u {
            let trial = with_bit(with_bit(root, false), true);
            let grows = !words_less(quotient, trial);
            quotient = select(quotient, sum_of_words(quotient, negated_words(trial)), grows);
            root = with_bit(root, grows);
        }
    }
    is_inexact |= i32(countTrailingZeros(limb(dividend, 0))) < cut || (is_root && any(quotient != vec2(0u)));
    let exponent = cut + 32 * (dividend.shift - divisor.shift) + unit;
    return Scaled(with_bit(select(quotient, root, is_root), is_inexact), (exponent >> u32(is_root)) - 1);
}
