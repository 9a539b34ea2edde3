// What the kernels of a sparse product C = alpha A B + beta C share.
//
// A dispatch covers a band of A's rows, a panel of B's rows and a slab of the columns of B and C. Rows and entries keep
// the numbers that they have in the whole matrix: the parameters shift them into the bindings, with sums that wrap.
// Columns of B and C are counted in Vectors, each of 1 or 4 Reals. They run along the grid's x, so that the
// workgroups that gather the same rows of B follow each other, and find them in the cache.

struct Product {
    // The bits of a Real each, from x on.
    alpha: vec4<u32>,
    beta: vec4<u32>,
    // The rows, shares or split rows of this dispatch.
    count: u32,
    width: u32,
    first_row: u32,
    offsets_start: u32,
    entries_start: u32,
    panel_first: u32,
    panel_rows: u32,
    input_start: u32,
    input_stride: u32,
    output_start: u32,
    output_stride: u32,
}

// Terms first..end add up to a row of the output.
struct Run {
    row: u32,
    first: u32,
    end: u32,
}

@group(0) @binding(0) var<uniform> product: Product;
@group(0) @binding(1) var<storage> input: array<Input>;
@group(0) @binding(2) var<storage, read_write> output: array<Vector>;

// The sum of the terms at `first`, which is before `end`, and at the next three steps. Loading a valid term regardless
// keeps branches out, so that the four gathers are in flight together.
fn four_terms(first: u32, end: u32, step: u32, column: u32) -> Vector {
    let at = first + LANES * step;
    let live = at < vec4(end);
    let valid = select(vec4(first), at, live);
    let a = term(first, column);
    let b = select(Vector(), term(valid.y, column), live.y);
    let c = select(Vector(), term(valid.z, column), live.z);
    let d = select(Vector(), term(valid.w, column), live.w);
    return (a + b) + (c + d);
}

// On bits, since fast math may take a NaN for 0.
fn is_zero_factor(bits: vec4<u32>) -> bool {
    return select(bits.x << 1u, bits.x | (bits.y << 1u), WIDE_FACTORS) == 0u;
}

// As in BLAS, a factor of 0 hides even a NaN.
fn store(row: u32, column: u32, sum: Vector) {
    let at = product.output_start + row * product.output_stride + column;
    var value = select(factor_of(product.alpha) * sum, Vector(), is_zero_factor(product.alpha));
    if !is_zero_factor(product.beta) {
        value += factor_of(product.beta) * output[at];
    }
    output[at] = value;
}
