// What the kernels of a matrix product share: their parameters and the step C = alpha × sums + beta × C.
// `Num` is the type of the sums. The functions that read and write each operand's words are generated.

alias Quad = vec4<Num>;
// Four consecutive rows of A, or columns of B, at each of four depths.
alias Block = array<Quad, 4>;

// Positions count elements from the start of a binding. A negative stride wraps, and so does the arithmetic.
struct Factor {
    start: u32,
    batch_stride: u32,
    // From row to row of A, or from column to column of B.
    outer_stride: u32,
    depth_stride: u32,
}

struct Output {
    start: u32,
    part_stride: u32,
    row_stride: u32,
    column_stride: u32,
}

struct Params {
    a: Factor,
    b: Factor,
    c: Output,
    alpha: vec2<u32>,
    beta: vec2<u32>,
    reads_output: u32,
    rows: u32,
    columns: u32,
    depth: u32,
    // A part is one split of the depth, for one matrix of the batch. Each part has an output matrix of its own.
    parts: u32,
    splits: u32,
    split_depth: u32,
    row_tiles: u32,
    column_tiles: u32,
    grid_width: u32,
    // A grid may be cut into several dispatches.
    first_workgroup: u32,
}

@group(0) @binding(0) var<uniform> params: Params;

struct Part {
    a_start: u32,
    b_start: u32,
    // Its range of depths, which is empty for the parts that only fill the grid.
    begin: u32,
    end: u32,
}

fn find_part(index: u32) -> Part {
    let batch = index / params.splits;
    let begin = index % params.splits * params.split_depth;
    return Part(
        params.a.start + batch * params.a.batch_stride,
        params.b.start + batch * params.b.batch_stride,
        begin,
        select(begin, min(begin + params.split_depth, params.depth), index < params.parts),
    );
}

fn workgroup_index(workgroup: vec3<u32>) -> u32 {
    return params.first_workgroup + workgroup.y * params.grid_width + workgroup.x;
}

fn transposed(block: Block) -> Block {
    return Block(
        Quad(block[0].x, block[1].x, block[2].x, block[3].x),
        Quad(block[0].y, block[1].y, block[2].y, block[3].y),
        Quad(block[0].z, block[1].z, block[2].z, block[3].z),
        Quad(block[0].w, block[1].w, block[2].w, block[3].w),
    );
}

// Finishes four columns of a row, from a multiple of 4, and drops those outside the matrix.
fn store(part: u32, row: u32, column: u32, sums: Quad) {
    if part < params.parts && row < params.rows && column < params.columns {
        let columns = column + LANES;
        let row_start = params.c.start + part * params.c.part_stride + row * params.c.row_stride;
        let at = row_start + min(columns, vec4(params.columns - 1u)) * params.c.column_stride;
        var value = from_bits(params.alpha) * sums;
        if params.reads_output != 0u {
            value = multiply_add(from_bits(params.beta), output_quad(at), value);
        }
        put_quad(at, columns < vec4(params.columns), value);
    }
}
