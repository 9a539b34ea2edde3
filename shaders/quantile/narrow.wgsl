// The second stage after each pass: a workgroup replaces a bucket by the cell of it that holds its rank.
// A bucket whose values the pass did not find again is empty from then on.

@group(0) @binding(3) var<storage> sums: array<u32>;
// It starts as zeros.
@group(0) @binding(4) var<storage, read_write> narrowed: array<atomic<u32>>;

// Where a rank lies among some counts, and their total.
struct Place {
    index: u32,
    rank: u32,
    size: u32,
    total: u32,
}

var<workgroup> sh_counts: array<u32, BLOCK_CELLS>;
var<workgroup> sh_place: Place;

fn locate(rank: u32, len: u32, invocation: u32) -> Place {
    workgroupBarrier();
    if invocation == 0u {
        var place = Place();
        for (var index = 0u; index < len; index++) {
            let size = sh_counts[index];
            // Once the total has passed the rank, the difference wraps beyond any size.
            if rank - place.total < size {
                place = Place(index, rank - place.total, size, place.total);
            }
            place.total += size;
        }
        sh_place = place;
    }
    workgroupBarrier();
    return sh_place;
}

fn run(workgroup: u32, invocation: u32) {
    let bucket = min(workgroup, bucket_count() - 1u);
    let len = min(parameters.cells_per_range, BLOCK_CELLS);
    let blocks = parameters.cells_per_range / len;
    let first_block = counted_as(bucket) * blocks;
    for (var index = invocation; index < blocks; index += WG_SIZE) {
        sh_counts[index] = sums[first_block + index];
    }
    let block = locate(bounds[word_of(RANK, bucket)], blocks, invocation);
    for (var index = invocation; index < len; index += WG_SIZE) {
        sh_counts[index] = count_in((first_block + block.index) * len + index, 1u);
    }
    let cell = locate(block.rank, len, invocation);
    if invocation > 0u || workgroup > bucket {
        return;
    }

    let first = first_key(bucket) + shifted_left(vec2(block.index * len + cell.index, 0u), parameters.shift);
    let size = select(0u, cell.size, block.total == bounds[word_of(SIZE, bucket)]);
    atomicStore(&narrowed[bucket * KEY_WORDS], first.x);
    if WIDE {
        atomicStore(&narrowed[bucket * KEY_WORDS + 1u], first.y);
    }
    atomicStore(&narrowed[word_of(RANK, bucket)], cell.rank);
    atomicStore(&narrowed[word_of(SIZE, bucket)], size);
    atomicMax(&narrowed[word_of(SUMMARY, LARGEST)], size);
    if bucket == 0u {
        atomicStore(&narrowed[word_of(SUMMARY, LARGEST_BEFORE)], bounds[word_of(SUMMARY, LARGEST)]);
        atomicStore(&narrowed[word_of(SUMMARY, COUNT)], bounds[word_of(SUMMARY, COUNT)]);
    }
}
