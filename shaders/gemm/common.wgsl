// What the kernels of a matrix product share: their parameters, and the way of the sums to the sink.
// `Num` is the type of the sums. The sources of the factors and the sink's `c_store` are generated.

alias Quad = vec4<Num>;
// Four consecutive rows of A, or columns of B, at each of four depths.
alias Block = array<Quad, 4>;

struct Params {
    rows: u32,
    columns: u32,
    depth: u32,
    // A part is one split of the depth, for one matrix of the batch. Each part has an output matrix of its own.
    parts: u32,
    splits: u32,
    split_depth: u32,
    row_tiles: u32,
    column_tiles: u32,
    // Whether neighbouring depths of A, and of B, lie closer in memory than its neighbouring rows or columns.
    runs_in_depth: vec2<u32>,
    grid_width: u32,
    // A grid may be cut into several dispatches.
    first_workgroup: u32,
}

@group(0) @binding(0) var<uniform> params: Params;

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

// Gives the sink four columns of a row, from a multiple of 4, and drops those outside the matrix.
fn emit(part: u32, row: u32, column: u32, sums: Quad) {
    if part < params.parts && row < params.rows && column < params.columns {
        let columns = column + LANES;
        let last = vec4(params.columns - 1u);
        c_seek(part);
        c_store(vec2(row, column), min(columns, last), columns <= last, to_bits(sums));
    }
}
