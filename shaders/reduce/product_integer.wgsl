// The product of integers modulo 2^64. State: xy are its bits, with the lowest flipped so that zeros stand for 1.

var<private> products: Quad64 = Quad64(vec4(1u), vec4(0u));

fn multiply(a: Quad64, b: Quad64) -> Quad64 {
    let low = mul_wide(a.lo, b.lo);
    return Quad64(low.lo, low.hi + a.lo * b.hi + a.hi * b.lo);
}

fn visit(at: u32, live: vec4<bool>, q: Quad) {
    var factors = as_64(choose(splat(vec2(1u, 0u)), q, live));
    if SIGNED_INTEGER && !WIDE {
        factors.hi = sign_mask(factors.lo);
    }
    products = multiply(products, factors);
}

fn partial() -> State {
    let pairs = multiply(products, Quad64(products.lo.zwxy, products.hi.zwxy));
    return combine(State(pairs.lo.x ^ 1u, pairs.hi.x, 0u, 0u), State(pairs.lo.y ^ 1u, pairs.hi.y, 0u, 0u));
}

fn combine(a: State, b: State) -> State {
    let product = multiply(Quad64(vec4(a.x ^ 1u), vec4(a.y)), Quad64(vec4(b.x ^ 1u), vec4(b.y)));
    return State(product.lo.x ^ 1u, product.hi.x, 0u, 0u);
}

fn result(state: State) -> vec2<u32> {
    return vec2(state.x ^ 1u, state.y);
}
