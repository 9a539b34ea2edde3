// How a workgroup finds a rank among the counts that it has put in `sh_counts`, and leaves its bucket.

// It starts as zeros.
@group(0) @binding(4) var<storage, read_write> narrowed: array<atomic<u32>>;

// Where a rank lies among some counts, and their total.
struct Place {
    index: u32,
    rank: u32,
    size: u32,
    total: u32,
}

var<workgroup> sh_counts: array<atomic<u32>, BLOCK_CELLS>;
var<workgroup> sh_place: Place;

fn locate(rank: u32, len: u32, invocation: u32) -> Place {
    workgroupBarrier();
    if invocation == 0u {
        var place = Place();
        for (var index = 0u; index < len; index++) {
            let size = atomicLoad(&sh_counts[index]);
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

fn leave_bucket(bucket: u32, first: vec2<u32>, rank: u32, size: u32) {
    atomicStore(&narrowed[bucket * KEY_WORDS], first.x);
    if WIDE {
        atomicStore(&narrowed[bucket * KEY_WORDS + 1u], first.y);
    }
    atomicStore(&narrowed[word_of(RANK, bucket)], rank);
    atomicStore(&narrowed[word_of(SIZE, bucket)], size);
    atomicMax(&narrowed[word_of(SUMMARY, LARGEST)], size);
    if bucket == 0u {
        atomicStore(&narrowed[word_of(SUMMARY, LARGEST_BEFORE)], bounds[word_of(SUMMARY, LARGEST)]);
        atomicStore(&narrowed[word_of(SUMMARY, COUNT)], bounds[word_of(SUMMARY, COUNT)]);
    }
}
